"""Pair the tasks of exports that have the same data, unless one project keeps them apart."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from ls_misc.collect.matching import Fingerprint, TaskIndex, overlapping_pairs
from ls_misc.errors import InputError
from ls_misc.files.exports.flat_export import FlatExport
from ls_misc.files.pooling.export_index import ExportIndex, Overlaps, TaskRecord
from ls_misc.files.tables.headings import option
from ls_misc.records.tasks import AnnotatorId, TaskId
from ls_misc.wording import listing, plural


class _Placed(NamedTuple):
    """A record, with the position of its export and the pooled id that it was given."""

    task: TaskId
    export: int
    record: TaskRecord


class TaskPairing:
    """Gives each record a pooled id: the one that its task has in the first export with it.

    Attributes
    ----------
    tasks
        For each export, the pooled id of each of its records.
    other_projects
        The positions of the exports that are not of the first one's project.
    """

    def __init__(
        self,
        exports: Sequence[ExportIndex],
        overlaps: Overlaps,
        match_on: str | None,
    ) -> None:
        self._exports, self._overlaps, self._match_on = exports, overlaps, match_on
        self._by_id = TaskIndex[_Placed]()
        self._by_data = TaskIndex[TaskId]([match_on] if match_on else _compared_fields(exports))
        self._keys_by_id = [
            {record.id: self._key(record) for record in self._records_of(export)}
            for export in exports
        ]
        with_data = ({*ids.values()} - {None} for ids in self._keys_by_id)
        self._same_tasks = {
            pair for pair in overlapping_pairs(with_data) if self._hold_same_tasks(*pair)
        }
        self.other_projects = {at for at in range(1, len(exports)) if self._is_other_project(0, at)}
        self.other_projects |= {
            b for a, b in self._same_tasks if a == 0 and self._n_renumbered(a, b)
        }

        # For each pooled id, the positions of the exports that hold the task.
        self._holders: dict[TaskId, set[int]] = defaultdict(set)
        self._taken = {str(task) for ids in self._keys_by_id for task in ids}
        self._paired: dict[TaskId, None] = {}
        self._renamed: list[TaskId] = []
        self._unclear: dict[TaskId, None] = {}
        self.tasks = [self._place(at) for at in range(len(exports))]

    def _key(self, record: TaskRecord) -> int | None:
        """A hash of the data that the record is compared by, or ``None`` if it has none."""
        return self._by_data.key(record.id, record.values)

    def _records_of(self, export: ExportIndex) -> list[TaskRecord]:
        """The export's records. Raises ``InputError`` if none has the field to match on."""
        if self._match_on and self._match_on not in export.sizes and export.records:
            # In a CSV export, a data field named id stands in the place of the task's.
            if self._match_on == "id" and isinstance(export.export, FlatExport):
                return [
                    r._replace(values={**r.values, "id": hash(str(r.id))}) for r in export.records
                ]
            raise InputError(
                f"No task of {export.name} has a value in the data field {self._match_on!r}. "
                f"Give --match-on one that it has: {listing(export.sizes) or 'there is none'}.",
                option="--match-on",
            )
        return export.records

    def _is_other_project(self, a: int, b: int) -> bool:
        """Whether two exports are shown to be of different projects."""
        if (overlap := self._overlaps.of(a, b)).same_tasks:
            return False
        ours, theirs = self._exports[a].projects, self._exports[b].projects
        if overlap.other_install or (ours and theirs and ours.isdisjoint(theirs)):
            return True
        one, other = self._keys_by_id[a], self._keys_by_id[b]
        keys = ((one[task], other[task]) for task in one.keys() & other.keys())
        return any(key != theirs and None not in (key, theirs) for key, theirs in keys)

    def _n_renumbered(self, a: int, b: int) -> int:
        """How many tasks both exports have by their data, but not under the same id."""
        one, other = self._keys_by_id[a], self._keys_by_id[b]
        in_place = {key for task, key in one.items() if other.get(task) == key}
        return len({*one.values()} & {*other.values()} - in_place - {None})

    def _hold_same_tasks(self, a: int, b: int) -> bool:
        """Whether equal data is the same task given out twice, and not a text that recurs.

        It always is in two projects. Parts of one project keep its tasks apart, as the whole would.
        """
        one, other = self._exports[a], self._exports[b]
        if self._overlaps.of(a, b).same_tasks:
            return False
        if self._is_other_project(a, b):
            return True
        fewest = min(len(self._keys_by_id[a]), len(self._keys_by_id[b]))
        is_most = 2 * self._n_renumbered(a, b) > fewest
        if one.projects and other.projects:
            return is_most and not (one.has_overlap or other.has_overlap)
        # A flat export does not name its project. Pairing loses no vote if nobody did both tasks.
        return is_most or self._work(one).isdisjoint(self._work(other))

    def _work(self, export: ExportIndex) -> set[tuple[AnnotatorId | None, int | None]]:
        """The author of each annotation, with the key of its task's data."""
        return {(author, self._key(one)) for one in export.records for author in one.authors}

    def _place(self, at: int) -> list[TaskId]:
        """The pooled id of each record of an export."""
        records = [(record, self._key(record)) for record in self._records_of(self._exports[at])]
        found: dict[tuple[TaskId, int | None], TaskId] = {}
        uploads: dict[int | None, set[int]] = defaultdict(set)

        def settle(record: TaskRecord, key: int | None, task: TaskId) -> None:
            found[record.id, key] = task
            self._holders[task].add(at)
            self._by_data.add(record.id, record.values, task)

        # Tasks that have kept their id come first, so that no duplicate takes their place.
        for record, key in records:
            uploads[key].add(record.exact)
            if (task := self._with_same_id(at, record)) is not None:
                settle(record, key, task)
        for record, key in records:
            if (record.id, key) in found:
                continue
            is_one_file = len(uploads[key]) == 1
            if (task := self._with_same_id(at, record)) is None:
                task = self._with_same_data(at, record, is_one_file=is_one_file)
            if task is None:
                task = self._new_id(at, record)
            settle(record, key, task)
            self._by_id.add(record.id, {}, _Placed(task, at, record))
            if not is_one_file:
                self._unclear[task] = None
        return [found[record.id, key] for record, key in records]

    def _with_same_id(self, at: int, record: TaskRecord) -> TaskId | None:
        """The task that an earlier record has under this id, if it is the same task."""
        for task, export, earlier in self._by_id.find(record.id, {}):
            if self._key(record) is not None and self._key(record) == self._key(earlier):
                return task
            # The data of a task can be edited between two exports of its project.
            same = self._overlaps.of(export, at).same_tasks
            if record.id in same or (same and not (earlier.authors and record.authors)):
                return task
            fewer, more = sorted((record.values, earlier.values), key=len)
            if fewer.items() <= more.items():
                return task
        return None

    def _with_same_data(self, at: int, record: TaskRecord, *, is_one_file: bool) -> TaskId | None:
        """An earlier task with this data. Those that recur in both exports pair off in order.

        Two uploads of the same name may be different files, so only ``--match-on`` pairs them.
        """
        if not (self._match_on or (self._same_tasks and is_one_file)):
            return None
        for task in self._by_data.find(record.id, record.values):
            holders = self._holders[task]
            is_free = at not in holders and task not in self._unclear
            if self._match_on or (is_free and any((h, at) in self._same_tasks for h in holders)):
                self._paired[task] = None
                return task
        return None

    def _new_id(self, at: int, record: TaskRecord) -> TaskId:
        """The record's own id, or a longer one if another task has taken that."""
        if not any(task == earlier.id for task, _, earlier in self._by_id.find(record.id, {})):
            return record.id
        name = f"{record.id} in {self._exports[at].owner}"
        names = (f"{name} ({n})" if n > 1 else name for n in count(1))
        self._taken.add(task := next(name for name in names if name not in self._taken))
        self._renamed.append(task)
        return task

    def warnings(self) -> Iterator[str]:
        if self._paired:
            how = f"on {self._match_on!r}" if self._match_on else "by their data"
            yield (
                f"Paired {plural(len(self._paired), 'task')} {how}. Each has the id that it has "
                f"where it first appears, beginning with {self._exports[0].name}."
            )
        if self._renamed:
            yield (
                f"{plural(len(self._renamed), 'task')} had the id of a task with other data, and "
                f"stayed apart under a longer one: {listing(map(repr, self._renamed), 3)}."
            )
        if self._match_on:
            yield from self._differences()
            return
        if self._same_tasks and self._unclear:
            yield (
                f"{plural(len(self._unclear), 'task')} have data that recurs in their export under "
                f"another upload, so were not paired by it: {listing(self._unclear)}."
            )
        else:
            yield from _duplicate_warnings(self._records(), self._exports)

    def _records(self) -> Iterator[tuple[TaskId, TaskRecord]]:
        for export, tasks in zip(self._exports, self.tasks, strict=True):
            yield from zip(tasks, export.records, strict=True)

    def _differences(self) -> Iterator[str]:
        """A warning, if tasks that were paired on one field differ in another."""
        first: dict[TaskId, Fingerprint] = {}
        fields = {
            name
            for task, record in self._records()
            for name, value in first.setdefault(task, record.values).items()
            if record.values.get(name, value) != value
        }
        if fields:
            yield (
                f"Tasks that were paired on {self._match_on!r} differ in {listing(sorted(fields))}."
                " Check that they are the same tasks."
            )


