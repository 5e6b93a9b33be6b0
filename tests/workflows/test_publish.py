"""The published copy, on a real Label Studio."""

from contextlib import suppress

import ls_misc
from ls_misc.records.published import content_digest
from ls_misc.studio import copy_tasks
from tests.faults import forward, lose_reply
from tests.listener.process import Listener, eventually
from tests.live import OVERLAP_OF_2, PETS, choice

COUNTS = ("created", "updated", "removed", "unchanged")
HOOK = {"url": "http://127.0.0.1:10/", "is_active": False}


def publish(live, project, *options, ok=True):
    return live.json("publish", "--project", project, "--method", "mv", *options, ok=ok)


def counts(summary):
    return tuple(summary[key] for key in COUNTS)


def exported(live, project):
    """A project's tasks, by Label Studio's own export."""
    path = f"projects/{project}/export"
    tasks = live.api("GET", path, exportType="JSON", download_all_tasks="true")
    return sorted(tasks, key=lambda task: (task["data"]["text"], task["id"]))


def labels(live, project):
    """A word for each task, with the labels of all its annotations."""
    return [
        "+".join(one["result"][0]["value"]["choices"][0] for one in task["annotations"])
        for task in exported(live, project)
    ]


def copies_of(live, project):
    query = {"include": "id,description", "page_size": 100}
    listed = live.api("GET", "projects/", **query)["results"]
    return [one["id"] for one in listed if f"source {project} of" in (one["description"] or "")]


def outvote(live, task, label):
    for annotator in (1, 2):
        live.annotate(task, annotator, label)


def test_a_rerun_writes_only_what_changed_and_never_to_the_source(live, faults):
    project, tasks = live.pets("cat cat dog", "bird bird", "dog dog", "cat", "")
    before = exported(live, project)
    dry = publish(live, project, "--dry-run")
    assert (counts(dry), dry["copy"], faults.writes) == ((4, 0, 0, 0), None, [])

    copy = publish(live, project)["copy"]
    first = exported(live, copy)
    assert labels(live, copy) == ["cat", "bird", "dog", "cat"]
    assert [task["meta"]["ls-misc"]["task"] for task in first] == tasks[:4]
    assert not any(task["annotations"][0]["ground_truth"] for task in first)
    assert exported(live, project) == before
    faults.sent.clear()
    assert counts(publish(live, project)) == (0, 0, 0, 4)
    assert faults.writes == []

    outvote(live, tasks[0], "bird")
    live.api("PATCH", f"tasks/{tasks[1]}/", {"data": {"text": "Pet 1", "weight": 1e22}})
    live.api("DELETE", f"tasks/{tasks[2]}/")
    live.annotate(tasks[4], 1, "dog")
    assert counts(publish(live, project, "--dry-run")) == (1, 2, 1, 1)
    assert faults.writes == []
    assert counts(publish(live, project)) == (1, 2, 1, 1)
    assert labels(live, copy) == ["bird", "bird", "cat", "dog"]
    second = exported(live, copy)
    assert [task["id"] for task in second[:2]] == [task["id"] for task in first[:2]]
    assert second[1]["data"]["weight"] == 1e22

    summary = ls_misc.publish(project, "mv", url=live.url, api_key=live.token, min_votes=2)
    assert (summary.removed, summary.unchanged, summary.edited) == (2, 2, [])


def test_a_new_task_may_take_the_place_of_the_newest(live):
    project, tasks = live.pets("cat cat", "", "dog dog")
    copy = publish(live, project)["copy"]
    live.api("DELETE", f"tasks/{tasks[2]}/")
    outvote(live, tasks[1], "bird")
    assert counts(publish(live, project)) == (1, 0, 1, 1)
    assert labels(live, copy) == ["cat", "bird"]


def test_boxes_on_uploaded_pictures_which_stay_with_the_source(live):
    project = live.project(
        '<View><Image name="image" value="$text"/><RectangleLabels name="box" toName="image">'
        '<Label value="cat"/></RectangleLabels></View>'
    )
    for name in "ab":
        upload = {"file": (f"{name}.png", b"picture")}
        headers = {"X-CSRFToken": live.session.cookies["csrftoken"]}
        live.session.post(
            f"{live.url}/api/projects/{project}/import", files=upload, headers=headers
        )
    drawn, empty = exported(live, project)

    def box(x):
        value = {"x": x, "y": 10, "width": 50, "height": 50, "rectanglelabels": ["cat"]}
        return [{"from_name": "box", "to_name": "image", "type": "rectanglelabels", "value": value}]

    for annotator in (1, 2):
        live.annotate(drawn["id"], annotator, box(10 + annotator / 10))
        live.annotate(empty["id"], annotator, [])
    copy = publish(live, project)["copy"]
    copied = exported(live, copy)
    assert [task["data"] for task in copied] == [drawn["data"], empty["data"]]
    assert [len(task["annotations"][0]["result"]) for task in copied] == [1, 0]

    live.annotate(drawn["id"], 3, box(10.3))
    live.api("PATCH", f"tasks/{empty['id']}/", {"overlap": 3})
    assert counts(publish(live, project)) == (0, 0, 1, 1)
    assert live.session.get(live.url + empty["data"]["text"]).content == b"picture"


