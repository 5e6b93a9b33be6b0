"""``--class-order``: turn single choices into scales."""

from collections.abc import Sequence
from dataclasses import replace

from ls_misc.errors import InputError
from ls_misc.questions.base import Question
from ls_misc.questions.kinds.single_choice import SingleChoice
from ls_misc.questions.kinds.taxonomy import Taxonomy
from ls_misc.questions.options import show_label
from ls_misc.questions.regions.per_region import PerRegion
from ls_misc.settings import NO_ORDER
from ls_misc.wording import listing


def with_class_order(
    questions: Sequence[Question], class_order: Sequence[str], *, as_listed: bool
) -> list[Question]:
    """The questions, with each single choice as a scale if there is an order to give it.

    With ``as_listed``, the order in which the options stand will do.
    """
    choices = [q.inner for q in questions if isinstance(q.inner, SingleChoice)]
    _check_class_order(class_order, choices)
    ordered = {q.name: q.in_order(class_order, ordinal=as_listed) for q in choices}
    return [
        replace(q, asked=ordered.get(q.name, q.asked))
        if isinstance(q, PerRegion)
        else ordered.get(q.name, q)
        for q in questions
    ]


def check_scales(questions: Sequence[Question]) -> None:
    """Refuse a question whose classes have no order, for a method that needs one."""
    for question in questions:
        if isinstance(question.inner, SingleChoice | Taxonomy) and question.scale == "nominal":
            raise InputError(
                f"The method needs classes that form a scale, and those of {question.name!r} have "
                "no order. Give one with --class-order, name the other questions with --question, "
                "or use a method such as mmce-c.",
                option="--method",
            )


def _check_class_order(class_order: Sequence[str], choices: Sequence[SingleChoice]) -> None:
    """Refuse an order that fits none of these questions."""
    if len(set(class_order)) < len(class_order):
        raise InputError(
            "--class-order names a label twice. List each once, lowest first.",
            option="--class-order",
        )
    if tuple(class_order) in ((), NO_ORDER) or any(
        choice.arranged_as(class_order) for choice in choices
    ):
        return
    found = [
        f"{c.name} has {listing(map(show_label, c.options), 20)}" for c in choices if c.options
    ]
    raise InputError(
        f"--class-order must list every label of a single choice, and {listing(class_order, 20)} "
        f"does not: {'; '.join(found) or 'no question is a single choice with fixed options'}.",
        option="--class-order",
    )
