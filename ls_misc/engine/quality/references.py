"""Whether each vote misses its reference, for answers of any kind that have a distance.

A vote's *reference* is its item's ground truth, or else the other vote that the remaining votes
support most. The vote *misses* if their distance is past a cut. The cut is chosen to tell the
team's pairs of votes from pairs on unrelated tasks.
"""

from dataclasses import dataclass

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.fusion.comparison import Comparison, Distance

# Bounds on any rate of misses. Slips come in bursts, so nobody is expected to make fewer.
FEWEST_MISSES, MOST_MISSES = 0.1, 0.9
# A guess misses at least as often as a coin does.
_FEWEST_GUESS_MISSES = 0.5
_CHANCE_PAIRS = 500
# Any other vote's support is at most 1.
_GROUND_TRUTH_SUPPORT = 2


@dataclass(frozen=True, eq=False)
class TimedVotes:
    """Votes of any kind, with their times. Every array has the shape ``(n_votes,)``.

    Equal ``answers`` have equal codes, and ``cast_at`` may be NaN.
    """

    annotators: IntArray
    tasks: IntArray
    answers: IntArray
    is_ground_truth: BoolArray
    cast_at: FloatArray


class References:
    """Each vote's reference, and whether the vote misses it.

    Attributes
    ----------
    one, other, apart : array, shape (n_pairs,)
        Each pair of votes on an item, both ways round, and 1 if they miss each other.
    chance
        How often a guess misses.
    reference : array, shape (n_votes,)
        The row of each vote's reference, or its own row if it has none.
    missed, is_lone : array, shape (n_votes,)
        Whether the vote misses its reference, and whether that is the item's only other vote
        and no ground truth.
    miss_share
        The share of the other votes that each one misses.
    share, weight
        The items of a task, such as its regions, go wrong together, and so share one vote. The
        weight is that share, times the share of the remaining votes that support the reference.
    """

    def __init__(self, votes: TimedVotes, pairs: Comparison, distance: Distance) -> None:
        self.items, size = pairs.tasks, len(pairs.tasks)
        left, right = (np.random.default_rng(0).random((2, _CHANCE_PAIRS)) * size).astype(np.int64)
        cut, self.chance = _best_cut(pairs.distances, pairs.look_up(left, right, distance))
        self.one = one = np.r_[pairs.left, pairs.right]
        self.other = other = np.r_[pairs.right, pairs.left]
        self.apart = apart = np.tile(pairs.distances > cut, 2).astype(float)
        n_others, totals = np.bincount(one, minlength=size), np.bincount(one, apart, size)
        self.miss_share = totals / np.maximum(n_others, 1)

        # With no third vote, the other vote has full support. Ground truth outranks every vote.
        support = 1 - (totals[other] - apart) / np.maximum(n_others[other] - 1, 1)
        support[votes.is_ground_truth[other]] = _GROUND_TRUTH_SUPPORT
        best = np.zeros(size)
        np.maximum.at(best, one, support)
        chosen = np.flatnonzero(support == best[one])
        self.reference = np.arange(size)
        self.reference[one[chosen]] = other[chosen]
        n_chosen = np.maximum(np.bincount(one[chosen], minlength=size), 1)
        self.missed = np.bincount(one[chosen], apart[chosen], size) / n_chosen
        self.is_lone = (n_others == 1) & (best < _GROUND_TRUTH_SUPPORT)

        cells = votes.tasks * (votes.annotators.max() + 1) + votes.annotators
        _, cells, items_in_task = np.unique(cells, return_inverse=True, return_counts=True)
        self.share = 1 / items_in_task[cells]
        self.weight = np.minimum(best, 1) * self.share


def log_likelihood(
    misses: FloatArray, n: FloatArray | float, rate: FloatArray | float
) -> FloatArray:
    """The log likelihood of ``misses`` in ``n`` trials at this ``rate``."""
    found: FloatArray = misses * np.log(rate) + (n - misses) * np.log1p(-rate)
    return found


def _best_cut(distances: FloatArray, unrelated: FloatArray) -> tuple[float, float]:
    """The distance that best tells work from guesses, and how often a guess is past it."""
    cuts = np.unique(np.outer(np.quantile(unrelated, [0.1, 0.3, 0.5]), [0, 0.5, 0.999]))
    usual = np.array([(distances > cut).mean() for cut in cuts]).clip(FEWEST_MISSES, MOST_MISSES)
    chance = (unrelated > cuts[:, None]).mean(axis=1).clip(usual, MOST_MISSES)
    best = np.argmax(log_likelihood(chance, 1, chance) - log_likelihood(chance, 1, usual))
    return float(cuts[best]), max(float(chance[best]), _FEWEST_GUESS_MISSES)
