"""The column of a table that holds what was labelled."""

from collections.abc import Iterator, Sequence

from ls_misc.collect.matching import comparable
from ls_misc.files.tables.columns import read_columns
from ls_misc.files.tables.headings import fold
from ls_misc.files.tables.repeats import varies_within
from ls_misc.files.tables.table import Table

_HEADINGS = ("text", "sentence", "content", "tweet")


def content_heading(tables: Sequence[Table]) -> str | None:
    """The heading that says that its column holds the tasks' text, if a table has one."""
    headings = {fold(name): name for table in tables for name in _other_headings(table)}
    return next((headings[usual] for usual in _HEADINGS if usual in headings), None)


def cells_by_task(tables: Sequence[Table], heading: str, *, is_named: bool) -> dict[str, str]:
    """Each task's cell under this heading. A task is there by its id as read, and as compared.

    A column that differs within a task holds each person's own words, unless the user named it.
    """
    found: dict[str, str] = {}
    for table in tables:
        header = table.header
        if heading in _other_headings(table):
            tasks, cells = read_columns(table, [header.task, header.names.index(heading)])
            (rows,) = (~cells.holds([""])).nonzero()
            tasks, cells = tasks.take(rows), cells.take(rows)
            if len(rows) and (is_named or not varies_within(cells, tasks)):
                pairs = dict(zip(tasks.codes.tolist(), cells.codes.tolist(), strict=True))
                own = {tasks.names[task]: cells.names[cell] for task, cell in pairs.items()}
                found |= {comparable(task): cell for task, cell in own.items()} | own
    return found


def _other_headings(table: Table) -> Iterator[str]:
    """The headings of the columns that hold no labels."""
    header = table.header
    labels = (header.label, header.question, *header.label_columns, *header.class_columns)
    return (name for at, name in enumerate(header.names) if at not in labels)
