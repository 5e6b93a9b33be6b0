"""Write JSON, and CSV that is safe to open in a spreadsheet."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

from ls_misc.records import Json

_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
# These begin like formulas, but a signed number or a row of signs can call nothing.
_HARMLESS = re.compile(r"[+-](\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?%?|[+-][+\-/]*|[=@]")
# Spreadsheets also split at semicolons and tabs, depending on the locale.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_encode = json.JSONEncoder(ensure_ascii=False).encode


def csv_line(cells: Iterable[str]) -> str:
    return ",".join(map(csv_cell, cells)) + "\n"


def csv_column(texts: Sequence[str]) -> Iterable[str]:
    """Return a column's cells. Plain ids, the usual case, need only one check for them all."""
    return texts if "".join(texts).isalnum() else map(csv_cell, texts)


def csv_cell(text: str) -> str:
    """Return the text as a cell, with an apostrophe first if it would run as a formula."""
    if text.isalnum():
        return text
    if _FORMULA.match(text) and not _HARMLESS.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def write_json(stream: TextIO, objects: Iterable[Json]) -> None:
    """Write a list, with an object on each line."""
    stream.write("[")
    for position, value in enumerate(objects):
        stream.write((",\n" if position else "\n") + to_json(value))
    stream.write("\n]\n")


def write_json_lines(stream: TextIO, objects: Iterable[Json]) -> None:
    stream.writelines(to_json(value) + "\n" for value in objects)


def as_text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else to_json(value)


def to_json(value: object) -> str:
    # Python's splitlines, among others, would end a line at these three.
    text = _encode(value)
    return text.replace("\x85", r"\u0085").replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")
