"""Tables that are one person's each, such as a sheet of ``id,label`` that everybody filled in."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ls_misc.collect.ledger import Ledger
from ls_misc.collect.matching import comparable
from ls_misc.collect.rows import VoteRows
from ls_misc.errors import InputError
from ls_misc.files.pooling.people import one_person_each, several_people
from ls_misc.files.source import Source
from ls_misc.files.tables.columns import read_columns
from ls_misc.files.tables.header import Header, missing_column, read_header
from ls_misc.files.tables.headings import option
from ls_misc.files.tables.table import Table, open_table
from ls_misc.files.tables.votes import table_votes
from ls_misc.polls.columns import Column
from ls_misc.settings import FileOptions

_OUR_COLUMNS = {"label", "confidence", "votes", "status"}


class Sheet(NamedTuple):
    """A table and whose it would be.

    One that ``is_personal`` names no annotator. Its labels are in the header's ``annotators``,
    which stand for questions if they are ``named`` after them.
    """

    table: Table
    owner: str
    is_personal: bool = False
    named: bool = False


def open_sheet(
    source: Source, owner: str, options: FileOptions, questions: Collection[str], *, alone: bool
) -> Sheet:
    """A table without annotators is its owner's, if we were told so or it is one of several."""
    may_be_personal = options.annotator_per_file or not alone
    if options.annotator_column or options.annotator_columns or not may_be_personal:
        return Sheet(open_table(source, options), owner)
    try:
        table = open_table(source, options)
    except InputError as error:
        if options.annotator_per_file:
            return _personal(source, owner, options, questions)
        try:
            sheet = _personal(source, owner, options, questions)
        except InputError:
            hint = "If the file is one person's work, pass --annotator-per-file"
            raise InputError(f"{error}\n{hint}") from None
        if _has_other_votes(sheet.table):
            raise
        return sheet
    has_questions = not set(questions).isdisjoint(table.header.names)
    if table.header.layout == "wide" and (options.annotator_per_file or has_questions):
        return _personal(source, owner, options, questions)
    return Sheet(table, owner)


def _personal(
    source: Source, owner: str, options: FileOptions, questions: Collection[str]
) -> Sheet:
    table = open_table(source, replace(options, layout="wide", label_column=None))
    names = table.header.names
    if _OUR_COLUMNS.issubset(names):
        raise InputError(f"{table.name} holds a consensus, and no votes. Leave it out.")
    # With the column that it lacks, it would be a long table.
    found = read_header([*names, "annotator"], replace(options, layout="long"), table.name)
    others = [at for at in range(len(names)) if at not in (found.task, found.question)]
    named = [at for at in others if names[at] in questions and not options.label_column]
    labels = named or (others if found.label is None else [found.label])
    if not named and len(labels) != 1:
        raise missing_column("label", names, options, table.name, [names[at] for at in others])
    header = Header("wide", names, found.task, question=found.question, annotators=labels)
    return Sheet(replace(table, header=header), owner, is_personal=True, named=bool(named))


def _has_other_votes(table: Table) -> bool:
    """Whether another column has the same labels, so that the table may be a wide one."""
    header = table.header
    rest = [at for at in range(len(header.names)) if at not in (header.task, *header.annotators)]
    labels, *others = read_columns(table, [header.annotators[0], *rest])
    known = set(labels.names) - {""}
    return any(2 * column.holds(known).sum() > (~column.holds([""])).sum() for column in others)


def sheet_votes(sheets: Sequence[Sheet], options: FileOptions, ledger: Ledger) -> list[VoteRows]:
    """The votes of each table, by its owner wherever the table is one person's."""
    try:
        parts = [_read(sheet, options, ledger) for sheet in sheets]
    except InputError as error:
        if len(sheets) < 2 or any(s.is_personal or s.table.header.layout != "wide" for s in sheets):
            raise
        hint = "If each file is a person, name each column of labels with --question."
        raise InputError(f"{error}\n{hint}") from None
    if not (options.task_column or options.match_on):
        _check_same_tasks([sheet.table for sheet in sheets if sheet.is_personal])
    own = {at for at, sheet in enumerate(sheets) if sheet.is_personal or options.annotator_per_file}
    why = "The tables name no annotator" if own else "The tables have the same one annotator"
    if len(sheets) > 1 and not options.annotator_per_file:
        own |= _under_one_name(parts, own)
    _check_one_person_each([(sheets[at].owner, parts[at]) for at in sorted(own)])
    for at in own:
        # A row without an annotator is no vote, and stays so.
        owners = Column.of([name and sheets[at].owner for name in parts[at].annotators.names])
        parts[at] = parts[at]._replace(annotators=owners.take(parts[at].annotators.codes))
    if not (options.layout or options.annotator_columns):
        wide = (at for at, sheet in enumerate(sheets) if sheet.table.header.layout == "wide")
        ledger.warnings += _repeated_columns([parts[at] for at in wide if at not in own])
    if own and not options.annotator_per_file:
        ledger.warnings.append(one_person_each([sheets[at].owner for at in sorted(own)], why))
    return parts


