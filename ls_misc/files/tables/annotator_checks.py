"""Refuse a wide table whose columns share their labels and yet may not all be annotators.

These checks guess from the cells, so they never leave a column out. ``--annotator-columns`` says
who votes, and skips them.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, islice
from math import comb
from statistics import fmean

import numpy as np

from ls_misc.engine.data import FloatArray, IntArray
from ls_misc.errors import InputError
from ls_misc.files.tables import headings
from ls_misc.files.tables.columns import joined
from ls_misc.files.tables.headings import columns_option, in_series, names_a_person
from ls_misc.files.tables.labels import MISSING_MARKS
from ls_misc.files.tables.nested import RESHAPE
from ls_misc.files.tables.ticks import holds_ticks
from ls_misc.polls.columns import Column
from ls_misc.questions.spelling import plain
from ls_misc.settings import FileOptions
from ls_misc.wording import listing

_SEVERAL_VALUES = re.compile(r"\[.*\]|[^,;|]{1,20}([,;|][^,;|]{1,20}){2,}|\d+( \d+){2,}")
# Enough to judge by, however large the table is.
_MAX_ROWS, _MAX_PAIRS = 5000, 500


def to_number(text: str) -> float:
    """The number in a cell, or NaN."""
    try:
        return float(text.replace(",", ".").removesuffix("%"))
    except ValueError:
        return np.nan


def are_numbers(texts: Iterable[str]) -> bool:
    return all(np.isfinite(to_number(text)) for text in texts)


class _Sample:
    """Random rows of some columns, with one code for a label in all of them, and -1 for none."""

    def __init__(self, columns: Mapping[str, Column[str]]) -> None:
        n_rows = len(next(iter(columns.values())).codes)
        rows = np.random.default_rng(0).permutation(n_rows)[:_MAX_ROWS]
        cells = joined([column.take(rows).compact() for column in columns.values()])
        is_missing = cells.holds(["", *MISSING_MARKS])
        cells = Column.of(list(map(plain, cells.names))).take(cells.codes)
        codes = np.where(is_missing, -1, cells.codes)
        self._codes = dict(zip(columns, codes.reshape(len(columns), -1), strict=True))
        self.labels = cells.names

    def codes(self, names: Iterable[str]) -> IntArray:
        """The shape is ``(n_columns, n_rows)``."""
        return np.array([self._codes[name] for name in names])

    def numbers(self, names: Iterable[str]) -> FloatArray | None:
        """The columns with NaN for an empty cell, if they hold only numbers."""
        codes = self.codes(names)
        numbers: FloatArray = np.array([*map(to_number, self.labels), np.nan])[codes]
        return numbers if np.isfinite(numbers[codes >= 0]).all() else None

    def kappa(self, pairs: Iterable[Sequence[str]]) -> float:
        """The mean of Cohen's kappa over these pairs of columns, or 0 if none has one."""
        kappas, size = [], len(self.labels)
        for codes in map(self.codes, islice(pairs, _MAX_PAIRS)):
            one, other = codes[:, codes.min(0) >= 0]
            chance = np.bincount(one, minlength=size) @ np.bincount(other, minlength=size)
            if (room := len(one) ** 2 - chance) > 0:
                kappas.append((len(one) * (one == other).sum() - chance) / room)
        return fmean(kappas or [0])

    def association(self, pairs: Iterable[Sequence[str]]) -> float:
        """The mean over pairs of columns of how well one tells the other, whatever their words.

        That is the adjusted Rand index, or for numbers the squared correlation if it is higher.
        """
        scores = []
        for pair in islice(pairs, _MAX_PAIRS):
            codes = self.codes(pair)
            rows = codes.min(0) >= 0
            if rows.sum() > 1:
                score, numbers = _adjusted_rand(*codes[:, rows]), self.numbers(pair)
                if numbers is not None and np.ptp(numbers[:, rows], axis=1).all():
                    score = max(score, np.corrcoef(numbers[:, rows])[0, 1] ** 2)
                scores.append(score)
        return fmean(scores or [0])


def _adjusted_rand(one: IntArray, other: IntArray) -> float:
    """How far two columns put the same rows together: 1 if they always do, and 0 by chance."""

    def n_equal_pairs(codes: IntArray) -> int:
        sizes = np.unique(codes, return_counts=True)[1]
        return int(sizes @ (sizes - 1)) // 2

    in_one, in_other = n_equal_pairs(one), n_equal_pairs(other)
    in_both = n_equal_pairs(one * (other.max() + 1) + other)
    chance = in_one * in_other / comb(len(one), 2)
    room = (in_one + in_other) / 2 - chance
    return (in_both - chance) / room if room else 0


