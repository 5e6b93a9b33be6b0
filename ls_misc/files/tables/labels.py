"""Cells that are not one label: a mark for no vote, or a list of several."""

from __future__ import annotations

import ast
import json
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any
from unicodedata import normalize

import numpy as np

from ls_misc.collect.ledger import Ledger
from ls_misc.collect.rows.table import VoteRows
from ls_misc.errors import InputError
from ls_misc.files.tables.headings import option
from ls_misc.files.tables.nested import RESHAPE, is_nested
from ls_misc.polls.columns import Column
from ls_misc.settings import FileOptions
from ls_misc.wording import listing, shortened

MISSING_MARKS = frozenset(
    ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "\\N", "-99", "-999")
) | {".", "?", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}
_SEPARATORS = ";|,+"
_LONGEST_LIST = 10_000


def blanked(column: Column[str], marks: Collection[str]) -> Column[str]:
    """The column with these texts as empty cells."""
    if set(marks).isdisjoint(column.names):
        return column
    return Column.of(["" if name in marks else name for name in column.names]).take(column.codes)


def mark_warnings(where: str, labels: Column[str]) -> list[str]:
    """Point out labels such as NA. They count, since NA may stand for North America."""
    used = set(labels.compact().names)
    # Beside a plus, a minus is an opinion.
    marks = sorted(MISSING_MARKS & used - ({"-", "--"} if "+" in used else set()))
    fix = " ".join(option("no-vote", mark) for mark in marks)
    problem = f"{where}: {listing(marks)} counts as a label."
    return [f"{problem} If it means that the annotator gave none, pass {fix}"] if marks else []


def with_lists(votes: VoteRows, options: FileOptions, ledger: Ledger) -> VoteRows:
    """The votes, with a tuple for each label that is a list of choices."""
    labels = votes.labels.compact()
    if not options.label_config and (nested := next(filter(is_nested, labels.names), None)):
        raise InputError(
            f"The label {shortened(nested)} is nested. A table cannot hold regions or other nested "
            "answers, and the file is no Label Studio export.",
            hint=f"For regions, pass a JSON export of Label Studio. Otherwise: {RESHAPE}",
        )
    separator = options.label_separator
    read: list[Any] = [as_label(text, separator) for text in labels.names]
    lists = [label for label in read if isinstance(label, tuple)]
    if not (separator or options.label_config):
        _check_choices(lists)
        ledger.warn(*_separator_warnings([one for one in read if isinstance(one, str)]))
    if not (lists or separator):
        return votes
    labels = Column.of([*read, ""])
    # A row without an annotator is no vote, and not one for none.
    is_nobodys = votes.annotators.holds([""]) & votes.labels.holds([""])
    return votes._replace(
        labels=labels.take(np.where(is_nobodys, -1, votes.labels.compact().codes))
    )


def as_label(text: str, separator: str | None) -> str | tuple[str, ...]:
    """A cell's one label, or its list of choices."""
    label = _as_list(text)
    return _split(label, separator) if separator and isinstance(label, str) else label


def as_cell(choices: Iterable[str]) -> str:
    """A list as :func:`with_lists` reads it."""
    return json.dumps(list(choices), ensure_ascii=False)


def _as_list(text: str) -> str | tuple[str, ...]:
    """A list of texts, as JSON or pandas writes it. ``[0, 10]`` may well be one label."""
    if text.startswith("[") and len(text) < _LONGEST_LIST:
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                value = parse(text)
                if isinstance(value, list) and all(isinstance(entry, str) for entry in value):
                    return tuple(normalize("NFC", entry.strip()) for entry in value)
    return text


def _split(text: str, separator: str) -> tuple[str, ...]:
    inside = text[1:-1] if text[:1] + text[-1:] == "[]" else text
    return tuple(filter(None, map(str.strip, inside.split(separator))))


def _check_choices(lists: Sequence[tuple[str, ...]]) -> None:
    """Refuse lists that are sequences: tags of words repeat, and rankings are equally long."""
    sequences = [one for one in lists if len(set(one)) < len(one)]
    if len(lists) > 1 and len(set(map(len, lists))) == 1:
        is_ranking = len(set(map(frozenset, lists))) == 1
        is_vector = all(e[-1:].isdecimal() and e[0] in "-0123456789" for x in lists for e in x)
        if is_ranking or (is_vector and len(lists[0]) > 1):
            sequences = list(lists)
    if sequences:
        raise InputError(
            f"The label {shortened(as_cell(sequences[0]))} looks like a sequence, and only a list "
            "of choices can be aggregated. Give each of its places a row, as a task of its own."
        )


def _separator_warnings(labels: Sequence[str]) -> list[str]:
    """Point out a label such as red;blue, whose every part is also in another label."""
    for separator in _SEPARATORS:
        if any(separator in label for label in labels):
            parts = {label: set(_split(label, separator)) for label in labels}
            uses = Counter(part for one in parts.values() for part in one)
            for label, own in parts.items():
                if len(own) > 1 and all(uses[part] > 1 for part in own):
                    return [
                        f"{shortened(label)!r} counts as one label. If it is several, read the "
                        f"table as a multiple choice with {option('label-separator', separator)}"
                    ]
    return []
