"""Store, sort and align millions of names, without a loop in Python."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, count, repeat
from operator import is_not, lt
from typing import Any, Generic, TypeVar

import numpy as np

from ls_misc.engine.data import BoolArray, IntArray
from ls_misc.engine.project_wide import project_wide, require_same

T = TypeVar("T", bound=Hashable)
T_co = TypeVar("T_co", bound=Hashable, covariant=True)


def natural_key(name: object) -> tuple[bool, int, str]:
    """Sort whole numbers by value, whether they are text or not, and before everything else."""
    text = str(name)
    return (False, len(text), text) if text.isdecimal() else (True, 0, text)


def natural_order(names: Sequence[object]) -> IntArray:
    """The positions that sort by :func:`natural_key`, without a Python call for each name."""
    texts = list(map(str, names))
    by_text = np.array(sorted(range(len(texts)), key=texts.__getitem__), np.int64)
    decimal = np.fromiter(map(str.isdecimal, texts), bool)
    digits = np.where(decimal, np.fromiter(map(len, texts), np.int64), np.inf)
    return by_text[np.argsort(digits[by_text], kind="stable")]


def is_rising(tasks: Sequence[Any]) -> bool:
    """Whether the tasks are a server's ids in rising order, and so in natural order too."""
    return set(map(type, tasks)) <= {int} and all(map(lt, [-1, *tasks], tasks))


def positions(old: Sequence[Hashable], new: Sequence[Hashable]) -> IntArray:
    """Where each of the ``new`` names is among the ``old``, or -1. No name comes twice in either.

    From one run to the next, most are the same objects at either end, and need no looking up.
    """
    most = min(len(old), len(new))
    head = next(compress(count(), map(is_not, old, new)), most)
    tail = next(compress(range(most - head), map(is_not, old[::-1], new[::-1])), most - head)
    index = dict(zip(old[head : len(old) - tail], count(head)))
    middle = np.fromiter(map(index.get, new[head : len(new) - tail], repeat(-1)), np.int64)
    return np.concatenate([np.arange(head), middle, np.arange(len(old) - tail, len(old))])


def join(keys: IntArray, sorted_keys: IntArray) -> tuple[IntArray, IntArray]:
    """Every pair of positions at which the two arrays hold the same key, in order."""
    starts = sorted_keys.searchsorted(keys, "left")
    counts = sorted_keys.searchsorted(keys, "right") - starts
    left = np.repeat(np.arange(len(keys)), counts)
    return left, np.arange(len(left)) + (starts - (np.cumsum(counts) - counts))[left]


@dataclass(frozen=True, eq=False)
class Column(Generic[T_co]):
    """A value for each vote, stored as the distinct ``names`` and an index into them."""

    names: Sequence[T_co]
    codes: IntArray

    @staticmethod
    def of(values: Sequence[T]) -> Column[T]:
        index = {name: code for code, name in enumerate(dict.fromkeys(values))}
        return Column(
            list(index), np.fromiter(map(index.__getitem__, values), np.int64, len(values))
        )

    def take(self, rows: IntArray) -> Column[T_co]:
        return Column(self.names, self.codes[rows])

    def followed_by(self, other: Column[T]) -> Column[T_co | T]:
        both: Column[T_co | T] = Column.of([*self.names, *other.names])
        return both.take(np.r_[self.codes, len(self.names) + other.codes])

    def with_known_names(self, name: str) -> Column[T_co]:
        """The same values. In a subset, they have the whole project's codes, and new names follow.

        ``name`` is that under which the whole project's names are kept, as by ``project_wide``.
        """
        known = project_wide(name, self.names)
        return self if known is self.names else Column(known, self.codes[:0]).followed_by(self)

    def with_only_known_names(self, name: str) -> Column[T_co]:
        """Like :meth:`with_known_names`, but a new name raises ``NeedsWholeFitError``."""
        column = self.with_known_names(name)
        require_same(f"numbers of {name}", len(column.names))
        return column

    def holds(self, names: Iterable[object]) -> BoolArray:
        """Which entries are one of ``names``."""
        wanted = set(names)
        if wanted.isdisjoint(self.names):
            return np.zeros(len(self.codes), bool)
        return np.fromiter(map(wanted.__contains__, self.names), bool, len(self.names))[self.codes]

    def compact(self) -> Column[T_co]:
        """The same values, without the names that no entry has."""
        used = np.bincount(self.codes, minlength=len(self.names)) > 0
        if used.all():
            return self
        return Column(list(compress(self.names, used.tolist())), (np.cumsum(used) - 1)[self.codes])

    def sorted(self, order: Callable[[Sequence[T_co]], IntArray] = natural_order) -> Column[T_co]:
        """The same values, with only the names that are in use, in ``order``."""
        codes = order(self.names)
        used = codes[np.bincount(self.codes, minlength=len(codes))[codes] > 0]
        renumbered = np.empty(len(codes), np.int64)
        renumbered[used] = np.arange(len(used))
        return Column(list(map(self.names.__getitem__, used.tolist())), renumbered[self.codes])
