"""The votes in a long or a wide table, as columns of text."""

from __future__ import annotations

import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from ls_misc.engine.data import BoolArray
from ls_misc.errors import InputError
from ls_misc.files.tables.columns import joined, read_columns
from ls_misc.files.tables.header import fold
from ls_misc.files.tables.table import Table
from ls_misc.polls.poll import Column
from ls_misc.settings import FileOptions
from ls_misc.tally.ledger import Ledger
from ls_misc.tally.rows import VoteRows
from ls_misc.wording import listing

logger = logging.getLogger(__name__)

# Headings that never name an annotator in a wide table. The empty one is among them.
_NOT_ANNOTATORS = re.compile(
    "id|text|sentence|content|image|url|notes?|comments?|prediction"
    "|(gold|(ground)?truth|true|correct|expected|predicted|consensus|majority|final)?"
    "(label|answer|class)?"
)
_MISSING_MARKS = {"NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A"}


def table_votes(table: Table, options: FileOptions, ledger: Ledger) -> VoteRows:
    """Read a table. Rows without a label or an annotator are still there, with ``""``."""
    if table.header.layout == "long":
        return _long(table)
    return _wide(table, ledger, trusted=options.layout == "wide")


def pool(parts: Sequence[VoteRows]) -> VoteRows:
    """The votes of several tables, one after the other."""
    return VoteRows(*(joined(columns) for columns in zip(*parts, strict=True)))


def _long(table: Table) -> VoteRows:
    header = table.header
    positions = [header.task, header.annotator, header.label, header.question]
    needed = max(at for at in positions if at is not None) + 1
    votes = VoteRows(*read_columns(table, positions, min_cells=needed))
    no_task, no_label = votes.tasks.holds([""]), votes.labels.holds([""])
    _check_tasks(table, no_task & ~no_label)
    return votes.select(~no_task)


def _wide(table: Table, ledger: Ledger, *, trusted: bool) -> VoteRows:
    header = table.header
    others = [at for at in range(len(header.names)) if at not in (header.task, header.question)]
    tasks, questions, *cells = read_columns(table, [header.task, header.question, *others])
    if not trusted:
        _check_one_row_per_task(table, tasks, questions)
    chosen = _annotator_columns(table, [header.names[at] for at in others], cells, trusted, ledger)
    logger.info("%s: the annotators are %s", table.name, listing(chosen, 20))

    rows = [np.flatnonzero(~column.holds([""])) for column in chosen.values()]
    row = np.concatenate(rows)
    labels = [c.take(r) for c, r in zip(chosen.values(), rows, strict=True)]
    _check_tasks(table, tasks.holds([""]) & (np.bincount(row, minlength=len(tasks.codes)) > 0))
    if marks := _MISSING_MARKS.intersection(name for c in labels for name in c.names):
        ledger.warnings.append(
            f"{table.name}: {listing(sorted(marks))} counts as a label. "
            "Leave a cell empty where an annotator gave none."
        )
    return VoteRows(
        tasks.take(row),
        Column(list(chosen), np.repeat(np.arange(len(chosen)), [len(r) for r in rows])),
        joined(labels),
        questions.take(row),
    )


def _annotator_columns(
    table: Table, names: Sequence[str], cells: Sequence[Column[str]], trusted: bool, ledger: Ledger
) -> dict[str, Column[str]]:
    """Tell annotators from a text, a note or a gold label beside them."""
    named = [pair for pair in zip(names, cells, strict=True) if any(pair[1].names)]
    chosen = {name: column for name, column in named if not _NOT_ANNOTATORS.fullmatch(fold(name))}
    if twice := [name for name, n in Counter(names).items() if n > 1 and name in chosen]:
        raise InputError(f"{table.name} has several columns named {twice[0]!r}. Rename one.")
    if not trusted:
        strays = _strays(chosen)
        chosen = {name: column for name, column in chosen.items() if name not in strays}
    if not chosen:
        raise InputError(f"{table.name} has no votes: no annotator's column holds a label.")
    if ignored := [repr(name) for name, _ in named if name not in chosen]:
        fix = "" if trusted else " and pass --layout wide"
        ledger.warnings.append(
            f"{table.name}: these columns do not look like annotators, and were left out: "
            f"{listing(ignored)}. If one is, give it the annotator's name{fix}."
        )
    return chosen


def _strays(columns: Mapping[str, Column[str]]) -> set[str]:
    """The columns whose values and heading are both unlike those of the annotators."""
    users = Counter(label for column in columns.values() for label in column.names if label)
    shared = [label for label, n in users.items() if n > 1]
    # One stray value proves nothing.
    alike = {
        name
        for name, column in columns.items()
        if (~column.holds([""])).sum() <= max(2 * column.holds(shared).sum(), 1)
    }
    patterns = set(map(_pattern, alike))
    return {name for name in columns if _pattern(name) not in patterns} if shared else set()


def _pattern(heading: str) -> str:
    """What rater 1 has in common with rater 2, or one email with another."""
    return "@" if "@" in heading else re.sub(r"\d+", "#", heading)


def _check_tasks(table: Table, orphans: BoolArray) -> None:
    if orphans.any():
        raise InputError(
            f"{table.where(int(orphans.argmax()))} has a label but no task. "
            "Fill in the task, remove the row, or name another column with --task-column."
        )


def _check_one_row_per_task(table: Table, tasks: Column[str], questions: Column[str]) -> None:
    """A long table with unusual headings looks wide, until a task comes twice."""
    repeated = ~tasks.holds([""])
    keys = tasks.codes * len(questions.names) + questions.codes
    repeated[np.unique(keys, return_index=True)[1]] = False
    if repeated.any():
        index = int(repeated.argmax())
        task = tasks.names[tasks.codes[index]]
        raise InputError(
            f"{table.where(index)} repeats task {task!r}, and the header "
            f"({listing(table.header.names)}) names no annotator or label column. Name them with "
            "--annotator-column and --label-column, or pass --layout wide if each annotator has "
            "a column."
        )
