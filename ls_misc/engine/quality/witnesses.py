"""Whether each vote misses, for answers of any kind that have a distance.

A vote is set beside a witness: the ground truth, or the other vote that the rest back most. It
misses if the two are about as far apart as answers to unrelated tasks are.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.fusion.comparison import Comparison

# Given two arrays of votes, how far apart each pair is.
Distance = Callable[[IntArray, IntArray], FloatArray]

# Slips come in bursts, so nobody is held to fewer than this. A guess misses at least as a coin.
FEWEST_MISSES, _COIN, MOST_MISSES = 0.1, 0.5, 0.9
_CHANCE_PAIRS = 500


@dataclass(frozen=True, eq=False)
class Ballots:
    """An entry for each vote. Equal ``answers`` have equal codes, and ``cast_at`` may be NaN."""

    annotators: IntArray
    tasks: IntArray
    answers: IntArray
    is_ground_truth: BoolArray
    cast_at: FloatArray


class Witnesses:
    """What the other votes on its item say of each vote.

    Attributes
    ----------
    one, other, apart : array, shape (n_pairs,)
        Each pair of votes on an item, both ways round, and 1 if they miss each other.
    chance
        How often a guess misses.
    rows, missed, is_lone : array, shape (n_votes,)
        Each vote's witness, whether it misses them, and whether they are all there is to go by.
    astray
        The share of the other votes that each one misses.
    share, weight
        The items of a task, such as its regions, go wrong together, and so share one vote. The
        weight is that share, as far as the witness is backed.
    """

    def __init__(self, ballots: Ballots, pairs: Comparison, distance: Distance) -> None:
        self.items, size = pairs.tasks, len(pairs.tasks)
        drawn = (np.random.default_rng(0).random((2, _CHANCE_PAIRS)) * size).astype(np.int64)
        cut, self.chance = _best_cut(pairs.distances, distance(*drawn))
        self.one = one = np.r_[pairs.left, pairs.right]
        self.other = other = np.r_[pairs.right, pairs.left]
        self.apart = apart = np.tile(pairs.distances > cut, 2).astype(float)
        company, totals = np.bincount(one, minlength=size), np.bincount(one, apart, size)
        self.astray = totals / np.maximum(company, 1)

        # With no third vote, a witness is taken at their word. Ground truth outranks them all.
        backing = 1 - (totals[other] - apart) / np.maximum(company[other] - 1, 1)
        backing[ballots.is_ground_truth[other]] = 2
        best = np.zeros(size)
        np.maximum.at(best, one, backing)
        chosen = np.flatnonzero(backing == best[one])
        self.rows = np.arange(size)
        self.rows[one[chosen]] = other[chosen]
        n_chosen = np.maximum(np.bincount(one[chosen], minlength=size), 1)
        self.missed = np.bincount(one[chosen], apart[chosen], size) / n_chosen
        self.is_lone = (company == 1) & (best < 2)

        cells = ballots.tasks * (ballots.annotators.max() + 1) + ballots.annotators
        _, cells, items_in_task = np.unique(cells, return_inverse=True, return_counts=True)
        self.share = 1 / items_in_task[cells]
        self.weight = np.minimum(best, 1) * self.share


def log_likelihood(
    misses: FloatArray, n: FloatArray | float, rate: FloatArray | float
) -> FloatArray:
    found: FloatArray = misses * np.log(rate) + (n - misses) * np.log1p(-rate)
    return found


def _best_cut(distances: FloatArray, unrelated: FloatArray) -> tuple[float, float]:
    """The distance that best tells work from guesses, and how often a guess is past it."""
    cuts = np.unique(np.outer(np.quantile(unrelated, [0.1, 0.3, 0.5]), [0, 0.5, 0.999]))
    usual = np.array([(distances > cut).mean() for cut in cuts]).clip(FEWEST_MISSES, MOST_MISSES)
    chance = (unrelated > cuts[:, None]).mean(axis=1).clip(usual, MOST_MISSES)
    best = np.argmax(log_likelihood(chance, 1, chance) - log_likelihood(chance, 1, usual))
    return float(cuts[best]), max(float(chance[best]), _COIN)
