"""Fit a whole project after its events, on a thread that no prediction waits for."""

import threading
import time
from collections.abc import Callable

# A fit starts once changes have paused for PAUSE seconds, or LONGEST_WAIT after the first.
PAUSE = 5.0
LONGEST_WAIT = 60.0
# A rest of 19 times the CPU time that a fit took keeps the fits to 5 % of a core.
REST = 19


class Refitter(threading.Thread):
    """Calls ``refit`` and then ``on_fitted`` after changes, for the length of a ``with`` block."""

    def __init__(self, name: str, refit: Callable[[], None], on_fitted: Callable[[], None]) -> None:
        super().__init__(name=name, daemon=True)
        self._refit, self._on_fitted = refit, on_fitted
        self._changed, self._ended = threading.Event(), threading.Event()

    def __enter__(self) -> None:
        self.start()

    def __exit__(self, *exception: object) -> None:
        self._ended.set()
        self._changed.set()

    def note_change(self) -> None:
        self._changed.set()

    def run(self) -> None:
        rest = 0.0
        while self._wait_until_due(not_before=time.monotonic() + rest):
            started = time.thread_time()
            self._refit()
            rest = REST * (time.thread_time() - started)
            self._on_fitted()

    def _wait_until_due(self, not_before: float) -> bool:
        """Wait for a change, then for a pause and the end of the rest. ``False`` means stop."""
        self._changed.wait()
        latest = time.monotonic() + LONGEST_WAIT
        while not self._ended.is_set() and (left := latest - time.monotonic()) > 0:
            self._changed.clear()
            if not self._changed.wait(min(PAUSE, left)):
                break
        return not self._ended.wait(not_before - time.monotonic())
