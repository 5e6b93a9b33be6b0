"""How often each annotator misses, invents and mislabels regions, and how loosely they draw.

A disagreement is somebody's error, and not everybody's. Where there is no ground truth, it is put
down to each side by how probable it is that they erred, given their record with all colleagues.
A rate is the expected number of an annotator's own errors, out of their chances to err.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.quality.accuracy import MIN_JUDGED
from ls_misc.engine.quality.intervals import Estimates, share_by_task
from ls_misc.engine.regions.detection import detect
from ls_misc.engine.regions.geometry.base import Geometry
from ls_misc.engine.regions.marks import Shapes, Views
from ls_misc.engine.regions.runs import is_first, pairs_with_next

# The colleague of a trial that is compared with ground truth, or with several annotators.
_NOBODY = -1
# A fault stands out if even the bottom of its interval is this far above the team's median.
_ABOVE_TEAM_BY = 0.1
# Rounds of EM, in which an annotator starts from the team's rate with the weight of a few marks.
_ROUNDS, _PRIOR_MARKS = 30, 2.0
_TINY = 1e-9


class Trials(NamedTuple):
    """Chances to make one kind of error, in groups that each belong to one of the ``views``.

    Attributes
    ----------
    chances, errors
        The expected numbers of chances to err, and of the annotator's own errors.
    differences
        What the errors would be if the annotator were wrong in every disagreement.
    colleagues
        The only other annotator to compare with, or ``_NOBODY``.
    """

    views: IntArray
    chances: FloatArray
    errors: FloatArray
    differences: FloatArray
    colleagues: IntArray


class Rates(NamedTuple):
    """Each annotator's rate of a fault, NaN below ``MIN_JUDGED`` trials, and the team's median."""

    each: Estimates
    usual: float

    @property
    def standing_out(self) -> IntArray:
        return np.flatnonzero(self.each.low > self.usual + _ABOVE_TEAM_BY)


@dataclass(frozen=True, eq=False, kw_only=True)
class MatchedMarks(Views):
    """Marks that are matched into objects, and the errors that their annotators made.

    Attributes
    ----------
    tasks : array, shape (n_views,)
    views, objects, labels : array, shape (n_marks,)
        Every object from 0 to the last has a mark, and at most one from each view.
    """

    tasks: IntArray
    views: IntArray
    objects: IntArray
    labels: IntArray

    def misses(self) -> Trials:
        """Trials of missing a region: the real objects in each view's scene, and those left out."""
        scenes, n_views = self._object_scenes, len(self.scenes)
        in_scene = np.bincount(scenes, self._real, len(self.n_views)).astype(float)[self.scenes]
        found = np.bincount(self.views, self._real[self.objects], n_views)
        marked = np.bincount(scenes, self._n_marks > 0, len(self.n_views))[self.scenes]
        unmarked = (marked - np.bincount(self.views, minlength=n_views)).astype(float)
        views = np.flatnonzero(self._is_judged)
        missed = np.maximum(in_scene - found, 0)[views]
        return Trials(views, in_scene[views], missed, unmarked[views], self._only_colleague[views])

    def inventions(self) -> Trials:
        """Trials of inventing a region: each mark, and the chance that its object is not real."""
        marks = np.flatnonzero(self._is_judged[self.views])
        views, objects = self.views[marks], self.objects[marks]
        alone = (self._n_marks[objects] == 1).astype(float)
        invented = 1 - self._real[objects]
        return Trials(views, np.ones(len(marks)), invented, alone, self._only_colleague[views])

    @cached_property
    def verdicts(self) -> tuple[IntArray, IntArray]:
        """The marks whose object has a label from most of its other markers, and that label."""
        marks, peers = self._peers
        width = self.labels.max(initial=0) + 1
        cells, counts = np.unique(marks * width + self.labels[peers], return_counts=True)
        most = cells[2 * counts > np.bincount(marks)[cells // width]]
        return most // width, most % width

    def mislabels(self) -> Trials:
        """Trials of mislabelling: each mark that has a peer, and the chance that its label is
        wrong.

        The model is Dawid and Skene's with one error rate for each annotator. The true label of an
        object is that of its ground truth, or else one of those that its marks have.
        """
        marks, peers = self._peers
        judged = np.unique(marks)
        differs = np.bincount(marks, self.labels[marks] != self.labels[peers])[judged] > 0
        who, objects = self.annotators[self.views[judged]], self.objects[judged]
        n_labels = max(self.labels.max(initial=0) + 1, 2)
        candidates, given = np.unique(objects * n_labels + self.labels[judged], return_inverse=True)
        owners = candidates // n_labels
        weights = np.ones(len(judged))
        for _ in range(_ROUNDS):
            support = np.bincount(given, weights)
            most = np.full(len(self._n_marks), -np.inf)
            np.maximum.at(most, owners, support)
            odds = np.exp(support - most[owners])
            right = (odds / np.bincount(owners, odds)[owners])[given]
            wrong = np.where(self._gold[objects] >= 0, differs, 1 - right)
            rates = self._shrunk_means(who, wrong)[who].clip(_TINY, 1 - _TINY)
            weights = np.log((n_labels - 1) * (1 - rates) / rates)
        chances, colleagues = np.ones(len(judged)), self._only_peer[judged]
        return Trials(self.views[judged], chances, wrong, differs.astype(float), colleagues)

    def looseness(self, geometry: Geometry, shapes: Shapes) -> Trials:
        """How far each mark is off, going by the nearest other mark of its object.

        Where there is only one other, the two errors add up as variances do, and the squared
        distance is split in proportion to the two annotators' variances.
        """
        marks, peers = self._peers
        closest = np.zeros(len(self.views))
        np.maximum.at(closest, marks, geometry.compare(shapes, marks, peers))
        judged = np.unique(marks)
        who, colleagues = self.annotators[self.views[judged]], self._only_peer[judged]
        distances, is_pair = np.maximum(1 - closest[judged], 0), colleagues != _NOBODY
        shares = np.where(is_pair, 0.5, 1.0)
        for _ in range(_ROUNDS):
            variances = self._shrunk_means(who, shares * distances**2) + _TINY
            shares = np.where(is_pair, variances[who] / (variances[who] + variances[colleagues]), 1)
        errors = np.sqrt(shares) * distances
        return Trials(self.views[judged], np.ones(len(judged)), errors, distances, colleagues)

    def _shrunk_means(self, who: IntArray, values: FloatArray) -> FloatArray:
        """Each annotator's mean, drawn toward the team's where they have few values."""
        n, usual = self.annotators.max() + 1, values.sum() / max(len(values), 1)
        totals = np.bincount(who, values, n) + _PRIOR_MARKS * usual
        means: FloatArray = totals / (np.bincount(who, minlength=n) + _PRIOR_MARKS)
        return means

    def rates(self, trials: Trials) -> Rates:
        """Each annotator's rate of errors, with an interval.

        Two people alone cannot tell which of them is wrong. So an interval reaches down to the
        rate without the colleague who counts most against the annotator. If too little is left
        without that colleague, the interval also reaches up to being wrong in every disagreement.
        """
        who, tasks = self.annotators[trials.views], self.tasks[trials.views]
        _, chances, errors, differences, colleagues = trials
        n = self.annotators.max() + 1
        found = share_by_task(who, tasks, errors, chances, n)

        in_pair = colleagues != _NOBODY
        pairs, pair_of = np.unique((who * n + colleagues)[in_pair], return_inverse=True)
        excess = np.bincount(pair_of, (errors - found.value[who] * chances)[in_pair])
        order = np.lexsort((-excess, pairs // n))
        with_worst = np.zeros(len(who), bool)
        with_worst[in_pair] = np.isin(pair_of, order[is_first(pairs[order] // n)])
        rest = share_by_task(who, tasks, errors * ~with_worst, chances * ~with_worst, n)
        more = np.where(with_worst, np.maximum(differences - errors, 0), 0)
        blamed = share_by_task(who, tasks, errors + more, np.maximum(chances, errors + more), n)

        low = np.minimum(found.low, rest.low)
        high = np.where(rest.n < MIN_JUDGED, np.maximum(found.high, blamed.high), found.high)
        is_known = found.n >= MIN_JUDGED
        value, low, high = np.where(is_known, (found.value, low, high), np.nan)
        usual = float(np.median(value[is_known])) if is_known.any() else np.nan
        return Rates(Estimates(value, low, high, found.n), usual)

    def lenient_f1(self) -> float:
        """Pairwise F1 if any two marks of one object count as a match."""
        chances = int((self.n_views[self.scenes[self.views]] - 1).sum())
        return int((self._n_marks[self.objects] - 1).sum()) / chances if chances else np.nan

    @cached_property
    def _n_marks(self) -> IntArray:
        return np.bincount(self.objects)

    @cached_property
    def _object_scenes(self) -> IntArray:
        scenes = np.zeros(len(self._n_marks), np.int64)
        scenes[self.objects] = self.scenes[self.views]
        return scenes

    @cached_property
    def _real(self) -> FloatArray:
        """The probability that each object is real. One that nobody disputes is taken to be."""
        scenes, real = self._object_scenes, np.zeros(len(self._n_marks))
        marked, objects = np.unique(self.objects, return_inverse=True)
        real[marked] = detect(self, self.views, objects, scenes[marked]).real
        real[self._n_marks == self.n_views[scenes]] = 1
        return np.where(self.has_gold[scenes], self._gold >= 0, real)

    @cached_property
    def _gold(self) -> IntArray:
        """Each object's mark in the ground truth, or -1."""
        gold, marks = (
            np.full(len(self._n_marks), -1),
            np.flatnonzero(self.is_ground_truth[self.views]),
        )
        gold[self.objects[marks]] = marks
        return gold

    @cached_property
    def _is_judged(self) -> BoolArray:
        """Which views share their scene with another view, and are not its ground truth."""
        return (self.n_views[self.scenes] > 1) & ~self.is_ground_truth

    @cached_property
    def _only_colleague(self) -> IntArray:
        """For each view, the annotator of its scene's only other view."""
        other = np.bincount(self.scenes, self.annotators)[self.scenes] - self.annotators
        is_pair = ((self.n_views == 2) & ~self.has_gold)[self.scenes]
        return np.where(is_pair, other.astype(np.int64), _NOBODY)

    @cached_property
    def _peers(self) -> tuple[IntArray, IntArray]:
        """The rows ``(marks, peers)``: a mark's peer is its gold mark, or else each other one."""
        known = self.has_gold[self.scenes[self.views]]
        free = np.flatnonzero(~known)
        free = free[np.argsort(self.objects[free], kind="stable")]
        first, second = (free[rows] for rows in pairs_with_next(self.objects[free]))
        gold = self._gold[self.objects]
        checked = np.flatnonzero((gold >= 0) & ~self.is_ground_truth[self.views])
        return np.r_[first, second, checked], np.r_[second, first, gold[checked]]

    @cached_property
    def _only_peer(self) -> IntArray:
        """For each mark, the annotator of its object's only other mark."""
        who = self.annotators[self.views]
        other = np.bincount(self.objects, who)[self.objects] - who
        is_pair = ((self._n_marks == 2) & (self._gold < 0))[self.objects]
        return np.where(is_pair, other.astype(np.int64), _NOBODY)
