"""Write CSV that is safe to open in a spreadsheet."""

import re
from collections.abc import Iterable, Sequence

_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
# These begin like formulas, but a signed number or a row of signs can call nothing.
_HARMLESS = re.compile(r"[+-](\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?%?|[+-][+\-/]*|[=@]")
# Spreadsheets also split at semicolons and tabs, depending on the locale.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def csv_line(cells: Iterable[str]) -> str:
    return ",".join(map(csv_cell, cells)) + "\n"


def csv_cells(texts: Sequence[str]) -> Iterable[str]:
    """A column of cells. One of plain ids, the usual case, is passed at a glance."""
    return texts if "".join(texts).isalnum() else map(csv_cell, texts)


def csv_cell(text: str) -> str:
    """The text as a cell, behind an apostrophe if a spreadsheet would run it as a formula."""
    if text.isalnum():
        return text
    if _FORMULA.match(text) and not _HARMLESS.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
