"""The routes, in front of projects that only note what they are told."""

import http.client
import json
import socket
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import pytest
from prometheus_client.parser import text_string_to_metric_families

from ls_misc.errors import LsMiscError
from ls_misc.listener.app import MAX_BODY_BYTES, MAX_SLOW, THREADS, create_app
from ls_misc.listener.serve import serving
from ls_misc.listener.status import ProjectStatus
from ls_misc.settings import Job, Listening, Server, Watch
from ls_misc.studio.webhooks import SECRET_HEADER, webhook_token
from tests.listener.process import SECRET, eventually

SERVER = Server("http://127.0.0.1:1", "unused")
JOBS = [Job(project=3, merge_projects=[4], match_on="text"), Job(project=5)]
SETTINGS = Listening(watches=[Watch(server=SERVER, job=job) for job in JOBS], secret=SECRET)
SIGNED = {SECRET_HEADER: SECRET}
EVENT = {"action": "ANNOTATION_CREATED"}


@dataclass
class Projects:
    notified: list = field(default_factory=list)
    may_render: threading.Event = field(default_factory=threading.Event)

    def notify(self, project):
        self.notified.append(project)

    def status(self):
        return [ProjectStatus(project=3, state="failing", lag_seconds=1.5, updated=7)]

    def figures(self):
        return []

    def report(self, project, or_overview):
        if project == 5:
            raise LsMiscError("Project 5 has no report yet.")
        assert self.may_render.wait(60)
        return "<p>A report</p>"


@pytest.fixture
def projects():
    return Projects()


@pytest.fixture
def client(projects):
    return create_app(lambda: SETTINGS, projects).test_client()


@pytest.fixture
def ask(projects):
    """Send a request to the real HTTP server, and return the reply's status."""
    listening = socket.create_server(("127.0.0.1", 0))
    address, ended = listening.getsockname(), threading.Event()

    def ask(method, path, body=None, **headers):
        connection = http.client.HTTPConnection(*address, timeout=60)
        connection.request(method, path, body, SIGNED | headers)
        with connection.getresponse() as reply:
            connection.close()
            return reply.status

    with listening, serving(lambda: SETTINGS, projects, listening, ended.set):
        yield ask
    assert ended.wait(60)


def test_health_is_open(client):
    assert client.get("/health").json == {"status": "UP"}


@pytest.mark.parametrize(
    "credentials",
    [
        {},
        {"headers": {SECRET_HEADER: SECRET[:-1]}},
        {"headers": {SECRET_HEADER: "caf\xe9"}},
        {"headers": {"Authorization": "Bearer "}},
        {"headers": {"Authorization": "Basic not-base64"}},
        {"auth": (SECRET, "")},
        {"query_string": {"secret": SECRET}},
    ],
)
def test_everything_else_needs_the_secret(client, projects, credentials):
    paths = "/status", "/metrics", "/report", "/", "/export"
    replies = [client.get(path, **credentials) for path in paths]
    replies.append(client.post("/webhook", json=EVENT, **credentials))
    assert [reply.status_code for reply in replies] == [401] * 6
    assert replies[2].headers["WWW-Authenticate"].startswith("Basic")
    assert projects.notified == []


@pytest.mark.parametrize(
    "credentials",
    [
        {"headers": SIGNED},
        {"headers": {"Authorization": f"Bearer {SECRET}"}},
        {"auth": ("", SECRET)},
    ],
)
def test_the_secret_works_from_a_webhook_a_script_and_a_browser(client, credentials):
    reply = client.get("/status", **credentials)
    assert reply.json["projects"][0]["lag_seconds"] == 1.5
    assert reply.headers["Cache-Control"] == "no-store"


def test_the_webhook_token_opens_the_webhook_and_no_other_route(client, projects):
    token = client.get("/webhook-token", headers=SIGNED).text.strip()
    assert token == webhook_token(SECRET) != webhook_token(SECRET + "2")
    paths = {rule.rule for rule in client.application.url_map.iter_rules()} - {"/health"}
    for credentials in (
        {"headers": {SECRET_HEADER: token}},
        {"headers": {"Authorization": f"Bearer {token}"}},
        {"auth": ("", token)},
    ):
        reply = client.post("/webhook?project=3", json=EVENT, **credentials)
        assert (reply.json, reply.headers.get("Set-Cookie")) == ({"status": "accepted"}, None)
        assert {client.get(path, **credentials).status_code for path in paths} == {401}


