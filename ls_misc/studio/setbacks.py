"""What is kept in mind of writes that went wrong: which may still land, and when to try again."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager

from ls_misc.studio.client import Studio
from ls_misc.studio.replies import UnansweredError

logger = logging.getLogger(__name__)

FIRST_WAIT, LONGEST_WAIT = 5.0, 300.0
LANDING_SECONDS = 30
_LOOK_SECONDS = 3


class Refusals:
    """The tasks whose last write failed, with the reasons. They are tried less and less often."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.reasons: Mapping[int, str] = {}
        self._clock, self._wait, self._until = clock, 0.0, 0.0

    @property
    def due(self) -> bool:
        return bool(self.reasons) and self._clock() >= self._until

    def note(self, reasons: Mapping[int, str], *, retried: bool) -> None:
        if not reasons:
            self._wait = 0.0
        elif retried or not self.reasons:
            self._wait = min(max(2 * self._wait, FIRST_WAIT), LONGEST_WAIT)
            self._until = self._clock() + self._wait
        self.reasons = reasons


class Stragglers:
    """Calls that create predictions and were never answered. Each may land beside its repeat."""

    def __init__(self, studio: Studio, project: int) -> None:
        self._studio, self._project = studio, project
        self._calls: list[set[int]] = []
        # How many predictions each task has from the calls that are known to have ended.
        self._explained: Counter[int] = Counter()

    @property
    def tasks(self) -> set[int]:
        return set().union(*self._calls)

    @contextmanager
    def noting(self, tasks: Collection[int]) -> Iterator[None]:
        """Wraps each call that creates predictions on ``tasks``."""
        try:
            yield
        except UnansweredError:
            self._calls.append(set(tasks))
            raise
        self._explained.update(iter(tasks))

    def wait(self) -> None:
        """Until all have landed, or their time is up. Remove no duplicate before the last wait."""
        if self._all_landed():
            return
        logger.info("Waiting up to %d s for an unanswered write to land", LANDING_SECONDS)
        for _ in range(LANDING_SECONDS // _LOOK_SECONDS):
            self._studio.sleep(_LOOK_SECONDS)
            if self._all_landed():
                return

    def _all_landed(self) -> bool:
        stored = Counter(p.task for p in self._studio.predictions_on(self._project, self.tasks))
        for call in list(self._calls):
            if any(stored[task] > self._explained[task] for task in call):
                self._calls.remove(call)
                self._explained.update(call)
        return not self._calls
