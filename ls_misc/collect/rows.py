"""Turn (task, annotator, label) rows into a poll for each question, a column at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, repeat
from typing import Any, NamedTuple

import numpy as np

from ls_misc.collect.chosen_models import check_not_ours, choose_models
from ls_misc.collect.ledger import Ledger, Polls
from ls_misc.collect.lookalikes import lookalike_warnings, non_person_warnings, retyped_ids
from ls_misc.collect.lost_votes import LostVote
from ls_misc.collect.scope import choose_annotators, choose_questions, is_named, without_notes
from ls_misc.engine.data import BoolArray
from ls_misc.errors import InputError, TooLargeError
from ls_misc.polls.columns import Column
from ls_misc.polls.poll import Answer, Item, Poll
from ls_misc.questions.base import Question, UnusableAnswerError
from ls_misc.questions.config.label_config import LabelConfig
from ls_misc.questions.kinds.fused import FusedQuestion
from ls_misc.questions.kinds.multiple_choice import MultipleChoice
from ls_misc.questions.kinds.ranking import Ranker
from ls_misc.questions.kinds.single_choice import SingleChoice
from ls_misc.questions.options import as_path
from ls_misc.questions.regions.per_region import PerRegion
from ls_misc.questions.renaming import read_pairs
from ls_misc.settings import Rules
from ls_misc.wording import listing, shortened

DEFAULT_QUESTION = "label"
MAX_QUESTIONS = 500


class VoteRows(NamedTuple):
    """An entry for each row, in order. Ids are anything, and questions are text.

    A label is text too, or a tuple of texts for the ticks of a multiple choice.
    """

    tasks: Column[Any]
    annotators: Column[Any]
    labels: Column[Any]
    questions: Column[Any]

    def select(self, keep: BoolArray) -> VoteRows:
        if keep.all():
            return self
        return VoteRows(*(Column(column.names, column.codes[keep]) for column in self))


def collect_rows(
    rows: VoteRows,
    config: LabelConfig | None,
    rules: Rules,
    ledger: Ledger,
    *,
    ordinal: bool = False,
    blank: str | None = "",
) -> Polls:
    """Without a config, every question is a choice. ``blank`` is an empty cell."""

    def without(rows: VoteRows, out: BoolArray, reason: str) -> VoteRows:
        ledger.leave_out(reason, int(out.sum()))
        return rows.select(~out)

    ledger.tasks, is_model = _n_used(rows.tasks), _by_models(rows.annotators, rules)
    rows, predicted = rows.select(~is_model), rows.select(is_model)
    ledger.annotations = len(rows.tasks.codes)
    rows = without(rows, _abstentions(rows, config, rules, blank), "no label")
    ledger.unlabelled_tasks = ledger.tasks - _n_used(rows.tasks)
    rows = without(rows, rows.annotators.holds([blank]), "no annotator")
    names = rows.annotators.names
    reviewers = choose_annotators(names, rules.reviewers, "--reviewer", ledger)
    excluded = choose_annotators(names, rules.exclude_annotators, "--exclude-annotator", ledger)
    rows = without(rows, excluded[rows.annotators.codes], "excluded annotator")
    if not len(rows.tasks.codes):
        return Polls([], {}, ledger)

    unnamed = _unnamed_question(config, rules, rows)
    asked = _by_question(rows, unnamed)
    config = _for_rows(config, asked) if config else _infer(asked, rules)
    questions = choose_questions(config, rules, ledger, ordinal=ordinal)
    found = {q.name: _poll(q, asked[q.name], reviewers, ledger) for q in questions}
    questions = without_notes(questions, found, ledger, partial(_n_annotators, rows))
    found = {question.name: found[question.name] for question in questions}
    polls = Polls.counted(questions, found, ledger)
    n_items = sum(len(poll.items.names) for poll in polls.by_question.values())
    if len(polls.by_question) == ledger.tasks == n_items > 1:
        ledger.warnings.append(
            "Each task has a question of its own, so nothing is learnt across tasks. If the "
            "question column holds the task's text, rename it."
        )
    ledger.warnings += lookalike_warnings("annotators", rows.annotators.compact().names)
    ledger.warnings += non_person_warnings(compress(names, ~(reviewers | excluded)))
    ledger.warnings += lookalike_warnings("tasks", retyped_ids(rows.tasks.names))
    if not rules.with_models:
        return polls
    answered = predicted.select(~_abstentions(predicted, config, rules, blank))
    versions = map(str, predicted.annotators.compact().names)
    return _with_models(polls, dict.fromkeys(versions, 0), _by_question(answered, unnamed))


def _by_models(annotators: Column[Any], rules: Rules) -> BoolArray:
    """Which rows are a model's. A name that fits nobody would let a model pass for a person."""
    check_not_ours(versions := rules.with_models)
    names = annotators.compact().names if versions else []
    if absent := [v for v in versions if not any(is_named(name, v) for name in names)]:
        raise InputError(
            f"--with-model {listing(absent)} is not among the annotators, who are "
            f"{listing(sorted(map(str, names)), 30)}. Name one of these, or add the model's table."
        )
    models = [name for name in names if any(is_named(name, version) for version in versions)]
    if models and len(models) == len(names):
        raise InputError("--with-model names every annotator. Add the people's votes.")
    people = *rules.exclude_annotators, *rules.reviewers
    if both := [name for name in models if any(is_named(name, person) for person in people)]:
        raise InputError(
            f"--with-model makes {listing(both)} a model, but --exclude-annotator and --reviewer "
            "are for people. Give only one of these options for a name."
        )
    return annotators.holds(models)


