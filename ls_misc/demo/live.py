"""The demo's live project: a simulated team that labels while the listener runs."""

import random
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ls_misc.demo import sample
from ls_misc.demo.project import load_messages, simulated_users, topic_vote
from ls_misc.errors import ServerError
from ls_misc.records import Json
from ls_misc.settings import Job, Server, Watch
from ls_misc.studio.client import Studio
from ls_misc.workflows.review import review
from ls_misc.workflows.sync.run import sync

_TITLE = "Being labelled now (simulated annotators)"
_TEAM = {
    "7": sample.Simulated(skill=0.95, seconds=10),
    "8": sample.Simulated(skill=0.92, seconds=9),
    "9": sample.Simulated(skill=0.92, seconds=8),
}
_DONE_AT_START = 60
# From this task on, this annotator guesses.
_GUESSES_FROM, _GUESSER_NAME = 70, "9"
_GUESSER = sample.Simulated(skill=0.0, seconds=6)
_PAUSE_SECONDS = 0.3


class Team(threading.Thread):
    """Loads a project that is partly labelled, and labels the rest during a ``with`` block."""

    def __init__(self, studio: Studio) -> None:
        super().__init__(daemon=True)
        self._studio, self._stopped = studio, threading.Event()
        messages = list(sample.messages(seed=1))
        votes = list(_votes(messages, simulated_users(studio, _TEAM)))
        done = [given if index < _DONE_AT_START else [] for index, given in enumerate(votes)]
        self.project, tasks = load_messages(studio, _TITLE, messages, done)
        self._to_do = list(zip(tasks, votes, strict=True))[_DONE_AT_START:]

    def __enter__(self) -> None:
        self.start()

    def __exit__(self, *exception: object) -> None:
        self._stopped.set()
        self.join()

    def run(self) -> None:
        for task, votes in self._to_do:
            for vote in votes:
                if self._stopped.wait(_PAUSE_SECONDS):
                    return
                with suppress(ServerError):  # Whoever tries the demo may have deleted the task.
                    self._studio.request("POST", f"api/tasks/{task}/annotations/", body=vote)


def _votes(messages: Sequence[sample.Message], users: dict[str, int]) -> Iterator[list[Json]]:
    """Yield the team's annotations of each message."""
    rng = random.Random(0)
    for index, message in enumerate(messages):
        team = _TEAM | {_GUESSER_NAME: _GUESSER} if index >= _GUESSES_FROM else _TEAM
        yield [topic_vote(users[name], *one.work(message.topic, rng)) for name, one in team.items()]


def watched(studio: Studio, server: Server, job: Job, state_dir: Path) -> Watch:
    """Sync the project, make its review tab, and return the listener's settings.

    The tab is made first so that the overview can link to it.
    """
    sync(studio, job, state_dir=state_dir)
    review(studio, job, state_dir=state_dir)
    return Watch(server=server, job=job, poll=2, state_dir=state_dir)
