"""Set aside the rows that do not vote, and sort the others by question."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ls_misc.collect.ledger import Ledger
from ls_misc.collect.rows.config import likely_questions
from ls_misc.collect.rows.table import DEFAULT_QUESTION, MAX_QUESTIONS, VoteRows, n_used
from ls_misc.collect.scope import is_named
from ls_misc.engine.data import BoolArray
from ls_misc.errors import InputError, TooLargeError
from ls_misc.polls.columns import Column
from ls_misc.questions.config.label_config import LabelConfig
from ls_misc.settings import Rules
from ls_misc.wording import listing


class SortedRows(NamedTuple):
    """The rows that hold a vote.

    Attributes
    ----------
    people
        All the people's rows, which ``by_question`` has again for each question.
    models
        The rows of the annotators that ``--with-model`` names, by question.
    versions
        The names of those annotators.
    is_reviewer
        For each of the annotators' names.
    """

    people: VoteRows
    by_question: Mapping[str, VoteRows]
    models: Mapping[str, VoteRows]
    versions: Sequence[str]
    is_reviewer: BoolArray

    def has_model(self, version: str) -> bool:
        return any(is_named(name, version) for name in self.versions)

    def n_annotators(self) -> Counter[Any]:
        """How many people voted on each task."""
        tasks, annotators, _, _ = self.people
        pairs = set(zip(tasks.codes.tolist(), annotators.codes.tolist(), strict=True))
        return Counter(tasks.names[task] for task, _ in pairs)


def sort_rows(
    rows: VoteRows, config: LabelConfig | None, rules: Rules, ledger: Ledger, blank: str | None = ""
) -> SortedRows:
    """Sort the rows that vote by question, and enter the people's other rows in the ledger."""

    def without(rows: VoteRows, out: BoolArray, reason: str) -> VoteRows:
        ledger.leave_out(reason, int(out.sum()))
        return rows.select(~out)

    names = rows.annotators.names
    is_model = _are_named(names, rules.with_models)[rows.annotators.codes]
    rows, predicted = rows.select(~is_model), rows.select(is_model)
    ledger.annotations = len(rows.tasks.codes)
    rows = without(rows, _abstentions(rows, config, rules, blank), "no label")
    ledger.unlabelled_tasks = ledger.tasks - n_used(rows.tasks)
    rows = without(rows, rows.annotators.holds([blank]), "no annotator")
    is_excluded = _are_named(names, rules.exclude_annotators)[rows.annotators.codes]
    rows = without(rows, is_excluded, "excluded annotator")
    answered = predicted.select(~_abstentions(predicted, config, rules, blank))
    return SortedRows(
        rows,
        _by_question(rows, config, rules),
        _by_question(answered, config, rules),
        list(map(str, predicted.annotators.compact().names)),
        _are_named(names, rules.reviewers),
    )


def _are_named(annotators: Sequence[Any], names: Iterable[str]) -> BoolArray:
    found = np.zeros(len(annotators), bool)
    for name in names:
        found |= [is_named(annotator, name) for annotator in annotators]
    return found


def _abstentions(
    rows: VoteRows, config: LabelConfig | None, rules: Rules, blank: str | None
) -> BoolArray:
    """Which rows cast no vote. An empty cell of a multiple choice is a vote for no option."""
    empty = rows.labels.holds([blank])
    questions = config.questions if config else ()
    multiple = [q.name for q in questions if q.choices and q.choices.is_multiple]
    if not (multiple and empty.any()):
        return empty
    if _unnamed_question(config, rules, rows.select(~empty)) in multiple:
        multiple.append("")
    return empty & (rows.annotators.holds([blank]) | ~rows.questions.holds(multiple))


def _unnamed_question(config: LabelConfig | None, rules: Rules, rows: VoteRows) -> str:
    """The question that rows answer when they name none."""
    if config is None or not rows.questions.holds([""]).any():
        return DEFAULT_QUESTION
    names = [question.name for question in config.questions]
    wanted = rules.questions or [question.name for question in likely_questions(config.questions)]
    if len(wanted) != 1 or wanted[0] not in names:
        raise InputError(
            "The table does not say which question its labels answer. Add a question column, or "
            f"name one with --question: {listing(names, 50) or 'the labeling config has none'}.",
            option="--question",
        )
    return wanted[0]


def _by_question(rows: VoteRows, config: LabelConfig | None, rules: Rules) -> dict[str, VoteRows]:
    if not len(rows.tasks.codes):
        return {}
    unnamed = _unnamed_question(config, rules, rows)
    names = Column.of([name or unnamed for name in rows.questions.names])
    if len(names.names) == 1:
        return {names.names[0]: rows}
    if len(names.names) > MAX_QUESTIONS:
        raise TooLargeError(
            f"The question column has {len(names.names):,} different values, and the limit is "
            f"{MAX_QUESTIONS:,}. If it holds each task's text, rename it."
        )
    asked = names.take(rows.questions.codes)
    return {name: rows.select(asked.holds([name])) for name in sorted(asked.compact().names)}
