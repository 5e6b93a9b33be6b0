"""Which tasks of several sources are the same task, and which logins several people share.

Merged projects, pooled exports, tables beside exports and gold files all match their tasks here.
"""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence, Set
from itertools import combinations
from typing import Generic, NamedTuple, TypeVar

from ls_misc.errors import InputError
from ls_misc.records import Json
from ls_misc.records.tasks import Annotation, AnnotatorId, Task, TaskId
from ls_misc.wording import listing, plural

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
    """A value as it is in any project: an uploaded file is the name that it had before."""
    text = as_text(value)
    return _UPLOAD.sub("", text) if "upload/" in text else text


def fingerprint(data: Json, fields: Iterable[str]) -> Fingerprint:
    """What is kept of these fields of a task's data, which is enough to match it by."""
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
        return self.find(name, dict.fromkeys(self.fields or (), hash(comparable(name))))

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


# Tasks of another project, by the id of the target's task that each one matches.
_Matches = Mapping[TaskId, Sequence[Task]]


class Merged(NamedTuple):
    """The merged tasks. ``duplicates`` has those whose annotations went to another, by its id."""

    tasks: list[Task]
    duplicates: dict[TaskId, list[TaskId]]
    warnings: list[str]


def merge_tasks(target: Sequence[Task], others: Mapping[int, Sequence[Task]], field: str) -> Merged:
    """The target's tasks. The first with each value of ``field`` has the annotations of them all.

    ``others`` holds the tasks of each other project, by its id.
    """
    index = TaskIndex[Task]([field])
    for task in target:
        index.add(task.id, fingerprint(task.data, [field]), task)
    if target and not index.groups():
        raise InputError(
            f"No task of the project has a value in the data field {field!r}. Give --match-on "
            "the name of a column of the Data Manager, such as text or image."
        )
    own = {first.id: rest for first, *rest in index.groups() if rest}
    duplicates = {first: [task.id for task in rest] for first, rest in own.items()}
    emptied = {task for rest in duplicates.values() for task in rest}
    warnings: list[str] = []
    if emptied:
        warnings.append(
            f"{plural(len(emptied), 'task')} had the {field!r} of an earlier task, so their votes "
            f"count there, and they share its prediction: {listing(sorted(emptied))}."
        )
    matches: dict[int, _Matches] = {}
    for project, tasks in sorted(others.items()):
        matches[project], mismatches = _match(index, target, tasks, project, field)
        warnings += mismatches
    work = [_work([target]), *(_work(found.values()) for found in matches.values())]
    shared, projects = shared_logins(work, same_tasks=True), [0, *matches]
    warnings += [
        f"Annotator {login} did most of the work in several projects, so is taken for a shared "
        "login, and counts as a different annotator in each "
        f"('{login} in project {projects[max(pairs)[1]]}')."
        for login, pairs in shared.items()
    ]
    tasks = [
        task._replace(annotations=(), n_drafts=0, model_predictions=())
        if task.id in emptied
        else _pooled(task, {0: own, **matches}, shared.keys())
        for task in target
    ]
    return Merged(tasks, duplicates, warnings)


def _match(
    index: TaskIndex[Task], target: Sequence[Task], tasks: Sequence[Task], project: int, field: str
) -> tuple[_Matches, list[str]]:
    """The tasks of another project that match the target's, and warnings on those that do not."""
    matches: dict[TaskId, list[Task]] = {}
    matched, strays = set[TaskId](), []
    for task in tasks:
        if not (found := index.find(task.id, fingerprint(task.data, [field]))):
            strays.append(task.id)
            continue
        if found[0].id not in matches:
            matched.update(one.id for one in found)
        matches.setdefault(found[0].id, []).append(task)
    problems = {
        f"of project {project} matched nothing on {field!r}, so their votes are left out": strays,
        f"matched nothing in project {project} on {field!r}": [
            task.id for task in target if task.id not in matched
        ],
    }
    return matches, [
        f"{plural(len(ids), 'task')} {problem}: {listing(ids)}."
        for problem, ids in problems.items()
        if ids
    ]


def _work(groups: Iterable[Sequence[Task]]) -> Work:
    return [(a.annotator, task.id) for tasks in groups for task in tasks for a in task.annotations]


def _pooled(task: Task, matches: Mapping[int, _Matches], shared: Set[AnnotatorId]) -> Task:
    """The task with all that its matches hold. Project 0 is the task's own."""
    annotations: list[Annotation] = list(task.annotations)
    predictions, models, n_drafts = task.predictions, task.model_predictions, task.n_drafts
    for project, tasks in matches.items():
        for match in tasks.get(task.id, ()):
            n_drafts += match.n_drafts
            # A sync of the other project may have marked reviews there.
            predictions = match.predictions + predictions
            models += match.model_predictions
            for one in match.annotations:
                is_shared = project and one.annotator in shared
                own = f"{one.annotator} in project {project}" if is_shared else None
                annotations.append(one._replace(annotator=own or one.annotator, project=project))
    return task._replace(
        annotations=tuple(annotations),
        predictions=predictions,
        model_predictions=models,
        n_drafts=n_drafts,
    )
