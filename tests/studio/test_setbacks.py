"""One task's fault costs no other its write, and a late write leaves no duplicate unannounced."""

import json
from itertools import repeat

import pytest
import requests

from ls_misc.settings import Job, Method
from ls_misc.studio.client import Studio
from ls_misc.studio.setbacks import FIRST_WAIT, LANDING_SECONDS
from ls_misc.workflows.sync.live import LiveSyncer
from tests.faults import SERVER_ERROR, Clock, forward

SINGLE, BULK = 3, 12
TIME_OUT = (504, {}, "<h1>Gateway Time-out</h1>")


def sync(server, project, ok=True):
    return server.json("sync", "--project", project, "--method", "mv", ok=ok)


def tasks_in(body):
    return {entry["task"] for entry in (body if isinstance(body, list) else [body])}


def block(fake, bad):
    """Fail every write to the tasks in ``bad``, for as long as they are in it."""

    def before(request):
        if request.method in ("POST", "PATCH") and tasks_in(request.get_json()) & bad:
            return "<h1>Server Error (500)</h1>", 500
        return None

    fake.backend.before = before


@pytest.mark.parametrize(("status", "n_tasks"), [(500, BULK), (403, SINGLE), (413, BULK)])
def test_one_bad_task_holds_up_no_other(live, faults, status, n_tasks):
    def unless_bad(request):
        hit = bad in tasks_in(json.loads(request.body))
        return (status, {}, "<h1>No</h1>") if hit else forward(request)

    project, (bad, *others) = live.pets(*["cat cat"] * n_tasks)
    faults.inject("POST", "predictions", repeat(unless_bad))
    summary = sync(live, project, ok=False)
    assert list(live.labels(project)) == others
    assert list(summary["refused"]) == [str(bad)]
    assert str(status) in summary["refused"][str(bad)]
    assert summary["created"] == len(others)
    faults.heal()
    assert sync(live, project)["created"] == 1


def test_a_refused_update_or_removal_holds_up_no_other(live, faults):
    project, tasks = live.pets(*["cat cat dog"] * 3)
    sync(live, project)
    stuck = f"/predictions/{live.predictions(project)[-1]['id']}/"
    for method in ("PATCH", "DELETE"):
        faults.inject(method, stuck, repeat(SERVER_ERROR))
    for task in tasks:
        live.annotate(task, 1, "dog")
    assert list(sync(live, project, ok=False)["refused"]) == [str(tasks[-1])]
    assert list(live.labels(project).values()) == ["dog", "dog", "cat"]
    printed = live.run("clear", "--project", project, ok=False).stdout
    assert "Removed 2 predictions" in printed
    assert f"task {tasks[-1]}." in printed
    assert live.labels(project) == {tasks[-1]: "cat"}


@pytest.mark.parametrize("n_bad", [1, 30])
def test_imports_are_halved_around_bad_tasks(fake, n_bad):
    project, tasks = fake.pets(*["cat cat"] * 300)
    block(fake, set(tasks[:n_bad]))
    assert {*map(int, sync(fake, project, ok=False)["refused"])} == set(tasks[:n_bad])
    assert list(fake.labels(project)) == tasks[n_bad:]
    assert len(fake.backend.writes) < 150


def test_imports_are_halved_until_they_are_small_enough(fake):
    def limit(request):
        return ("Too large", 413) if request.data and len(request.get_json()) > 30 else None

    project, tasks = fake.pets(*["cat cat"] * 100)
    fake.backend.before = limit
    sync(fake, project)
    assert list(fake.labels(project)) == tasks
    assert len(fake.backend.writes) == 1 + 2 + 4


@pytest.mark.parametrize("status", [500, 403])
def test_a_server_that_fails_every_write_is_not_hammered(fake, status):
    project, tasks = fake.pets(*["cat cat"] * 300)
    fake.backend.before = lambda request: ("No", status) if request.method != "GET" else None
    refused = sync(fake, project, ok=False)["refused"]
    assert sorted(map(int, refused)) == tasks
    assert all(str(status) in reason for reason in refused.values())
    assert len(fake.backend.writes) <= 13


def test_a_listener_backs_off_from_a_bad_task_and_serves_the_rest_at_once(fake):
    def check(after=0):
        clock.sleep(after)
        fake.backend.sent.clear()
        syncer.run_if_changed(give_way=lambda: False)
        assert not syncer.has_backlog
        return len(fake.backend.writes)

    project, (stuck, other) = fake.pets("cat cat", "cat cat dog")
    block(fake, bad := {stuck})
    clock = Clock()
    with Studio(clock.drive(fake.server)) as studio:
        syncer = LiveSyncer(studio, Job(project=project, method=Method("mv")))
        check()
        fake.edit(other, 1, "dog")
        assert (check(), fake.labels(project)) == (1, {other: "dog"})
        tries = [check(after=FIRST_WAIT) for _ in range(7)]
        assert tries == [1, 0, 1, 0, 0, 0, 1]
        bad.clear()
        check(after=8 * FIRST_WAIT)
    assert fake.labels(project) == {stuck: "cat", other: "dog"}


def test_refused_scores_do_not_keep_a_listener_busy(fake):
    project, tasks = fake.pets(*["cat cat"] * 100)
    sync(fake, project)
    for task in tasks:
        fake.annotate(task, 3, "dog")
    block(fake, set(tasks))
    fake.backend.sent.clear()
    with Studio(fake.server) as studio:
        syncer = LiveSyncer(studio, Job(project=project, method=Method("mv")))
        for _ in range(4):
            syncer.run_if_changed(give_way=lambda: False)
    assert not syncer.has_backlog
    assert len(fake.backend.writes) <= 2 * 13


@pytest.fixture
def clock(live, monkeypatch):
    clock = Clock()
    monkeypatch.setattr(live, "server", clock.drive(live.server))
    return clock


def hold_back(faults, clock, seconds, reply=TIME_OUT):
    """The next write of predictions is answered by a gateway, and lands so much later."""
    held = []

    def hold(request):
        held.append(request)
        if isinstance(reply, Exception):
            raise reply
        return reply

    def land():
        if held and clock.waited >= seconds:
            forward(held.pop())

    faults.inject("POST", "predictions", [hold])
    clock.on_wait = land
    return held


def test_an_import_that_lands_after_a_504_is_waited_for(live, faults, clock):
    project, tasks = live.pets(*["cat cat"] * BULK)
    hold_back(faults, clock, 10)
    assert sync(live, project)["created"] == BULK
    assert list(live.labels(project)) == tasks
    assert len(faults.writes) == 1


@pytest.mark.parametrize(
    ("n_tasks", "seconds", "reply"),
    [(BULK, LANDING_SECONDS + 10, TIME_OUT), (SINGLE, 10, requests.Timeout())],
)
def test_a_write_that_lands_after_its_repeat_is_removed(
    live, faults, clock, n_tasks, seconds, reply
):
    project, tasks = live.pets(*["cat cat"] * n_tasks)
    held = hold_back(faults, clock, seconds, reply)
    assert sync(live, project)["removed"] == (BULK if n_tasks == BULK else 1)
    assert not held
    assert list(live.labels(project)) == tasks


def test_a_write_that_may_still_land_fails_the_run(live, faults, clock):
    project, tasks = live.pets(*["cat cat"] * BULK)
    hold_back(faults, clock, 600)
    summary = sync(live, project, ok=False)
    assert (summary["unconfirmed"], summary["refused"]) == (tasks, {})
    assert list(live.labels(project)) == tasks
    clock.sleep(600)
    assert sync(live, project)["removed"] == BULK
    assert list(live.labels(project)) == tasks