@pytest.mark.parametrize(
    ("query", "event", "notified"),
    [
        ("?project=3", EVENT, [3]),
        ("?project=4", EVENT, [4]),
        ("", EVENT, [3, 4, 5]),
        (
            "",
            {"action": "ANNOTATIONS_DELETED", "annotations": [{"id": 9}], "project": {"id": 5}},
            [5],
        ),
        ("", {"action": "ANNOTATIONS_CREATED", "annotation": [{}], "project": {"id": 3}}, [3]),
        ("", {"action": "SOMETHING_NEW", "project": {"id": [3]}}, [3, 4, 5]),
        ("", {**EVENT, "project": {"id": 99}}, []),
        ("?project=99", EVENT, []),
    ],
)
def test_an_event_only_says_which_project_changed(client, projects, query, event, notified):
    reply = client.post(f"/webhook{query}", json=event, headers=SIGNED)
    assert (reply.status_code, reply.json) == (
        200,
        {"status": "accepted" if notified else "ignored"},
    )
    assert sorted(projects.notified) == notified


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"{}", b'{"action": 1}', b"\xff\xfe\xfd", b"[" * 100_000, b"{" * 10**6],
    ids=lambda body: repr(body[:12]),
)
def test_a_malformed_body_is_refused(client, projects, body):
    assert client.post("/webhook", data=body, headers=SIGNED).status_code == 400
    assert projects.notified == []


@pytest.mark.parametrize("project", ["", "0", "three", "9" * 5000], ids=len)
def test_a_malformed_project_is_refused(client, project):
    assert client.post(f"/webhook?project={project}", json=EVENT, headers=SIGNED).status_code == 400


def test_the_largest_import_is_taken_and_more_is_refused_unread(ask, projects):
    tasks = [{"id": n, "data": {"text": "word " * 400}} for n in range(5000)]
    body = json.dumps({"action": "TASKS_CREATED", "tasks": tasks})
    assert ask("POST", "/webhook?project=3", body) == 200
    assert ask("POST", "/webhook", **{"Content-Length": str(MAX_BODY_BYTES + 1)}) == 413
    assert projects.notified == [3]


def test_slow_reports_never_take_the_threads_that_webhooks_need(ask, projects):
    with ThreadPoolExecutor(THREADS + 1) as pool:
        reports = [pool.submit(ask, "GET", "/report?project=3") for _ in range(THREADS + 1)]
        eventually(lambda: sum(not report.done() for report in reports) == MAX_SLOW)
        assert ask("GET", "/status") == 200
        assert ask("POST", "/webhook", json.dumps(EVENT)) == 200
        projects.may_render.set()
    assert Counter(r.result() for r in reports) == {200: MAX_SLOW, 503: THREADS + 1 - MAX_SLOW}


def test_a_report_that_cannot_be_given_says_why(client):
    assert "one of: 3, 5" in client.get("/report", headers=SIGNED).json["error"]
    assert client.get("/report?project=4", headers=SIGNED).status_code == 404
    reply = client.get("/report?project=5", headers=SIGNED)
    assert (reply.status_code, reply.json["error"]) == (503, "Project 5 has no report yet.")


def test_a_browser_is_told_in_plain_text_and_a_script_in_json(client):
    reply = client.get("/", headers={"Accept": "text/html,*/*;q=0.8"})
    assert (reply.status_code, reply.mimetype) == (401, "text/plain")
    assert "as the password" in reply.text
    for path in ("/?days=0", "/export?project=3&format=../x"):
        reply = client.get(path, headers=SIGNED | {"Accept": "*/*"})
        assert (reply.status_code, "must be" in reply.json["error"]) == (400, True)


def test_metrics(client):
    client.post("/webhook", json=EVENT, headers=SIGNED)
    client.post("/webhook", json=EVENT)
    families = text_string_to_metric_families(client.get("/metrics", headers=SIGNED).text)
    values = {(s.name, *sorted(s.labels.values())): s.value for f in families for s in f.samples}
    assert values["ls_misc_events_total", "accepted"] == 1
    assert values["ls_misc_events_total", "refused"] == 1
    assert values["ls_misc_lag_seconds", "3"] == 1.5
    assert values["ls_misc_failing", "3"] == 1
    assert values["ls_misc_prediction_writes_total", "3", "updated"] == 7