def is_unrelated(columns: Mapping[str, Column[str]], name: str, group: Sequence[str]) -> bool:
    """Whether a column tells clearly less about the votes than annotators do of each other."""
    sample = _Sample({heading: columns[heading] for heading in (name, *group)})
    n_compared = ((sample.codes(group) >= 0).any(0) & (sample.codes([name])[0] >= 0)).sum()
    # On few rows, even an annotator's column may seem unrelated.
    margin = 3 / max(n_compared, 1)
    own = sample.association((name, other) for other in group)
    return bool(max(own, 0) + margin < sample.association(combinations(group, 2)) / 3)


def check_no_slots(where: str, series: Mapping[str, Column[str]]) -> None:
    """Refuse columns such as worker_1 and worker_2 that say who voted, and so never agree."""
    if not all(map(names_a_person, series)):
        return
    codes = np.sort(_Sample(series).codes(series), axis=0)
    if ((codes[1:] == codes[:-1]) & (codes[1:] >= 0)).any():
        return
    names = codes[:, (codes >= 0).sum(0) > 1]
    names = names[names >= 0]
    # Unlike texts and measurements, people recur. If each keeps to one column, nothing is lost.
    if len(series) < len(np.unique(names)) < len(names) / 2:
        raise InputError(
            f"{where}: the columns {listing(map(repr, series))} never agree, so they seem to say "
            f"who voted, and no column is one person's. {RESHAPE} Only if they do hold the votes, "
            "name them with --annotator-columns."
        )


def check_one_question(where: str, columns: Mapping[str, Column[str]]) -> None:
    """Refuse headings such as rude_1, rude_2, spam_1 and spam_2, unless all agree equally well."""
    for grid in headings.grids(columns):
        sample = _Sample(columns)
        # The pairs of columns, by the part of the heading that they have in common.
        pairs = defaultdict(list)
        for one, other in combinations(islice(grid, 100), 2):
            common = next((part for part in (0, 1) if grid[one][part] == grid[other][part]), None)
            pairs[common].append((one, other))
        kappas = [sample.kappa(pairs[part]) for part in (0, 1)]
        if sample.kappa(pairs[None]) > 0.9 * max(*kappas, 0):
            continue
        # One person's labels on two questions can agree more than two people's labels on one.
        parts = list(zip(*grid.values(), strict=True))
        is_person = [all(map(names_a_person, part)) for part in parts]
        asked = max((0, 1), key=lambda part: (not is_person[part], kappas[part]))
        agrees_best = kappas[asked] > kappas[1 - asked] and not "".join(parts[asked]).isdecimal()
        by_question = defaultdict(list)
        if kappas[asked] > 0 and (is_person[1 - asked] or agrees_best):
            for name, own in grid.items():
                by_question[own[asked]].append(name)
        raise several_questions(where, columns, list(by_question.values()))


def check_annotators(where: str, columns: Mapping[str, Column[str]], options: FileOptions) -> None:
    """Raise ``InputError`` if these columns, or some of them, look like something else."""
    names, sample = list(columns), _Sample(columns)
    shown = listing(map(repr, names))
    has_plain_labels = not (options.label_config or options.label_separator)
    if len(names) == 1:
        cells = [sample.labels[code] for code in sample.codes(names)[0] if code >= 0]
        n_lists = sum(bool(_SEVERAL_VALUES.fullmatch(cell)) for cell in cells)
        if has_plain_labels and 2 * n_lists > len(cells):
            raise InputError(
                f"{where}: each cell of {shown} holds several values, and does not say whose they "
                f"are. {RESHAPE}"
            )
        return
    if all(map(headings.names_a_task, names)) or headings.survey_questions(names) == names:
        raise InputError(f"{where}: the columns {shown} look like tasks or questions. {RESHAPE}")
    if _are_class_counts(sample, names):
        raise InputError(
            f"{where}: the columns {shown} look like counts or shares of classes, which do not "
            f"say who voted. {RESHAPE}"
        )

    # A column that is no annotator stands beside a series such as r1, r2, r3, or else at an end.
    series = in_series(names)
    if 2 * len(series) <= len(names) and not all(map(names_a_person, series)):
        series = []
    outer = [name for name in names if name not in series] if series else [names[-1], names[0]]
    for name in outer:
        rest = [other for other in names if other != name]
        if _is_computed(sample, name, series or rest):
            raise unclear_columns(where, [name], "could be computed from the others", rest)
        if series and not options.layout and _agrees_less(sample, name, series):
            raise unclear_columns(where, [name], "agrees with the others only by chance", rest)
    # Classes are numbered as annotators are, but then each has a column of 0 and 1.
    are_numbered = in_series(names) and not all(map(holds_ticks, columns.values()))
    is_told = options.layout or not has_plain_labels
    if not (is_told or are_numbered) and _agree_by_chance(sample, names):
        raise InputError(
            f"{where}: the columns {shown} agree no better than chance, so they may be classes or "
            f"questions. {RESHAPE} Or, if each is one person's votes, name them with "
            "--annotator-columns.",
            option="--annotator-columns",
        )


