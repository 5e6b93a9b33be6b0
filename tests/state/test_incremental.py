"""A sync reads only what changed, and still misses nothing."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from urllib.parse import parse_qs, urlsplit

import pytest

from ls_misc.settings import Job, Method
from ls_misc.state.snapshot import COMMIT_SECONDS, Clock
from ls_misc.studio.client import Studio
from ls_misc.workflows.sync.run import Syncer
from tests.faults import forward
from tests.live import OVERLAP_OF_2, PETS, choice

MANY = 40  # More than are compared on every run.


def sync(server, project, *options):
    summary = server.json("sync", "--project", project, "--method", "mv", *options)
    return [summary[key] for key in ("created", "updated", "removed")]


def whole_pulls(fake):
    return sum(
        "expand" in args and "selectedItems" not in args["query"]
        for _, _, args in fake.backend.sent
    )


def test_only_changed_tasks_are_read(live, faults):
    def noting_tasks_read(request):
        reply = forward(request)
        if "annotations" in parse_qs(urlsplit(request.url).query)["include"][0]:
            read.extend(task["id"] for task in json.loads(reply[2])["tasks"])
        return reply

    project, tasks = live.pets(*["cat cat dog"] * MANY)
    sync(live, project)
    read = []
    faults.inject("GET", "/api/tasks/", repeat(noting_tasks_read))
    live.annotate(tasks[3], 1, "dog")
    faults.sent.clear()
    assert sync(live, project) == [0, 1, 0]
    assert sync(live, project) == [0, 0, 0]  # Our own write comes back, once.
    assert sync(live, project) == [0, 0, 0]
    assert read == [tasks[3], tasks[3]]
    assert ("GET", "/api/predictions/") not in faults.sent
    assert live.labels(project)[tasks[3]] == "dog"


def test_every_kind_of_change_ends_in_the_right_predictions(live):
    project, tasks = live.pets(
        "cat cat dog", "cat cat dog", "dog dog", "bird bird", "cat cat", **OVERLAP_OF_2
    )
    sync(live, project)
    first = [live.api("GET", f"tasks/{task}/annotations/") for task in tasks[:3]]
    cats = [[a["id"] for a in given if a["result"] == choice("cat")] for given in first]
    live.api("PATCH", f"annotations/{cats[0][0]}/", {"result": choice("dog")})
    for annotation in cats[1]:
        live.api("PATCH", f"annotations/{annotation}/", {"was_cancelled": True})
    live.api("DELETE", f"annotations/{first[2][0]['id']}/")
    live.api("DELETE", f"tasks/{tasks[3]}/")
    votes = [live.annotation(annotator, "bird") for annotator in (1, 2)]
    (new,) = live.add_tasks(project, [{"data": {"text": "New"}, "annotations": votes}])
    assert sync(live, project) == [1, 1, 2]
    assert live.labels(project) == {tasks[0]: "dog", tasks[4]: "cat", new: "bird"}


def test_bulk_changes_of_predictions_are_noticed_though_they_stamp_no_task(live):
    project, tasks = live.pets(*["cat cat"] * 6)
    sync(live, project)
    selected = {"selectedItems": {"all": False, "included": tasks[:1]}}
    live.api("POST", "dm/actions/", selected, id="delete_tasks_predictions", project=project)
    extra = {"task": tasks[1], "result": choice("dog"), "score": 1, "model_version": "ls-misc"}
    live.api("POST", f"projects/{project}/import/predictions", [extra])
    assert sync(live, project) == [1, 0, 1]
    assert live.labels(project) == dict.fromkeys(tasks, "cat")


def test_a_changed_labeling_config(fake):
    project, tasks = fake.pets("bird bird bird cat cat", "dog dog")
    sync(fake, project)
    without_birds = PETS.replace('<Choice value="bird"/>', "")
    fake.api("PATCH", f"projects/{project}/", {"label_config": without_birds})
    sync(fake, project)
    assert fake.labels(project) == {tasks[0]: "cat", tasks[1]: "dog"}


def test_other_settings_are_not_served_from_the_last_run(fake):
    project, (task,) = fake.pets("cat cat cat dog dog")
    sync(fake, project)
    names = [part for n in (1, 2) for part in ("--exclude-annotator", fake.annotator(n))]
    sync(fake, project, *names)
    assert fake.labels(project) == {task: "dog"}
    # The content would take one more read, for the tasks' texts.
    summary = fake.json("sync", "--project", project, "--method", "auto", "--content=off", *names)
    assert "chose" in summary["fits"][0]
    assert whole_pulls(fake) == 1


def test_a_merged_project_is_read_incrementally_too(fake):
    (target, (task,)), (source, (twin,)) = fake.pets("cat"), fake.pets("- cat dog")
    sync(fake, target, "--min-votes", 1)  # Keeps no task data, which merging needs.
    merge = ("--merge-project", source, "--match-on", "text")
    sync(fake, target, *merge)
    fake.backend.sent.clear()
    fake.edit(twin, 2, "dog")
    sync(fake, target, *merge)
    assert fake.labels(target) == {task: "dog"}
    assert whole_pulls(fake) == 0


@pytest.mark.parametrize("n_tasks", [3, MANY])
def test_clear_and_then_sync(fake, n_tasks):
    project, _ = fake.pets(*["cat cat"] * n_tasks)
    sync(fake, project)
    fake.run("clear", "--project", project)
    assert sync(fake, project) == [n_tasks, 0, 0]


@pytest.mark.parametrize("skew", [-7200, 7200], ids=["behind", "ahead"])
def test_the_servers_clock_may_be_wrong(fake, skew):
    fake.backend.skew = skew
    project, tasks = fake.pets(*["cat cat dog"] * 3 * MANY)
    sync(fake, project)
    for task in tasks[:MANY]:
        fake.edit(task, 1, "dog")
    assert sync(fake, project) == [0, MANY, 0]
    assert whole_pulls(fake) == 1


def test_stamps_from_the_future_hide_no_change(fake):
    project, tasks = fake.pets(*["cat cat dog"] * 2 * MANY)
    fake.backend.skew = 10**7
    for task in tasks[:MANY]:
        fake.edit(task, 1, "cat")
    fake.backend.skew = 0
    sync(fake, project)
    fake.edit(tasks[-1], 1, "dog")
    assert sync(fake, project) == [0, 1, 0]


def test_a_change_that_lands_after_later_ones(fake):
    fake.backend.skew = -3600
    project, tasks = fake.pets(*["cat cat dog"] * 3 * MANY)
    fake.backend.skew = 0
    for task in tasks[:MANY]:
        fake.edit(task, 1, "cat")
    sync(fake, project)
    fake.backend.skew = -COMMIT_SECONDS / 2
    fake.edit(tasks[-1], 1, "dog")
    assert sync(fake, project) == [0, 1, 0]


def test_an_import_that_lands_long_after_its_stamps(fake):
    project, _ = fake.pets(*["cat cat"] * MANY)
    sync(fake, project)
    fake.backend.skew = -3600
    votes = [fake.annotation(annotator, "dog") for annotator in (1, 2)]
    fake.add_tasks(project, [{"data": {"text": "Late"}, "annotations": votes}])
    assert sync(fake, project) == [1, 0, 0]


def test_the_look_back_ends_once_late_changes_have_had_time_to_land():
    seen = Clock(server_time=500.0, seen_at=9000.0, pulled_at=8990.0)
    assert seen.complete_until == 500 - 10 - COMMIT_SECONDS
    assert seen._replace(pulled_at=9000 + COMMIT_SECONDS).complete_until == 500


@pytest.mark.parametrize("edited_since", [0, MANY])
def test_a_database_restored_from_a_backup(fake, edited_since):
    project, tasks = fake.pets(*["cat cat dog"] * 3 * MANY)
    sync(fake, project)
    fake.edit(tasks[0], 1, "dog")
    backup = fake.backend.backup()
    fake.edit(tasks[0], 1, "cat")
    assert sync(fake, project) == [0, 0, 0]
    # Every count is as we last saw it, and the first task's stamp has gone back, not forward.
    fake.backend.restore(backup)
    fake.backend.get("tasks", tasks[0])["updated_at"] = "2020-01-01T00:00:00.000000Z"
    for task in tasks[1 : 1 + edited_since]:
        fake.edit(task, 3, "dog")
    assert sync(fake, project) == [0, 1, 0]
    assert fake.labels(project)[tasks[0]] == "dog"


def test_a_reset_database_that_reuses_every_id(fake):
    project, tasks = fake.pets(*["cat cat"] * 3)
    sync(fake, project)
    users = fake.backend.rows["users"]
    fake.backend.reset()
    fake.backend.rows["users"] = users
    assert fake.pets(*["dog dog"] * 3) == (project, tasks)
    for task in tasks:
        body = {"task": task, "result": choice("bird"), "model_version": "other"}
        fake.api("POST", "predictions/", body)
    theirs = fake.predictions(project, "other")
    assert sync(fake, project) == [3, 0, 0]
    assert fake.labels(project) == dict.fromkeys(tasks, "dog")
    assert fake.predictions(project, "other") == theirs


def test_a_remembered_id_that_is_now_another_models_is_never_written(fake):
    project, _ = fake.pets("cat cat", "dog dog", "cat cat cat")
    sync(fake, project, "--min-votes", 1)
    sync(fake, project, "--min-votes", 1)
    # Two rows swap owners, which moves no stamp and no count.
    rows = fake.backend.rows["predictions"]
    rows[99] = {**rows[1], "id": 99}
    rows[1]["model_version"] = "other"
    theirs = fake.predictions(project, "other")
    assert sync(fake, project, "--min-votes", 3) == [0, 0, 2]
    assert fake.predictions(project, "other") == theirs


def test_a_change_that_shows_nowhere_is_caught_by_full_or_within_a_day(fake, monkeypatch):
    project, _ = fake.pets("cat cat dog", "cat cat dog")
    sync(fake, project)
    sync(fake, project)
    fake.backend.rows["annotations"][1]["result"] = choice("dog")
    assert sync(fake, project) == [0, 0, 0]
    assert sync(fake, project, "--full") == [0, 1, 0]
    fake.backend.rows["annotations"][4]["result"] = choice("dog")
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 25 * 3600)
    assert sync(fake, project) == [0, 1, 0]


def test_a_failed_pull_skips_nothing(fake):
    project, (task,) = fake.pets("cat cat dog")
    sync(fake, project)
    fake.edit(task, 1, "dog")
    fake.backend.before = lambda request: "model-versions" in request.path and ("", 500)
    fake.run("sync", "--project", project, "--method", "mv", ok=False)
    fake.backend.before = lambda request: None
    assert sync(fake, project) == [0, 1, 0]


@pytest.mark.parametrize("shared", [True, False], ids=["one folder", "no shared lock"])
def test_two_runs_at_once_leave_no_duplicates(fake, tmp_path, shared):
    def run(number):
        with Studio(fake.server) as studio:
            folder = tmp_path / str(0 if shared else number)
            return Syncer(studio, Job(project=project, method=Method("mv")), folder).run()

    project, tasks = fake.pets("cat cat", "dog dog")
    fake.backend.before = lambda request: time.sleep(0.5) if request.method == "POST" else None
    with ThreadPoolExecutor() as pool:
        created = sorted(summary.created for summary in pool.map(run, [1, 2]))
    assert list(fake.labels(project)) == tasks
    assert not shared or (created == [0, 2] and len(fake.backend.writes) == 2)


@pytest.mark.parametrize("dry_run", [["--dry-run"], []], ids=["dry run", "for real"])
def test_a_target_confidence_sends_doubtful_tasks_back(fake, dry_run):
    project, tasks = fake.pets("cat dog", "cat cat cat cat")
    options = ("--project", project, "--method", "mv", "--target-confidence", 0.7, *dry_run)
    assert fake.json("sync", *options)["more_votes"]["raised"] == {str(tasks[0]): 3}
    assert fake.backend.get("tasks", tasks[0])["overlap"] == (1 if dry_run else 3)
    again = "1 task below 0.7 sent back" if dry_run else "1 already there"
    assert again in fake.run("sync", *options).stdout


def test_lone_votes_are_sent_back_rather_than_refused(fake):
    project, tasks = fake.pets("cat", "- dog")
    summary = fake.json("sync", "--project", project, "--target-confidence", 0.9)
    assert summary["more_votes"]["raised"] == {str(task): 2 for task in tasks}
