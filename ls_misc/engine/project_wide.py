"""Keep what a fit learns from all tasks, so that the same code can later decide only a few.

Deciding mixes estimates about the whole project, such as an annotator's accuracy, with work on each
task. Every such estimate passes through :func:`project_wide`, which usually hands it back. While
:class:`Estimates` are being recorded, it keeps the value too. While they are being reused, it
returns the kept value in place of what the few tasks would give.

So a task that has not changed is decided in a subset exactly as it was in the whole project, which
``tests/decide/test_subsets.py`` checks for every kind of question. Code that adds an estimate must:

- Give it a name that is unique in its :func:`section`. Of values under one name the last is kept,
  which suits a loop that runs until it converges.
- Index it by codes that a subset shares, which ``Column.with_known_names`` gives.
- Not change it in place afterwards.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import NamedTuple, ParamSpec, TypeVar, cast

T = TypeVar("T")
P = ParamSpec("P")

_Key = tuple[Hashable, ...]


class NeedsWholeFitError(Exception):
    """The kept estimates cannot decide these tasks, as when an annotator or a class is new."""


class _Context(NamedTuple):
    values: dict[_Key, object]
    reuses: bool
    sections: _Key = ()


_context: ContextVar[_Context | None] = ContextVar("project_wide", default=None)


class Estimates:
    """The project-wide estimates of one whole fit. A ``with`` block affects only its own thread."""

    def __init__(self) -> None:
        self._values: dict[_Key, object] = {}

    def recording(self) -> AbstractContextManager[None]:
        """Keep the estimates of the code in the block, which must be given all tasks."""
        return _using(_Context(self._values, reuses=False))

    def reusing(self) -> AbstractContextManager[None]:
        """Give the kept estimates to the code in the block. It may raise ``NeedsWholeFitError``."""
        return _using(_Context(self._values, reuses=True))


@contextmanager
def _using(context: _Context | None) -> Iterator[None]:
    token = _context.set(context)
    try:
        yield
    finally:
        _context.reset(token)


def section(*names: Hashable) -> AbstractContextManager[None]:
    """Keep the estimates in the block apart from others of the same name."""
    context = _context.get()
    return _using(context and context._replace(sections=(*context.sections, *names)))


def is_recording() -> bool:
    """Whether estimates are being kept, so that no cache may skip the code that makes them."""
    return (context := _context.get()) is not None and not context.reuses


def is_reusing() -> bool:
    """Whether only a subset of the tasks is being decided."""
    return (context := _context.get()) is not None and context.reuses


def project_wide(name: Hashable, value: T) -> T:
    """Return ``value``, or in a subset the value that the whole project had."""
    return project_wide_call(name, lambda: value)


def project_wide_call(
    name: Hashable, estimate: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
) -> T:
    """Like :func:`project_wide`, for an estimate that is slow or undefined on a subset."""
    if (context := _context.get()) is None:
        return estimate(*args, **kwargs)
    key = (*context.sections, name)
    if not context.reuses:
        context.values[key] = estimate(*args, **kwargs)
    elif key not in context.values:
        raise NeedsWholeFitError(f"there is no estimate of {key}")
    return cast(T, context.values[key])


def require(holds: object, otherwise: str) -> None:
    """In a subset, raise ``NeedsWholeFitError`` unless the condition ``holds``."""
    if not holds and is_reusing():
        raise NeedsWholeFitError(otherwise)


def require_same(name: str, value: object) -> None:
    """In a subset, raise ``NeedsWholeFitError`` unless the whole project had this value too."""
    require(project_wide(name, value) == value, f"the {name} differ")
