"""Read several tables as one, in which a table that is one person's has its owner's name."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ls_misc.collect.ledger import Ledger
from ls_misc.collect.matching import TaskIndex, comparable, shared_logins
from ls_misc.collect.rows.table import VoteRows, with_whole_ids
from ls_misc.errors import InputError
from ls_misc.files.pooling.lost_ids import check_ids, check_no_errors, lost_ids
from ls_misc.files.pooling.people import check_one_person, one_person_each
from ls_misc.files.tables.columns import joined, read_columns
from ls_misc.files.tables.headings import names_a_person, option
from ls_misc.files.tables.labels import mark_warnings
from ls_misc.files.tables.long import long_votes
from ls_misc.files.tables.repeats import n_distinct
from ls_misc.files.tables.role_checks import check_no_region_cells
from ls_misc.files.tables.table import Table
from ls_misc.files.tables.wide import wide_votes
from ls_misc.polls.columns import Column
from ls_misc.questions.spelling import plain, whole_id
from ls_misc.settings import FileOptions


def read_tables(tables: Sequence[Table], options: FileOptions, ledger: Ledger) -> list[VoteRows]:
    """The votes of each table."""
    if not (options.layout or options.annotator_columns):
        for table in tables:
            check_no_region_cells(table)
        _check_different_columns([table for table in tables if table.header.layout == "wide"])
    parts = with_whole_ids([_read(table, options, ledger) for table in tables], ledger)
    personal = [at for at, table in enumerate(tables) if table.header.layout == "personal"]
    if not (options.task_column or options.match_on):
        _check_same_tasks([tables[at] for at in personal])

    everyone = list(range(len(tables)))
    if options.annotator_per_file:
        by_owner = everyone
    else:
        by_owner = sorted(personal + _with_shared_login(parts, set(everyone) - set(personal)))
    for owner in dict.fromkeys(tables[at].owner for at in by_owner):
        own = (at for at in by_owner if tables[at].owner == owner)
        check_one_person(owner, ((item, (at, who)) for at in own for who, item in _work(parts[at])))
    for at in by_owner:
        # A row without an annotator is no vote, and stays so.
        annotators = parts[at].annotators
        owners = Column.of([tables[at].owner if name else "" for name in annotators.names])
        parts[at] = parts[at]._replace(annotators=owners.take(annotators.codes))
    if by_owner and not options.annotator_per_file:
        why = "name no annotator" if personal else "have the same one annotator"
        owners_named = [tables[at].owner for at in by_owner]
        ledger.warn(one_person_each(owners_named, f"The tables {why}"))
    return parts


def pool_rows(parts: Sequence[VoteRows]) -> VoteRows:
    """The rows of all the tables. A later table may correct an earlier one, but not most of it."""
    if len(parts) == 1:
        return parts[0]
    rows = VoteRows(*map(joined, zip(*parts, strict=True)))
    sizes = [len(part.tasks.codes) for part in parts]
    files = Column([""] * len(parts), np.repeat(np.arange(len(parts)), sizes))
    votes = np.flatnonzero(~(rows.labels.holds([""]) | rows.annotators.holds([""])))
    tasks, annotators, labels, questions, files = (c.take(votes) for c in (*rows, files))
    labels = Column.of(list(map(plain, labels.names))).take(labels.codes)
    keys = (tasks, annotators, questions)
    n_keys = n_distinct(*keys)
    n_changes = min(n_distinct(*keys, labels), n_distinct(*keys, files)) - n_keys
    if n_changes > max(2, n_keys / 3):
        raise InputError(
            f"The tables give {n_changes:,} of {n_keys:,} votes again with another label, which is "
            "too many for corrections. If they answer different questions or hold different "
            "tasks, aggregate them separately. If one replaces another, leave the older one out. "
            "If each file is a person, name each column of labels with --question.",
            option="--question",
        )
    return rows


def _read(table: Table, options: FileOptions, ledger: Ledger) -> VoteRows:
    read = long_votes if table.header.layout == "long" else wide_votes
    try:
        rows = read(table, options, ledger)
    except InputError:
        check_ids(table)  # Lost ids look like rows that repeat a task.
        raise
    if any(lost_ids(column.names) for column in (rows.tasks, rows.annotators, rows.questions)):
        check_ids(table)
    check_no_errors(table.name, rows.labels)
    ledger.warn(*mark_warnings(table.name, rows.labels))
    if table.header.layout == "personal" or options.match_on:
        tasks = Column.of(list(map(comparable, rows.tasks.names)))
        # Two uploads of the same name may be different files.
        if options.match_on or len(tasks.names) == len(rows.tasks.names):
            return rows._replace(tasks=tasks.take(rows.tasks.codes))
    return rows


def _values(column: Column[str]) -> list[str]:
    return list(map(column.names.__getitem__, column.codes.tolist()))


def _work(rows: VoteRows) -> list[tuple[str, tuple[str, str]]]:
    """The annotator of each vote, with its task and question."""
    votes = rows.select(~(rows.labels.holds([""]) | rows.annotators.holds([""])))
    items = zip(_values(votes.tasks), _values(votes.questions), strict=True)
    return list(zip(_values(votes.annotators), items, strict=True))


def _with_shared_login(parts: Sequence[VoteRows], positions: set[int]) -> list[int]:
    """Those of the tables that are different people's, though they all have one annotator."""
    names = {name for at in positions for name in parts[at].annotators.compact().names} - {""}
    # Among other names, a name that comes again is somebody's corrections.
    if len(positions) < 2 or len(names) > 1:
        return []
    return list(positions) if shared_logins([_work(parts[at]) for at in positions]) else []


