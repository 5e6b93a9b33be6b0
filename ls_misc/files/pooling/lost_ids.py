"""Refuse an id that a spreadsheet has destroyed, since all rows with it would count as one."""

import re
from collections.abc import Sequence

from ls_misc.errors import InputError
from ls_misc.files.tables.columns import read_columns
from ls_misc.files.tables.table import Table

_LOST = re.compile(
    r"""
        \#(?:DIV/0|REF|VALUE|NUM|NULL|SPILL|CALC|ERROR|WERT|BEZUG|ZAHL|VALEUR|¡[A-Z/0]+)!
        | \#(?:¿?NOMBRE|NAME|NOM)\? | \#N/[AD] | \#NV | \#{3,} | Err:[0-9]{3}
        | [0-9][.,][0-9]{1,5}E\+[0-9]{2}  # A long number, rounded for display.
    """,
    re.VERBOSE,
)


def has_lost_id(names: Sequence[str]) -> bool:
    """Whether any of these is a formula's error or a rounded number."""
    text = "".join(names)
    return any(mark in text for mark in ("#", "Err:", "E+")) and any(map(_LOST.fullmatch, names))


def check_ids(table: Table) -> None:
    """Raise ``InputError`` for the first row whose task, annotator or question is lost."""
    header = table.header
    annotator = header.annotator if header.layout == "long" else None
    columns = read_columns(table, [header.task, annotator, header.question])
    for role, column in zip(("task", "annotator", "question"), columns, strict=True):
        if (is_lost := column.holds(x for x in column.names if _LOST.fullmatch(x))).any():
            row = int(is_lost.argmax())
            raise InputError(
                f"{table.where(row)} has {column.names[column.codes[row]]!r} for its {role}, which "
                "a spreadsheet wrote in place of the real one.",
                hint=f"Put the {role} back, in a cell that is formatted as text.",
            )
