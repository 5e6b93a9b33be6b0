"""Which shapes lie near each other, found by a sweep and so without trying all pairs."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from ls_misc.engine.data import FloatArray, IntArray
from ls_misc.engine.regions.runs import batches, ranges
from ls_misc.errors import TooLargeError

# For one scene. Five people's 2,000 boxes each, in a dense crowd, make about 200,000 pairs.
MAX_OVERLAPS = 3_000_000
# Pairs that meet along one axis, which are cheap to rule out.
_MAX_CANDIDATES = 100 * MAX_OVERLAPS
_CANDIDATES_AT_ONCE = 200_000
# Two equal drawings have four times the overlaps of one, and must still be compared.
_HEADROOM = 5


def is_crowded(low: FloatArray, high: FloatArray, limit: int) -> bool:
    """Whether more than ``limit`` pairs of one scene's shapes, which have these bounds, meet."""
    scenes = np.zeros(len(low), dtype=int)
    n_candidates = min(_sweep(scenes, *ends)[1].sum() for ends in zip(low.T, high.T, strict=True))
    if n_candidates <= limit:
        return False
    if n_candidates > _MAX_CANDIDATES:
        return True
    totals = accumulate(len(first) for first, _ in _meeting_in_batches(scenes, low, high))
    return any(total > limit for total in totals)


def meeting(scenes: IntArray, low: FloatArray, high: FloatArray) -> tuple[IntArray, IntArray]:
    """The pairs of rows in one scene whose bounds meet, the lower row first. Scenes are sorted.

    Raises ``TooLargeError``, to bound the memory, for a scene far past what ``is_crowded`` allows.
    """
    pairs: list[IntArray] = [np.zeros((2, 0), dtype=int)]
    found = np.zeros(scenes.max(initial=0) + 1, dtype=int)
    for first, second in _meeting_in_batches(scenes, low, high):
        found += np.bincount(scenes[first], minlength=len(found))
        _refuse_past(found, MAX_OVERLAPS)
        pairs.append(np.array([np.minimum(first, second), np.maximum(first, second)]))
    first, second = np.hstack(pairs)
    return first, second


def _meeting_in_batches(
    scenes: IntArray, low: FloatArray, high: FloatArray
) -> Iterator[tuple[IntArray, IntArray]]:
    for first, second in _candidates(scenes, low, high):
        for lows, highs in zip(low.T, high.T, strict=True):
            meet = (lows[first] <= highs[second]) & (lows[second] <= highs[first])
            first, second = first[meet], second[meet]
        yield first, second


def _candidates(
    scenes: IntArray, low: FloatArray, high: FloatArray
) -> Iterator[tuple[IntArray, IntArray]]:
    """The pairs that meet along the axis on which their scene has the fewest."""
    sweeps = [_sweep(scenes, *ends) for ends in zip(low.T, high.T, strict=True)]
    totals = np.array([np.bincount(scenes, counts, minlength=1) for _, counts in sweeps])
    _refuse_past(totals.min(axis=0), _MAX_CANDIDATES)
    order, counts = np.array(sweeps)[totals.argmin(axis=0)[scenes], :, np.arange(len(scenes))].T
    for part in batches(counts, _CANDIDATES_AT_ONCE):
        rows, later = ranges(np.arange(part.start, part.stop) + 1, counts[part])
        yield order[part][rows], order[later]


def _sweep(scenes: IntArray, low: FloatArray, high: FloatArray) -> tuple[IntArray, IntArray]:
    """The rows in the order of their starts, and how many later ones start before each ends."""
    # Complex numbers sort by their real part first, which keeps the scenes apart without rounding.
    starts, ends = scenes + 1j * low, scenes + 1j * high
    order = np.argsort(starts, kind="stable")
    stops = np.searchsorted(starts[order], ends[order], side="right")
    return order, stops - np.arange(1, len(order) + 1)


def _refuse_past(counts: IntArray, limit: int) -> None:
    """Raise ``TooLargeError`` if any scene's count is far past ``limit``."""
    if counts.max() > _HEADROOM * limit:
        raise TooLargeError(
            f"A task has too many regions on top of each other: the limit is {MAX_OVERLAPS:,} "
            "overlapping pairs. Split the task into smaller ones, or leave it out."
        )
