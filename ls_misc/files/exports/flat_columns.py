"""Tell a flat export's answers from its task data, by what its columns hold."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ls_misc.files.exports.flat_cells import Shape, likely_type, shape_of
from ls_misc.files.exports.flat_regions import types_in
from ls_misc.files.exports.flat_rows import FlatRow
from ls_misc.polls.classes import MAX_CLASSES
from ls_misc.records.tasks import TaskId

# With fewer different values than this, a column could be a choice however seldom they repeat.
_FEW_VALUES = 8
_LONGEST_NAME = 20


@dataclass
class ColumnProfile:
    """What one column holds.

    Attributes
    ----------
    varies_at
        The first row that differs from another of its task. Task data never does.
    shapes
        Each shape of cell, with the first row that has it.
    region_types
        The types that its regions seem to have, if it lists any.
    likely_type
        That of a cell which looks like several submissions of text, a ranking or a date.
    """

    varies_at: str = ""
    shapes: dict[Shape, str] = field(default_factory=dict)
    region_types: set[str] = field(default_factory=set)
    likely_type: str | None = None
    _n_labels: int = 0
    _n_phrases: int = 0
    _labels: set[int] = field(default_factory=set)
    _first_steps: set[str] = field(default_factory=set)
    _later_steps: set[str] = field(default_factory=set)
    _has_short_list: bool = False

    def add(self, cell: Any, where: str) -> None:
        shape = shape_of(cell)
        self.shapes.setdefault(shape, where)
        if shape not in ("label", "labels"):
            self.region_types |= types_in(cell)
            self.likely_type = self.likely_type or likely_type(cell)
        elif shape == "label" and len(self._labels) <= MAX_CLASSES:
            self._n_labels += 1
            self._n_phrases += len(str(cell)) > _LONGEST_NAME
            self._labels.add(hash(cell))
        elif shape == "labels" and len(self._first_steps) + len(self._later_steps) <= MAX_CLASSES:
            self._first_steps.update(cell[:1])
            self._later_steps.update(cell[1:])
            self._has_short_list |= len(cell) == 1

    @property
    def holds_answers(self) -> bool:
        return bool(self.varies_at or self.shapes.keys() & {"answer", "answers", "paths"})

    @property
    def is_free_text(self) -> bool:
        n_distinct = len(self._labels)
        return n_distinct > min(MAX_CLASSES, max(_FEW_VALUES, 0.75 * self._n_labels))

    @property
    def is_prose(self) -> bool:
        """Whether it is free text that could not be the names of many classes either."""
        return self.is_free_text and 2 * self._n_phrases > self._n_labels

    @property
    def is_nested(self) -> bool:
        """Whether its lists are paths. Only a path gives a list of one, and never a bare label."""
        is_tree = not self._first_steps & self._later_steps and "label" not in self.shapes
        return "paths" in self.shapes or (self._has_short_list and is_tree)

    @property
    def lists_several(self) -> bool:
        """Whether a cell has several texts, as the addresses of a task's images are."""
        return bool(self._later_steps)

    @property
    def unclear_at(self) -> str:
        """The first row whose list could be an answer for each of several items or regions."""
        lists = self.lists_several and not self.is_nested
        return self.shapes.get("answers") or (self.shapes["labels"] if lists else "")


@dataclass
class ExportProfile:
    """What a flat export holds: its columns, and how many rows each task has.

    ``scattered`` has the tasks whose rows do not stand together, as an export would write them.
    """

    columns: dict[str, ColumnProfile]
    n_rows: Counter[TaskId]
    scattered: set[TaskId]


def profile_export(rows: Iterable[FlatRow]) -> ExportProfile:
    columns: dict[str, ColumnProfile] = defaultdict(ColumnProfile)
    n_rows: Counter[TaskId] = Counter()
    first_rows: dict[TaskId, dict[str, int]] = {}
    scattered, previous = set(), None
    for row in rows:
        if row.task != previous and row.task in n_rows:
            scattered.add(row.task)
        previous = row.task
        n_rows[row.task] += 1
        if row.annotation is None:
            continue
        hashes = {name: hash(str(cell)) for name, cell in row.cells.items()}
        for name, _ in hashes.items() ^ first_rows.setdefault(row.task, hashes).items():
            columns[name].varies_at = columns[name].varies_at or row.where
        for name, cell in row.cells.items():
            columns[name].add(cell, row.where)
    return ExportProfile(dict(columns), n_rows, scattered)
