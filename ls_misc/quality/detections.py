"""The figures on detections: the regions or relations that annotators find for themselves.

Nobody counts what everybody rightly left out, so agreement is F1 and not a share of answers.
"""

from abc import abstractmethod
from collections import Counter
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.fusion.comparison import Comparison
from ls_misc.engine.quality.accuracy import MIN_JUDGED
from ls_misc.engine.quality.intervals import ratio, share_by_task
from ls_misc.engine.quality.region_errors import MatchedMarks, Rates, Trials
from ls_misc.engine.regions.runs import pairs_with_next
from ls_misc.polls.columns import Column
from ls_misc.quality.base import LISTED, Quality, estimate_of
from ls_misc.quality.figures import (
    ConfusedPair,
    Fault,
    Flag,
    LabelAgreement,
    Listing,
    MarkAgreement,
    PairsF1,
    figure,
)
from ls_misc.wording import percent, quoted

_FLAG_TEXTS: dict[Fault, str] = {
    "misses": "misses {own} of the {noun}s",
    "invents": "invents {own} of their {noun}s",
    "mislabels": "mislabels {own} of {noun}s",
    "loose": "places {noun}s loosely: {own} off",
}


class _PairsOfVotes(NamedTuple):
    """Pairs of the poll's rows on one item.

    Attributes
    ----------
    sizes, hits
        For each pair, its number of detections in all, and of matches between its two rows.
    matched
        One detection out of each match.
    """

    first: IntArray
    second: IntArray
    sizes: IntArray
    hits: IntArray
    matched: IntArray

    @property
    def distances(self) -> FloatArray:
        """The share of each pair's detections that have no match."""
        return np.nan_to_num(1 - ratio(2 * self.hits, self.sizes))