def test_duplicates_share_their_answer(live):
    project, tasks = live.pets("cat", "dog dog", "- cat")
    live.api("PATCH", f"tasks/{tasks[2]}/", {"data": {"text": "Pet 0"}})
    summary = publish(live, project, "--match-on", "text", "--min-votes", 2)
    assert labels(live, summary["copy"]) == ["cat", "cat", "dog"]


def test_a_digest_outlasts_what_a_database_does_to_json():
    assert content_digest({"a": 1e22, "b": [-0.0, 2.0]}) == content_digest(
        {"b": [0, 2], "a": 10**22}
    )
    assert content_digest(["1"]) != content_digest([1])


def test_only_our_own_copy_is_touched(live):
    project, tasks = live.pets(
        "cat cat", "dog dog", title="A title of fifty characters".ljust(50, "!")
    )
    copy = publish(live, project)["copy"]
    settings = live.api("GET", f"projects/{copy}/")
    namesake = live.project(title=settings["title"])
    duplicate = live.project(title=settings["title"], description=settings["description"])
    live.add_tasks(duplicate, exported(live, copy))
    other, _ = live.pets("bird bird")
    others_copy = publish(live, other)["copy"]
    renamed = {"title": "Renamed", "description": f"Ask me.\n{settings['description']} Thanks!"}
    live.api("PATCH", f"projects/{copy}/", renamed)

    outvote(live, tasks[0], "bird")
    assert publish(live, project)["copy"] == copy
    assert labels(live, copy) == ["bird", "dog"]
    for command in (
        ("publish", "--project", copy),
        ("sync", "--project", copy),
        ("setup", "--project", copy, "--overlap", 2),
        ("sync", "--project", project, "--merge-project", copy, "--match-on", "text"),
    ):
        assert f"published copy of project {project}" in live.run(*command, ok=False).stderr

    live.api("PATCH", f"projects/{copy}/", {"description": "A snapshot"})
    outvote(live, tasks[1], "cat")
    assert labels(live, publish(live, project)["copy"]) == ["bird", "cat"]
    left = [labels(live, one) for one in (copy, namesake, duplicate, others_copy)]
    assert left == [["bird", "dog"], [], ["cat", "dog"], ["bird"]]


def test_what_people_did_in_the_copy_stays(live):
    project, tasks = live.pets(*["cat cat"] * 9)
    copy = publish(live, project)["copy"]
    copied = exported(live, copy)
    ids, annotations = [t["id"] for t in copied], [t["annotations"][0] for t in copied]
    relabelled = [{**annotations[0]["result"][0], "value": {"choices": ["dog"]}}]
    live.api("PATCH", f"annotations/{annotations[0]['id']}/", {"result": relabelled})
    live.annotate(ids[1], 1, "dog")
    live.api("DELETE", f"annotations/{annotations[2]['id']}/")
    selected = {"selectedItems": {"all": False, "included": [ids[3]]}}
    live.api("POST", "dm/actions/", selected, id="delete_tasks_annotations", project=copy)
    live.api("POST", f"tasks/{ids[4]}/drafts", {"result": choice("dog")})
    live.api("PATCH", f"tasks/{ids[5]}/", {"data": {"text": "Pet 5, corrected"}})
    live.api("PATCH", f"annotations/{annotations[6]['id']}/", {"ground_truth": True})
    added = live.add_tasks(copy, [{"text": "Somebody's own"}])
    edited = exported(live, copy)

    for task in tasks:
        outvote(live, task, "bird")
    summary = publish(live, project)
    assert (counts(summary), summary["edited"]) == ((0, 2, 0, 0), [*ids[:7], *added])
    for task in tasks[:8]:
        live.api("DELETE", f"tasks/{task}/")
    assert counts(publish(live, project)) == (0, 0, 1, 1)
    left = exported(live, copy)
    assert [*left[:7], left[-1]] == [*edited[:7], edited[-1]]


def test_an_edit_during_the_run_stays(live, faults):
    project, tasks = live.pets("cat cat", "cat cat", "cat cat")
    copy = publish(live, project)["copy"]
    last = exported(live, copy)[2]
    for task in tasks:
        outvote(live, task, "bird")

    def edit_meanwhile(request):
        live.api("PATCH", f"annotations/{last['annotations'][0]['id']}/", {"result": choice("dog")})
        return forward(request)

    faults.inject("PATCH", "/annotations/", [edit_meanwhile])
    summary = publish(live, project)
    assert (counts(summary), summary["edited"]) == ((0, 2, 0, 0), [last["id"]])
    assert labels(live, copy) == ["bird", "bird", "dog"]


