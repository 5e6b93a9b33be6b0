"""The rows of a CSV, TSV or JSON-MIN export: one for each annotation, beside its task's data."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from ls_misc.errors import InputError
from ls_misc.files.exports.flat_cells import decode
from ls_misc.files.exports.json_stream import json_objects
from ls_misc.files.source import Source
from ls_misc.files.tables.header import EXPORT_COLUMNS
from ls_misc.files.tables.headings import fold
from ls_misc.files.tables.table import Table
from ls_misc.records import Json
from ls_misc.records.tasks import TaskId

# pandas saves a column of ids as floats once it has a gap.
_WHOLE_NUMBER = re.compile(r"(0|[1-9][0-9]{0,17})(\.0)?")


class FlatRow(NamedTuple):
    """One row.

    Attributes
    ----------
    annotation
        As the JSON export has it, but without a result. ``None`` for an unlabelled task.
    cells
        The task's data and the answers, without what is empty.
    padded
        The texts that have white space around them, with it, since the offsets of spans count it.
    """

    where: str
    task: TaskId
    annotation: Json | None
    cells: dict[str, Any]
    padded: Json


# Reads an export's rows anew at each call.
FlatRows = Callable[[], Iterator[FlatRow]]


def table_rows(table: Table) -> Iterator[FlatRow]:
    names = _canonical(table.header.names)
    rows = chain.from_iterable(table.chunks(min_cells=len(names)))
    for index, row in enumerate(rows):
        where = table.where(index)
        try:
            texts = zip(names, map(str.strip, row), strict=True)
            cells = {name: decode(text) for name, text in texts if text}
        except ValueError:
            raise InputError(
                f"{where} has an answer whose JSON is cut short or damaged. Export it again."
            ) from None
        if cells:
            pairs = zip(names, row, strict=True)
            padded = {n: text for n, text in pairs if text != cells.get(n) == text.strip()}
            yield _flat_row(where, cells, padded)


def json_rows(source: Source) -> Iterator[FlatRow]:
    for number, record in enumerate(json_objects(source), 1):
        cells = {name: value for name, value in record.items() if value not in (None, "")}
        yield _flat_row(f"{source.name}, record {number:,}", cells, {})


def answer_keys(record: Json) -> Sequence[str]:
    """The keys between ``id`` and ``annotator``, which is where JSON-MIN puts the answers."""
    keys = list(record)
    if "id" not in keys[1:] or "annotator" not in keys:
        return ()
    return keys[keys.index("id") + 1 : keys.index("annotator")]


def _canonical(names: Sequence[str]) -> list[str]:
    """Undo changes to the export's own headings, such as ``Annotation ID``."""
    missing = {fold(name): name for name in EXPORT_COLUMNS if name not in names}
    return [missing.pop(fold(name), name) for name in names]


def _flat_row(where: str, cells: dict[str, Any], padded: Json) -> FlatRow:
    task = _id(cells.pop("id", None))
    if not isinstance(task, int | str):
        raise InputError(f"{where} has no task id. Remove the row, or export the project as JSON.")
    annotator = _id(cells.pop("annotator", None))
    annotation = {
        "id": _id(cells.pop("annotation_id", None)),
        # CSV spells out the missing author of an annotation whose user was deleted.
        "completed_by": None if annotator == "None" else annotator,
        **{key: cells.pop(key, None) for key in ("created_at", "updated_at", "lead_time")},
    }
    cells.pop("", None)  # The row numbers that pandas saves.
    labelled = annotation["id"] is not None or annotation["completed_by"] is not None
    return FlatRow(where, task, annotation if labelled else None, cells, padded)


def _id(value: Any) -> Any:
    whole = isinstance(value, str | float) and _WHOLE_NUMBER.fullmatch(str(value))
    return int(whole[1]) if whole else value
