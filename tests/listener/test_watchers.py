"""Events and the timer end in the right predictions, whatever else is going on."""

import threading
import time
from dataclasses import dataclass, field

import pytest

from ls_misc.engine.aggregators.majority_vote import MajorityVote
from ls_misc.listener import schedule
from ls_misc.settings import Job, Method, StoppingRule
from ls_misc.studio import push
from ls_misc.studio.client import Studio
from ls_misc.workflows.analyse import analyse_project
from ls_misc.workflows.report_project import report_on_project
from ls_misc.workflows.sync import run as sync
from tests.faults import Clock
from tests.listener.process import eventually
from tests.live import OVERLAP_OF_2, PETS, choice
from tests.workflows.test_regions import drawn, team
from tests.workflows.test_too_large import pile

# Nothing is sent there: the stand-in stores webhooks, and delivers none.
LISTENER = "http://127.0.0.1:1"


@dataclass
class HeldUp:
    """Majority vote, which waits to be let through when it meets ``n_tasks`` tasks."""

    n_tasks: int
    fitting: threading.Event = field(default_factory=threading.Event)
    through: threading.Event = field(default_factory=threading.Event)

    def aggregate(self, votes):
        if votes.n_tasks == self.n_tasks:
            self.fitting.set()
            assert self.through.wait(60)
        return MajorityVote().aggregate(votes)


@pytest.fixture
def held_up(monkeypatch):
    method = HeldUp(n_tasks=2)
    monkeypatch.setattr(Method, "build", lambda self: method)
    return method


def test_events_during_a_fit_are_acknowledged_merged_and_reflected(fake, listen, held_up):
    project, tasks = fake.pets("cat cat dog", "bird bird")
    listener = listen(project)
    assert held_up.fitting.wait(60)
    for _ in range(49):
        listener.send()
    fake.edit(tasks[0], 1, "dog")
    listener.send()
    eventually(lambda: listener.status().lag_seconds)
    held_up.through.set()
    eventually(lambda: listener.status().runs == 2)
    assert fake.labels(project) == {tasks[0]: "dog", tasks[1]: "bird"}
    assert listener.status().checks <= 3


@pytest.mark.parametrize(
    "payload",
    [
        {"action": "ANNOTATIONS_DELETED", "annotations": [{"id": 1}], "project": {"id": 1}},
        {
            "action": "ANNOTATIONS_CREATED",
            "annotation": [{"id": 7, "task": 1}],
            "task": [{"id": 1}],
        },
        {"action": "ANNOTATION_CREATED"},
    ],
    ids=["names no task", "lists", "action only"],
)
def test_any_event_removes_the_consensus_of_a_deleted_annotation(fake, listen, payload):
    project, tasks = fake.pets("cat", "dog", **OVERLAP_OF_2)
    listener = listen(project, job={"min_votes": 1})
    listener.settle()
    fake.api("DELETE", "annotations/1/")
    listener.send(**payload)
    eventually(lambda: fake.labels(project) == {tasks[1]: "dog"})


def test_an_event_that_comes_before_its_change_can_be_read(fake, listen, monkeypatch):
    def change_at_the_end_of_the_check(request):
        if "model-versions" in request.path:
            fake.backend.before = lambda request: None
            fake.edit(task, 1, "dog")

    monkeypatch.setattr(schedule, "SECOND_LOOK", 1.5)
    project, (task,) = fake.pets("cat cat dog")
    listener = listen(project)
    listener.settle()
    fake.backend.before = change_at_the_end_of_the_check
    listener.send()
    eventually(lambda: fake.labels(project) == {task: "dog"})


def test_changes_that_send_no_event_are_found_by_polling(fake, listen):
    project, _ = fake.pets("cat", **OVERLAP_OF_2)
    listener = listen(project, poll=0.05)
    eventually(lambda: listener.status().state == "waiting")
    assert "no overlap" in listener.status().detail
    votes = [fake.annotation(annotator, "dog") for annotator in (1, 2)]
    (task,) = fake.add_tasks(project, [{"data": {"text": "Synced in"}, "annotations": votes}])
    eventually(lambda: listener.status().state == "ok")
    assert fake.labels(project) == {task: "dog"}
    assert (listener.status().failures, listener.status().last_error) == (0, None)


def test_our_own_writes_set_off_no_run(fake, listen):
    project, _ = fake.pets("cat cat", "dog dog")
    listener = listen(project, poll=0.05)
    eventually(lambda: listener.status().checks >= 4)
    assert (listener.status().runs, len(fake.backend.writes)) == (1, 2)


