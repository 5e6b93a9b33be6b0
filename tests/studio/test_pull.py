"""Reading every task exactly once, or failing loudly."""

import json
import re
from itertools import chain, repeat

import pytest

from ls_misc.errors import LsMiscError
from ls_misc.studio.client import PROJECT_KEYS, Studio
from tests.faults import SERVER_ERROR, forward


def capped(request):
    """As a server that lists four tasks at most, however many are asked for."""
    request.url = re.sub(r"page_size=\d+", "page_size=4", request.url)
    return forward(request)


@pytest.fixture
def pull(live):
    with Studio(live.server) as studio:
        yield lambda project, **options: [task.id for task in studio.tasks(project, **options)]


@pytest.mark.parametrize(("n_tasks", "n_requests"), [(0, 1), (4, 1), (8, 2), (9, 3)])
def test_the_list_ends_without_asking_for_a_page_too_many(live, faults, pull, n_tasks, n_requests):
    project, tasks = live.pets(*["cat"] * n_tasks)
    faults.inject("GET", "/api/tasks/", repeat(capped))
    assert pull(project) == tasks
    assert len(faults.sent) == n_requests


def test_deleting_a_task_mid_pull_hides_no_other(live, faults, pull):
    def after_a_delete(request):
        live.api("DELETE", f"tasks/{tasks[0]}/")
        return forward(request)

    project, tasks = live.pets(*["cat"] * 6)
    faults.inject("GET", "/api/tasks/", [capped, after_a_delete])
    assert pull(project) == tasks


def test_chosen_tasks_come_only_from_their_project(live, pull):
    project, tasks = live.pets(*["cat"] * 7)
    _, others = live.pets("cat")
    assert pull(project, ids=[*tasks[1:], *others]) == tasks[1:]
    assert pull(project, ids=[]) == []


@pytest.mark.parametrize(
    ("page", "advice"),
    [
        ({"total": 5, "tasks": []}, "does not list them"),
        ({"total": 5, "tasks": [{"id": 1, "annotations": []}]}, "does not list them"),
        ({"total": 1, "tasks": [{"id": 1}]}, "without its list of annotations"),
    ],
)
def test_a_listing_that_falls_short_is_an_error(faults, pull, page, advice):
    faults.inject("GET", "/api/tasks/", repeat((200, {}, json.dumps(page))))
    with pytest.raises(LsMiscError, match=advice):
        pull(1)


def test_passing_failures_are_retried(live, faults, pull):
    project, tasks = live.pets(*["cat"] * 6)
    faults.inject("GET", "/api/tasks/", [capped, (504, {}, "Gateway Timeout"), SERVER_ERROR])
    assert pull(project) == tasks


@pytest.mark.parametrize("failure", [SERVER_ERROR, (404, {}, '{"detail": "Invalid page."}')])
def test_a_pull_that_fails_part_way_writes_nothing(live, faults, failure):
    project, _ = live.pets(*["cat cat"] * 6)
    faults.inject("GET", "/api/tasks/", chain([capped], repeat(failure)))
    assert str(failure[0]) in live.run("sync", "--project", project, ok=False).stderr
    assert faults.writes == []
    assert len(faults.sent) < 12


def test_every_setting_of_a_project_is_read(live):
    settings = {
        "maximum_annotations": 3,
        "overlap_cohort_percentage": 50,
        "skip_queue": "IGNORE_SKIPPED",
        "sampling": "Uniform sampling",
        "show_overlap_first": True,
    }
    number = live.project(**settings)
    with Studio(live.server) as studio:
        project = studio.project(number)
    stored = live.api("GET", f"projects/{number}/")
    assert {key: getattr(project, name) for name, key in PROJECT_KEYS.items()} == {
        key: stored[key] for key in PROJECT_KEYS.values()
    }
    assert project.skips_finish
    assert project.skips_take_places


def test_skips_finish_tasks_in_the_report_where_they_do_on_the_server(live, tmp_path):
    project, tasks = live.pets(*["cat"] * 4, maximum_annotations=2, skip_queue="IGNORE_SKIPPED")
    for task in tasks:
        live.annotate(task, 2, [], was_cancelled=True)
    assert live.api("GET", f"projects/{project}/")["finished_task_number"] == 4
    report = tmp_path / "report.json"
    live.run("report", "--project", project, "--output", report)
    assert json.loads(report.read_text())["progress"]["finished"] == 4
