"""Work that follows a project's runs, on a thread that no prediction waits for."""

import logging
import math
import threading
from abc import ABC, abstractmethod

from ls_misc.errors import LsMiscError
from ls_misc.listener.schedule import FIRST_BACKOFF, LONGEST_BACKOFF
from ls_misc.listener.status import explain
from ls_misc.run import ProjectRun
from ls_misc.settings import Watch
from ls_misc.studio.backoff import Backoff
from ls_misc.studio.client import Studio

logger = logging.getLogger(__name__)

_SHORTEST_REST = 1.0


class Follower(threading.Thread, ABC):
    """Works on the latest analysis that it was offered, for the length of a ``with`` block.

    Of those that come while it works or rests, only the last is worked on. ``error`` says why the
    latest attempt failed. A subclass names its work in ``verb``, and rests for ``rest_factor``
    times what the work took by its ``clock``, up to ``longest_rest`` seconds.
    """

    verb: str
    rest_factor: float
    longest_rest = math.inf

    def __init__(self, name: str, watch: Watch) -> None:
        super().__init__(name=name, daemon=True)
        self._watch = watch
        self.error: str | None = None
        self._latest: ProjectRun | None = None
        self._offered, self._ended = threading.Event(), threading.Event()

    def __enter__(self) -> None:
        self.start()

    def __exit__(self, *exception: object) -> None:
        self._ended.set()
        self._offered.set()

    @abstractmethod
    def clock(self) -> float: ...

    @abstractmethod
    def work(self, studio: Studio, analysis: ProjectRun) -> None: ...

    def offer(self, analysis: ProjectRun | None) -> None:
        self._latest = analysis
        self._offered.set()

    def run(self) -> None:
        rest, backoff = 0.0, Backoff(FIRST_BACKOFF, LONGEST_BACKOFF)
        with Studio(self._watch.server) as studio:
            while not self._ended.wait(rest + backoff.seconds) and self._offered.wait():
                self._offered.clear()
                started = self.clock()
                try:
                    if self._latest and not self._ended.is_set():
                        self.work(studio, self._latest)
                    self.error = None
                    backoff.reset()
                except Exception as error:
                    self._note_failure(error)
                    backoff.grow()
                    self._offered.set()
                rest = self.rest_factor * (self.clock() - started)
                rest = min(max(rest, _SHORTEST_REST), self.longest_rest)

    def _note_failure(self, error: Exception) -> None:
        message = explain(error)
        if message != self.error:
            unexpected = not isinstance(error, LsMiscError)
            logger.warning(
                "Cannot %s, and will keep trying. %s", self.verb, message, exc_info=unexpected
            )
        self.error = message
