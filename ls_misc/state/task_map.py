"""A project's tasks, held so that a change costs the same however many there are."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain

from ls_misc.records.tasks import Task

_IDS_PER_PAGE = 256


class _Page(dict[int, Task]):
    """Tasks with neighbouring ids. A page never changes, so its figures are worked out once."""

    @cached_property
    def stamps(self) -> list[tuple[float, int]]:
        return sorted(((task.updated_at, key) for key, task in self.items()), reverse=True)

    @cached_property
    def prediction_stamps(self) -> list[float]:
        return sorted(p.updated_at for task in self.values() for p in task.predictions)

    @cached_property
    def overlap_counts(self) -> Counter[int]:
        return Counter(task.overlap for task in self.values())

    @cached_property
    def model_counts(self) -> tuple[Counter[str], float]:
        found = [p for task in self.values() for p in task.model_predictions]
        return Counter(p.version for p in found), max((p.created_at for p in found), default=0.0)


class TaskMap(Mapping[int, Task]):
    """Tasks in order of id. A changed map is a new one, which shares the pages that stayed."""

    def __init__(self, tasks: Iterable[Task] = ()) -> None:
        by_page: dict[int, list[tuple[int, Task]]] = defaultdict(list)
        for key, task in sorted({int(task.id): task for task in tasks}.items()):
            by_page[key // _IDS_PER_PAGE].append((key, task))
        self._pages = {number: _Page(entries) for number, entries in by_page.items()}

    def __getitem__(self, key: int) -> Task:
        return self._pages[key // _IDS_PER_PAGE][key]

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(self._pages.values())

    def __len__(self) -> int:
        return sum(map(len, self._pages.values()))

    def as_list(self) -> list[Task]:
        return list(chain.from_iterable(map(dict.values, self._pages.values())))

    def changed(self, tasks: Iterable[Task], without: Iterable[int] = ()) -> TaskMap:
        """Return a copy that lacks the ids ``without``, and has ``tasks`` added or replaced."""
        new, pages = {int(task.id): task for task in tasks}, dict(self._pages)
        touched = {*new, *without}
        old = [pages.pop(number, _Page()) for number in {key // _IDS_PER_PAGE for key in touched}]
        kept = (task for page in old for key, task in page.items() if key not in touched)
        changed = TaskMap([*kept, *new.values()])
        changed._pages = dict(sorted((pages | changed._pages).items()))
        return changed

    def differences(self, other: TaskMap) -> Iterator[tuple[int, Task | None, Task | None]]:
        """Yield the id and both records of each task that is not one object in both maps."""
        for number in self._pages.keys() | other._pages.keys():
            ours, theirs = self._pages.get(number, _Page()), other._pages.get(number, _Page())
            for key in () if ours is theirs else ours.keys() | theirs.keys():
                if ours.get(key) is not theirs.get(key):
                    yield key, ours.get(key), theirs.get(key)

    def newest_first(self) -> Iterator[tuple[float, int]]:
        """Yield each task's time stamp and id, from the latest change back."""
        return heapq.merge(*(page.stamps for page in self._pages.values()), reverse=True)

    def count_below_overlap(self, overlap: int) -> int:
        """How many tasks have a lower overlap than this."""
        counts = (page.overlap_counts for page in self._pages.values())
        return sum(n for page in counts for own, n in page.items() if own < overlap)

    def prediction_count(self) -> tuple[int, float]:
        """How many predictions of ours there are, and the latest time stamp among them."""
        stamps = [page.prediction_stamps for page in self._pages.values()]
        return sum(map(len, stamps)), max((own[-1] for own in stamps if own), default=0.0)

    def model_counts(self) -> tuple[Counter[str], float]:
        """How many predictions each other model has, and when the newest of them all was made."""
        pages = [page.model_counts for page in self._pages.values()]
        counts = Counter[str]()
        for own, _ in pages:
            counts.update(own)
        return counts, max((newest for _, newest in pages), default=0.0)
