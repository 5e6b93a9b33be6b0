"""Tell each input's kind from its content."""

from __future__ import annotations

import logging
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from ls_misc.errors import InputError
from ls_misc.files.exports import flat_rows
from ls_misc.files.exports.flat_export import Expected, FlatExport
from ls_misc.files.exports.json_export import JsonExport, is_task_record
from ls_misc.files.exports.json_stream import json_objects
from ls_misc.files.pooling.answer_columns import Rows, differing_columns
from ls_misc.files.pooling.holdings import Export
from ls_misc.files.pooling.inputs import Input
from ls_misc.files.pooling.sheets import Sheet, open_sheet
from ls_misc.files.tables.header import is_export
from ls_misc.settings import FileOptions
from ls_misc.wording import listing

logger = logging.getLogger(__name__)

# JSON-MIN leaves out unanswered controls, so one record does not show them all.
_SAMPLE_RECORDS = 100


class _Flat(NamedTuple):
    """A flat export, whose answers may only show beside those of the others."""

    name: str
    rows: Rows
    is_json: bool
    likely: Collection[str] = ()


def open_all(
    inputs: Sequence[Input], options: FileOptions, expected: Expected
) -> tuple[dict[Export, str], list[Sheet]]:
    """The exports, each with its owner, and the tables."""
    opened = [_open_json(found) for found in inputs]
    configured = (q.name for q in expected.config.questions) if expected.config else ()
    questions = {*expected.questions, *configured}
    kinds = [
        kind or _open_table(found, options, questions, alone=len(inputs) == 1)
        for found, kind in zip(inputs, opened, strict=True)
    ]
    sheets = [kind for kind in kinds if isinstance(kind, Sheet)]
    if options.match_on and not options.task_column:
        sheets = [_on_column(s, options.match_on, must=len(sheets) == len(kinds)) for s in sheets]

    flat = [kind.rows for kind in kinds if isinstance(kind, _Flat)]
    answers: set[str] = set()
    if flat and not expected.config and (len(inputs) > 1 or options.match_on):
        answers = differing_columns(flat, options.match_on) | _controls(kinds)
    exports: dict[Export, str] = {}
    for found, kind in zip(inputs, kinds, strict=True):
        if isinstance(kind, _Flat):
            name, rows, is_json, likely = kind
            export = FlatExport(name, rows, expected, is_json=is_json, likely={*likely, *answers})
            exports[export] = found.owner
        elif isinstance(kind, JsonExport):
            exports[kind] = found.owner
    return exports, sheets


def _controls(kinds: Sequence[object]) -> set[str]:
    """The controls that the JSON exports answer, unless their tasks have data of that name."""
    exports = (kind for kind in kinds if isinstance(kind, JsonExport))
    return {
        str(item.get("from_name"))
        for export in exports
        for task, _ in islice(export.records(), _SAMPLE_RECORDS)
        for annotation in task.annotations
        for item in annotation.result
        if str(item.get("from_name")) not in task.data
    }


def _open_json(found: Input) -> JsonExport | _Flat | None:
    """``None`` for a table, even one whose rows are JSON."""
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
        return JsonExport(found.name, found.sources)
    likely = {key for record in sample for key in flat_rows.answer_keys(record)}
    return _Flat(source.name, partial(flat_rows.json_rows, source), is_json=True, likely=likely)


def _open_table(
    found: Input, options: FileOptions, questions: Collection[str], *, alone: bool
) -> Sheet | _Flat:
    source, owner = found.sources[0], found.owner
    try:
        sheet = open_sheet(source, owner, options, questions, alone=alone)
    except InputError as error:
        # The column to match on may be the only one that names the task.
        with suppress(InputError):
            by_field = replace(options, task_column=options.task_column or options.match_on)
            return open_sheet(source, owner, by_field, questions, alone=alone)
        raise error from None
    table = sheet.table
    kind = f"the labels of {owner}" if sheet.is_personal else table.header.describe()
    logger.info("Reading %s: %s", table.name, kind)
    if table.header.layout != "export":
        return sheet
    return _Flat(table.name, partial(flat_rows.table_rows, table), is_json=False)


def _on_column(sheet: Sheet, name: str, *, must: bool) -> Sheet:
    """The table with this column for its tasks. Beside exports, its own may hold that field."""
    table, header = sheet.table, sheet.table.header
    if name in header.names:
        header = replace(header, task=header.names.index(name))
    elif must:
        raise InputError(
            f"{table.name} has no column {name!r}. Give --match-on one that it has: "
            f"{listing(header.names)}."
        )
    return sheet._replace(table=replace(table, header=header))
