"""Consensus labels, agreement and annotator quality for Label Studio.

The names in ``__all__`` are the public API, and keep working in later releases. The modules behind
them are private. They load on first use, so that the command line starts without SciPy.

A command (``cli``) or a call (``api``) runs one of the ``workflows``, which takes the votes through
these packages. The docstring of each goes on to its modules.

1. Read. ``studio`` reads a project and ``files`` reads files, into ``records`` or rows.
   ``questions`` finds what they were asked.
2. Collect. ``collect`` gathers each question's votes in a poll, as ``polls`` defines it.
3. Decide. ``decide`` gives each poll an outcome, with the methods in ``engine``. The decision and
   its tasks make a ``run``.
4. Write or report. ``workflows.sync`` writes predictions through ``studio``, ``output`` writes
   files, and ``report`` shows the figures from ``quality``.

The ``listener`` repeats a sync whenever a project changes, and ``state`` is kept between runs.
"""

import importlib
from typing import TYPE_CHECKING

from ls_misc.errors import InputError, LsMiscError, ServerError
from ls_misc.settings import Method, Rules

if TYPE_CHECKING:
    from ls_misc.api.calls import aggregate, publish, read, sync
    from ls_misc.api.results import Aggregation, Analysis, TaskResult
    from ls_misc.decide.summary import Summary
    from ls_misc.engine.completers.tucker import Tucker
    from ls_misc.engine.data import Aggregator, Consensus, Votes
    from ls_misc.engine.loop import MiSC
    from ls_misc.engine.tensor import Completer
    from ls_misc.workflows.publish import PublishSummary
    from ls_misc.workflows.sync.summary import SyncSummary

__version__ = "0.3.0"

__all__ = [
    "Aggregation",
    "Aggregator",
    "Analysis",
    "Completer",
    "Consensus",
    "InputError",
    "LsMiscError",
    "Method",
    "MiSC",
    "PublishSummary",
    "Rules",
    "ServerError",
    "Summary",
    "SyncSummary",
    "TaskResult",
    "Tucker",
    "Votes",
    "aggregate",
    "publish",
    "read",
    "sync",
]

_LAZY = {
    "api.calls": ("aggregate", "publish", "read", "sync"),
    "api.results": ("Aggregation", "Analysis", "TaskResult"),
    "engine.completers.tucker": ("Tucker",),
    "engine.data": ("Aggregator", "Consensus", "Votes"),
    "engine.loop": ("MiSC",),
    "engine.tensor": ("Completer",),
    "decide.summary": ("Summary",),
    "workflows.publish": ("PublishSummary",),
    "workflows.sync.summary": ("SyncSummary",),
}

if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.

    def __getattr__(name: str) -> object:
        for module, names in _LAZY.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
