"""What each export holds, in few bytes, and what two exports show about each other."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from ls_misc.collect.matching import as_text, comparable
from ls_misc.errors import InputError
from ls_misc.files.exports.flat_export import FlatExport
from ls_misc.files.exports.json_export import JsonExport
from ls_misc.records import Json
from ls_misc.records.tasks import AnnotatorId, Task, TaskId

Export = JsonExport | FlatExport


class Entry(NamedTuple):
    """One record of a task.

    Attributes
    ----------
    values
        A hash of each data field, as it would be in any project.
    exact
        A hash of all its data as it stands, with the prefixes of uploads.
    """

    id: TaskId
    values: Mapping[str, int]
    exact: int
    authors: tuple[AnnotatorId | None, ...]


class Stamp(NamedTuple):
    """What tells an annotation from one that another install gave the same id. 0 is unknown."""

    task: TaskId
    unique_id: int
    created_at: float
    updated_at: float
    answer: int

    def differs_from(self, other: Stamp) -> bool:
        if self.unique_id and other.unique_id and self.unique_id != other.unique_id:
            return True
        times = int(self.created_at), int(other.created_at)
        return all(times) and times[0] != times[1]

    def is_surely(self, other: Stamp) -> bool:
        """Whether both have the same mark, of a kind that does not come twice by chance."""
        if self.unique_id and other.unique_id:
            return self.unique_id == other.unique_id
        return self.created_at == other.created_at and not self.created_at.is_integer()


class Holding:
    """The tasks and annotations of one export, without their content.

    ``sizes`` has the number of characters in each data field.
    """

    def __init__(self, export: Export, owner: str) -> None:
        self.export, self.name, self.owner = export, export.name, owner
        self.entries: list[Entry] = []
        self.stamps: dict[int, Stamp] = {}
        self.projects: set[str] = set()
        self.sizes = Counter[str]()
        self._twice: set[TaskId] = set()
        for task, raw in _records(export):
            self._add(task, raw)

    def _add(self, task: Task, raw: Json) -> None:
        texts = {name: text for name, value in task.data.items() if (text := comparable(value))}
        self.sizes.update({name: len(text) for name, text in texts.items()})
        values = {name: hash(text) for name, text in texts.items()}
        authors = tuple(annotation.annotator for annotation in task.annotations)
        self.entries.append(Entry(task.id, values, hash(as_text(task.data)), authors))
        if raw.get("project"):
            self.projects.add(str(raw["project"]))
        listed = (one for one in raw.get("annotations", ()) if isinstance(one, dict))
        for one in task.annotations:
            unique_id = hash(as_text(next(listed, {}).get("unique_id")))
            said = hash(repr(one.result))
            stamp = Stamp(task.id, unique_id, one.created_at, one.updated_at, said)
            first = self.stamps.setdefault(one.id, stamp) if one.id else stamp
            if first.task == task.id and first.differs_from(stamp):
                self._twice.add(task.id)

    def check_is_one_install(self, tasks: Sequence[TaskId]) -> None:
        """``tasks`` has the task that each entry was found to be."""
        votes = Counter(
            (task, author)
            for entry, task in zip(self.entries, tasks, strict=True)
            if entry.id in self._twice
            for author in entry.authors
        )
        # A flat export's rows have been joined by their id, whatever their data.
        if max(votes.values(), default=0) > isinstance(self.export, JsonExport):
            raise InputError(
                f"{self.name} has different annotations under one id, so it joins the exports of "
                "several installs, whose users cannot be told apart. Pass each as its own file."
            )

    @cached_property
    def logins(self) -> Counter[AnnotatorId | None]:
        return Counter(author for entry in self.entries for author in entry.authors)

    @cached_property
    def has_overlap(self) -> bool:
        """Whether two of its logins have annotated the same task."""
        first: dict[TaskId, AnnotatorId | None] = {}
        return any(first.setdefault(e.id, a) != a for e in self.entries for a in e.authors)


def _records(export: Export) -> Iterator[tuple[Task, Json]]:
    if isinstance(export, JsonExport):
        return export.records()
    fields = {name for _, data in export.data() for name in data}
    return ((task, {}) for task in export.tasks(fields))


@dataclass(frozen=True)
class Kinship:
    """What the annotations of two exports show.

    Attributes
    ----------
    other_install
        An id stands for one annotation here and for another there.
    has_copies
        Some annotations are in both, to all appearances.
    same_tasks
        The ids of the tasks that surely have an annotation in both.
    """

    other_install: bool = False
    has_copies: bool = False
    same_tasks: frozenset[TaskId] = frozenset()

    @classmethod
    def of(cls, one: Holding, other: Holding) -> Kinship:
        pairs = [(one.stamps[n], other.stamps[n]) for n in one.stamps.keys() & other.stamps.keys()]
        alike = [(a, b) for a, b in pairs if a.task == b.task and not a.differs_from(b)]
        clash = any(a.differs_from(b) for a, b in pairs)
        # An answer does not change without its time. Only one format always writes it alike.
        if type(one.export) is type(other.export) and any(
            a.answer != b.answer and a.updated_at == b.updated_at and not a.unique_id
            for a, b in alike
        ):
            return cls(clash)
        sure = frozenset(a.task for a, b in alike if a.is_surely(b))
        return cls(clash, bool(sure or (alike and not clash)), sure)


def kinships(holdings: Sequence[Holding]) -> dict[tuple[int, int], Kinship]:
    """By the positions of two exports, the lower first."""
    pairs = sharing(holding.stamps for holding in holdings)
    return defaultdict(Kinship, {(a, b): Kinship.of(holdings[a], holdings[b]) for a, b in pairs})


def sharing(collections: Iterable[Iterable[Hashable]]) -> list[tuple[int, int]]:
    """The pairs that have a member in common. The many parts of a split export have none."""
    holders: dict[Hashable, tuple[int, ...]] = {}
    for at, members in enumerate(collections):
        for member in set(members):
            holders[member] = (*holders.get(member, ()), at)
    return sorted({pair for group in set(holders.values()) for pair in combinations(group, 2)})
