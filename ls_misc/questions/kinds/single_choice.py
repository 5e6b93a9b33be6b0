"""``Choices`` with one answer, and the label column of a table."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

from ls_misc.engine.data import Scale
from ls_misc.errors import TooLargeError
from ls_misc.polls.classes import MAX_CLASSES, decide_classes
from ls_misc.polls.columns import natural_key
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Answer, Poll
from ls_misc.questions.base import NumericScale, UnusableAnswerError
from ls_misc.questions.kinds.option_question import OptionQuestion
from ls_misc.questions.options import Label, as_path, is_one_branch, show_label
from ls_misc.questions.similarity import (
    Similarity,
)
from ls_misc.settings import NO_ORDER


@dataclass(frozen=True, kw_only=True)
class SingleChoice(OptionQuestion):
    """One of the options. If they are ``ordered``, they run from lowest to highest.

    An answer is a label. Where options are nested it is a tuple of paths, because the editor
    stores an option together with everything under it.
    """

    result_type = value_key = "choices"

    ordered: bool = False

    @classmethod
    def of_labels(cls, name: str, labels: Iterable[str]) -> SingleChoice:
        """The question behind a column of labels."""
        distinct = set(labels)
        if len(distinct) > MAX_CLASSES:
            raise TooLargeError(
                f"Question {name!r} has {len(distinct):,} different labels, and the limit is "
                f"{MAX_CLASSES:,}. Check that it holds a choice, not free text or ids."
            )
        return cls(name=name, options=sorted(distinct, key=natural_key))

    @property
    def scale(self) -> Scale:
        return "ordinal" if self.ordered else "nominal"

    def in_order(self, class_order: Sequence[str], *, ordinal: bool = False) -> SingleChoice:
        """The question as a scale, if there is an order to give it.

        That is ``class_order`` if it lists every option, else the order of numbers if annotators
        see nothing but numbers. Aliases are often mere ids, so they count only if ``ordinal`` asks
        for a scale, and failing those, the order in which the options stand does.
        """
        if self.nested or self.menu or tuple(class_order) == NO_ORDER:
            return replace(self, ordered=False)
        order = self.arranged_as(class_order) or list(self.numbers(self.titles))
        if order or ordinal:
            order = order or list(self.numbers({}) or self.options)
            return replace(self, options=order, ordered=True)
        return self

    def arranged_as(self, class_order: Sequence[str]) -> list[Label]:
        """The options in this order, or none if it leaves one out."""
        order = [form for form in dict.fromkeys(map(self.stored_form, class_order)) if form]
        return order if not self.menu and set(order) == set(self.options) else []

    def numbers(self, titles: Mapping[Label, Label]) -> dict[Label, float]:
        """Each option's number, lowest first, if under these ``titles`` they are all numbers."""
        try:
            numbers = {o: float(show_label(titles.get(o, o))) for o in self.options}
        except ValueError:
            return {}
        finite = all(map(math.isfinite, numbers.values()))
        return dict(sorted(numbers.items(), key=itemgetter(1))) if finite else {}

    def numeric_scale(self, outcome: Outcome) -> NumericScale | None:
        numbers = self.numbers(self.titles) or self.numbers({})
        in_order = list(self.options) in (list(numbers), list(numbers)[::-1])
        if not (numbers and self.ordered and in_order):
            return None
        values = {show_label(option): number for option, number in numbers.items()}
        return NumericScale(min(values.values()), max(values.values()), values)

    def labels(self, answer: Any) -> Sequence[Label]:
        return super().labels(answer) if self.nested else [answer]

    def value(self, answer: Any) -> str:
        return self.show(answer)

    def read_value(self, raw: object) -> Answer | None:
        try:
            labels = self._read_labels(raw)
        except UnusableAnswerError as error:
            error.remainder = None
            raise
        if not labels:
            return None
        if not is_one_branch([as_path(label) for label in labels]):
            raise UnusableAnswerError("several answers to a single choice")
        return labels if self.nested else labels[0]

    def decide(self, poll: Poll, fitter: Fitter) -> Outcome:
        order = self.options if self.ordered else None
        return decide_classes(
            self.name, poll, fitter, order=order, show=self.show, labels=self.labels
        )

    def compare(self, outcome: Outcome, given: Sequence[Any], true: Sequence[Any]) -> Similarity:
        found = super().compare(outcome, given, true)
        if not self.ordered:
            return found
        step = {option: position for position, option in enumerate(self.options)}
        return found.on_scale([step[one] for one in given], [step[one] for one in true])
