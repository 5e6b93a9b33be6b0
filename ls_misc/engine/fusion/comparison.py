"""The distances between the votes on each task, and each vote's own error that follows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from ls_misc.engine.data import FloatArray, IntArray

T = TypeVar("T")
# Given two arrays of votes, how far apart each pair is.
Distance = Callable[[IntArray, IntArray], FloatArray]

# A vote is compared with this many on either side, so that cost is linear in a task's votes.
_REACH = 12


def pairs_within(tasks: IntArray) -> tuple[IntArray, IntArray]:
    """The rows ``(left, right)`` of the pairs of votes to compare, each once. ``tasks`` is sorted.

    A task's votes form a circle, in which each is paired with the ``_REACH`` votes on either side.
    """
    sizes = np.bincount(tasks)[tasks]
    starts, rows = tasks.searchsorted(tasks), np.arange(len(tasks))
    left, right = [], []
    for step in range(1, _REACH + 1):
        # Around a circle, opposite votes would be paired twice.
        has = (2 * step < sizes) | ((2 * step == sizes) & (rows - starts < step))
        left.append(rows[has])
        right.append((starts + (rows - starts + step) % sizes)[has])
    return np.concatenate(left), np.concatenate(right)


def between(
    answers: Sequence[T], left: IntArray, right: IntArray, distance: Callable[[T, T], float]
) -> FloatArray:
    """The distance between the answers in each pair of rows."""
    pairs = (map(answers.__getitem__, rows.tolist()) for rows in (left, right))
    return np.fromiter(map(distance, *pairs), float, len(left))


@dataclass(frozen=True, eq=False)
class Comparison:
    """The ``distances``, from 0 to 1, between the votes in the rows ``left`` and ``right``."""

    tasks: IntArray
    left: IntArray
    right: IntArray
    distances: FloatArray

    @classmethod
    def of(
        cls, tasks: IntArray, answers: Sequence[T], distance: Callable[[T, T], float]
    ) -> Comparison:
        left, right = pairs_within(tasks)
        return cls(tasks, left, right, between(answers, left, right, distance))

    def look_up(self, left: IntArray, right: IntArray, distance: Distance) -> FloatArray:
        """The distances of any pairs of votes. Only those not yet known are measured, each once.

        A sample from a few votes repeats its pairs, and one pair of long texts can take a second.
        """
        n_known, n_votes = len(self.left), len(self.tasks)
        lower, higher = np.sort([np.r_[self.left, left], np.r_[self.right, right]], axis=0)
        _, firsts, pairs = np.unique(
            lower * n_votes + higher, return_index=True, return_inverse=True
        )
        found = np.r_[self.distances, np.zeros(len(left))]
        new = firsts[(firsts >= n_known) & (lower[firsts] != higher[firsts])]
        if len(new):
            found[new] = distance(left[new - n_known], right[new - n_known])
        wanted: FloatArray = found[firsts[pairs[n_known:]]]
        return wanted

    def totals(self, values: FloatArray, weights: FloatArray) -> FloatArray:
        """For each vote, the sum of its pairs' ``values``, each weighed by the other vote."""
        n = len(self.tasks)
        one = np.bincount(self.left, values * weights[self.right], n)
        return np.add(one, np.bincount(self.right, values * weights[self.left], n), dtype=float)

    def partner_weight(self, weights: FloatArray) -> FloatArray:
        """The weight of the votes that each one is compared with."""
        return self.totals(np.ones(len(self.left)), weights)

    def mean_distance(self, weights: FloatArray) -> FloatArray:
        """Each vote's mean distance to the task's votes, of which it is one."""
        return self.totals(self.distances, weights) / (self.partner_weight(weights) + weights)

    @cached_property
    def own_errors(self) -> FloatArray:
        """Each vote's part in its distances to the others, or NaN if it is alone.

        Two votes are as far apart as their errors add up to. So a vote's error is its distance to
        the others, less half of their distance to one another. Two alone share the blame.
        """
        ones, sizes = np.ones(len(self.tasks)), np.bincount(self.tasks)[self.tasks]
        apart = self.totals(self.distances, ones) / np.maximum(self.partner_weight(ones), 1)
        in_all = np.bincount(self.tasks, apart)[self.tasks]
        among_others = (in_all - 2 * apart) / np.maximum(sizes - 2, 1)
        errors = np.where(sizes > 2, np.maximum(apart - among_others / 2, 0), apart / 2)
        return np.where(sizes > 1, errors, np.nan)
