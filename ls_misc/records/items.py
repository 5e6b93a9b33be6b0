"""What an item of a result holds: an answer, a region, or a relation between two regions."""

import re
from collections.abc import Sequence

from ls_misc.records import Json
from ls_misc.records.places import REGION_KEYS, STORAGE, UNMERGED_KEYS

# The type of an answer -> the key of its value.
ANSWER_KEYS = {
    "choices": "choices",
    "datetime": "datetime",
    "number": "number",
    "pairwise": "selected",
    "ranker": "ranker",
    "rating": "rating",
    "taxonomy": "taxonomy",
    "textarea": "text",
}
# The same for any item. One that is not listed has its labels, if it has any, under its type.
_VALUE_KEYS = ANSWER_KEYS | {
    shape: stored.labels_key for shape, stored in STORAGE.items() if stored.labels_key
}
_AS_DRAWN = {stored.keys[0]: stored.as_drawn for stored in STORAGE.values() if stored.as_drawn}
# The key under which a ranking keeps the entries that are in no bucket.
UNSORTED = "_"
# An item's ``origin``, as one letter.
UNTOUCHED, CHANGED, _MANUAL = "pcm"
_ORIGINS = {"prediction": UNTOUCHED, "prediction-changed": CHANGED}
_NOTE_WORDS = frozenset(
    {"comment", "explanation", "feedback", "justification", "note", "rationale", "reason", "remark"}
)

_ANY_REGION_KEYS = REGION_KEYS | UNMERGED_KEYS
_HEAD = ("from_name", "to_name", "type")
_OF_ANSWER = (*_HEAD, "value", "item_index")
_OF_REGION = (*_OF_ANSWER, "id", "original_width", "original_height", "original_length")
_OF_RELATION = ("type", "from_id", "to_id", "direction", "labels")


def answer_key(kind: object) -> str:
    """The key under which an item of this type has its answer or its labels."""
    return _VALUE_KEYS.get(str(kind), str(kind))


def is_answer(item: Json) -> bool:
    """Whether the item answers a question on the task, or on one of its images."""
    return _has_answer(item) and _ANY_REGION_KEYS.isdisjoint(item["value"])


def is_region(item: Json) -> bool:
    """Whether the item draws a region that can be merged, or labels one, or answers for one."""
    value = item.get("value")
    return isinstance(value, dict) and not REGION_KEYS.isdisjoint(value)


def is_relation(item: Json) -> bool:
    return item.get("type") == "relation"


def is_text(item: Json) -> bool:
    return item.get("type") == "textarea"


def is_called_a_note(name: object) -> bool:
    """Whether a text box has a name such as ``notes`` or ``reviewerComment``."""
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+", str(name))
    return any(word.lower().removesuffix("s") in _NOTE_WORDS for word in words)


def essentials(item: Json) -> Json:
    """Keep the keys that votes are read from. An item of any other kind keeps its names only."""
    kept = {}
    for key in (keys := _essential_keys(item)):
        if key in item:
            kept[key] = item[key]
    if keys is _OF_REGION:
        kept["value"] = as_drawn(item["value"])
    elif keys is _HEAD and _has_answer(item):
        kept["region"] = True
    return kept


def _essential_keys(item: Json) -> tuple[str, ...]:
    if is_answer(item):
        return _OF_ANSWER
    if is_region(item):
        return _OF_REGION
    return _OF_RELATION if is_relation(item) else _HEAD


def as_drawn(value: Json) -> Json:
    """A region's value without what an export has added to it."""
    for key, cleaned in _AS_DRAWN.items():
        if key in value:
            return {**value, key: cleaned(value[key])}
    return value


def origins(items: Sequence[Json]) -> str:
    """A letter for the origin of each item, or nothing if none came from a prediction."""
    letters = ""
    for item in items:
        letters += _ORIGINS.get(str(item.get("origin")), _MANUAL)
    return letters if letters.strip(_MANUAL) else ""


def item_ids(items: Sequence[Json]) -> str:
    """The ids of the items that have no origin, which would say more, between spaces."""
    return " ".join([str(i["id"]) for i in items if "origin" not in i and i.get("id")])


def _has_answer(item: Json) -> bool:
    return str(item.get("type")) in ANSWER_KEYS and isinstance(item.get("value"), dict)
