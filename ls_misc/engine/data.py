"""The input of every method (``Votes``), its result (``Consensus``), and its interface."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol, TypeVar, runtime_checkable

import numpy as np
import scipy  # Its submodules load on first use, so a run that fits nothing never loads them.
from numpy.typing import ArrayLike, NDArray

from ls_misc.engine.uncertainty import Uncertainty
from ls_misc.errors import InputError

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]
Scale = Literal["nominal", "ordinal", "interval"]
_Number = TypeVar("_Number", bound=np.number[Any])

NO_GOLD = -1
# Probabilities this close count as equal, so that rounding error never decides a label.
TIE_TOLERANCE = 1e-9


class Votes:
    """Who gave which class to which task, as three parallel arrays.

    Votes are stored by task and then by annotator, so no method can depend on the order in which
    they arrived. A task, annotator or class may have no vote at all.

    Parameters
    ----------
    annotators, tasks, labels : array of int, shape (n_votes,)
        At most one vote for each annotator and task.
    shape : (n_annotators, n_tasks, n_classes), optional
        Inferred from the largest indices when left out.
    gold : array of int, shape (n_tasks,), optional
        The known class of each task, or ``NO_GOLD``.
    ordered : bool
        Whether the classes are steps of a scale, in the order of their indices.
    """

    def __init__(
        self,
        annotators: ArrayLike,
        tasks: ArrayLike,
        labels: ArrayLike,
        *,
        shape: tuple[int, int, int] | None = None,
        gold: ArrayLike | None = None,
        ordered: bool = False,
    ) -> None:
        names = ("annotators", "tasks", "labels")
        columns = [_indices(*pair) for pair in zip(names, (annotators, tasks, labels), strict=True)]
        if len({len(column) for column in columns}) != 1:
            raise InputError("annotators, tasks and labels must have one entry for each vote.")
        if not len(columns[0]):
            raise InputError("There are no votes to aggregate.")
        sizes = shape or tuple(int(column.max()) + 1 for column in columns)
        for name, column, size in zip(names, columns, sizes, strict=True):
            if column.min() < 0 or column.max() >= size:
                raise InputError(f"{name} must be indices from 0 to {size - 1}.")
        # NumPy's integers lack some methods of int, can overflow, and are not JSON data.
        self.n_annotators, self.n_tasks, self.n_classes = map(operator.index, sizes)

        annotator_of_vote, task_of_vote, _ = columns
        cells = task_of_vote * self.n_annotators + annotator_of_vote
        if not (cells[1:] > cells[:-1]).all():
            order = np.argsort(cells)
            if not np.diff(cells[order]).all():
                raise InputError("An annotator votes twice on one task. Keep one of the votes.")
            columns = [column[order] for column in columns]
        self.annotators, self.tasks, self.labels = columns
        self.gold = self._checked_gold(gold)
        self.ordered = ordered

    def _checked_gold(self, gold: ArrayLike | None) -> IntArray:
        classes = np.full(self.n_tasks, NO_GOLD) if gold is None else _indices("gold", gold)
        if (
            len(classes) != self.n_tasks
            or classes.min() < NO_GOLD
            or classes.max() >= self.n_classes
        ):
            raise InputError(f"gold must hold a class index or {NO_GOLD} for every task.")
        return classes

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"Votes({len(self)} votes, shape={self.shape})"

    @property
    def shape(self) -> tuple[int, int, int]:
        """``(n_annotators, n_tasks, n_classes)``."""
        return self.n_annotators, self.n_tasks, self.n_classes

    @cached_property
    def per_task(self) -> IntArray:
        """The number of votes on each task."""
        return np.bincount(self.tasks, minlength=self.n_tasks)

    @cached_property
    def per_annotator(self) -> IntArray:
        """The number of votes by each annotator."""
        return np.bincount(self.annotators, minlength=self.n_annotators)

    @cached_property
    def counts(self) -> IntArray:
        """The number of votes for each class, shape ``(n_tasks, n_classes)``."""
        cells = self.tasks * self.n_classes + self.labels
        flat = np.bincount(cells, minlength=self.n_tasks * self.n_classes)
        return flat.reshape(self.n_tasks, self.n_classes)

    @cached_property
    def unfolded(self) -> scipy.sparse.csr_array:
        """The one-hot tensor unfolded along tasks: ``(n_tasks, n_annotators * n_classes)``."""
        columns = self.annotators * self.n_classes + self.labels
        return _indicator_matrix(self.per_task, columns, self.n_annotators * self.n_classes)

    def presence(self) -> scipy.sparse.csr_array:
        """Ones where an annotator voted on a task: ``(n_tasks, n_annotators)``."""
        entries = np.ones(len(self)), self.annotators, self.unfolded.indptr
        return scipy.sparse.csr_array(entries, (self.n_tasks, self.n_annotators))

    @cached_property
    def stacked(self) -> scipy.sparse.csr_array:
        """The one-hot tensor, annotators as columns: ``(n_tasks * n_classes, n_annotators)``."""
        order = np.argsort(self.tasks * self.n_classes + self.labels, kind="stable")
        return _indicator_matrix(self.counts.ravel(), self.annotators[order], self.n_annotators)

    @cached_property
    def agreements(self) -> scipy.sparse.csr_array:
        """On how many tasks each two annotators agree: ``(n_annotators, n_annotators)``."""
        return scipy.sparse.csr_array(self.stacked.T @ self.stacked)

    @cached_property
    def gold_tasks(self) -> IntArray:
        """The tasks whose class is known."""
        return np.flatnonzero(self.gold != NO_GOLD)

    @cached_property
    def used_classes(self) -> BoolArray:
        """Which classes some vote or gold label names."""
        used = np.zeros(self.n_classes, dtype=bool)
        used[self.labels] = used[self.gold[self.gold_tasks]] = True
        return used

    def select(self, keep: BoolArray) -> Votes:
        """The votes marked in ``keep``, with the same shape and gold."""
        return Votes(
            self.annotators[keep],
            self.tasks[keep],
            self.labels[keep],
            shape=self.shape,
            gold=self.gold,
            ordered=self.ordered,
        )

    def on_tasks(self, keep: BoolArray) -> Votes:
        """The votes and gold of the tasks marked in ``keep``, which are numbered anew from 0."""
        if keep.all():
            return self
        rows = np.flatnonzero(keep[self.tasks])
        return Votes(
            self.annotators[rows],
            (np.cumsum(keep) - 1)[self.tasks[rows]],
            self.labels[rows],
            shape=(self.n_annotators, np.count_nonzero(keep), self.n_classes),
            gold=self.gold[keep],
            ordered=self.ordered,
        )


def row_maxima(table: NDArray[_Number]) -> NDArray[_Number]:
    """Each row's largest value. On short rows, ``max(axis=1)`` takes several times as long."""
    return np.take_along_axis(table, table.argmax(axis=1)[:, None], axis=1)[:, 0]


