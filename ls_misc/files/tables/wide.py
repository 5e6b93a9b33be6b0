"""The votes in a table with a column for each annotator."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Mapping

import numpy as np

from ls_misc.collect.ledger import Ledger
from ls_misc.collect.rows import VoteRows
from ls_misc.errors import InputError
from ls_misc.files.tables import repeats
from ls_misc.files.tables.columns import joined, read_columns
from ls_misc.files.tables.fellows import find_fellows
from ls_misc.files.tables.headings import in_series, names_a_summary, option
from ls_misc.files.tables.labels import blanked
from ls_misc.files.tables.long import question_note
from ls_misc.files.tables.table import Table
from ls_misc.polls.columns import Column
from ls_misc.settings import FileOptions
from ls_misc.wording import listing

logger = logging.getLogger(__name__)


def wide_votes(table: Table, options: FileOptions, ledger: Ledger) -> VoteRows:
    header = table.header
    others = [at for at in range(len(header.names)) if at not in (header.task, header.question)]
    tasks, questions, *cells = read_columns(table, [header.task, header.question, *others])
    filled = [
        (header.names[at], column)
        for at, column in zip(others, cells, strict=True)
        if not column.holds(["", *options.no_votes]).all()
    ]
    columns = {name: blanked(column, options.no_votes) for name, column in filled}
    _check_last_row(table, tasks)
    is_stated = bool(header.annotators) or options.layout == "wide"
    has_task = np.flatnonzero(~tasks.holds([""]))
    is_repeated = repeats.n_distinct(tasks.take(has_task), questions.take(has_task)) < len(has_task)

    if header.annotators:
        names = [header.names[at] for at in header.annotators if header.names[at] in columns]
    else:
        try:
            names = find_fellows(
                table.name,
                columns,
                any_labels=is_stated,
                any_kind=bool(options.label_config or options.label_separator),
            )
        except InputError:
            if is_repeated:
                raise _repeated_task(table, tasks, questions, columns) from None
            raise
    _check_headings(table, names, [name for name, _ in filled])

    rest = {name: column for name, column in columns.items() if name not in names}
    if is_repeated and header.question is None and (name := _question_column(tasks, rest)):
        ledger.warnings.append(question_note(table, name))
        questions, is_repeated = rest.pop(name), False
    votes = _stacked(table, tasks, questions, {name: columns[name] for name in names})
    if is_repeated and not (
        is_stated and repeats.are_corrections(votes.labels, *votes[:2], votes.questions)
    ):
        raise _repeated_task(table, tasks, questions, columns)
    if rest and not header.annotators:
        ledger.warnings.append(
            f"{table.name}: these columns do not look like annotators, and were left out: "
            f"{listing(map(repr, rest))}. If one is, name all who vote with --annotator-columns."
        )
    if not header.annotators or options.annotator_columns:
        logger.info("%s: the annotators are %s", table.name, listing(names, 20))
    return votes


def _stacked(
    table: Table, tasks: Column[str], questions: Column[str], columns: Mapping[str, Column[str]]
) -> VoteRows:
    rows = [np.flatnonzero(~column.holds([""])) for column in columns.values()]
    row = np.concatenate(rows)
    table.check_tasks(tasks.holds([""]) & (np.bincount(row, minlength=len(tasks.codes)) > 0))
    return VoteRows(
        tasks.take(row),
        Column(list(columns), np.repeat(np.arange(len(columns)), [len(r) for r in rows])),
        joined([column.take(r) for column, r in zip(columns.values(), rows, strict=True)]),
        questions.take(row),
    )


def _check_headings(table: Table, names: list[str], every: list[str]) -> None:
    if not names:
        raise InputError(f"{table.name} has no votes: no annotator's column holds a label.")
    if twice := [name for name, n in Counter(every).items() if n > 1 and name in names]:
        raise InputError(f"{table.name} has several columns named {twice[0]!r}. Rename one.")


def _check_last_row(table: Table, tasks: Column[str]) -> None:
    """Below numbered tasks, a spreadsheet often has a total or a mean."""
    if words := [name for name in tasks.names if name[:1].isalpha()]:
        is_alone = len(words) < sum(map(str.isdecimal, tasks.names))
        if is_alone and all(map(names_a_summary, words)):
            where = table.where(int(tasks.holds(words).argmax()))
            raise InputError(f"{where}, {words[0]!r}, sums up the tasks above it. Remove it.")


def _question_column(tasks: Column[str], rest: Mapping[str, Column[str]]) -> str | None:
    rows = np.flatnonzero(~tasks.holds([""]))
    found = [
        name
        for name in _telling_apart(rest, tasks)
        if repeats.could_be_questions(column := rest[name].take(rows), tasks.take(rows))
        and repeats.is_worded(column)
    ]
    return found[0] if len(found) == 1 else None


def _telling_apart(columns: Mapping[str, Column[str]], *keys: Column[str]) -> list[str]:
    rows = np.flatnonzero(~keys[0].holds([""]))
    cut = {name: column.take(rows) for name, column in columns.items()}
    return repeats.telling_apart(cut, *(key.take(rows) for key in keys))


def _repeated_task(
    table: Table, tasks: Column[str], questions: Column[str], columns: Mapping[str, Column[str]]
) -> InputError:
    """A long table with unusual headings looks wide, until a task comes twice."""
    repeated = ~tasks.holds([""])
    repeated[np.unique(repeats.key_of(tasks, questions), return_index=True)[1]] = False
    index = int(repeated.argmax())
    telling = _telling_apart(columns, tasks, questions)
    if len(columns) == 2 and len(telling) == 1 and not in_series(columns):
        (label,) = columns.keys() - telling
        roles = f"{option('annotator-column', telling[0])} {option('label-column', label)}"
        advice = f"If {telling[0]!r} names the annotator, pass {roles}"
    else:
        advice = (
            "If each row is one vote, name its columns with --annotator-column and --label-column. "
            "If each annotator has a column, give each row a task of its own, or name what tells "
            "the rows apart with --task-column or --question-column."
        )
    return InputError(
        f"{table.where(index)} repeats task {tasks.names[tasks.codes[index]]!r}, and the header "
        f"({listing(table.header.names)}) does not say why. {advice}"
    )
