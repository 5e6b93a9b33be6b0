"""The mean of a score in each group of tasks, where the score comes from a consensus.

A consensus that is sometimes wrong draws the groups together: one that deserves 100 % gets less,
and one that deserves nothing gets more. That does not average out with more tasks. So an interval
spans both the figure as it was counted, and the figure with the expected mistakes taken out.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from ls_misc.engine.data import FloatArray, IntArray
from ls_misc.engine.quality.intervals import Estimates, ratio, share


class Attenuation(NamedTuple):
    """Where the true score is ``t``, the consensus gives ``offset + slope * t`` on average."""

    offset: float = 0.0
    slope: float = 1.0

    def undo(self, scores: FloatArray) -> FloatArray:
        return (scores - self.offset) / self.slope


@dataclass(frozen=True, eq=False)
class Scores:
    """Each item's score by the consensus, and the mean and variance of what it truly is."""

    given: FloatArray
    expected: FloatArray
    variance: FloatArray

    @classmethod
    def of_class(cls, given: FloatArray, probability: FloatArray) -> Scores:
        """A score of 1 for being in a class, and 0 for not."""
        return cls(given, probability, probability * (1 - probability))

    @property
    def attenuation(self) -> Attenuation:
        """The regression of the given score on the true one, made pessimistic.

        For a class, undoing it is the correction of Rogan and Gladen (1978). The probabilities are
        only estimates, so this allows for half as many mistakes again as they imply.
        """
        given, expected = float(self.given.mean()), float(self.expected.mean())
        covariance = float(np.mean((self.given - given) * (self.expected - expected)))
        varies = np.ptp(self.given) > 0 and covariance > 0
        slope = covariance / float(self.expected.var() + self.variance.mean()) if varies else 1.0
        return Attenuation((given - slope * expected) * (1 + slope / 2), slope * (1 + slope) / 2)


def shares_by(groups: IntArray, tasks: IntArray, scores: Scores, n_groups: int) -> Estimates:
    """Each group's mean of scores from 0 to 1. A task counts once, however many items it has."""
    owners, values = _by_task(groups, tasks, scores.given)
    found = share(np.bincount(owners, values, n_groups), np.bincount(owners, minlength=n_groups))
    return _widened(found, scores.attenuation, (0, 1))


def means_by(
    groups: IntArray,
    tasks: IntArray,
    scores: Scores,
    n_groups: int,
    scale: tuple[float, float],
) -> Estimates:
    """Each group's mean of scores on a ``scale``, with Student's interval.

    A few tasks that happen to be alike would give the interval no width, so it takes in an
    imagined task at each end of the scale.
    """
    owners, values = _by_task(groups, tasks, scores.given)
    n = np.bincount(owners, minlength=n_groups)
    value = ratio(np.bincount(owners, values, n_groups), n)
    owners = np.concatenate([owners, np.repeat(np.arange(n_groups), 2)])
    values = np.concatenate([values, np.tile(scale, n_groups)])
    centre = np.bincount(owners, values) / (n + 2)
    variance = np.bincount(owners, (values - centre[owners]) ** 2) / (n + 1)
    margin = special.stdtrit(n + 1, 0.975) * np.sqrt(variance / (n + 2))
    low, high = np.minimum(centre - margin, value), np.maximum(centre + margin, value)
    return _widened(Estimates(value, low, high, n), scores.attenuation, scale)


def _by_task(groups: IntArray, tasks: IntArray, values: FloatArray) -> tuple[IntArray, FloatArray]:
    """The group and the mean value of each task."""
    width = tasks.max(initial=0) + 1
    cells, inverse = np.unique(groups * width + tasks, return_inverse=True)
    return cells // width, np.bincount(inverse, values) / np.bincount(inverse)


def _widened(found: Estimates, attenuation: Attenuation, scale: tuple[float, float]) -> Estimates:
    """``found``, with intervals that also cover the figures with the attenuation undone."""
    return found._replace(
        low=np.minimum(found.low, attenuation.undo(found.low)).clip(*scale),
        high=np.maximum(found.high, attenuation.undo(found.high)).clip(*scale),
    )
