"""The answers as a table with a row for each answer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, compress, islice, repeat
from typing import Any, NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from ls_misc.decide.decision import Decision
from ls_misc.output.dataset import data_headings
from ls_misc.output.selection import Selection
from ls_misc.output.serialise import as_text, csv_cell, csv_column, csv_line
from ls_misc.polls.outcome import ResultRow
from ls_misc.records import Json
from ls_misc.records.tasks import TaskId
from ls_misc.run import Run

DECIMALS = 4
_CACHED_CELLS = _LINES_AT_ONCE = 1024
_OF_REGIONS = ("region", "marks", "place")


class AnsweredTask(NamedTuple):
    """A task, and the rows of its answers."""

    id: TaskId
    data: Json
    rows: Sequence[ResultRow]


def answered_tasks(run: Run, selection: Selection) -> list[AnsweredTask]:
    """Return the tasks that have a selected answer, in the order of the run's task data."""
    rows = defaultdict(list)
    for row in selection.rows():
        rows[row.task].append(row)
    return [AnsweredTask(task, data, rows[task]) for task, data in run.task_data() if task in rows]


def as_json(row: ResultRow) -> dict[str, Any]:
    return {
        "task": row.task,
        "question": row.question,
        **({} if row.item is None else {"item": row.item}),
        "label": row.label,
        "confidence": round(row.confidence, DECIMALS),
        "votes": row.votes,
        "status": row.status,
        "probabilities": {name: round(p, DECIMALS) for name, p in row.probabilities.items()},
        **{key: value for key in _OF_REGIONS if (value := getattr(row, key)) is not None},
    }


def _columns(decision: Decision) -> list[str]:
    """Return the fields of a row, with those for items and for regions only where there are any."""
    columns = ["task", "question", "label", "confidence", "votes", "status"]
    if any(question.per_item for question, _ in decision.written):
        columns.append("item")
    if any(question.is_drawn for question, _ in decision):
        columns += _OF_REGIONS
    return columns


def write_csv(stream: TextIO, selection: Selection) -> None:
    """Write the selection's rows. For speed, each distinct cell of a column is formatted once."""
    columns = _columns(selection.decision)
    stream.write(csv_line(columns))
    if "region" in columns:
        stream.writelines(_region_lines(selection.rows(), has_items="item" in columns))
        return
    for question, outcome, kept in selection.written:
        items = outcome.poll.items.names
        label = {a: "" if a is None else csv_cell(question.show(a)) for a in set(outcome.answers)}
        cells: list[Iterable[str]] = [
            chain.from_iterable(map(csv_column, _blocks(map(str, outcome.poll.tasks)))),
            repeat(csv_cell(question.name)),
            map(label.__getitem__, outcome.answers),
            _formatted(outcome.confidence.round(DECIMALS), f".{DECIMALS}f"),
            _formatted(outcome.poll.people_per_item, "d"),
            outcome.status,
        ]
        if "item" in columns:
            cells.append("" if item.part is None else str(item.part) for item in items)
        lines = compress(map(",".join, zip(*cells, strict=False)), kept.tolist())
        for block in _blocks(lines):
            stream.write("\n".join([*block, ""]))


def _blocks(texts: Iterator[str]) -> Iterator[list[str]]:
    while block := list(islice(texts, _LINES_AT_ONCE)):
        yield block


def _region_lines(rows: Iterable[ResultRow], *, has_items: bool) -> Iterator[str]:
    """Yield a line for each row, in a table that has the columns of regions."""
    cell = lru_cache(_CACHED_CELLS, typed=True)(lambda value: csv_cell(as_text(value)))
    for row in rows:
        confidence = f"{row.confidence:.{DECIMALS}f}"
        cells = [cell(row.task), cell(row.question), cell(row.label), confidence]
        cells += [cell(row.votes), row.status]
        if has_items:
            cells.append(cell(row.item))
        cells += [cell(row.region), cell(row.marks), csv_cell(as_text(row.place))]
        yield ",".join(cells) + "\n"


def write_csv_with_data(stream: TextIO, run: Run, selection: Selection) -> None:
    """Write the selection's rows with their probabilities, and a column for each data field."""
    tasks = answered_tasks(run, selection)
    ours = [*_columns(selection.decision), "probabilities"]
    fields = sorted({field for task in tasks for field in task.data})
    stream.write(csv_line([*ours, *data_headings(fields, ours)]))
    for task in tasks:
        data = [as_text(task.data.get(field)) for field in fields]
        for answer in map(as_json, task.rows):
            stream.write(csv_line([*(as_text(answer.get(column)) for column in ours), *data]))


def _formatted(numbers: NDArray[Any], spec: str) -> Iterable[str]:
    distinct, codes = np.unique(numbers, return_inverse=True)
    texts = [format(number, spec) for number in distinct.tolist()]
    return map(texts.__getitem__, codes.tolist())