class DetectionQuality(Quality):
    measure = "faults"
    noun: ClassVar[str]

    @property
    @abstractmethod
    def _matched(self) -> MatchedMarks:
        """Who found which object, as the engine takes it."""

    @property
    @abstractmethod
    def _rows(self) -> IntArray:
        """The poll's row of each detection."""

    @property
    @abstractmethod
    def _labels(self) -> Column[str]:
        """The label of each detection."""

    @abstractmethod
    def _matches(self, first: IntArray, second: IntArray) -> tuple[IntArray, IntArray]:
        """For each match between these pairs of rows: the pair, and one of its detections."""

    def _trials(self) -> dict[Fault, Trials]:
        matched = self._matched
        trials: dict[Fault, Trials] = {
            "misses": matched.misses(),
            "invents": matched.inventions(),
        }
        if len(self._labels.names) > 1:
            trials["mislabels"] = matched.mislabels()
        return trials

    @cached_property
    def _tasks(self) -> IntArray:
        """The task of each of the poll's rows."""
        items = self.poll.items
        return Column.of([item.task for item in items.names]).codes[items.codes]

    @cached_property
    def _compared(self) -> _PairsOfVotes:
        return self._compare(*pairs_with_next(self.poll.items.codes))

    def _compare(self, first: IntArray, second: IntArray) -> _PairsOfVotes:
        counts = np.bincount(self._rows, minlength=len(self.poll))
        pairs, matched = self._matches(first, second)
        hits = np.bincount(pairs, minlength=len(first))
        return _PairsOfVotes(first, second, counts[first] + counts[second], hits, matched)

    def _comparison(self) -> Comparison:
        found = self._compared
        return Comparison(self.poll.items.codes, found.first, found.second, found.distances)

    def _distance(self, left: IntArray, right: IntArray) -> FloatArray:
        return self._compare(left, right).distances

    @cached_property
    def _unflagged(self) -> BoolArray:
        """Which pairs of votes are by two annotators without a flag, if anybody has one."""
        is_unflagged = np.array([not annotator.flags for annotator in self.annotators])
        rows = is_unflagged[self.poll.annotators.codes] & (not is_unflagged.all())
        both: BoolArray = rows[self._compared.first] & rows[self._compared.second]
        return both

    def _f1_agreement(self, rule: str) -> MarkAgreement:
        first, _, sizes, hits, _ = self._compared
        overall = share_by_task(np.zeros_like(first), self._tasks[first], 2 * hits, sizes, 1)
        rest = int(sizes[self._unflagged].sum())
        return MarkAgreement(
            noun=self.noun,
            rule=rule,
            f1=estimate_of(overall, 0),
            f1_lenient=figure(self._matched.lenient_f1()),
            f1_without_flagged=figure(2 * hits[self._unflagged].sum() / rest) if rest else None,
            labels=self._by_label(),
            pairs=self._by_pair(),
        )

    def _by_label(self) -> Listing[LabelAgreement]:
        compared, labels, rows = self._compared, self._labels, self._rows
        partners = np.bincount(np.r_[compared.first, compared.second], minlength=len(self.poll))
        hits = 2 * np.bincount(compared.matched, minlength=len(rows))
        f1 = share_by_task(labels.codes, self._tasks[rows], hits, partners[rows], len(labels.names))
        counts = np.bincount(labels.codes)
        # A label with a handful of detections would otherwise always come first.
        order = np.lexsort((f1.value, counts < MIN_JUDGED))[:LISTED].tolist()
        names = list(map(self.classes.label, labels.names))
        found = [LabelAgreement(names[k], int(counts[k]), estimate_of(f1, k)) for k in order]
        return Listing(len(labels.names), found)

    def _by_pair(self) -> PairsF1 | None:
        compared = self._compared
        who = self.poll.annotators.codes[np.array([compared.first, compared.second])]
        shared = np.bincount(who.ravel())
        chosen = self._in_heat_map(shared)
        if not len(chosen):
            return None
        among = np.isin(who, chosen).all(axis=0)
        places = np.zeros(len(self.people), np.int64)
        places[chosen] = np.arange(len(chosen))
        ones, others = places[who[:, among]]
        hits, sizes = tables = np.zeros((2, len(chosen), len(chosen)), np.int64)
        for table, counts in zip(tables, (compared.hits, compared.sizes), strict=True):
            np.add.at(table, (np.r_[ones, others], np.r_[others, ones]), np.tile(counts[among], 2))
        f1 = [list(map(figure, row)) for row in ratio(2 * hits, sizes).tolist()]
        return PairsF1([self.people[code] for code in chosen.tolist()], f1, sizes.tolist())

    def _records(self) -> list[dict[str, Any]]:
        matched, trials, n = self._matched, self._trials(), len(self.people)
        rates = {fault: matched.rates(found) for fault, found in trials.items()}
        missed = np.bincount(matched.annotators[trials["misses"].views], trials["misses"].errors, n)
        judged = (rates["invents"].each.n + missed.round().astype(np.int64)).tolist()

        first, second, sizes, hits, _ = self._compared
        rows, partners = np.r_[first, second], np.r_[second, first]
        who, tasks = self.poll.annotators.codes[rows], self._tasks[rows]
        hits, sizes = np.tile(2 * hits, 2), np.tile(sizes, 2)
        f1, on_truth = (
            share_by_task(who[among], tasks[among], hits[among], sizes[among], n)
            for among in (~self.poll.is_gold[partners], self.poll.is_ground_truth[partners])
        )
        flags = self._flags(rates)
        return [
            {
                "judged": judged[code],
                "f1": estimate_of(f1, code) if judged[code] >= MIN_JUDGED else None,
                "ground_truth_f1": estimate_of(on_truth, code),
                "faults": {fault: estimate_of(rate.each, code) for fault, rate in rates.items()},
                "flags": flags.get(code, ()),
            }
            for code in range(n)
        ]

    def _flags(self, rates: dict[Fault, Rates]) -> dict[int, list[Flag]]:
        found: dict[int, list[Flag]] = {}
        for fault, rate in rates.items():
            for code in rate.standing_out.tolist():
                text = _FLAG_TEXTS[fault].format(own=percent(rate.each.value[code]), noun=self.noun)
                text += f", where {percent(rate.usual)} is usual"
                if fault == "mislabels":
                    text += self._commonest_mistake(code)
                found.setdefault(code, []).append(Flag(fault, text))
        return found

    def _commonest_mistake(self, annotator: int) -> str:
        """A clause that names the label that an annotator most often gives for another."""
        matched, names = self._matched, list(map(self.classes.title, self._labels.names))
        judged, verdicts = matched.verdicts
        own = matched.annotators[matched.views[judged]] == annotator
        if not (mistakes := _mistakes(matched.labels[judged[own]], verdicts[own])):
            return ""
        (given, meant), _ = mistakes.most_common(1)[0]
        return f", most often {quoted(names[given])} for {quoted(names[meant])}"

    def confused(self) -> Listing[ConfusedPair] | None:
        names = list(map(self.classes.label, self._labels.names))
        if len(names) < 2:
            return None
        judged, verdicts = self._matched.verdicts
        given, totals = self._matched.labels[judged], np.bincount(verdicts, minlength=len(names))
        mixed = _mistakes(np.minimum(given, verdicts), np.maximum(given, verdicts))
        rows = [
            ConfusedPair((names[a], names[b]), count, figure(count / (totals[a] + totals[b])))
            for (a, b), count in mixed.most_common(LISTED)
        ]
        return Listing(len(mixed), rows)


def _mistakes(first: IntArray, second: IntArray) -> Counter[tuple[int, int]]:
    """How often each pair of different labels occurs side by side."""
    wrong = first != second
    return Counter(sorted(zip(first[wrong].tolist(), second[wrong].tolist(), strict=True)))
