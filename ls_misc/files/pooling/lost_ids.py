"""Refuse an id or a label that a spreadsheet has destroyed. All rows with it would be alike."""

import re
from collections.abc import Sequence

from ls_misc.errors import InputError
from ls_misc.files.tables.columns import read_columns
from ls_misc.files.tables.headings import option
from ls_misc.files.tables.labels import MISSING_MARKS
from ls_misc.files.tables.table import Table
from ls_misc.polls.columns import Column
from ls_misc.questions.spelling import whole_id

_ERROR = re.compile(
    r"""
        \#(?:DIV/0|REF|VALUE|NUM|NULL|SPILL|CALC|ERROR|WERT|BEZUG|ZAHL|VALEUR|¡[A-Z/0]+)!
        | \#(?:¿?NOMBRE|NAME|NOM)\? | Err:[0-9]{3}
    """,
    re.VERBOSE,
)
# No value, or a number that is too long to display. Any of these could be a label.
_NO_ID = re.compile(r"#N/[AD]|#NV|#{3,}|[0-9][.,][0-9]{1,5}E\+[0-9]{2}")


def lost_ids(names: Sequence[str]) -> list[str]:
    """Those of a column's ids that are errors, rounded numbers, or marks for a missing number."""
    marks = MISSING_MARKS.intersection(names)
    numbers = [whole_id(name) for name in names if name and name not in marks] if marks else []
    lost = sorted(marks - {"-99", "-999"}) if numbers and all(map(str.isdecimal, numbers)) else []
    text = "".join(names)
    if any(part in text for part in ("#", "Err:", "E+")):
        lost += [name for name in names if _ERROR.fullmatch(name) or _NO_ID.fullmatch(name)]
    return lost


def check_no_errors(where: str, labels: Column[str]) -> None:
    """Raise ``InputError`` if a label is a formula's error."""
    if error := next(filter(_ERROR.fullmatch, labels.compact().names), None):
        raise InputError(
            f"{where} has {error!r} for a label, which is the error of a formula.",
            hint=f"Put the label back, or pass {option('no-vote', error)}",
            option="--no-vote",
        )


def check_ids(table: Table) -> None:
    """Raise ``InputError`` for the first row whose task, annotator or question is lost."""
    header = table.header
    annotator = header.annotator if header.layout == "long" else None
    columns = read_columns(table, [header.task, annotator, header.question])
    for role, column in zip(("task", "annotator", "question"), columns, strict=True):
        if (is_lost := column.holds(lost_ids(column.names))).any():
            row = int(is_lost.argmax())
            raise InputError(
                f"{table.where(row)} has {column.names[column.codes[row]]!r} for its {role}, which "
                "a spreadsheet wrote in place of the real one.",
                hint=f"Put the {role} back, in a cell that is formatted as text.",
            )
