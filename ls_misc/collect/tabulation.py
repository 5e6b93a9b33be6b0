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
class _Kept:
    """``n_changes`` counts the tasks that were read again, whose old readings are left behind."""

    tasks: Sequence[Task]
    table: AnnotationTable
    readings: Readings
    ledger: Ledger
    n_changes: int = 0


class Tabulation:
    """Gives what ``tabulate`` would. It is good for one labeling config and one set of rules."""

    def __init__(self) -> None:
        self._kept: _Kept | None = None

    def of(
        self, tasks: Iterable[Task], unused: Readings, reviewers: Reviewers, ledger: Ledger
    ) -> tuple[AnnotationTable, Readings]:
        """The table and its readings, which are the ``unused`` ones if all is read anew."""
        tasks = list(tasks)
        kept = self._kept and _updated(self._kept, tasks, reviewers)
        if not kept:
            own = Ledger()
            kept = _Kept(tasks, tabulate(tasks, unused, reviewers, own), unused, own)
        self._kept = kept
        _add(ledger, kept.ledger)
        return kept.table, kept.readings


def _updated(kept: _Kept, tasks: Sequence[Task], reviewers: Reviewers) -> _Kept | None:
    """``None`` if a task or an annotator has gone, or if it is time to shed the old readings."""
    old, changed = kept.table, changed_positions(kept.tasks, tasks)
    replaced = [at for at in changed if at < len(kept.tasks)]
    n_changes = kept.n_changes + len(changed)
    if len(tasks) < len(kept.tasks) or n_changes > len(tasks) / 2:
        return None
    if any(tasks[at].id != old.tasks[at] for at in replaced):
        return None
    ledger, before, after = Ledger(), Ledger(), Ledger()
    gone = tabulate((kept.tasks[at] for at in replaced), kept.readings, reviewers, before, old)
    new = tabulate((tasks[at] for at in changed), kept.readings, reviewers, after, gone)
    new.rows["task"] = np.array(changed, int)[new.rows["task"]]
    stays = np.ones(len(tasks), bool)
    stays[replaced] = False
    parts = old.rows.compress(stays[old.rows["task"]]), new.rows
    # As bytes, since NumPy would join the rows column by column.
    rows = np.concatenate([part.view(np.uint8) for part in parts]).view(old.rows.dtype)
    annotated = np.bincount(rows["annotator"], minlength=len(new.annotators))
    if not annotated[gone.rows["annotator"]].all():
        return None
    for account, times in ((kept.ledger, 1), (after, 1), (before, -1)):
        _add(ledger, account, times)
    reviews = _replaced(old.reviews, gone.reviews, new.reviews)
    predicted = _replaced(old.predicted, gone.predicted, new.predicted)
    added = slice(len(replaced), None)
    ids, items = old.tasks + new.tasks[added], old.items + new.items[added]
    in_order = old.in_order and is_rising(old.tasks[-1:] + new.tasks[added])
    people, starts = new.annotators, new.starts
    table = AnnotationTable(rows, ids, people, reviews, items, in_order, predicted, starts)
    return _Kept(tasks, table, kept.readings, ledger, n_changes)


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
