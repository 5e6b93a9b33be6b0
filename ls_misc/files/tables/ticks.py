"""Columns of 0 and 1, one for each class, which together hold one label."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import compress

import numpy as np

from ls_misc.engine.data import BoolArray
from ls_misc.errors import InputError
from ls_misc.files.tables.columns import emptied
from ls_misc.files.tables.headings import option
from ls_misc.files.tables.labels import as_cell
from ls_misc.files.tables.table import Table
from ls_misc.polls.columns import Column
from ls_misc.questions.spelling import plain
from ls_misc.wording import listing, shortened

_ON, _OFF = {"1", "true"}, {"0", "false", ""}
_PREFIX = re.compile(r".+?[._:/]")


def holds_ticks(column: Column[str]) -> bool:
    return all(plain(text) in _ON | _OFF for text in column.compact().names)


def tick_columns(columns: Mapping[str, Column[str]]) -> list[str]:
    """The headings of the columns of 0 and 1 that have a tick."""
    return [name for name, c in columns.items() if holds_ticks(c) and _is_ticked(c).any()]


def check_stray_cells(table: Table, columns: Mapping[str, Column[str]]) -> None:
    """Refuse a few other values in what would be one of several columns of 0 and 1."""
    if not tick_columns(columns):
        return
    for name, column in columns.items():
        is_stray = column.holds(text for text in column.names if plain(text) not in _ON | _OFF)
        if 0 < is_stray.sum() < (~column.holds([""])).sum() / 20:
            row = int(is_stray.argmax())
            cell = shortened(column.names[column.codes[row]])
            raise InputError(
                f"{table.where(row)}: {name!r} holds {cell!r} among 0 and 1. If each class has "
                "such a column, mend the cell. If one column holds the labels, name it with "
                "--label-column.",
                option="--label-column",
            )


def check_one_group(where: str, headings: Collection[str]) -> None:
    """Refuse classes of several questions, such as tone.calm, tone.tense, type.ad and type.news."""
    prefixes = Counter(found[0] for found in map(_PREFIX.match, headings) if found)
    groups = [prefix for prefix, n_columns in prefixes.items() if n_columns > 1]
    if len(groups) > 1:
        choices = " or ".join(option("label-column", f"{prefix}*") for prefix in groups[:10])
        raise InputError(
            f"{where}: the columns of 0 and 1 are the classes of several questions.",
            hint=f"Read one question at a time, with {choices}",
            option="--label-column",
        )


def one_choice_warning(where: str, headings: Collection[str]) -> str:
    return (
        f"{where}: the columns {listing(map(repr, headings), 50)} were read as one multiple "
        "choice. To read one of them alone, name it with --label-column."
    )


def as_lists(boxes: Mapping[str, Column[str]]) -> Column[str]:
    """Join columns of 0 and 1 into one, which lists the ticked classes."""
    ticks = np.column_stack([_is_ticked(column) for column in boxes.values()])
    rows, codes = np.unique(ticks, axis=0, return_inverse=True)
    labels = Column([as_cell(compress(boxes, row)) for row in rows], codes.ravel())
    return emptied(labels, np.logical_and.reduce([c.holds([""]) for c in boxes.values()]))


def named_group(where: str, boxes: Mapping[str, Column[str]]) -> Column[str]:
    """The labels in the columns that ``--label-column`` matches.

    They are a single choice if each row has one tick, and a multiple choice otherwise.
    """
    if others := [name for name, column in boxes.items() if not holds_ticks(column)]:
        raise InputError(
            f"{where}: --label-column matches several columns, and {others[0]!r} holds more than "
            "0 and 1. Name one column, or a column for each class.",
            option="--label-column",
        )
    lists = as_lists(boxes).compact()
    class_of = {"": "", **{as_cell([name]): name for name in boxes}}
    if class_of.keys() >= set(lists.names):
        return Column([class_of[cell] for cell in lists.names], lists.codes)
    return lists


def _is_ticked(column: Column[str]) -> BoolArray:
    return column.holds(text for text in column.names if plain(text) in _ON)