def _with_models(polls: Polls, faults: dict[str, int], asked: Mapping[str, VoteRows]) -> Polls:
    """``faults`` has a zero for each version. The ledger stays the people's."""
    models = {}
    for question in (question for question in polls.questions if question.name in asked):
        rows, nobody = asked[question.name], Ledger()
        labels = rows.labels.compact()
        answers = Column.of(_read_labels(question, labels, nobody)[0]).take(labels.codes)
        versions = Column(list(map(str, rows.annotators.names)), rows.annotators.codes)
        unusable = answers.holds([None])
        for code in versions.codes[unusable].tolist():
            faults[versions.names[code]] += 1
        votes = rows._replace(annotators=versions, labels=answers).select(~unusable)
        if poll := _poll_of(votes, np.zeros(len(versions.names), bool), nobody):
            models[question.name] = poll
    return choose_models(replace(polls, models=models, model_faults=faults), faults)


def _n_used(column: Column[Any]) -> int:
    return int(np.count_nonzero(np.bincount(column.codes)))


def _n_annotators(rows: VoteRows) -> Counter[Any]:
    pairs = set(zip(rows.tasks.codes.tolist(), rows.annotators.codes.tolist(), strict=True))
    return Counter(rows.tasks.names[task] for task, _ in pairs)


def _abstentions(
    rows: VoteRows, config: LabelConfig | None, rules: Rules, blank: str | None
) -> BoolArray:
    """The rows without a label, but for those in which somebody ticked nothing."""
    empty = rows.labels.holds([blank])
    multiple = [q.name for q in config.questions if isinstance(q, MultipleChoice)] if config else []
    if not multiple:
        return empty
    if _unnamed_question(config, rules, rows.select(~empty)) in multiple:
        multiple.append("")
    return empty & (rows.annotators.holds([blank]) | ~rows.questions.holds(multiple))


def _unnamed_question(config: LabelConfig | None, rules: Rules, rows: VoteRows) -> str:
    """The question that rows answer when they name none."""
    if config is None or not rows.questions.holds([""]).any():
        return DEFAULT_QUESTION
    names = [question.name for question in config.questions]
    # A table's labels are taken for classes or numbers before anything else.
    plain = [q.name for q in config.questions if not isinstance(q, FusedQuestion | PerRegion)]
    wanted = rules.questions or plain or [question.name for question in config.asked]
    if len(wanted) != 1 or wanted[0] not in names:
        raise InputError(
            "The table does not say which question its labels answer. Add a question column, or "
            f"name one with --question: {listing(names, 50) or 'the labeling config has none'}."
        )
    return wanted[0]


def _by_question(rows: VoteRows, unnamed: str) -> dict[str, VoteRows]:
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


