"""The questions as one task asks them: read an annotation's answers, and tell which are hidden."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from ls_misc.polls.poll import Answer
from ls_misc.questions.base import Question, UnusableAnswerError
from ls_misc.questions.kinds.number import Number
from ls_misc.questions.kinds.ranking import Ranker
from ls_misc.questions.regions.per_region import PerRegion
from ls_misc.records import Json
from ls_misc.records.tasks import Result

# A place for one answer: a question's name, and the item's index under ``perItem``.
Slot = tuple[str, Any]
# The indices of a question that is not ``perItem``.
_WHOLE_TASK = (None,)


class Fault(NamedTuple):
    """Why an answer to a question, or a part of the answer, is not a vote."""

    question: str
    reason: str
    labels: tuple[str, ...] = ()
    is_unknown_control: bool = False


def unconditional(question: Question) -> Question:
    """The question as if it were shown whatever the other answers are."""
    if isinstance(question, PerRegion):
        return replace(question, asked=replace(question.asked, conditions=()))
    return replace(question, conditions=())


def with_parents(names: Sequence[str], questions: Mapping[str, Question]) -> set[str]:
    """These names, and those of the questions that they depend on.

    The editor cannot show an answer without the answers to those.
    """
    found, waiting = set(), set(names)
    while waiting:
        found.add(name := waiting.pop())
        waiting |= questions[name].parents - found
    return found


@dataclass(frozen=True)
class Form:
    """Questions by name, and the indices of the task's items for those that are ``perItem``."""

    questions: Mapping[str, Question]
    items: Mapping[str, Collection[int]] = field(default_factory=dict)

    @cached_property
    def parents(self) -> set[str]:
        """The questions that a condition refers to."""
        return {parent for question in self.questions.values() for parent in question.parents}

    @cached_property
    def _readers(self) -> dict[str | None, list[str]]:
        """The questions that read each control's items."""
        readers = defaultdict(list)
        for name, question in self.questions.items():
            for control in question.controls:
                readers[control].append(name)
        return dict(readers)

    def read(self, result: Result) -> tuple[dict[Slot, Answer], list[Fault]]:
        """The votes in an annotation's result, and what in it cannot be one."""
        given, faults = self._by_slot(result)
        answers: dict[Slot, Answer | None] = {}
        for name, question in self.questions.items():
            for index in self.items.get(name, _WHOLE_TASK):
                try:
                    answers[name, index] = question.read(given.get((name, index), ()))
                except UnusableAnswerError as error:
                    answers[name, index] = error.remainder
                    faults += [
                        Fault(name, e.reason, tuple(e.labels)) for e in error.parts or [error]
                    ]
        for slot in self.hidden(answers):
            asked = self.questions[slot[0]]
            if answers.pop(slot) not in (None, (), asked.default if type(asked) is Number else ()):
                faults.append(Fault(slot[0], "answer to a question that was hidden"))
        return {slot: answer for slot, answer in answers.items() if answer is not None}, faults

    def is_untouched_ranking(self, item: Json) -> bool:
        """Whether an item is a ranking that says nothing: as first shown, or of no question."""
        if item.get("type") != Ranker.result_type:
            return False
        question = self.questions.get(str(item.get("from_name")))
        return not isinstance(question, Ranker) or question.is_untouched(item)

    def _by_slot(self, result: Result) -> tuple[dict[Slot, list[Json]], list[Fault]]:
        """Group the items of a result by slot, and list those that fit no slot."""
        given, faults, readers = defaultdict(list), [], self._readers
        for item in result:
            control, index = item.get("from_name"), item.get("item_index")
            if control is not None and not isinstance(control, str):
                continue
            is_index = index is None or isinstance(index, int)
            for name in readers.get(control, ()):
                if is_index and index in self.items.get(name, _WHOLE_TASK):
                    given[name, index].append(item)
                else:
                    faults.append(Fault(name, "answer for an item that the task does not have"))
        return given, faults

    def hidden(self, answers: Mapping[Slot, Answer | None]) -> set[Slot]:
        """The slots that these answers hide. An answer that is hidden counts as not given."""
        conditional = [slot for slot in answers if self.questions[slot[0]].conditions]
        hidden: set[Slot] = set()
        # Each pass settles one more link of a chain. The bound is for conditions in a circle.
        for _ in {name for name, _ in conditional}:
            ticks = self._ticks({slot: a for slot, a in answers.items() if slot not in hidden})
            before, hidden = (
                hidden,
                {slot for slot in conditional if not self._is_shown(slot, ticks)},
            )
            if hidden == before:
                break
        return hidden

    def _ticks(self, answers: Mapping[Slot, Answer | None]) -> dict[Slot, set[str]]:
        """What is ticked in each slot. A question's slot for the whole task gathers all of them."""
        ticks: dict[Slot, set[str]] = defaultdict(set)
        for (name, index), answer in answers.items():
            if answer is not None and name in self.parents:
                ticks[name, index] |= self.questions[name].ticked(answer)
                ticks[name, None] |= ticks[name, index]
        return ticks

    def _is_shown(self, slot: Slot, ticks: Mapping[Slot, set[str]]) -> bool:
        """Whether all the conditions on a slot's question hold."""
        name, index = slot
        for condition in self.questions[name].conditions:
            slots = ((p, index if self.questions[p].per_item else None) for p in condition.parents)
            if not condition.holds({tick for parent in slots for tick in ticks.get(parent, ())}):
                return False
        return True
