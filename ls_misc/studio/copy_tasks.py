"""Read the tasks of a published copy, plan the writes that bring them up to date, and make those.

Label Studio has no conditional write. So just before each write we look whether it is still safe,
and skip it if not. The caller then reads the copy again, and plans what is left.
"""

import logging
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ls_misc.errors import ServerError, UnavailableError
from ls_misc.records import Json, signature
from ls_misc.records.published import CopiedTask, FinalTask, content_digest, source_of
from ls_misc.studio.client import IDS_PER_REQUEST, Studio, condition
from ls_misc.studio.replies import UnansweredError
from ls_misc.studio.setbacks import LANDING_SECONDS
from ls_misc.wording import plural

logger = logging.getLogger(__name__)

# On SQLite an import keeps annotators from submitting, and they give up after five seconds.
IMPORT_SIZE = 500
_POLL_SECONDS, _WRITES_PER_PROGRESS_LINE = 1, 100
# With these statuses the server refuses what was sent, and would accept other tasks.
_REFUSED_CONTENT = (400, 413)
_ALREADY_STORED = 409
_ANNOTATION_FIELDS = ("id", "result", "import_id", "was_cancelled", "ground_truth", "lead_time")
_FIELDS = (
    *("data", "meta", "created_at", "updated_by", "annotations"),
    *_ANNOTATION_FIELDS,
    *(f"annotations.{name}" for name in _ANNOTATION_FIELDS),
)


def read_copy(studio: Studio, copy: int) -> list[CopiedTask]:
    """Return the copy's tasks, in the order of their ids."""
    # A task lists only the reader's own drafts, but this filter sees everybody's.
    with_draft = studio.list_tasks(copy, ["id"], {}, [condition("draft_exists", "equal", True)])
    drafted = {raw["id"] for raw in with_draft}
    listed = studio.list_tasks(copy, _FIELDS, {})
    return [CopiedTask.parse(raw, has_draft=raw["id"] in drafted) for raw in listed]


@dataclass
class CopyPlan:
    """The writes that the copy needs, and the tasks that need none or must get none."""

    create: list[FinalTask] = field(default_factory=list)
    update: list[tuple[CopiedTask, FinalTask]] = field(default_factory=list)
    remove: list[CopiedTask] = field(default_factory=list)
    unchanged: list[CopiedTask] = field(default_factory=list)
    edited: list[CopiedTask] = field(default_factory=list)

    @property
    def has_writes(self) -> bool:
        return bool(self.create or self.update or self.remove)

    @property
    def last_kept_id(self) -> int:
        """Every new task gets a higher id than this. On SQLite it may get that of a removed one."""
        kept = [*self.unchanged, *self.edited, *(old for old, _ in self.update)]
        return max((task.id for task in kept), default=0)


def plan_copy(
    wanted: Mapping[int, FinalTask], stored: Iterable[CopiedTask], left_alone: Collection[object]
) -> CopyPlan:
    """Plan one task for each that is ``wanted``. ``left_alone`` has ids of the source's tasks.

    Of several tasks with one source, those that a person edited stay, or else the oldest.
    """
    plan = CopyPlan()
    by_source = defaultdict(list)
    for task in stored:
        by_source[task.source].append(task)
    for source, tasks in by_source.items():
        unedited = [task for task in tasks if not task.is_edited]
        plan.edited += [task for task in tasks if task.is_edited]
        if source in left_alone:
            plan.unchanged += unedited
        elif source is None or source not in wanted or len(unedited) < len(tasks):
            plan.remove += unedited
        else:
            oldest, *duplicates = tasks
            plan.remove += duplicates
            if _is_current(oldest, wanted[source]):
                plan.unchanged.append(oldest)
            else:
                plan.update.append((oldest, wanted[source]))
    missing = wanted.keys() - by_source.keys() - set(left_alone)
    plan.create = [wanted[source] for source in sorted(missing)]
    return plan


def _is_current(old: CopiedTask, new: FinalTask) -> bool:
    return (
        old.annotation is not None
        and old.data_digest == content_digest(new.data)
        and signature.digest(old.result) == signature.digest(new.result)
    )


