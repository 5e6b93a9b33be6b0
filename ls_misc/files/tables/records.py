"""The cells of flat JSON, JSON Lines and Parquet, as text."""

import json
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any

import numpy as np

from ls_misc.errors import InputError, TooLargeError
from ls_misc.files.exports.json_stream import json_objects
from ls_misc.files.limits import (
    MAX_FILE_BYTES,
    MAX_PARQUET_ROWS,
    MAX_RECORD_CHARACTERS,
    MB,
    cell_too_large,
)
from ls_misc.files.source import Source
from ls_misc.files.tables.labels import as_cell
from ls_misc.files.tables.nested import nested_columns
from ls_misc.polls.columns import Column
from ls_misc.records import Json

_SAMPLE_RECORDS = 20
# Arrow counts a cell's offsets in its size.
_LARGEST_CELL = MAX_RECORD_CHARACTERS + 16


def field_names(source: Source) -> list[str]:
    """Every key of any record, since one may leave out what it lacks."""
    if source.kind == "json":
        return list({key: None for record in json_objects(source) for key in record})
    with _open(source) as parquet:
        return list(parquet.schema_arrow.names)


def nested_fields(source: Source) -> list[str]:
    """The fields that hold nested values in the first records."""
    with closing(_records(source)) as records:
        top = list(islice(records, _SAMPLE_RECORDS))
    names = dict.fromkeys(name for record in top for name in record)
    return nested_columns({n: Column.of([_shown(one.get(n)) for one in top]) for n in names})


def check_parquet_cells(source: Source) -> None:
    """Refuse a cell past the limit. Only a column that unpacks to that much is read for it."""
    with _open(source) as parquet:
        for group in range(parquet.num_row_groups):
            about = parquet.metadata.row_group(group)
            chunks = map(about.column, range(about.num_columns))
            large = [
                c.path_in_schema
                for c in chunks
                if c.total_uncompressed_size > MAX_RECORD_CHARACTERS
            ]
            for batch in parquet.iter_batches(1024, [group], large) if large else ():
                for cells in batch.columns:
                    sizes = (cells.slice(at, 1).nbytes for at in range(len(cells)))
                    if cells.nbytes > _LARGEST_CELL and max(sizes) > _LARGEST_CELL:
                        raise cell_too_large(source.name)


def record_rows(source: Source) -> Generator[list[str], None, None]:
    """The names, and then a row for each record."""
    names = field_names(source)
    yield names
    for record in _records(source):
        yield [_shown(record.get(name)) for name in names]


def parquet_columns(source: Source, positions: Sequence[int]) -> list[Column[str]]:
    with _open(source) as parquet:
        names = [parquet.schema_arrow.names[at] for at in positions]
        table = parquet.read(list(dict.fromkeys(names)), use_threads=False)
        return [_column(table[name].combine_chunks()) for name in names]


def _column(values: Any) -> Column[str]:
    if values.type.num_fields:  # Arrow cannot find the distinct values among lists.
        return Column.of(list(map(_shown, values.to_pylist())))
    plain = values.dictionary_decode() if hasattr(values, "dictionary") else values
    encoded = plain.dictionary_encode(null_encoding="encode")
    texts = Column.of(list(map(_shown, encoded.dictionary.to_pylist())))
    return texts.take(np.from_dlpack(encoded.indices).astype(np.int64)) if len(values) else texts


def _records(source: Source) -> Generator[Json, None, None]:
    if source.kind == "json":
        yield from json_objects(source)
        return
    with _open(source) as parquet:
        for batch in parquet.iter_batches(1024):
            yield from batch.to_pylist()


@contextmanager
def _open(source: Source) -> Iterator[Any]:
    import pyarrow as pa  # Slow to import, and only tables need it.
    from pyarrow import parquet as arrow

    try:
        with arrow.ParquetFile(source.path) as parquet:
            about = parquet.metadata
            size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
            if about.num_rows > MAX_PARQUET_ROWS or size > MAX_FILE_BYTES:
                raise TooLargeError(
                    f"{source.name} unpacks to more than the limit of {MAX_PARQUET_ROWS:,} rows "
                    f"or {MAX_FILE_BYTES // MB:,} MiB. Split it, and pass all the parts."
                )
            yield parquet
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        raise InputError(
            f"{source.name} is not a Parquet file that can be read ({type(error).__name__}). "
            "Save it again, as Parquet or CSV."
        ) from None


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # JSON can hold half an emoji.
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():  # As pandas keeps integers with gaps.
        return str(int(value))
    if isinstance(value, list) and not any(isinstance(entry, list | dict) for entry in value):
        return as_cell(filter(None, map(_shown, value)))
    return json.dumps(value, default=str) if isinstance(value, bool | list | dict) else str(value)
