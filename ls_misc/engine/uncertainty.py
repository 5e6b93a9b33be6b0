"""How far the chances of error may be off, and how known answers narrow that.

Votes show how often people disagree, but hardly why. If they slip independently, their consensus is
nearly always right. If some tasks are hard for all of them, it often is not. Two unknowns span
this:

- The *hard share* is the share of the disagreement that is due to hard tasks. It is 0 for a team
  that only slips, and 1 where the true answer is as hard to foresee as one more vote. It passes 1
  where people also tend to make the same mistake, and falls below 0 where a method is too modest.
- The *misled share* is the share of tasks on which everybody is wrong, whatever their agreement.

A *belief* gives a probability to each pair of values on a grid. Confidence uses its mean, and the
range of the number of errors uses its spread.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.floating[Any]]

_HARD = np.linspace(-0.6, 2.4, 61)
_MISLED = np.array([0, 0.02, 0.05, 0.1, 0.15, 0.22, 0.3, 0.45, 0.6, 0.8])
HARD_SHARES, MISLED_SHARES = (grid.ravel() for grid in np.meshgrid(_HARD, _MISLED))

# The mean hard share of real teams. The expected-wrong benchmark checks it on sets left out.
USUAL_HARD_SHARE = 0.75
# Their hard shares are about gamma distributed, with this shape.
_GAMMA_SHAPE = 2.5
# The chance that a team only slips, and how far from 0 its hard share may seem even so.
_ONLY_SLIPS, _SLIPS_SPREAD = 0.2, 0.12
# The chance that the misled share is not 0, and its usual size then.
_ANY_MISLED, _USUAL_MISLED = 0.015, 0.16

# A range leaves out this probability at each end.
_TAIL = 0.05
# The root of a Poisson count is about normal, with a standard deviation of one half.
_NOISE = np.array([NormalDist(0, 0.5).inv_cdf((step + 0.5) / 41) for step in range(41)])
# No correction takes away more than this share of an answer's doubt, or of its confidence.
_MOST_CHANGE = 0.98
_TINY = 1e-6
_ANSWERS_PER_BLOCK = 2000


def prior(usual_hard_share: float = USUAL_HARD_SHARE) -> _Floats:
    """The belief about a team of which nothing is known."""
    scaled = _GAMMA_SHAPE * np.maximum(_HARD, 0) / usual_hard_share
    real = scaled ** (_GAMMA_SHAPE - 1) * np.exp(-scaled)
    slips = (1 + (_HARD / _SLIPS_SPREAD) ** 2) ** -1.5
    hard = _ONLY_SLIPS * slips / slips.sum() + (1 - _ONLY_SLIPS) * real / real.sum()
    some = np.exp(-_MISLED[1:] / _USUAL_MISLED)
    misled = np.r_[1 - _ANY_MISLED, _ANY_MISLED * some / some.sum()]
    return np.outer(misled, hard).ravel()


def updated(belief: _Floats, log_likelihood: _Floats) -> _Floats:
    """Bayes' rule."""
    scores = np.log(np.maximum(belief, np.finfo(float).tiny)) + log_likelihood
    odds: _Floats = np.exp(scores - scores.max())
    return odds / float(odds.sum())


def poisson_range(means: _Floats, belief: _Floats, dispersion: float = 1.0) -> tuple[float, float]:
    """The 90 % interval of a Poisson count, given the probability of each of its possible means."""
    drawn = (np.maximum(np.sqrt(means)[:, None] + _NOISE * np.sqrt(dispersion), 0) ** 2).ravel()
    order = np.argsort(drawn)
    below = np.repeat(belief / len(_NOISE), len(_NOISE))[order].cumsum()
    low, high = drawn[order[below.searchsorted([_TAIL, 1 - _TAIL])]].tolist()
    return low, high


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """How the doubts of some answers depend on the unknowns. A doubt is 1 minus a confidence.

    Attributes
    ----------
    slopes : array, shape (n_answers,)
        How much each doubt grows with the hard share.
    belief
        The belief at whose mean the doubts hold.
    """

    slopes: _Floats
    belief: _Floats

    @classmethod
    def usual(cls, doubts: _Floats) -> Uncertainty:
        """For doubts from a model that says nothing of its own error: a factor of about 2."""
        return cls(np.minimum(doubts, 1 - doubts), prior())

    def take(self, rows: NDArray[Any] | slice) -> Uncertainty:
        return replace(self, slopes=self.slopes[rows])

    def given(self, doubts: _Floats, credit: _Floats, weights: _Floats) -> _Floats:
        """The belief once the answers have earned this ``credit``: 1 if right, 0 if wrong."""
        fit = np.zeros_like(self.belief)
        for start in range(0, len(doubts), _ANSWERS_PER_BLOCK):
            rows = slice(start, start + _ANSWERS_PER_BLOCK)
            wrong = self.take(rows)._at(doubts[rows], HARD_SHARES[:, None], MISLED_SHARES[:, None])
            wrong = wrong.clip(_TINY, 1 - _TINY)
            fit += np.log1p(-wrong) @ (weights * credit)[rows]
            fit += np.log(wrong) @ (weights * (1 - credit))[rows]
        return updated(self.belief, fit)

    def revised(self, doubts: _Floats, belief: _Floats) -> _Floats:
        """The doubts at the mean of another belief."""
        return self._at(doubts, belief @ HARD_SHARES, belief @ MISLED_SHARES)

    def count_range(self, doubts: _Floats, error: float = 0.0) -> tuple[float, float]:
        """The 90 % interval of the number of wrong answers, which holds the expected number.

        ``error`` is the standard error that the sum of the doubts has for any other reason.
        """
        expected, n_answers = float(doubts.sum()), np.count_nonzero(doubts)
        if expected <= 0:
            return 0.0, 0.0
        # The doubts are linear in the unknowns, so the mean answer stands for all.
        mean = replace(self, slopes=np.array([self.slopes.sum() / n_answers]))
        counts = n_answers * mean._at(np.array([expected / n_answers]), HARD_SHARES, MISLED_SHARES)
        low, high = poisson_range(counts, self.belief, 1 + error**2 / expected)
        return min(low, expected), min(max(high, expected), float(n_answers))

    def _at(self, doubts: _Floats, hard: _Floats, misled: _Floats) -> _Floats:
        """The doubts at these values of the two shares."""
        moved = _moved(doubts, (hard - self.belief @ HARD_SHARES) * self.slopes)
        return _moved(moved, (misled - self.belief @ MISLED_SHARES) * (1 - moved))


def _moved(doubts: _Floats, change: _Floats) -> _Floats:
    moved: _Floats = doubts + change.clip(-_MOST_CHANGE * doubts, _MOST_CHANGE * (1 - doubts))
    return moved
