"""Whatever goes wrong on the way, the project ends as a fresh sync would leave it."""

import random
from contextlib import suppress

import pytest

from ls_misc.errors import ServerError
from ls_misc.settings import Job, Server
from ls_misc.state.file import StateFile
from ls_misc.state.folder import StateFolder
from ls_misc.studio.client import Studio
from ls_misc.workflows.analyse import analyse_project
from ls_misc.workflows.sync.live import LiveSyncer
from tests.fake_studio import serving
from tests.listener.chaos import FaultyProxy, Post, Team
from tests.listener.process import Listener, eventually

# A warm fit and a cold one may part where the two likeliest labels are closer than this.
NEAR_TIE = 0.1


def assert_as_after_a_fresh_sync(team, url):
    server, job = team.server, Job(project=team.project)
    with Studio(server.server) as studio:
        fresh = analyse_project(studio, job)
    kept = StateFile(StateFolder().file_for(url, job.project)).load().snapshots[job.project]
    # Only a state can know what an annotation said before it was edited.
    votes = {k: sorted(a._replace(former="") for a in t.annotations) for k, t in kept.tasks.items()}
    assert votes == {task.id: sorted(task.annotations) for task in fresh.tasks}

    labels = server.labels(job.project)  # Fails if a task has two.
    assert labels.keys() == fresh.decision.proposals().keys()
    outcome = fresh.decision.outcomes["pet"]
    for index, item in enumerate(outcome.poll.items.names):
        if item.task in labels:
            odds = outcome.probabilities.on_item(index)
            assert odds[labels[item.task]] >= max(odds.values()) - NEAR_TIE, item
    assert [p["id"] for p in server.predictions(job.project, "other")] == team.other_models


class Killed(BaseException):
    pass


class Mortal:
    """A syncer that may die just after any request, without a chance to save its state."""

    def __init__(self, server, job, seed, monkeypatch):
        self.deaths, self.death_rate = 0, 0.01
        self._studio, self._job, self._random = Studio(server), job, random.Random(seed)
        self._send, self._studio.send = self._studio.send, self._send_and_maybe_die
        self._syncer, self._monkeypatch = LiveSyncer(self._studio, job), monkeypatch

    def _send_and_maybe_die(self, method, *arguments, **options):
        reply = self._send(method, *arguments, **options)
        if self._random.random() < self.death_rate * (1 if method == "GET" else 10):
            self._patch.setattr(StateFile, "save", lambda *arguments: None)
            raise Killed
        return reply

    def check(self, event=None):
        """Return whether it ended well, with nothing left to write."""
        with self._monkeypatch.context() as self._patch, suppress(ServerError):
            try:
                self._syncer.run_if_changed(give_way=lambda: False)
                return not self._syncer.has_backlog
            except Killed:
                self.deaths += 1
                self._syncer = LiveSyncer(self._studio, self._job)
        return False


@pytest.mark.parametrize("seed", [1, 2])
def test_a_long_run_of_faults(fake, monkeypatch, seed):
    team, proxy = Team(fake, seed, n_tasks=40), FaultyProxy(fake, seed, rate=0.06, stall=0.6)
    with serving(proxy) as url:
        mortal = Mortal(
            Server(url, proxy.api_key, 0.5, fake.server.network),
            Job(project=team.project),
            seed,
            monkeypatch,
        )
        post = Post(seed, mortal.check)
        for _ in range(4):
            for _ in range(25):
                post.send(team.act())
            eventually(mortal.check)  # The timer.
            assert_as_after_a_fresh_sync(team, url)
    assert len(proxy.injected) == 4
    assert mortal.deaths > 2


def test_a_short_run_of_faults_with_a_real_server_and_kill_9(live, tmp_path):
    def deliver(event):
        assert listener.request("POST", "/webhook", json=event).ok

    def kill_after_the_next_write(environ, start_response):
        reply = proxy(environ, start_response)
        if "predictions" in environ["PATH_INFO"] and environ["REQUEST_METHOD"] != "GET" and doomed:
            doomed.pop().kill()
        return reply

    team, proxy = Team(live, 3, n_tasks=12), FaultyProxy(live, 3, rate=0.0, stall=4.5)
    post, doomed = Post(3, deliver), []
    options = ("--project", team.project, "--poll", 0.5, "--timeout", 4)
    with serving(kill_after_the_next_write) as url:
        env = {"LABEL_STUDIO_URL": url, "LABEL_STUDIO_API_KEY": proxy.api_key}
        with Listener(tmp_path, env) as listener:
            listener.start(*options)
            proxy.rate = 0.1
            for _ in range(10):
                post.send(team.act())
            doomed.append(listener)
            eventually(lambda: listener.process is None or not team.act())
            listener.start(*options)
            for _ in range(10):
                post.send(team.act())

            proxy.rate = 0.0
            wait_until_idle(listener, team.project)
        assert_as_after_a_fresh_sync(team, url)
    assert proxy.injected
    assert "Traceback" not in listener.log


def wait_until_idle(listener, project):
    """Until a check that began after now has found nothing to do."""

    def idle():
        before = listener.status(project)
        eventually(lambda: listener.status(project)["checks"] >= before["checks"] + 2)
        return listener.status(project)["runs"] == before["runs"]

    eventually(idle)
