"""Find the columns of a wide table that are annotators, by their headings and shared labels."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set

import numpy as np

from ls_misc.errors import InputError
from ls_misc.files.tables.annotator_checks import (
    RESHAPE,
    check_annotators,
    check_one_question,
    several_questions,
    to_number,
    unclear_columns,
)
from ls_misc.files.tables.headings import in_series, names_a_person, pattern, possible_annotators
from ls_misc.files.tables.labels import MISSING_MARKS
from ls_misc.polls.columns import Column
from ls_misc.settings import FileOptions
from ls_misc.wording import listing

# A column is an annotator if half of its cells hold the annotators' labels, and is something else
# if less than a quarter do. In between, the table is refused.
_ANNOTATOR_SHARE, _DOUBTFUL_SHARE = 0.5, 0.25


class AnnotatorColumns:
    """The columns that could be annotators, in ``groups`` of those that share their labels."""

    def __init__(self, columns: Mapping[str, Column[str]], options: FileOptions) -> None:
        self._columns, self._options = columns, options
        self._counts = {name: _label_counts(columns[name]) for name in possible_annotators(columns)}
        names = list(self._counts)
        self.groups = _label_groups(self._counts)
        # Numbers, lists or a single row need not share a label, and a stated layout needs no proof.
        is_told = options.layout or options.label_config or options.label_separator
        is_small = len(names) == 1 or all(len(column.codes) == 1 for column in columns.values())
        if names and not self.groups and (is_told or is_small or in_series(names) == names):
            self.groups = [names]

    def choose(self, where: str) -> list[str]:
        """The headings of the annotators. Raises ``InputError`` if that leaves a doubt."""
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
            return list(self._counts)

        labels = {label for name in group for label in self._counts[name]}
        others = (name for name in self._counts if name not in grouped)
        if doubtful := [n for n in others if _share(self._counts[n], labels) >= _DOUBTFUL_SHARE]:
            raise unclear_columns(where, doubtful, "has only some of the others' labels", group)
        return group


def _label_counts(column: Column[str]) -> Counter[str]:
    """How many cells hold each label, whatever its case."""
    counts = Counter[str]()
    for label, n_cells in zip(column.names, np.bincount(column.codes).tolist(), strict=False):
        if label and n_cells and label not in MISSING_MARKS:
            counts[label.casefold()] += n_cells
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
        numbers = (to_number(label) for name in series for label in counts[name])
        if touched or all(map(names_a_person, series)) or all(map(np.isfinite, numbers)):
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
