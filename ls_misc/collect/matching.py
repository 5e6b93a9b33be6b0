"""Which tasks of several sources are the same task, and which logins several people share.

Merged projects, pooled exports, tables beside exports and gold files all match their tasks here.
"""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from itertools import combinations
from typing import Generic, TypeVar

from ls_misc.errors import InputError
from ls_misc.questions.spelling import id_spellings
from ls_misc.records import Json
from ls_misc.records.tasks import AnnotatorId, TaskId

T = TypeVar("T")
# A hash of each data field that has a value, as ``comparable`` gives it.
Fingerprint = Mapping[str, int]
# The author and the task of each annotation of one source.
Work = Collection[tuple[AnnotatorId | None, Hashable]]

_IN_PROJECT = re.compile(r" in project \d+$")
# Where Label Studio puts an uploaded file, in a value or in a list of them, and its random prefix.
_UPLOAD = re.compile(r'(?:^|(?<="))(?:[^\s"]*?[/=])??upload/(?:\d+/)?[0-9a-f]{8}-')


def as_text(value: object) -> str:
    """A value of task data as text, since one import may hold 7 where another holds "7"."""
    if isinstance(value, list | dict):
        return json.dumps(value, sort_keys=True, default=str, ensure_ascii=False)
    return "" if value is None else str(value)


def comparable(value: object) -> str:
    """A value as text, without the folder and prefix that an upload adds to a file's name."""
    text = as_text(value)
    return _UPLOAD.sub("", text) if "upload/" in text else text


def fingerprint(data: Json, fields: Iterable[str]) -> Fingerprint:
    """Hash each of these fields of a task's data that has a value, to match the task by."""
    return {name: hash(text) for name in fields if (text := comparable(data.get(name)))}


class TaskIndex(Generic[T]):
    """Looks up tasks by id, or by the data ``fields``: one of them, or all that the tasks have.

    What it keeps for a task is the caller's choice.
    """

    def __init__(self, fields: Sequence[str] | None = None) -> None:
        self.fields = fields
        self._items: dict[int, list[T]] = {}

    def key(self, task: TaskId, data: Fingerprint) -> int | None:
        """A hash that is equal for tasks that match. ``None`` for a task without the fields."""
        values = (hash(str(task)),) if self.fields is None else tuple(map(data.get, self.fields))
        return hash(values) if any(values) else None

    def add(self, task: TaskId, data: Fingerprint, item: T) -> None:
        if (key := self.key(task, data)) is not None:
            self._items.setdefault(key, []).append(item)

    def find(self, task: TaskId, data: Fingerprint) -> Sequence[T]:
        """The items of the tasks that match this one, in the order in which they were added."""
        key = self.key(task, data)
        return () if key is None else self._items.get(key, ())

    def named(self, name: str) -> Sequence[T]:
        """The items of the tasks whose id, or whose one field, is the text of a table's cell."""
        for text in id_spellings(name):
            if items := self.find(text, dict.fromkeys(self.fields or (), hash(comparable(text)))):
                return items
        return ()

    def groups(self) -> Collection[Sequence[T]]:
        """The items, with those of matching tasks together."""
        return self._items.values()

    def describe(self) -> str:
        return "id" if self.fields is None else ", ".join(map(repr, self.fields))


def find_named(
    source: str, names: Collection[str], indexes: Sequence[TaskIndex[T]], hint: str
) -> tuple[TaskIndex[T], dict[str, Sequence[T]]]:
    """The index that knows most of the ``names``, and its items for each name that it knows.

    Raises ``InputError`` with the ``hint`` if another index knows as many, as other tasks.
    """
    found = [{name: items for name in names if (items := index.named(name))} for index in indexes]
    best = max(range(len(indexes)), key=lambda at: len(found[at]))
    for rival, other in zip(indexes, found, strict=True):
        if len(other) == len(found[best]) and other != found[best]:
            raise InputError(
                f"The tasks of {source} could be named by their {indexes[best].describe()} or by "
                f"their {rival.describe()}.",
                hint=hint,
                option="--match-on",
            )
    return indexes[best], found[best]


def overlapping_pairs(collections: Iterable[Iterable[Hashable]]) -> list[tuple[int, int]]:
    """The positions of each two collections that have a member in common, the lower first.

    It does not try every pair, as the parts of a split export are many and have none.
    """
    holders: dict[Hashable, tuple[int, ...]] = {}
    for at, members in enumerate(collections):
        for member in set(members):
            holders[member] = (*holders.get(member, ()), at)
    return sorted({pair for group in set(holders.values()) for pair in combinations(group, 2)})


def shared_logins(
    sources: Sequence[Work], *, same_tasks: bool = False
) -> dict[AnnotatorId, set[tuple[int, int]]]:
    """The logins that several people use, each with the pairs of sources that show it.

    Such a login made most annotations of both sources, and nobody does the same work twice. It
    must have repeated most of its tasks, or any if there is no other login. If the admin has said
    that the sources hold the ``same_tasks``, it need not have repeated any yet.
    """
    logins: set[AnnotatorId | None] = set()
    main_work: dict[AnnotatorId, dict[int, set[Hashable]]] = defaultdict(dict)
    for at, work in enumerate(sources):
        counts = Counter(author for author, _ in work)
        logins.update(counts)
        for login, count in counts.most_common(1):
            if login is not None and 2 * count > len(work):
                main_work[login][at] = {task for author, task in work if author == login}

    shared = defaultdict(set)
    for login, by_source in main_work.items():
        positions, done = list(by_source), list(by_source.values())
        for a, b in combinations(range(len(done)), 2) if same_tasks else overlapping_pairs(done):
            repeats_most = 2 * len(done[a] & done[b]) > min(len(done[a]), len(done[b]))
            if same_tasks or repeats_most or len(logins) == 1:
                shared[login].add((positions[a], positions[b]))
    return dict(shared)


def login_of(annotator: AnnotatorId) -> str:
    """The user behind an annotator, who may be a shared login's work in one project."""
    return _IN_PROJECT.sub("", str(annotator))
