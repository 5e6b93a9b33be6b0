"""Keep work within memory: cut it into blocks, or refuse it before allocating."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ls_misc.engine.data import Votes
from ls_misc.errors import TooLargeError

# 8 MiB of floats: large enough to hide Python's overhead, and nothing beside a large problem.
BLOCK_FLOATS = 2**20
_FLOAT_BYTES = 8
_GIB = 2**30
_ASSUMED_MEMORY = 8 * _GIB
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def blocks(n_rows: int, floats_per_row: int, *, size: int = BLOCK_FLOATS) -> Iterator[slice]:
    """Consecutive runs of rows, each of about ``size`` floats."""
    step = max(1, size // max(1, floats_per_row))
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def memory_limit(container_limits: Iterable[str | Path] = _CONTAINER_LIMITS) -> int:
    """The bytes that one method may use: half of what the machine or container allows.

    The other half is for the caller's data, and for a Label Studio on the same machine.
    """
    if sys.platform == "win32":
        return _ASSUMED_MEMORY // 2
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    for path in container_limits:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limit for limit in limits if limit > 0) // 2


def require_memory(floats: int, method: str, votes: Votes) -> None:
    """Raise ``TooLargeError``, naming a method that fits, unless ``floats`` numbers would."""
    needed, limit = floats * _FLOAT_BYTES, memory_limit()
    if needed > limit:
        raise TooLargeError(
            f"{method} would need about {needed / _GIB:,.1f} GiB for {votes.n_tasks:,} tasks, "
            f"{votes.n_annotators:,} annotators and {votes.n_classes:,} classes, and may use "
            f"{limit / _GIB:,.1f} GiB here. {_advice(votes, limit)}"
        )


def vote_floats(votes: Votes) -> int:
    """The peak memory of a majority vote, in floats."""
    return 3 * votes.n_tasks * votes.n_classes + len(votes)


def confusion_floats(votes: Votes) -> int:
    """The peak memory of a method with a confusion matrix for each annotator, in floats."""
    return 2 * vote_floats(votes) + 3 * votes.n_annotators * votes.n_classes**2


def _advice(votes: Votes, limit: int) -> str:
    """A sentence that names a method which fits within ``limit`` bytes."""
    for method, floats in (("ds-em", confusion_floats(votes)), ("mv", vote_floats(votes))):
        if floats * _FLOAT_BYTES <= limit:
            return f"Use --method {method}, which fits."
    return (
        "No method fits: check that the labels are classes and not free text, or split the tasks."
    )
