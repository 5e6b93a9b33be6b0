"""Columns of text, stored as their distinct values and a number for each row."""

import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from operator import itemgetter

import numpy as np

from ls_misc.engine.data import IntArray
from ls_misc.files.tables.plain_csv import plain_columns
from ls_misc.files.tables.table import Table
from ls_misc.polls.poll import Column

_INVISIBLE = "\0\ufeff\u200b"


def read_columns(
    table: Table, positions: Sequence[int | None], min_cells: int = 0
) -> list[Column[str]]:
    """The columns at these positions, without stray spaces. ``None`` gives an empty column."""
    present = [at for at in positions if at is not None]
    columns = _read_plain(table, present) or _read_any(table, present, min_cells)
    tidy = {at: _tidied(column) for at, column in zip(present, columns, strict=True)}
    absent = Column([""], np.zeros(len(columns[0].codes), np.int8))
    return [absent if at is None else tidy[at] for at in positions]


def joined(columns: Sequence[Column[str]]) -> Column[str]:
    """Several columns, one below the other."""
    if len(columns) == 1:
        return columns[0]
    names: list[str] = []
    codes = []
    for column in columns:
        codes.append(column.codes.astype(np.int64) + len(names))
        names += column.names
    return _merged(names, np.concatenate(codes))


def _read_plain(table: Table, positions: Sequence[int]) -> list[Column[str]] | None:
    if not table.delimiter or table.header_row != 1:
        return None
    headings = table.header.names
    columns = plain_columns(table.source, table.delimiter, len(headings), positions)
    # A heading among the values may be the header of another file, joined to this one.
    if columns and headings[positions[-1]] in map(str.strip, columns[-1].names):
        return None
    return columns


def _read_any(table: Table, positions: Sequence[int], min_cells: int) -> list[Column[str]]:
    indexes: list[dict[str, int]] = [defaultdict(count().__next__) for _ in positions]
    codes = [array("q") for _ in positions]
    for chunk in table.chunks(min_cells):
        for at, index, column in zip(positions, indexes, codes, strict=True):
            column.fromlist(list(map(index.__getitem__, map(itemgetter(at), chunk))))
    pairs = zip(indexes, codes, strict=True)
    return [Column(list(index), np.frombuffer(column, np.int64)) for index, column in pairs]


def _tidied(column: Column[str]) -> Column[str]:
    text = "".join(column.names)
    if text.isascii() and text.isprintable() and " " not in text:
        return column
    return _merged([name.strip().strip(_INVISIBLE) for name in column.names], column.codes)


def _merged(names: Sequence[str], codes: IntArray) -> Column[str]:
    """Merge equal names, and names that differ only in how Unicode spells an accent."""
    forms = defaultdict(set)
    for name in names:
        if not name.isascii():
            forms[unicodedata.normalize("NFC", name)].add(name)
    spelling = {name: nfc for nfc, group in forms.items() if len(group) > 1 for name in group}
    merged = Column.of([spelling.get(name, name) for name in names])
    return merged.take(codes)
