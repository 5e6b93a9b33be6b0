"""Track failed writes: when to retry a refused one, and which unanswered ones may be stored."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager

from ls_misc.studio.backoff import Backoff
from ls_misc.studio.client import Studio
from ls_misc.studio.replies import UnansweredError

logger = logging.getLogger(__name__)

FIRST_WAIT, LONGEST_WAIT = 5.0, 300.0
LANDING_SECONDS = 30
_POLL_SECONDS = 3


class Refusals:
    """The tasks whose last write failed, with the reasons. They are tried less and less often."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.reasons: Mapping[int, str] = {}
        self._clock, self._until = clock, 0.0
        self._backoff = Backoff(FIRST_WAIT, LONGEST_WAIT)

    @property
    def due(self) -> bool:
        return bool(self.reasons) and self._clock() >= self._until

    def note(self, reasons: Mapping[int, str], *, retried: bool) -> None:
        """Record what a push left refused. ``retried`` says that it tried the earlier ones."""
        if not reasons:
            self._backoff.reset()
        elif retried or not self.reasons:
            self._backoff.grow()
            self._until = self._clock() + self._backoff.seconds
        self.reasons = reasons


class UnansweredCreates:
    """Calls that create predictions and were never answered. Each may yet add a duplicate."""

    def __init__(self, studio: Studio, project: int) -> None:
        self._studio, self._project = studio, project
        self._calls: list[set[int]] = []
        # How many predictions each task has from the calls that are known to have ended.
        self._accounted_for: Counter[int] = Counter()

    @property
    def tasks(self) -> set[int]:
        return set().union(*self._calls)

    @contextmanager
    def noting(self, tasks: Collection[int]) -> Iterator[None]:
        """Wrap a call that creates predictions on ``tasks``, and record whether it was answered."""
        try:
            yield
        except UnansweredError:
            self._calls.append(set(tasks))
            raise
        self._accounted_for.update(iter(tasks))

    def wait(self) -> None:
        """Wait until the server has stored every call's predictions, or the time is up.

        Calls are recognised by counting predictions, so remove no duplicate before the last wait.
        """
        if self._all_stored():
            return
        logger.info("Waiting up to %d s for an unanswered write to be stored", LANDING_SECONDS)
        for _ in range(LANDING_SECONDS // _POLL_SECONDS):
            self._studio.sleep(_POLL_SECONDS)
            if self._all_stored():
                return

    def _all_stored(self) -> bool:
        stored = Counter(p.task for p in self._studio.predictions_on(self._project, self.tasks))
        for call in list(self._calls):
            if any(stored[task] > self._accounted_for[task] for task in call):
                self._calls.remove(call)
                self._accounted_for.update(call)
        return not self._calls
