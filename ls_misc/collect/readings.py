"""Read annotations' results, each distinct one once, and give each reading a number."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from ls_misc.engine.data import IntArray
from ls_misc.polls.columns import Column, join
from ls_misc.polls.poll import Answer
from ls_misc.questions.base import Question
from ls_misc.questions.config.label_config import LabelConfig
from ls_misc.questions.form import Fault, Form
from ls_misc.questions.notes import role_of
from ls_misc.questions.variables import look_up
from ls_misc.records import Json
from ls_misc.records.items import is_text
from ls_misc.records.tasks import CACHED_RESULTS, Result, Task, TaskId

_UNKNOWN_CONTROL = "answer to a control that is not in the labeling config"
# Longer lists would fill memory. The consensus on such a task is one of the options voted for.
_MOST_OPTIONS_KEPT = 200


class Readings:
    """The answers in annotations. A reading is the set of answers in one distinct result.

    Attributes
    ----------
    faults
        For each fault, the readings that have it.
    unknown_labels
        For each question, the labels that it does not offer, by the reading that has them.
    blank
        The readings that have neither a vote nor a fault.
    offered
        For each question whose options come from the tasks, what each task offers.
    forms
        Each task's form, if conditions refer to such options.
    """

    def __init__(
        self, questions: Sequence[Question], config: LabelConfig, *, has_gold: bool = False
    ) -> None:
        self.faults: dict[Fault, list[int]] = defaultdict(list)
        self.unknown_labels: dict[str, dict[int, list[str]]] = defaultdict(dict)
        self.blank: list[int] = []
        self.offered: dict[str, dict[TaskId, Sequence[Answer]]] = defaultdict(dict)
        self.forms: dict[TaskId, Form] = {}
        self._questions, self._has_gold = questions, has_gold
        self._controls = config.controls
        self._entries = {
            q.name: config.entries[q.name] for q in questions if q.name in config.entries
        }
        self._defaults = config.defaults
        self._variables = [variable for question in questions for variable in question.variables]
        self._per_item = [question for question in questions if question.per_item]
        self._form = Form({question.name: question for question in questions})
        self._parents = self._form.parents
        self._form_key: object = None
        # Equal results are one object. Holding on to it keeps its id from being used again.
        self._numbers: dict[int, tuple[int, Result]] = {}
        self._count = 0
        # For each question: its distinct answers, and (reading, item index, answer) for each vote.
        self._answers: dict[str, dict[Answer, int]] = defaultdict(dict)
        self._votes = {question.name: array("q") for question in questions}

    def __len__(self) -> int:
        return self._count

    def of_task(self, task: Task) -> list[int]:
        """The number of the reading of each of the task's annotations."""
        self._use_form_of(task)
        return [self._number(annotation.result) for annotation in task.annotations]

    def of_models(self, task: Task) -> list[tuple[str, int, float | None]]:
        """The version, reading and score of each other model's latest prediction on the task.

        Without votes or gold to compare with, a prediction is not read, and its reading is -1.
        """
        if not (task.annotations or self._has_gold):
            return [(prediction.version, -1, None) for prediction in task.model_predictions]
        self._use_form_of(task)
        oldest_first = sorted(task.model_predictions, key=attrgetter("created_at", "id"))
        latest = {prediction.version: prediction for prediction in oldest_first}
        return [(p.version, self._number(p.result), p.score) for p in latest.values()]

    def _use_form_of(self, task: Task) -> None:
        """Set up the questions as this task asks them, with its options, images and entries."""
        if not (self._variables or self._per_item or self._entries):
            return
        items = {question.name: item_indices(question, task) for question in self._per_item}
        items |= dict.fromkeys(self._not_repeated_on(task), ())
        form_key = items, [look_up(variable, task.data) for variable in self._variables]
        if form_key != self._form_key:
            self._form = Form({q.name: q.on_task(task.data) for q in self._questions}, items)
            self._form_key = form_key
            self._numbers.clear()
        for name, question in self._form.questions.items():
            if (choices := question.choices) and choices.menu:
                short = len(choices.options) <= _MOST_OPTIONS_KEPT
                self.offered[name][task.id] = choices.options if short else ()
                if name in self._parents:
                    self.forms[task.id] = self._form

    def _not_repeated_on(self, task: Task) -> set[str]:
        """The controls of a Repeater for which the task has neither an entry nor an answer."""
        absent = {name for name, e in self._entries.items() if look_up(e, task.data) is None}
        return absent - controls_answered([task]) if absent else absent

    def deliberate_items(self, items: Iterable[Json]) -> list[Json]:
        """Drop comments and the editor's defaults from items of the task that was last read."""
        return [item for item in items if not self._is_comment_or_default(item)]

    def _is_comment_or_default(self, item: Json) -> bool:
        question = self._form.questions.get(str(item.get("from_name")))
        if is_text(item):
            return question is None or role_of(question) != "question"
        return self._form.is_untouched_ranking(item) or _is_default(item, self._defaults)

    def _number(self, result: Result) -> int:
        if cached := self._numbers.get(id(result)):
            return cached[0]
        if len(self._numbers) >= CACHED_RESULTS:
            self._numbers.clear()
        reading = self._count
        self._count += 1
        self._numbers[id(result)] = reading, result
        self._record(reading, result)
        return reading

    def _record(self, reading: int, result: Result) -> None:
        votes, faults = self._form.read(result)
        names = {str(item.get("from_name")) for item in result if "value" in item}
        unknown_controls = names - self._controls
        faults += [
            Fault(name, _UNKNOWN_CONTROL, is_unknown_control=True) for name in unknown_controls
        ]
        if unknown_controls and len(unknown_controls) == len(names):
            votes = {}  # It was made under another config, so nothing ticked does not mean none.
        for (name, index), answer in votes.items():
            code = self._answers[name].setdefault(answer, len(self._answers[name]))
            self._votes[name].extend((reading, index or 0, code))
        for fault in faults:
            self.faults[fault].append(reading)
            if fault.labels:
                self.unknown_labels[fault.question].setdefault(reading, []).extend(fault.labels)
        if not votes and not faults:
            self.blank.append(reading)

    def answers(self, cast: IntArray) -> list[frozenset[tuple[str, int, int]]]:
        """For each of these readings, a value that is equal where all their answers are."""
        found: list[set[tuple[str, int, int]]] = [set() for _ in cast]
        for question in self._votes:
            positions, items, answers = self.votes(question, cast)
            for at, item, answer in np.column_stack([positions, items, answers.codes]).tolist():
                found[at].add((question, item, answer))
        return list(map(frozenset, found))

    def votes(self, question: str, cast: IntArray) -> tuple[IntArray, IntArray, Column[Answer]]:
        """The votes on a question: each one's position in ``cast``, item index and answer.

        ``cast`` has the reading of each annotation.
        """
        readings, items, answers = np.array(self._votes[question], np.int64).reshape(-1, 3).T
        positions, rows = join(cast, readings)
        return positions, items[rows], Column(list(self._answers[question]), answers[rows])


def controls_answered(tasks: Iterable[Task]) -> set[str]:
    results = (annotation.result for task in tasks for annotation in task.annotations)
    return {str(item.get("from_name")) for result in results for item in result}


def _is_default(item: Json, defaults: Mapping[str, float]) -> bool:
    name = str(item.get("from_name"))
    return name in defaults and item.get("value") == {"number": defaults[name]}


def item_indices(question: Question, task: Task) -> Collection[int]:
    """The task's images or, if its data does not list them, those that anyone answered for."""
    listed = look_up(question.item_list, task.data)
    if isinstance(listed, list):
        return range(len(listed))
    indices: list[Any] = [item.get("item_index") for a in task.annotations for item in a.result]
    return {index for index in indices if type(index) is int and 0 <= index < 2**31}
