"""What per-region answers and relations share: they are about regions that were merged first."""

from __future__ import annotations

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import compress
from statistics import fmean

from msgspec import structs

from ls_misc.engine.data import BoolArray
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Item, Poll
from ls_misc.questions.base import A, Question, V
from ls_misc.questions.regions.answers import Mark, Region, drawings_in
from ls_misc.records.tasks import AnnotatorId, TaskId

# The row of an annotator's vote in a poll, and their mark of a merged region.
CastMark = tuple[int, Mark]


@dataclass(frozen=True, kw_only=True)
class OnRegions(Question[V, A]):
    """A question on the regions of the questions that it is ``drawn_by``.

    Its votes refer to each annotator's own regions, by id. Once those are merged, :meth:`attach`
    turns them into votes on the regions of the consensus.
    """

    @abstractmethod
    def attach(self, poll: Poll[V], decided: Mapping[str, Outcome]) -> Poll | None:
        """The poll on the merged regions, or ``None`` if no vote is about one."""

    def scores(self, outcome: Outcome, wanted: BoolArray) -> dict[TaskId, float]:
        """Each task's mean confidence, which does not fall with its number of regions."""
        by_task = defaultdict(list)
        items = compress(outcome.poll.items.names, wanted.tolist())
        for (task, _), confidence in zip(items, outcome.confidence[wanted].tolist(), strict=True):
            by_task[task].append(confidence)
        return {task: fmean(values) for task, values in by_task.items()}

    def _merged(
        self, poll: Poll, decided: Mapping[str, Outcome]
    ) -> Iterator[tuple[TaskId, Region, dict[AnnotatorId, CastMark]]]:
        """Each region of the consensus, with the marks of those who have a vote in ``poll``.

        A region that several controls label comes once, and it and its marks have all their labels.
        """
        joined: dict[tuple[TaskId, str], tuple[Region, dict[AnnotatorId, CastMark]]] = {}
        for task, region, marks in self._regions(poll, decided):
            first, known = joined.setdefault((task, region.id), (region, marks))
            if first is region:
                continue
            for name, (row, mark) in marks.items():
                _, own = known.setdefault(name, (row, mark))
                if own is not mark and own.id == mark.id:
                    label = (*(own.label or ()), *(mark.label or ()))
                    known[name] = row, structs.replace(own, label=label)
            labelled = structs.replace(first, label=first.label + region.label)
            joined[task, region.id] = labelled, known
        return ((task, region, marks) for (task, _), (region, marks) in joined.items())

    def _regions(
        self, poll: Poll, decided: Mapping[str, Outcome]
    ) -> Iterator[tuple[TaskId, Region, dict[AnnotatorId, CastMark]]]:
        """The regions of each question that draws some, with their marks."""
        rows: dict[Item, dict[AnnotatorId, int]] = defaultdict(dict)
        votes = zip(poll.items.codes.tolist(), _voters(poll), strict=True)
        for row, (item, name) in enumerate(votes):
            rows[poll.items.names[item]][name] = row
        for outcome in (decided[name] for name in self.drawn_by if name in decided):
            drawings, who = drawings_in(outcome), _voters(outcome.poll)
            for (task, index), drawing in zip(outcome.poll.items.names, drawings, strict=True):
                row_of = rows[Item(task, index if self.per_item else None)]
                for region in drawing:
                    found = [(who[at], mark) for at, mark in region.marks.items()]
                    found += region.by_models.items()
                    marks = {name: (row_of[name], mark) for name, mark in found if name in row_of}
                    yield task, region, marks


def _voters(poll: Poll) -> list[AnnotatorId]:
    """The annotator of each vote."""
    return [poll.annotators.names[code] for code in poll.annotators.codes.tolist()]
