"""Sum up an export's tasks and annotations in few bytes, and compare two exports by them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ls_misc.collect.matching import Fingerprint, as_text, comparable, overlapping_pairs
from ls_misc.errors import InputError
from ls_misc.files.exports.flat_export import FlatExport
from ls_misc.files.exports.json_export import JsonExport
from ls_misc.records import Json
from ls_misc.records.tasks import AnnotatorId, Task, TaskId

Export = JsonExport | FlatExport


class TaskRecord(NamedTuple):
    """One record of a task.

    Attributes
    ----------
    values
        A hash of each data field, as it would be in any project.
    exact
        A hash of all its data as it stands, with the prefixes of uploads.
    """

    id: TaskId
    values: Fingerprint
    exact: int
    authors: tuple[AnnotatorId | None, ...]


class _AnnotationRecord(NamedTuple):
    """Tells an annotation from one that another install gave the same id. 0 is unknown."""

    task: TaskId
    unique_id: int
    created_at: float
    updated_at: float
    answer: int
    has_editor: bool

    def differs_from(self, other: _AnnotationRecord) -> bool:
        if self.unique_id and other.unique_id and self.unique_id != other.unique_id:
            return True
        times = int(self.created_at), int(other.created_at)
        return all(times) and times[0] != times[1]

    def is_resaved_as(self, other: _AnnotationRecord) -> bool:
        times = int(self.updated_at), int(other.updated_at)
        return all(times) and times[0] != times[1]

    def is_surely(self, other: _AnnotationRecord) -> bool:
        """Whether both have the same unique id, or the same time to a fraction of a second."""
        if self.unique_id and other.unique_id:
            return self.unique_id == other.unique_id
        return self.created_at == other.created_at and not self.created_at.is_integer()


class ExportIndex:
    """The tasks and annotations of one export, without their content.

    ``sizes`` has the number of characters in each data field.
    """

    def __init__(self, export: Export) -> None:
        self.export, self.name, self.owner = export, export.name, export.owner
        self.emails = export.emails
        self.records: list[TaskRecord] = []
        self.annotations: dict[int, _AnnotationRecord] = {}
        self.projects: set[str] = set()
        self.sizes = Counter[str]()
        self._with_clashing_ids: set[TaskId] = set()
        for task, raw in export.records():
            self._add(task, raw)

    def _add(self, task: Task, raw: Json) -> None:
        texts = {name: text for name, value in task.data.items() if (text := comparable(value))}
        self.sizes.update({name: len(text) for name, text in texts.items()})
        values = {name: hash(text) for name, text in texts.items()}
        authors = tuple(annotation.annotator for annotation in task.annotations)
        self.records.append(TaskRecord(task.id, values, hash(as_text(task.data)), authors))
        if raw.get("project"):
            self.projects.add(str(raw["project"]))
        listed = (one for one in raw.get("annotations", ()) if isinstance(one, dict))
        for one in task.annotations:
            unique_id = hash(as_text(next(listed, {}).get("unique_id")))
            answer = hash(repr(one.result))
            record = _AnnotationRecord(
                task.id, unique_id, one.created_at, one.updated_at, answer, one.editor is not None
            )
            first = self.annotations.setdefault(one.id, record) if one.id else record
            if first.task == task.id and first.differs_from(record):
                self._with_clashing_ids.add(task.id)

    def check_is_one_install(self, tasks: Sequence[TaskId]) -> None:
        """Refuse a file that joins several installs. ``tasks`` has each record's pooled id."""
        votes = Counter(
            (task, author)
            for record, task in zip(self.records, tasks, strict=True)
            if record.id in self._with_clashing_ids
            for author in record.authors
        )
        # A flat export's rows have been joined by their id, whatever their data.
        allowed = 1 if isinstance(self.export, JsonExport) else 0
        if max(votes.values(), default=0) > allowed:
            raise InputError(
                f"{self.name} has different annotations under one id, so it joins the exports of "
                "several installs, whose users cannot be told apart. Pass each as its own file."
            )

    @cached_property
    def logins(self) -> Counter[AnnotatorId | None]:
        return Counter(author for record in self.records for author in record.authors)

    @cached_property
    def has_overlap(self) -> bool:
        """Whether two of its logins have annotated the same task."""
        first: dict[TaskId, AnnotatorId | None] = {}
        return any(first.setdefault(e.id, a) != a for e in self.records for a in e.authors)


@dataclass(frozen=True)
class ExportOverlap:
    """What the annotations with the same id in two exports show.

    Attributes
    ----------
    other_install
        An id stands for one annotation here and for another there.
    has_copies
        Some annotations are in both, to all appearances.
    same_tasks
        The ids of the tasks that surely have an annotation in both.
    n_changed
        How many annotations that are in both have another answer in each.
    is_resaved
        Whether any of those that are in both was saved again in between.
    has_editor
        Whether somebody other than its author last saved one that changed.
    """

    other_install: bool = False
    has_copies: bool = False
    same_tasks: frozenset[TaskId] = frozenset()
    n_changed: int = 0
    is_resaved: bool = False
    has_editor: bool = False

    @classmethod
    def of(cls, one: ExportIndex, other: ExportIndex) -> ExportOverlap:
        pairs = [
            (one.annotations[n], other.annotations[n])
            for n in one.annotations.keys() & other.annotations.keys()
        ]
        alike = [(a, b) for a, b in pairs if a.task == b.task and not a.differs_from(b)]
        clash = any(a.differs_from(b) for a, b in pairs)
        # An answer does not change without its time. Only one format always writes it alike.
        is_one_format = type(one.export) is type(other.export)
        if is_one_format and any(
            a.answer != b.answer and a.updated_at == b.updated_at and not a.unique_id
            for a, b in alike
        ):
            return cls(clash)
        sure = frozenset(a.task for a, b in alike if a.is_surely(b))
        if not sure and (clash or not alike):
            return cls(clash)
        resaved = [(a, b) for a, b in alike if a.is_resaved_as(b)]
        changed = [(a, b) for a, b in alike if a.answer != b.answer] if is_one_format else resaved
        has_editor = any(a.has_editor or b.has_editor for a, b in changed)
        return cls(clash, True, sure, len(changed), bool(resaved), has_editor)


class Overlaps(dict[tuple[int, int], ExportOverlap]):
    """The overlap of each two exports that share an annotation's id, by their positions."""

    def __init__(self, exports: Sequence[ExportIndex]) -> None:
        for a, b in overlapping_pairs(export.annotations for export in exports):
            self[a, b] = ExportOverlap.of(exports[a], exports[b])

    def of(self, a: int, b: int) -> ExportOverlap:
        return self.get((min(a, b), max(a, b))) or ExportOverlap()