def _indicator_matrix(per_row: IntArray, columns: IntArray, width: int) -> scipy.sparse.csr_array:
    """A sparse matrix of ones, with the next ``per_row[i]`` of ``columns`` in row ``i``."""
    index = np.int32 if max(width, len(per_row), len(columns)) < 2**31 else np.int64
    row_starts = np.zeros(len(per_row) + 1, index)
    np.cumsum(per_row, out=row_starts[1:])
    entries = (np.ones(len(columns)), columns.astype(index), row_starts)
    return scipy.sparse.csr_array(entries, (len(per_row), width))


def _indices(name: str, values: ArrayLike) -> IntArray:
    array = np.asarray(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise InputError(f"{name} must be a one-dimensional array of integers.")
    return array.astype(np.int64, copy=False)


@dataclass(frozen=True, eq=False)
class WarmStart:
    """What a method keeps of a fit so that the next one, on similar votes, is quick.

    Its layout is the method's own affair, within three rules that let callers store it and line
    it up with new votes: arrays in ``by_task`` have a row for each task, arrays in
    ``by_annotator`` have a row for each annotator, and ``notes`` is plain JSON data. Rows of NaN
    stand for tasks and annotators that the last fit did not see.
    """

    by_task: Mapping[str, FloatArray] = field(default_factory=dict)
    by_annotator: Mapping[str, FloatArray] = field(default_factory=dict)
    notes: Mapping[str, Any] = field(default_factory=dict)

    def reindex(self, tasks: IntArray, annotators: IntArray) -> WarmStart:
        """Line up with new votes, given each new task's and annotator's old index (-1 if none)."""
        return WarmStart(
            {name: _take_rows(array, tasks) for name, array in self.by_task.items()},
            {name: _take_rows(array, annotators) for name, array in self.by_annotator.items()},
            self.notes,
        )


def _take_rows(array: FloatArray, rows: IntArray) -> FloatArray:
    taken = array[rows]
    taken[rows < 0] = np.nan
    return taken


@dataclass(frozen=True)
class Explanation:
    """What a method that chooses for itself chose, as one line and as plain JSON data."""

    summary: str
    details: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Consensus:
    """The result of every method.

    Attributes
    ----------
    probabilities : array, shape (n_tasks, n_classes)
        Each row sums to one.
    n_iter : int
        The rounds that were run.
    converged : bool
        False when the method stopped at its cap on rounds.
    uncertainty
        How far the confidences may be off, if the method can tell.
    """

    probabilities: FloatArray
    n_iter: int = 0
    converged: bool = True
    explanation: Explanation | None = None
    warm_start: WarmStart | None = None
    uncertainty: Uncertainty | None = None

    @cached_property
    def confidence(self) -> FloatArray:
        """The probability of each task's label."""
        return row_maxima(self.probabilities)

    @cached_property
    def leaders(self) -> BoolArray:
        """Which classes share the highest probability, shape ``(n_tasks, n_classes)``."""
        return self.probabilities >= self.confidence[:, None] - TIE_TOLERANCE

    @cached_property
    def labels(self) -> IntArray:
        """The most probable class of each task. A tie goes to the lowest index."""
        first: IntArray = self.leaders.argmax(axis=1)
        return first

    @cached_property
    def tied(self) -> BoolArray:
        """Which tasks have more than one most probable class."""
        several: BoolArray = self.leaders.sum(axis=1) > 1
        return several


class Aggregator(Protocol):
    """Infers the true classes. Settings go in the constructor, and no state is kept.

    A class whose estimates all pass through ``project_wide`` sets ``decides_subsets = True``.
    """

    def aggregate(self, votes: Votes) -> Consensus: ...


@runtime_checkable
class Resumable(Aggregator, Protocol):
    """An aggregator that can continue from the ``warm_start`` of an earlier result.

    A warm start that it cannot use, such as one from another release, means a cold fit.
    """

    def resume(self, votes: Votes, warm_start: WarmStart) -> Consensus: ...