class CopyWriter:
    """Writes to one copy. ``refused`` has the server's reasons, by the id of the source's task."""

    def __init__(self, studio: Studio, copy: int) -> None:
        self._studio, self._copy = studio, copy
        self.refused: dict[int, str] = {}

    def remove(self, tasks: Sequence[CopiedTask]) -> None:
        """Delete tasks. Our tasks own no uploaded file, so the source's files stay."""
        params = {"id": "delete_tasks", "project": self._copy}
        for start in range(0, len(tasks), IDS_PER_REQUEST):
            batch = tasks[start : start + IDS_PER_REQUEST]
            self._write("POST", "api/dm/actions/", _selection(batch), batch, params=params)

    def update(self, updates: Sequence[tuple[CopiedTask, FinalTask]]) -> None:
        """Rewrite tasks in place, so that they keep their ids and a storage keeps one file each."""
        for count, (old, new) in enumerate(updates, 1):
            try:
                self._update(old, new)
            except ServerError as error:
                self._note_refusal(new, error)
            if count % _WRITES_PER_PROGRESS_LINE == 0:
                logger.info("Wrote %s of %s", f"{count:,}", plural(len(updates), "annotation"))

    def _update(self, old: CopiedTask, new: FinalTask) -> None:
        if old.data_digest != content_digest(new.data):
            task = {"data": new.data, "meta": {**old.meta, **new.meta}}
            self._write("PATCH", f"api/tasks/{old.id}/", task, [old])
        # An annotation is saved even if only the data changed, as that is what a storage follows.
        if old.annotation is not None:
            self._write("PATCH", f"api/annotations/{old.annotation}/", new.annotation, [old])
            return
        # The server takes each unique id once, so no retry or other run can add a second.
        unique_id = uuid.uuid5(uuid.NAMESPACE_OID, f"ls-misc {old.id} {old.created_at}")
        body = {**new.annotation, "unique_id": str(unique_id)}
        self._write("POST", f"api/tasks/{old.id}/annotations/", body, [old])

    def _write(
        self, method: str, path: str, body: Json, tasks: Sequence[CopiedTask], **parts: Any
    ) -> None:
        """Send a write, unless one of the tasks that it touches is edited or replaced by now."""

        def is_unsafe() -> bool:
            no_draft = condition("draft_exists", "equal", False)
            listed = self._studio.list_tasks(self._copy, _FIELDS, _selection(tasks), [no_draft])
            unedited = [task for task in map(CopiedTask.parse, listed) if not task.is_edited]
            return _identities(unedited) != _identities(tasks)

        def send() -> None:
            try:
                self._studio.send(method, path, body=body, unless=is_unsafe, **parts)
            except ServerError as error:
                if error.status != _ALREADY_STORED:
                    raise

        self._studio.persist(send)

    def create(self, plan: CopyPlan, *, annotated: bool) -> None:
        """Import a plan's new tasks, with or without their annotations."""
        tasks, last_id = plan.create, plan.last_kept_id
        arrived: set[int | None] = set()

        def any_arrived(batch: Sequence[FinalTask]) -> bool:
            """Whether this run or another has imported some of these tasks by now."""
            nonlocal last_id
            newer = [condition("id", "greater", last_id)]
            for raw in self._studio.list_tasks(self._copy, ["id", "meta"], {}, newer):
                last_id = raw["id"]
                arrived.add(source_of(raw))
            return any(task.source in arrived for task in batch)

        batches = [
            tasks[start : start + IMPORT_SIZE] for start in range(0, len(tasks), IMPORT_SIZE)
        ]
        while batches:
            batch = batches.pop(0)
            body = [_importable(task, annotated) for task in batch]
            try:
                self._import(body, partial(any_arrived, batch))
            except ServerError as error:
                if len(batch) > 1 and error.status in _REFUSED_CONTENT:
                    # Halving isolates a bad task, and gets under a limit on a request's size.
                    half = len(batch) // 2
                    batches = [batch[:half], batch[half:], *batches]
                else:
                    self._note_refusal(batch[0], error)
            if len(batch) == IMPORT_SIZE:
                logger.info("Imported %s of %s", f"{len(arrived):,}", plural(len(tasks), "task"))

    def _import(self, body: list[Json], has_arrived: Callable[[], bool]) -> None:
        """Import tasks, and wait for them: Label Studio Enterprise stores them after its reply."""
        path = f"api/projects/{self._copy}/import"

        def send() -> None:
            # An unanswered import is most likely still running, and must not be repeated.
            with suppress(UnansweredError):
                self._studio.send("POST", path, body=body, unless=has_arrived)

        self._studio.persist(send)
        for _ in range(LANDING_SECONDS // _POLL_SECONDS):
            if has_arrived():
                return
            self._studio.sleep(_POLL_SECONDS)
        raise UnavailableError(
            f"Label Studio has not stored the {plural(len(body), 'task')} sent to project "
            f"{self._copy}. They may still arrive, so run this again in a few minutes."
        )

    def _note_refusal(self, task: FinalTask, error: ServerError) -> None:
        if error.status not in _REFUSED_CONTENT:
            raise error
        self.refused[task.source] = str(error)


def _identities(tasks: Iterable[CopiedTask]) -> set[object]:
    """Tell tasks apart by more than their ids, which a server on SQLite gives out again."""
    return {(task.id, task.created_at, task.annotation) for task in tasks}


def _selection(tasks: Iterable[CopiedTask]) -> Json:
    return {"selectedItems": {"all": False, "included": [task.id for task in tasks]}}


def _importable(task: FinalTask, annotated: bool) -> Json:
    annotations = [task.annotation] if annotated else []
    return {"data": task.data, "meta": task.meta, "annotations": annotations}
