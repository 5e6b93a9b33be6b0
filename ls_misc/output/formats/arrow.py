"""Turn a data set into an Arrow table, in which every row has the same keys and types."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from ls_misc.output.dataset import Dataset
from ls_misc.output.serialise import as_text

# Each key of an object takes room on every row, so objects that are keyed by data stay text.
_MOST_KEYS = 200
_DEEPEST = 20


def to_arrow(dataset: Dataset) -> pa.Table:
    headings = list(map(_encodable, dataset.columns))
    return pa.table(list(map(_array, dataset.columns.values())), headings)


def _array(values: Sequence[Any]) -> pa.Array:
    """Return the values in the one type that holds them all, or else as text."""
    try:
        if _is_regular(values):
            return pa.array(values)
    except (pa.ArrowException, OverflowError, UnicodeError):
        pass
    texts = [None if value is None else _encodable(as_text(value)) for value in values]
    return pa.array(texts, pa.string())


def _is_regular(values: Sequence[Any], depth: int = 0) -> bool:
    """Whether the values have one JSON type, and so have their elements and each key's values."""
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
    """Escape lone surrogates, such as half an emoji, as our text files do."""
    return text.encode(errors="backslashreplace").decode()
