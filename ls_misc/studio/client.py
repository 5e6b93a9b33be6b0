"""The reads and the prediction writes that we need from Label Studio."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, fields, replace
from itertools import count
from typing import Any, NamedTuple, TypeVar

from ls_misc.errors import NotFoundError, ServerError, UnavailableError
from ls_misc.records import Json
from ls_misc.records.parse import parse_own_predictions, parse_task, parse_time
from ls_misc.records.published import CopyMark
from ls_misc.records.tasks import MODEL_VERSION, Prediction, Proposal, Task
from ls_misc.settings import Server
from ls_misc.studio.connection import Connection
from ls_misc.studio.pacing import Pacer, is_on_sqlite
from ls_misc.studio.replies import UnansweredError
from ls_misc.wording import listing

logger = logging.getLogger(__name__)

T = TypeVar("T")

PREFILL_WARNING = (
    "The project pre-fills the label stream with the consensus on any task that is reopened, until "
    'the next sync. Turn off "Use predictions to prelabel tasks" under Settings > Annotation.'
)
_USERS_HIDDEN = (
    "The token may not list users, so annotators go by their ids. If it is an annotator's token, "
    "it also sees only that person's annotations: use an Owner's or an Administrator's."
)
PAGE_SIZE = 1000
# Ids travel in the URL, and proxies commonly cut a request line at 4 or 8 kB.
IDS_PER_REQUEST = 200
_ANNOTATION_FIELDS = (
    "id",
    "result",
    "completed_by",
    "was_cancelled",
    "ground_truth",
    "lead_time",
    "parent_prediction",
    "parent_annotation",
    "updated_by",
    "last_action",
    "created_at",
    "updated_at",
)
# Expanded annotations go by the dotted names. A server that does not expand uses the plain ones.
_TASK_FIELDS = (
    "overlap",
    "annotations",
    *_ANNOTATION_FIELDS,
    *(f"annotations.{name}" for name in _ANNOTATION_FIELDS),
)
_PREDICTION_FIELDS = ("id", "updated_at", "predictions", "result", "score", "model_version")


class ProjectGoneError(ServerError):
    """A project that we have read is no longer there."""


def _setting(key: str, default: T) -> T:
    """A field of ``Project`` that the server calls ``key``. ``default`` stands in for null."""
    return field(default=default, metadata={"key": key})


@dataclass(frozen=True)
class Project:
    """A project's settings. Both the request and the reading of its reply follow these fields.

    Attributes
    ----------
    model_version
        The model selected in the project's settings, or ``""``.
    prefills
        Whether the label stream opens tasks with that model's prediction filled in.
    overlap_share
        The percentage of tasks that get the overlap. The others get one annotator.
    skip_queue
        Where a skipped task goes. By default it goes to someone else.
    sampling, overlap_first
        The order of the label stream, and whether it begins with the tasks that have overlap.
    """

    id: int = _setting("id", 0)
    title: str = _setting("title", "")
    label_config: str = _setting("label_config", "<View/>")
    overlap: int = _setting("maximum_annotations", 1)
    model_version: str = _setting("model_version", "")
    prefills: bool = _setting("show_collab_predictions", False)
    created_at: str = _setting("created_at", "")
    overlap_share: int = _setting("overlap_cohort_percentage", 100)
    skip_queue: str = _setting("skip_queue", "REQUEUE_FOR_OTHERS")
    sampling: str = _setting("sampling", "Sequential sampling")
    overlap_first: bool = _setting("show_overlap_first", False)
    description: str = _setting("description", "")

    @property
    def skips_finish(self) -> bool:
        """Whether a skip counts toward finishing a task."""
        return self.skip_queue == "IGNORE_SKIPPED"

    @property
    def skips_take_places(self) -> bool:
        """Whether a skip counts toward the overlap at which the label stream locks a task."""
        return self.skip_queue in ("IGNORE_SKIPPED", "REQUEUE_FOR_ME")

    @property
    def prefills_consensus(self) -> bool:
        return self.prefills and self.model_version == MODEL_VERSION


# The server's name for each field of a project.
PROJECT_KEYS: Mapping[str, str] = {entry.name: entry.metadata["key"] for entry in fields(Project)}


@dataclass(frozen=True)
class User:
    id: int
    email: str
    name: str

    @property
    def is_removed(self) -> bool:
        return self.email == "Deleted"


class Versions(NamedTuple):
    """How many predictions each model version has in a project, and when its newest was made.

    The server lists those whose version is null under ``None``, and does not count them.
    """

    ours: tuple[int, float]
    others: Mapping[str | None, tuple[int, float]]


class Studio(Connection):
    """One Label Studio server. Use it as a context manager.

    ``projects_read`` has each project that was read, as it last was. ``on_sqlite`` is known once
    a project has been read, and from then on every write to such a server waits for its turn.
    ``paced=False`` is for a server that nobody else imports to.
    """

    def __init__(self, server: Server, *, paced: bool = True) -> None:
        super().__init__(server)
        self.projects_read: dict[int, Project] = {}
        self.on_sqlite, self._paced = False, paced
        self._pacer = Pacer(self._count_tasks, self.sleep, self.clock)
        self._users_hidden = False

    def __enter__(self) -> Studio:
        return self

    def __exit__(self, *exception: object) -> None:
        self._http.close()

    def send(
        self, method: str, path: str, *, unless: Callable[[], bool] | None = None, **parts: Any
    ) -> Any:
        """Send a request once, and return its JSON reply.

        ``unless`` is asked after any wait for a turn. If it says so, nothing is sent or returned.
        """
        waits = self._paced and self.on_sqlite and method != "GET"
        try:
            with self._pacer.turn() if waits else nullcontext():
                if unless and unless():
                    return None
                return super().send(method, path, **parts)
        except ServerError as error:
            # Each route has its own way to say that a project is gone, and few of them name it.
            for project in self.projects_read if error.status in (400, 404) else ():
                self._raise_if_gone(project)
            raise

    def _count_tasks(self) -> dict[int, int]:
        """The number of tasks in each project of the organization.

        Our published copies are left out, since ``publish`` mends what an import loses there.
        """
        try:
            listed = self.list_projects(super().send)
        except UnansweredError as error:
            # The write that waits for this count was never sent, and may be repeated.
            raise UnavailableError(str(error), status=error.status) from None
        return {
            raw["id"]: raw["task_number"]
            for raw in listed
            if not CopyMark.of(raw["id"], raw.get("description"))
        }

    def list_projects(self, send: Callable[..., Any] | None = None) -> list[Json]:
        """The id, description and number of tasks of each project, read by ``send`` if given."""
        listed: list[Json] = []
        for number in count(1):
            params = {"include": "id,description,task_number", "page_size": 100, "page": number}
            page = (send or self.request)("GET", "api/projects/", params=params, expect="results")
            listed += page["results"]
            if not page["next"]:
                break
        return listed

    def _raise_if_gone(self, project: int) -> None:
        try:
            super().send("GET", f"api/projects/{project}/", params={"include": "id"})
        except ServerError as error:
            if isinstance(error, NotFoundError):
                raise ProjectGoneError(
                    f"There is no project {project} on {self.url} any more: it was deleted, or "
                    "the token's user lost access to it, after it was first read.",
                    status=404,
                ) from None

    def project(self, project: int) -> Project:
        # Naming the fields spares the server most of its work, such as a project's counts.
        keys = [*PROJECT_KEYS.values(), "parsed_label_config"]
        path, params = f"api/projects/{project}/", {"include": ",".join(keys)}
        try:
            raw = self.request("GET", path, params=params, expect="label_config")
        except NotFoundError:
            raise NotFoundError(self._no_such_project(project), status=404) from None
        self.on_sqlite |= is_on_sqlite(raw.get("parsed_label_config") or {})
        values = {name: raw.get(key) for name, key in PROJECT_KEYS.items()}
        given = {name: value for name, value in values.items() if value not in (None, "")}
        found = self.projects_read[project] = replace(
            Project(id=project, title=f"Project {project}"), **given
        )
        return found

    def _no_such_project(self, project: int) -> str:
        known = ""
        with suppress(ServerError):
            query = {"page_size": 10, "include": "id,title"}
            newest = self.request("GET", "api/projects/", params=query, expect="results")["results"]
            if newest:
                titles = listing(f"{entry['id']} ({entry['title']})" for entry in newest)
                known = f" Recent projects: {titles}."
        return (
            f"There is no project {project} on {self.url}. Give the number that follows "
            f"/projects/ in the project's address.{known}"
        )

    def users(self) -> list[User]:
        """The server's users, or none at all if the token may not list them."""
        try:
            found = self.request("GET", "api/users/", expect=list)
        except ServerError as error:
            if error.status != 403:
                raise
            if not self._users_hidden:
                logger.warning("Warning: %s", _USERS_HIDDEN)
            found, self._users_hidden = [], True
        return [
            User(
                raw["id"],
                raw.get("email") or "",
                f"{raw.get('first_name') or ''} {raw.get('last_name') or ''}".strip(),
            )
            for raw in found
        ]

    def tasks(
        self,
        project: int,
        data_fields: Collection[str] | None = (),
        *,
        ids: Iterable[int] | None = None,
        with_predictions: bool = False,
    ) -> Iterator[Task]:
        """Yield the project's tasks, or those of ``ids`` that exist, in the order of their ids.

        Only ``data_fields`` of their data is kept, or all of it if that is ``None``.
        """
        fields = list(_TASK_FIELDS)
        if with_predictions:
            fields += [name for name in _PREDICTION_FIELDS if name not in _TASK_FIELDS]
        if data_fields is None or data_fields:
            fields.append("data")
        for query in [{}] if ids is None else _selections(sorted(ids)):
            for raw in self.list_tasks(project, fields, query):
                yield parse_task(raw, data_fields)

    def task_ids(self, project: int) -> set[int]:
        return {raw["id"] for raw in self.list_tasks(project, ["id"], {})}

    def list_tasks(
        self,
        project: int,
        fields: Sequence[str],
        query: Json,
        filters: Sequence[Json] = (),
        *,
        resolve: bool = False,
    ) -> Iterator[Json]:
        """Every task that matches a Data Manager query, as the server sends it.

        With ``resolve``, the address of a file in a storage becomes the one that serves the file.

        Pages follow the last id seen. Numbered pages would skip a task whenever an earlier one
        was deleted during the pull.
        """
        last, seen = 0, 0
        while True:
            later = [*filters, condition("id", "greater", last)]
            page = self._page(project, fields, query, later, resolve)
            tasks, remaining = page["tasks"], page["total"]
            if remaining and (not tasks or tasks[0]["id"] <= last):
                raise ServerError(
                    f"Label Studio counts {remaining:,} tasks after task {last} in project "
                    f"{project}, but does not list them. Try again, or check for a caching proxy."
                )
            yield from tasks
            if len(tasks) >= remaining:
                return
            logger.info("Read %s of %s tasks", f"{seen + len(tasks):,}", f"{seen + remaining:,}")
            last, seen = tasks[-1]["id"], seen + len(tasks)

    def _page(
        self,
        project: int,
        fields: Sequence[str],
        query: Json,
        filters: Sequence[Json],
        resolve: bool,
    ) -> Any:
        ordered = {"filters": {"conjunction": "and", "items": filters}, "ordering": ["tasks:id"]}
        params = {
            "project": project,
            "page_size": PAGE_SIZE,
            "fields": "all" if {"annotations", "predictions"} & {*fields} else "task_only",
            "include": ",".join(fields),
            "resolve_uri": "true" if resolve else "false",
            "query": json.dumps({**query, **ordered}, separators=(",", ":")),
        }
        if "annotations" in fields:
            # The server then sets up one serializer for the page, and not one for each task.
            params["expand"] = "annotations"
        return self.task_page(params)

    def task_page(self, params: Mapping[str, Any]) -> Any:
        """Read a page of tasks. Without ``review``, the server may run its ML backend and write."""
        params = {**params, "review": "true"}
        return self.request("GET", "api/tasks/", params=params, expect="tasks")

    def versions(self, project: int) -> Versions:
        """Count each model's predictions. The totals on tasks go wrong after a bulk delete."""
        path = f"api/projects/{project}/model-versions/"
        rows = self.request("GET", path, params={"extended": "true"}, expect="static")["static"]
        found = {r["model_version"]: (r["count"], parse_time(r.get("latest"))) for r in rows or []}
        return Versions(found.pop(MODEL_VERSION, (0, 0.0)), found)

    def predictions(
        self, project: int, task: int | None = None, *, versions: Versions | None = None
    ) -> Sequence[Prediction]:
        """Our predictions in a project, or on one of its tasks.

        The server's list of predictions is four times as quick as pages of tasks, but comes whole,
        with every model's. So it is used only where there are none but ours. A caller that has
        just read the project's ``versions`` passes them, which saves a request.
        """
        if task is None and (versions or self.versions(project)).others:
            return self._predictions_by_page(project, [{}])
        params = {"project": project} if task is None else {"task": task}
        found = self.request("GET", "api/predictions/", params=params, expect=list)
        return parse_own_predictions(found)

    def predictions_on(self, project: int, tasks: Collection[int]) -> list[Prediction]:
        """Our predictions on these tasks."""
        if len(tasks) > IDS_PER_REQUEST:
            return [found for found in self.predictions(project) if found.task in tasks]
        return self._predictions_by_page(project, _selections(sorted(tasks)))

    def _predictions_by_page(self, project: int, queries: Iterable[Json]) -> list[Prediction]:
        return [
            found
            for query in queries
            for raw in self.list_tasks(project, _PREDICTION_FIELDS, query)
            for found in parse_own_predictions(raw["predictions"], raw["id"])
        ]

    # Each of these writes is sent once. Whether to try again is for ``push`` to say.

    def create_prediction(self, task: int, proposal: Proposal) -> Prediction:
        reply = self.send("POST", "api/predictions/", body=_body(task, proposal), expect="result")
        return parse_own_predictions([reply])[0]

    def import_predictions(self, project: int, proposals: Mapping[int, Proposal]) -> None:
        """Create many in one call. The server silently drops those that it takes for invalid."""
        body = [_body(task, proposal) for task, proposal in proposals.items()]
        self.send("POST", f"api/projects/{project}/import/predictions", body=body, expect="created")

    def update_prediction(self, prediction: Prediction, proposal: Proposal) -> Prediction:
        body = _body(prediction.task, proposal)
        reply = self.send("PATCH", f"api/predictions/{prediction.id}/", body=body, expect="result")
        return parse_own_predictions([reply])[0]

    def delete_prediction(self, prediction: Prediction) -> None:
        with suppress(NotFoundError):
            self.send("DELETE", f"api/predictions/{prediction.id}/")


def condition(field: str, operator: str, value: float | str) -> Json:
    """A Data Manager filter, with an operator such as ``less`` or ``equal``. Text is a time."""
    kind = {bool: "Boolean", str: "Datetime"}.get(type(value), "Number")
    return {"filter": f"filter:tasks:{field}", "operator": operator, "type": kind, "value": value}


def _selections(ids: Sequence[int]) -> Iterator[Json]:
    for start in range(0, len(ids), IDS_PER_REQUEST):
        yield {"selectedItems": {"all": False, "included": ids[start : start + IDS_PER_REQUEST]}}


def _body(task: int, proposal: Proposal) -> Json:
    return {
        "task": task,
        "model_version": MODEL_VERSION,
        "result": proposal.stored_result,
        # Bulk import silently drops a score that rounding has put a hair above 1.
        "score": min(max(proposal.score, 0.0), 1.0),
    }
