"""A reviewer's decision is ground truth, and no later run undoes it."""

import csv
import time

import pytest

from ls_misc.records.tasks import SAME_MOMENT
from ls_misc.settings import Job, Method
from ls_misc.studio.client import Studio
from ls_misc.workflows.sync.live import LiveSyncer
from tests.fake_studio import fake  # noqa: F401
from tests.live import choice, run
from tests.questions.helpers import answers, choices, ticks, view

REVIEWER = ("--reviewer", "annotator-4@example.com")
ADMIN_REVIEWS = ("--reviewer", "admin@example.com")
COLOURS = choices("colours", "red", "blue", choice="multiple")
SPANS = '<Labels name="ner" toName="text"><Label value="Name"/></Labels>'
SPAN = {
    **{"id": "a", "from_name": "ner", "to_name": "text", "type": "labels"},
    "value": {"start": 0, "end": 3, "text": "Tom", "labels": ["Name"]},
}


@pytest.fixture
def new_machine(monkeypatch, tmp_path_factory):
    """Call it to lose all state."""
    return lambda: monkeypatch.setenv("LS_MISC_STATE_DIR", str(tmp_path_factory.mktemp("state")))


def sync(live, project, *options):
    return live.json("sync", "--project", project, "--method", "mv", *options)


def writes(summary):
    return summary["created"] + summary["updated"] + summary["removed"]


def exported(live, project, *options):
    arguments = ("--project", project, "--method", "mv", "--output", "-", *options)
    rows = csv.DictReader(live.run("export", *arguments).stdout.splitlines())
    return [(row["label"], row["status"]) for row in rows]


def project_of(live, config, *results):
    """A project with one task, on which each of the results is somebody's vote."""
    project = live.project(config)
    votes = [live.annotation(n, result) for n, result in enumerate(results, 1)]
    return project, *live.add_tasks(project, [{"data": {"text": "Tom"}, "annotations": votes}])


def test_a_reviewers_annotation_settles_its_task(live):
    project, tasks = live.pets("cat cat dog", "bird bird cat")
    live.annotate(tasks[0], 4, "dog")
    live.annotate(tasks[1], 4, "cat", was_cancelled=True)
    summary = sync(live, project, *REVIEWER)
    assert live.labels(project) == {tasks[0]: "dog", tasks[1]: "bird"}
    assert summary["statuses"] == {"consensus": 1, "ground-truth": 1}
    assert live.predictions(project)[0]["score"] == 1


def test_a_reviewer_may_accept_the_prediction(live):
    project, (task,) = live.pets("cat cat dog")
    live.run("sync", "--project", project)
    live.annotate(task, 4, live.predictions(project)[0]["result"])
    assert live.json("sync", "--project", project)["statuses"] == {"consensus": 1}
    assert live.json("sync", "--project", project, *REVIEWER)["statuses"] == {"ground-truth": 1}


def test_no_run_that_is_not_told_undoes_a_review(live, monkeypatch, new_machine, tmp_path):
    project, tasks = live.pets(*["cat cat cat"] * 3)
    first, second, _ = (live.annotate(task, 4, "dog") for task in tasks)
    with monkeypatch.context() as environment:
        environment.setenv("LS_MISC_REVIEWERS", f"{live.annotator(1)}000, {REVIEWER[1]}")
        sync(live, project)
    assert writes(sync(live, project)) == writes(sync(live, project, "--full")) == 0
    new_machine()
    assert exported(live, project) == [("dog", "ground-truth")] * 3
    report = live.json("report", "--project", project, "--output", tmp_path / "report.html")
    assert report["statuses"] == {"ground-truth": 3}
    assert writes(sync(live, project)) == 0

    live.api("PATCH", f"annotations/{first['id']}/", {"result": choice("bird")})
    live.api("DELETE", f"annotations/{second['id']}/")
    sync(live, project)
    assert list(live.labels(project).values()) == ["bird", "cat", "dog"]

    cleared = live.json("clear", "--project", project)
    assert (cleared["removed"], cleared["kept"]) == (3, 2)
    new_machine()
    sync(live, project)
    assert list(live.labels(project).values()) == ["bird", "cat", "dog"]

    sync(live, project, "--forget-reviews")
    assert exported(live, project) == [("cat", "consensus")] * 3
    sync(live, project, *REVIEWER)
    assert live.json("clear", "--project", project, "--forget-reviews")["removed"] == 3


