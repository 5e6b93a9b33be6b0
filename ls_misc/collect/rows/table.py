"""The rows of a table of votes, held a column at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ls_misc.collect.ledger import Ledger
from ls_misc.engine.data import BoolArray
from ls_misc.polls.columns import Column
from ls_misc.questions.spelling import respelled_ids, respelling_warnings

DEFAULT_QUESTION = "label"
MAX_QUESTIONS = 500


class VoteRows(NamedTuple):
    """An entry for each row, in order. Ids are anything, and questions are text.

    A label is text too, or a tuple of texts for the ticks of a multiple choice.
    """

    tasks: Column[Any]
    annotators: Column[Any]
    labels: Column[Any]
    questions: Column[Any]

    def select(self, keep: BoolArray) -> VoteRows:
        if keep.all():
            return self
        return VoteRows(*(Column(column.names, column.codes[keep]) for column in self))


def with_whole_ids(parts: Sequence[VoteRows], ledger: Ledger) -> list[VoteRows]:
    """The rows, in which a task or an annotator that is both ``1`` and ``1.0`` is ``1``."""
    tasks = _with_whole_ids([part.tasks for part in parts], "the task ids", ledger)
    people = _with_whole_ids([part.annotators for part in parts], "the annotators' ids", ledger)
    return [
        part._replace(tasks=own_tasks, annotators=own_people)
        for part, own_tasks, own_people in zip(parts, tasks, people, strict=True)
    ]


def _with_whole_ids(columns: list[Column[Any]], what: str, ledger: Ledger) -> list[Column[Any]]:
    names = [name for column in columns for name in column.names if isinstance(name, str) and name]
    if not (whole := respelled_ids(names)):
        return columns
    counts = Counter[tuple[str, str]]()
    for column in columns:
        counts.update({(name, whole[name]): n for name, n in counted(column) if name in whole})
    ledger.warn(*respelling_warnings(what, counts))
    return [Column.of([whole.get(name, name) for name in c.names]).take(c.codes) for c in columns]


def counted(column: Column[Any]) -> Iterator[tuple[Any, int]]:
    """Each value in the column, with the number of its rows."""
    used = column.compact()
    return zip(used.names, np.bincount(used.codes).tolist(), strict=True)


def n_used(column: Column[Any]) -> int:
    return int(np.count_nonzero(np.bincount(column.codes)))
