"""The column of a table that says when each vote was saved."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ls_misc.collect.matching import comparable
from ls_misc.collect.polls import Polls
from ls_misc.errors import InputError
from ls_misc.files.tables.columns import read_columns
from ls_misc.files.tables.headings import fold
from ls_misc.files.tables.table import Table
from ls_misc.records.parse import parse_time

# The first of these that a table has is read.
_HEADINGS = ("updatedat", "savedat", "createdat", "timestamp", "datetime", "date", "time")
# A task, an annotator, and a question or else "".
_Cell = tuple[str, str, str]


def with_times(polls: Polls, tables: Sequence[Table], changed_at: float | None) -> Polls:
    """The polls, in which each vote from a table has the time in its row, if there is one.

    An annotator's last row on a task is their vote. So it raises ``InputError`` if that is from
    before ``changed_at``, and follows a row from after.
    """
    times: dict[_Cell, float] = {}
    for table in tables:
        for cell, time in _times_in(table):
            if changed_at and time < changed_at <= times.get(cell, 0):
                raise InputError(
                    f"{table.name}: on task {cell[0]}, a vote from before the guideline changed "
                    "would replace a later one. Sort the rows, and the files, oldest first.",
                    option="--guideline-changed",
                )
            times[cell] = time

    def time_of(task: str, annotator: str, question: str) -> float:
        return times.get((task, annotator, question)) or times.get((task, annotator, ""), 0.0)

    timed = dict(polls.by_question)
    for name, poll in timed.items() if times else ():
        tasks = [comparable(str(task)) for task in poll.tasks]
        people, saved_at = list(map(str, poll.annotators.names)), poll.saved_at.copy()
        for row in np.flatnonzero(np.isnan(saved_at)).tolist():
            task, who = tasks[poll.items.codes[row]], people[poll.annotators.codes[row]]
            saved_at[row] = time_of(task, who, name) or np.nan
        timed[name] = replace(poll, saved_at=saved_at)
    for name, lost in polls.ledger.lost.items() if times else ():
        polls.ledger.lost[name] = [
            vote._replace(
                saved_at=vote.saved_at
                or time_of(comparable(str(vote.task)), str(vote.annotator), name)
            )
            for vote in lost
        ]
    return replace(polls, by_question=timed)


def _times_in(table: Table) -> Iterator[tuple[_Cell, float]]:
    """The time in each row that has one. A row of a wide table has the votes of several people."""
    header = table.header
    positions = {fold(name): at for at, name in enumerate(header.names)}
    time = next((positions[heading] for heading in _HEADINGS if heading in positions), None)
    if time is None or header.layout == "wide":
        return
    columns = read_columns(table, [header.task, header.annotator, header.question, time])
    cells = (map(column.names.__getitem__, column.codes.tolist()) for column in columns)
    for task, annotator, question, text in zip(*cells, strict=True):
        if moment := parse_time(text):
            yield (comparable(task), annotator or table.owner, question), moment
