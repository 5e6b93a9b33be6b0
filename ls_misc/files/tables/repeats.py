"""Rows that come again. A few are corrections, and many mean that a column was overlooked."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ls_misc.collect.rows import MAX_QUESTIONS
from ls_misc.engine.data import IntArray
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
    keys = key_of(*columns)
    keys = keys.astype(np.min_scalar_type(keys.max(initial=0)))  # Narrow numbers sort faster.
    keys.sort()
    return int(np.count_nonzero(keys[1:] != keys[:-1])) + bool(len(keys))


def varies_within(column: Column[str], groups: Column[str]) -> bool:
    one = np.empty(len(groups.names), column.codes.dtype)
    one[groups.codes] = column.codes
    return bool((one[groups.codes] != column.codes).any())


def are_corrections(labels: Column[str], *keys: Column[str]) -> bool:
    """Whether so few rows change an earlier one that the later can stand."""
    n_keys = n_distinct(*keys)
    n_repeats = len(labels.codes) - n_keys
    n_changes = n_repeats and n_distinct(*keys, labels) - n_keys
    is_throughout = n_changes >= 2 and n_repeats > n_keys / 2
    return not is_throughout and n_changes < max(5, n_keys / 10)


def telling_apart(columns: Mapping[str, Column[str]], *keys: Column[str]) -> list[str]:
    """The columns with which nearly no row repeats another."""
    n_rows = len(keys[0].codes)
    allowed = (n_rows - n_distinct(*keys)) // 20
    return [name for name, c in columns.items() if n_rows - n_distinct(*keys, c) <= allowed]


def could_be_questions(column: Column[str], tasks: Column[str]) -> bool:
    """Questions are few, and each is asked of several tasks."""
    n_values, several = n_distinct(column), min(2, n_distinct(tasks))
    return n_values <= MAX_QUESTIONS and n_distinct(column, tasks) >= several * n_values


def is_worded(column: Column[str]) -> bool:
    """A number or a date may as well be a round of corrections."""
    return all(name[:1].isalpha() for name in column.compact().names)
