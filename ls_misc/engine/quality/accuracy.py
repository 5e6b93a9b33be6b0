"""How often each annotator is right, and whether that has changed over time.

Each vote has a low score, which blames the annotator for every disagreement, and a high one, which
allows for the others' mistakes. The estimate lies three quarters of the way from the low score to
the high one, and its interval spans the 95 % intervals of both.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ls_misc.engine.data import NO_GOLD, BoolArray, FloatArray, IntArray
from ls_misc.engine.quality.intervals import Z_95, Estimates, mean_by, ratio, share
from ls_misc.engine.quality.leave_one_out import Judgements

# With fewer judged votes, the interval is about half the scale wide.
MIN_JUDGED = 15
# A vote's content tells less than a colleague's vote does.
MIN_JUDGED_BY_CONTENT = 30
N_PERIODS = 6
_MIN_PER_PERIOD = 10
# A change is called drift when it is both this large and this many standard errors.
_DRIFT_SIZE = 0.1
_DRIFT_Z = 3.3
# How far the estimate lies from the high score toward the low one, for mistakes that are shared.
_SHARED_MISTAKES = 0.25
# The strata: whether all, most or few of a task's other votes agree with a vote, or there are none.
_N_STRATA = 4
_UNANIMOUS, _BACKED, _OPPOSED, _ALONE = range(_N_STRATA)
# Against ground truth, the scores in the first three strata count as this many votes. Mistakes
# that everybody shares are rare, while a dispute may well have been misjudged.
_PRIOR_VOTES = np.array([30, 3, 3])


@dataclass(frozen=True, eq=False)
class VoteScores:
    """A low and a high score for each judged vote. See :class:`Judgements` for both.

    Attributes
    ----------
    right
        1 or 0 by the task's ground truth, and NaN where it has none.
    others, alike
        How many other votes the task has, and whether they all give the same answer as this one.
    """

    annotators: IntArray
    agreement: FloatArray
    corrected: FloatArray
    right: FloatArray
    others: IntArray
    alike: BoolArray
    n_annotators: int
    has_two_annotators: bool

    @classmethod
    def of(cls, judgements: Judgements) -> VoteScores:
        votes, keep = judgements.votes, judgements.judged
        tasks, labels = votes.tasks[keep], votes.labels[keep]
        return cls(
            votes.annotators[keep],
            judgements.agreement[keep],
            judgements.corrected[keep],
            np.where(votes.gold[tasks] == NO_GOLD, np.nan, votes.gold[tasks] == labels),
            votes.per_task[tasks] - 1,
            votes.counts[tasks, labels] == votes.per_task[tasks],
            votes.n_annotators,
            judgements.has_two_annotators,
        )

    @property
    def credit(self) -> FloatArray:
        """A score between the low and the high one: some mistakes are shared, but not most."""
        return self.corrected - _SHARED_MISTAKES * (self.corrected - self.agreement)

    @property
    def best_guess(self) -> FloatArray:
        """Each vote's score by ground truth where there is any, and its ``credit`` elsewhere."""
        return np.where(np.isnan(self.right), self.credit, self.right)


def accuracy(scores: VoteScores) -> Estimates:
    """Each annotator's accuracy, NaN below ``MIN_JUDGED`` judged votes.

    The interval joins those of the low and the high score, so it widens both where votes are few
    and where the other annotators are too unreliable to judge by.
    """
    strata = _Strata(scores)
    # Of two annotators, either may be the one who is always right. Otherwise the correction may
    # fall short by as much as it may overshoot.
    highest = (
        np.ones_like(scores.credit)
        if scores.has_two_annotators
        else 2 * scores.corrected - scores.credit
    )
    middle, *bounds = map(strata.mean, (scores.credit, scores.agreement, highest))
    low, high = np.min([b.low for b in bounds], axis=0), np.max([b.high for b in bounds], axis=0)
    found = strata.with_lone_votes(middle._replace(low=low, high=high))
    value, low, high = np.where(found.n >= MIN_JUDGED, found.with_interval, np.nan)
    return Estimates(value, low, high, found.n)


