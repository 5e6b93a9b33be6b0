"""Make records of the JSON that the API and exports hold.

The parsers take only the fields that we use, and take them in every form that Label Studio sends.
"""

from __future__ import annotations

import json
import math
from collections.abc import Collection, Iterable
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
_VERDICTS = ("accepted", "fixed_and_accepted", "rejected")


def parse_task(raw: Json, data_fields: Collection[str] | None = None) -> Task:
    """Read a task, keeping only ``data_fields`` of its data (all of it when ``None``)."""
    if not isinstance(raw.get("id"), int | str):
        raise InputError("A task has no id. Export the project again, as JSON.")
    if not isinstance(raw.get("annotations"), list):
        raise InputError(
            f"Task {raw['id']} came without its list of annotations, so its votes are unknown. "
            "Export the project as JSON, or list its tasks with fields=all."
        )
    data = raw["data"] if isinstance(raw.get("data"), dict) else {}
    return Task(
        id=raw["id"],
        annotations=tuple(map(parse_annotation, _objects(raw["annotations"]))),
        data=data if data_fields is None else {k: data[k] for k in data_fields if k in data},
        predictions=parse_own_predictions(raw.get("predictions"), raw["id"]),
        updated_at=parse_time(raw.get("updated_at")),
        overlap=_integer(raw.get("overlap")) or 1,
        n_drafts=len(_objects(raw.get("drafts"))),
        model_predictions=_model_predictions(raw),
    )


def _model_predictions(task: Json) -> tuple[ModelPrediction, ...]:
    """Read the other models' predictions on a task.

    An export lists only their ids, but copies the selected model's into each annotation.
    """
    found = _objects(task.get("predictions"))
    if not found and task.get("predictions"):
        copies = _objects([one.get("prediction") for one in _objects(task["annotations"])])
        found = list({_integer(copy.get("id")): copy for copy in copies if copy}.values())
    return tuple(
        ModelPrediction(
            id=_integer(raw.get("id")) or 0,
            version=str(raw.get("model_version") or ""),
            result=_shared(map(essentials, _objects(raw.get("result")))),
            score=parse_number(raw.get("score")),
            created_at=parse_time(raw.get("created_at")),
            item_ids=item_ids(_objects(raw.get("result"))),
        )
        for raw in found
        if raw.get("model_version") != MODEL_VERSION
    )


def parse_annotation(raw: Json) -> Annotation:
    stored = _objects(raw.get("result"))
    items = [item for item in stored if not signature.is_placeholder(item)]
    signed = signature.is_signed(items)
    kept, unedited = list(map(essentials, items)), False
    if signed and (added := signature.additions(items)):
        unedited = all(map(is_text, compress(items, added)))
        # Only the labeling config can tell whether these are answers.
        kept = [{**i, ADDED: True} if new else i for i, new in zip(kept, added, strict=True)]
    annotator, saved_by = _annotator(raw.get("completed_by")), _annotator(raw.get("updated_by"))
    created_at, updated_at = parse_time(raw.get("created_at")), parse_time(raw.get("updated_at"))
    # Whoever imports or posts an annotation for another is named as having updated it.
    was_edited = saved_by != annotator and updated_at > created_at + SAME_MOMENT
    return Annotation(
        id=_integer(raw.get("id")) or 0,
        annotator=annotator,
        result=_shared(kept),
        cancelled=bool(raw.get("was_cancelled")),
        ground_truth=bool(raw.get("ground_truth")),
        created_at=created_at,
        updated_at=updated_at,
        lead_time=parse_number(raw.get("lead_time")),
        parent_prediction=_integer(raw.get("parent_prediction")),
        signed=signed,
        had_regions=signed and signature.had_regions(items),
        unedited=unedited,
        parent_annotation=_integer(raw.get("parent_annotation")),
        editor=saved_by if was_edited else None,
        verdict=raw["last_action"] if raw.get("last_action") in _VERDICTS else "",
        origins=origins(items),
        item_ids=item_ids(items),
        omitted=signature.omitted_in(stored) if signed else "",
    )


def parse_own_predictions(raw: object, task: int = 0) -> tuple[Prediction, ...]:
    """Read our predictions from a list. Skip other models', and an export's bare ids."""
    return tuple(
        Prediction(
            id=_integer(prediction.get("id")) or 0,
            task=_integer(prediction.get("task")) or task,
            digest=signature.digest(_objects(prediction.get("result"))),
            score=parse_number(prediction.get("score")),
            updated_at=parse_time(prediction.get("updated_at")),
            result=_json_if_drawn(_objects(prediction.get("result"))),
            review_note=review_notes.read_note(_objects(prediction.get("result"))),
            omitted=signature.omitted_in(_objects(prediction.get("result"))),
        )
        for prediction in _objects(raw)
        if prediction.get("model_version") == MODEL_VERSION
    )


def _json_if_drawn(items: list[Json]) -> str:
    return json.dumps(list(map(essentials, items))) if any(map(is_region, items)) else ""


def parse_time(text: object) -> float:
    """An ISO 8601 time as Unix time, or 0 if it is not one. A time without a zone is UTC."""
    try:
        moment = datetime.fromisoformat(str(text).replace("Z", "+00:00"))
    except ValueError:
        return 0.0
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()


def _shared(items: Iterable[Json]) -> Result:
    return shared_result(json.dumps(list(items), default=float))


def shared_result(text: str) -> Result:
    """Parse a result from JSON. Most annotations repeat one of a few results, but no long one."""
    return _cached_result(text) if len(text) <= _LONGEST_SHARED else tuple(json.loads(text))


@lru_cache(maxsize=CACHED_RESULTS)
def _cached_result(text: str) -> Result:
    return tuple(json.loads(text))


def _annotator(raw: object) -> AnnotatorId | None:
    if isinstance(raw, dict):
        raw = raw.get("id") or raw.get("email")
    if isinstance(raw, str) and raw.isdecimal() and len(raw) < 19:
        return int(raw)
    return (raw or None) if isinstance(raw, str) else _integer(raw)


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
