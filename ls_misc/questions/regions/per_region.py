"""A choice, rating, taxonomy or number that is asked of each region."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ls_misc.engine.data import BoolArray, Scale
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome, ResultRow
from ls_misc.polls.poll import Answer, Item, Poll
from ls_misc.questions.base import Question, UnusableAnswerError, ValueQuestion
from ls_misc.questions.options import as_path
from ls_misc.questions.regions.answers import Naming, Region
from ls_misc.questions.regions.on_regions import OnRegions
from ls_misc.questions.regions.question import by_region
from ls_misc.questions.similarity import (
    Similarity,
    Title,
)
from ls_misc.records import Json

# A vote as it is read: the id of each of the annotator's marks, and the answer about it.
_Answers = tuple[tuple[str, Answer | None], ...]


@dataclass(frozen=True, kw_only=True)
class PerRegion(OnRegions):
    """Those who marked a region vote on it, just as on the ``asked`` question of a whole task.

    Attributes
    ----------
    when_labels
        If there are any, only a region with one of these labels is asked about.
    when_answers
        The per-region questions, by name, that the conditions of ``asked`` refer to.
    """

    asked: ValueQuestion
    when_labels: Set[str] = frozenset()
    when_answers: Sequence[ValueQuestion] = ()

    @property
    def inner(self) -> ValueQuestion:
        return self.asked

    @property
    def scale(self) -> Scale:
        return self.asked.scale

    @property
    def parents(self) -> set[str]:
        return {*super().parents, *self.asked.parents}

    @property
    def variables(self) -> Sequence[str]:
        return self.asked.variables

    def on_task(self, data: Json) -> PerRegion:
        return replace(self, asked=self.asked.on_task(data))

    def read(self, items: Sequence[Json]) -> _Answers:
        """Each answer with the id of its region."""
        answers, errors = [], []
        for key, group in by_region(items).items():
            try:
                answers.append((key, self.asked.read(group)))
            except UnusableAnswerError as error:
                answers.append((key, error.remainder))
                errors.append(error)
        if errors:
            raise UnusableAnswerError.in_parts(errors, tuple(answers))
        return tuple(answers)

    def attach(self, poll: Poll[_Answers], decided: Mapping[str, Outcome]) -> Poll | None:
        given, codes = list(map(dict, poll.answers.names)), poll.answers.codes.tolist()
        if not any(given):
            return None
        is_shown, unanswered = self._visibility(decided), self.asked.read(())
        votes = [
            (Item(task, region), row, answer)
            for task, region, marks in self._merged(poll, decided)
            if self._fits(region.label) and is_shown(region)
            for row, mark in marks.values()
            if self._fits(mark.label)
            and (answer := given[codes[row]].get(mark.id, unanswered)) is not None
        ]
        return poll.on_parts(votes)

    def _fits(self, label: Naming | None) -> bool:
        labels = label or ()
        return not self.when_labels or any(as_path(n)[-1] in self.when_labels for _, n in labels)

    def _visibility(self, decided: Mapping[str, Outcome]) -> Callable[[Region], bool]:
        """Whether the consensus on a region's other questions shows this one."""
        ticks = {
            (parent.name, item.part): parent.ticked(answer)
            for parent in self.when_answers
            if (outcome := decided.get(parent.name))
            for item, answer in zip(outcome.poll.items.names, outcome.answers, strict=True)
        }
        return lambda region: all(
            condition.holds({t for p in condition.parents for t in ticks.get((p, region), ())})
            for condition in self.asked.conditions
        )

    def decide(self, poll: Poll, fitter: Fitter) -> Outcome:
        regions = poll.parts(Region)
        # An answer from all who marked the region is as well backed as the region itself.
        support = [
            region.support if votes >= len(region.marks) else votes
            for region, votes in zip(regions, poll.n_cast.tolist(), strict=True)
        ]
        return replace(self.asked.decide(poll, fitter), support=np.array(support, float))

    def write(self, answer: Any, part: Region) -> list[Json]:
        written = self.asked.write(answer, None)
        return [part.item(self.name, self.to_name, i["type"], i["value"]) for i in written]

    def show(self, answer: Any) -> str:
        return self.asked.show(answer)

    def value(self, answer: Any) -> Any:
        return self.asked.value(answer)

    def classes(self, poll: Poll) -> Sequence[str | int]:
        return self.asked.classes(poll)

    def certainty(self, answer: Any) -> Mapping[str, float]:
        return self.asked.certainty(answer)

    def compare(self, outcome: Outcome, given: Sequence[Any], true: Sequence[Any]) -> Similarity:
        return self.asked.compare(outcome, given, true)

    def describe_score(self, outcome: Outcome) -> str:
        return self.asked.describe_score(outcome)

    def mistakes(
        self, outcome: Outcome, given: Sequence[Any], true: Sequence[Any], title: Title
    ) -> Iterator[str]:
        return self.asked.mistakes(outcome, given, true, title)

    def part_fields(self, part: Region) -> Json:
        return {"region": part.id}

    def rows(self, outcome: Outcome, wanted: BoolArray) -> Iterator[ResultRow]:
        for row in self.asked.rows(outcome, wanted):
            yield row._replace(item=row.item.fields.get("item_index"), region=row.item.id)


def with_asked_labels_first(items: Sequence[Json], questions: Mapping[str, Question]) -> list[Json]:
    """The items of a result, with each region's labels in an order that keeps its answers.

    The editor holds ``whenLabelValue`` against only the first item that labels a region, and drops
    the answer if that one does not fit.
    """
    ordered = list(items)
    labelling: dict[object, list[int]] = defaultdict(list)
    for position, item in enumerate(items):
        if item["type"].endswith("labels") and item["value"].get(item["type"]):
            labelling[item["id"]].append(position)
    for item in items:
        question, positions = questions.get(item.get("from_name", "")), labelling[item.get("id")]
        if len(positions) > 1 and isinstance(question, PerRegion) and question.when_labels:
            wanted = question.when_labels
            labels = [ordered[position] for position in positions]
            labels.sort(key=lambda one: wanted.isdisjoint(one["value"][one["type"]]))
            for position, one in zip(positions, labels, strict=True):
                ordered[position] = one
    return ordered