@pytest.mark.parametrize(("control", "vote"), [(COLOURS, ticks(colours="red")), (SPANS, [SPAN])])
def test_a_review_that_leaves_nothing_to_write_lasts_too(live, new_machine, control, vote):
    project, task = project_of(live, view(control), vote, vote, vote)
    live.annotate(task, 4, [])
    sync(live, project, *REVIEWER)
    new_machine()
    assert exported(live, project) == [("", "ground-truth")]
    assert writes(sync(live, project)) == 0
    # Turning that prediction into an annotation makes no vote of it.
    selection = {"selectedItems": {"all": True, "excluded": []}, "model_version": "ls-misc"}
    live.api("POST", "dm/actions", selection, id="predictions_to_annotations", project=project)
    assert sync(live, project)["left_out"] == {"our own prediction, unchanged": 1}


def test_a_review_in_a_merged_project_lasts(live, new_machine):
    project, tasks = live.pets("cat cat", "cat cat")
    other, twins = live.pets("- - cat", "- - cat")
    merged = ("--merge-project", other, "--match-on", "text")
    live.annotate(twins[0], 4, "dog")
    sync(live, project, *merged, *REVIEWER)
    live.annotate(twins[1], 5, "bird")
    sync(live, other, "--reviewer", live.annotator(5))
    new_machine()
    sync(live, project, *merged)
    assert live.labels(project) == {tasks[0]: "dog", tasks[1]: "bird"}

    refused = live.run("sync", "--project", project, ok=False)
    assert f"--merge-project {other}" in refused.stderr
    assert exported(live, project, "--forget-reviews") == [("cat", "consensus")] * 2


def test_a_reviewer_who_saves_a_colleagues_annotation(live, new_machine):
    config = view(choices("pet", "cat", "dog"), COLOURS)
    project = live.project(config)
    votes = [live.annotation(n, ticks(pet="cat", colours="red")) for n in (1, 2, 3)]
    tasks = live.add_tasks(project, [{"data": {"text": "Tom"}, "annotations": votes}] * 3)
    live.annotate(tasks[2], 4, ticks(pet="dog"), last_action="rejected")
    before = sync(live, project, *ADMIN_REVIEWS)
    assert (before["statuses"], before["left_out"]) == ({"consensus": 6}, {"rejected in review": 1})

    time.sleep(SAME_MOMENT)
    corrected, flagged, _ = (live.api("GET", f"tasks/{task}/annotations/")[0] for task in tasks)
    live.api("PATCH", f"annotations/{corrected['id']}/", {"result": ticks(pet="dog")})
    for flag in (True, False):
        live.api("PATCH", f"annotations/{flagged['id']}/", {"ground_truth": flag})
    sync(live, project, *ADMIN_REVIEWS)
    assert answers(live.predictions(project)[0]["result"]) == {"pet": ["dog"]}
    new_machine()
    unsettled = [("cat", "consensus"), ("red", "consensus")] * 2
    for options in ((), ADMIN_REVIEWS):
        found = exported(live, project, *options)
        assert found == [("dog", "ground-truth"), ("", "ground-truth"), *unsettled]


def test_the_later_of_a_flag_and_a_review_wins(live):
    project, (task,) = live.pets("cat cat")
    for annotator, label, flag in ((3, "dog", True), (4, "bird", False), (5, "dog", True)):
        live.annotate(task, annotator, label, ground_truth=flag)
        live.run("sync", "--project", project, *REVIEWER)
        assert live.labels(project) == {task: label}
    live.run("sync", "--project", project, "--exclude-annotator", live.annotator(5))
    assert live.labels(project) == {task: "bird"}


