"""Cheap requests that tell whether, and where, a project has changed."""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime, timezone

from ls_misc.records import Json
from ls_misc.records.parse import parse_time
from ls_misc.studio.client import Studio, condition

# When each task was last changed, on the server's clock, by task id.
Stamps = Mapping[int, float]

_STAMP_FIELDS = ("id", "updated_at")


def latest_stamps(studio: Studio, project: int, limit: int) -> tuple[int, Stamps]:
    """The number of tasks in the project, and the timestamps of those that changed last."""
    params = {
        "project": project,
        "page_size": limit,
        "include": ",".join(_STAMP_FIELDS),
        "query": json.dumps({"ordering": ["-tasks:updated_at"]}),
    }
    page = studio.task_page(params)
    return page["total"], _stamps(page["tasks"])


def stamps_since(studio: Studio, project: int, since: float | None) -> Stamps:
    """The tasks' timestamps that are later than ``since``, or all of them."""
    filters = []
    if since is not None and since > 0:
        # The server answers 500 to any other way of writing a time.
        moment = datetime.fromtimestamp(since, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        filters.append(condition("updated_at", "greater", moment))
    return _stamps(studio.list_tasks(project, _STAMP_FIELDS, {}, filters))


def _stamps(tasks: Iterable[Json]) -> Stamps:
    return {task["id"]: parse_time(task.get("updated_at")) for task in tasks}
