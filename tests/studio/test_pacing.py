"""On SQLite, a write goes out only while the server is idle and no tasks are being added."""

import json
from itertools import pairwise

import httpx
import pytest

from ls_misc.errors import UnavailableError
from ls_misc.records.tasks import Proposal
from ls_misc.settings import Network, Server
from ls_misc.studio import pacing
from ls_misc.studio.client import Studio
from ls_misc.studio.overlap import change_settings, set_task_overlap
from ls_misc.studio.replies import UnansweredError
from tests.live import choice

AS_GIVEN = {"pet": {"type": "Choices", "to_name": ["text"], "inputs": [], "labels": []}}
BY_LENGTH = {"pet": {"type": "Choices", "inputs": [], "labels": [], "to_name": ["text"]}}
PROPOSAL = Proposal(choice("cat"), 0.9)
READ_SECONDS, WRITE_SECONDS = 0.01, 0.03


class Simulated:
    """A server on a clock of its own. Imports go to another project, on the list's second page."""

    def __init__(self, config=AS_GIVEN):
        self.config, self.now, self.reads, self.writes = config, 0.0, 0, []
        self.imports_at, self.busy_until, self.is_down = [], 0.0, False
        network = Network(httpx.MockTransport(self.answer), self.sleep, lambda: self.now)
        self.studio = Studio(Server("http://localhost", "token", network=network))
        self.studio.project(1)

    def sleep(self, seconds):
        self.now += seconds

    def answer(self, request):
        if self.is_down:
            raise httpx.ReadTimeout("timed out")
        if request.method != "GET":
            self.writes.append(self.now)
            self.now += WRITE_SECONDS
            if request.method == "DELETE":
                return httpx.Response(204)
            body = json.loads(request.content)
            return httpx.Response(
                200, json={"id": 1, "created": 1, **(body if "task" in body else {})}
            )
        self.reads += 1
        self.now += READ_SECONDS * (10 if self.now < self.busy_until else 1)
        if request.url.path != "/api/projects/":
            return httpx.Response(
                200, json={"label_config": "", "parsed_label_config": self.config}
            )
        if request.url.params["page"] == "1":
            return httpx.Response(200, json={"next": "2", "results": [{"id": 1, "task_number": 5}]})
        other = {"id": 2, "task_number": sum(moment <= self.now for moment in self.imports_at)}
        return httpx.Response(200, json={"next": None, "results": [other]})

    def create(self):
        return self.studio.create_prediction(1, PROPOSAL)


WRITES = {
    "create": lambda studio, old: studio.create_prediction(1, PROPOSAL),
    "bulk": lambda studio, old: studio.import_predictions(1, {1: PROPOSAL}),
    "update": lambda studio, old: studio.update_prediction(old, PROPOSAL),
    "delete": lambda studio, old: studio.delete_prediction(old),
    "overlap": lambda studio, old: set_task_overlap(studio, 1, 2),
    "settings": lambda studio, old: change_settings(studio, 1, {"maximum_annotations": 2}),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_every_kind_of_write_waits_for_the_end_of_a_series_of_imports(write):
    server = Simulated()
    old = server.create()
    server.imports_at = [server.now + 8 * n for n in range(5)]
    write(server.studio, old)
    assert 1 <= (server.writes[-1] - server.imports_at[-1]) / pacing.QUIET_SECONDS < 2.1


def test_the_first_write_notices_a_series_that_is_under_way():
    server = Simulated()
    server.imports_at = [1.5 * n for n in range(5)]
    server.create()
    assert server.writes[0] >= server.imports_at[-1] + pacing.QUIET_SECONDS


def test_a_write_waits_while_the_server_is_busy_but_not_for_ever():
    server = Simulated()
    server.create()
    server.busy_until = server.now + 1
    server.create()
    assert 0 <= server.writes[-1] - server.busy_until < 0.5
    server.busy_until = float("inf")
    for _ in range(3):
        server.create()
    assert server.writes[-1] - server.writes[-2] < 0.5


def test_a_steady_feed_of_tasks_holds_writes_up_once():
    server = Simulated()
    server.imports_at = range(0, 2000, 2)
    for _ in range(50):
        server.create()
    assert server.writes[0] >= pacing.LONGEST_WAIT_SECONDS
    assert server.writes[-1] - server.writes[0] < pacing.QUIET_SECONDS


def test_writes_leave_the_database_free_most_of_the_time():
    server = Simulated()
    for _ in range(5):
        server.create()
    gaps = [later - earlier for earlier, later in pairwise(server.writes)]
    assert min(gaps) >= (1 + pacing.REST_FACTOR) * WRITE_SECONDS


def test_a_lone_write_to_an_idle_server_waits_only_for_the_count():
    server = Simulated()
    server.create()
    server.sleep(60)
    asked = server.now
    server.create()
    assert server.writes[-1] - asked == pytest.approx(2 * READ_SECONDS)


def test_writes_to_postgresql_do_not_wait():
    server = Simulated(BY_LENGTH)
    server.imports_at = range(100)
    for _ in range(3):
        server.create()
    assert (server.reads, server.now) == (1, pytest.approx(READ_SECONDS + 3 * WRITE_SECONDS))


def test_a_write_that_was_never_sent_does_not_pass_for_unanswered():
    server = Simulated()
    server.is_down = True
    with pytest.raises(UnavailableError) as raised:
        server.create()
    assert not isinstance(raised.value, UnansweredError)


def test_the_database_of_a_real_server_is_recognised(live):
    # Of the two, only SQLite takes a null character in JSON.
    project, (task,) = live.pets("")
    body = {"task": task, "result": [{**choice("cat")[0], "id": "\0"}]}
    headers = {"Authorization": f"Token {live.token}"}
    reply = httpx.post(f"{live.url}/api/predictions/", json=body, headers=headers, trust_env=False)
    with Studio(live.server) as studio:
        studio.project(project)
        assert studio.on_sqlite == reply.is_success
    checks = [check["name"] for check in live.json("setup", "--project", project)["checks"]]
    assert ("database" in checks) == reply.is_success
