"""Read several exports as one stream of tasks, with pooled task ids and annotators' names."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice

from ls_misc.collect.ledger import Ledger
from ls_misc.collect.matching import TaskIndex, comparable
from ls_misc.errors import InputError
from ls_misc.files.exports.json_export import JsonExport
from ls_misc.files.pooling.export_index import Export, ExportIndex, Overlaps
from ls_misc.files.pooling.pairing import TaskPairing
from ls_misc.files.pooling.people import People
from ls_misc.records import Json
from ls_misc.records.tasks import Annotation, AnnotatorId, Task, TaskId
from ls_misc.settings import FileOptions
from ls_misc.wording import listing, plural

_SAMPLE_TASKS = 1000
# Up to this size, an export without overlap is searched for duplicates that would give it some.
_SEARCHED_TASKS = 20_000


def is_ordinary(export: Export) -> bool:
    """Whether an export needs no pairing if it is read alone, which saves a slow pass over it.

    Its first annotated tasks tell, if each comes once and some have two annotators. Without such
    overlap, it may hold each person's copy of the tasks, and all of it has to be read.
    """
    tasks = list(islice(((task, own) for task, own in export.authors() if own), _SAMPLE_TASKS))
    annotations = [(str(task), number) for task, own in tasks for number, _ in own if number]
    if _has_repeats([str(task) for task, _ in tasks]) or _has_repeats(annotations):
        return False
    authors = [{annotator for _, annotator in own} for _, own in tasks]
    if any(len(own) > 1 for own in authors):
        return True
    if {None} in authors:
        return False
    if isinstance(export, JsonExport):
        return not _may_hold_copies(export)
    ids = list(map(str, export.task_ids()))
    return len(ids) > _SEARCHED_TASKS and not _has_repeats(ids)


def _may_hold_copies(export: JsonExport) -> bool:
    """Whether a task comes twice, or most tasks of a small export share their longest field."""
    ids, sizes = [], Counter[str]()
    hashes: dict[str, list[int]] = defaultdict(list)
    for task, data in export.raw_data():
        ids.append(str(task))
        if len(ids) <= _SEARCHED_TASKS and isinstance(data, dict):
            for field, value in data.items():
                text = comparable(value)
                sizes[field] += len(text)
                hashes[field].append(hash(text))
    if _has_repeats(ids):
        return True
    if len(ids) > _SEARCHED_TASKS or not sizes:
        return False
    counts = Counter(hashes[max(sizes, key=sizes.__getitem__)]).values()
    return 2 * sum(count for count in counts if count > 1) > len(ids)


def _has_repeats(values: Sequence[object]) -> bool:
    return len(set(values)) < len(values)


def ordinary_tasks(export: Export, data_fields: Collection[str] | None) -> Iterator[Task]:
    """The tasks of an ordinary export. Raises ``InputError`` if one comes again after all."""
    seen: set[TaskId] = set()
    for task in export.tasks(data_fields):
        if task.id in seen:
            raise InputError(
                f"{export.name} has task {task.id} twice, so it joins several exports. "
                "Pass each as its own file."
            )
        seen.add(task.id)
        yield task


class PooledExports:
    """Exports whose tasks and people have been matched, in a first pass over them."""

    def __init__(self, exports: Sequence[Export], options: FileOptions) -> None:
        self._indexes = list(map(ExportIndex, exports))
        self._overlaps = Overlaps(self._indexes)
        pairing = TaskPairing(self._indexes, self._overlaps, options.match_on)
        self._ids, self._has_several_projects = pairing.tasks, bool(pairing.other_projects)
        for index, tasks in zip(self._indexes, self._ids, strict=True):
            index.check_is_one_install(tasks)
        per_file = options.annotator_per_file
        people = People(self._indexes, self._overlaps, self._ids, per_file=per_file)
        self._names, self.emails = people.names, people.emails
        self._originals = people.originals
        self.warnings = [*pairing.warnings(), *people.warnings]

    @cached_property
    def task_indexes(self) -> dict[str | None, TaskIndex[TaskId]]:
        """The pooled ids by each data field, and under ``None`` by the exports' own ids."""
        found: dict[str | None, TaskIndex[TaskId]] = {None: TaskIndex()}
        found |= {field: TaskIndex([field]) for index in self._indexes for field in index.sizes}
        for index, ids in zip(self._indexes, self._ids, strict=True):
            for record, task in zip(index.records, ids, strict=True):
                for field in (None, *record.values):
                    found[field].add(record.id, record.values, task)
        # In a CSV export, a data field named id stands in the place of the task's.
        if not any(isinstance(index.export, JsonExport) for index in self._indexes):
            found.setdefault("id", found[None])
        return found

    @property
    def annotators(self) -> set[AnnotatorId | None]:
        pairs = zip(self._indexes, self._names, strict=True)
        return {names.get(login, login) for index, names in pairs for login in index.logins}

    def tasks(self, data_fields: Collection[str]) -> Iterator[Task]:
        """Each task as soon as its last record has come.

        Exports that are copies of each other are passed on unjoined, so that neither is held whole.
        """
        n_versions = Counter(self._originals)
        copies = {at for at, original in enumerate(self._originals) if n_versions[original] > 1}
        n_left = Counter(
            task for at, ids in enumerate(self._ids) if at not in copies for task in ids
        )
        waiting: dict[TaskId, Task] = {}
        flagged: dict[TaskId, dict[tuple[int, TaskId], int]] = defaultdict(dict)
        for at, (index, names) in enumerate(zip(self._indexes, self._names, strict=True)):
            for record, found in zip(index.export.tasks(data_fields), self._ids[at], strict=True):
                own = tuple(_renamed(one, names) if names else one for one in record.annotations)
                if any(one.ground_truth for one in own):
                    # A flag is judged among the annotations of the task that it was set on.
                    # Negative numbers tell those tasks apart, and are no real project's id.
                    sources = flagged[found]
                    source = sources.setdefault((self._originals[at], record.id), len(sources))
                    own = tuple(one._replace(project=-source) for one in own)
                task = record._replace(id=found, annotations=own)
                if at in copies:
                    yield task
                    continue
                waiting[found] = _joined(waiting[found], task) if found in waiting else task
                n_left[found] -= 1
                if not n_left[found]:
                    yield waiting.pop(found)

    def data(self) -> Iterator[tuple[TaskId, Json]]:
        """The data of each record, under its pooled id."""
        for index, ids in zip(self._indexes, self._ids, strict=True):
            export = index.export
            if isinstance(export, JsonExport):
                for found, (_, data) in zip(ids, export.raw_data(), strict=True):
                    if isinstance(data, dict):
                        yield found, data
            else:
                own = {record.id: found for record, found in zip(index.records, ids, strict=True)}
                yield from ((own[task], data) for task, data in export.data())

    def project_ids(self, tasks: Collection[TaskId], ledger: Ledger) -> dict[TaskId, list[TaskId]]:
        """The ids of these tasks in the first export's project. ``InputError`` if it lacks one."""
        first = self._indexes[0]
        found: dict[TaskId, dict[TaskId, None]] = defaultdict(dict)
        for at, (index, ids) in enumerate(zip(self._indexes, self._ids, strict=True)):
            # Among several projects, only a shared annotation shows that a file is of the first.
            if at == 0 or not self._has_several_projects or self._overlaps.of(0, at).same_tasks:
                for record, task in zip(index.records, ids, strict=True):
                    found[task][record.id] = None
        if strays := [t for t in tasks if t not in found.get(t, ())]:
            raise InputError(
                f"Predictions go to one project, and the project of {first.name} lacks "
                f"{plural(len(strays), 'task')} of these files: {listing(strays, 3)}. Name first "
                "an export that holds every task, or use --format label-studio for a new project.",
                option="--format",
            )
        if self._has_several_projects:
            ledger.warn(
                f"The predictions have the task ids of {first.name}, and fit only its project."
            )
        return {task: list(found[task]) for task in tasks}


def _renamed(annotation: Annotation, names: Mapping[AnnotatorId | None, str]) -> Annotation:
    author, editor = annotation.annotator, annotation.editor
    author = names.get(author, author)
    editor = names.get(editor, editor) if editor else editor
    return annotation._replace(annotator=author, editor=None if editor == author else editor)


def _joined(task: Task, other: Task) -> Task:
    return task._replace(
        annotations=task.annotations + other.annotations,
        predictions=task.predictions + other.predictions,
        model_predictions=task.model_predictions + other.model_predictions,
        data={**other.data, **task.data},
        n_drafts=max(task.n_drafts, other.n_drafts),
    )
