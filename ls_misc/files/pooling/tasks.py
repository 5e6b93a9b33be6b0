"""Which records are one task: those with the same data, unless one project keeps them apart."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from ls_misc.errors import InputError
from ls_misc.files.exports.flat_export import FlatExport
from ls_misc.files.pooling.advice import advice_on
from ls_misc.files.pooling.holdings import Entry, Holding, Kinship, sharing
from ls_misc.records.tasks import TaskId
from ls_misc.wording import listing, plural

# What a record is compared by: a hash of its data, or ``None`` if it has none.
_Key = int | None


class Pairing:
    """The task of each record. It keeps the id that it has in the first export that holds it.

    Attributes
    ----------
    tasks
        For each export, the task of each of its entries.
    elsewhere
        The positions of the exports that are not of the first one's project.
    """

    def __init__(
        self,
        holdings: Sequence[Holding],
        kinships: Mapping[tuple[int, int], Kinship],
        match_on: str | None,
    ) -> None:
        self._holdings, self._kinships, self._match_on = holdings, kinships, match_on
        self._fields = [match_on] if match_on else _compared_fields(holdings)
        self._keys = [self._keys_of(holding) for holding in holdings]
        self._by_id = [
            {entry.id: key for entry, key in zip(holding.entries, keys, strict=True)}
            for holding, keys in zip(holdings, self._keys, strict=True)
        ]
        with_data = ({*ids.values()} - {None} for ids in self._by_id)
        self._twins = {pair for pair in sharing(with_data) if self._hold_same_tasks(*pair)}
        self.elsewhere = {at for at in range(1, len(holdings)) if self._is_other_project(0, at)}
        self.elsewhere |= {b for a, b in self._twins if a == 0 and self._n_renumbered(a, b)}

        # For each id and each key, the tasks that have it, with the first export that says so.
        self._with_id: dict[str, list[tuple[TaskId, int, Entry, _Key]]] = defaultdict(list)
        self._with_key: dict[_Key, dict[TaskId, set[int]]] = defaultdict(dict)
        self._taken = {str(task) for ids in self._by_id for task in ids}
        self._paired: dict[TaskId, None] = {}
        self._renamed: list[TaskId] = []
        self._unclear: dict[TaskId, None] = {}
        self.tasks = [self._place(at) for at in range(len(holdings))]

    def _keys_of(self, holding: Holding) -> list[_Key]:
        if self._match_on and self._match_on not in holding.sizes and holding.entries:
            # In a CSV export, a data field named id stands in the place of the task's.
            if self._match_on == "id" and isinstance(holding.export, FlatExport):
                return [hash((hash(str(entry.id)),)) for entry in holding.entries]
            raise InputError(
                f"No task of {holding.name} has a value in the data field {self._match_on!r}. "
                f"Give --match-on one that it has: {listing(holding.sizes) or 'there is none'}."
            )
        found = (tuple(map(entry.values.get, self._fields)) for entry in holding.entries)
        return [hash(values) if any(values) else None for values in found]

    def _is_other_project(self, a: int, b: int) -> bool:
        if (kinship := self._kinships[a, b]).same_tasks:
            return False
        ours, theirs = self._holdings[a].projects, self._holdings[b].projects
        if kinship.other_install or (ours and theirs and ours.isdisjoint(theirs)):
            return True
        one, other = self._by_id[a], self._by_id[b]
        keys = ((one[task], other[task]) for task in one.keys() & other.keys())
        return any(key != twin and None not in (key, twin) for key, twin in keys)

    def _n_renumbered(self, a: int, b: int) -> int:
        """How many values of the data both have, and under no common id."""
        one, other = self._by_id[a], self._by_id[b]
        in_place = {key for task, key in one.items() if other.get(task) == key}
        return len({*one.values()} & {*other.values()} - in_place - {None})

    def _hold_same_tasks(self, a: int, b: int) -> bool:
        """Whether equal data is the same task given out twice, and not a text that recurs."""
        one, other = self._holdings[a], self._holdings[b]
        if self._kinships[a, b].same_tasks:
            return False
        fewest = min(len(self._by_id[a]), len(self._by_id[b]))
        is_most = 2 * self._n_renumbered(a, b) > fewest
        # Who has no overlap within a project gets it from a second one.
        needs_another = not (one.has_overlap and other.has_overlap)
        if self._is_other_project(a, b):
            return is_most or needs_another
        if one.projects and other.projects:
            return is_most and not (one.has_overlap or other.has_overlap)
        is_one_each = len(one.logins) == len(other.logins) == 1
        return is_most or (is_one_each and one.logins.keys() != other.logins.keys())

    def _place(self, at: int) -> list[TaskId]:
        records = list(zip(self._holdings[at].entries, self._keys[at], strict=True))
        found: dict[tuple[TaskId, _Key], TaskId] = {}
        # Tasks that have kept their id come first, so that no duplicate takes their place.
        for entry, key in records:
            if (task := self._known(at, entry, key)) is not None:
                found[entry.id, key] = task
                self._with_key[key].setdefault(task, set()).add(at)
        files: dict[_Key, set[int]] = defaultdict(set)
        for entry, key in records:
            files[key].add(entry.exact)
        for entry, key in records:
            if (entry.id, key) not in found:
                if (task := self._known(at, entry, key)) is None:
                    task = self._twin(at, entry, key, is_clear=len(files[key]) == 1)
                task = found[entry.id, key] = self._new(at, entry) if task is None else task
                self._with_id[str(entry.id)].append((task, at, entry, key))
                self._with_key[key].setdefault(task, set()).add(at)
                if len(files[key]) > 1:
                    self._unclear[task] = None
        return [found[entry.id, key] for entry, key in records]

    def _known(self, at: int, entry: Entry, key: _Key) -> TaskId | None:
        """The task that an earlier record has under this id, if it is the same."""
        for task, source, first, first_key in self._with_id.get(str(entry.id), ()):
            if key is not None and key == first_key:
                return task
            # The data of a task can be edited between two exports of its project.
            same = self._kinships[source, at].same_tasks
            if entry.id in same or (same and not (first.authors and entry.authors)):
                return task
            fewer, more = sorted((entry.values, first.values), key=len)
            if fewer.items() <= more.items():
                return task
        return None

    def _twin(self, at: int, entry: Entry, key: _Key, *, is_clear: bool) -> TaskId | None:
        """An earlier task with this data. Those that recur in both exports pair off in order.

        Two uploads of the same name may be different files, so only ``--match-on`` pairs them.
        """
        for task, holders in self._with_key[key].items() if key is not None else ():
            is_free = at not in holders and is_clear and task not in self._unclear
            if self._match_on or (is_free and any((h, at) in self._twins for h in holders)):
                self._paired[task] = None
                return task
            if not self._twins:
                break
        return None

    def _new(self, at: int, entry: Entry) -> TaskId:
        if not any(task == first.id for task, _, first, _ in self._with_id.get(str(entry.id), ())):
            return entry.id
        name = f"{entry.id} in {self._holdings[at].owner}"
        names = (f"{name} ({n})" if n > 1 else name for n in count(1))
        self._taken.add(task := next(name for name in names if name not in self._taken))
        self._renamed.append(task)
        return task

    def warnings(self) -> Iterator[str]:
        if self._paired:
            how = f"on {self._match_on!r}" if self._match_on else "by their data"
            yield (
                f"Paired {plural(len(self._paired), 'task')} {how}. Each has the id that it has "
                f"where it first appears, beginning with {self._holdings[0].name}."
            )
        if self._renamed:
            yield (
                f"{plural(len(self._renamed), 'task')} had the id of a task with other data, and "
                f"stayed apart under a longer one: {listing(map(repr, self._renamed), 3)}."
            )
        if self._match_on:
            yield from self._differences()
            return
        if self._twins and self._unclear:
            yield (
                f"{plural(len(self._unclear), 'task')} have data that recurs in their export under "
                f"another upload, so were not paired by it: {listing(self._unclear)}."
            )
        else:
            yield from advice_on(self._records(), self._holdings)

    def _records(self) -> Iterator[tuple[TaskId, Entry]]:
        for holding, tasks in zip(self._holdings, self.tasks, strict=True):
            yield from zip(tasks, holding.entries, strict=True)

    def _differences(self) -> Iterator[str]:
        first: dict[TaskId, Mapping[str, int]] = {}
        fields = {
            name
            for task, entry in self._records()
            for name, value in first.setdefault(task, entry.values).items()
            if entry.values.get(name, value) != value
        }
        if fields:
            yield (
                f"Tasks that were paired on {self._match_on!r} differ in {listing(sorted(fields))}."
                " Check that they are the same tasks."
            )


def _compared_fields(holdings: Sequence[Holding]) -> list[str]:
    """Every data field, but for those that were only added to the fields of another export."""
    each = [set(holding.sizes) for holding in holdings if holding.sizes]
    common = set.intersection(*each) if each else set()
    return sorted(common if common in each else common.union(*each))
