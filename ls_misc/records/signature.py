"""Recognise our own answers when they come back inside an annotation.

The id of each result item that we write holds a digest of the prediction's answers and regions.
Label Studio keeps item ids when a prediction is accepted, edited or converted, so an annotation
that still matches the digest is merely our prediction. Unlike ``parent_prediction``, this stays
true after the prediction is updated or deleted.

An id is ``lsmisc-<digest>-<position>``. If the prediction omits questions whose answer can be
"nothing", it is ``lsmisc-<digest>-not_<code>_<code>-<position>``, with a code for each question.
An accepted prediction thus tells a question that it answered with "nothing" from one that it omits.

Ids and digests are stored on users' servers: their form must never change.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ls_misc.records import Json
from ls_misc.records.items import UNSORTED, answer_key, is_answer, is_region, is_relation, is_text
from ls_misc.records.places import DIGEST_KEYS, STORAGE, in_steps
from ls_misc.records.rle import fingerprint

_PREFIX = "lsmisc-"
_WITH_REGIONS = "regions-"
# The digest of a result that has no answer and no region.
EMPTY_DIGEST = "e3b0c44298fc"
_OMISSIONS = re.compile(rf"{_PREFIX}.*-(not(?:_[0-9a-f]{{6}})+)-\d+")
# The type of the item that stands in for an empty result. The editor skips it.
_PLACEHOLDER = "ls-misc"
_MAY_BE_UNASKED = ("number", "ranker", "textarea")
_DIGESTED = {stored.keys[0]: stored.digested for stored in STORAGE.values() if stored.digested}


def digest(items: Sequence[Json]) -> str:
    """A short hash of what a result says, blind to its order and to what the editor adds."""
    lines = [
        _text([item.get("from_name"), item.get("item_index"), _answer(item)])
        for item in items
        if is_answer(item)
    ]
    regions = _regions(items)
    lines += regions.values()
    lines += [_relation(item, regions) for item in items if regions and is_relation(item)]
    found = hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()[:12]
    return _WITH_REGIONS + found if regions else found


def sign(items: Sequence[Json], omitted: str = "") -> list[Json]:
    """Give the items of a prediction their ids. Those that have an equal id keep sharing one."""
    prefix, ids = _id_prefix(items), dict[str, str]()
    if omitted:
        prefix += f"{omitted}-"
    signed: list[Json] = []
    for position, item in enumerate(items):
        if is_relation(item):
            signed.append({**item, "from_id": ids[item["from_id"]], "to_id": ids[item["to_id"]]})
        elif "id" in item:
            signed.append({**item, "id": ids.setdefault(item["id"], f"{prefix}{position}")})
        else:
            signed.append({"id": f"{prefix}{position}", **item})
    return signed


def placeholder(omitted: str) -> Json:
    """Return an item for a result that has none, to hold its omissions or its review note."""
    item = {"type": _PLACEHOLDER}
    return sign([item], omitted)[0] if omitted else item


def is_placeholder(item: Json) -> bool:
    return item.get("type") == _PLACEHOLDER


def encode_omitted(questions: Iterable[str]) -> str:
    """Return the part of an id that names these questions, or ``""`` for none."""
    codes = sorted(map(_code, questions))
    return "_".join(["not", *codes]) if codes else ""


def omitted_in(items: Iterable[Json]) -> str:
    """Return the omissions of the prediction that these items are, or began as."""
    for item in items:
        if found := _OMISSIONS.fullmatch(str(item.get("id"))):
            return found[1]
    return ""


def is_omitted(question: str, omitted: str) -> bool:
    return _code(question) in omitted.split("_")


def _code(question: str) -> str:
    return hashlib.sha256(_text(question).encode()).hexdigest()[:6]


def position_in(item_id: object) -> str:
    """The part of one of our ids that does not depend on the digest."""
    return str(item_id).rpartition("-")[2]


def is_signed(items: Iterable[Json]) -> bool:
    """Whether any item began as part of one of our predictions."""
    return any(str(item.get("id")).startswith(_PREFIX) for item in items)


def has_our_items(items: Iterable[Json]) -> bool:
    """Whether any item is signed or is a placeholder. Every annotation is asked this."""
    for item in items:
        if str(item.get("id")).startswith(_PREFIX) or item.get("type") == _PLACEHOLDER:
            return True
    return False


def had_regions(items: Iterable[Json]) -> bool:
    """Whether any item began as part of one of our predictions that had regions."""
    return any(str(item.get("id")).startswith(_PREFIX + _WITH_REGIONS) for item in items)


def is_intact(items: Sequence[Json]) -> bool:
    """Whether the result says exactly what the prediction that it came from did."""
    prefix = _id_prefix(items)
    return any(str(item.get("id")).startswith(prefix) for item in items)


def additions(items: Sequence[Json]) -> list[bool] | None:
    """Which items were added to a prediction of ours, if it is otherwise as we wrote it.

    Only those are looked for that may be no answer: notes, and what the editor stores unasked.
    """
    new = [str(item.get("type")) in _MAY_BE_UNASKED and not is_signed([item]) for item in items]
    # A note on a region has the region's id. It is one box that was added to, or all.
    boxes = [str(i.get("from_name")) if is_region(i) and is_text(i) else None for i in items]
    names = set(boxes) - {None}
    for notes in dict.fromkeys(map(frozenset, [(), names, *([name] for name in names)])):
        added = [is_new or box in notes for is_new, box in zip(new, boxes, strict=True)]
        if is_intact([item for item, is_new in zip(items, added, strict=True) if not is_new]):
            return added
    return None


def _id_prefix(items: Sequence[Json]) -> str:
    return f"{_PREFIX}{digest(items)}-"


def _text(value: object) -> str:
    return json.dumps(value, default=str)


def _answer(item: Json) -> object:
    kind = str(item.get("type"))
    answer = item["value"].get(answer_key(kind))
    if kind == "ranker" and isinstance(answer, dict):
        return sorted(_text(pair) for pair in answer.items() if pair[1] and pair[0] != UNSORTED)
    if kind == "datetime":  # A year comes back as a number.
        return str(answer)
    if isinstance(answer, list):
        return sorted(map(_text, answer))
    # The editor is JavaScript, which sends 3.0 back as 3.
    return int(answer) if isinstance(answer, float) and answer.is_integer() else answer


def _regions(items: Sequence[Json]) -> dict[object, str]:
    """Each region's place and its answers as text, by the region's id."""
    groups = defaultdict(list)
    for position, item in enumerate(items):
        if is_region(item):
            groups[str(item["id"]) if "id" in item else position].append(item)
    return {key: _region(group) for key, group in groups.items()}


def _region(items: Sequence[Json]) -> str:
    value = items[0]["value"]
    # Without a height, the width is only the size at which a keypoint is shown.
    keys = (key for key in DIGEST_KEYS if key != "width" or "height" in value)
    place = [in_steps(value.get(key, 0)) for key in keys]
    for key, digested in _DIGESTED.items():
        if key in value and (more := digested(value[key])) is not None:
            place.append(more)
    answers = [_text([i.get("from_name"), answer]) for i in items if (answer := _answer(i))]
    return _text(
        [items[0].get("item_index"), place, fingerprint(value.get("rle")), sorted(answers)]
    )


def _relation(item: Json, regions: dict[object, str]) -> str:
    ends = [regions.get(str(item.get(key))) for key in ("from_id", "to_id")]
    labels = item.get("labels")
    named = sorted(map(_text, labels)) if isinstance(labels, list) else []
    return _text([*ends, item.get("direction"), named])
