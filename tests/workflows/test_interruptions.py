"""Every change to a project is interrupted at each of its writes, and then run again."""

import json
import math
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import httpx
import pytest
from click.testing import CliRunner

from ls_misc.cli import main
from ls_misc.errors import ServerError
from ls_misc.records.tasks import HONEYPOT_OVERLAP
from ls_misc.settings import Network, Server
from ls_misc.studio.client import PROJECT_KEYS, Studio
from ls_misc.studio.webhooks import ensure_webhook
from tests.faults import no_wait, send_with_requests
from tests.live import choice
from tests.workflows.test_honeypots import gold_file

# No two tasks have as many votes, so the server's choice of a share of the tasks is certain.
VOTES = ("cat cat dog", "dog cat", "cat", "")
HOOK = "http://127.0.0.1:9"


class Killed(BaseException):
    """The process is gone: nothing is sent any more."""


@dataclass
class Watched:
    """A transport that counts writes, and kills the run once write ``kill_at`` is carried out."""

    kill_at: float = math.inf
    after_write: Callable[[], None] = lambda: None
    n_writes: int = 0

    def __call__(self, request):
        if self.n_writes < self.kill_at:
            reply = send_with_requests(request)
            if request.method != "GET":
                self.n_writes += 1
                self.after_write()
        if self.n_writes >= self.kill_at:
            raise Killed
        return reply


