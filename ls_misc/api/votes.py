"""Turn a caller's rows or data frame into a poll, and remember the labels as they were given."""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from ls_misc.collect.content import Origin, takes_content, with_content
from ls_misc.collect.ledger import Ledger
from ls_misc.collect.polls import Polls
from ls_misc.collect.rows.polls import collect_rows
from ls_misc.collect.rows.table import DEFAULT_QUESTION, VoteRows, with_whole_ids
from ls_misc.errors import InputError
from ls_misc.polls.columns import Column
from ls_misc.polls.poll import GOLD
from ls_misc.questions.config.label_config import LabelConfig
from ls_misc.questions.kinds.number import Number, usable_number
from ls_misc.questions.spelling import id_spellings
from ls_misc.settings import ContentMode, Rules
from ls_misc.wording import listing, plural

# A tuple is hashable, and so is one label.
_LIST_TYPES = (list, set, np.ndarray)
_HEADINGS = (("task",), ("annotator", "worker"), ("label",))

_Row = tuple[Any, Any, Any]


class CallerVotes(NamedTuple):
    """The poll, and the label behind each of its texts."""

    polls: Polls
    labels: Mapping[str, Any]


def read_given(
    votes: Any, gold: Any, class_order: Sequence[Hashable], models: Any, *, numbers: bool
) -> CallerVotes:
    """Check the arguments of :func:`ls_misc.aggregate`, and make one poll of them."""
    rows = [_checked_row(number, row) for number, row in enumerate(_rows_of(votes), 1)]
    if all(label is None for _, _, label in rows):
        raise InputError("There are no votes to aggregate.")
    ledger = Ledger()
    truth = [] if gold is None else _gold_rows(gold, rows, ledger)
    tasks, annotators, labels = zip(*rows, *truth, strict=True)
    config: LabelConfig | None = None
    given: Mapping[str, Any] = {}
    cells: Column[Any]
    if numbers:
        cells = Column.of(list(map(_number_cell, labels)))
        config = LabelConfig([Number(name=DEFAULT_QUESTION)], inferred=True)
    elif any(isinstance(label, _LIST_TYPES) for label in labels):
        lists = list(map(_as_list, tasks, labels))
        given = _by_text(label for ticked in lists for label in ticked or ())
        text_of = {label: text for text, label in given.items()}
        cells = Column.of([None if one is None else tuple(map(text_of.get, one)) for one in lists])
    else:
        found = Column.of(labels)
        given = _by_text(label for label in found.names if label is not None)
        cells = Column([None if one is None else str(one) for one in found.names], found.codes)
    if "" in given:
        ledger.warn(
            "Empty text is counted as a label. If it is no vote, make it None.", names_people=False
        )
    rules = Rules(
        class_order=[str(label) for label in class_order],
        reviewers=[row[1] for row in truth[:1]],
        with_models=models,
    )
    unnamed = Column([""], 0 * cells.codes)
    table = VoteRows(Column.of(tasks), Column.of(annotators), cells, unnamed)
    (table,) = with_whole_ids([table], ledger)
    polls = collect_rows(table, config, rules, ledger, blank=None)
    if truth:
        ledger.annotations -= len(truth)
        ledger.gold_answers[DEFAULT_QUESTION] = len(truth)
    return CallerVotes(polls, {**{str(label): label for label in class_order}, **given})


def with_given_content(
    polls: Polls, votes: Any, texts: Any, content: ContentMode | None, method: str
) -> Polls:
    """The polls with the caller's ``texts``, or else with those in the frame of ``votes``."""
    rules = Rules(content=content, content_field=None if texts is None else "texts")
    if texts is None and "text" in getattr(votes, "columns", ()):
        texts = dict(zip(votes["task"].to_list(), votes["text"].to_list(), strict=True))
    if texts is None and content == "correct":
        raise InputError('content="correct" needs texts, or a frame with the column "text".')
    if texts is None or (mode := rules.content_under(method)) == "off":
        return polls
    if hasattr(texts, "columns") or not hasattr(texts, "items"):
        raise InputError(
            "texts gives a text or a list of numbers for each task: a dict, or a series such as "
            'frame.set_index("task")["text"].'
        )
    origin = Origin(field=rules.content_field or "text", is_named=bool(rules.content_field))
    voted = {task for poll in polls.by_question.values() for task in poll.tasks}
    named = ((_as_voted(task, voted), value) for task, value in texts.items())
    data = [(task, {origin.field: value}) for task, value in named if task in voted]
    if not data:
        raise InputError("texts names no task that has a vote. Give it the votes' own task ids.")
    origins = {question.name: origin for question in polls.questions if takes_content(question)}
    return with_content(polls, origins, lambda: data, mode)


