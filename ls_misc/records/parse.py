"""Make records of the JSON that the API and exports hold.

The parsers take only the fields that we use, and take them in every form that Label Studio sends.
"""

from __future__ import annotations

import json
import marshal
import math
from collections.abc import Collection
from datetime import datetime, timezone
from functools import lru_cache
from itertools import compress
from typing import Any

from ls_misc.errors import InputError
from ls_misc.records import Json, review_notes, signature
from ls_misc.records.items import essentials, is_region, is_text, item_ids, origins
from ls_misc.records.tasks import (
    ADDED,
    CACHED_RESULTS,
    MODEL_VERSION,
    SAME_MOMENT,
    Annotation,
    AnnotatorId,
    ModelPrediction,
    Prediction,
    Result,
    Task,
)

_LONGEST_SHARED = 8192
# A cache of results of any length keeps only this many.
_RECENT_RESULTS = 64
_VERDICTS = ("accepted", "fixed_and_accepted", "rejected")
# The results that were read last, by their content.
_results: dict[bytes, Result] = {}


def parse_task(raw: Json, data_fields: Collection[str] | None = None) -> Task:
    """Read a task, keeping only ``data_fields`` of its data (all of it when ``None``)."""
    task, annotations, data = raw.get("id"), raw.get("annotations"), raw.get("data")
    if not isinstance(task, (int, str)):
        raise InputError("A task has no id. Export the project again, as JSON.")
    if not isinstance(annotations, list):
        raise InputError(
            f"Task {task} came without its list of annotations, so its votes are unknown. "
            "Export the project as JSON, or list its tasks with fields=all."
        )
    if not isinstance(data, dict):
        data = {}
    elif data_fields is not None:
        data = {field: data[field] for field in data_fields if field in data}
    predictions = raw.get("predictions")
    return Task(
        task,
        tuple(map(parse_annotation, _objects(annotations))),
        data,
        parse_own_predictions(predictions, raw["id"]) if predictions else (),
        parse_time(raw.get("updated_at")),
        _integer(raw.get("overlap")) or 1,
        len(_objects(raw.get("drafts"))),
        _model_predictions(raw) if predictions else (),
    )


def parse_authors(task: Json) -> list[tuple[int, AnnotatorId | None]]:
    """The id and the annotator of each of a task's annotations, without reading the rest."""
    return [
        (_integer(raw.get("id")) or 0, _annotator(raw.get("completed_by")))
        for raw in _objects(task.get("annotations"))
    ]


def _model_predictions(task: Json) -> tuple[ModelPrediction, ...]:
    """Read the other models' predictions on a task.

    An export lists only their ids, but copies the selected model's into each annotation.
    """
    found = _objects(task.get("predictions"))
    if not found:
        copies = _objects([one.get("prediction") for one in _objects(task["annotations"])])
        found = list({_integer(copy.get("id")): copy for copy in copies if copy}.values())
    return tuple(
        ModelPrediction(
            id=_integer(raw.get("id")) or 0,
            version=str(raw.get("model_version") or ""),
            result=_shared(tuple(map(essentials, _objects(raw.get("result"))))),
            score=parse_number(raw.get("score")),
            created_at=parse_time(raw.get("created_at")),
            item_ids=item_ids(_objects(raw.get("result"))),
        )
        for raw in found
        if raw.get("model_version") != MODEL_VERSION
    )


def parse_annotation(raw: Json) -> Annotation:
    items = stored = _objects(raw.get("result"))
    signed = had_regions = unedited = False
    added, omitted = None, ""
    if signature.has_our_items(stored):
        items = [item for item in stored if not signature.is_placeholder(item)]
        if signed := signature.is_signed(items):
            had_regions, omitted = signature.had_regions(items), signature.omitted_in(stored)
            added = signature.additions(items)
    kept = tuple(map(essentials, items))
    if added:
        unedited = all(map(is_text, compress(items, added)))
        # Only the labeling config can tell whether these are answers.
        kept = tuple({**i, ADDED: True} if new else i for i, new in zip(kept, added, strict=True))
    letters = origins(items)
    # Only regions keep their ids. These are random, unless they come from a prediction.
    is_unique = bool(kept) and "id" in kept[0] and not letters
    annotator, verdict = _annotator(raw.get("completed_by")), raw.get("last_action")
    created_at, updated_at = parse_time(raw.get("created_at")), parse_time(raw.get("updated_at"))
    # Whoever imports or posts an annotation for another is named as having updated it.
    saved_by = _annotator(raw.get("updated_by")) if updated_at > created_at + SAME_MOMENT else None
    # By position, because passing twenty keywords takes longer than decoding the annotation.
    return Annotation(
        _integer(raw.get("id")) or 0,
        annotator,
        kept if is_unique else _shared(kept),
        bool(raw.get("was_cancelled")),
        bool(raw.get("ground_truth")),
        created_at,
        updated_at,
        parse_number(raw.get("lead_time")),
        _integer(raw.get("parent_prediction")),
        signed,
        unedited,
        _integer(raw.get("parent_annotation")),
        None if saved_by == annotator else saved_by,  # editor
        "",  # former
        verdict if verdict in _VERDICTS else "",
        0,  # project
        had_regions,
        letters,
        item_ids(items),
        omitted,
    )


