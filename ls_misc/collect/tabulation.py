"""Keep a project's table of annotations from run to run, and read only the tasks that changed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ls_misc.collect.annotations import AnnotationTable, tabulate
from ls_misc.collect.ledger import Ledger
from ls_misc.collect.readings import Readings
from ls_misc.collect.reviews import Reviewers
from ls_misc.polls.columns import is_rising
from ls_misc.records.tasks import Task, TaskId, changed_positions

T = TypeVar("T")


@dataclass(frozen=True)
class _Cached:
    """A table and its sources. ``n_changes`` counts the tasks that were read a second time."""

    tasks: Sequence[Task]
    table: AnnotationTable
    readings: Readings
    ledger: Ledger
    n_changes: int = 0


class Tabulation:
    """A cache around ``tabulate``, valid for one labeling config, set of rules and record."""

    def __init__(self) -> None:
        self._cached: _Cached | None = None

    def of(
        self, tasks: Iterable[Task], fresh: Readings, reviewers: Reviewers, ledger: Ledger
    ) -> tuple[AnnotationTable, Readings]:
        """Return the table and its readings. The ``fresh`` ones are used if all is read anew."""
        tasks = list(tasks)
        cached = _updated(self._cached, tasks, reviewers) if self._cached else None
        if not cached:
            own = Ledger()
            cached = _Cached(tasks, tabulate(tasks, fresh, reviewers, own), fresh, own)
        self._cached = cached
        _add(ledger, cached.ledger)
        return cached.table, cached.readings


def _updated(cached: _Cached, tasks: Sequence[Task], reviewers: Reviewers) -> _Cached | None:
    """Replace the rows of the tasks that changed, or return ``None`` if all must be read anew.

    That is when a task or an annotator has gone, or unused readings have piled up.
    """
    old, changed = cached.table, changed_positions(cached.tasks, tasks)
    replaced = [at for at in changed if at < len(cached.tasks)]
    n_changes = cached.n_changes + len(changed)
    if len(tasks) < len(cached.tasks) or n_changes > len(tasks) / 2:
        return None
    if any(tasks[at].id != old.tasks[at] for at in replaced):
        return None
    ledger, before, after = Ledger(), Ledger(), Ledger()
    gone = tabulate((cached.tasks[at] for at in replaced), cached.readings, reviewers, before, old)
    new = tabulate((tasks[at] for at in changed), cached.readings, reviewers, after, gone)
    new.rows["task"] = np.array(changed, int)[new.rows["task"]]
    stays = np.ones(len(tasks), bool)
    stays[replaced] = False
    parts = old.rows.compress(stays[old.rows["task"]]), new.rows
    # As bytes, since NumPy would join the rows column by column.
    rows = np.concatenate([part.view(np.uint8) for part in parts]).view(old.rows.dtype)
    annotated = np.bincount(rows["annotator"], minlength=len(new.annotators))
    if not annotated[gone.rows["annotator"]].all():
        return None
    for part, times in ((cached.ledger, 1), (after, 1), (before, -1)):
        _add(ledger, part, times)
    reviews = _replaced(old.reviews, gone.reviews, new.reviews)
    predicted = _replaced(old.predicted, gone.predicted, new.predicted)
    added = slice(len(replaced), None)
    ids, items = old.tasks + new.tasks[added], old.items + new.items[added]
    in_order = old.in_order and is_rising(old.tasks[-1:] + new.tasks[added])
    people, prelabels = new.annotators, new.prelabels
    table = AnnotationTable(rows, ids, people, reviews, items, in_order, predicted, prelabels)
    return _Cached(tasks, table, cached.readings, ledger, n_changes)


def _replaced(
    old: Mapping[TaskId, T], gone: Iterable[TaskId], new: Mapping[TaskId, T]
) -> dict[TaskId, T]:
    kept = dict(old)
    for task in gone:
        del kept[task]
    return kept | dict(new)


def _add(ledger: Ledger, other: Ledger, times: int = 1) -> None:
    ledger.tasks += times * other.tasks
    ledger.unlabelled_tasks += times * other.unlabelled_tasks
    ledger.annotations += times * other.annotations
    for reason, count in other.left_out.items():
        ledger.leave_out(reason, times * count)
