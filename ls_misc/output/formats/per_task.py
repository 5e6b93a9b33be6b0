"""Write a row for each task, so that every row has the same keys and types."""

from collections.abc import Iterator, Sequence
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from ls_misc.output.dataset import Dataset
from ls_misc.output.formats import per_answer
from ls_misc.records import Json

# Each key of an object takes room on every row, so objects that are keyed by data stay text.
_MOST_KEYS = 200
_DEEPEST = 20


def write_dataset(stream: TextIO, file_format: str, dataset: Dataset) -> None:
    if file_format == "csv":
        columns = dataset.with_a_column_for_each_class()
        stream.write(per_answer.csv_line(columns))
        rows = zip(*columns.values(), strict=True)
        stream.writelines(per_answer.csv_line(map(per_answer.as_text, row)) for row in rows)
        return
    headings = list(map(_encodable, dataset.columns))
    table = pa.table(list(map(_array, dataset.columns.values())), headings)
    if file_format == "parquet":
        pq.write_table(table, stream.buffer)
    elif file_format == "jsonl":
        per_answer.write_json_lines(stream, _records(table))
    else:
        per_answer.write_json(stream, _records(table))


def _records(table: Any) -> Iterator[Json]:
    for batch in table.to_batches(max_chunksize=1000):
        yield from batch.to_pylist()


def _array(values: Sequence[Any]) -> Any:
    """The values in the one type that holds them all, which in the last resort is text."""
    try:
        if _is_regular(values):
            return pa.array(values)
    except (pa.ArrowException, OverflowError, UnicodeError):
        pass
    texts = [None if value is None else _encodable(per_answer.as_text(value)) for value in values]
    return pa.array(texts, pa.string())


def _is_regular(values: Sequence[Any], depth: int = 0) -> bool:
    """Whether they are all of one of JSON's types, and so is all that is inside them."""
    kinds = {float if kind is int else kind for kind in map(type, values)} - {type(None)}
    if len(kinds) > 1 or depth > _DEEPEST:
        return False
    # The rows share one list of classes, which needs only one look.
    filled = (
        {id(value): value for value in values if value}.values() if kinds <= {list, dict} else ()
    )
    if kinds == {list}:
        return _is_regular([entry for value in filled for entry in value], depth + 1)
    if kinds == {dict}:
        keys = {key for value in filled for key in value}
        inner = ([value.get(key) for value in filled] for key in keys)
        return 0 < len(keys) <= _MOST_KEYS and all(_is_regular(one, depth + 1) for one in inner)
    return True


def _encodable(text: str) -> str:
    """Half an emoji is spelt out, as it is in our text files."""
    return text.encode(errors="backslashreplace").decode()
