"""Run the watchers in a process of their own, and reach them through pipes.

On threads beside the HTTP server, parsing a page or gathering votes would hold the interpreter's
lock for far longer than an acknowledgement may take.
"""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from ls_misc.errors import LsMiscError
from ls_misc.listener.status import ProjectStatus
from ls_misc.settings import Listening

logger = logging.getLogger(__name__)

_EXIT_SECONDS = 8.0
# Where cores are scarce, a fit yields to the acknowledgements that annotators are waiting for.
_NICENESS = 5
_STOPPED = "The listener is stopping."


class Worker:
    """The watchers, as seen from the HTTP process. They run for the length of a ``with`` block.

    ``on_death`` is called, from another thread, if their process ends before that.
    """

    def __init__(self, settings: Listening, on_death: Callable[[], None]) -> None:
        context = multiprocessing.get_context("spawn")
        # A pipe for each kind of traffic, so that a slow report holds up nothing else.
        ours, self._theirs = zip(*(context.Pipe() for _ in range(4)), strict=True)
        self._events, self._log = ours[:2]
        self._status, self._report = map(_Caller, ours[2:])
        self._process = context.Process(target=_work, args=(settings, *self._theirs))
        self._on_death = on_death
        self._pending: set[int] = set()
        self._changed = threading.Condition()
        self._stopping = False
        self._log_relay = threading.Thread(target=self._relay_log, daemon=True)

    def __enter__(self) -> "Worker":
        self._process.start()
        for end in self._theirs:
            end.close()
        self._log_relay.start()
        threading.Thread(target=self._forward_events, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._process.join(_EXIT_SECONDS)
        self._process.kill()
        self._process.join()
        self._log_relay.join()

    def notify(self, project: int) -> None:
        with self._changed:
            self._pending.add(project)
            self._changed.notify()

    def status(self) -> Sequence[ProjectStatus]:
        return list(self._status())

    def report(self, project: int) -> str:
        return str(self._report(project))

    def _forward_events(self) -> None:
        """Closing this pipe, by choice or by being killed, is what ends the other process."""
        with self._events, suppress(OSError):
            while True:
                with self._changed:
                    self._changed.wait_for(lambda: self._pending or self._stopping)
                    projects, self._pending = self._pending, set()
                if self._stopping:
                    return
                self._events.send(projects)

    def _relay_log(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                level, text = self._log.recv()
                logger.log(level, "%s", text)
        if not self._stopping:
            self._on_death()


class _Caller:
    """Calls the function that :func:`_answer` serves at the other end of a pipe."""

    def __init__(self, pipe: Any) -> None:
        self._pipe, self._turn = pipe, threading.Lock()

    def __call__(self, *arguments: Any) -> Any:
        try:
            with self._turn:
                self._pipe.send(arguments)
                result, error = self._pipe.recv()
        except (EOFError, OSError):
            raise LsMiscError(_STOPPED) from None
        if error:
            raise LsMiscError(error)
        return result


def _answer(pipe: Any, function: Callable[..., Any]) -> None:
    with suppress(EOFError, OSError):
        while True:
            arguments, result, error = pipe.recv(), None, None
            try:
                result = function(*arguments)
            except LsMiscError as failure:
                error = str(failure)
            except Exception as failure:
                logger.exception("Could not answer a request")
                error = f"Unexpected {type(failure).__name__}. See the log."
            pipe.send((result, error))


class _PipeHandler(logging.Handler):
    def __init__(self, pipe: Any) -> None:
        super().__init__()
        self._pipe = pipe
        self.setFormatter(logging.Formatter("[%(threadName)s] %(message)s"))

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            self._pipe.send((record.levelno, self.format(record)))


def _work(settings: Listening, events: Any, log: Any, status: Any, report: Any) -> None:
    # Ctrl-C and service managers signal both processes. The other one decides when to stop.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    logging.getLogger("ls_misc").addHandler(_PipeHandler(log))
    logging.getLogger("ls_misc").setLevel(logging.INFO)
    # A watcher logs one line for each run, which says what was aggregated.
    logging.getLogger("ls_misc.workflows.analyse").setLevel(logging.WARNING)

    from ls_misc.listener.watchers import Watchers

    with Watchers(settings) as watchers, suppress(EOFError, OSError):
        for pipe, function in ((status, watchers.status), (report, watchers.report)):
            name = function.__name__
            threading.Thread(target=_answer, args=(pipe, function), name=name, daemon=True).start()
        while True:
            for project in events.recv():
                watchers.notify(project)
    # A run that is still going would crash if the interpreter were taken down around it.
    os._exit(0)
