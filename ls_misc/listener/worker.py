"""Run the watchers in a process of their own, and reach them through a manager's proxies.

On threads beside the HTTP server, parsing a page or gathering votes would hold the interpreter's
lock for far longer than a reply to a webhook may take.
"""

import atexit
import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from logging.handlers import QueueHandler, QueueListener
from multiprocessing.managers import BaseManager
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from ls_misc.errors import LsMiscError
from ls_misc.listener.figures import Figures
from ls_misc.listener.status import ProjectStatus
from ls_misc.settings import Listening, Watch

_EXIT_SECONDS = 8.0
# Where cores are scarce, a fit yields to the webhook replies that annotators are waiting for.
_NICENESS = 5
# What a proxy raises once the other process has ended.
_WORKER_ENDED = (EOFError, OSError)


class Worker:
    """The watchers, as seen from the HTTP process. They run for the length of a ``with`` block.

    ``on_death`` is called, from another thread, if their process ends before that.
    """

    def __init__(self, settings: Listening, on_death: Callable[[], None]) -> None:
        self._settings, self._on_death = settings, on_death
        self._manager: Any = _Manager(ctx=multiprocessing.get_context("spawn"))
        self._notifier = ThreadPoolExecutor(1)

    def __enter__(self) -> "Worker":
        with _worker_errors():
            self._manager.start(_set_up_worker)
            self._log = _LogRelay(self._manager.log(), self._on_death)
            self._log.start()
            self._watchers = self._manager.watchers(self._settings)
        return self

    def __exit__(self, *exception: object) -> None:
        deadline = threading.Timer(_EXIT_SECONDS, _kill_worker)
        deadline.start()
        self._notifier.shutdown(cancel_futures=True)
        with suppress(*_WORKER_ENDED):
            self._watchers.__exit__()
            self._log.stop()
        self._manager.shutdown()
        deadline.cancel()

    def notify(self, project: int) -> None:
        self._notifier.submit(self._watchers.notify, project)

    def follow(self, watches: Sequence[Watch]) -> None:
        with suppress(*_WORKER_ENDED):  # ``on_death`` reports that.
            self._watchers.follow(watches)

    def status(self) -> Sequence[ProjectStatus]:
        with _worker_errors():
            return list(self._watchers.status())

    def figures(self) -> Sequence[Figures]:
        with _worker_errors():
            return list(self._watchers.figures())

    def overview(
        self, days: int | None, options_error: str | None, export_error: str | None
    ) -> str:
        with _worker_errors():
            return str(self._watchers.overview(days, options_error, export_error))

    def report(self, project: int, or_overview: bool) -> str:
        with _worker_errors():
            return str(self._watchers.report(project, or_overview))

    def export(self, project: int, path: Path) -> None:
        with _worker_errors():
            self._watchers.export(project, path)


@contextmanager
def _worker_errors() -> Iterator[None]:
    """Raise ``LsMiscError`` if a call fails because the worker process has ended."""
    try:
        yield
    except _WORKER_ENDED:
        raise LsMiscError("The listener is stopping.") from None


def _kill_worker() -> None:
    for process in multiprocessing.active_children():
        process.kill()


class _LogRelay(QueueListener):
    """Passes the worker's log to our handlers, and calls ``on_death`` when the worker ends."""

    def __init__(self, log: Any, on_death: Callable[[], None]) -> None:
        super().__init__(log, *logging.getLogger("ls_misc").handlers)
        self._on_death = on_death

    def dequeue(self, block: bool) -> Any:
        try:
            return super().dequeue(block)
        except _WORKER_ENDED:
            self._on_death()
            return None  # This stops the QueueListener.


# The functions below run in the worker process.


def _set_up_worker() -> None:
    def end_with_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(0)

    # Ctrl-C and service managers signal both processes. The other one decides when to stop.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    # A run that is still going would crash if the interpreter were taken down around it.
    atexit.register(os._exit, 0)
    # Collect garbage seldom, since each pass visits every task that a run has just listed.
    gc.set_threshold(50_000)
    # An event needs the interpreter's lock after every read from a socket, also during a fit.
    sys.setswitchinterval(0.001)
    if hasattr(os, "nice"):
        os.nice(_NICENESS)


def _queue_log() -> SimpleQueue[logging.LogRecord]:
    # With a ``Queue``, ``_LogRelay`` would also wait in ``task_done``, and miss a death there.
    log: SimpleQueue[logging.LogRecord] = SimpleQueue()
    handler = QueueHandler(log)
    handler.setFormatter(logging.Formatter("[%(threadName)s] %(message)s"))
    logging.getLogger("ls_misc").addHandler(handler)
    logging.getLogger("ls_misc").setLevel(logging.INFO)
    # A watcher logs one line for each run, which says what was aggregated.
    logging.getLogger("ls_misc.workflows.analyse").setLevel(logging.WARNING)
    # A report's progress would be logged for every set of figures. Who has which stand-in stays.
    logging.getLogger("ls_misc.report.build").setLevel(logging.WARNING)
    return log


def _start_watchers(settings: Listening) -> object:
    from ls_misc.listener.watchers import Watchers

    return Watchers(settings).__enter__()


class _Manager(BaseManager):
    """Serves each calling thread on a thread of its own, so a slow report holds up nothing."""


_Manager.register("log", _queue_log)
_Manager.register(
    "watchers",
    _start_watchers,
    exposed=("notify", "follow", "status", "figures", "overview", "report", "export", "__exit__"),
)
