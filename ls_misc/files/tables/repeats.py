"""Explain rows that repeat a task: a few are corrections, and many need a question column."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ls_misc.collect.rows.table import MAX_QUESTIONS, VoteRows
from ls_misc.engine.data import IntArray
from ls_misc.files.tables.headings import option
from ls_misc.polls.columns import Column


def key_of(*columns: Column[str]) -> IntArray:
    """A number for each row, the same where all these columns are."""
    key = columns[0].codes
    for column in (column for column in columns[1:] if len(column.names) > 1):
        if (int(key.max(initial=0)) + 1) * len(column.names) >= 2**63:
            key = np.unique(key, return_inverse=True)[1]
        key = key * len(column.names) + column.codes
    return key


def n_distinct(*columns: Column[str]) -> int:
    """How many different rows these columns make up."""
    keys = key_of(*columns)
    # NumPy sorts numbers of 32 bits the fastest.
    keys = keys.astype(np.int32 if keys.max(initial=0) < 2**31 else np.int64)
    keys.sort()
    return int(np.count_nonzero(keys[1:] != keys[:-1])) + bool(len(keys))


def varies_within(column: Column[str], groups: Column[str]) -> bool:
    """Whether any two rows of one group differ in this column."""
    one = np.empty(len(groups.names), column.codes.dtype)
    one[groups.codes] = column.codes
    return bool((one[groups.codes] != column.codes).any())


def are_corrections(votes: VoteRows) -> bool:
    """Whether so few rows change an annotator's earlier vote that the later can stand."""
    labels, keys = votes.labels, (votes.tasks, votes.annotators, votes.questions)
    n_keys = n_distinct(*keys)
    n_repeats = len(labels.codes) - n_keys
    n_changes = n_repeats and n_distinct(*keys, labels) - n_keys
    is_throughout = n_changes >= 2 and n_repeats > n_keys / 2
    return not is_throughout and n_changes < max(5, n_keys / 10)


def distinguishing_columns(columns: Mapping[str, Column[str]], *keys: Column[str]) -> list[str]:
    """The columns that tell apart nearly all rows that have the same ``keys``."""
    n_rows = len(keys[0].codes)
    allowed = (n_rows - n_distinct(*keys)) // 20
    return [name for name, c in columns.items() if n_rows - n_distinct(*keys, c) <= allowed]


def could_be_questions(column: Column[str], tasks: Column[str]) -> bool:
    """Whether the column has few values, each of which comes with several tasks."""
    n_values, several = n_distinct(column), min(2, n_distinct(tasks))
    return n_values <= MAX_QUESTIONS and n_distinct(column, tasks) >= several * n_values


def holds_words(column: Column[str]) -> bool:
    """Whether no value is a number or a date, which may as well be a round of corrections."""
    return all(name[:1].isalpha() for name in column.compact().names)


def question_column(
    columns: Mapping[str, Column[str]], tasks: Column[str], *keys: Column[str]
) -> str | None:
    """The column whose values are questions, if just one explains the repeats in that way."""
    found = [
        name
        for name in distinguishing_columns(columns, tasks, *keys)
        if could_be_questions(columns[name], tasks) and holds_words(columns[name])
    ]
    return found[0] if len(found) == 1 else None


def question_warning(where: str, name: str) -> str:
    return (
        f"{where}: rows repeat but for the column {name!r}, so each of its values is a "
        f"question. To say so yourself, pass {option('question-column', name)}"
    )
