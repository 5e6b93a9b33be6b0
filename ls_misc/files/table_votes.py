"""The votes in a long or a wide table, as columns of text."""

from __future__ import annotations

import re
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ls_misc.engine.data import BoolArray, IntArray
from ls_misc.errors import InputError
from ls_misc.files.header import fold
from ls_misc.files.options import FileOptions
from ls_misc.files.table import Table
from ls_misc.polls.poll import Column
from ls_misc.questions.ledger import Ledger
from ls_misc.text import listing

# Headings that never name an annotator in a wide table.
_NOT_ANNOTATORS = re.compile(
    "|id|text|sentence|content|image|url|notes?|comments?|gold(label)?|(ground)?truth"
    "|consensus|majority|final(label)?"
)
_MISSING_MARKS = {"NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A"}


class TableVotes(NamedTuple):
    """An entry for each vote, in the order of the rows. A table without questions has ``""``."""

    tasks: Column[str]
    annotators: Column[str]
    labels: Column[str]
    questions: Column[str]

    def select(self, keep: BoolArray) -> TableVotes:
        if keep.all():
            return self
        return TableVotes(*(Column(column.names, column.codes[keep]) for column in self))


def table_votes(table: Table, options: FileOptions, ledger: Ledger) -> TableVotes:
    """Read a table. Rows without a label or an annotator are still there, with ``""``."""
    if table.header.layout == "long":
        return _long(table)
    return _wide(table, ledger, trusted=options.layout == "wide")


def pool(parts: Sequence[TableVotes]) -> TableVotes:
    """The votes of several tables, one after the other."""
    return TableVotes(*(_joined(columns) for columns in zip(*parts, strict=True)))


def holds(column: Column[str], names: Sequence[str] = ("",)) -> BoolArray:
    """Which entries are one of ``names``: by default, which are empty."""
    wanted = set(names)
    by_name = np.fromiter(map(wanted.__contains__, column.names), bool, len(column.names))
    return by_name[column.codes]


def _long(table: Table) -> TableVotes:
    header = table.header
    positions = [header.task, header.annotator, header.label, header.question]
    needed = max(at for at in positions if at is not None) + 1
    votes = TableVotes(*_read_columns(table, positions, min_cells=needed))
    no_task, no_label = holds(votes.tasks), holds(votes.labels)
    _check_tasks(table, no_task & ~no_label)
    return votes.select(~no_task)


def _wide(table: Table, ledger: Ledger, *, trusted: bool) -> TableVotes:
    header = table.header
    others = [at for at in range(len(header.names)) if at not in (header.task, header.question)]
    tasks, questions, *cells = _read_columns(table, [header.task, header.question, *others])
    if not trusted:
        _check_one_row_per_task(table, tasks, questions)
    chosen = _annotator_columns(table, [header.names[at] for at in others], cells, trusted, ledger)

    rows = [np.flatnonzero(~holds(column)) for column in chosen.values()]
    row = np.concatenate(rows)
    labels = [Column(c.names, c.codes[r]) for c, r in zip(chosen.values(), rows, strict=True)]
    _check_tasks(table, holds(tasks) & (np.bincount(row, minlength=len(tasks.codes)) > 0))
    if marks := _MISSING_MARKS.intersection(name for c in labels for name in c.names):
        ledger.warnings.append(
            f"{table.name}: {listing(sorted(marks))} counts as a label. "
            "Leave a cell empty where an annotator gave none."
        )
    return TableVotes(
        Column(tasks.names, tasks.codes[row]),
        Column(list(chosen), np.repeat(np.arange(len(chosen)), [len(r) for r in rows])),
        _joined(labels),
        Column(questions.names, questions.codes[row]),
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
        users = Counter(label for column in chosen.values() for label in column.names if label)
        shared = [label for label, n in users.items() if n > 1]
        alike = {n: c for n, c in chosen.items() if 2 * holds(c, shared).sum() >= (~holds(c)).sum()}
        chosen = alike if len(alike) > 1 else chosen
    if not chosen:
        raise InputError(f"{table.name} has no votes: no annotator's column holds a label.")
    if ignored := [repr(name) for name, _ in named if name not in chosen]:
        ledger.warnings.append(
            f"{table.name}: these columns do not look like annotators, and were left out: "
            f"{listing(ignored)}. If one is, give it the annotator's name and pass --layout wide."
        )
    return chosen


def _check_tasks(table: Table, orphans: BoolArray) -> None:
    if orphans.any():
        raise InputError(
            f"{table.where(int(orphans.argmax()))} has a label but no task. "
            "Fill in the task, or remove the row."
        )


def _check_one_row_per_task(table: Table, tasks: Column[str], questions: Column[str]) -> None:
    """A long table with unusual headings looks wide, until a task comes twice."""
    repeated = ~holds(tasks)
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


def _read_columns(
    table: Table, positions: Sequence[int | None], min_cells: int = 0
) -> list[Column[str]]:
    """Number each column's values as they arrive, so that a vote costs a few bytes."""
    coders = {at: _Coder(at) for at in positions if at is not None}
    n_rows = 0
    for chunk in table.chunks(min_cells):
        n_rows += len(chunk)
        for coder in coders.values():
            coder.add(chunk)
    absent = Column([""], np.zeros(n_rows, np.int8))
    return [absent if at is None else coders[at].column() for at in positions]


class _Coder:
    def __init__(self, position: int) -> None:
        self._cell = itemgetter(position)
        self._index: dict[str, int] = defaultdict(count().__next__)
        self._codes = array("q")

    def add(self, rows: Sequence[Sequence[str]]) -> None:
        self._codes.fromlist(list(map(self._index.__getitem__, map(self._cell, rows))))

    def column(self) -> Column[str]:
        names = [name.strip().strip("\0\ufeff\u200b") for name in self._index]
        return _renamed(names, np.frombuffer(self._codes, np.int64))


def _joined(columns: Sequence[Column[str]]) -> Column[str]:
    if len(columns) == 1:
        return columns[0]
    names: list[str] = []
    codes = []
    for column in columns:
        codes.append(column.codes.astype(np.int64) + len(names))
        names += column.names
    return _renamed(names, np.concatenate(codes))


def _renamed(names: Sequence[str], codes: IntArray) -> Column[str]:
    """Merge equal names, and names that differ only in how Unicode spells an accent."""
    spelling: dict[str, str] = {}
    if not all(map(str.isascii, names)):
        forms = defaultdict(list)
        for name in set(names):
            forms[unicodedata.normalize("NFC", name)].append(name)
        spelling = {name: nfc for nfc, group in forms.items() if len(group) > 1 for name in group}
    if not spelling and len(set(names)) == len(names):
        return Column(names, codes)
    merged = Column.of([spelling.get(name, name) for name in names])
    return Column(merged.names, merged.codes[codes])