def accuracy_from_beliefs(annotators: IntArray, chances: FloatArray, size: int) -> Estimates:
    """Each annotator's accuracy, given each vote's ``chances`` of being right by other evidence.

    The chances may be off together, and the more so the more doubtful they are. So each end of
    Wilson's interval moves out by their mean variance. The estimate is NaN below
    ``MIN_JUDGED_BY_CONTENT`` votes.
    """
    value, low, high, n = mean_by(annotators, chances, size)
    doubt = mean_by(annotators, chances * (1 - chances), size).value
    low, high = (low - doubt).clip(0, 1), (high + doubt).clip(0, 1)
    is_known = n >= MIN_JUDGED_BY_CONTENT
    value, low, high = np.where(is_known, [value, low, high], np.nan)
    return Estimates(value, low, high, np.where(is_known, n, 0))


class _Strata:
    """Each annotator's votes, stratified by how far the other votes on their tasks agree.

    Ground truth is seldom a random sample, as it is the disputed tasks that get reviewed. So the
    error that it shows in the scores is carried over only to votes of the same stratum.
    """

    def __init__(self, scores: VoteScores) -> None:
        cases = [scores.others == 0, scores.alike, scores.agreement > 0.5]
        stratum = np.select(cases, [_ALONE, _UNANIMOUS, _BACKED], _OPPOSED)
        self._cells = scores.annotators * _N_STRATA + stratum
        self._shape = scores.n_annotators, _N_STRATA
        self._is_checked = np.isfinite(scores.right)
        tables = map(self._sum, (self._is_checked, ~self._is_checked, scores.right == 1))
        self._checked, self._unchecked, self._hits = tables

    def _sum(self, values: FloatArray | BoolArray) -> FloatArray:
        """Sum a value of each vote into a table ``(n_annotators, _N_STRATA)``."""
        sums = np.bincount(self._cells, values, np.prod(self._shape))
        return sums.reshape(self._shape).astype(float)

    def mean(self, score: FloatArray) -> Estimates:
        """Each annotator's mean ``score`` on shared tasks, less its error on ground truth."""
        sums = map(self._sum, (score * self._is_checked, score * ~self._is_checked))
        tables = self._checked, self._unchecked, self._hits, *sums
        checked, unchecked, hits, expected, scored = (table[:, :_ALONE] for table in tables)
        leverage = unchecked / (checked + _PRIOR_VOTES)
        right = hits + (scored + leverage * (hits - expected)).clip(0, unchecked)
        found = share(right.sum(axis=1), (checked + unchecked).sum(axis=1))
        rate = (hits + 1) / (checked + 2)
        variance = (leverage**2 * checked * rate * (1 - rate)).sum(axis=1)
        margin = Z_95 * ratio(np.sqrt(variance), found.n)
        low = found.value - np.hypot(found.value - found.low, margin)
        high = found.value + np.hypot(found.high - found.value, margin)
        return Estimates(found.value, low.clip(0, 1), high.clip(0, 1), found.n)

    def with_lone_votes(self, found: Estimates) -> Estimates:
        """Pool ``found``, at its effective sample size, with the lone votes on ground truth."""
        hits, n = self._hits[:, _ALONE], self._checked[:, _ALONE]
        middle, margin = (found.high + found.low) / 2, (found.high - found.low) / 2
        effective_n = np.fmin(ratio(Z_95**2 * middle * (1 - middle), margin**2), found.n)
        pooled = share(hits + effective_n * np.nan_to_num(found.value), n + effective_n)
        value, low, high = np.where(n > 0, pooled.with_interval, found.with_interval)
        return Estimates(value, low, high, found.n + n.astype(np.int64))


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


def drift(scores: VoteScores, cast_at: FloatArray) -> Trends:
    """Each annotator's accuracy over time. ``cast_at`` has the time of each score, or NaN."""
    size = scores.n_annotators
    order = np.lexsort((cast_at, scores.annotators))
    order = order[np.isfinite(cast_at[order])]
    annotators, credit = scores.annotators[order], scores.best_guess[order]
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