@pytest.mark.parametrize("n_tasks", [1, 12], ids=["single", "bulk"])
def test_an_outdated_prediction_from_a_run_without_our_lock_is_put_right(fake, listen, n_tasks):
    def get_there_first(request):
        if request.method == "POST":
            fake.backend.before = lambda request: None
            body = {"task": tasks[0], "result": choice("dog"), "score": 1}
            fake.api("POST", "predictions/", {**body, "model_version": "ls-misc"})

    project, tasks = fake.pets(*["cat cat"] * n_tasks)
    fake.backend.before = get_there_first
    listener = listen(project, poll=0.05)
    eventually(lambda: listener.status().checks >= 3)
    assert fake.labels(project) == dict.fromkeys(tasks, "cat")


def test_a_refused_webhook_is_explained_once_and_polling_carries_on(fake, listen, caplog):
    reserved = {"detail": "URL resolves to a reserved network address (block: 127.0.0.0/8)"}, 403
    fake.backend.before = lambda r: (r.method, r.path) == ("POST", "/api/webhooks/") and reserved
    project, (task,) = fake.pets("cat cat dog")
    listener = listen(project, poll=0.05, public_url=LISTENER)
    listener.settle()
    fake.edit(task, 1, "dog")
    eventually(lambda: fake.labels(project) == {task: "dog"})
    assert (listener.status().state, listener.status().webhook) == ("ok", "failing")
    assert "rely on polling alone" in listener.status().webhook_error
    assert caplog.text.count("SSRF_PROTECTION_ENABLED") == 1
    assert fake.backend.writes.count(("POST", "/api/webhooks/")) == 1


def test_a_webhook_that_drifts_is_repaired_while_it_runs(fake, listen):
    project, _ = fake.pets("cat cat")
    listen(project, poll=0.05, public_url=LISTENER).settle()
    fake.api("PATCH", "webhooks/1/", {"is_active": False})
    eventually(lambda: [hook["is_active"] for hook in fake.api("GET", "webhooks/")] == [True])


def test_a_merged_project_is_watched_too(fake, listen):
    (target, (task,)), (source, (twin,)) = fake.pets("cat"), fake.pets("- cat dog")
    job = {"merge_projects": [source], "match_on": "text"}
    listener = listen(target, job=job, public_url=LISTENER)
    listener.settle()
    assert [hook["project"] for hook in fake.api("GET", "webhooks/")] == [target, source]
    fake.edit(twin, 2, "dog")
    listener.send(project={"id": source})
    eventually(lambda: fake.labels(target) == {task: "dog"})


def test_a_slow_a_broken_and_a_deleted_project_hold_up_no_other(fake, listen, held_up):
    slow, _ = fake.pets("cat cat", "dog dog")
    broken, (deleted, _) = fake.project("<View"), fake.pets("cat cat")
    sound, (task,) = fake.pets("cat cat dog")
    listener = listen(slow, broken, deleted, sound)
    eventually(lambda: listener.status(2).runs and listener.status(3).runs)
    fake.api("DELETE", f"projects/{deleted}/")
    fake.edit(task, 1, "dog")
    listener.send()
    eventually(lambda: fake.labels(sound) == {task: "dog"} and listener.status(2).failures)
    eventually(lambda: listener.status(1).failures)
    assert [s.state for s in listener.watchers.status()] == ["starting", "failing", "failing", "ok"]
    assert f"no project {deleted}" in listener.status(2).last_error
    held_up.through.set()


@pytest.mark.parametrize("reply", [("", 503), {"tasks": "nonsense"}], ids=["down", "nonsense"])
def test_it_recovers_by_itself_when_the_server_does(fake, listen, reply):
    project, (task,) = fake.pets("cat cat dog")
    listener = listen(project)
    listener.settle()
    fake.backend.before = lambda request: request.path == "/api/tasks/" and reply
    fake.edit(task, 1, "dog")
    listener.send()
    eventually(lambda: listener.status().failures >= 2)
    assert listener.status().lag_seconds > 0
    fake.backend.before = lambda request: None
    listener.settle()
    assert (listener.status().state, fake.labels(project)) == ("ok", {task: "dog"})
    assert listener.status().last_error


def test_a_refused_write_shows_in_the_status_until_it_is_mended(fake, listen):
    def refuse_one(request):
        return ("No", 403) if request.data and request.get_json()["task"] == stuck else None

    project, (stuck, other) = fake.pets("cat cat", "cat cat dog")
    clock = Clock()
    fake.server, fake.backend.before = clock.drive(fake.server), refuse_one
    listener = listen(project, poll=0.05)
    listener.settle()
    status = listener.status()
    assert (status.state, status.refused) == ("failing", [stuck])
    assert f"task {stuck}. Label Studio answered 403" in status.detail
    fake.edit(other, 1, "dog")
    eventually(lambda: fake.labels(project) == {other: "dog"})
    fake.backend.before = lambda request: None
    clock.sleep(3600)
    eventually(lambda: listener.status().state == "ok")
    assert (listener.status().refused, fake.labels(project)[stuck]) == ([], "cat")