def _compared_fields(exports: Sequence[ExportIndex]) -> list[str]:
    """Every data field, but for those that were only added to the fields of another export."""
    each = [set(export.sizes) for export in exports if export.sizes]
    common = set.intersection(*each) if each else set()
    return sorted(common if common in each else common.union(*each))


def _duplicate_warnings(
    records: Iterable[tuple[TaskId, TaskRecord]], exports: Sequence[ExportIndex]
) -> Iterator[str]:
    """Warn of duplicates that stayed apart, and name the option that would rightly pair them.

    Most tasks must have one annotation, and share their longest field with another. A shorter
    field, such as a row number, may be equal on tasks that have nothing in common. It counts only
    if the copies differ in nothing but prose, which in a flat export may be answers.
    """
    sizes = sum((export.sizes for export in exports), Counter[str]())
    prose = set().union(*(h.export.prose for h in exports if isinstance(h.export, FlatExport)))
    tasks: dict[TaskId, Fingerprint] = {}
    n_annotations = Counter[TaskId]()
    for task, record in records:
        tasks[task] = record.values
        n_annotations[task] += len(record.authors)
    lone = [task for task in tasks if n_annotations[task] < 2]
    for rank, (field, _) in enumerate(sizes.most_common(None if prose else 1)):
        index = TaskIndex[Fingerprint]([field])
        for task in lone:
            index.add(task, tasks[task], tasks[task])
        groups = index.groups()
        copies = [group for group in groups if len(group) > 1]
        n_copies = sum(map(len, copies))
        if len(groups) < 2 or 2 * n_copies <= len(tasks):
            continue
        differing = [n for n in sizes if any(_n_values(group, n) > 1 for group in copies)]
        # Copies may differ in whom they were given to. Questions on one passage differ in more.
        most = max(len(exports), *map(len, copies))
        if not rank and all(_n_values(tasks.values(), name) <= most for name in differing):
            fix = f"If they are the same tasks, pass {option('match-on', field)}"
        elif differing and prose.issuperset(differing):
            named = " ".join(option("question", name) for name in differing)
            fix = f"If the annotators wrote that, pass --label-config, or {named}"
        else:
            continue
        but = f" but differ in {listing(differing)}" if differing else ""
        yield (
            f"{plural(n_copies, 'task')} share their {field!r} with another{but}, and count "
            f"apart. {fix}"
        )
        return


def _n_values(tasks: Iterable[Fingerprint], field: str) -> int:
    return len({values.get(field) for values in tasks})
