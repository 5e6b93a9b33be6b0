"""Turn (task, annotator, label) rows into a poll for each question, a column at a time.

``sort_rows`` sets aside the rows that do not vote, and sorts the others by question. Alone, they
go on through ``collect_rows``. Beside exports, ``add_rows`` joins them to the tasks' votes.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, compress, repeat
from typing import Any, NamedTuple

import numpy as np

from ls_misc.collect.chosen_models import check_not_ours
from ls_misc.collect.gathered import Gathered
from ls_misc.collect.ledger import Ledger
from ls_misc.collect.lookalikes import lookalike_warnings, non_person_warnings, retyped_ids
from ls_misc.collect.lost_votes import LostVote
from ls_misc.collect.polls import Polls
from ls_misc.collect.respelling import named_labels
from ls_misc.collect.scope import choose_annotators, choose_questions, is_named
from ls_misc.engine.data import BoolArray
from ls_misc.errors import InputError, TooLargeError
from ls_misc.polls.columns import Column
from ls_misc.polls.poll import Answer, Item, Poll
from ls_misc.questions.base import Question, UnusableAnswerError
from ls_misc.questions.config.label_config import LabelConfig
from ls_misc.questions.kinds.multiple_choice import MultipleChoice
from ls_misc.questions.kinds.option_question import OptionQuestion
from ls_misc.questions.kinds.single_choice import SingleChoice
from ls_misc.questions.notes import role_of
from ls_misc.questions.options import as_path, show_label
from ls_misc.questions.renaming import read_pairs
from ls_misc.questions.spelling import respelled_ids, respelling_warnings, standing_labels
from ls_misc.settings import Rules
from ls_misc.wording import listing, shortened

DEFAULT_QUESTION = "label"
MAX_QUESTIONS = 500
# One label, or the ticks of a multiple choice.
_Cell = str | tuple[str, ...]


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


def with_whole_ids(parts: Sequence[VoteRows], ledger: Ledger) -> list[VoteRows]:
    """The rows, in which a task or an annotator that is both ``1`` and ``1.0`` is ``1``."""
    tasks = _with_whole_ids([part.tasks for part in parts], "the task ids", ledger)
    people = _with_whole_ids([part.annotators for part in parts], "the annotators' ids", ledger)
    return [
        part._replace(tasks=own_tasks, annotators=own_people)
        for part, own_tasks, own_people in zip(parts, tasks, people, strict=True)
    ]


def _with_whole_ids(columns: list[Column[Any]], what: str, ledger: Ledger) -> list[Column[Any]]:
    names = [name for column in columns for name in column.names if isinstance(name, str) and name]
    if not (whole := respelled_ids(names)):
        return columns
    counts = Counter[tuple[str, str]]()
    for column in columns:
        counts.update({(name, whole[name]): n for name, n in _counted(column) if name in whole})
    ledger.warn(*respelling_warnings(what, counts))
    return [Column.of([whole.get(name, name) for name in c.names]).take(c.codes) for c in columns]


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
    ledger.tasks = _n_used(rows.tasks)
    votes = sort_rows(rows, config, rules, ledger, blank)
    if not votes.by_question:
        return Polls([], {}, ledger)

    config = _for_rows(config, votes.by_question) if config else _infer(votes.by_question, rules)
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
    ledger.unlabelled_tasks = ledger.tasks - _n_used(rows.tasks)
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


def with_labels_of(config: LabelConfig, rows: SortedRows) -> LabelConfig:
    """A config that was inferred from exports, with the labels and lists that only rows have."""
    questions = list(config.questions)
    for at, question in enumerate(questions):
        if (choices := question.choices) and question.name in rows.by_question:
            cells = list(_counted(rows.by_question[question.name].labels))
            has_lists = any(isinstance(cell, tuple) for cell, _ in cells)
            if has_lists and not (choices.is_multiple or choices.nested):
                # Nobody in the exports happened to tick two options.
                choices = questions[at] = MultipleChoice(
                    name=choices.name,
                    to_name=choices.to_name,
                    per_item=choices.per_item,
                    options=choices.options,
                )
            unknown = Counter[str]()
            for cell, count in cells:
                unknown.update(dict.fromkeys(_unknown_labels(choices, cell), count))
            known = {show_label(option): option for option in choices.options}
            standing = standing_labels({**dict.fromkeys(known, 0), **unknown}, known)
            new = set(map(choices.label_for, standing - known.keys()))
            if new and choices.options:
                questions[at] = replace(choices, options=sorted({*choices.options, *new}))
    return replace(config, questions=questions)


def likely_questions(questions: Sequence[Question]) -> Sequence[Question]:
    """The questions that a column of labels may answer, if the table does not name one.

    Classes and numbers come before text, and text before notes and regions.
    """
    whole = [question for question in questions if not question.needs_regions]
    plain = [question for question in whole if question.is_plain]
    return plain or [q for q in whole if role_of(q) == "question"] or whole or questions


def parse_label(question: Question, label: _Cell) -> Answer | None:
    """The vote in a cell. Raises ``UnusableAnswerError`` if the question does not take it."""
    if isinstance(label, str):
        return question.parse(label)
    if (choices := question.choices) and choices.is_multiple and not choices.nested:
        return choices.read_value(list(map(choices.as_offered, label)))
    return question.parse("; ".join(label))


def respelled_labels(
    question: Question, cells: Iterable[tuple[_Cell, int]], what: str
) -> list[str]:
    """A warning that counts the labels, in cells with their counts, that spell an option anew."""
    counts = Counter[tuple[str, str]]()
    if choices := question.choices:
        for cell, count in cells:
            for text in _texts_in(choices, cell):
                if (option := choices.as_offered(text)).strip() != text.strip():
                    counts[text, option] += count
    return respelling_warnings(f"{what} for {question.name!r}", counts)


def _texts_in(question: OptionQuestion, cell: _Cell) -> Sequence[str]:
    """The labels in a cell, as they were typed."""
    if isinstance(cell, tuple):
        return cell
    is_one = question.stored_form(question.as_offered(cell)) is not None
    if is_one or not (question.nested or question.is_multiple):
        return [cell]
    return [text.strip() for text in cell.split(";")]


def _unknown_labels(question: OptionQuestion, cell: _Cell) -> list[str]:
    """The labels in a cell that the question does not offer."""
    texts = (question.as_offered(text) for text in _texts_in(question, cell) if text)
    return [text for text in texts if question.stored_form(question.label_for(text)) is None]


def _are_named(annotators: Sequence[Any], names: Iterable[str]) -> BoolArray:
    found = np.zeros(len(annotators), bool)
    for name in names:
        found |= [is_named(annotator, name) for annotator in annotators]
    return found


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
            ledger.warn(*respelled_labels(question, _counted(own.labels), "the labels"))
            polls[name] = _poll(votes, rows.is_reviewer, ledger)
            lost[name] = _lost_votes(own, unknown, rows.is_reviewer) if unknown else []
        if own := rows.models.get(name):
            versions = Column(list(map(str, own.annotators.names)), own.annotators.codes)
            votes, _ = _read_labels(question, own._replace(annotators=versions), Ledger())
            ledger.warn(*respelled_labels(question, _counted(own.labels), "the models' labels"))
            for code in versions.codes[votes.labels.holds([None])].tolist():
                faults[versions.names[code]] += 1
            if poll := _poll(votes, np.zeros(len(versions.names), bool), Ledger()):
                models[name] = poll
    return Gathered(polls, lost, models, faults, rows.n_annotators)


def _counted(column: Column[Any]) -> Iterator[tuple[Any, int]]:
    """Each value in the column, with the number of its rows."""
    used = column.compact()
    return zip(used.names, np.bincount(used.codes).tolist(), strict=True)


def _n_used(column: Column[Any]) -> int:
    return int(np.count_nonzero(np.bincount(column.codes)))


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


def _infer(asked: Mapping[str, VoteRows], rules: Rules) -> LabelConfig:
    """A choice for each question, whose options are the labels in its rows."""
    questions: list[Question] = []
    renamed = read_pairs(rules.map_labels)
    named = named_labels(rules)
    for name, rows in asked.items():
        cells = list(_counted(rows.labels)) if name in (rules.questions or asked) else []
        counts = Counter[str]()
        for cell, count in cells:
            for label in as_path(cell):
                counts[label] += count
        labels = standing_labels(counts, named)
        if any(isinstance(cell, tuple) for cell, _ in cells):
            options = SingleChoice.of_labels(name, labels).options
            questions.append(MultipleChoice(name=name, options=options))
            continue
        # A scale may have a step that nobody chose.
        is_scale = {renamed.get(label, label) for label in labels} <= set(rules.class_order)
        steps = rules.class_order if is_scale else ()
        questions.append(SingleChoice.of_labels(name, [*labels, *steps]))
    return LabelConfig(questions, inferred=True)


def _for_rows(config: LabelConfig, asked: Mapping[str, VoteRows]) -> LabelConfig:
    """The config, without the questions that the rows do not or cannot answer."""
    config = config.repeated_for(asked)
    known = {question.name for question in config.questions} | {*config.not_aggregated}
    lost = dict.fromkeys(sorted(asked.keys() - known), "not in the labeling config")
    for question in config.questions:
        if question.name not in asked:
            lost[question.name] = "not in the table"
        elif question.per_item or (question.variables and question.has_classes):
            lost[question.name] = "needs task data, which a table lacks"
    return config.without(lost)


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
    for text, count in _counted(labels):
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
