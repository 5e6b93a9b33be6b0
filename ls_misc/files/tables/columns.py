"""Read a table's columns, each as its distinct texts and a code for each row."""

import csv
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import count, pairwise
from operator import itemgetter
from typing import Any

import numpy as np

from ls_misc.engine.data import BoolArray, IntArray
from ls_misc.files.limits import MAX_RECORD_CHARACTERS
from ls_misc.files.tables.records import parquet_columns
from ls_misc.files.tables.table import Table
from ls_misc.polls.columns import Column

_INVISIBLE = "\0\ufeff\u200b"


def read_columns(
    table: Table, positions: Sequence[int | None], min_cells: int = 0
) -> list[Column[str]]:
    """The columns at these positions, without stray spaces. ``None`` gives an empty column."""
    present = list(dict.fromkeys(at for at in positions if at is not None))
    if table.source.kind == "parquet":
        columns = parquet_columns(table.source, present)
    else:
        columns = _with_arrow(table, present) or _row_by_row(table, present, min_cells)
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


def emptied(column: Column[str], rows: BoolArray) -> Column[str]:
    """The column with empty cells in these rows."""
    if not rows.any():
        return column
    return Column.of([*column.names, ""]).take(np.where(rows, -1, column.codes))


def _with_arrow(table: Table, positions: Sequence[int]) -> list[Column[str]] | None:
    """The columns of standard CSV, or ``None`` for a table that must be read row by row.

    Arrow cannot pad a short row or name a bad one, and a stray quote makes it swallow rows.
    """
    if not table.delimiter:
        return None
    import pyarrow as pa  # Slow to import, and only tables need it.
    from pyarrow import csv as arrow

    names = [str(at) for at in range(len(table.header.names))]
    types = {names[at]: pa.dictionary(pa.int32(), pa.string()) for at in positions}
    options = (
        arrow.ReadOptions(column_names=names, use_threads=False, block_size=MAX_RECORD_CHARACTERS),
        arrow.ParseOptions(
            delimiter=table.delimiter, newlines_in_values=True, ignore_empty_lines=False
        ),
        arrow.ConvertOptions(column_types=types, include_columns=list(types)),
        pa.system_memory_pool(),  # Arrow's own pool would keep what it frees from NumPy.
    )
    try:
        parts = [arrow.read_csv(pa.py_buffer(text), *options) for text in table.standard_text()]
        arrays = [column.combine_chunks() for column in pa.concat_tables(parts).columns]
    except (csv.Error, pa.ArrowInvalid):
        return None
    columns = list(map(_column, arrays))
    # A heading among the values may be the header of another file, joined to this one.
    repeats_header = table.header.names[positions[-1]] in _tidied(columns[-1]).names
    return None if repeats_header else columns


def _column(encoded: Any) -> Column[str]:
    # Arrow's to_pylist is several times slower than this, and its to_numpy imports pandas.
    _, offsets, data = encoded.dictionary.buffers()
    bounds, text = np.frombuffer(offsets, np.int32, len(encoded.dictionary) + 1), bytes(data)
    if b"\n" in text:
        names = [text[start:end].decode() for start, end in pairwise(bounds.tolist())]
    else:
        lines = np.insert(np.frombuffer(text, np.uint8, bounds[-1]), bounds[1:], ord("\n"))
        names = lines.tobytes().decode().split("\n")[:-1]
    return Column(names, np.from_dlpack(encoded.indices).astype(np.int64))


def _row_by_row(table: Table, positions: Sequence[int], min_cells: int) -> list[Column[str]]:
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
