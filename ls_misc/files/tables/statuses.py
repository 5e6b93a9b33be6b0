"""The column in which another tool says whether a row's work was done, skipped or rejected."""

import numpy as np

from ls_misc.collect.ledger import Ledger
from ls_misc.engine.data import BoolArray
from ls_misc.files.tables.columns import read_columns
from ls_misc.files.tables.headings import fold
from ls_misc.files.tables.table import Table
from ls_misc.polls.columns import Column

_DONE = {"accept", "accepted", "approved", "complete", "completed", "done", "finished", "submitted"}
_SKIPPED = {"ignore", "ignored", "skip", "skipped", "discarded"}


def is_status(labels: Column[str]) -> bool:
    """Whether the commonest label only says that the work was done."""
    return fold(labels.names[int(np.bincount(labels.codes).argmax())]) in _DONE


def has_skips(statuses: Column[str]) -> bool:
    return bool(_says(statuses, _SKIPPED).any())


def void_rows(table: Table, has_task: BoolArray, ledger: Ledger) -> BoolArray:
    """Return the rows that are no votes by their status, and count them in the ledger."""
    rejected, skipped = _rejected(table) & has_task, _skipped(table) & has_task
    ledger.leave_out("rejected work", int(rejected.sum()))
    ledger.leave_out("skipped", int(skipped.sum()))
    return rejected | skipped


def _rejected(table: Table) -> BoolArray | bool:
    """The work that was rejected in Prodigy or on a crowd platform, or is marked for it."""
    names = [fold(name) for name in table.header.names]
    if {"accept", "answer"} <= set(names) and not _holds_labels(table, names.index("answer")):
        (answer,) = read_columns(table, [names.index("answer")])
        return _says(answer, {"reject"})
    if "assignmentstatus" not in names:
        return False
    reject = names.index("reject") if "reject" in names else None
    status, reason = read_columns(table, [names.index("assignmentstatus"), reject])
    return _says(status, {"rejected"}) | (_says(status, {"submitted"}) & ~reason.holds([""]))


def _skipped(table: Table) -> BoolArray | bool:
    """The rows that were skipped, by a column of statuses beside the labels.

    Prodigy heads that column ``answer``.
    """
    for at, name in enumerate(table.header.names):
        if fold(name) in ("status", "answer") and not _holds_labels(table, at):
            (status,) = read_columns(table, [at])
            if _says(status, _DONE).any():
                return _says(status, _SKIPPED)
    return False


def _holds_labels(table: Table, position: int) -> bool:
    return position in (table.header.label, *table.header.label_columns)


def _says(column: Column[str], words: set[str]) -> BoolArray:
    return column.holds(name for name in column.names if fold(name) in words)
