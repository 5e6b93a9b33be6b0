"""Refuse a table whose cells show that its tasks or its labels may be in another column."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from ls_misc.collect.rows import VoteRows
from ls_misc.errors import InputError
from ls_misc.files.tables.header import columns_for
from ls_misc.files.tables.headings import fold, option
from ls_misc.files.tables.nested import cannot_hold, nested_columns
from ls_misc.files.tables.repeats import distinguishing_columns, n_distinct, varies_within
from ls_misc.files.tables.table import Table
from ls_misc.polls.columns import Column
from ls_misc.settings import FileOptions
from ls_misc.wording import listing

# The other columns, on the rows of the votes. They are read only if something is amiss.
Others = Callable[[], Mapping[str, Column[str]]]

# Fewer votes than this may well all be the same.
_MIN_VOTES = 6
# A label with this share of the votes may be a status, such as "accept".
_STATUS_SHARE = 0.75
_COORDINATES = (("x", "y"), ("xmin", "xmax"), ("x1", "x2"), ("left", "top"), ("start", "end"))


def _recurs(column: Column[str]) -> bool:
    """Whether a column has several values, which recur as labels do."""
    return 1 < n_distinct(column) <= len(column.codes) / 2


def check_tasks(table: Table, votes: VoteRows, others: Others) -> None:
    """Refuse an id for each row, beside a column that groups different annotators' rows."""
    n_rows = len(votes.tasks.codes)
    heading = table.header.names[table.header.task]
    if n_rows < _MIN_VOTES or fold(heading).removesuffix("id") in ("task", "item"):
        return
    if len(votes.tasks.compact().names) < n_rows or not _recurs(votes.annotators):
        return
    columns = others()
    shared = [
        name
        for name in distinguishing_columns(columns, votes.annotators, votes.questions)
        if n_distinct(columns[name], votes.questions) <= 0.75 * n_rows
    ]
    if shared:
        nested = nested_columns(columns)
        names = [*sorted(shared, key=nested.__contains__)[:5], heading]
        raise InputError(
            f"{table.name}: each row has its own {heading!r}, so no task would have two votes, "
            f"though annotators share a {names[0]!r}.",
            hint="\n".join(
                f"If {name!r} names the task, pass {option('task-column', name)}" for name in names
            ),
            option="--task-column",
        )


def check_labels(
    table: Table, heading: str, votes: VoteRows, others: Others, options: FileOptions
) -> None:
    """Refuse labels that are a status or the right answer, beside a column that may be votes."""
    n_votes = len(votes.labels.codes)
    if n_votes < _MIN_VOTES:
        return
    share = np.bincount(votes.labels.codes).max() / n_votes
    is_constant = share == 1
    may_be_status = share >= _STATUS_SHARE and fold(heading) != "label"
    if options.label_column and not is_constant:
        return
    if not may_be_status and varies_within(votes.labels, votes.tasks):
        return
    has_overlap = varies_within(votes.annotators, votes.tasks)
    is_unanimous = has_overlap and not varies_within(votes.labels, votes.tasks)
    if not (is_constant or is_unanimous or may_be_status):
        return

    # What is fixed by the task or by the annotator is not an answer.
    differing = {
        name: column.compact()
        for name, column in others().items()
        if varies_within(column, votes.annotators)
        and (not has_overlap or varies_within(column, votes.tasks))
    }
    nested = nested_columns(differing)
    plain = [
        name
        for name, column in differing.items()
        if name not in nested and _recurs(column) and column.holds([""]).mean() < 0.5
    ]
    if options.label_column:
        # The option stands, unless another column is headed as labels too.
        plain = [
            name for name in plain if has_overlap and columns_for("label", [name], FileOptions())
        ]
        nested = []
    elif not is_constant:
        # Times and the like come in objects, and answers in lists.
        lists = [n for n, c in differing.items() if any(x.startswith("[") for x in c.names[:10])]
        nested = [name for name in nested if name in lists]
        plain = [name for name in plain if is_unanimous or name in lists]
    elif has_overlap and not (plain or nested):
        plain = list(differing)
    if not (plain or nested):
        return

    if is_constant:
        problem = f"every label in {heading!r} is the same"
    elif is_unanimous:
        problem = f"the labels in {heading!r} never differ within a task"
    else:
        problem = f"most labels in {heading!r} are the same"
    hints = [f"If {n!r} holds the votes, pass {option('label-column', n)}" for n in plain[:5]]
    if not plain:
        hints.append(cannot_hold(nested))
    if not options.label_column:
        hints.append(f"Only if {heading!r} does hold the votes, name it with --label-column.")
    raise InputError(
        f"{table.name}: {problem}, and the values in {listing(map(repr, plain or nested), 5)} "
        "differ.",
        hint="\n".join(hints),
        option="--label-column",
    )


def check_no_regions(table: Table, votes: VoteRows, others: Others) -> None:
    """Refuse a row for each box or span, which would pass for corrections of one label."""
    headings = {fold(name).removesuffix("offset"): name for name in table.header.names}
    keys = (votes.tasks, votes.annotators, votes.questions)
    for pair in _COORDINATES:
        if headings.keys() >= set(pair) and n_distinct(*keys) < len(votes.tasks.codes):
            columns = others()
            places = [columns[headings[name]] for name in pair if headings[name] in columns]
            if n_distinct(*keys, *places) > n_distinct(*keys):
                raise InputError(
                    f"{table.name} has a row for each region, placed by "
                    f"{listing(repr(headings[name]) for name in pair)}. A table cannot hold "
                    "regions. If each is a task of its own, give it an id, and name that column "
                    "with --task-column. If a row replaces an earlier one, remove the earlier."
                )
