"""Tasks on which the same annotators gave the same classes, so that a fit computes each once.

A small team on a yes-or-no question has a few hundred such patterns, however many tasks there are.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ls_misc.engine.data import FloatArray, IntArray, Votes


@dataclass(frozen=True, eq=False)
class Patterns:
    """The ``votes`` on one task of each pattern.

    Attributes
    ----------
    tasks, repeats : array, shape (n_patterns,)
        That task's index among all tasks, and how many tasks have the pattern.
    """

    votes: Votes
    tasks: IntArray
    repeats: FloatArray

    @classmethod
    def of(cls, votes: Votes) -> Patterns:
        """The patterns in the order of their first tasks. Each gold task is one of its own."""
        matrix = votes.unfolded
        # A task's key is the sum of a random 64-bit number for each annotator and class.
        numbers = np.random.default_rng(0).integers(2**64, size=matrix.shape[1], dtype=np.uint64)
        keys = np.diff(np.append(np.uint64(0), numbers[matrix.indices].cumsum())[matrix.indptr])
        keys[votes.gold_tasks] = votes.gold_tasks + 1
        _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
        repeats = np.bincount(firsts, counts, votes.n_tasks).astype(float)
        is_first = repeats > 0
        return cls(votes.on_tasks(is_first), np.flatnonzero(is_first), repeats[is_first])

    @classmethod
    def one_for_each_task(cls, votes: Votes) -> Patterns:
        return cls(votes, np.arange(votes.n_tasks), np.ones(votes.n_tasks))

    def sizes(self, states: FloatArray) -> FloatArray:
        """The expected number of voted tasks in each state, given each pattern's ``states``."""
        sizes: FloatArray = (self.repeats * (self.votes.per_task > 0)) @ states
        return sizes
