"""Choose the paths of a tree that each item's votes agree on, as deep as they agree."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ls_misc.engine.data import TIE_TOLERANCE, BoolArray, FloatArray, IntArray
from ls_misc.engine.regions.runs import is_first, places

_NO_PARENT = -1


class Agreed(NamedTuple):
    """Which rows end a path of the consensus, and three arrays with an entry for each item.

    An item is ``split`` if a node that was passed over has as many votes as a chosen sibling.
    """

    is_chosen: BoolArray
    confidence: FloatArray
    tied: BoolArray
    split: BoolArray


@dataclass(frozen=True, eq=False)
class VotedNodes:
    """A row for each item and each node that some vote on it passes through, sorted.

    Attributes
    ----------
    nodes, parents
        Numbers in which a node comes right before all that is under it. A top node's parent is -1.
    n_votes, probabilities
        How many votes pass through the node, and the chance that the true answer does.
    """

    items: IntArray
    nodes: IntArray
    parents: IntArray
    n_votes: IntArray
    probabilities: FloatArray

    def back_off(self, n_people: IntArray, max_paths: int | None) -> Agreed:
        """Choose the deepest nodes that are probable, and on the paths of at least two votes.

        One vote is enough on an item with fewer than two of ``n_people``.
        """
        items, chances = self.items, self.probabilities
        is_agreed = (self.n_votes >= np.minimum(n_people, 2)[items]) & (
            chances > 0.5 + TIE_TOLERANCE
        )
        while (orphans := is_agreed & ~self._is_top & ~is_agreed[self._parent_rows]).any():
            is_agreed &= ~orphans
        tips = np.flatnonzero(is_agreed & ~self._has_child_in(is_agreed))
        tips = tips[np.lexsort((-chances[tips], items[tips]))]
        if max_paths is not None:
            tips = tips[places(is_first(items[tips])) < max_paths]
        has_agreed = self._count(is_agreed) > 0
        guesses, is_guess_tied = self._best_guesses()
        chosen = np.r_[tips, guesses[~has_agreed]]

        is_chosen, confidence = np.zeros(len(items), bool), np.ones(len(n_people))
        is_chosen[chosen] = True
        np.multiply.at(confidence, items[chosen], chances[chosen])
        is_undecided = self._is_top & (np.abs(chances - 0.5) <= TIE_TOLERANCE)
        tied = np.where(has_agreed, self._count(is_undecided) > 0, is_guess_tied)
        return Agreed(is_chosen, np.minimum(confidence, 1.0), tied, self._has_rival(is_chosen))

    def _best_guesses(self) -> tuple[IntArray, BoolArray]:
        """Each item's likeliest top node, down to where most of its weight goes, and any tie."""
        items, chances = self.items, self.probabilities
        best = np.maximum.reduceat(chances * self._is_top, np.flatnonzero(is_first(items)))[items]
        is_best = self._is_top & (best - chances <= TIE_TOLERANCE)
        tops = np.flatnonzero(is_best)
        tops = tops[is_first(items[tops])]
        is_strong = chances > best / 2 + TIE_TOLERANCE
        top_rows = np.maximum.accumulate(np.arange(len(items)) * self._is_top)
        ends = np.flatnonzero(
            is_strong & ~self._has_child_in(is_strong) & (top_rows == tops[items])
        )
        ends = ends[is_first(items[ends])]
        tops[items[ends]] = ends
        return tops, self._count(is_best) > 1

    def _has_rival(self, is_chosen: BoolArray) -> BoolArray:
        is_on_path = is_chosen.copy()
        while (above := self._has_child_in(is_on_path) & ~is_on_path).any():
            is_on_path |= above
        siblings = np.where(self._is_top, len(self.items) + self.items, self._parent_rows)
        keys = siblings * (self.n_votes.max() + 1) + self.n_votes
        return self._count(is_on_path & np.isin(keys, keys[~is_on_path])) > 0

    @cached_property
    def _is_top(self) -> BoolArray:
        found: BoolArray = self.parents == _NO_PARENT
        return found

    @cached_property
    def _parent_rows(self) -> IntArray:
        """The row of each node's parent on the same item. It means nothing for a top node."""
        starts = self.items * (self.nodes.max() + 1)
        rows: IntArray = np.searchsorted(starts + self.nodes, starts + self.parents)
        return rows

    def _has_child_in(self, rows: BoolArray) -> BoolArray:
        return np.bincount(self._parent_rows[rows & ~self._is_top], minlength=len(rows)) > 0

    def _count(self, rows: BoolArray) -> IntArray:
        """How many of these rows each item has."""
        return np.bincount(self.items[rows], minlength=self.items[-1] + 1)
