"""Label Studio's JSON export and its snapshots: a list of tasks with their annotations."""

import logging
from collections.abc import Collection, Iterator

from ls_misc.errors import InputError
from ls_misc.files.exports.json_stream import json_objects
from ls_misc.files.source import Source
from ls_misc.records import Json
from ls_misc.records.tasks import AnnotatorId, Task, TaskId, parse_task

logger = logging.getLogger(__name__)

_PROGRESS_TASKS = 100_000
_GISTS_KEPT = 100_000


class JsonExport:
    """Every pass reads the file again, so that no more than one task is held."""

    def __init__(self, source: Source) -> None:
        self.name = source.name
        self._source = source
        # Filled as tasks are read. Only a snapshot made with expanded users has any.
        self.emails: dict[AnnotatorId, str] = {}

    def tasks(self, data_fields: Collection[str]) -> Iterator[Task]:
        return (self._parse(number, raw, data_fields) for number, raw in self._numbered())

    def specimens(self) -> Iterator[Task]:
        """Enough tasks to show every result and every annotator, found without parsing the rest."""
        seen: set[int] = set()
        for number, raw in self._numbered():
            gists = _gists(raw)
            if gists is None or not gists <= seen:
                yield self._parse(number, raw, ())
            if gists and len(seen) < _GISTS_KEPT:
                seen |= gists

    def data(self) -> Iterator[tuple[TaskId, Json]]:
        for raw in self._raw_tasks():
            if isinstance(raw.get("id"), int | str) and isinstance(raw.get("data"), dict):
                yield raw["id"], raw["data"]

    def _parse(self, number: int, raw: Json, data_fields: Collection[str]) -> Task:
        try:
            task = parse_task(raw, data_fields)
        except InputError as error:
            raise InputError(f"{self.name}, record {number:,}: {error}") from None
        for annotation in raw["annotations"]:
            self._note_email(annotation)
        return task

    def _note_email(self, annotation: object) -> None:
        match annotation:
            case {"completed_by": {"id": int(user), "email": str(email)}}:
                self.emails[user] = email

    def _numbered(self) -> Iterator[tuple[int, Json]]:
        for number, raw in enumerate(self._raw_tasks(), 1):
            if number % _PROGRESS_TASKS == 0:
                logger.info("%s: at task %s", self.name, f"{number:,}")
            yield number, raw

    def _raw_tasks(self) -> Iterator[Json]:
        for record in json_objects(self._source):
            is_api_page = "annotations" not in record and isinstance(record.get("tasks"), list)
            for raw in record["tasks"] if is_api_page else [record]:
                yield raw if isinstance(raw, dict) else {}


def _gists(raw: Json) -> set[int] | None:
    """A hash of each annotator and of each result without its ids. ``None`` for an odd task."""
    try:
        return {
            hash(repr(part))
            for annotation in raw["annotations"]
            for part in (
                annotation["completed_by"],
                [annotation.get("was_cancelled"), *({**i, "id": 0} for i in annotation["result"])],
            )
        }
    except (KeyError, TypeError):
        return None
