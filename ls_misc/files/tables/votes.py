"""The votes in a long or a wide table, as columns of text."""

from collections.abc import Sequence

import numpy as np

from ls_misc.collect.ledger import Ledger
from ls_misc.collect.rows import VoteRows
from ls_misc.errors import InputError
from ls_misc.files.tables.columns import joined
from ls_misc.files.tables.labels import mark_warnings
from ls_misc.files.tables.long import long_votes
from ls_misc.files.tables.repeats import n_distinct
from ls_misc.files.tables.table import Table
from ls_misc.files.tables.wide import wide_votes
from ls_misc.polls.columns import Column
from ls_misc.settings import FileOptions


def table_votes(table: Table, options: FileOptions, ledger: Ledger) -> VoteRows:
    """Read a table. Rows without a label or an annotator are still there, with ``""``."""
    read = long_votes if table.header.layout == "long" else wide_votes
    votes = read(table, options, ledger)
    ledger.warnings += mark_warnings(table.name, votes.labels)
    return votes


def pool(parts: Sequence[VoteRows]) -> VoteRows:
    """The votes of several tables, one after the other."""
    votes = VoteRows(*(joined(columns) for columns in zip(*parts, strict=True)))
    if len(parts) > 1:
        _check_one_question(votes, [len(part.tasks.codes) for part in parts])
    return votes


def _check_one_question(votes: VoteRows, sizes: Sequence[int]) -> None:
    """A later file may correct an earlier one, but not most of it."""
    files = Column([""] * len(sizes), np.repeat(np.arange(len(sizes)), sizes))
    cast = np.flatnonzero(~(votes.labels.holds([""]) | votes.annotators.holds([""])))
    tasks, annotators, labels, questions, files = (c.take(cast) for c in (*votes, files))
    keys = (tasks, annotators, questions)
    n_keys = n_distinct(*keys)
    n_changes = min(n_distinct(*keys, labels), n_distinct(*keys, files)) - n_keys
    if n_changes > max(2, n_keys / 3):
        raise InputError(
            f"The tables give {n_changes:,} of {n_keys:,} votes again with another label, which is "
            "too many for corrections. If they answer different questions or hold different "
            "tasks, aggregate them separately. If one replaces another, leave the older one out. "
            "If each file is a person, name each column of labels with --question."
        )
