"""Recognise our own answers when they come back inside an annotation.

The id of each result item that we write holds a digest of the prediction's answers. Label Studio
keeps item ids when a prediction is accepted, edited or converted, so an annotation whose answers
still match the digest is merely our prediction. Unlike ``parent_prediction``, this stays true
after the prediction is updated or deleted.

Ids and digests are stored on users' servers: their form must never change.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence

from ls_misc.records import Json

_PREFIX = "lsmisc-"
_ANSWER_KEYS = {
    "choices": "choices",
    "number": "number",
    "pairwise": "selected",
    "rating": "rating",
    "taxonomy": "taxonomy",
}

# A region's place, in a text, an image, a recording or a video.
_REGION_KEYS = frozenset({"start", "x", "points", "vertices", "rle", "ranges", "sequence"})


def is_answer(item: Json) -> bool:
    """Whether the item answers a question, rather than holding a region or free text."""
    return _has_answer(item) and _REGION_KEYS.isdisjoint(item["value"])


def is_about_region(item: Json) -> bool:
    """Whether the item would be an answer, but is given for one region."""
    return _has_answer(item) and not _REGION_KEYS.isdisjoint(item["value"])


def digest(items: Iterable[Json]) -> str:
    """A short hash of the answers alone, blind to their order and to what the editor adds."""
    answers = sorted(
        json.dumps([item.get("from_name"), item.get("item_index"), _answer(item)], default=str)
        for item in items
        if is_answer(item)
    )
    return hashlib.sha256("\n".join(answers).encode()).hexdigest()[:12]


def sign(items: Sequence[Json]) -> list[Json]:
    """Give the items of a prediction their ids."""
    mark = _mark(items)
    return [{"id": f"{mark}{position}", **item} for position, item in enumerate(items)]


def is_signed(items: Iterable[Json]) -> bool:
    """Whether any item began as part of one of our predictions."""
    return any(str(item.get("id")).startswith(_PREFIX) for item in items)


def is_intact(items: Sequence[Json]) -> bool:
    """Whether the answers are exactly those of the prediction that they came from."""
    mark = _mark(items)
    return any(str(item.get("id")).startswith(mark) for item in items)


def _has_answer(item: Json) -> bool:
    return str(item.get("type")) in _ANSWER_KEYS and isinstance(item.get("value"), dict)


def _mark(items: Iterable[Json]) -> str:
    return f"{_PREFIX}{digest(items)}-"


def _answer(item: Json) -> object:
    answer = item["value"].get(_ANSWER_KEYS[item["type"]])
    if isinstance(answer, list):
        return sorted(json.dumps(part, default=str) for part in answer)
    # The editor is JavaScript, which sends 3.0 back as 3.
    return int(answer) if isinstance(answer, float) and answer.is_integer() else answer