def test_removed_members_are_still_known_by_their_emails(live, new_machine):
    project, tasks = live.pets("cat", "cat cat")
    spammer, reviewer, absent = people = [
        f"{role}-of-{project}" for role in ("spam", "lead", "idle")
    ]
    live.annotate(tasks[0], spammer, "bird")
    spam, lead, idle = (f"annotator-{name}@example.com" for name in people)
    options = ("--exclude-annotator", spam, "--reviewer", lead.upper(), "--min-votes", 1)
    ids = list(map(live.annotator, (spammer, reviewer, absent)))
    sync(live, project, *options, "--reviewer", idle)
    live.annotate(tasks[1], reviewer, "dog")
    organization = live.api("GET", "current-user/whoami")["active_organization"]
    for user in ids:
        live.api("DELETE", f"organizations/{organization}/memberships/{user}/")

    expected = [("cat", "single-vote"), ("dog", "ground-truth")]
    assert exported(live, project, *options, "--reviewer", idle) == expected
    new_machine()
    assert exported(live, project, *options) == expected
    refused = live.run("sync", "--project", project, *options, "--reviewer", idle, ok=False)
    assert f"No user has the email {idle}" in refused.stderr
    assert "For a removed member, give the id" in refused.stderr


def test_an_email_that_is_nobodys_stops_every_run(live, faults, tmp_path):
    project, _ = live.pets("cat cat")
    faults.sent.clear()
    output = ("--output", tmp_path / "out.json")
    for command in (("sync",), ("export", *output), ("report", *output)):
        typo = ("--exclude-annotator", "anotator-1@example.com")
        assert "No user has" in live.run(*command, "--project", project, *typo, ok=False).stderr
    assert (faults.writes, list(tmp_path.iterdir())) == ([], [])


def test_without_the_list_of_users_ids_work_and_so_do_emails_seen_before(fake, new_machine):  # noqa: F811
    project, (task,) = fake.pets("cat cat cat dog")
    sync(fake, project, *REVIEWER, "--dry-run")
    sync(fake, project, "--exclude-annotator", REVIEWER[1])
    fake.backend.before = lambda sent: ({"detail": "No"}, 403) if "users" in sent.path else None
    assert exported(fake, project, *REVIEWER) == [("dog", "ground-truth")]
    new_machine()
    refused = fake.run("sync", "--project", project, *REVIEWER, ok=False)
    assert "may not list users, so it cannot tell" in refused.stderr
    sync(fake, project, "--reviewer", fake.annotator(4))
    assert fake.labels(project) == {task: "dog"}


def test_a_listener_that_is_not_told_keeps_a_review_and_sees_it_end(fake, tmp_path):  # noqa: F811
    project, tasks = fake.pets(*["cat cat cat"] * 9)
    with Studio(fake.server) as studio:
        listener = LiveSyncer(studio, Job(project=project, method=Method("mv")), tmp_path)

        def label_after_a_run():
            listener.run_if_changed(lambda: False)
            return fake.labels(project)[tasks[0]]

        review = fake.annotate(tasks[0], 4, "dog")
        assert label_after_a_run() == "cat"
        sync(fake, project, *REVIEWER)
        assert label_after_a_run() == "dog"
        for task in tasks[:2]:
            fake.annotate(task, 5, "cat")
            assert label_after_a_run() == "dog"
        fake.api("DELETE", f"annotations/{review['id']}/")
        assert label_after_a_run() == "cat"
    assert "meta" not in fake.predictions(project)[0]["result"][0]


