"""Label Studio's JSON export and its snapshots: a list of tasks with their annotations."""

from collections.abc import Collection, Iterator

from ls_misc.errors import InputError
from ls_misc.files.json_stream import json_objects
from ls_misc.files.source import Source
from ls_misc.polls.poll import AnnotatorId, TaskId
from ls_misc.records import Json, Task, parse_task


class JsonExport:
    """Every pass reads the file again, so that no more than one task is held."""

    def __init__(self, source: Source) -> None:
        self.name = source.name
        self._source = source
        # Filled as tasks are read. Only a snapshot made with expanded users has any.
        self.emails: dict[AnnotatorId, str] = {}

    def tasks(self, data_fields: Collection[str]) -> Iterator[Task]:
        for number, raw in enumerate(self._raw_tasks(), 1):
            try:
                task = parse_task(raw, data_fields)
            except InputError as error:
                raise InputError(f"{self.name}, record {number:,}: {error}") from None
            self._note_emails(raw["annotations"])
            yield task

    def data(self) -> Iterator[tuple[TaskId, Json]]:
        for raw in self._raw_tasks():
            if isinstance(raw.get("id"), int | str) and isinstance(raw.get("data"), dict):
                yield raw["id"], raw["data"]

    def _note_emails(self, annotations: list[object]) -> None:
        for annotation in annotations:
            match annotation:
                case {"completed_by": {"id": int(user), "email": str(email)}}:
                    self.emails[user] = email

    def _raw_tasks(self) -> Iterator[Json]:
        for record in json_objects(self._source):
            is_api_page = "annotations" not in record and isinstance(record.get("tasks"), list)
            for raw in record["tasks"] if is_api_page else [record]:
                yield raw if isinstance(raw, dict) else {}
