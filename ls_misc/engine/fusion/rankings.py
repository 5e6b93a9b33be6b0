"""The consensus on rankings, whose entries may be sorted into buckets.

Each entry goes to the bucket that most weight puts it in. A bucket is ordered by a weighted Borda
count, and then no entry is left right behind one that is clearly ranked below it (Dwork and
others, 2001), so that one stray vote cannot drag an entry away.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from operator import sub
from typing import NamedTuple

import numpy as np
import scipy

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.fusion.method import Fused, WeightedAnswers, fused_from, groups_of
from ls_misc.engine.fusion.tally import Tally, hazards, within_tolerance

# The entries of each bucket, the best first. An entry that is in none is unplaced.
Ranking = Mapping[str, Sequence[str]]
_UNPLACED = 0
# An entry moves ahead of its neighbour if it leads by more than this share of the weight: three
# quarters to one. A narrower lead is mostly noise, unless most votes give the very same order.
_CLEAR_LEAD = 0.5


class _Lineup(NamedTuple):
    """Where each vote on a task has each of the ``entries``.

    Attributes
    ----------
    buckets
        Their names. Their numbers begin at 1, after ``_UNPLACED``.
    places
        For each vote and then each entry, ``bucket number * len(entries) + rank``, or 0.
    agreed
        The numbers of the buckets that most votes fill in the very same way as the first.
    """

    entries: Sequence[str]
    buckets: Sequence[str]
    places: Sequence[int]
    agreed: Sequence[int]


@dataclass(frozen=True)
class Rankings:
    """Without buckets, a list that lacks an entry ranks it last, and does not vote it out."""

    has_buckets: bool

    def distance(self, one: Ranking, other: Ranking) -> float:
        """The share of the entries that are in different buckets, plus how far the rest move."""
        n_entries, together = len(set().union(*one.values(), *other.values())), 0.0
        for bucket in one.keys() & other.keys():
            theirs = other[bucket]
            ranks = dict(zip(filter(set(theirs).__contains__, one[bucket]), count()))
            moves = map(sub, [ranks[entry] for entry in theirs if entry in ranks], count())
            # Spearman's footrule, as a share of the most that it can be.
            together += len(ranks) * (1 - sum(map(abs, moves)) / (len(ranks) ** 2 // 2 or 1))
        return 1 - together / n_entries if n_entries else 0.0

    def line_up(self, answers: Sequence[Ranking]) -> _Lineup:
        entries = tuple(dict.fromkeys(chain(*(own for vote in answers for own in vote.values()))))
        numbers = dict(zip(sorted(set().union(*answers)), count(1)))
        places: list[int] = []
        for vote in answers:
            own = dict.fromkeys(entries, _UNPLACED)
            for bucket, ranked in vote.items():
                own.update(zip(ranked, count(numbers[bucket] * len(entries))))
            places += own.values()
        agreed = []
        for bucket, number in numbers.items():
            lists = [tuple(vote.get(bucket, ())) for vote in answers]
            if 2 * lists.count(lists[0]) > len(lists):
                agreed.append(number)
        return _Lineup(entries, tuple(numbers), tuple(places), tuple(agreed))

    def size(self, lineup: _Lineup) -> int:
        return len(lineup.entries) ** 2

    def fuse(self, votes: WeightedAnswers[_Lineup]) -> list[Fused[Ranking]]:
        fused: dict[int, Fused[Ranking]] = dict.fromkeys(range(len(votes.lineups)), Fused({}, 1.0))
        for n_entries, tasks in groups_of(np.array([len(own.entries) for own in votes.lineups])):
            if n_entries:
                fused.update(zip(tasks.tolist(), self._fuse(votes.take(tasks)), strict=True))
        return list(fused.values())

    def _fuse(self, votes: WeightedAnswers[_Lineup]) -> list[Fused[Ranking]]:
        """Fuse tasks with equally many entries. The axes are voters, tasks and entries."""
        lineups, n_entries = votes.lineups, len(votes.lineups[0].entries)
        places = np.array([own.places for own in lineups]).reshape(len(lineups), -1, n_entries)
        voted, ranks = np.divmod(places.transpose(1, 0, 2), n_entries)
        buckets, confidence, tied = self._choose_buckets(voted, votes)

        # An unplaced entry comes last. A vote says nothing of one that it has in another bucket.
        ranks = np.select([voted == _UNPLACED, voted == buckets], [n_entries, ranks], np.nan)
        together = (buckets[:, :, None] == buckets[:, None]) & (buckets != _UNPLACED)[:, None]
        margins, evidence = (total * together for total in _preferences(ranks, votes))
        is_agreed = np.zeros((len(lineups), 1 + max(len(own.buckets) for own in lineups)), bool)
        for task, lineup in enumerate(lineups):
            for bucket in lineup.agreed:
                is_agreed[task, bucket] = True
        tasks = np.arange(len(lineups))[:, None]
        order = _order(buckets, margins, np.where(is_agreed[tasks, buckets], 0, _CLEAR_LEAD))

        is_even = together & (margins == 0)
        tied |= is_even[tasks, order[:, :-1], order[:, 1:]].any(axis=1)
        confidence *= _chance_of_order(order, buckets, together, evidence)
        answers = map(_ranking, lineups, order.tolist(), buckets.tolist())
        return fused_from(list(answers), confidence, tied)

    def _choose_buckets(
        self, voted: IntArray, votes: WeightedAnswers[_Lineup]
    ) -> tuple[IntArray, FloatArray, BoolArray]:
        """Each entry's bucket, and for each task the chance that those are right and any tie."""
        n_voters, n_tasks, n_entries = voted.shape
        if not self.has_buckets:
            return voted.max(axis=0), np.ones(n_tasks), np.zeros(n_tasks, bool)
        tally = Tally(voted.reshape(n_voters, -1), votes.weights.repeat(n_entries, axis=1))
        winners = tally.leaders()
        chances = tally.chances(winners, votes.evidence.repeat(n_entries, axis=1))
        return (
            tally.of(winners).reshape(n_tasks, -1),
            within_tolerance(hazards(chances).reshape(n_tasks, -1).sum(axis=1), n_entries),
            np.any(tally.tied(winners).reshape(n_tasks, -1), axis=1),
        )


