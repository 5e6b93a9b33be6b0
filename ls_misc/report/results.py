"""The results of ``--by``: the consensus for each value of a field, as means, shares or ranks."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ls_misc.decide.decision import Decision
from ls_misc.engine.data import TIE_TOLERANCE, FloatArray
from ls_misc.engine.quality.scores import Scores, means_by, shares_by
from ls_misc.errors import InputError
from ls_misc.polls.columns import Column, natural_key
from ls_misc.polls.outcome import Outcome
from ls_misc.quality.base import estimate_of
from ls_misc.quality.figures import Listing
from ls_misc.quality.names import Names
from ls_misc.questions.base import Question
from ls_misc.questions.options import show_label
from ls_misc.questions.sides import pairs_among, rated_pairs, sides_of
from ls_misc.report.figures import Group, Result
from ls_misc.report.grouping import MAX_VALUES, Grouping
from ls_misc.report.ranking import rank
from ls_misc.wording import listing, plural

_RESULT_TYPES = ("pairwise", "rating", "number", "choices")
_MOST_CLASSES = 12
_POINTS_OF_A = {"A": 1.0, "tie": 0.5, "B": 0.0}


def results_by(grouping: Grouping, decision: Decision, names: Names) -> list[Result]:
    """Return a result for each question that can have one. Refuse if votes give none at all."""
    questions = [question for question, _ in decision if question.result_type in _RESULT_TYPES]
    contestants = _contestant_columns(grouping)
    pairs = rated_pairs(questions) if contestants else []
    pair_of = {question.name: pair for pair in pairs for question in pair}
    tables, every_field = list[_GroupedAnswers](), range(len(grouping.fields))
    for question in questions:
        if pair := pair_of.get(question.name):
            if question is pair[0]:
                sides = [(q, [column]) for q, column in zip(pair, contestants, strict=True)]
                tables.append(_GroupedAnswers(sides, decision, grouping, names))
        elif question.result_type == "pairwise" and len(grouping.fields) == 2:
            tables.append(_Contest([(question, every_field)], decision, grouping, names))
        elif contestants and sides_of(question):
            tables.append(_Contest([(question, contestants)], decision, grouping, names))
        else:
            tables.append(_GroupedAnswers([(question, every_field)], decision, grouping, names))
    if decision.outcomes and not tables:
        raise InputError(
            "--by needs a Pairwise, Rating, Number or Choices question on whole tasks, and the "
            f"votes are on {listing(decision.outcomes)}.",
            option="--by",
        )
    if tables and not any(table.items for table in tables):
        raise InputError(
            f"No task with an answer has {' and '.join(grouping.fields)} in its data.",
            option="--by",
        )
    return [table.result() for table in tables if table.items]


def _contestant_columns(grouping: Grouping) -> list[int]:
    """Return the positions of A's field and of B's, if two fields name whose the two answers are.

    They do if their names differ only in the side, or if some value stands on both sides.
    """
    if len(grouping.fields) != 2:
        return []
    if pairs := pairs_among(grouping.fields):
        return list(map(grouping.fields.index, pairs[0]))
    first, second = ({values[at] for values in grouping.values.values()} for at in (0, 1))
    return [0, 1] if first & second else []


class _Answer(NamedTuple):
    question: Question
    outcome: Outcome
    item: int
    group: tuple[str, ...]


class _GroupedAnswers:
    """The answers on the tasks that have the fields, to one question or to a pooled pair.

    Each question comes with the positions of the fields whose values make up its answers' groups.
    """

    def __init__(
        self,
        questions: Sequence[tuple[Question, Sequence[int]]],
        decision: Decision,
        grouping: Grouping,
        names: Names,
    ) -> None:
        self._questions = [(q, decision.outcomes[q.name]) for q, _ in questions]
        self._question, self._fields = questions[0][0], grouping.fields
        self._label = names.classes_of(self._question.name).label
        self.items: list[_Answer] = []
        answered = set()
        for question, columns in questions:
            outcome = decision.outcomes[question.name]
            for item in np.flatnonzero(outcome.visible).tolist():
                answered.add(task := outcome.poll.tasks[item])
                if values := grouping.values.get(task):
                    group = tuple(values[column] for column in columns)
                    self.items.append(_Answer(question, outcome, item, group))
        self._tasks = Column.of([one.outcome.poll.tasks[one.item] for one in self.items])
        groups = Column.of([one.group for one in self.items])
        self._groups = Column([tuple(map(names.group, one)) for one in groups.names], groups.codes)
        self._n_left_out = len(answered) - len(self._tasks.names)

    def result(self) -> Result:
        notes, either = [], " or ".join(self._fields)
        if self._n_left_out:
            notes.append(f"Left out: {plural(self._n_left_out, 'task')} without {either}.")
        pooled = [question.name for question, _ in self._questions[1:]]
        if pooled:
            notes.append(f"The answers to {self._question.name} and {pooled[0]} are pooled.")
        result = Result(
            question=self._question.name,
            by=[either] if pooled else self._fields,
            tasks=len(self._tasks.names),
            left_out=self._n_left_out,
            notes=notes,
        )
        return self._with_figures(result)

    def _with_figures(self, result: Result) -> Result:
        classes = self._classes()
        groups = self._rows(classes.rows)
        labels = Listing(classes.total, list(map(self._label, classes.rows)))
        return replace(result, classes=labels, groups=Listing(len(groups), groups[:MAX_VALUES]))

    def _rows(self, classes: Sequence[str]) -> list[Group]:
        """Return the groups by falling mean and then by name, or by size if there are too many."""
        names = self._groups.names
        where = self._groups.codes, self._tasks.codes
        shares = [shares_by(*where, self._class_scores(name), len(names)) for name in classes]
        numbers = self._number_scores()
        means = numbers and means_by(*where, numbers[0], len(names), numbers[1])
        n_tasks = len(self._tasks.names)
        sizes = np.bincount(np.unique(self._groups.codes * n_tasks + self._tasks.codes) // n_tasks)
        groups = [
            Group(
                values=values,
                tasks=int(sizes[code]),
                mean=estimate_of(means, code) if means else None,
                shares=[estimate_of(column, code) for column in shares],
            )
            for code, values in enumerate(names)
        ]
        groups.sort(key=lambda g: (-g.mean.value if g.mean else 0, *map(natural_key, g.values)))
        return groups if len(groups) <= MAX_VALUES else sorted(groups, key=lambda g: -g.tasks)

    @cached_property
    def _probabilities(self) -> list[Mapping[str, float]]:
        return [a.outcome.probabilities_on(a.item, a.question.certainty) for a in self.items]

    @cached_property
    def _chosen(self) -> list[Mapping[str, float]]:
        """The weight of each class in each item's consensus. Tied classes share the weight."""
        choices = self._question.choices
        choose = _ticked if choices and choices.is_multiple else _leading
        return list(map(choose, self._probabilities))

    def _classes(self) -> Listing[str]:
        """Return the commonest classes, in the order of the labeling config."""
        if self._question.result_type == "pairwise":
            return Listing(2, ["left", "right"])
        if (choices := self._question.choices) is None:
            return Listing(0, [])
        offered = [] if choices.menu or choices.nested else map(show_label, choices.options)
        counts = Counter(dict.fromkeys(offered, 0))
        counts.update(name for chosen in self._chosen for name in chosen)
        common = dict(counts.most_common(_MOST_CLASSES))
        return Listing(len(counts), [name for name in counts if name in common])

    def _class_scores(self, name: str) -> Scores:
        given, probability = (
            np.array([item.get(name, 0.0) for item in items])
            for items in (self._chosen, self._probabilities)
        )
        return Scores.of_class(given, probability)

    def _number_scores(self) -> tuple[Scores, tuple[float, float]] | None:
        """Return the answers as numbers and the ends of their scale, if they are numbers."""
        scales = [scale for q, outcome in self._questions if (scale := q.numeric_scale(outcome))]
        if len(scales) < len(self._questions):
            return None
        lowest, highest = min(s.lowest for s in scales), max(s.highest for s in scales)
        numbers = {name: number for s in scales for name, number in (s.values or {}).items()}
        if not numbers:
            # A number's errors go both ways, so they already show in how the tasks differ.
            given = np.array([one.outcome.answers[one.item] for one in self.items], float)
            lowest = given.min() if math.isinf(lowest) else lowest
            highest = given.max() if math.isinf(highest) else highest
            return Scores(given, given, np.zeros_like(given)), (lowest, highest)
        return self._scores_worth(numbers), (lowest, highest)

    def _scores_worth(self, numbers: Mapping[str, float]) -> Scores:
        """Return the answers as scores, given the number that each class stands for."""
        expected = _means(self._probabilities, numbers)
        squares = _means(self._probabilities, {name: number**2 for name, number in numbers.items()})
        return Scores(_means(self._chosen, numbers), expected, squares - expected**2)


class _Contest(_GroupedAnswers):
    """The answers to a question that compares two sides. A tie is half a win for each."""

    def _with_figures(self, result: Result) -> Result:
        points = {name: _POINTS_OF_A[side] for name, side in sides_of(self._question).items()}
        ranking, notes = rank(self._groups, self._scores_worth(points))
        return replace(result, ranking=ranking, notes=[*result.notes, *notes])


def _means(items: Sequence[Mapping[str, float]], numbers: Mapping[str, float]) -> FloatArray:
    weighted = [sum(numbers[name] * weight for name, weight in item.items()) for item in items]
    means: FloatArray = np.divide(weighted, [sum(item.values()) for item in items])
    return means


def _leading(probabilities: Mapping[str, float]) -> dict[str, float]:
    top = max(probabilities.values())
    leaders = [
        name for name, probability in probabilities.items() if probability >= top - TIE_TOLERANCE
    ]
    return dict.fromkeys(leaders, 1 / len(leaders))


def _ticked(probabilities: Mapping[str, float]) -> dict[str, float]:
    return {
        name: 1.0 if probability > 0.5 + TIE_TOLERANCE else 0.5
        for name, probability in probabilities.items()
        if probability >= 0.5 - TIE_TOLERANCE
    }