def parse_own_predictions(raw: object, task: int = 0) -> tuple[Prediction, ...]:
    """Read our predictions from a list. Skip other models', and an export's bare ids."""
    return tuple(
        _own_prediction(prediction, task)
        for prediction in _objects(raw)
        if prediction.get("model_version") == MODEL_VERSION
    )


def _own_prediction(raw: Json, task: int) -> Prediction:
    digest, result, review_note, omitted = _facts_of(packed(_objects(raw.get("result"))))
    return Prediction(
        id=_integer(raw.get("id")) or 0,
        task=_integer(raw.get("task")) or task,
        digest=digest,
        score=parse_number(raw.get("score")),
        updated_at=parse_time(raw.get("updated_at")),
        result=result,
        review_note=review_note,
        omitted=omitted,
    )


@lru_cache(maxsize=_RECENT_RESULTS)
def _facts_of(content: bytes) -> tuple[str, str, str, str]:
    """The digest, JSON, review note and omissions of the packed result of a prediction of ours."""
    items = marshal.loads(content)
    note, omitted = review_notes.read_note(items), signature.omitted_in(items)
    return signature.digest(items), _json_if_drawn(items), note, omitted


def _json_if_drawn(items: list[Json]) -> str:
    return json.dumps(list(map(essentials, items))) if any(map(is_region, items)) else ""


def parse_time(text: object) -> float:
    """An ISO 8601 time as Unix time, or 0 if it is not one. A time without a zone is UTC."""
    try:
        moment = datetime.fromisoformat(str(text).replace("Z", "+00:00"))
    except ValueError:
        return 0.0
    return (moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)).timestamp()


def packed(value: Any) -> bytes:
    """Decoded JSON as bytes for ``marshal.loads``, which are the same for the same JSON."""
    try:
        # Later versions write a value differently if it holds one object twice.
        return marshal.dumps(value, 2)
    except ValueError:  # The value is nested too deeply.
        raise RecursionError from None


def _shared(result: Result) -> Result:
    """Return an equal result that was read lately, or else this one."""
    content = packed(result)
    if len(content) > _LONGEST_SHARED:
        return result
    if len(_results) >= CACHED_RESULTS:
        _results.clear()
    return _results.setdefault(content, result)


def result_text(result: Result) -> str:
    """A result as JSON, for :func:`shared_result` to parse."""
    return _text_of(packed(result))


@lru_cache(maxsize=_RECENT_RESULTS)
def _text_of(content: bytes) -> str:
    return json.dumps(marshal.loads(content))


def shared_result(text: str) -> Result:
    """Parse a result from JSON. Most annotations repeat one of a few results, but no long one."""
    return _cached_result(text) if len(text) <= _LONGEST_SHARED else tuple(json.loads(text))


@lru_cache(maxsize=CACHED_RESULTS)
def _cached_result(text: str) -> Result:
    return _shared(tuple(json.loads(text)))


def _annotator(raw: object) -> AnnotatorId | None:
    if isinstance(raw, dict):
        raw = raw.get("id") or raw.get("email")
    if not isinstance(raw, str):
        return _integer(raw)
    return int(raw) if raw.isdecimal() and len(raw) < 19 else raw or None


def _objects(raw: object) -> list[Json]:
    return [entry for entry in raw if isinstance(entry, dict)] if isinstance(raw, list) else []


def _integer(raw: object) -> int | None:
    return raw if type(raw) is int and abs(raw) < 2**63 else None


def parse_number(raw: Any) -> float | None:
    """A finite number, given as one or as text."""
    try:
        number = float(raw)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) and not isinstance(raw, bool) else None
