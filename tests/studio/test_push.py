"""Writes that are lost, refused or cut short never leave a task with two predictions."""

import json

import pytest

from tests.faults import SERVER_ERROR, cut_short, forward, lose_reply
from tests.live import choice

SINGLE, BULK = 2, 12
either_way = pytest.mark.parametrize("n_tasks", [SINGLE, BULK], ids=["single", "bulk"])


def sync(live, project, ok=True):
    return live.json("sync", "--project", project, "--method", "mv", ok=ok)


@either_way
@pytest.mark.parametrize("fault", [lose_reply, cut_short, SERVER_ERROR], ids=["lost", "cut", "500"])
def test_a_failed_create_is_checked_before_it_is_repeated(live, faults, n_tasks, fault):
    project, tasks = live.pets(*["cat cat"] * n_tasks)
    faults.inject("POST", "predictions", [fault])
    assert sync(live, project)["created"] == n_tasks
    assert list(live.labels(project)) == tasks


@either_way
def test_a_run_killed_mid_push_is_finished_by_the_next(live, faults, n_tasks):
    def killed(request):
        forward(request)
        raise KeyboardInterrupt

    project, tasks = live.pets(*["cat cat"] * n_tasks)
    faults.inject("POST", "predictions", [killed])
    live.run("sync", "--project", project, ok=False)
    sync(live, project)
    assert list(live.labels(project)) == tasks


@either_way
def test_a_task_deleted_after_the_pull_costs_the_others_nothing(live, faults, n_tasks):
    def after_a_delete(request):
        live.api("DELETE", f"tasks/{tasks[0]}/")
        return forward(request)

    project, tasks = live.pets(*["cat cat"] * n_tasks)
    faults.inject("POST", "predictions", [after_a_delete])
    summary = sync(live, project)
    assert list(live.labels(project)) == tasks[1:]
    assert summary["warnings"] == [f"These tasks were deleted during the run: {tasks[0]}."]


def drop_the_first(request):
    request.prepare_body(None, None, json.loads(request.body)[1:])
    return forward(request)


def test_what_bulk_import_drops_is_sent_singly(live, faults):
    project, tasks = live.pets(*["cat cat"] * BULK)
    faults.inject("POST", "/import/", [drop_the_first])
    assert sync(live, project)["created"] == BULK
    assert list(live.labels(project)) == tasks


def test_a_refused_prediction_is_named_and_fails_the_run(live, faults):
    project, tasks = live.pets(*["cat cat"] * BULK)
    faults.inject("POST", "/import/", [drop_the_first])
    faults.inject("POST", "/api/predictions/", [(400, {}, '{"detail": "Validation error"}')])
    summary = sync(live, project, ok=False)
    assert summary["created"] == BULK - 1
    assert list(summary["refused"]) == [str(tasks[0])]


def test_duplicates_are_mended(live):
    project, (task,) = live.pets("cat cat")
    for label in ("dog", "cat", "bird"):
        body = {"task": task, "result": choice(label), "model_version": "ls-misc"}
        live.api("POST", "predictions/", body)
    assert sync(live, project)["removed"] == 2
    assert live.labels(project) == {task: "cat"}


def test_a_prediction_deleted_after_the_pull_is_made_again(live, faults):
    def after_a_delete(request):
        live.api("DELETE", request.path_url.removeprefix("/api/"))
        return forward(request)

    project, (task,) = live.pets("cat cat dog")
    sync(live, project)
    live.annotate(task, 1, "dog")
    faults.inject("PATCH", "predictions", [after_a_delete])
    sync(live, project)
    assert live.labels(project) == {task: "dog"}
