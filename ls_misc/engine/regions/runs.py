"""Array steps over runs of equal keys, which stand in for loops over scenes and objects."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ls_misc.engine.data import BoolArray, FloatArray, IntArray

# On a task that a whole crowd has seen, comparing everybody would take too long and add little.
_MOST_PARTNERS = 15


def is_first(*columns: NDArray[Any]) -> BoolArray:
    """Whether each row differs from the one before it."""
    first = np.zeros(len(columns[0]), dtype=bool)
    first[:1] = True
    for column in columns:
        first[1:] |= column[1:] != column[:-1]
    return first


def places(first: BoolArray) -> IntArray:
    """Each row's place in its run, from 0."""
    rows = np.arange(len(first))
    starts: IntArray = np.maximum.accumulate(rows * first)
    return rows - starts


def ranges(starts: IntArray, counts: IntArray) -> tuple[IntArray, IntArray]:
    """Every ``(i, j)`` with ``starts[i] <= j < starts[i] + counts[i]``."""
    rows = np.repeat(np.arange(len(counts)), counts)
    return rows, np.arange(len(rows)) + (starts + counts - np.cumsum(counts))[rows]


def pairs_with_next(keys: IntArray) -> tuple[IntArray, IntArray]:
    """Pair each row with the next rows that have its key, at most ``_MOST_PARTNERS`` of them.

    ``keys`` is sorted. The lower row of a pair comes first, and pairs are sorted by it.
    """
    after = np.arange(len(keys)) + 1
    counts = np.searchsorted(keys, keys, side="right") - after
    return ranges(after, np.minimum(counts, _MOST_PARTNERS))


def batches(costs: IntArray, budget: int) -> Iterator[slice]:
    """Consecutive rows that cost at most ``budget`` and one row more."""
    spent = np.cumsum(costs) - costs
    cuts = [*np.flatnonzero(is_first(spent // budget)).tolist(), len(costs)]
    return (slice(*ends) for ends in pairwise(cuts))


def best(keys: IntArray, scores: FloatArray) -> IntArray:
    """The first row with the highest score in each run of sorted keys."""
    first = is_first(keys)
    highest = np.maximum.reduceat(scores, np.flatnonzero(first))
    rows = np.flatnonzero(scores == highest[np.cumsum(first) - 1])
    return rows[is_first(keys[rows])]


def sums(
    keys: IntArray, table: FloatArray, weights: FloatArray | None = None, *, n: int = 0
) -> FloatArray:
    """For each row of a table, the weighted sum of its values under each of at least ``n`` keys."""
    rows = table if weights is None else (row * weights for row in table)
    return np.array([np.bincount(keys, row, n) for row in rows], dtype=float)


def sorted_rows(keys: IntArray, table: FloatArray) -> IntArray:
    """The stable order by key and then by each column of the table."""
    # Complex numbers sort by their real part first, and fast where the keys are nearly in order.
    order = np.argsort(keys + 1j * table[:, 0], kind="stable")
    first = is_first(keys[order], table[order, 0])
    tied = np.flatnonzero(~(first & np.append(first[1:], True)))
    order[tied] = order[tied][np.lexsort((*table[order[tied], :0:-1].T, np.cumsum(first)[tied]))]
    return order
