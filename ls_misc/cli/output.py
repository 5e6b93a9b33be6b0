"""Results go to standard output, progress to standard error."""

import json
import logging
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from typing import Any, ClassVar, Protocol

import click

from ls_misc.cli.status_line import StatusLine
from ls_misc.progress import shown_on

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class Printable(Protocol):
    """A dataclass of plain data that can also describe itself to a person."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def lines(self) -> Iterable[str]: ...


def show(result: Printable, as_json: bool, *, err: bool = False) -> None:
    """Print a command's result. ``err`` is for when standard output carries a file."""
    if as_json:
        click.echo(json.dumps(asdict(result), indent=2), err=err)
    else:
        click.echo(printable("\n".join(result.lines())), err=err)


def printable(text: str) -> str:
    """Spell out control characters, so that a label cannot drive the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text)


class _ProgressHandler(logging.Handler):
    def __init__(self, status: StatusLine) -> None:
        super().__init__()
        self._status = status

    def emit(self, record: logging.LogRecord) -> None:
        with self._status.erased():
            click.echo(printable(self.format(record)), err=True)


@contextmanager
def show_progress() -> Iterator[None]:
    """Send the library's log to standard error, and on a terminal its steps too."""
    status = StatusLine()
    logger, handler = logging.getLogger("ls_misc"), _ProgressHandler(status)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    with ExitStack() as stack:
        stack.callback(logger.removeHandler, handler)
        if sys.stderr.isatty():
            stack.enter_context(status)
            stack.enter_context(shown_on(status.show))
        yield


def only_errors() -> None:
    for handler in logging.getLogger("ls_misc").handlers:
        handler.addFilter(lambda record: record.levelno >= logging.ERROR)


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level, message = record.levelname.lower(), super().format(record)
        return json.dumps({"time": round(record.created, 3), "level": level, "message": message})


def stamp_progress(as_json: bool) -> None:
    """Give each line of progress its time, for a command whose progress is a log."""
    plain = logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S")
    for handler in logging.getLogger("ls_misc").handlers:
        handler.setFormatter(_JsonFormatter() if as_json else plain)