def test_a_task_that_is_too_large_shows_in_the_status_and_the_rest_are_written(fake, listen):
    project, (large, other) = drawn(fake, [pile(1_300, 0), pile(1_300, 1)], team(5))
    listener = listen(project)
    listener.settle()
    status = listener.status()
    assert (status.state, status.refused, status.created) == ("failing", [large], 1)
    assert [prediction["task"] for prediction in fake.predictions(project)] == [other]
    assert listener.shown(f"left out: task {large} has more than")


def test_a_new_label_overtakes_a_backlog_of_scores(fake, listen, monkeypatch):
    def change_a_label_at_the_third_write(request):
        if request.method == "PATCH" and len(fake.backend.writes) == 3:
            fake.edit(tasks[-1], 1, "dog")
            listener.watchers.notify(project)
            time.sleep(push.RESCORE_SECONDS)

    monkeypatch.setattr(sync, "SCORES_PER_RUN", 8)
    project, tasks = fake.pets(*["cat cat"] * 20, "cat cat dog")
    listener = listen(project)
    listener.settle()
    fake.backend.sent.clear()
    fake.backend.before = change_a_label_at_the_third_write
    for task in tasks[:-1]:
        fake.annotate(task, 3, "dog")
    listener.send()
    eventually(lambda: all(p["score"] < 0.7 for p in fake.predictions(project)))
    written = [int(path.split("/")[-2]) for _, path in fake.backend.writes]
    assert written == [20, 19, 18, 21, *range(17, 0, -1)]  # The latest votes come first.


def test_tasks_in_doubt_are_sent_back_for_another_vote(fake, listen):
    project, tasks = fake.pets("cat dog", "cat cat cat")
    listener = listen(project, poll=0.05, target=StoppingRule(0.7))
    eventually(lambda: listener.status().checks >= 3)
    assert fake.backend.get("tasks", tasks[0])["overlap"] == 3
    assert listener.status().runs == 1


def test_the_report_is_rendered_once_for_each_run(fake, listen):
    project, (task,) = fake.pets("cat cat dog")
    listener = listen(project)
    listener.settle()
    page = listener.watchers.report(project)
    assert listener.watchers.report(project) is page
    fake.edit(task, 1, "bird")
    listener.send()
    eventually(lambda: listener.status().runs == 2)
    assert listener.watchers.report(project) != page


def test_the_figures_are_the_reports_and_the_last_change_is_always_measured(fake, listen):
    def refuse_names_once(request):
        if request.path == "/api/users/":
            fake.backend.before = lambda request: None
            return "No", 400
        return None

    project, tasks = fake.pets("cat cat dog", "dog dog", "bird bird", "cat")
    listener = listen(project)
    eventually(listener.watchers.figures)
    fake.backend.before = refuse_names_once
    for annotator in (3, 4, 5):
        fake.annotate(tasks[1], annotator, "dog")
        listener.send()
    eventually(lambda: listener.watchers.figures()[0].annotations == 11)
    (figures,) = listener.watchers.figures()
    with Studio(fake.server) as studio:
        report = report_on_project(
            studio, analyse_project(studio, Job(project=project, method=Method("mv")))
        )
    assert figures.questions[0].agreement == report.questions[0].agreement.alpha.value
    assert (figures.title, figures.doubtful) == (report.title, report.doubtful.total)


def test_the_status_and_the_log_lead_with_a_renamed_class(fake, listen, caplog):
    project, tasks = fake.pets("bird bird", "dog dog cat cat cat")
    listener = listen(project)
    listener.settle()
    caplog.set_level("INFO", "ls_misc.listener")
    caplog.clear()
    fake.api("PATCH", f"projects/{project}/", {"label_config": PETS.replace("cat", "feline")})
    listener.send("PROJECT_UPDATED")
    eventually(lambda: "1 updated" in caplog.text)
    status = listener.status()
    assert (status.state, status.detail[:17]) == ("lost-votes", "1 task lost votes")
    assert status.detail.endswith("--map-label cat=feline")
    first = next(record for record in caplog.records if record.name.startswith("ls_misc.listener"))
    assert (first.levelname, first.message) == ("WARNING", f"Warning: {status.detail}")
    assert {p["task"]: p["score"] for p in fake.predictions(project)}[tasks[1]] == 0.4

    fake.api("PATCH", f"projects/{project}/", {"label_config": PETS})
    listener.send("PROJECT_UPDATED")
    eventually(lambda: listener.status().state == "ok")
    assert fake.labels(project)[tasks[1]] == "cat"
