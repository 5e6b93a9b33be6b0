"""What a tagger says of the spans and labels on some tasks' texts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ls_misc.engine.content.tagger import UNKNOWN, Tags
from ls_misc.engine.content.tokens import TextSpans
from ls_misc.engine.data import FloatArray
from ls_misc.engine.regions.marks import Shapes
from ls_misc.polls.poll import Poll
from ls_misc.questions.regions.answers import Drawing, Naming, Region
from ls_misc.records.tasks import TaskId

_NO_TEXT = -1


@dataclass(frozen=True, eq=False)
class TaggedTexts:
    """The tags, with the number of each task's text in them, and the label of each code."""

    tags: Tags
    numbers: Mapping[TaskId, int]
    labels: Sequence[Naming]

    def span_chances(self, tasks: Sequence[TaskId], shapes: Shapes) -> FloatArray:
        """The chance that people mark exactly each span, or NaN if its task has no text."""
        spans = self._spans(tasks, shapes)
        return np.where(spans.texts == _NO_TEXT, np.nan, self.tags.span_chances(spans))

    def label_chances(self, poll: Poll[Naming]) -> FloatArray:
        """The chance of each answer on each item of a poll on regions, or NaN if it is unknown."""
        spans = self._spans(poll.tasks, np.array(list(map(offsets_of, poll.parts(Region)))))
        codes = np.array([code_of(label, self.labels) for label in poll.answers.names])
        chances = self.tags.label_chances(spans)[:, codes]
        return np.where((codes == UNKNOWN) | (chances == 0), np.nan, chances)

    def _spans(self, tasks: Sequence[TaskId], shapes: Shapes) -> TextSpans:
        texts = np.array([self.numbers.get(task, _NO_TEXT) for task in tasks], np.int64)
        starts, ends = shapes.astype(np.int64).T
        return TextSpans(texts, starts, ends, np.full(len(texts), UNKNOWN))


def spans_in(drawings: Sequence[Drawing[Region]], labels: Sequence[Naming]) -> TextSpans:
    """The regions of the drawings in order, each drawing standing for the text of its number."""
    return TextSpans.of(
        [
            (number, *offsets_of(region), code_of(region.label, labels))
            for number, drawing in enumerate(drawings)
            for region in drawing
        ]
    )


def offsets_of(region: Region) -> tuple[int, int]:
    place = region.fields["value"]
    return place["start"], place["end"]


def code_of(label: Naming, labels: Sequence[Naming]) -> int:
    return labels.index(label) if label in labels else UNKNOWN