@dataclass
class CutReplies:
    """A transport that delivers half of the reply to each write, the first time that it is sent."""

    seen: set = field(default_factory=set)

    def __call__(self, request):
        reply, write = send_with_requests(request), (request.method, request.url, request.content)
        if request.method == "GET" or write in self.seen:
            return reply
        self.seen.add(write)
        if not reply.content:
            raise httpx.ReadError("connection reset")
        return httpx.Response(reply.status_code, content=reply.content[: len(reply.content) // 2])


class Site:
    """A new project with a state folder of its own, and the steps that a case can take on it."""

    def __init__(self, live, folder, settings):
        self.live, self.folder = live, folder
        self.id, self.tasks = live.pets(*VOTES, **settings)
        folder.mkdir()

    def take(self, step, transport=send_with_requests):
        """Run a command line or a function of ours, and tell whether it succeeded."""
        network = Network(httpx.MockTransport(transport), no_wait)
        with suppress(Killed, ServerError):
            if callable(step):
                with Studio(Server(self.live.url, self.live.token, network=network)) as studio:
                    step(self, studio)
                return True
            words = [*map(self._expand, step.split()), "--project", str(self.id)]
            env = {**self.live.env, "LS_MISC_STATE_DIR": str(self.folder / "state")}
            result = CliRunner().invoke(main, words, env=env, obj=network, catch_exceptions=False)
            self.output = result.output
            return result.exit_code == 0
        return False

    def _expand(self, word):
        """``GOLD:1,2`` stands for a gold file that answers the tasks at those positions."""
        if not word.startswith("GOLD:"):
            return word
        answers = {self.tasks[int(at)]: "dog" for at in word.removeprefix("GOLD:").split(",")}
        return str(gold_file(self.folder, answers))

    def settings(self):
        keys = set(PROJECT_KEYS.values()) - {"id", "title", "created_at"}
        return self.live.api("GET", f"projects/{self.id}/", include=",".join(keys))

    def task_states(self):
        listed = self.live.api("GET", "tasks/", project=self.id, include="id,overlap,is_labeled")
        return {task["id"]: (task["overlap"], task["is_labeled"]) for task in listed["tasks"]}

    def state(self):
        """All that we may have changed, with ids replaced so that two projects compare equal."""
        api, position = self.live.api, {task: at for at, task in enumerate(self.task_states())}
        tabs = []
        for tab in api("GET", "dm/views/", project=self.id):
            filters = (tab["data"].get("filters") or {}).get("items", [])
            values = [position.get(entry["value"], entry["value"]) for entry in filters]
            tabs.append((tab["data"]["title"], values))
        notes = [json.loads(path.read_text()) for path in self.folder.glob("state/honeypots-*")]
        for note in notes:
            note["overlaps"] = {position[int(task)]: n for task, n in note["overlaps"].items()}
        return {
            "settings": self.settings(),
            "tasks": list(self.task_states().values()),
            "predictions": sorted(
                (position[p["task"]], p["model_version"], str([r["value"] for r in p["result"]]))
                for p in api("GET", "predictions/", project=self.id)
            ),
            "tabs": tabs,
            "webhooks": [
                (hook["url"].split("?")[0], hook["is_active"], hook["headers"], {*hook["actions"]})
                for hook in api("GET", "webhooks/", project=self.id)
            ],
            "notes": notes,
        }

    def shown_answers(self):
        """The tasks on which an annotator could meet an answer of ours."""
        prefills, tasks = self.settings()["show_collab_predictions"], self.task_states()
        answered = {p["task"] for p in self.live.predictions(self.id) if p["result"]}
        return {
            task
            for task, (overlap, is_labeled) in tasks.items()
            if task in answered and (overlap == HONEYPOT_OVERLAP or (prefills and not is_labeled))
        }


def add_other_model(site, studio):
    body = {"task": site.tasks[0], "result": choice("bird"), "model_version": "other"}
    site.live.api("POST", "predictions/", body)
    site.live.api("PATCH", f"projects/{site.id}/", {"model_version": "other"})


def raise_one_overlap(site, studio):
    site.live.api("PATCH", f"tasks/{site.tasks[1]}/", {"overlap": 5, "is_labeled": False})


def add_task_of_overlap_one(site, studio):
    site.live.api("POST", "tasks/", {"project": site.id, "data": {"text": "A late pet"}})


def reset_overlaps(site, studio):
    site.live.api("PATCH", f"projects/{site.id}/", {"maximum_annotations": 3})


def add_broken_webhooks(site, studio):
    for _ in range(2):
        hook = {"url": f"{HOOK}/old", "headers": {"X-LS-Misc-Secret": "old"}, "is_active": False}
        site.live.api("POST", "webhooks/", {"project": site.id, **hook})


def register(site, studio):
    ensure_webhook(studio, site.id, HOOK, "a-secret")


def lose_state_folder(site, studio):
    (site.folder / "state").rename(site.folder / "lost")


@dataclass
class Case:
    """``before`` prepares a project that has ``settings``, and ``step`` is interrupted."""

    step: object
    before: list = field(default_factory=list)
    settings: dict = field(default_factory=dict)


SYNC = "sync --method mv"
HONEYPOTS = "setup --gold GOLD:1,2 --honeypots"
TWO = {"maximum_annotations": 2}
HALF = {"overlap_cohort_percentage": 50, "show_overlap_first": True}
CASES = {
    "overlap": Case("setup --overlap 3", [SYNC]),
    "overlap beside a model": Case("setup --overlap 3", [add_other_model, SYNC, raise_one_overlap]),
    "overlap of a late task": Case("setup --overlap 2", [add_task_of_overlap_one], TWO),
    "new share": Case("setup --overlap 2 --overlap-share 50", [SYNC]),
    "first overlap of a share": Case("setup --overlap 3", [raise_one_overlap], HALF),
    "honeypots": Case(f"{HONEYPOTS} --overlap 2 --overlap-share 50", [SYNC]),
    "other honeypots": Case("setup --gold GOLD:0,2 --honeypots", [SYNC, HONEYPOTS], TWO),
    "overlap with honeypots": Case("setup --overlap 3", [HONEYPOTS], TWO | HALF),
    "overlap without the note": Case("setup --overlap 3", [HONEYPOTS, lose_state_folder], TWO),
    "no honeypots": Case("setup --no-honeypots", [HONEYPOTS], TWO | HALF),
    "restored honeypots": Case(SYNC, [HONEYPOTS, reset_overlaps], TWO),
    "more votes": Case(f"{SYNC} --target-confidence 0.9", [SYNC], TWO),
    "review": Case("review --audit 9", [SYNC]),
    "review beside a model": Case("review --replace-model", [add_other_model, SYNC, "review"]),
    "clear": Case("clear", [SYNC]),
    "new webhook": Case(register),
    "broken webhooks": Case(register, [add_broken_webhooks]),
    "unlisten": Case("unlisten", [add_broken_webhooks]),
}


@pytest.fixture
def prepare(live, tmp_path):
    numbers = count()

    def prepared(case):
        site = Site(live, tmp_path / str(next(numbers)), case.settings)
        for step in case.before:
            assert site.take(step), site.output
        return site

    return prepared


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_run_that_is_interrupted_at_any_write_is_finished_by_the_next(prepare, case):
    site = prepare(case)
    first, passed = site.settings(), []

    def check_between_writes():
        assert site.shown_answers() == set()
        passed.append(site.settings())

    undisturbed = Watched(after_write=check_between_writes)
    assert site.take(case.step, undisturbed), site.output
    assert undisturbed.n_writes
    expected = site.state()
    for settings in passed:
        settings["overlap_cohort_percentage"] = min(settings["overlap_cohort_percentage"], 100)
        for key, value in settings.items():
            assert value in (first[key], expected["settings"][key]), key

    for at in range(1, undisturbed.n_writes + 1):
        site = prepare(case)
        assert not site.take(case.step, Watched(kill_at=at))
        assert site.take(case.step), site.output
        assert site.state() == expected, f"killed at write {at}"

    # A run that claims success gets no second chance.
    site, cutting = prepare(case), CutReplies()
    assert any(site.take(case.step, cutting) for _ in range(undisturbed.n_writes + 1))
    assert site.state() == expected, "cut replies"


def test_honeypots_that_were_interrupted_at_any_write_can_be_undone(prepare):
    case = Case(HONEYPOTS, settings=TWO | HALF)
    for at in count(1):
        site = prepare(case)
        before = site.state()
        is_finished = site.take(case.step, Watched(kill_at=at))
        assert site.take("setup --no-honeypots"), site.output
        assert site.state() == before, f"kill at write {at}"
        if is_finished:
            break
    assert at > 3


@pytest.mark.parametrize("case", ["honeypots", "no honeypots"])
def test_a_read_only_state_folder_stops_every_change(prepare, monkeypatch, case):
    def refuse(*arguments, **options):
        raise OSError(30, os.strerror(30))

    site, writes = prepare(CASES[case]), Watched()
    # Permissions would not stop root.
    monkeypatch.setattr(Path, "touch", refuse)
    assert not site.take(CASES[case].step, writes)
    assert "Make that folder writable" in site.output
    assert writes.n_writes == 0


def test_a_damaged_note_stops_every_change(prepare):
    site, writes = prepare(Case(None, [HONEYPOTS], TWO)), Watched()
    (path,) = site.folder.glob("state/honeypots-*")
    for text in ("", '{"overlaps": {"1"', "{}", "[]", '{"overlaps": {"1": null}, "settings": {}}'):
        path.write_text(text)
        for step in ("setup --no-honeypots", HONEYPOTS, SYNC):
            assert not site.take(step, writes)
            assert f"{path} is damaged" in site.output
        assert (writes.n_writes, path.read_text()) == (0, text)


@pytest.mark.parametrize("since", [[], [HONEYPOTS]], ids=["at once", "made again"])
def test_an_undo_without_the_note_says_what_it_cannot_restore(prepare, since):
    site = prepare(Case(None, [HONEYPOTS, lose_state_folder, *since], TWO))
    assert not site.take("setup --no-honeypots", Watched(kill_at=2))
    assert not site.take("setup --no-honeypots")
    assert "order of tasks may stay random" in site.output
    assert [overlap for overlap, _ in site.task_states().values()] == [2] * 4


def test_an_undo_keeps_a_raised_overlap_and_a_setting_that_was_chosen_since(live, prepare):
    site = prepare(Case(None, [raise_one_overlap, HONEYPOTS], TWO))
    live.api("PATCH", f"projects/{site.id}/", {"sampling": "Uncertainty sampling"})
    assert site.take("setup --no-honeypots")
    assert site.settings()["sampling"] == "Uncertainty sampling"
    assert [overlap for overlap, _ in site.task_states().values()] == [2, 5, 2, 2]
