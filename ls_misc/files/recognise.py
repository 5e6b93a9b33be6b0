"""Tell each input's kind from its content, and open it as an export or as a table."""

from __future__ import annotations

import logging
from collections.abc import Collection, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from typing import NamedTuple

from ls_misc.errors import InputError
from ls_misc.files.exports import flat_rows
from ls_misc.files.exports.flat_export import FlatExport, ProjectHints
from ls_misc.files.exports.json_export import JsonExport, is_task_record
from ls_misc.files.exports.json_stream import json_objects
from ls_misc.files.inputs import Input
from ls_misc.files.pooling.answer_columns import differing_columns
from ls_misc.files.pooling.export_index import Export
from ls_misc.files.tables.header import is_export, read_header
from ls_misc.files.tables.headings import fold
from ls_misc.files.tables.table import HeaderReader, Table, open_table
from ls_misc.settings import FileOptions
from ls_misc.wording import listing

logger = logging.getLogger(__name__)

# JSON-MIN leaves out unanswered controls, so one record does not show them all.
_SAMPLE_RECORDS = 100


class _FlatFile(NamedTuple):
    """A flat export that is not open yet, since its answers may only show beside the others'."""

    name: str
    rows: flat_rows.FlatRows
    is_json: bool
    likely_answers: Collection[str] = ()


def open_all(
    inputs: Sequence[Input], options: FileOptions, hints: ProjectHints
) -> tuple[list[Export], list[Table]]:
    """The exports and the tables among the inputs."""
    configured = [q.name for q in hints.config.questions] if hints.config else []
    questions = {*hints.questions, *configured}
    read = partial(read_header, is_one_of_several=len(inputs) > 1, questions=questions)
    opened = [_open_json(found) or _open_table(found, options, read) for found in inputs]
    tables = [one for one in opened if isinstance(one, Table)]
    if options.match_on and not options.task_column and len(tables) == len(inputs):
        _check_column(tables, options.match_on)

    flat = [one.rows for one in opened if isinstance(one, _FlatFile)]
    answers: set[str] = set()
    if flat and not hints.config and (len(inputs) > 1 or options.match_on):
        answers = differing_columns(flat, options.match_on)
        answers.update(*(_controls(one) for one in opened if isinstance(one, JsonExport)))
    exports: list[Export] = []
    for found, one in zip(inputs, opened, strict=True):
        if isinstance(one, _FlatFile):
            likely = {*one.likely_answers, *answers}
            exports.append(
                FlatExport(one.name, found.owner, one.rows, hints, likely, is_json=one.is_json)
            )
        elif isinstance(one, JsonExport):
            exports.append(one)
    return exports, tables


def _open_json(found: Input) -> JsonExport | _FlatFile | None:
    """A JSON or JSON-MIN export. ``None`` for a table, even one whose rows are JSON."""
    source = found.sources[0]
    if source.kind != "json":
        return None
    with closing(json_objects(source)) as records:
        first = next(records, {})
        is_flat = is_export(list(first))
        sample = [first, *islice(records, _SAMPLE_RECORDS if is_flat else 0)]
    if first and not is_flat and not is_task_record(first):
        return None
    logger.info("Reading %s: a %s export", found.name, "JSON-MIN" if is_flat else "JSON")
    if not is_flat:
        return JsonExport(found.name, found.owner, found.sources)
    likely = {key for record in sample for key in flat_rows.answer_keys(record)}
    return _FlatFile(source.name, partial(flat_rows.json_rows, source), True, likely)


def _open_table(found: Input, options: FileOptions, read: HeaderReader) -> Table | _FlatFile:
    """A table of votes, or a CSV or TSV export."""
    table = open_table(found.sources[0], found.owner, options, read)
    logger.info("Reading %s: %s", table.name, table.header.describe(table.owner))
    if table.header.layout == "export":
        return _FlatFile(table.name, partial(flat_rows.table_rows, table), is_json=False)
    return table


def _controls(export: JsonExport) -> set[str]:
    """The controls that an export answers, unless its tasks have data of that name."""
    return {
        name
        for task, _ in islice(export.records(), _SAMPLE_RECORDS)
        for annotation in task.annotations
        for item in annotation.result
        if (name := str(item.get("from_name"))) not in task.data
    }


def _check_column(tables: Sequence[Table], match_on: str) -> None:
    """Refuse a table that lacks the column to match on, when no export has it as a field."""
    for table in tables:
        if fold(match_on) not in map(fold, table.header.names):
            raise InputError(
                f"{table.name} has no column {match_on!r}.",
                hint=f"Give --match-on one that it has: {listing(table.header.names)}.",
                option="--match-on",
            )
