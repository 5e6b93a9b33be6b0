"""The results of ``--by``: the consensus for each value of a field, as means, shares or ranks."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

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
from ls_misc.report.figures import Group, Result
from ls_misc.report.grouping import MAX_VALUES, Grouping
from ls_misc.report.ranking import rank
from ls_misc.wording import listing, plural

_RESULT_TYPES = ("pairwise", "rating", "number", "choices")
_MOST_CLASSES = 12


def results_by(grouping: Grouping, decision: Decision, names: Names) -> list[Result]:
    """Return a result for each question that can have one. Refuse if votes give none at all."""
    tables = [
        _GroupedAnswers(q, outcome, grouping, names)
        for q, outcome in decision
        if q.result_type in _RESULT_TYPES
    ]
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


class _GroupedAnswers:
    """One question's answers on the tasks that have the fields."""

    def __init__(
        self, question: Question, outcome: Outcome, grouping: Grouping, names: Names
    ) -> None:
        self._label = names.classes_of(question.name).label
        self._question, self._outcome, self._fields = question, outcome, grouping.fields
        tasks, answered = outcome.poll.tasks, np.flatnonzero(outcome.visible).tolist()
        self.items = [item for item in answered if tasks[item] in grouping.values]
        self._tasks = Column.of([tasks[item] for item in self.items])
        groups = Column.of([grouping.values[tasks[item]] for item in self.items])
        self._groups = Column([tuple(map(names.group, one)) for one in groups.names], groups.codes)
        self._n_left_out = len({tasks[item] for item in answered}) - len(self._tasks.names)

    def result(self) -> Result:
        notes = []
        if self._n_left_out:
            lacking = " or ".join(self._fields)
            notes.append(f"Left out: {plural(self._n_left_out, 'task')} without {lacking}.")
        result = Result(
            question=self._question.name,
            by=self._fields,
            tasks=len(self._tasks.names),
            left_out=self._n_left_out,
            notes=notes,
        )
        if self._question.result_type == "pairwise" and len(self._fields) == 2:
            ranking, more = rank(self._groups, self._class_scores("left"))
            return replace(result, ranking=ranking, notes=notes + more)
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
        sizes = np.bincount(self._groups.codes[np.unique(where[1], return_index=True)[1]])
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
        certainty = self._question.certainty
        return [self._outcome.probabilities_on(item, certainty) for item in self.items]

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
        if (scale := self._question.numeric_scale(self._outcome)) is None:
            return None
        lowest, highest, numbers = scale
        if numbers is None:
            # A number's errors go both ways, so they already show in how the tasks differ.
            given = np.array([self._outcome.answers[item] for item in self.items], float)
            lowest = given.min() if math.isinf(lowest) else lowest
            highest = given.max() if math.isinf(highest) else highest
            return Scores(given, given, np.zeros_like(given)), (lowest, highest)
        expected = _means(self._probabilities, numbers)
        squares = _means(self._probabilities, {name: number**2 for name, number in numbers.items()})
        scores = Scores(_means(self._chosen, numbers), expected, squares - expected**2)
        return scores, (lowest, highest)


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
