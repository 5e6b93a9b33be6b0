"""Label Studio's JSON export and its snapshots: a list of tasks with their annotations.

A target storage's files, which are annotations with their task inside, and the ``completions`` of
versions before 1.0 are read as such tasks.
"""

import marshal
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timezone
from itertools import chain

from ls_misc.errors import InputError
from ls_misc.files.exports.json_stream import json_objects
from ls_misc.files.limits import MAX_KEPT_DATA_BYTES
from ls_misc.files.source import Source
from ls_misc.progress import advance
from ls_misc.records import Json
from ls_misc.records.parse import packed, parse_authors, parse_task
from ls_misc.records.tasks import AnnotatorId, Task, TaskId

_PROGRESS_TASKS = 100
_HASHES_KEPT = 100_000
_ANNOTATION_KEYS = {"annotations", "completions", "total_annotations"}


class JsonExport:
    """A JSON export. Every pass reads the file again, so that only a few tasks are held.

    With ``keeps_data``, the first whole pass keeps the tasks' data, unless there is too much.
    """

    def __init__(self, name: str, owner: str, sources: Sequence[Source]) -> None:
        self.name, self.owner = name, owner
        self._sources = sources
        # Filled as tasks are read. Only a snapshot made with expanded users has any.
        self.emails: dict[AnnotatorId, str] = {}
        self.lacks_predictions = self.keeps_data = False
        self._kept_data: list[bytes] | None = None

    def tasks(self, data_fields: Collection[str] | None) -> Iterator[Task]:
        return (self._parse(number, raw, data_fields) for number, raw in self._numbered())

    def records(self) -> Iterator[tuple[Task, Json]]:
        """Each task with all its data, and the record that it was read from."""
        return ((self._parse(number, raw, None), raw) for number, raw in self._numbered())

    def examples(self) -> Iterator[Task]:
        """Enough tasks to show every result and every annotator, found without parsing the rest."""
        seen: set[int] = set()
        for number, raw in self._numbered():
            hashes = _hashes(raw)
            if hashes is None or not hashes <= seen:
                yield self._parse(number, raw, None)
            if hashes and len(seen) < _HASHES_KEPT:
                seen |= hashes

    def authors(self) -> Iterator[tuple[object, Sequence[tuple[int, AnnotatorId | None]]]]:
        """Each task's id, and the id and annotator of its annotations, without parsing the rest."""
        return ((raw.get("id"), parse_authors(raw)) for raw in self._raw_tasks())

    def data(self) -> Iterator[tuple[TaskId, Json]]:
        for task, data in self.raw_data():
            if isinstance(task, int | str) and isinstance(data, dict):
                yield task, data

    def raw_data(self) -> Iterator[tuple[object, object]]:
        """The id and the data of each record, as they stand."""
        if self._kept_data is None:
            return ((raw.get("id"), raw.get("data")) for raw in self._raw_tasks())
        return map(marshal.loads, self._kept_data)

    def _parse(self, number: int, raw: Json, data_fields: Collection[str] | None) -> Task:
        try:
            task = parse_task(raw, data_fields)
        except InputError as error:
            raise InputError(f"{self.name}, record {number:,}: {error}") from None
        if isinstance(listed := raw.get("predictions"), list) and int in map(type, listed):
            self.lacks_predictions = True
        for annotation in raw["annotations"]:
            if isinstance(annotation, dict) and isinstance(annotation.get("completed_by"), dict):
                self._note_email(annotation["completed_by"])
        return task

    def _note_email(self, user: Json) -> None:
        match user:
            case {"id": int(number), "email": str(email)}:
                self.emails[number] = email

    def _numbered(self) -> Iterator[tuple[int, Json]]:
        raw_tasks = self._raw_tasks()
        if self.keeps_data and self._kept_data is None:
            raw_tasks = self._keeping_data(raw_tasks)
        for number, raw in enumerate(raw_tasks, 1):
            if number % _PROGRESS_TASKS == 0:
                advance(f"task {number:,} in {self.name}")
            yield number, raw

    def _keeping_data(self, raw_tasks: Iterator[Json]) -> Iterator[Json]:
        kept, n_bytes = [], 0
        for raw in raw_tasks:
            yield raw
            kept.append(packed((raw.get("id"), raw.get("data"))))
            n_bytes += len(kept[-1])
            if n_bytes > MAX_KEPT_DATA_BYTES:
                kept, self.keeps_data = [], False
                yield from raw_tasks
                return
        self._kept_data = kept

    def _raw_tasks(self) -> Iterator[Json]:
        for record in chain.from_iterable(map(json_objects, self._sources)):
            if "annotations" in record:
                yield record
            elif isinstance(record.get("tasks"), list):  # A page of the API.
                yield from (raw if isinstance(raw, dict) else {} for raw in record["tasks"])
            else:
                yield _as_task(record)


def is_task_record(record: Json) -> bool:
    """Whether the first record of a file is one that a ``JsonExport`` reads."""
    match record:
        case {"tasks": [*tasks]}:
            return all(isinstance(task, dict) and is_task_record(task) for task in tasks[:1])
        case {"result": list(), "task": _}:
            return True
        case {"annotations": [{"result": _}, *_]} | {"completions": [{"result": _}, *_]}:
            return True
    # Other tools use these keys too, so without a result the rest of the record must fit.
    if isinstance(record.get("data"), dict) and record.keys() & _ANNOTATION_KEYS:
        return True
    filled = {key for key, value in record.items() if value != [] or key not in _ANNOTATION_KEYS}
    return filled <= {"id", "data", "predictions"} and isinstance(record.get("data", {}), dict)


def _as_task(record: Json) -> Json:
    match record:
        case {"result": list(), "task": dict(task)}:
            return {"project": record.get("project"), **task, "annotations": [record]}
        case {"result": list(), "task": task}:
            return {"project": record.get("project"), "id": task, "annotations": [record]}
        case {"completions": list(completions)}:
            return {**record, "annotations": list(map(_as_annotation, completions))}
    return record


def _as_annotation(completion: object) -> object:
    if not isinstance(completion, dict):
        return completion
    made = completion.get("created_at")
    if isinstance(made, int) and 0 < made < 2**32:
        made = datetime.fromtimestamp(made, timezone.utc).isoformat()
    skipped = completion.get("was_cancelled") or completion.get("skipped")
    return {**completion, "created_at": made, "was_cancelled": skipped}


def _hashes(raw: Json) -> set[int] | None:
    """A hash of each annotator and of each result without its ids. ``None`` for an odd task."""
    try:
        return {
            hash(packed(part))
            for annotation in raw["annotations"]
            for part in (
                annotation["completed_by"],
                [annotation.get("was_cancelled"), *({**i, "id": 0} for i in annotation["result"])],
            )
        }
    except (KeyError, TypeError):
        return None
