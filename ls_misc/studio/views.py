"""The Data Manager: its filters, its tabs (views, in the API), and whose scores it shows."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ls_misc.records import Json
from ls_misc.records.parse import parse_number
from ls_misc.records.tasks import MODEL_VERSION
from ls_misc.studio.client import Project, Studio, condition

_SCORE_COLUMN = "tasks:predictions_score"


@dataclass(frozen=True)
class Tab:
    """One of a project's tabs. ``data`` holds its title, query and layout."""

    id: int
    data: Json

    @property
    def title(self) -> object:
        return self.data.get("title")

    @property
    def score_limit(self) -> object:
        """The score below which it lists tasks, if it has such a filter."""
        items = (self.data.get("filters") or {}).get("items", ())
        below = (f"filter:{_SCORE_COLUMN}", "less")
        return next((i.get("value") for i in items if (i["filter"], i["operator"]) == below), None)

    @property
    def task_ids(self) -> list[int]:
        """The tasks that its filters name one by one."""
        items = (self.data.get("filters") or {}).get("items", ())
        named = ("filter:tasks:id", "equal")
        ids = (parse_number(i.get("value")) for i in items if (i["filter"], i["operator"]) == named)
        return [int(task) for task in ids if task and 0 < task < 2**63]

    def shows(self, query: Json) -> bool:
        """Whether the tab lists these tasks in this order, however a user has laid it out."""
        return _filters_and_order(self.data) == _filters_and_order(query)


def _filters_and_order(query: Json) -> object:
    filters = query.get("filters") or {}
    items = [(i["filter"], i["operator"], i["value"]) for i in filters.get("items", ())]
    return filters.get("conjunction"), items, query.get("ordering")


def _filters(conjunction: Literal["and", "or"], conditions: Sequence[Json]) -> Json:
    return {"filters": {"conjunction": conjunction, "items": list(conditions)}}


def count_tasks(studio: Studio, project: int, conditions: Sequence[Json]) -> int:
    query = json.dumps(_filters("and", conditions))
    params = {"project": project, "page_size": 1, "include": "id", "query": query}
    return int(studio.task_page(params)["total"])


def scores_below(limit: float) -> Json:
    """The query for the tasks that the selected model scores below ``limit``, the lowest first."""
    below = condition("predictions_score", "less", limit)
    return {**_filters("and", [below]), "ordering": [_SCORE_COLUMN]}


def these_tasks(ids: Sequence[int], *, by_score: bool = False) -> Json:
    """The query for a fixed set of tasks. The Data Manager cannot keep them in a given order."""
    # No filter at all would list every task, and no task has the id 0.
    matches = [condition("id", "equal", task) for task in sorted(ids) or [0]]
    return {**_filters("or", matches), "ordering": [_SCORE_COLUMN if by_score else "tasks:id"]}


def list_tabs(studio: Studio, project: int) -> list[Tab]:
    found = studio.request("GET", "api/dm/views/", params={"project": project}, expect=list)
    return [Tab(raw["id"], raw.get("data") or {}) for raw in found]


def create_tab(studio: Studio, project: int, data: Json) -> Tab:
    body = {"project": project, "data": data}
    reply = studio.request("POST", "api/dm/views/", body=body, expect="data")
    return Tab(reply["id"], reply["data"])


def update_tab(studio: Studio, project: int, tab: Tab, changes: Json) -> None:
    # The server replaces the whole of data, so the rest of it goes back as it came.
    body = {"project": project, "data": {**tab.data, **changes}}
    studio.request("PATCH", f"api/dm/views/{tab.id}/", body=body, expect="data")


def columns(studio: Studio, project: int, *, score: bool) -> Json:
    """The server's default columns for a tab, and the selected model's score if asked for."""
    hidden: dict[str, list[str]] = {"explore": [], "labeling": []}
    for column in _columns(studio, project):
        name = "tasks:" + ".".join(filter(None, [column.get("parent"), column["id"]]))
        shown = column.get("visibility_defaults", {})
        for mode, names in hidden.items():
            if not (shown.get(mode, True) or (score and name == _SCORE_COLUMN)):
                names.append(name)
    return {"hiddenColumns": hidden}


def data_fields(studio: Studio, project: int) -> list[str]:
    """The fields that the server has seen in the data of the project's tasks."""
    return [column["id"] for column in _columns(studio, project) if column.get("parent") == "data"]


def _columns(studio: Studio, project: int) -> list[Json]:
    found = studio.request("GET", "api/dm/columns/", params={"project": project}, expect="columns")
    return list(found["columns"])


def other_model(studio: Studio, project: Project) -> str | None:
    """Return what to call the other model that the project uses, or ``None`` if it uses none."""
    if project.model_version:
        return None if project.model_version == MODEL_VERSION else f'"{project.model_version}"'
    # These pre-label tasks for as long as no version is selected.
    if project.prefills and "" in studio.versions(project.id).others:
        return "predictions without a model version"
    return None


def turn_off_prelabelling(studio: Studio, project: Project) -> None:
    """Turn pre-labelling off, and keep the selected model, which the review tab sorts by."""
    _select_without_prelabelling(studio, project.id, project.model_version)


def select_our_scores(studio: Studio, project: int) -> None:
    """Make our confidence the Data Manager's prediction score, and keep the label stream blind."""
    _select_without_prelabelling(studio, project, MODEL_VERSION)


def _select_without_prelabelling(studio: Studio, project: int, version: str) -> None:
    # In one request: turning pre-filling off by itself clears the selected version.
    body = {"model_version": version, "show_collab_predictions": False}
    studio.request("PATCH", f"api/projects/{project}/", body=body, expect="model_version")
