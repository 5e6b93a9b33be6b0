"""The figures on answers that are near or far: texts, rankings and dates."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar, cast

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.fusion.comparison import Comparison, between
from ls_misc.engine.fusion.method import Space
from ls_misc.engine.quality.accuracy import MIN_JUDGED
from ls_misc.engine.quality.alpha import alpha_by_distance
from ls_misc.engine.quality.intervals import Estimates, mean_by, share_by_task
from ls_misc.polls.poll import Poll
from ls_misc.quality.base import Quality, estimate_of
from ls_misc.quality.differences import Difference
from ls_misc.quality.figures import Agreement, Distances, Estimate, Flag, figure
from ls_misc.quality.flags import below_team
from ls_misc.questions.kinds.fused import FusedQuestion
from ls_misc.questions.kinds.ranking import Ranking, untouched_votes
from ls_misc.wording import percent

# Each answer counts as this many trials. The spread between answers sets the interval.
_TRIALS = 100


class DistanceQuality(Quality):
    """A distance is the share of what is ``counted``, such as words, in which two votes differ."""

    counted: ClassVar[str]

    question: FusedQuestion

    @cached_property
    def _placed(self) -> tuple[Space[Any, Any], Sequence[Any]]:
        return self.question.placed(self.poll)

    @cached_property
    def _compared(self) -> Comparison:
        space, points = self._placed
        return Comparison.of(self.poll.items.codes, points, space.distance)

    def _comparison(self) -> Comparison:
        return self._compared

    def _distance(self, left: IntArray, right: IntArray) -> FloatArray:
        space, points = self._placed
        return between(points, left, right, space.distance)

    @cached_property
    def is_disputed(self) -> BoolArray:
        found = self._compared
        return np.bincount(found.tasks[found.left], found.distances, self.answers.n_tasks) > 0

    def agreement(self) -> Agreement:
        found = self._compared
        alpha = alpha_by_distance(found, self._distance)
        mean = figure(float(found.distances.mean())) if len(found.distances) else None
        distances = Distances(self.counted, mean)
        return Agreement(*self._unanimity(), Estimate.of(*alpha), distances=distances)

    @cached_property
    def _from_ground_truth(self) -> FloatArray:
        """Each vote's distance from somebody else's ground truth, or NaN."""
        poll, found = self.poll, np.full(len(self.poll), np.nan)
        by_item = np.full(len(poll.items.names), -1)
        by_item[poll.items.codes[poll.is_ground_truth]] = np.flatnonzero(poll.is_ground_truth)
        gold = by_item[poll.items.codes]
        rows = np.flatnonzero((gold >= 0) & ~poll.is_ground_truth)
        found[rows] = self._distance(rows, gold[rows])
        return found

    @cached_property
    def _on_ground_truth(self) -> Estimates:
        known = ~np.isnan(self._from_ground_truth)
        is_right = (self._from_ground_truth[known] == 0).astype(float)
        return mean_by(self.poll.annotators.codes[known], is_right, len(self.people))

    def _records(self) -> list[dict[str, Any]]:
        poll, known = self.poll, self._from_ground_truth
        errors = np.where(np.isnan(known), self._compared.own_errors, known)
        rows = np.flatnonzero(~np.isnan(errors) & ~poll.is_ground_truth)
        who, items, n = poll.annotators.codes[rows], poll.items.codes[rows], len(self.people)
        trials, judged = np.full(len(rows), _TRIALS), np.bincount(who, minlength=n)
        found = share_by_task(who, items, trials * (1 - errors[rows]), trials, n)
        value, low, high = np.where(judged >= MIN_JUDGED, found[:3], np.nan)
        accuracy = Estimates(value, low, high, judged)
        flags = self._flags(accuracy)
        return [
            {
                "judged": int(judged[code]),
                "accuracy": estimate_of(accuracy, code),
                "ground_truth_accuracy": estimate_of(self._on_ground_truth, code),
                "flags": [flags[code]] if code in flags else [],
            }
            for code in range(n)
        ]

    def _flags(self, accuracy: Estimates) -> dict[int, Flag]:
        """The flag of each annotator who has one, by their code."""
        return below_team(accuracy, f"gets about {{}} of the {self.counted} right")


class DateQuality(DistanceQuality):
    counted = "dates"


class RankingQuality(DistanceQuality):
    counted = "places"

    @cached_property
    def untouched(self) -> BoolArray:
        return untouched_votes(cast("Poll[Ranking]", self.poll))

    def _flags(self, accuracy: Estimates) -> dict[int, Flag]:
        left = mean_by(self.poll.annotators.codes, self.untouched.astype(float), len(self.people))
        text = "leaves {} of their rankings as the editor first showed them"
        idle = np.flatnonzero((left.value > 0.5) & (left.n > 2)).tolist()
        flags = {code: Flag("untouched", text.format(percent(left.value[code]))) for code in idle}
        return super()._flags(accuracy) | flags

    def differences(self, item: int, given: Ranking, right: Ranking) -> Iterator[Difference]:
        """Only the first entry that is out of place, since that one moves the others."""
        return islice(super().differences(item, given, right), 1)

    def _describe_vote(self, row: int) -> tuple[int, str]:
        code, text = super()._describe_vote(row)
        return code, f"(untouched) {text}".strip() if self.untouched[row] else text
