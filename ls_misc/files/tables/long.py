"""The votes in a table with a row for each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from ls_misc.collect.ledger import Ledger
from ls_misc.collect.rows.table import VoteRows
from ls_misc.engine.data import BoolArray
from ls_misc.errors import InputError
from ls_misc.files.tables import repeats, role_checks, ticks
from ls_misc.files.tables.columns import emptied, read_columns
from ls_misc.files.tables.header import missing_column
from ls_misc.files.tables.headings import fold, names_a_task, option
from ls_misc.files.tables.labels import blanked
from ls_misc.files.tables.nested import RESHAPE, cannot_hold, nested_columns
from ls_misc.files.tables.statuses import void_rows
from ls_misc.files.tables.table import Table
from ls_misc.polls.columns import Column
from ls_misc.settings import FileOptions

# These may also head a figure beside the labels, such as a confidence.
_SCORES = ("score", "grade", "judgment", "judgement", "decision")


def long_votes(table: Table, options: FileOptions, ledger: Ledger) -> VoteRows:
    """A vote for each row. Those without a label or an annotator are kept, with ``""``."""
    header = table.header
    positions = [header.task, header.annotator, header.label, header.question]
    needed = max(at for at in positions if at is not None) + 1
    votes = VoteRows(*read_columns(table, positions, min_cells=needed))
    rest = _OtherColumns(table, positions)
    if not (options.task_column or options.match_on):
        has_both = ~(votes.tasks.holds([""]) | votes.annotators.holds([""]))
        role_checks.check_tasks(table, votes.select(has_both), partial(rest.on, has_both))
    if classes := [header.names[at] for at in header.class_columns]:
        boxes = {name: blanked(rest.columns.pop(name), options.no_votes) for name in classes}
        votes = votes._replace(labels=ticks.named_group(table.name, boxes))
    elif header.label is None:
        votes = votes._replace(labels=_guess_labels(table, votes, rest, options, ledger))
    no_task = votes.tasks.holds([""])
    table.check_tasks(no_task & ~votes.labels.holds([""]))

    is_void = void_rows(table, ~no_task, ledger)
    # With its annotator, an empty label could be a vote for none of a multiple choice.
    no_vote = votes.labels.holds([*options.no_votes, *([""] if table.has_nulls else [])])
    votes = votes._replace(
        annotators=emptied(votes.annotators, no_vote), labels=emptied(votes.labels, no_vote)
    )

    is_vote = ~(no_task | is_void | votes.labels.holds([""]) | votes.annotators.holds([""]))
    voted = votes.select(is_vote)
    _check_one_vote_each(table, voted)
    if options.layout != "long":
        role_checks.check_no_regions(table, voted, partial(rest.on, is_vote))
    if not repeats.are_corrections(voted):
        others = rest.on(is_vote)
        name = repeats.question_column(others, voted.tasks, voted.annotators)
        if name and header.question is None:
            ledger.warn(repeats.question_warning(table.name, name))
            votes = votes._replace(questions=rest.columns[name])
        elif options.layout != "long":
            raise _too_many_repeats(table, voted, others)
    elif header.label is not None:
        heading = header.names[header.label]
        role_checks.check_labels(table, heading, voted, partial(rest.on, is_vote), options)
    return votes.select(~(no_task | is_void))


class _OtherColumns:
    """The columns without a role, which are read only if something is amiss."""

    def __init__(self, table: Table, taken: Sequence[int | None]) -> None:
        self._table = table
        self._positions = [at for at in range(len(table.header.names)) if at not in taken]

    @cached_property
    def columns(self) -> dict[str, Column[str]]:
        names = [self._table.header.names[at] for at in self._positions]
        columns = read_columns(self._table, self._positions) if names else []
        return {name: column for name, column in zip(names, columns, strict=True) if name}

    def on(self, rows: BoolArray) -> dict[str, Column[str]]:
        return {name: c.take(np.flatnonzero(rows)) for name, c in self.columns.items()}


def _guess_labels(
    table: Table, votes: VoteRows, rest: _OtherColumns, options: FileOptions, ledger: Ledger
) -> Column[str]:
    """The labels of a table in which no column has a usual heading for them.

    They are the one column of scores, or the columns of 0 and 1, if annotators differ in nothing
    else. Raises ``InputError`` otherwise.
    """
    is_complete = ~(votes.tasks.holds([""]) | votes.annotators.holds([""]))
    tasks, annotators, _, questions = votes.select(is_complete)
    columns = {name: blanked(c, options.no_votes) for name, c in rest.on(is_complete).items()}
    n_rows, n_pairs = len(tasks.codes), repeats.n_distinct(tasks, annotators, questions)
    # A column of questions has most of its values for each task and annotator.
    asked = [
        name
        for name in repeats.distinguishing_columns(columns, tasks, annotators, questions)
        if repeats.holds_words(columns[name])
        and n_rows > 0.6 * n_pairs * repeats.n_distinct(columns[name])
    ]
    nested = nested_columns(columns)
    varying = [
        name
        for name, column in columns.items()
        if name not in asked
        and repeats.varies_within(column, tasks)
        and not _is_bookkeeping(name, column, tasks, annotators)
    ]
    if len(varying) == 1 and fold(varying[0]) in _SCORES:
        return rest.columns.pop(varying[0])

    boxes = ticks.tick_columns(columns)
    if len(boxes) > 1 and varying and set(varying) <= set(boxes):
        ticks.check_one_group(table.name, boxes)
        ledger.warn(ticks.one_choice_warning(table.name, boxes))
        return ticks.as_lists({n: blanked(rest.columns[n], options.no_votes) for n in boxes})
    ticks.check_stray_cells(table, {n: blanked(rest.columns[n], options.no_votes) for n in varying})
    is_explained = asked or n_rows < 1.1 * n_pairs
    likely = [
        name
        for name in varying
        if is_explained
        and name not in nested
        and repeats.n_distinct(columns[name]) <= max(n_rows / 2, 5)
    ]
    if not likely and (answers := [name for name in varying if name in nested]):
        raise InputError(f"{table.name}: {cannot_hold(answers)}", hint=RESHAPE)
    raise missing_column("label", table.header.names, options, table.name, likely)


def _is_bookkeeping(
    heading: str, column: Column[str], tasks: Column[str], annotators: Column[str]
) -> bool:
    """Whether a column holds the task's text, numbers the rows, or describes the annotator."""
    n_rows = len(column.codes)
    if n_rows < 5 * repeats.n_distinct(annotators):
        return False
    values = column.compact().names
    is_text = names_a_task(heading) and len(values) >= repeats.n_distinct(tasks)
    numbers_rows = len(values) == n_rows and all(map(str.isdecimal, values))
    return is_text or numbers_rows or not repeats.varies_within(column, annotators)


