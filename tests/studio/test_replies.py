"""What is not Label Studio's own answer is retried, or named, whichever request meets it."""

import json
import re
from itertools import repeat

import pytest
from flask import Flask, Response, request

from ls_misc.errors import UnavailableError
from ls_misc.settings import Network, Server
from ls_misc.studio.client import Studio
from tests.fake_studio import serving
from tests.faults import cut_short, forward, no_wait

METHODS = ("GET", "POST", "PATCH", "DELETE")
GATEWAY_ERROR = (200, {}, '{"error": "upstream unavailable"}')
STRANGE = {
    "upstream unavailable": GATEWAY_ERROR,
    "cut short": (200, {}, '{"id": 1, "resu'),
    "in Label Studio's place sent a page": (200, {}, "<h1>Back soon</h1>"),
    "in Label Studio's place sent other JSON": (200, {}, '{"message": "Back soon"}'),
    "in Label Studio's place sent 404": (404, {}, "404 page not found"),
}


def commands(project, folder):
    """Between them, they make every kind of request but those for webhooks."""
    for words in (
        ("setup", "--overlap", 2),
        ("sync", "--method", "mv", "--target-confidence", 0.9),
        ("review", "--replace-model"),
        ("report", "--method", "mv", "--output", folder / "report.html"),
        ("export", "--method", "mv", "--output", folder / "labels.csv"),
        ("clear",),
    ):
        yield *words, "--project", project


@pytest.mark.parametrize("fault", [lambda _: GATEWAY_ERROR, cut_short], ids=["gateway", "cut"])
def test_every_request_outlasts_one_strange_reply(live, faults, tmp_path, fault):
    def first_time(request):
        path = re.sub(r"\d+", "N", request.path_url.split("?")[0])
        # A tab could be made twice, so that request is not repeated.
        if (request.method, path) in spoilt | {("POST", "/api/dm/views/")}:
            return forward(request)
        spoilt.add((request.method, path))
        return fault(request)

    spoilt = set()
    project, tasks = live.pets("cat cat dog", "cat dog")
    for method in METHODS:
        faults.inject(method, "/api/", repeat(first_time))
    for words in commands(project, tmp_path):
        assert words[0] != "clear" or list(live.labels(project)) == tasks
        live.run(*words)
    assert live.labels(project) == {}
    assert {method for method, _ in spoilt} == set(METHODS)


def spoil_from(fake, project, n_good, spoil):
    """The output of a sync that creates, updates and removes, with a fault after some requests."""
    fake.backend.sent.clear()
    fake.backend.before = lambda request: spoil() if len(fake.backend.sent) > n_good else None
    return fake.run("sync", "--project", project, "--method", "mv", "--full", ok=False).output


@pytest.fixture
def busy_project(fake):
    """A project whose next sync makes every kind of write, a backup, and the count of requests."""
    unfinished = {"maximum_annotations": 3, "show_collab_predictions": False}
    project, tasks = fake.pets("cat cat dog", "cat cat", "cat", **unfinished)
    fake.run("sync", "--project", project, "--method", "mv")
    fake.edit(tasks[0], 1, "dog")
    fake.annotate(tasks[1], 1, [])
    fake.annotate(tasks[2], 2, "cat")
    backup = fake.backend.backup()
    fake.backend.sent.clear()
    fake.run("sync", "--project", project, "--method", "mv", "--full")
    assert {method for method, _, _ in fake.backend.sent} == set(METHODS)
    return project, backup, len(fake.backend.sent)


@pytest.mark.parametrize("cause", STRANGE)
def test_a_strange_reply_that_lasts_is_named(fake, busy_project, cause):
    project, backup, n_requests = busy_project
    status, _, body = STRANGE[cause]
    for n_good in range("place" in cause, n_requests):
        fake.backend.restore(backup)
        output = spoil_from(fake, project, n_good, lambda: (body, status))
        assert cause in output
        assert "--url" not in output


def test_a_project_deleted_at_any_point_is_named(fake, busy_project):
    project, backup, n_requests = busy_project
    for n_good in range(1, n_requests):
        fake.backend.restore(backup)
        output = spoil_from(fake, project, n_good, fake.backend.reset)
        assert f"no project {project} on {fake.url} any more: it was deleted" in output


def test_a_reply_that_ends_before_its_stated_length():
    app = Flask(__name__)
    headers = {"Content-Length": "100", "Connection": "close"}
    app.get("/api/users/")(lambda: Response(iter([b"[]"]), headers=headers))
    with (
        serving(app) as url,
        Studio(Server(url, "key", 10, Network(sleep=no_wait))) as studio,
        pytest.raises(UnavailableError, match="cut short"),
    ):
        studio.users()


def test_a_token_that_may_not_list_users_gets_their_ids(live, faults, tmp_path):
    project, _ = live.pets("cat cat dog", "cat dog dog", maximum_annotations=3)
    faults.inject("GET", "/api/users/", repeat((403, {}, '{"detail": "No permission"}')))
    report = tmp_path / "report.json"
    assert "go by their ids" in live.run("report", "--project", project, "--output", report).stderr
    assert f"Annotator {live.annotator(1)}" in report.read_text()
    assert "annotator-1@" not in report.read_text()
    checks = {c["name"]: c for c in live.json("setup", "--project", project)["checks"]}
    assert checks["overlap"]["message"] == "Each task goes to 3 annotators."


def test_no_command_runs_the_projects_ml_backend(live, tmp_path):
    backend, asked = Flask(__name__), []

    @backend.route("/<route>", methods=["GET", "POST"])
    def answer(route):
        tasks = json.loads(request.data)["tasks"] if route == "predict" else []
        asked.extend(tasks)
        results = [{"result": [], "score": 0.5, "model_version": "theirs"} for _ in tasks]
        return {"status": "UP", "model_version": "theirs", "results": results}

    project, tasks = live.pets("cat cat dog", "cat dog", "-")
    with serving(backend) as url:
        model = live.api("POST", "ml/", {"project": project, "url": url, "title": "Theirs"})
        live.api("PATCH", f"projects/{project}/", {"evaluate_predictions_automatically": True})
        try:
            live.run("sync", "--project", project, "--dry-run")
            for words in commands(project, tmp_path):
                live.run(*words)
            live.annotate(tasks[2], 1, "cat")
            live.run("sync", "--project", project, "--method", "mv")
            assert (asked, live.predictions(project, "theirs")) == ([], [])
            live.api("GET", "tasks/", project=project)
            assert asked, "a plain listing runs the backend"
        finally:
            live.api("DELETE", f"ml/{model['id']}")
