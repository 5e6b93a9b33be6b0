"""How far whole drawings agree.

Two drawings are as alike as their F1: the share of their marks that can be paired off, with equal
labels and similar shapes. Alpha takes 1 - F1 as the distance, and finds what chance would give from
drawings of different tasks (Braylan, Alonso and Lease, "Measuring Annotator Agreement Generally
across Complex Structured, Multi-object, and Free-text Annotation Tasks", 2022).
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from ls_misc.engine.data import FloatArray, IntArray
from ls_misc.engine.quality.alpha import Alpha, Disagreement, alpha_of
from ls_misc.engine.regions.geometry.base import Geometry
from ls_misc.engine.regions.marks import Shapes
from ls_misc.engine.regions.neighbours import meeting
from ls_misc.engine.regions.runs import batches, ranges
from ls_misc.errors import TooLargeError

_MARKS_AT_ONCE = 20_000
# Chance agreement is a mean over at most this many pairs of drawings, with about this many marks.
_CHANCE_PAIRS, _CHANCE_MARKS = 5_000, 200_000


@dataclass(frozen=True, eq=False)
class Drawings:
    """Every annotator's marks on every task.

    Attributes
    ----------
    tasks : array, shape (n_drawings,)
        Sorted. A drawing may be empty.
    owners, kinds, shapes : array, shape (n_marks, ...)
        Each mark's drawing, and a code that is equal where marks may match.
    """

    geometry: Geometry
    tasks: IntArray
    owners: IntArray
    kinds: IntArray
    shapes: Shapes

    @cached_property
    def sizes(self) -> IntArray:
        return np.bincount(self.owners, minlength=len(self.tasks))

    def matches(self, first: IntArray, second: IntArray) -> tuple[IntArray, IntArray]:
        """A maximum matching of each pair of drawings. Returns each match's pair and first mark."""
        pairs, marks, _ = self.partners(first, second)
        return pairs, marks

    def partners(self, first: IntArray, second: IntArray) -> IntArray:
        """Each match's pair, its first drawing's mark and its second's: ``(3, n_matches)``."""
        order, starts = np.argsort(self.owners, kind="stable"), np.cumsum(self.sizes) - self.sizes
        found = [np.zeros((3, 0), np.int64)]
        for part in batches(self.sizes[first] + self.sizes[second], _MARKS_AT_ONCE):
            both = np.column_stack([first[part], second[part]]).ravel()
            slots, at = ranges(starts[both], self.sizes[both])
            if len(slots):
                matched = self._matched(slots, order[at])
                found.append(np.vstack([part.start + slots[matched[0]] // 2, order[at[matched]]]))
        return np.hstack(found)

    def _matched(self, slots: IntArray, marks: IntArray) -> IntArray:
        """The rows of the matched ``marks``, shape ``(2, n_matches)``.

        Pair i has its first drawing's marks in slot 2 i, and its second's in slot 2 i + 1.
        """
        geometry, shapes, kinds = self.geometry, self.shapes[marks], self.kinds[marks]
        one, other = meeting(slots // 2, *geometry.bounds(shapes))
        comparable = (slots[one] != slots[other]) & (kinds[one] == kinds[other])
        one, other = one[comparable], other[comparable]
        close = geometry.compare(shapes, one, other) >= geometry.tolerance
        graph = scipy.sparse.csr_array(
            (close[close], (one[close], other[close])), (len(slots),) * 2
        )
        partners = scipy.sparse.csgraph.maximum_bipartite_matching(graph, perm_type="column")
        return np.array([np.flatnonzero(partners >= 0), partners[partners >= 0]])

    def alpha(self, first: IntArray, second: IntArray, hits: IntArray) -> Alpha:
        """Alpha, from pairs of drawings of one task and the matches (``hits``) of each pair."""
        drawings = np.union1d(first, second)
        tasks, is_empty = self.tasks[drawings], self.sizes[drawings] == 0
        sizes, n = np.bincount(tasks), len(drawings)
        if np.count_nonzero(sizes) < 2:
            return Alpha()
        # Each drawing's mean distance to those of other tasks. It is 1 if only one is empty.
        empty = np.bincount(tasks, is_empty)
        others, empty_others = n - sizes[tasks], is_empty.sum() - empty[tasks]
        chance = self._chance(drawings[~is_empty])
        alike = np.where(is_empty, empty_others, chance * (others - empty_others))
        expected = n * float(1 - alike.sum() / others.sum())
        if expected <= 0:
            return Alpha()
        apart = np.bincount(self.tasks[first], 1 - self._f1(first, second, hits))
        observed = sizes * apart / np.maximum(np.bincount(self.tasks[first]), 1)
        influence = 2.0 * np.bincount(tasks, 1 - alike / others) - sizes * (expected / n)
        one_slip = 2 / max(float(self.sizes[drawings].mean()), 1)
        return alpha_of([Disagreement(observed, expected, influence, one_slip)], sizes > 0)

    def _f1(self, first: IntArray, second: IntArray, hits: IntArray) -> FloatArray:
        marks = self.sizes[first] + self.sizes[second]
        return np.where(marks > 0, 2 * hits / np.maximum(marks, 1), 1.0)

    def _chance(self, drawings: IntArray) -> float:
        """The mean F1 between these drawings across tasks. None of them is empty."""
        n, size = len(drawings), int(self.sizes[drawings].sum())
        tasks = self.tasks[drawings]
        ends = np.searchsorted(tasks, tasks, side="right")
        later = n - ends
        if not later.any():
            return 0.0
        wanted = min(later.sum(), _CHANCE_PAIRS, max(_CHANCE_MARKS * n // (2 * size), 1))
        picks = np.random.default_rng(0).choice(later.sum(), wanted, replace=False)
        rows = np.searchsorted(later.cumsum(), picks, side="right")
        first, second = drawings[rows], drawings[n + picks - later.cumsum()[rows]]
        try:
            hits = np.bincount(self.matches(first, second)[0], minlength=wanted)
        except TooLargeError:  # Each task is within the limits, but two of them together are not.
            return 0.0
        return float(self._f1(first, second, hits).mean())
