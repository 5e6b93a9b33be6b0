"""The votes on one question."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ls_misc.engine.data import NO_GOLD, BoolArray, FloatArray, IntArray

TaskId = int | str
AnnotatorId = int | str
# A label, a number, or a sorted tuple of labels or paths. The question gives it its meaning.
Answer = Hashable

T = TypeVar("T", bound=Hashable)


class Item(NamedTuple):
    """What is voted on: a task, or a part of one, such as one of its images."""

    task: TaskId
    part: Hashable = None


def natural_key(name: object) -> tuple[bool, int, str]:
    """Sort whole numbers by value, whether they are text or not, and before everything else."""
    text = str(name)
    return (False, len(text), text) if text.isdecimal() else (True, 0, text)


def _item_key(item: Item) -> tuple[Any, ...]:
    key = natural_key(item.task)
    return key if item.part is None else key + natural_key(item.part)


def join(keys: IntArray, sorted_keys: IntArray) -> tuple[IntArray, IntArray]:
    """Every pair of positions at which the two arrays hold the same key, in order."""
    starts = sorted_keys.searchsorted(keys, "left")
    counts = sorted_keys.searchsorted(keys, "right") - starts
    left = np.repeat(np.arange(len(keys)), counts)
    return left, np.arange(len(left)) + (starts - (np.cumsum(counts) - counts))[left]


@dataclass(frozen=True, eq=False)
class Column(Generic[T]):
    """A value for each vote, stored as the distinct ``names`` and an index into them."""

    names: Sequence[T]
    codes: IntArray

    @classmethod
    def of(cls, values: Sequence[T]) -> Column[T]:
        index = {name: code for code, name in enumerate(dict.fromkeys(values))}
        return cls(list(index), np.fromiter(map(index.__getitem__, values), np.int64, len(values)))

    def take(self, rows: IntArray, key: Callable[[T], Any] = natural_key) -> Column[T]:
        """Keep these rows, with only the names that they use, sorted."""
        codes = self.codes[rows]
        used = np.flatnonzero(np.bincount(codes)).tolist()
        used.sort(key=lambda code: key(self.names[code]))
        renumbered = np.empty(len(self.names), np.int64)
        renumbered[used] = np.arange(len(used))
        return Column([self.names[code] for code in used], renumbered[codes])


@dataclass(frozen=True, eq=False)
class Poll:
    """The votes on one question, in an order that does not depend on how they arrived.

    Make one with :meth:`build`. Every array has an entry for each vote.

    Attributes
    ----------
    is_gold
        Whether the vote is its item's ground truth.
    lead_time, cast_at
        Seconds spent and Unix time, NaN where unknown.
    offered
        For a question whose options come from the tasks: options that each task showed, which its
        consensus may be even if nobody voted for them.
    """

    items: Column[Item]
    annotators: Column[AnnotatorId]
    answers: Column[Answer]
    is_gold: BoolArray
    lead_time: FloatArray
    cast_at: FloatArray
    offered: Mapping[TaskId, Sequence[Answer]] = field(default_factory=dict)

    @classmethod
    def build(
        cls,
        items: Column[Item],
        annotators: Column[AnnotatorId],
        answers: Column[Answer],
        *,
        is_gold: BoolArray | None = None,
        lead_time: FloatArray | None = None,
        cast_at: FloatArray | None = None,
        offered: Mapping[TaskId, Sequence[Answer]] | None = None,
    ) -> Poll:
        """Sort the votes. Where an annotator votes on an item twice, the later row stands."""
        n_rows = len(items.codes)
        items = items.take(np.arange(n_rows), _item_key)
        annotators = annotators.take(np.arange(n_rows))
        cells = items.codes * len(annotators.names) + annotators.codes
        rows = n_rows - 1 - np.unique(cells[::-1], return_index=True)[1]
        unknown = np.broadcast_to(np.nan, len(rows))
        return cls(
            Column(items.names, items.codes[rows]),
            Column(annotators.names, annotators.codes[rows]),
            answers.take(rows),
            np.zeros(len(rows), bool) if is_gold is None else is_gold[rows],
            unknown if lead_time is None else lead_time[rows],
            unknown if cast_at is None else cast_at[rows],
            offered or {},
        )

    def __len__(self) -> int:
        return len(self.items.codes)

    @cached_property
    def votes_per_item(self) -> IntArray:
        return np.bincount(self.items.codes)

    @cached_property
    def gold(self) -> IntArray:
        """Each item's ground truth as an index into ``answers.names``, or ``NO_GOLD``."""
        gold = np.full(len(self.items.names), NO_GOLD)
        gold[self.items.codes[self.is_gold]] = self.answers.codes[self.is_gold]
        return gold
