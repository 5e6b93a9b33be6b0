"""Refuse a table whose cells show that its tasks or its labels may be in another column."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import closing

from ls_misc.collect.rows.table import VoteRows
from ls_misc.errors import InputError
from ls_misc.files.tables.annotator_checks import are_numbers
from ls_misc.files.tables.header import columns_for
from ls_misc.files.tables.headings import (
    fold,
    names_a_detail,
    names_a_person,
    names_bookkeeping,
    option,
)
from ls_misc.files.tables.nested import cannot_hold, is_region, nested_columns
from ls_misc.files.tables.repeats import distinguishing_columns, n_distinct, varies_within
from ls_misc.files.tables.statuses import has_skips, is_status
from ls_misc.files.tables.table import Table
from ls_misc.polls.columns import Column
from ls_misc.settings import FileOptions
from ls_misc.wording import listing

# The other columns, on the rows of the votes. They are read only if something is amiss.
Others = Callable[[], Mapping[str, Column[str]]]

# Fewer votes than this may well all be the same.
_MIN_VOTES = 6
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
        and not names_bookkeeping(name)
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
    labels, tasks = votes.labels, votes.tasks
    if len(labels.codes) < _MIN_VOTES:
        return
    if n_distinct(labels) == 1:
        problem = f"every label in {heading!r} is the same"
        rivals = _differing(votes, others())
    elif is_status(labels) and not options.label_column:
        problem = f"the labels in {heading!r} look like a status"
        rivals = _differing(votes, others())
        # Without a skip, "accept" and "reject" may well be the votes.
        rivals = {n: c for n, c in rivals.items() if has_skips(labels) or _holds_lists(c)}
    elif not varies_within(labels, tasks) and varies_within(votes.annotators, tasks):
        problem = f"the labels in {heading!r} never differ within a task"
        rivals = {n: c for n, c in _differing(votes, others()).items() if _holds_answers(c)}
    else:
        return
    if options.label_column:
        # The option stands, unless it only chose between equally likely headings.
        names = table.header.names
        likeliest = {names[at] for at in columns_for("label", names, FileOptions())}
        rivals = {n: c for n, c in rivals.items() if {n, heading} <= likeliest}
        otherwise = f"Only if {heading!r} does hold the votes, rename the other column."
    else:
        otherwise = f"Only if {heading!r} does hold the votes, name it with --label-column."
    if rivals:
        raise _rivals_error(f"{table.name}: {problem}", rivals, otherwise)


def _differing(votes: VoteRows, columns: Mapping[str, Column[str]]) -> dict[str, Column[str]]:
    """The columns that may hold votes, as neither the task nor the annotator fixes their values."""
    has_overlap = varies_within(votes.annotators, votes.tasks)

    def may_hold_votes(name: str, column: Column[str]) -> bool:
        if names_bookkeeping(name) or not varies_within(column, votes.annotators):
            return False
        if has_overlap:
            return varies_within(column, votes.tasks)
        # With one vote for each task, only its heading or its kind of values shows task data.
        if names_a_detail(name) and not columns_for("label", [name], FileOptions()):
            return False
        return _holds_answers(column) or is_status(votes.labels)

    return {name: column for name, column in columns.items() if may_hold_votes(name, column)}


def _holds_lists(column: Column[str]) -> bool:
    return any(cell.startswith("[") for cell in column.compact().names[:10])


def _holds_answers(column: Column[str]) -> bool:
    """Whether a column holds lists, or has a value that recurs on most rows."""
    return _holds_lists(column) or (_recurs(column) and column.holds([""]).mean() < 0.5)


def _rivals_error(problem: str, rivals: Mapping[str, Column[str]], otherwise: str) -> InputError:
    """The error that offers the likeliest of the ``rivals``, and ends with ``otherwise``."""
    nested = nested_columns(rivals)
    flat = [name for name in rivals if name not in nested]
    likely = [name for name in flat if _holds_answers(rivals[name])]
    shown = likely or nested or flat
    if shown is nested:
        hints = [cannot_hold(nested)]
    else:
        hints = [f"If {n!r} holds the votes, pass {option('label-column', n)}" for n in shown[:5]]
    return InputError(
        f"{problem}, and the values in {listing(map(repr, shown), 5)} differ.",
        hint="\n".join([*hints, otherwise]),
        option="--label-column",
    )


def check_no_region_cells(table: Table) -> None:
    """Refuse a table that names no annotator and no labels, and has a region in a cell."""
    header = table.header
    if header.layout == "long" or header.label_columns or header.class_columns:
        return
    if table.has_nulls or any(map(names_a_person, header.names)):
        return
    with closing(table.chunks()) as chunks:
        rows = next(chunks, [])
    cells = (pair for row in rows for pair in zip(header.names, row, strict=True))
    if name := next((name for name, cell in cells if is_region(cell)), None):
        raise InputError(
            f"{table.name}: {cannot_hold([name])} Only if those are task data, name the columns "
            "of votes with --annotator-columns or --label-column."
        )


def check_no_regions(table: Table, votes: VoteRows, others: Others) -> None:
    """Refuse a row for each box or span, which would pass for corrections of one label."""
    headings = {fold(name).removesuffix("offset"): name for name in table.header.names}
    keys = (votes.tasks, votes.annotators, votes.questions)
    for pair in _COORDINATES:
        if headings.keys() >= set(pair) and n_distinct(*keys) < len(votes.tasks.codes):
            columns = others()
            places = [columns[headings[name]] for name in pair if headings[name] in columns]
            cells = (cell for place in places for cell in place.compact().names if cell)
            if are_numbers(cells) and n_distinct(*keys, *places) > n_distinct(*keys):
                raise InputError(
                    f"{table.name} has a row for each region, placed by "
                    f"{listing(repr(headings[name]) for name in pair)}. A table cannot hold "
                    "regions. If each is a task of its own, give it an id, and name that column "
                    "with --task-column. If a row replaces an earlier one, remove the earlier."
                )