def _too_many_repeats(table: Table, votes: VoteRows, rest: Mapping[str, Column[str]]) -> InputError:
    """The error for rows that repeat a task and an annotator, with each option that may explain."""
    tasks, annotators, _, questions = votes
    keys = repeats.distinguishing_columns(rest, tasks, annotators, questions)
    asked = [name for name in keys if repeats.could_be_questions(rest[name], tasks)]
    asked = asked if table.header.question is None else []
    finer = [
        name
        for name in keys
        if not repeats.varies_within(tasks, rest[name])
        and repeats.varies_within(annotators, rest[name])
    ]
    fixes = [f"If {n!r} names the task, pass {option('task-column', n)}" for n in finer] + [
        f"If {n!r} names the question, pass {option('question-column', n)}" for n in asked
    ]
    fixes = fixes or [
        "If the rows are the ticks of a multiple choice, put them in one cell, as in red;blue. "
        "If several columns make up the task, join them in one."
    ]
    names = table.header.names
    problem = (
        f"{table.name}: too many rows repeat a task ({names[table.header.task]!r}) and an "
        "annotator with another label to be taken for corrections."
    )
    corrections = "Only if each row does replace the one before it, pass --layout long"
    return InputError(problem, hint="\n".join([*fixes, corrections]))


def _check_one_vote_each(table: Table, votes: VoteRows) -> None:
    if all("," in name for name in votes.annotators.compact().names):
        labels = votes.labels.compact().names
        is_listed = labels and all("," in label for label in labels)
        if is_listed and not repeats.varies_within(votes.annotators, votes.tasks):
            raise InputError(
                f"{table.name}: each row lists several annotators and their labels. Reshape it to "
                "a row for each vote."
            )
