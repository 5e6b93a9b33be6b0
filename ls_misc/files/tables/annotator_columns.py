"""Find the columns of a wide table that are annotators, by their headings and shared labels."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from statistics import fmean

import numpy as np

from ls_misc.errors import InputError
from ls_misc.files.tables.annotator_checks import (
    are_numbers,
    check_annotators,
    check_no_slots,
    check_one_question,
    is_unrelated,
    several_questions,
    unclear_columns,
)
from ls_misc.files.tables.headings import (
    in_series,
    names_a_detail,
    names_a_person,
    pattern,
    possible_annotators,
)
from ls_misc.files.tables.labels import MISSING_MARKS
from ls_misc.files.tables.nested import RESHAPE, cannot_hold, nested_columns
from ls_misc.polls.columns import Column
from ls_misc.questions.spelling import plain
from ls_misc.settings import FileOptions
from ls_misc.wording import listing

# A column is an annotator if half of its cells hold the annotators' labels. If a quarter do, not
# even a heading such as "source" shows that it is none.
_ANNOTATOR_SHARE, _DOUBTFUL_SHARE = 0.5, 0.25
# Cells that are this long on average are prose.
_PROSE_CHARACTERS = 40


class AnnotatorColumns:
    """The columns that could be annotators, in ``groups`` of those that share their labels."""

    def __init__(self, columns: Mapping[str, Column[str]], options: FileOptions) -> None:
        self._columns, self._options = columns, options
        # A labeling config says how to read a cell, which may be nested.
        self._nested = [] if options.label_config else nested_columns(columns)
        names = [name for name in possible_annotators(columns) if name not in self._nested]
        self._counts = {name: _label_counts(columns[name]) for name in names}
        self.groups = _label_groups(self._counts)
        # Numbers, lists or a single row need not share a label, and a stated layout needs no proof.
        is_told = options.layout or options.label_config or options.label_separator
        is_small = len(names) == 1 or all(len(column.codes) == 1 for column in columns.values())
        if names and not self.groups and (is_told or is_small or in_series(names) == names):
            self.groups = [names]

    def choose(self, where: str, questions: str | None) -> list[str]:
        """The headings of the annotators. Raises ``InputError`` if that leaves a doubt.

        ``questions`` is the heading of a column that has turned out to hold the questions.
        """
        if self._nested and max(map(len, self.groups), default=0) < 2:
            raise InputError(f"{where}: {cannot_hold(self._nested)}", hint=RESHAPE)
        if len(all_series := _series(list(self._counts))) > 1:
            for series in all_series:
                check_no_slots(where, {n: c for n, c in self._columns.items() if n in series})
        if not self.groups:
            raise InputError(
                f"{where}: no two of the columns {listing(map(repr, self._columns))} look like "
                f"annotators who share their labels. {RESHAPE} Or, if each annotator does have a "
                "column, name those with --annotator-columns.",
                option="--annotator-columns",
            )
        grouped = {name: self._columns[name] for group in self.groups for name in group}
        check_one_question(where, grouped)
        people = [group for group in self.groups if all(map(names_a_person, group))]
        group, *rivals = people if len(people) == 1 else self.groups
        if rivals:
            raise several_questions(where, grouped, self.groups)
        check_annotators(where, {name: grouped[name] for name in group}, self._options)
        if self._options.layout == "wide":
            return [name for name in self._counts if name != questions]

        labels = {label for name in group for label in self._counts[name]}
        others = (name for name in self._counts if name not in (*group, questions))
        if doubtful := [name for name in others if self._could_vote(name, group, labels)]:
            raise unclear_columns(where, doubtful, "has other labels than the rest", group)
        return group

    def _could_vote(self, name: str, group: Sequence[str], labels: Set[str]) -> bool:
        """Whether a column may be an annotator who has words of their own for the ``labels``.

        It is none if its heading says so, if it holds no classes at all, or if its classes have
        nothing to do with the ``group``'s votes.
        """
        counts, n_rows = self._counts[name], len(self._columns[name].codes)
        if _share(counts, labels) >= _DOUBTFUL_SHARE:
            return True
        if not counts or (names_a_detail(name) and not any(map(names_a_detail, group))):
            return False
        if names_a_person(name):
            return True
        if not are_numbers([*counts, *labels]):
            if not _holds_classes(counts, n_rows, labels):
                return False
            if labels & counts.keys():
                return True
        return not is_unrelated(self._columns, name, group)


def _holds_classes(counts: Counter[str], n_rows: int, labels: Set[str]) -> bool:
    """Whether a column holds neither prose, nor a value for each task, nor one for all tasks."""
    is_longer = min(map(len, counts)) > max(map(len, labels), default=0)
    is_prose = is_longer and fmean(map(len, counts)) >= _PROSE_CHARACTERS
    is_distinct = len(counts) > 0.75 * n_rows and (is_longer or len(counts) > 2 * len(labels))
    return not (is_prose or is_distinct or list(counts.values()) == [n_rows])


def _label_counts(column: Column[str]) -> Counter[str]:
    """How many cells hold each label, however it is spelt."""
    counts = Counter[str]()
    for label, n_cells in zip(column.names, np.bincount(column.codes).tolist(), strict=False):
        if label and n_cells and label not in MISSING_MARKS:
            counts[plain(label)] += n_cells
    return counts


def _share(counts: Counter[str], labels: Set[str]) -> float:
    """The share of a column's filled cells that hold one of these labels."""
    return sum(counts[label] for label in labels & counts.keys()) / max(counts.total(), 1)


def _label_groups(counts: Mapping[str, Counter[str]]) -> list[list[str]]:
    """The sets of two or more columns that share their labels, each in the table's order."""
    n_columns = Counter(label for own in counts.values() for label in own)
    groups: list[set[str]] = []
    labels_of_group: list[set[str]] = []
    for name in sorted(counts, key=lambda name: -len(counts[name])):
        shared = {label for label in counts[name] if n_columns[label] > 1}
        if _share(counts[name], shared) < _ANNOTATOR_SHARE:
            continue
        for group, labels in zip(groups, labels_of_group, strict=True):
            if _share(counts[name], labels) >= _ANNOTATOR_SHARE:
                group.add(name)
                labels.update(shared)
                break
        else:
            groups.append({name})
            labels_of_group.append(shared)

    # A series such as r1, r2, r3 stays together, since one annotator may agree with nobody.
    for series in _series(list(counts)):
        touched = [group for group in groups if group & series]
        labels_used = (label for name in series for label in counts[name])
        if touched or all(map(names_a_person, series)) or are_numbers(labels_used):
            groups = [*(group for group in groups if group not in touched), series.union(*touched)]
    groups = [group for group in groups if len(group) > 1]
    if len(groups) == 1:
        # Nothing speaks against a column without labels, or with only one in a tiny table.
        too_few = 1 if np.median([own.total() for own in counts.values()]) <= 2 else 0
        groups[0].update(name for name, own in counts.items() if own.total() <= too_few)
    return [[name for name in counts if name in group] for group in groups]


def _series(names: Sequence[str]) -> list[set[str]]:
    by_pattern = defaultdict(set)
    for name in in_series(names):
        by_pattern[pattern(name)].add(name)
    return list(by_pattern.values())