def test_a_review_that_somebody_else_changes_gets_a_warning_until_it_is_mended(fake):  # noqa: F811
    project, (task,) = fake.pets("cat cat")
    review = fake.annotate(task, 4, "dog")
    sync(fake, project, *REVIEWER)
    fake.backend.skew = 60
    for editor, n_warnings in ((1, 1), (4, 0)):
        edit = {"result": choice("bird"), "updated_by": fake.annotator(editor)}
        fake.api("PATCH", f"annotations/{review['id']}/", edit)
        for _ in range(2):
            warnings = sync(fake, project)["warnings"]
            assert sum("has changed the review of 1 task" in w for w in warnings) == n_warnings
    assert fake.labels(project) == {task: "bird"}


def test_a_note_that_arrives_during_a_run_is_not_overwritten(fake):  # noqa: F811
    project, (task,) = fake.pets("cat cat cat dog")
    sync(fake, project, *REVIEWER)
    (stored,) = fake.backend.rows["predictions"].values()
    noted = dict(stored)
    for _ in range(2):
        sync(fake, project, "--forget-reviews")

    def another_run_writes(sent):
        if "predictions" in sent.args.get("include", ""):
            stored.update(noted)

    fake.backend.before = another_run_writes
    assert writes(sync(fake, project, "--exclude-annotator", fake.annotator(1))) == 0
    assert fake.labels(project) == {task: "dog"}


def test_a_run_that_has_no_answer_for_a_reviewed_task_keeps_its_note(fake):  # noqa: F811
    project, tasks = fake.pets("cat - - dog", "cat cat")
    sync(fake, project, *REVIEWER)
    sync(fake, project, "--exclude-annotator", REVIEWER[1])
    sync(fake, project)
    assert fake.labels(project) == {tasks[0]: "dog", tasks[1]: "cat"}


def test_a_reviewer_in_a_table(tmp_path):
    votes = tmp_path / "votes.csv"
    votes.write_text("task,annotator,label\n1,a,cat\n1,b,cat\n1,lead,dog\n")
    result = run("aggregate", votes, "--reviewer", "Lead", "--reviewer", "nobody@example.com")
    assert "1,label,dog,1.0000,3,ground-truth" in result.stdout
    assert "--reviewer nobody@example.com matches nobody" in result.stderr
    votes.write_text("task,annotator,label\n1,a@example.com,cat\n1,b@example.com,cat\n")
    assert not run("aggregate", votes, "--reviewer", "nobody@example.com", ok=False).stdout


@pytest.mark.parametrize(("scope", "spans"), [(["--question", "pet"], "Name"), ([], "")])
def test_a_reviewer_clears_only_the_regions_that_they_were_shown(fake, scope, spans):  # noqa: F811
    vote = [*choice("cat"), SPAN]
    project = fake.project(view(choices("pet", "cat", "dog"), SPANS))
    votes = [fake.annotation(who, vote) for who in (1, 2, 3)]
    (task,) = fake.add_tasks(project, [{"data": {"text": "Tom"}, "annotations": votes}])
    sync(fake, project, *scope)
    (prediction,) = fake.predictions(project)
    fake.annotate(task, 4, prediction["result"][:1])
    pet, ner = exported(fake, project, *REVIEWER)
    assert (pet, ner[0]) == (("cat", "ground-truth"), spans)


def test_a_review_that_the_first_release_wrote_is_not_undone(fake):  # noqa: F811
    project, (task,) = fake.pets("cat cat cat bird")
    sync(fake, project, *REVIEWER)
    (prediction,) = fake.predictions(project)
    without_note = [{k: v for k, v in item.items() if k != "meta"} for item in prediction["result"]]
    fake.api("PATCH", f"predictions/{prediction['id']}/", {**prediction, "result": without_note})
    fake.backend.rows["labels"].clear()
    for _ in range(2):
        error = fake.run("sync", "--project", project, ok=False).stderr
        assert f"--reviewer {fake.annotator(4)}. Give that once more" in error
    sync(fake, project, *REVIEWER)
    sync(fake, project)
    assert fake.labels(project) == {task: "bird"}
