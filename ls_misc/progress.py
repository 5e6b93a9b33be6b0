"""Name the step that is under way, for a caller that shows progress. Nothing here prints."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# It is given the text to show, or ``None`` once no step is under way.
Display = Callable[[str | None], None]

_display: ContextVar[Display | None] = ContextVar("display", default=None)
_step: ContextVar[str | None] = ContextVar("step", default=None)


@contextmanager
def shown_on(display: Display) -> Iterator[None]:
    """Show the steps that this thread takes in the block."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def step(name: str) -> Iterator[None]:
    """Name the work of a block, or of a function that this decorates. Steps may be nested.

    The work must not write to standard output, which may share the terminal with the display.
    """
    token = _step.set(name)
    _show(name)
    try:
        yield
    finally:
        _step.reset(token)
        _show(_step.get())


def advance(how_far: str) -> None:
    """Say how far the present step has come, as in ``task 2,000``."""
    if name := _step.get():
        _show(f"{name}: {how_far}")


def _show(text: str | None) -> None:
    if display := _display.get():
        display(text)
