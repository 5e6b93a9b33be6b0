"""Apply the admin's choice of questions and of annotators."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ls_misc.engine.data import BoolArray
from ls_misc.errors import InputError
from ls_misc.questions.base import Question
from ls_misc.questions.config.parse import SUPPORTED, LabelConfig
from ls_misc.questions.kinds.single_choice import SingleChoice, check_class_order
from ls_misc.questions.kinds.taxonomy import Taxonomy
from ls_misc.settings import Rules
from ls_misc.tally.ledger import Ledger
from ls_misc.tally.merge import login_of
from ls_misc.wording import listing

_ON_EMAILS = " Check the address, or give an id: a JSON export holds no emails."


def choose_questions(
    config: LabelConfig, rules: Rules, ledger: Ledger, *, ordinal: bool = False
) -> list[Question]:
    """The questions that the rules ask for, in the config's order."""
    ledger.not_aggregated = dict(config.not_aggregated)
    questions = {question.name: question for question in config.questions}
    _check_names(config, rules.questions)
    names = _with_parents(rules.questions or list(questions), questions)
    if rules.questions and (added := sorted(names - set(rules.questions))):
        ledger.warnings.append(
            f"Also aggregated {listing(added)}, whose answer decides whether a question that you "
            "named is shown."
        )
    chosen = [question for name, question in questions.items() if name in names]
    check_class_order(rules.class_order, [q for q in chosen if isinstance(q, SingleChoice)])
    as_listed = ordinal and not config.inferred
    chosen = [
        q.in_order(rules.class_order, ordinal=as_listed) if isinstance(q, SingleChoice) else q
        for q in chosen
    ]
    if ordinal:
        _check_scales(chosen)
    return chosen


def _check_names(config: LabelConfig, wanted: Sequence[str]) -> None:
    names = [question.name for question in config.questions]
    if not names:
        source = "The annotations answer" if config.inferred else "The labeling config has"
        found = listing(f"{name} ({kind})" for name, kind in config.not_aggregated.items())
        advice = " If one is such a question, pass --label-config." if config.inferred else ""
        raise InputError(
            f"{source} no question that can be aggregated{', only ' + found if found else ''}. "
            f"These can be, unless they are per region: {listing(SUPPORTED)}.{advice}"
        )
    for name in wanted:
        if name not in names:
            kind = config.not_aggregated.get(name)
            problem = f"is a control that cannot be aggregated ({kind})" if kind else "is unknown"
            raise InputError(f"--question {name} {problem}. Choose from: {listing(names, 50)}.")


def _check_scales(questions: Sequence[Question]) -> None:
    for question in questions:
        if isinstance(question, SingleChoice | Taxonomy) and question.scale == "nominal":
            raise InputError(
                f"The method needs classes that form a scale, and those of {question.name!r} have "
                "no order. Give one with --class-order, name the other questions with --question, "
                "or use a method such as mmce-c."
            )


def _with_parents(names: Sequence[str], questions: Mapping[str, Question]) -> set[str]:
    """Add the questions that these depend on: the editor cannot show an answer without them."""
    found, waiting = set(), set(names)
    while waiting:
        found.add(name := waiting.pop())
        waiting |= questions[name].parents - found
    return found


def choose_annotators(
    annotators: Sequence[Any], names: Iterable[str], flag: str, ledger: Ledger
) -> BoolArray:
    """Which of the annotators the option ``flag`` names. A name that fits nobody gets a warning."""
    found = np.zeros(len(annotators), bool)
    for name in names:
        text = name.strip().casefold()
        matches = [
            annotator is not None
            and text in (str(annotator).casefold(), login_of(annotator).casefold())
            for annotator in annotators
        ]
        found |= matches
        if not any(matches):
            known = listing(sorted(map(str, filter(None, annotators)))) or "none"
            hint = _ON_EMAILS if "@" in name and "@" not in known else ""
            ledger.warnings.append(
                f"{flag} {name} matches nobody who has annotated. The annotators are {known}.{hint}"
            )
    return found
