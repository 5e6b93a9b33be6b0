"""Write answers as CSV that is safe to open in a spreadsheet, or as JSON."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, repeat
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from ls_misc.decide.decision import Decision
from ls_misc.errors import InputError
from ls_misc.output.dataset import data_headings
from ls_misc.output.selection import Selection
from ls_misc.polls.outcome import ResultRow
from ls_misc.records import Json
from ls_misc.records.tasks import TaskId

DECIMALS = 4
_OF_REGIONS = ("region", "marks", "place")
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
# These begin like formulas, but a signed number or a row of signs can call nothing.
_HARMLESS = re.compile(r"[+-](\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?%?|[+-][+\-/]*|[=@]")
# Spreadsheets also split at semicolons and tabs, depending on the locale.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


class Entry(NamedTuple):
    """A task, and the rows of its answers."""

    task: TaskId
    data: Json
    rows: Sequence[ResultRow]


def as_json(row: ResultRow) -> dict[str, Any]:
    return {
        "task": row.task,
        "question": row.question,
        **({} if row.item is None else {"item": row.item}),
        "label": row.label,
        "confidence": round(row.confidence, DECIMALS),
        "votes": row.votes,
        "status": row.status,
        "probabilities": {name: round(p, DECIMALS) for name, p in row.probabilities.items()},
        **{key: value for key in _OF_REGIONS if (value := getattr(row, key)) is not None},
    }


def choose_format(path: str | Path, by_extension: Mapping[str, str]) -> str:
    """The format that a file's name asks for. CSV, unless the name promises something else."""
    extension = Path(path).suffix.lower()
    if extension in {".tsv", ".xls", ".xlsx", ".gz", ".zip"}:
        raise InputError(
            f"Cannot write a {extension} file. End the name in .csv, which spreadsheets open, or "
            f"in {' or '.join(by_extension)}."
        )
    return by_extension.get(extension, "csv")


def row_columns(decision: Decision) -> Sequence[str]:
    """The fields of a row, with those for items and for regions only where there are any."""
    per_item = any(question.per_item for question, _ in decision)
    drawn = any(question.is_drawn for question, _ in decision)
    always = ["task", "question", "label", "confidence", "votes", "status"]
    return [*always, *["item"] * per_item, *_OF_REGIONS * drawn]


def write_rows(stream: TextIO, cut: Selection) -> None:
    """The rows of ``cut.rows()``, column by column, with each distinct cell made once."""
    columns = row_columns(cut.decision)
    stream.write(csv_line(columns))
    if "region" in columns:
        for row in map(as_json, cut.rows()):
            row["confidence"] = f"{row['confidence']:.{DECIMALS}f}"
            stream.write(csv_line([as_text(row.get(column)) for column in columns]))
        return
    for question, outcome, kept in cut:
        items = outcome.poll.items.names
        label = {a: "" if a is None else csv_cell(question.show(a)) for a in set(outcome.answers)}
        cells: list[Iterable[str]] = [
            _csv_cells([str(item[0]) for item in items]),
            repeat(csv_cell(question.name)),
            map(label.__getitem__, outcome.answers),
            _formatted(outcome.confidence.round(DECIMALS), f".{DECIMALS}f"),
            _formatted(outcome.poll.people_per_item, "d"),
            outcome.status,
        ]
        if "item" in columns:
            cells.append("" if item.part is None else str(item.part) for item in items)
        lines = compress(map(",".join, zip(*cells, strict=False)), kept.tolist())
        stream.write("\n".join([*lines, ""]))


def write_rows_with_data(stream: TextIO, entries: Sequence[Entry], columns: Sequence[str]) -> None:
    ours = [*columns, "probabilities"]
    fields = sorted({field for entry in entries for field in entry.data})
    stream.write(csv_line([*ours, *data_headings(fields, ours)]))
    for entry in entries:
        data = [as_text(entry.data.get(field)) for field in fields]
        for answer in map(as_json, entry.rows):
            stream.write(csv_line([*(as_text(answer.get(column)) for column in ours), *data]))


def _formatted(numbers: NDArray[Any], spec: str) -> Iterable[str]:
    distinct, codes = np.unique(numbers, return_inverse=True)
    texts = [format(number, spec) for number in distinct.tolist()]
    return map(texts.__getitem__, codes.tolist())


def csv_line(cells: Iterable[str]) -> str:
    return ",".join(map(csv_cell, cells)) + "\n"


def _csv_cells(texts: Sequence[str]) -> Iterable[str]:
    """A column of cells. One of plain ids, the usual case, is passed at a glance."""
    return texts if "".join(texts).isalnum() else map(csv_cell, texts)


def csv_cell(text: str) -> str:
    """The text as a cell, behind an apostrophe if a spreadsheet would run it as a formula."""
    if text.isalnum():
        return text
    if _FORMULA.match(text) and not _HARMLESS.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def write_json(stream: TextIO, objects: Iterable[Json]) -> None:
    """A list, with an object on each line."""
    stream.write("[")
    for position, entry in enumerate(objects):
        stream.write((",\n" if position else "\n") + to_json(entry))
    stream.write("\n]\n")


def write_json_lines(stream: TextIO, objects: Iterable[Json]) -> None:
    stream.writelines(to_json(entry) + "\n" for entry in objects)


def as_text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else to_json(value)


def to_json(value: object) -> str:
    # Python's splitlines, among others, would end a line at these three.
    text = json.dumps(value, ensure_ascii=False)
    return text.replace("\x85", r"\u0085").replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")
