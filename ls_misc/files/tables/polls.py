"""From the text in tables to a poll for each question, without a record for each vote."""

from collections.abc import Iterator, Mapping

import numpy as np

from ls_misc.engine.data import BoolArray
from ls_misc.errors import InputError, TooLargeError
from ls_misc.files.cells import typed_value
from ls_misc.files.label_config import without
from ls_misc.files.limits import MAX_QUESTIONS
from ls_misc.files.lookalikes import lookalike_warnings, retyped_ids
from ls_misc.files.tables.columns import compact, counted, holds, n_used
from ls_misc.files.tables.votes import TableVotes
from ls_misc.polls.poll import Answer, Column, Item, Poll
from ls_misc.questions.base import Question, UnusableAnswerError
from ls_misc.questions.config.parse import LabelConfig
from ls_misc.questions.kinds.multiple_choice import MultipleChoice
from ls_misc.questions.kinds.single_choice import SingleChoice
from ls_misc.records.tasks import AnnotatorId
from ls_misc.settings import Rules
from ls_misc.tally.collect import Polls
from ls_misc.tally.ledger import Ledger
from ls_misc.tally.scope import choose_annotators, choose_questions
from ls_misc.wording import listing

DEFAULT_QUESTION = "label"


def collect_table(
    votes: TableVotes, config: LabelConfig | None, rules: Rules, ledger: Ledger, *, ordinal: bool
) -> Polls:
    """What ``collect`` is to tasks. Without a config, every question is a single choice."""
    ledger.tasks, ledger.annotations = n_used(votes.tasks), len(votes.tasks.codes)
    votes = _leave_out(votes, _abstentions(votes, config, rules), "no label", ledger)
    ledger.unlabelled_tasks = ledger.tasks - n_used(votes.tasks)
    votes = _leave_out(votes, holds(votes.annotators), "no annotator", ledger)
    names = votes.annotators.names
    reviewers = choose_annotators(names, rules.reviewers, "--reviewer", ledger)
    excluded = choose_annotators(names, rules.exclude_annotators, "--exclude-annotator", ledger)
    votes = _leave_out(votes, excluded[votes.annotators.codes], "excluded annotator", ledger)
    if not len(votes.tasks.codes):
        return Polls([], {}, ledger)

    by_question = _by_question(votes, _unnamed_question(config, rules, votes))
    config = _for_table(config, by_question) if config else _infer(by_question, rules)
    ledger.not_aggregated = dict(config.not_aggregated)
    questions = choose_questions(config, rules, ledger, ordinal=ordinal)
    polls = {
        q.name: poll
        for q in questions
        if (poll := _poll(q, by_question[q.name], reviewers, ledger))
    }
    ledger.votes = sum(map(len, polls.values()))
    ledger.annotators = len({name for poll in polls.values() for name in poll.annotators.names})
    ledger.warnings += _doubts(votes, polls, ledger)
    return Polls(questions, polls, ledger)


def _doubts(votes: TableVotes, polls: Mapping[str, Poll], ledger: Ledger) -> Iterator[str]:
    if ledger.annotators == 1:
        yield "Every vote is by one annotator, so there is nothing to compare."
    elif polls and all(len(poll) == len(poll.items.names) for poll in polls.values()):
        yield (
            "No task has two votes, so there is nothing to compare. If the task column only "
            "numbers the rows, name the right one with --task-column."
        )
    if len(polls) == ledger.tasks == sum(len(poll.items.names) for poll in polls.values()) > 1:
        yield (
            "Each task has a question of its own, so nothing is learnt across tasks. If the "
            "question column holds the task's text, rename it."
        )
    yield from lookalike_warnings("annotators", _used(votes.annotators))
    yield from lookalike_warnings("tasks", retyped_ids(votes.tasks.names))


def _abstentions(votes: TableVotes, config: LabelConfig | None, rules: Rules) -> BoolArray:
    """The rows without a label, but for those in which somebody ticked nothing."""
    empty = holds(votes.labels)
    multiple = [q.name for q in config.questions if isinstance(q, MultipleChoice)] if config else []
    if not multiple:
        return empty
    if _unnamed_question(config, rules, votes.select(~empty)) in multiple:
        multiple.append("")
    return empty & (holds(votes.annotators) | ~holds(votes.questions, multiple))