def _check_different_columns(tables: Sequence[Table]) -> None:
    """Refuse wide tables with the same columns and tasks, unless the headings are people's.

    They could be versions of one table, or each person's answers with a column for each question.
    """
    for pair in combinations(tables, 2):
        one, other = (table.header for table in pair)
        if sorted(one.names) != sorted(other.names) or any(map(names_a_person, one.names)):
            continue
        ours, theirs = (
            {*map(whole_id, read_columns(t, [t.header.task])[0].names)} - {""} for t in pair
        )
        if 2 * len(ours & theirs) > min(len(ours), len(theirs)):
            raise InputError(
                f"{pair[0].name} and {pair[1].name} have the same columns for the same tasks.",
                hint="If each file is a person, pass --annotator-per-file\n"
                "For several questions, also name each column of labels with --question.\n"
                "If the columns are annotators and the later file corrects the earlier, name them "
                "with --annotator-columns.",
                option="--annotator-per-file",
            )


def _check_same_tasks(tables: Sequence[Table]) -> None:
    """Refuse an id that has one text in one person's table, and another text in another's."""
    indexes: dict[str, TaskIndex[tuple[str, str]]] = {}
    for table in tables:
        header = table.header
        taken = (header.task, header.question, *header.label_columns)
        rest = [at for at, name in enumerate(header.names) if name and at not in taken]
        tasks, *columns = map(_values, read_columns(table, [header.task, *rest]))
        for name, column in zip((header.names[at] for at in rest), columns, strict=True):
            texts = {
                whole_id(t): comparable(text) for t, text in zip(tasks, column, strict=True) if t
            }
            # Task data is never missing and seldom recurs, unlike a note or a confidence.
            if not all(texts.values()) or len(set(texts.values())) < 0.9 * len(texts):
                continue
            index = indexes.setdefault(name, TaskIndex())
            for task, text in texts.items():
                index.add(task, {}, (text, table.name))
                first_text, first_table = index.named(task)[0]
                if text != first_text:
                    raise InputError(
                        f"Task {task} has one {name!r} in {first_table} and another in "
                        f"{table.name}.",
                        hint=f"If {name!r} is what was labelled, pass {option('match-on', name)}\n"
                        "If it is each person's own, as a note or a time is, pass "
                        + option("task-column", header.names[header.task]),
                    )
