"""Build the polls of rows, alone or beside the votes of tasks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, compress, repeat
from typing import Any

import numpy as np

from ls_misc.collect.chosen_models import check_not_ours
from ls_misc.collect.gathered import Gathered
from ls_misc.collect.ledger import Ledger
from ls_misc.collect.lookalikes import lookalike_warnings, non_person_warnings, retyped_ids
from ls_misc.collect.lost_votes import LostVote
from ls_misc.collect.polls import Polls
from ls_misc.collect.rows.cells import parse_label, respelled_labels
from ls_misc.collect.rows.config import config_for_rows, inferred_config
from ls_misc.collect.rows.sorting import SortedRows, sort_rows
from ls_misc.collect.rows.table import VoteRows, counted, n_used
from ls_misc.collect.scope import choose_annotators, choose_questions, is_named
from ls_misc.engine.data import BoolArray
from ls_misc.errors import InputError
from ls_misc.polls.columns import Column
from ls_misc.polls.poll import Item, Poll
from ls_misc.questions.base import Question, UnusableAnswerError
from ls_misc.questions.config.label_config import LabelConfig
from ls_misc.settings import Rules
from ls_misc.wording import listing, shortened


def collect_rows(
    rows: VoteRows,
    config: LabelConfig | None,
    rules: Rules,
    ledger: Ledger,
    *,
    ordinal: bool = False,
    blank: str | None = "",
) -> Polls:
    """The polls of these rows. ``blank`` is an empty cell.

    Without a config, every question is a choice.
    """
    names = rows.annotators.names
    _check_models(rows.annotators, rules)
    choose_annotators(names, rules.reviewers, "--reviewer", ledger)
    excluded = choose_annotators(names, rules.exclude_annotators, "--exclude-annotator", ledger)
    ledger.tasks = n_used(rows.tasks)
    votes = sort_rows(rows, config, rules, ledger, blank)
    if not votes.by_question:
        return Polls([], {}, ledger)

    asked = votes.by_question
    config = config_for_rows(config, asked) if config else inferred_config(asked, rules)
    questions = choose_questions(config, rules, ledger, ordinal=ordinal)
    polls = _gather(votes, questions, ledger).count(questions, votes.versions, ledger)
    n_items = sum(len(poll.items.names) for poll in polls.by_question.values())
    if len(polls.by_question) == ledger.tasks == n_items > 1:
        ledger.warn(
            "Each task has a question of its own, so nothing is learnt across tasks. If the "
            "question column holds the task's text, rename it."
        )
    ledger.warn(*lookalike_warnings("annotators", votes.people.annotators.compact().names))
    ledger.warn(*non_person_warnings(compress(names, ~(votes.is_reviewer | excluded))))
    ledger.warn(*lookalike_warnings("tasks", retyped_ids(rows.tasks.names)))
    return polls


def add_rows(
    votes: Gathered, rows: SortedRows, questions: Sequence[Question], ledger: Ledger
) -> Gathered:
    """Join rows to the ``votes`` of tasks, which stand where an annotator has both."""
    answered: list[Question] = []
    for question in (q for q in questions if q.name in {*rows.by_question, *rows.models}):
        if question.needs_regions or question.per_item:
            raise InputError(
                f"A table cannot answer {question.name!r}, which is about parts of a task. "
                "Aggregate the exports without it."
            )
        poll = votes.polls[question.name]
        if (choices := question.choices) and choices.menu and poll:
            # The options come from the tasks' data, which a row lacks.
            offered: list[Any] = [*choices.options, *chain(*poll.offered.values())]
            offered += chain(*map(choices.labels, poll.answers.names))
            answered.append(replace(choices, options=list(dict.fromkeys(offered))))
        else:
            answered.append(question)
    for name in rows.by_question.keys() - {question.name for question in questions}:
        n_rows = len(rows.by_question[name].tasks.codes)
        ledger.leave_out("row on a question that is not aggregated", n_rows)
    return _gather(rows, answered, ledger).followed_by(votes, ledger)


def _check_models(annotators: Column[Any], rules: Rules) -> None:
    """Refuse a ``--with-model`` that fits nobody, which would let a model pass for a person."""
    check_not_ours(versions := rules.with_models)
    names = annotators.compact().names if versions else []
    if absent := [v for v in versions if not any(is_named(name, v) for name in names)]:
        raise InputError(
            f"--with-model {listing(absent)} is not among the annotators, who are "
            f"{listing(sorted(map(str, names)), 30)}. Name one of these, or add the model's table.",
            option="--with-model",
        )
    models = [name for name in names if any(is_named(name, version) for version in versions)]
    if models and len(models) == len(names):
        raise InputError(
            "--with-model names every annotator. Add the people's votes.", option="--with-model"
        )
    people = *rules.exclude_annotators, *rules.reviewers
    if both := [name for name in models if any(is_named(name, person) for person in people)]:
        raise InputError(
            f"--with-model makes {listing(both)} a model, but --exclude-annotator and --reviewer "
            "are for people. Give only one of these options for a name.",
            option="--with-model",
        )


def _gather(rows: SortedRows, questions: Sequence[Question], ledger: Ledger) -> Gathered:
    """Read each question's labels. Only the people's unusable ones are entered in the ledger."""
    polls, lost, models, faults = {}, {}, {}, dict.fromkeys(rows.versions, 0)
    for question in questions:
        name = question.name
        if own := rows.by_question.get(name):
            votes, unknown = _read_labels(question, own, ledger)
            ledger.warn(*respelled_labels(question, counted(own.labels), "the labels"))
            polls[name] = _poll(votes, rows.is_reviewer, ledger)
            lost[name] = _lost_votes(own, unknown, rows.is_reviewer) if unknown else []
        if own := rows.models.get(name):
            versions = Column(list(map(str, own.annotators.names)), own.annotators.codes)
            votes, _ = _read_labels(question, own._replace(annotators=versions), Ledger())
            ledger.warn(*respelled_labels(question, counted(own.labels), "the models' labels"))
            for code in versions.codes[votes.labels.holds([None])].tolist():
                faults[versions.names[code]] += 1
            if poll := _poll(votes, np.zeros(len(versions.names), bool), Ledger()):
                models[name] = poll
    return Gathered(polls, lost, models, faults, rows.n_annotators)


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


def _poll(rows: VoteRows, reviewers: BoolArray, ledger: Ledger) -> Poll | None:
    """Build the poll from rows whose labels have been read. A label of ``None`` is no vote."""
    rows = rows.select(~rows.labels.holds([None]))
    if not len(rows.tasks.codes):
        return None
    tasks = rows.tasks.sorted()
    # Calling Item itself would run Python code for each task.
    names = map(partial(tuple.__new__, Item), zip(tasks.names, repeat(None)))
    items: Column[Item] = Column(list(names), tasks.codes)
    is_review = reviewers[rows.annotators.codes]
    poll = Poll.build(items, rows.annotators, rows.labels, is_ground_truth=is_review, in_order=True)
    ledger.leave_out("replaced by the annotator's later row", len(items.codes) - len(poll))
    return poll


def _read_labels(
    question: Question, rows: VoteRows, ledger: Ledger
) -> tuple[VoteRows, dict[str, Sequence[str]]]:
    """The rows with an answer or ``None`` for each label, and each cell's unknown labels."""
    labels = rows.labels.compact()
    answers, refused, unknown = [], [], {}
    for text, count in counted(labels):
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
        ledger.warn(
            f"Question {question.name!r} does not offer {listing(sorted(refused))}, so those "
            "votes are left out."
        )
    if not question.to_name:
        shown = {x for answer in answers if answer is not None for x in question.labels_of(answer)}
        ledger.warn(*lookalike_warnings("labels", shown))
    return rows._replace(labels=Column.of(answers).take(labels.codes)), unknown
