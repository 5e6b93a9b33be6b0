"""The figures on relations, among those who marked both ends.

They have no alpha: the poll has only the pairs that somebody linked, so chance is unknown.
"""

from functools import cached_property

import numpy as np

from ls_misc.engine.data import IntArray
from ls_misc.engine.quality.region_errors import MatchedMarks
from ls_misc.polls.columns import Column
from ls_misc.quality.detections import DetectionQuality
from ls_misc.quality.figures import Agreement

_RULE = "Two relations match if they link the same regions in the same way."


class RelationQuality(DetectionQuality):
    noun = "relation"

    def agreement(self) -> Agreement:
        return Agreement(*self._unanimity(), None, marks=self._f1_agreement(_RULE))

    @cached_property
    def _rows(self) -> IntArray:
        return np.flatnonzero(~self.poll.answers.holds([()]))

    @cached_property
    def _labels(self) -> Column[str]:
        links = self.poll.answers.take(self._rows).compact()
        return Column(list(map(self.question.show, links.names)), links.codes)

    @cached_property
    def _matched(self) -> MatchedMarks:
        poll = self.poll
        return MatchedMarks(
            scenes=poll.items.codes,
            annotators=poll.annotators.codes,
            is_ground_truth=poll.is_ground_truth,
            tasks=self._tasks,
            views=self._rows,
            objects=poll.items.codes[self._rows],
            labels=self._labels.codes,
        )

    def _matches(self, first: IntArray, second: IntArray) -> tuple[IntArray, IntArray]:
        answers = self.poll.answers.codes
        pairs = np.flatnonzero((answers[first] == answers[second]) & np.isin(first, self._rows))
        return pairs, np.searchsorted(self._rows, first[pairs])
