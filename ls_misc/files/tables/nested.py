"""Cells that hold objects, or lists of lists, as other tools save regions and responses.

A label is a value or a list of values, so a nested cell is never one.
"""

import re
from collections.abc import Iterable, Mapping

from ls_misc.polls.columns import Column
from ls_misc.wording import listing

RESHAPE = "Reshape it to a row for each vote, with the columns task,annotator,label."

# As JSON or as Python prints it.
_NESTED = re.compile(r"""(\[\s*)*\{\s*(\}|["'].*?["']\s*:)|\[\s*\[\s*[-\d"'\[\]]""")
_COORDINATE = re.compile(r"""["'](c?x|xmin|all_points_x|points|bbox|left|start)["']\s*:""")
# Enough to judge a column by.
_MAX_CELLS = 100


def is_nested(cell: str) -> bool:
    return bool(_NESTED.match(cell))


def is_region(cell: str) -> bool:
    return is_nested(cell) and bool(_COORDINATE.search(cell))


def nested_columns(columns: Mapping[str, Column[str]]) -> list[str]:
    """The headings of the columns in which most values are nested."""
    found = []
    for name, column in columns.items():
        cells = [cell for cell in column.names[:_MAX_CELLS] if cell not in ("", "[]")]
        if 2 * sum(map(is_nested, cells)) > len(cells):
            found.append(name)
    return found


def cannot_hold(headings: Iterable[str]) -> str:
    """The sentences that say why these nested columns are not read."""
    return (
        f"The values in {listing(map(repr, headings), 5)} are nested. A table cannot hold regions "
        "or other nested answers, and the file is no Label Studio export."
    )
