"""Time our writes to a server on SQLite, where any write can ruin somebody's import.

Label Studio imports tasks in a deferred transaction that reads before it writes. SQLite fails
such a transaction at once if another connection is writing by then. Label Studio tries again, but
the first try has taken the annotations and predictions out of the tasks, so it stores bare tasks
and answers 201. A submit that meets a write in the same way is repeated, and stored twice.

No call of ours can take turns with an import, so we write only when no import is in sight. An
import that begins during a write cannot be foreseen: only the server can close that gap.
"""

import logging
import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from ls_misc.records import Json

logger = logging.getLogger(__name__)

# Imports come in batches. A series counts as over once no task has been added for this long.
QUIET_SECONDS = 10.0
# Tasks that arrive for longer than this are a steady feed, which must not stop us for good.
LONGEST_WAIT_SECONDS = 300.0
# Before the first write, we watch this long for a series that is under way.
FIRST_WATCH_SECONDS = 2.0
# After a write we rest this many times as long as it took, up to the limit.
REST_FACTOR, LONGEST_REST_SECONDS = 4, 1.0
_POLL_SECONDS = 0.1
# The server is busy if a poll takes this many times as long as the lower quartile of recent polls.
_BUSY_FACTOR, _RECENT_POLLS = 2, 100


def is_on_sqlite(parsed_label_config: Mapping[str, Json]) -> bool:
    """Whether a project's parsed config was stored by SQLite. No route names the database.

    SQLite keeps the keys of JSON in the order given. PostgreSQL and MySQL sort them by length.
    """
    return any(list(tag) != sorted(tag, key=len) for tag in parsed_label_config.values())


class Pacer:
    """Holds each write back until the server is idle and no tasks are being added.

    Parameters
    ----------
    count_tasks
        Asks the server for the number of tasks in each project. All projects share the database.
    """

    def __init__(
        self,
        count_tasks: Callable[[], Mapping[int, int]],
        sleep: Callable[[float], None],
        clock: Callable[[], float],
    ) -> None:
        self._count_tasks, self._sleep, self._clock = count_tasks, sleep, clock
        self._counts: Mapping[int, int] | None = None
        self._poll_seconds: deque[float] = deque(maxlen=_RECENT_POLLS)
        self._rest_ends = self._last_import = -math.inf
        self._waited_for_series = 0.0

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Wrap one write: wait until the server is idle, and set the rest that follows."""
        if self._counts is None:
            self._poll()
            self._sleep(FIRST_WATCH_SECONDS)
        elif (rest := self._rest_ends - self._clock()) > 0:
            self._sleep(rest)
        self._wait_until_idle()
        started = self._clock()
        try:
            yield
        finally:
            ended = self._clock()
            self._rest_ends = ended + min(REST_FACTOR * (ended - started), LONGEST_REST_SECONDS)

    def _wait_until_idle(self) -> None:
        """Wait while tasks are being added, or the server is slow.

        Slowness is the only sign of an import that has stored nothing yet.
        """
        for _ in range(_RECENT_POLLS):
            if self._poll() and self._waited_for_series < LONGEST_WAIT_SECONDS:
                if not self._waited_for_series:
                    logger.info("Tasks are being imported. Waiting for that to end before writing")
                self._sleep(QUIET_SECONDS)
                self._waited_for_series += QUIET_SECONDS
            elif self._is_busy():
                self._sleep(_POLL_SECONDS)
            else:
                return

    def _poll(self) -> bool:
        """Count the tasks, note how long that took, and tell whether any were added."""
        started = self._clock()
        counts = self._count_tasks()
        now = self._clock()
        self._poll_seconds.append(now - started)
        before, self._counts = self._counts, counts
        if before is not None and any(n > before.get(project, 0) for project, n in counts.items()):
            self._last_import = now
            return True
        if now - self._last_import >= QUIET_SECONDS:
            self._waited_for_series = 0.0
        return False

    def _is_busy(self) -> bool:
        """Whether the latest poll was much slower than the recent ones."""
        usual = sorted(self._poll_seconds)[len(self._poll_seconds) // 4]
        return self._poll_seconds[-1] > _BUSY_FACTOR * usual
