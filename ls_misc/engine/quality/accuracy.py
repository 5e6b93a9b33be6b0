"""How often each annotator is right, and whether that has changed over time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.quality.evidence import Evidence
from ls_misc.engine.quality.intervals import Estimates, mean_by, ratio

# With fewer judged votes, the interval is about half the scale wide.
MIN_JUDGED = 15
N_PERIODS = 6
_MIN_PER_PERIOD = 10
# A change is called drift when it is both this large and this many standard errors.
_DRIFT_SIZE = 0.1
_DRIFT_Z = 3.3


@dataclass(frozen=True, eq=False)
class Marks:
    """A low and a high mark for each judged vote. See :class:`Evidence` for both."""

    annotators: IntArray
    agreement: FloatArray
    corrected: FloatArray
    n_annotators: int
    is_duel: bool

    @classmethod
    def of(cls, evidence: Evidence) -> Marks:
        votes, keep = evidence.votes, evidence.judged
        marks = evidence.agreement[keep], evidence.corrected[keep]
        return cls(votes.annotators[keep], *marks, votes.n_annotators, evidence.is_duel)

    @property
    def credit(self) -> FloatArray:
        """Halfway between the marks: annotators share some mistakes, but not all."""
        return (self.agreement + self.corrected) / 2


def accuracy(marks: Marks) -> Estimates:
    """Each annotator's accuracy, NaN below ``MIN_JUDGED`` judged votes.

    The interval joins those of the low and the high mark, so it widens both where votes are few
    and where the other annotators are too unreliable to judge by.
    """
    low, high = (
        mean_by(marks.annotators, scores, marks.n_annotators)
        for scores in (marks.agreement, marks.corrected)
    )
    figures = (
        (low.value + high.value) / 2,
        np.minimum(low.low, high.low),
        # Of two annotators, either may be the one who is always right.
        np.ones(marks.n_annotators) if marks.is_duel else np.maximum(low.high, high.high),
    )
    value, lowest, highest = np.where(low.n >= MIN_JUDGED, figures, np.nan)
    return Estimates(value, lowest, highest, low.n)


class Trends(NamedTuple):
    """Accuracy along each annotator's own votes, in the order in which they were cast.

    Attributes
    ----------
    periods : array, shape (n_annotators, N_PERIODS)
        Accuracy in runs of equally many votes. NaN where timed votes are too few.
    change
        The later half of the periods minus the earlier half.
    drifting
        Whether the change is both large and beyond chance.
    """

    periods: FloatArray
    change: FloatArray
    drifting: BoolArray


def drift(marks: Marks, cast_at: FloatArray) -> Trends:
    """``cast_at`` has the time of each mark, or NaN."""
    size = marks.n_annotators
    order = np.lexsort((cast_at, marks.annotators))
    order = order[np.isfinite(cast_at[order])]
    annotators, credit = marks.annotators[order], marks.credit[order]
    n = np.bincount(annotators, minlength=size)
    rank = np.arange(len(order)) - (n.cumsum() - n)[annotators]
    cells = annotators * N_PERIODS + rank * N_PERIODS // n[annotators]
    periods = mean_by(cells, credit, size * N_PERIODS).value.reshape(size, N_PERIODS)

    # Votes that share one time stamp have no order.
    moved = (np.diff(cast_at[order], prepend=np.nan) > 0) & (rank > 0)
    n_times = 1 + np.bincount(annotators[moved], minlength=size)
    periods[(n < N_PERIODS * _MIN_PER_PERIOD) | (n_times < N_PERIODS)] = np.nan

    earlier, later = periods.reshape(size, 2, -1).mean(axis=2).T
    change, overall = later - earlier, (later + earlier) / 2
    error = np.sqrt(ratio(4 * overall * (1 - overall), n).clip(0))
    return Trends(periods, change, np.abs(change) >= np.maximum(_DRIFT_SIZE, _DRIFT_Z * error))