def test_open_tasks_and_honeypots_stay_out_and_a_fault_removes_nothing(live):
    votes = ("cat cat", "dog dog", "bird bird", "cat", "cat dog")
    project, tasks = live.pets(*votes, **OVERLAP_OF_2)
    copy = publish(live, project, "--min-votes", 1, "--min-confidence", 0.6)["copy"]
    assert labels(live, copy) == ["cat", "dog", "bird"]
    live.api("PATCH", f"tasks/{tasks[0]}/", {"overlap": 10_000})
    live.api("PATCH", f"tasks/{tasks[1]}/", {"overlap": 3})
    summary = publish(live, project, "--min-confidence", 0.6)
    assert (counts(summary), summary["waiting"]) == ((0, 0, 2, 1), 2)

    live.api("PATCH", f"projects/{project}/", {"label_config": PETS.replace('"pet"', '"kind"')})
    assert "nothing was changed" in live.run("publish", "--project", project, ok=False).stderr
    live.api("PATCH", f"projects/{project}/", {"label_config": PETS})
    error = live.run("publish", "--project", project, "--min-votes", 3, ok=False).stderr
    assert "below --min-votes" in error
    assert labels(live, copy) == ["bird"]

    live.api("PATCH", f"projects/{project}/", {"maximum_annotations": 3})
    assert counts(publish(live, project)) == (0, 0, 1, 0)


def test_the_labeling_config_is_followed_unless_that_loses_somebodys_work(live):
    stars = '<Rating name="stars" toName="text"/></View>'
    rated = [*choice("cat"), {**choice("", "stars")[0], "type": "rating", "value": {"rating": 3}}]
    project = live.project(PETS.replace("</View>", stars))
    task = {"annotations": [live.annotation(1, rated)]}
    live.add_tasks(project, [{"data": {"text": text}, **task} for text in "ab"])
    copy = publish(live, project)["copy"]
    edited = exported(live, copy)[0]
    outvote(live, edited["id"], rated)

    def config():
        return live.api("GET", f"projects/{copy}/")["label_config"]

    renamed = PETS.replace("cat", "kitten")
    live.api("PATCH", f"projects/{project}/", {"label_config": renamed})
    options = ("--map-label", "cat=kitten")
    assert "from_name=stars" in publish(live, project, *options, ok=False)["config_problem"]
    live.api("DELETE", f"tasks/{edited['id']}/")
    assert publish(live, project, *options)["config_changed"]
    assert (config(), labels(live, copy)) == (renamed, ["kitten", "kitten"])

    theirs = renamed.replace("<View>", '<View><Header value="Final"/>')
    live.api("PATCH", f"projects/{copy}/", {"label_config": theirs})
    assert not publish(live, project, *options)["config_changed"]
    live.api("PATCH", f"projects/{project}/", {"label_config": PETS})
    assert "somebody has edited" in publish(live, project, ok=False)["config_problem"]
    assert config() == theirs


def test_a_renamed_label_takes_nothing_from_the_copy(live):
    project, tasks = live.pets("cat cat", "cat cat dog", "dog dog", "")
    copy = publish(live, project)["copy"]
    live.api("PATCH", f"projects/{project}/", {"label_config": PETS.replace("cat", "kitten")})
    live.annotate(tasks[3], 1, "cat")
    live.annotate(tasks[3], 2, "dog")
    live.annotate(tasks[2], 3, "bird", ground_truth=True)
    summary = publish(live, project, "--ground-truth", "trust", ok=False)
    assert (counts(summary), summary["held"]) == ((0, 1, 0, 2), [*tasks[:2], tasks[3]])
    assert labels(live, copy) == ["cat", "cat", "bird"]

    live.api("DELETE", f"tasks/{tasks[3]}/")
    assert publish(live, project, "--map-label", "cat=kitten")["held"] == []
    assert labels(live, copy)[:2] == ["kitten", "kitten"]


def test_a_renamed_control_is_refused(live):
    project, tasks = live.pets("cat cat", "dog dog", "")
    copy = publish(live, project)["copy"]
    live.api("PATCH", f"projects/{project}/", {"label_config": PETS.replace('"pet"', '"kind"')})
    live.annotate(tasks[2], 1, choice("bird", "kind"))
    error = live.run("publish", "--project", project, ok=False).stderr
    assert "the control kind in place of pet" in error
    assert labels(live, copy) == ["cat", "dog"]


def test_outdated_answers_are_counted(live):
    project, tasks = live.pets("cat cat", "dog dog", "dog dog")
    changed_at = live.annotate(tasks[0], 3, "bird")["created_at"]
    printed = live.run("publish", "--project", project, "--guideline-changed", changed_at).stdout
    assert "On 2 tasks, the copy has answers from before the guideline changed" in printed


