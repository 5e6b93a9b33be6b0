"""What each annotator misses, invents, mislabels and draws loosely.

The consensus would flatter, as a mark helps to keep its own object and pulls the shape its way. So
each mark and each silence is judged by the ground truth or else by the *other* annotators' marks.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.quality.accuracy import MIN_JUDGED
from ls_misc.engine.quality.drawings import pairs_within
from ls_misc.engine.quality.intervals import Estimates, share_by_task
from ls_misc.engine.regions.geometry.base import Geometry
from ls_misc.engine.regions.marks import Shapes, Views
from ls_misc.engine.regions.runs import is_first, ranges

# In place of a witness: the ground truth, or several annotators.
_BEYOND_DOUBT = -1
# A fault stands out if even the bottom of its interval is this far above the team's median.
_ABOVE_TEAM_BY = 0.1


class Trials(NamedTuple):
    """Chances to err: in which view, how badly from 0 to 1, and on whose word alone."""

    views: IntArray
    faults: FloatArray | BoolArray
    witnesses: IntArray


class Rates(NamedTuple):
    """Each annotator's rate of a fault, NaN below ``MIN_JUDGED`` trials, and the team's median."""

    each: Estimates
    usual: float

    @property
    def standing_out(self) -> IntArray:
        return np.flatnonzero(self.each.low > self.usual + _ABOVE_TEAM_BY)


@dataclass(frozen=True, eq=False, kw_only=True)
class Sightings(Views):
    """Who marked which object.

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
        """Of the objects that most of the others marked, those that a view left out."""
        scenes = np.zeros(len(self._n_marks), np.int64)
        scenes[self.objects] = self.scenes[self.views]
        known, others = self.has_gold[scenes], self.n_views[scenes] - 1
        likely = np.flatnonzero(np.where(known, self._gold >= 0, 2 * self._n_marks > others))
        starts = np.cumsum(self.n_views) - self.n_views
        at, views = ranges(starts[scenes[likely]], self.n_views[scenes[likely]])
        objects, width = likely[at], len(self.scenes)
        marked = np.isin(objects * width + views, self.objects * width + self.views)
        backed = known[objects] | (2 * (self._n_marks[objects] - marked) > others[objects])
        keep = backed & self._is_judged[views]
        return Trials(views[keep], ~marked[keep], self._only_colleague[views[keep]])

    def inventions(self) -> Trials:
        """Of a view's marks, those that nobody else made."""
        known = self.has_gold[self.scenes[self.views]]
        alone = np.where(known, self._gold[self.objects] < 0, self._n_marks[self.objects] == 1)
        keep = self._is_judged[self.views]
        return Trials(self.views[keep], alone[keep], self._only_colleague[self.views[keep]])

    @cached_property
    def verdicts(self) -> tuple[IntArray, IntArray]:
        """The marks whose object has a label from most of its other markers, and that label."""
        marks, peers = self._peers
        width = self.labels.max(initial=0) + 1
        cells, counts = np.unique(marks * width + self.labels[peers], return_counts=True)
        most = cells[2 * counts > np.bincount(marks)[cells // width]]
        return most // width, most % width

    def mislabels(self) -> Trials:
        marks, verdicts = self.verdicts
        return Trials(self.views[marks], self.labels[marks] != verdicts, self._only_peer[marks])

    def looseness(self, geometry: Geometry, shapes: Shapes) -> Trials:
        """How unlike the nearest other mark of its object each mark is.

        By the nearest, so that one careless colleague does not make everybody look careless.
        """
        marks, peers = self._peers
        closest = np.zeros(len(self.views))
        np.maximum.at(closest, marks, geometry.compare(shapes, marks, peers))
        judged = np.unique(marks)
        return Trials(self.views[judged], 1 - closest[judged], self._only_peer[judged])

    def rates(self, trials: Trials) -> Rates:
        """Where it is one person's word against another's, either may be at fault.

        So an interval reaches down to the rate without the colleague who counts most against the
        annotator. The team's median is of those rates, which one careless member does not raise.
        """
        who, tasks = self.annotators[trials.views], self.tasks[trials.views]
        faults, n = trials.faults, self.annotators.max() + 1
        found = share_by_task(who, tasks, faults, np.ones(len(who), np.int64), n)

        duels = np.flatnonzero(trials.witnesses != _BEYOND_DOUBT)
        cells, inverse = np.unique(who[duels] * n + trials.witnesses[duels], return_inverse=True)
        excess = np.bincount(inverse, faults[duels] - found.value[who[duels]])
        order = np.lexsort((-excess, cells // n))
        counted = np.ones(len(who), np.int64)
        counted[duels[np.isin(inverse, order[is_first(cells[order] // n)])]] = 0
        rest = share_by_task(who, tasks, faults * counted, counted, n)

        figures = found.value, np.minimum(found.low, rest.low), found.high
        value, low, high = np.where(found.n >= MIN_JUDGED, figures, np.nan)
        fair = np.where(rest.n >= MIN_JUDGED, rest.value, value)[found.n >= MIN_JUDGED]
        usual = float(np.median(fair)) if len(fair) else np.nan
        return Rates(Estimates(value, low, high, found.n), usual)

    def lenient_f1(self) -> float:
        """Pairwise F1 if any two marks of one object count as a match."""
        chances = int((self.n_views[self.scenes[self.views]] - 1).sum())
        return int((self._n_marks[self.objects] - 1).sum()) / chances if chances else np.nan

    @cached_property
    def _n_marks(self) -> IntArray:
        return np.bincount(self.objects)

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
        return (self.n_views[self.scenes] > 1) & ~self.is_ground_truth

    @cached_property
    def _only_colleague(self) -> IntArray:
        """For each view, the annotator of its scene's only other view."""
        other = np.bincount(self.scenes, self.annotators)[self.scenes] - self.annotators
        is_duel = ((self.n_views == 2) & ~self.has_gold)[self.scenes]
        return np.where(is_duel, other.astype(np.int64), _BEYOND_DOUBT)

    @cached_property
    def _peers(self) -> tuple[IntArray, IntArray]:
        """Each mark, with every mark of its object that it is judged by."""
        known = self.has_gold[self.scenes[self.views]]
        free = np.flatnonzero(~known)
        free = free[np.argsort(self.objects[free], kind="stable")]
        first, second = (free[rows] for rows in pairs_within(self.objects[free]))
        gold = self._gold[self.objects]
        checked = np.flatnonzero((gold >= 0) & ~self.is_ground_truth[self.views])
        return np.r_[first, second, checked], np.r_[second, first, gold[checked]]

    @cached_property
    def _only_peer(self) -> IntArray:
        """For each mark, the annotator of its object's only other mark."""
        who = self.annotators[self.views]
        other = np.bincount(self.objects, who)[self.objects] - who
        is_duel = ((self._n_marks == 2) & (self._gold < 0))[self.objects]
        return np.where(is_duel, other.astype(np.int64), _BEYOND_DOUBT)
