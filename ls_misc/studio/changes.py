"""Cheap questions that tell whether, and where, a project has changed."""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime, timezone
from typing import NamedTuple

from ls_misc.records import Json
from ls_misc.records.tasks import MODEL_VERSION, parse_time
from ls_misc.studio.client import Studio, condition

# When each task was last changed, on the server's clock, by task id.
Stamps = Mapping[int, float]

_STAMP_FIELDS = ("id", "updated_at")


class PredictionCount(NamedTuple):
    """How many predictions of ours a project has, and when the newest was made."""

    total: int
    newest: float


def latest_stamps(studio: Studio, project: int, limit: int) -> tuple[int, Stamps]:
    """The number of tasks in the project, and the stamps of those that changed last."""
    params = {
        "project": project,
        "page_size": limit,
        "include": ",".join(_STAMP_FIELDS),
        "query": json.dumps({"ordering": ["-tasks:updated_at"]}),
    }
    page = studio.task_page(params)
    return page["total"], _stamps(page["tasks"])


def stamps_since(studio: Studio, project: int, since: float | None) -> Stamps:
    """The stamps that are later than ``since``, or all of them."""
    filters = []
    if since is not None and since > 0:
        # The server answers 500 to any other way of writing a time.
        moment = datetime.fromtimestamp(since, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        filters.append(condition("updated_at", "greater", moment))
    return _stamps(studio.list_tasks(project, _STAMP_FIELDS, {}, filters))


def model_versions(studio: Studio, project: int) -> list[Json]:
    """Each version that has predictions in the project, with their ``count`` and the ``latest``."""
    path = f"api/projects/{project}/model-versions/"
    return studio.request("GET", path, params={"extended": "true"}, expect="static")["static"] or []


def prediction_count(studio: Studio, project: int) -> PredictionCount:
    """Counted from the rows. The totals that come with tasks go wrong after a bulk delete."""
    versions = model_versions(studio, project)
    ours: Json = next((v for v in versions if v["model_version"] == MODEL_VERSION), {})
    return PredictionCount(ours.get("count", 0), parse_time(ours.get("latest")))


def _stamps(tasks: Iterable[Json]) -> Stamps:
    return {task["id"]: parse_time(task.get("updated_at")) for task in tasks}
