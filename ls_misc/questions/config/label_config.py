"""The questions of a project, wherever they were found."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ls_misc.questions.base import Question
from ls_misc.questions.config.shown import Shown
from ls_misc.questions.kinds.number import Number
from ls_misc.questions.kinds.option_question import OptionQuestion
from ls_misc.questions.kinds.text import Text
from ls_misc.questions.notes import role_of
from ls_misc.questions.regions.question import Regions
from ls_misc.questions.regions.relations import Relations
from ls_misc.questions.variables import field_of


@dataclass(frozen=True)
class LabelConfig:
    """The questions that we aggregate, and the other controls: name -> what it is.

    An ``inferred`` config was worked out from annotations, so its options are in no real order.

    Attributes
    ----------
    entries
        For each control in a ``Repeater``, the variable of the entry that it is asked about.
    unfold
        If there is a ``Repeater``, gives the config that has the controls of some names too.
    shown
        What annotators see of a task's data.
    """

    questions: Sequence[Question]
    not_aggregated: Mapping[str, str] = field(default_factory=dict)
    inferred: bool = False
    entries: Mapping[str, str] = field(default_factory=dict)
    unfold: Callable[[Collection[str]], LabelConfig] | None = field(default=None, compare=False)
    shown: Shown = field(default=Shown(), compare=False)

    @property
    def asked(self) -> list[Question]:
        """The questions, but for the text boxes that may be only for notes."""
        return [question for question in self.questions if role_of(question) == "question"]

    @property
    def side_boxes(self) -> dict[str, str]:
        """The text boxes that may be only for notes: name -> what it is."""
        title = Text.result_type if self.inferred else "TextArea"
        return {q.name: title for q in self.questions if role_of(q) != "question"}

    @property
    def data_fields(self) -> set[str]:
        """The fields of a task's data that reading its answers needs."""
        variables = (v for q in self.questions for v in (*q.variables, q.item_list))
        return {field_of(variable) for variable in (*variables, *self.entries.values()) if variable}

    @property
    def defaults(self) -> dict[str, float]:
        """The numbers that the editor stores unasked, by their control."""
        numbers = (question for question in self.questions if isinstance(question, Number))
        return {q.name: q.default for q in numbers if q.default is not None}

    @property
    def controls(self) -> set[str]:
        """The names of all its controls, aggregated or not."""
        read = (control for question in self.questions for control in question.controls)
        return {*filter(None, read), *self.not_aggregated}

    def repeated_for(self, names: Iterable[str]) -> LabelConfig:
        """The config with its ``Repeater`` unfolded as far as the controls of these names."""
        if self.unfold is None:
            return self
        return self.unfold({*names, *self.controls}).without(self.not_aggregated)

    def without(self, lost: Mapping[str, str]) -> LabelConfig:
        """The config without the questions that a format cannot hold: name -> why."""
        lost = dict(lost)
        for question in self.questions:
            if gone := lost.keys() & set(question.drawn_by):
                lost.setdefault(question.name, lost[min(gone)])
        questions = [
            replace(q, conditions=[c for c in q.conditions if not lost.keys() & set(c.parents)])
            for q in self.questions
            if q.name not in lost
        ]
        return replace(self, questions=questions, not_aggregated={**self.not_aggregated, **lost})


def with_tools_joined(found: Iterable[Regions | None]) -> dict[str, Regions]:
    """By name, with one question for all the bare tools that draw the same shape on an image.

    A magic wand and a brush both paint masks, and the editor may store one mask under both.
    """
    drawn: dict[str, Regions] = {}
    for question in sorted(filter(None, found), key=lambda q: q.name not in q.labellers):
        alike = (
            q for q in drawn.values() if (q.to_name, q.shape) == (question.to_name, question.shape)
        )
        if question.name not in question.labellers and (owner := next(alike, None)):
            drawn[owner.name] = replace(owner, tools=(*owner.tools, question.name))
        else:
            drawn[question.name] = question
    return drawn


def relations_among(
    questions: Sequence[Question], options: OptionQuestion | None
) -> list[Relations]:
    """The question on links, if there are regions to link. It has no control to be named after."""
    drawn_by = [question.name for question in questions if question.is_drawn]
    name = "relations"
    while any(name in question.controls for question in questions):
        name += "_"
    return [Relations(name=name, drawn_by=drawn_by, options=options)] if drawn_by else []