def test_a_task_that_the_server_refuses_holds_up_no_other(live):
    project = live.project()
    data = [{"text": "a", "note": "x"}, {"text": "b"}, {"text": "c", "note": "y"}]
    votes = [live.annotation(1, "cat")]
    tasks = live.add_tasks(project, [{"data": one, "annotations": votes} for one in data])
    config = PETS.replace("<View>", '<View><Text name="note" value="$note"/>')
    live.api("PATCH", f"projects/{project}/", {"label_config": config})
    summary = publish(live, project, ok=False)
    assert (counts(summary), list(summary["refused"])) == ((2, 0, 0, 0), [str(tasks[1])])
    assert labels(live, summary["copy"]) == ["cat", "cat"]


def test_lost_replies_make_no_duplicates(live, faults):
    project, tasks = live.pets("cat cat", "dog dog", "")
    for path in ("projects/$", "/import", "/annotations/", "/actions/"):
        faults.inject("POST", path, [lose_reply])
    copy = publish(live, project)["copy"]
    live.api("POST", "webhooks/", {"project": copy, **HOOK})
    outvote(live, tasks[2], "bird")
    live.api("DELETE", f"tasks/{tasks[0]}/")
    assert counts(publish(live, project)) == (1, 0, 1, 1)
    assert (copies_of(live, project), labels(live, copy)) == ([copy], ["dog", "bird"])
    # A storage or a webhook hears of an annotation only if it is posted by itself.
    assert faults.writes[-1] == ("POST", f"/api/tasks/{exported(live, copy)[1]['id']}/annotations/")


def test_runs_that_are_each_killed_after_one_write_get_there(live, faults, monkeypatch):
    class Killed(BaseException):
        pass

    def kill(request):
        forward(request)
        raise Killed

    def publish_in_steps():
        for runs in range(1, 10):
            faults.heal()
            for method in ("POST", "PATCH"):
                faults.inject(method, "", [kill])
            with suppress(Killed):
                return runs, publish(live, project)
        raise AssertionError("The runs make no progress.")

    monkeypatch.setattr(copy_tasks, "IMPORT_SIZE", 2)
    project, tasks = live.pets("cat cat", "dog dog", "cat cat", "")
    runs, summary = publish_in_steps()
    assert runs == 5
    live.api("POST", "webhooks/", {"project": summary["copy"], **HOOK})
    live.api("PATCH", f"tasks/{tasks[0]}/", {"data": {"text": "Pet 0, again"}})
    for task in (tasks[0], tasks[3]):
        outvote(live, task, "bird")
    runs, summary = publish_in_steps()
    assert (runs, summary["edited"]) == (5, [])
    assert copies_of(live, project) == [summary["copy"]]
    assert labels(live, summary["copy"]) == ["bird", "dog", "cat", "bird"]


def test_two_runs_at_once_leave_one_copy_and_a_deleted_copy_is_made_again(live, faults):
    def twice(request):
        forward(request)
        return forward(request)

    project, _ = live.pets("cat cat", "dog dog")
    deleted = publish(live, project)["copy"]
    live.api("DELETE", f"projects/{deleted}/")
    faults.inject("POST", "projects/$", [twice])
    # Deleting tasks also restores the signal handlers that deleting a project can turn off.
    faults.inject("POST", "/import", [twice])
    copy = publish(live, project)["copy"]
    assert (copies_of(live, project), labels(live, copy)) == ([copy], ["cat", "dog"])


def test_the_listener_keeps_the_copy_current(live, tmp_path):
    project, tasks = live.pets("cat cat", "dog dog", "cat dog")
    options = tmp_path / "options.toml"
    options.write_text(
        f"[project.{project}.listen]\npublish = true\n[publish]\nmin-confidence = 0.6\n"
    )
    with Listener(tmp_path, live.env) as listener:
        listener.start("--config", options, "--method", "mv", "--poll", 0.5)
        eventually(lambda: "2 tasks created" in listener.log)
        (copy,) = copies_of(live, project)
        assert labels(live, copy) == ["cat", "dog"]
        assert listener.status(project)["publish_error"] is None

        for one, title in ((copy, "Theirs"), (project, "New")):
            config = PETS.replace("<View>", f'<View><Header value="{title}"/>')
            live.api("PATCH", f"projects/{one}/", {"label_config": config})
        outvote(live, tasks[0], "bird")
        eventually(lambda: "0 tasks created, 1 updated" in listener.log)
        assert labels(live, copy) == ["bird", "dog"]
        assert "has edited" in eventually(lambda: listener.status(project)["publish_error"])
        assert "published copy is not current" in listener.request("GET", "/").text
