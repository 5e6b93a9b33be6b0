"""Turn a cell back into result values.

The CSV, TSV and JSON-MIN exports shorten an answer. One ticked choice becomes its bare label, or
its path if choices are nested. Several become ``{"choices": [...]}``. Other controls give a list
of values, such as ``[{"rating": 4}]``.
"""

import json
import re
from typing import Any, Literal

from ls_misc.records import Json

# The key of a result's value -> the result's type.
TYPES = {
    "choices": "choices",
    "taxonomy": "taxonomy",
    "rating": "rating",
    "number": "number",
    "selected": "pairwise",
}
# Task data has these keys too, so they do not show that a column holds answers.
_COMMON_TYPES = {"text": "textarea", "ranker": "ranker", "datetime": "datetime"}
_KEYS = {kind: key for key, kind in (TYPES | _COMMON_TYPES).items()}
_ANSWER_START = re.compile(rf'\[?\s*\{{\s*"({"|".join(TYPES)})"')

Shape = Literal["label", "labels", "answer", "paths", "answers", "other"]


def decode(text: str) -> Any:
    """The JSON in a cell, or else its text. Raises ``ValueError`` for an answer cut short."""
    if not text.startswith(("[", "{")):
        return text
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        if _ANSWER_START.match(text):
            raise ValueError(text) from None
        return text
    # A label may look like JSON, as "[1]" does.
    holds_results = isinstance(value, dict) or all(isinstance(v, str | list | dict) for v in value)
    return value if holds_results else text


def shape_of(value: Any) -> Shape:
    entries = value if isinstance(value, list) else [value]
    if not isinstance(value, list | dict):
        return "label"
    if all(isinstance(entry, str) for entry in entries):
        return "labels"
    if not any(type_of(entry) for entry in entries):
        return "other"
    if len(entries) > 1:
        return "answers"
    ticked = entries[0].get("choices")
    return "paths" if isinstance(ticked, list) and list in map(type, ticked) else "answer"


def type_of(value: object) -> str | None:
    """The type of the result that has this value, if it is an answer."""
    keys = value if isinstance(value, dict) else ()
    return next((kind for key, kind in TYPES.items() if key in keys), None)


def likely_type(cell: Any) -> str | None:
    """The type of a cell that looks like several submissions of text, a ranking or a date."""
    match cell:
        case {"text": [*_], **rest} if not rest:
            return "textarea"
        case [{"ranker": dict()} | {"datetime": _} as value] if len(value) == 1:
            return _COMMON_TYPES[next(iter(value))]
    return None


def values_in(cell: Any, result_type: str, *, nested: bool) -> list[Json]:
    """The ``value`` of each result item that a decoded cell stands for."""
    if result_type == "textarea" and not likely_type(cell):
        # One submission stands bare, even if it looks like JSON.
        return [{"text": [cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)]}]
    if isinstance(cell, dict):
        return [cell]
    if isinstance(cell, list) and cell and all(isinstance(entry, dict) for entry in cell):
        return cell
    key = _KEYS[result_type]
    if result_type not in ("choices", "taxonomy"):
        return [{key: cell}]
    if not isinstance(cell, list):
        return [{key: [cell if isinstance(cell, str) else json.dumps(cell)]}]
    return [{key: [cell] if nested and cell and shape_of(cell) == "labels" else cell}]
