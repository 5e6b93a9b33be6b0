"""Fit a whole project after its events, on a thread that no prediction waits for."""

import threading
import time
from collections.abc import Callable
from math import inf

# A warm fit starts once changes have paused for PAUSE seconds, or LONGEST_WAIT after the first.
PAUSE, LONGEST_WAIT = 5.0, 60.0
# A cold fit, which is that of ``sync --full``, starts once nothing has changed for this long.
IDLE = 30.0
# Each kind of fit rests this many times its CPU time, which keeps them to 5 % and 2 % of a core.
WARM_REST, COLD_REST = 19, 49


class FitSchedule:
    """Says when the next whole fit is due. Times are given by the caller, on any steady clock."""

    def __init__(self) -> None:
        # The first change that no fit has seen, and the last change since a cold fit.
        self._first_change = self._last_change = inf
        self._warm_rest_ends = self._cold_rest_ends = -inf

    def note_change(self, now: float, *, is_fitted: bool) -> None:
        """Note a change. One that ``is_fitted`` already needs only the cold fit."""
        self._first_change = inf if is_fitted else min(self._first_change, now)
        self._last_change = now

    @property
    def due(self) -> float:
        return min(self._warm_due, self._cold_due)

    @property
    def _warm_due(self) -> float:
        if self._first_change == inf:
            return inf
        wanted = min(self._last_change + PAUSE, self._first_change + LONGEST_WAIT)
        return max(wanted, self._warm_rest_ends)

    @property
    def _cold_due(self) -> float:
        return max(self._last_change + IDLE, self._cold_rest_ends)

    def begin(self, now: float) -> bool:
        """Start a fit, which covers the changes so far. Return whether it is a cold one."""
        is_cold = now >= self._cold_due
        self._first_change = inf
        if is_cold:
            self._last_change = inf
        return is_cold

    def end(self, now: float, cpu_seconds: float, *, is_cold: bool) -> None:
        if is_cold:
            self._cold_rest_ends = now + COLD_REST * cpu_seconds
        else:
            self._warm_rest_ends = now + WARM_REST * cpu_seconds


class Refitter(threading.Thread):
    """Fits whenever that is due, for the length of a ``with`` block.

    ``refit`` is told whether to fit cold, and ``on_fitted`` is called after it.
    """

    def __init__(
        self, name: str, refit: Callable[[bool], None], on_fitted: Callable[[], None]
    ) -> None:
        super().__init__(name=name, daemon=True)
        self._refit, self._on_fitted = refit, on_fitted
        self._schedule, self._changed, self._has_ended = FitSchedule(), threading.Condition(), False

    def __enter__(self) -> None:
        self.start()

    def __exit__(self, *exception: object) -> None:
        with self._changed:
            self._has_ended = True
            self._changed.notify()

    def note_change(self, *, is_fitted: bool) -> None:
        with self._changed:
            self._schedule.note_change(time.monotonic(), is_fitted=is_fitted)
            self._changed.notify()

    def run(self) -> None:
        while True:
            with self._changed:
                while not self._has_ended and (wait := self._schedule.due - time.monotonic()) > 0:
                    self._changed.wait(None if wait == inf else wait)
                if self._has_ended:
                    return
                is_cold = self._schedule.begin(time.monotonic())
            started = time.thread_time()
            self._refit(is_cold)
            self._schedule.end(time.monotonic(), time.thread_time() - started, is_cold=is_cold)
            self._on_fitted()