def _infer(asked: Mapping[str, VoteRows], rules: Rules) -> LabelConfig:
    questions: list[Question] = []
    renamed = read_pairs(rules.map_labels)
    for name, rows in asked.items():
        labels = rows.labels.compact().names if name in (rules.questions or asked) else []
        if any(isinstance(label, tuple) for label in labels):
            ticks = (tick for label in labels for tick in as_path(label))
            options = SingleChoice.of_labels(name, ticks).options
            questions.append(MultipleChoice(name=name, options=options))
            continue
        # A scale may have a step that nobody chose.
        is_scale = {renamed.get(label, label) for label in labels} <= set(rules.class_order)
        steps = rules.class_order if is_scale else ()
        questions.append(SingleChoice.of_labels(name, [*labels, *steps]))
    return LabelConfig(questions, inferred=True)


def _for_rows(config: LabelConfig, asked: Mapping[str, VoteRows]) -> LabelConfig:
    config = config.repeated_for(asked)
    known = {question.name for question in config.questions} | {*config.not_aggregated}
    lost = dict.fromkeys(sorted(asked.keys() - known), "not in the labeling config")
    for question in config.questions:
        if question.name not in asked:
            lost[question.name] = "not in the table"
        elif question.per_item or (question.variables and not isinstance(question, Ranker)):
            lost[question.name] = "needs task data, which a table lacks"
    return config.without(lost)


def _poll(question: Question, rows: VoteRows, reviewers: BoolArray, ledger: Ledger) -> Poll | None:
    labels = rows.labels.compact()
    read, unknown = _read_labels(question, labels, ledger)
    answers = Column.of(read).take(labels.codes)
    votes = rows._replace(labels=answers).select(~answers.holds([None]))
    poll = _poll_of(votes, reviewers, ledger)
    if unknown:
        ledger.lose(question, poll, _lost_votes(rows, unknown, reviewers))
    return poll


def _lost_votes(
    rows: VoteRows, unknown: Mapping[str, Sequence[str]], reviewers: BoolArray
) -> list[LostVote]:
    """The rows with an unknown label, unless the annotator has a later one for the task."""
    tasks, annotators, labels, _ = rows
    cells = tasks.codes.astype(np.int64) * len(annotators.names) + annotators.codes
    last = len(cells) - 1 - np.unique(cells[::-1], return_index=True)[1]
    lost = last[labels.holds(unknown)[last]]
    return [
        LostVote(tasks.names[task], annotators.names[who], unknown[labels.names[x]], reviewers[who])
        for task, who, x in zip(*(column.codes[lost] for column in rows[:3]), strict=True)
    ]


def _poll_of(rows: VoteRows, reviewers: BoolArray, ledger: Ledger) -> Poll | None:
    if not len(rows.tasks.codes):
        return None
    # Calling Item itself would run Python code for each task.
    names = map(partial(tuple.__new__, Item), zip(rows.tasks.names, repeat(None)))
    items: Column[Item] = Column(list(names), rows.tasks.codes)
    poll = Poll.build(
        items, rows.annotators, rows.labels, is_ground_truth=reviewers[rows.annotators.codes]
    )
    ledger.leave_out("replaced by the annotator's later row", len(items.codes) - len(poll))
    return poll


def parse_label(question: Question, label: str | tuple[str, ...]) -> Answer | None:
    if isinstance(label, str):
        return question.parse(label)
    if isinstance(question, MultipleChoice) and not question.nested:
        return question.read_value(list(map(question.as_offered, label)))
    return question.parse("; ".join(label))


def _read_labels(
    question: Question, labels: Column[str], ledger: Ledger
) -> tuple[list[Answer | None], dict[str, Sequence[str]]]:
    """The answer for each of the column's names, if it is a vote, and the labels not offered."""
    answers, refused, unknown = [], [], {}
    for text, count in zip(labels.names, np.bincount(labels.codes).tolist(), strict=True):
        try:
            answers.append(parse_label(question, text))
            ledger.leave_out("no label", count if answers[-1] is None else 0)
        except UnusableAnswerError as error:
            answers.append(error.remainder)
            ledger.leave_out(error.reason, count)
            if error.labels:
                unknown[text] = error.labels
            else:
                refused.append(repr(shortened(text)))
    if refused:
        ledger.warnings.append(
            f"Question {question.name!r} does not offer {listing(sorted(refused))}, so those "
            "votes are left out."
        )
    if not question.to_name:
        shown = {question.show(answer) for answer in answers if answer is not None}
        ledger.warnings += lookalike_warnings("labels", shown)
    return answers, unknown
