"""The questions of a project, wherever they were found."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ls_misc.questions.base import Question
from ls_misc.questions.kinds.on_regions import OnRegions
from ls_misc.questions.kinds.regions import Regions
from ls_misc.questions.kinds.relations import Relations
from ls_misc.questions.kinds.selection import Selection
from ls_misc.questions.variables import field_of


@dataclass(frozen=True)
class LabelConfig:
    """The questions that we aggregate, and the other controls: name -> what it is.

    An ``inferred`` config was worked out from annotations, so its options are in no real order.
    """

    questions: Sequence[Question]
    not_aggregated: Mapping[str, str] = field(default_factory=dict)
    inferred: bool = False

    @property
    def data_fields(self) -> set[str]:
        """The fields of a task's data that reading its answers needs."""
        variables = (v for q in self.questions for v in (*q.variables, q.item_list))
        return {field_of(variable) for variable in variables if variable}

    @property
    def controls(self) -> set[str]:
        """The names of all its controls, aggregated or not."""
        read = (control for question in self.questions for control in question.controls)
        return {*filter(None, read), *self.not_aggregated}

    def without(self, lost: Mapping[str, str]) -> LabelConfig:
        """The config without the questions that a format cannot hold: name -> why."""
        lost = dict(lost)
        for question in self.questions:
            if isinstance(question, OnRegions) and (gone := lost.keys() & set(question.drawn_by)):
                lost.setdefault(question.name, lost[min(gone)])
        questions = [
            replace(q, conditions=[c for c in q.conditions if not lost.keys() & set(c.parents)])
            for q in self.questions
            if q.name not in lost
        ]
        return replace(self, questions=questions, not_aggregated={**self.not_aggregated, **lost})


def relations_among(questions: Sequence[Question], options: Selection | None) -> list[Relations]:
    """The question on links, if there are regions to link. It has no control to be named after."""
    drawn_by = [question.name for question in questions if isinstance(question, Regions)]
    name = "relations"
    while any(name in question.controls for question in questions):
        name += "_"
    return [Relations(name=name, drawn_by=drawn_by, options=options)] if drawn_by else []