def _preferences(
    ranks: FloatArray, votes: WeightedAnswers[_Lineup]
) -> tuple[FloatArray, FloatArray]:
    """By what share of the weight, and by what evidence, each entry is ranked above each other.

    Both have the shape ``(n_tasks, n_entries, n_entries)``.
    """
    _, n_tasks, n_entries = ranks.shape
    margins, evidence = np.zeros((2, n_tasks, n_entries, n_entries))
    shares = votes.weights / votes.weights.sum(axis=0)
    for own, share, odds in zip(ranks, shares, votes.evidence, strict=True):
        is_above = own[:, :, None] < own[:, None]
        prefers = is_above.astype(float) - is_above.transpose(0, 2, 1)
        margins += share[:, None, None] * prefers
        evidence += odds[:, None, None] * prefers
    return margins.round(9), evidence


def _order(buckets: IntArray, margins: FloatArray, leads: FloatArray) -> IntArray:
    """Each task's entries by bucket and Borda count, then moved past those they clearly lead."""
    order: IntArray = np.lexsort((-margins.sum(axis=2).round(6), buckets))
    passes, tasks = margins > leads[:, :, None], np.arange(len(order))
    for start in range(1, order.shape[1]):
        moving, entries = tasks, order[:, start].copy()
        for at in range(start, 0, -1):
            is_ahead = passes[moving, entries, order[moving, at - 1]]
            moving, entries = moving[is_ahead], entries[is_ahead]
            if not len(moving):
                break
            order[moving, at], order[moving, at - 1] = order[moving, at - 1], entries
    return order


def _chance_of_order(
    order: IntArray, buckets: IntArray, together: BoolArray, evidence: FloatArray
) -> FloatArray:
    """For each task, the chance that its least certain bucket is in the right order."""
    places = order.argsort(axis=1)
    is_before = together & (places[:, :, None] < places[:, None])
    tasks, entries, _ = np.nonzero(is_before)
    width = buckets.max() + 1
    cells, n_cells = tasks * width + buckets[tasks, entries], len(order) * width
    hazard = np.bincount(cells, hazards(scipy.special.expit(evidence[is_before])), n_cells)
    chances = within_tolerance(hazard.astype(float), np.bincount(cells, minlength=n_cells))
    least: FloatArray = chances.reshape(-1, width).min(axis=1)
    return least


def _ranking(lineup: _Lineup, order: Sequence[int], buckets: Sequence[int]) -> Ranking:
    ranking: dict[str, list[str]] = {}
    for entry in order:
        if buckets[entry] != _UNPLACED:
            ranking.setdefault(lineup.buckets[buckets[entry] - 1], []).append(lineup.entries[entry])
    return ranking