def unclear_columns(where: str, names: Sequence[str], why: str, rest: Sequence[str]) -> InputError:
    """The error for columns that may or may not vote, with the option for either case."""
    shown = listing(map(repr, names))
    if len(names) == 1:
        problem = f"the column {shown} {why}, so it may not be an annotator"
        if_not, if_so = "If it is not one", "If it is"
    else:
        problem = f"each of the columns {shown} {why}, so they may not be annotators"
        if_not, if_so = "If none is", "If all are"
    return InputError(
        f"{where}: {problem}.",
        hint=f"{if_not}, pass {columns_option(rest)}"
        f"\n{if_so}, pass {columns_option([*rest, *names])}",
        option="--annotator-columns",
    )


def several_questions(
    where: str, columns: Mapping[str, Column[str]], groups: Sequence[Sequence[str]]
) -> InputError:
    """The error for several questions side by side. ``groups`` has each one's columns, if known."""
    sample = _Sample(columns)
    groups = [group for group in groups if sample.kappa(combinations(group, 2)) > 0]
    problem = f"{where}: the columns do not all answer one question."
    if not groups:
        hint = "Reshape it to a row for each vote, with task,question,annotator,label."
        return InputError(problem, hint=hint)
    hint = f"Read one question at a time, with {' or '.join(map(columns_option, groups[:10]))}"
    return InputError(problem, hint=hint, option="--annotator-columns")


def _is_computed(sample: _Sample, name: str, others: Sequence[str]) -> bool:
    """Whether a column is always the others' majority, mean, sum, minimum or maximum."""
    codes = sample.codes([name, *others])
    rows = (codes[0] >= 0) & ((codes[1:] >= 0).sum(0) > 1)
    own, votes = codes[0, rows], codes[1:, rows]
    if not rows.any():
        return False
    # The more a heading stands out, the fewer dissenting votes it takes to raise the doubt.
    if headings.names_a_result(name) and not any(map(headings.names_a_result, others)):
        enough = 0
    else:
        enough = 5 if in_series(others) else 3 * len(others)

    # A label with more than half of a row's votes is also their median.
    is_vote = votes >= 0
    in_order = np.sort(np.where(is_vote, votes, votes.max() + 1), axis=0)
    median = in_order[is_vote.sum(0) // 2, np.arange(len(own))]
    has_majority = 2 * (votes == median).sum(0) > is_vote.sum(0)
    dissents = is_vote & (votes != median)
    is_majority = has_majority.any() and (own == median)[has_majority].all()
    if is_majority and dissents[:, has_majority].sum() >= enough:
        return True

    numbers = sample.numbers([name, *others])
    if numbers is None or dissents.any(0).sum() <= enough:
        return False
    value, terms = numbers[0, rows], numbers[1:, rows]
    summaries = (np.nanmean, np.nansum, np.nanmin, np.nanmax)
    return any(np.allclose(value, summary(terms, axis=0), atol=0.051) for summary in summaries)


def _agrees_less(sample: _Sample, name: str, series: Sequence[str]) -> bool:
    """Whether a column agrees much less than the series does, as a batch number or a flag would."""
    n_compared = ((sample.codes(series) >= 0).any(0) & (sample.codes([name])[0] >= 0)).sum()
    if names_a_person(name) or n_compared < 20:
        return False
    usual = sample.kappa(combinations(series, 2))
    return sample.kappa((name, other) for other in series) <= max(usual / 3, 0)


def _are_class_counts(sample: _Sample, names: Sequence[str]) -> bool:
    """Whether the rows have a steady sum. Annotators' numbers rise and fall together instead."""
    numbers = sample.numbers(names)
    if numbers is None or any(map(names_a_person, names)):
        return False
    numbers = numbers[:, np.isfinite(numbers).any(0)]
    counts, n_rows = np.nan_to_num(numbers), numbers.shape[1]
    if n_rows < 3:
        return False
    variance_of_sum, sum_of_variances = counts.sum(0).var(), counts.var(1).sum()
    is_constant = variance_of_sum < 1e-3 * sum_of_variances
    if np.isfinite(numbers).all():
        return bool(is_constant or (n_rows >= 5 and variance_of_sum < sum_of_variances / 2))
    # Gaps alone make the sum constant, if all give one label and each task has as many votes.
    return bool(is_constant and np.nanmin(numbers) < np.nanmax(numbers))


def _agree_by_chance(sample: _Sample, names: Sequence[str]) -> bool:
    """Whether columns whose headings could as well be classes or criteria fail to agree."""
    if any(len(name) == 1 or names_a_person(name) for name in names):
        return False
    codes = sample.codes(names)
    full = codes[:, codes.min(0) >= 0]
    n_rows, n_full = codes.shape[1], full.shape[1]
    are_ticks = len(np.unique(codes[codes >= 0])) == 1 and n_full < n_rows - 2
    # If one class is all but certain, careful annotators agree no better than chance.
    is_contested = n_full >= 30 and (full != full[0]).any(0).mean() > 0.2
    return bool(are_ticks or (is_contested and sample.kappa(combinations(names, 2)) < 0.1))