def _read(sheet: Sheet, options: FileOptions, ledger: Ledger) -> VoteRows:
    votes = table_votes(sheet.table, options, ledger)
    if sheet.is_personal:
        somebody = Column([sheet.owner], np.zeros(len(votes.tasks.codes), np.int64))
        questions = votes.annotators if sheet.named else votes.questions
        votes = votes._replace(annotators=somebody, questions=questions)
    if sheet.is_personal or options.match_on:
        tasks = Column.of(list(map(comparable, votes.tasks.names)))
        # Two uploads of the same name may be different files.
        if options.match_on or len(tasks.names) == len(votes.tasks.names):
            return votes._replace(tasks=tasks.take(votes.tasks.codes))
    return votes


def _under_one_name(parts: Sequence[VoteRows], own: Collection[int]) -> set[int]:
    """The tables in which a lone annotator does much the same tasks as in another."""
    names = {at: set(part.annotators.compact().names) - {""} for at, part in enumerate(parts)}
    lone = [at for at, found in names.items() if len(found) == 1 and at not in own]
    # Beside other names, a name that comes again is somebody's corrections.
    if len(set().union(*(names[at] for at in names if at not in own))) > 1:
        return set()
    asked = {at: _asked(parts[at]) for at in lone}
    is_twice = any(not asked[a].isdisjoint(asked[b]) for a, b in combinations(lone, 2))
    return set(lone) if is_twice else set()


def _asked(votes: VoteRows) -> set[tuple[str, str]]:
    cast = votes.select(~votes.labels.holds([""]))
    return set(zip(values_of(cast.tasks), values_of(cast.questions), strict=True))


def values_of(column: Column[str]) -> list[str]:
    return list(map(column.names.__getitem__, column.codes.tolist()))


def _check_one_person_each(parts: Sequence[tuple[str, VoteRows]]) -> None:
    voters: dict[str, dict[tuple[str, str], set[tuple[int, str]]]] = {}
    for at, (owner, votes) in enumerate(parts):
        tasks = voters.setdefault(owner, {})
        columns = (votes.tasks, votes.questions, votes.annotators)
        for task, question, annotator in zip(*map(values_of, columns), strict=True):
            tasks.setdefault((task, question), set()).add((at, annotator))
    for owner, tasks in voters.items():
        if 2 * sum(len(found) > 1 for found in tasks.values()) > len(tasks):
            raise several_people(owner)


def _repeated_columns(parts: Sequence[VoteRows]) -> list[str]:
    """Sheets with a column for each question look just like versions of one wide table."""
    for one, other in combinations(parts, 2):
        columns = sorted({*one.annotators.names} & {*other.annotators.names})
        if columns and not {*one.tasks.names}.isdisjoint({*other.tasks.names} - {""}):
            questions = " ".join(option("question", name) for name in columns)
            return [
                "The tables have the same columns for the same tasks, and the later file counts. "
                f"If each file is a person and each column a question, pass {questions}"
            ]
    return []


def _check_same_tasks(tables: Sequence[Table]) -> None:
    """Refuse ids that stand beside one text here and beside another there."""
    first: dict[tuple[str, str], tuple[str, str]] = {}
    for table in tables:
        header = table.header
        taken = (header.task, header.question, *header.annotators)
        rest = [at for at, name in enumerate(header.names) if name and at not in taken]
        tasks, *columns = read_columns(table, [header.task, *rest])
        tasks_name = header.names[header.task]
        for name, column in zip((header.names[at] for at in rest), columns, strict=True):
            pairs = {t: v for t, v in zip(*map(values_of, (tasks, column)), strict=True) if t}
            # Task data is never missing and seldom recurs, unlike a note or a confidence.
            if not all(pairs.values()) or len(set(pairs.values())) < 0.9 * len(pairs):
                continue
            for task, value in pairs.items():
                text, where = first.setdefault((name, task), (comparable(value), table.name))
                if text != comparable(value):
                    raise InputError(
                        f"Task {task} has one {name!r} in {where} and another in {table.name}.\n"
                        f"If {name!r} is what was labelled, pass {option('match-on', name)}\n"
                        f"If it is each person's own, as a note or a time is, pass "
                        f"{option('task-column', tasks_name)}"
                    )
