"""Apply the admin's choice of questions and of annotators."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ls_misc.collect.ledger import Ledger
from ls_misc.collect.matching import login_of
from ls_misc.engine.data import BoolArray
from ls_misc.errors import InputError
from ls_misc.polls.poll import Poll
from ls_misc.questions.base import Question
from ls_misc.questions.config.label_config import LabelConfig
from ls_misc.questions.form import with_parents
from ls_misc.questions.notes import is_used_as_question, role_of, with_role
from ls_misc.questions.ordering import check_scales, with_class_order
from ls_misc.questions.renaming import idle_labels, read_pairs, renamed_config
from ls_misc.questions.spelling import whole_id
from ls_misc.records.tasks import AnnotatorId, TaskId
from ls_misc.settings import Rules
from ls_misc.wording import listing

_SUPPORTED = (
    "Choices, Taxonomy, Rating, Number, Pairwise, TextArea, Ranker, DateTime, spans, "
    "time segments and image shapes"
)


def choose_questions(
    config: LabelConfig, rules: Rules, ledger: Ledger, *, ordinal: bool = False
) -> list[Question]:
    """The questions that the rules ask for, in the config's order."""
    renamed = read_pairs(rules.map_labels)
    if unused := idle_labels(config, renamed):
        ledger.warn(f"--map-label names {listing(map(repr, unused))}, which no vote has.")
    config = renamed_config(config, renamed)
    drawn = [q.name for q in config.questions if q.is_drawn]
    if ordinal and not all(q.needs_regions for q in config.asked):
        config = config.without(dict.fromkeys(drawn, "regions, whose labels form no scale"))
    ledger.not_aggregated = {**config.not_aggregated, **config.side_boxes}
    wanted = _named(config, rules.questions)
    questions = {q.name: with_role(q, "question") if wanted else q for q in config.questions}
    unnamed = [name for name, question in questions.items() if role_of(question) != "note"]
    names = with_parents(wanted or unnamed, questions)
    for name in wanted:
        ledger.not_aggregated.pop(name, None)
    if wanted and (added := sorted(names - set(wanted))):
        ledger.warn(
            f"Also aggregated {listing(added)}, whose answer decides whether, or of what, a "
            "question that you named is asked.",
            names_people=False,
        )
    chosen = [question for name, question in questions.items() if name in names]
    chosen = with_class_order(chosen, rules.class_order, as_listed=ordinal and not config.inferred)
    if ordinal:
        check_scales(chosen)
    return chosen


def without_notes(
    questions: Sequence[Question],
    polls: Mapping[str, Poll | None],
    ledger: Ledger,
    n_annotations: Callable[[], Mapping[TaskId, int]],
) -> list[Question]:
    """Drop the optional text boxes that annotators use only for comments."""
    optional = {q.name: polls[q.name] for q in questions if role_of(q) == "optional"}
    counts = n_annotations() if any(optional.values()) else {}
    for name, poll in optional.items():
        if poll and is_used_as_question(poll, [counts[task] for task in poll.tasks]):
            del ledger.not_aggregated[name]
    return [question for question in questions if question.name not in ledger.not_aggregated]


def _named(config: LabelConfig, wanted: Sequence[str]) -> list[str]:
    """The questions with these names, or that read a control with one."""
    names = [question.name for question in config.questions]
    if all(role_of(q) == "note" and q.name not in wanted for q in config.questions):
        source = "The annotations answer" if config.inferred else "The labeling config has"
        others = {**config.not_aggregated, **config.side_boxes}
        found = listing(f"{name} ({kind})" for name, kind in others.items())
        advice = " If one is such a question, pass --label-config." if config.inferred else ""
        raise InputError(
            f"{source} no question that can be aggregated{', only ' + found if found else ''}. "
            f"These can be: {_SUPPORTED}.{advice}"
        )
    for name in wanted:
        if name not in names and not any(name in q.controls for q in config.questions):
            kind = config.not_aggregated.get(name)
            problem = f"is a control that cannot be aggregated ({kind})" if kind else "is unknown"
            raise InputError(
                f"--question {name} {problem}. Choose from: {listing(names, 50)}.",
                option="--question",
            )
    return [q.name for q in config.questions if {q.name, *q.controls} & set(wanted)]


def is_named(annotator: AnnotatorId | None, name: str) -> bool:
    """Whether ``name``, as an option gives it, is this annotator or their shared login."""
    forms = () if annotator is None else (str(annotator), login_of(annotator))
    return whole_id(name.strip().casefold()) in (whole_id(form.casefold()) for form in forms)


def choose_annotators(
    annotators: Sequence[Any], names: Iterable[str], flag: str, ledger: Ledger
) -> BoolArray:
    """Which of the annotators the option ``flag`` names. A name that fits nobody gets a warning.

    An email that fits nobody raises ``InputError`` where the annotators are Label Studio's users
    or have emails, because the person who is meant may then be among them.
    """
    found = np.zeros(len(annotators), bool)
    for name in names:
        matches = [is_named(annotator, name) for annotator in annotators]
        found |= matches
        if not any(matches):
            known = listing(sorted(map(str, filter(None, annotators)))) or "none"
            problem = f"{flag} {name} matches nobody who has annotated. The annotators are {known}."
            if "@" in name and any(isinstance(a, int) or "@" in str(a) for a in annotators):
                variable = " (and LS_MISC_REVIEWERS)" if flag == "--reviewer" else ""
                raise InputError(
                    f"{problem} Name one of these, as a JSON export holds no emails, or leave out "
                    f"the option{variable}.",
                    option=flag,
                )
            ledger.warn(problem)
    return found


def saved_too_late(
    rows: NDArray[np.void], annotators: Sequence[Any], rules: Rules, ledger: Ledger
) -> tuple[BoolArray, BoolArray]:
    """Which annotations were saved after an ``--exclude-since`` date, by author and by editor.

    An edit counts, because the annotation's earlier answers are gone.
    """
    by_author, by_editor = np.zeros((2, len(rows)), bool)
    for name, moment in rules.cutoffs:
        named = choose_annotators(annotators, [name], "--exclude-since", ledger)
        wrote, edited = named[rows["annotator"]], named[rows["editor"]]
        if (wrote & (rows["updated_at"] == 0)).any():
            raise undated(name)
        is_last = edited | np.array([one is None for one in annotators])[rows["editor"]]
        saved_at = np.where(is_last, rows["updated_at"], rows["created_at"])
        by_author |= wrote & (saved_at >= moment.timestamp())
        by_editor |= edited & (rows["updated_at"] >= moment.timestamp())
    return by_author, by_editor


def undated(name: str) -> InputError:
    """Return the error for ``--exclude-since`` on votes that have no dates."""
    return InputError(
        f"--exclude-since needs to know when {name} voted, and these votes come without dates. "
        "Use a Label Studio export, remove the later votes from the file, or leave out all of "
        "them with --exclude-annotator.",
        option="--exclude-since",
    )