def _leave_out(votes: TableVotes, out: BoolArray, reason: str, ledger: Ledger) -> TableVotes:
    ledger.leave_out(reason, int(out.sum()))
    return votes.select(~out)


def _unnamed_question(config: LabelConfig | None, rules: Rules, votes: TableVotes) -> str:
    """The question that rows answer when they name none."""
    if config is None or not holds(votes.questions).any():
        return DEFAULT_QUESTION
    names = [question.name for question in config.questions]
    wanted = rules.questions or names
    if len(wanted) != 1 or wanted[0] not in names:
        raise InputError(
            "The table does not say which question its labels answer. Add a question column, or "
            f"name one with --question: {listing(names, 50) or 'the labeling config has none'}."
        )
    return wanted[0]


def _by_question(votes: TableVotes, unnamed: str) -> dict[str, TableVotes]:
    names = Column.of([name or unnamed for name in votes.questions.names])
    if len(names.names) == 1:
        return {names.names[0]: votes}
    if len(names.names) > MAX_QUESTIONS:
        raise TooLargeError(
            f"The question column has {len(names.names):,} different values, and the limit is "
            f"{MAX_QUESTIONS:,}. If it holds each task's text, rename it."
        )
    asked = names.take(votes.questions.codes)
    return {name: votes.select(asked.codes == code) for name, code, _ in counted(asked)}


def _infer(by_question: Mapping[str, TableVotes], rules: Rules) -> LabelConfig:
    questions = []
    for name, votes in by_question.items():
        labels = _used(votes.labels) if name in (rules.questions or by_question) else []
        # A scale may have a step that nobody chose.
        if set(labels) <= set(rules.class_order):
            labels = list(rules.class_order)
        questions.append(SingleChoice.of_labels(name, labels, Rules()))
    return LabelConfig(questions, inferred=True)


def _for_table(config: LabelConfig, by_question: Mapping[str, TableVotes]) -> LabelConfig:
    known = {question.name for question in config.questions} | {*config.not_aggregated}
    lost = dict.fromkeys(sorted(by_question.keys() - known), "not in the labeling config")
    for question in config.questions:
        if question.name not in by_question:
            lost[question.name] = "not in the table"
        elif question.per_item or question.variables:
            lost[question.name] = "needs task data, which a table lacks"
    return without(config, lost)


def _poll(
    question: Question, votes: TableVotes, reviewers: BoolArray, ledger: Ledger
) -> Poll | None:
    answer_of = _read_labels(question, votes.labels, ledger)
    answers = Column.of(answer_of)
    votes = votes.select(np.array([answer is not None for answer in answer_of])[votes.labels.codes])
    if not len(votes.tasks.codes):
        return None
    tasks = compact(votes.tasks)
    poll = Poll.build(
        Column(list(map(Item, tasks.names)), tasks.codes),
        Column[AnnotatorId](votes.annotators.names, votes.annotators.codes),
        answers.take(votes.labels.codes),
        is_gold=reviewers[votes.annotators.codes],
    )
    ledger.leave_out("replaced by the annotator's later row", len(tasks.codes) - len(poll))
    return poll


def _read_labels(question: Question, labels: Column[str], ledger: Ledger) -> list[Answer | None]:
    """The answer for each of the column's names, or ``None`` for one that is not a vote."""
    answers: list[Answer | None] = [None] * len(labels.names)
    refused = []
    for text, code, count in counted(labels):
        try:
            answers[code] = question.read(typed_value(text, question))
            ledger.leave_out("no label", count if answers[code] is None else 0)
        except UnusableAnswerError as error:
            answers[code] = error.remainder
            ledger.leave_out(error.reason, count)
            refused.append(repr(text))
    if refused:
        ledger.warnings.append(
            f"Question {question.name!r} does not offer {listing(refused)}, so those votes are "
            "left out."
        )
    if not question.to_name:
        ledger.warnings += lookalike_warnings("labels", _used(labels))
    return answers


def _used(column: Column[str]) -> list[str]:
    return [name for name, _, _ in counted(column)]