def _rows_of(votes: Any) -> Iterable[Any]:
    if isinstance(votes, str | PathLike) or not isinstance(votes, Iterable):
        raise InputError(
            "The votes are (task, annotator, label) rows or a data frame. For a file or a project, "
            "call ls_misc.read."
        )
    frame: Any = votes
    if not hasattr(frame, "columns"):
        return votes
    headings = list(frame.columns)
    found = [[heading for heading in headings if heading in names] for names in _HEADINGS]
    if any(len(matches) != 1 for matches in found):
        raise InputError(
            "A data frame needs one column each named task, annotator (or worker) and label, and "
            f"this one has {listing(headings) or 'none'}. Rename them with frame.rename, or use "
            "frame.melt if each annotator has a column."
        )
    if "question" in headings:
        _check_one_question(frame["task"].to_list(), frame["question"].to_list())
    return zip(*(frame[heading].to_list() for (heading,) in found), strict=True)


def _check_one_question(tasks: Sequence[Any], questions: Sequence[Any]) -> None:
    """Refuse several questions on one task. A column that holds each task's text is accepted."""
    asked = set(zip(map(str, tasks), map(str, questions), strict=True))
    if len(asked) > len({task for task, _ in asked}):
        raise InputError(
            "The question column asks several questions of one task. Aggregate each on its own, "
            'as in: for question, votes in frame.groupby("question").'
        )


def _checked_row(number: int, row: Sequence[Any]) -> _Row:
    try:
        task, annotator, label = () if isinstance(row, str | Mapping) else row
        is_list = isinstance(label, _LIST_TYPES)
        hash((task, annotator, tuple(label) if is_list else label))
    except (TypeError, ValueError):
        raise InputError(
            f"Vote {number} is not a (task, annotator, label) row of hashable values. Only the "
            "label may be a list, for a multiple choice."
        ) from None
    if _is_missing(task) or _is_missing(annotator):
        raise InputError(f"Vote {number} has no task or no annotator. Fill it in, or drop the row.")
    return task, annotator, label if is_list or not _is_missing(label) else None


def _is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA has no truth value.
        return True


def _gold_rows(gold: Any, votes: Sequence[_Row], ledger: Ledger) -> list[_Row]:
    """Return the gold labels as rows, which are then read like a reviewer's."""
    malformed = InputError(
        "gold gives a label for each of some tasks: a dict, or a series such as "
        'frame.set_index("task")["label"].'
    )
    if hasattr(gold, "columns") or not hasattr(gold, "items"):
        raise malformed
    try:
        rows = [_checked_row(0, (task, GOLD, label)) for task, label in gold.items()]
    except InputError:
        raise malformed from None
    voted = {task for task, _, label in votes if label is not None}
    rows = [(_as_voted(task, voted), who, label) for task, who, label in rows if label is not None]
    if len({(task, str(label)) for task, _, label in rows}) > len({row[0] for row in rows}):
        raise InputError("gold gives some task two different labels. Keep one for each task.")
    if unknown := [repr(task) for task, _, _ in rows if task not in voted]:
        problem = f"gold names {plural(len(unknown), 'task')} with no vote: {listing(unknown, 3)}."
        if len(unknown) == len(rows):
            raise InputError(f"{problem} Give it the votes' own task ids, of the same type.")
        ledger.warn(problem)
    return list({row[0]: row for row in rows if row[0] in voted}.values())


def _as_voted(task: Any, voted: Container[Any]) -> Any:
    """The task's id as the votes spell it, which may be ``"1"`` for ``"1.0"``."""
    spellings = id_spellings(task) if isinstance(task, str) else ()
    return next((name for name in spellings if name in voted), task)


def _number_cell(label: Any) -> str | None:
    if label is None:
        return None
    if (number := usable_number(str(label))) is None:
        raise InputError(
            f"The label {label!r} is not a number that can be used. Make it None, or leave out "
            "numbers=True."
        )
    return repr(number)


def _as_list(task: Any, label: Any) -> list[Any] | None:
    if label is None:
        return None
    if not isinstance(label, _LIST_TYPES):
        raise InputError(
            f"Some labels are lists, and {label!r} on task {task!r} is not. For a multiple choice, "
            f"make every label a list, such as [{label!r}]."
        )
    ticked = label.tolist() if isinstance(label, np.ndarray) else list(label)
    if any(map(_is_missing, ticked)):
        raise InputError(
            f"A list of labels on task {task!r} has a missing value. Use [] for nothing ticked, "
            "and None in place of the list for no vote."
        )
    return ticked


def _by_text(labels: Iterable[Any]) -> dict[str, Any]:
    """Return each distinct label under its text."""
    distinct = dict.fromkeys(labels)
    given = {str(label): label for label in distinct}
    if len(given) < len(distinct):
        raise InputError("Two labels read the same as text, as 1 and '1' do. Give them one type.")
    return given
