"""The consensus on rankings, whose entries may be sorted into buckets.

Each entry goes to the bucket that most weight puts it in. A bucket is ordered by a weighted Borda
count, and then no entry is left right behind one that is clearly ranked below it (Dwork and
others, 2001), so that one stray vote cannot drag an entry away.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from ls_misc.engine.data import FloatArray
from ls_misc.engine.fusion.method import Fused, WeightedAnswers, plurality, within_tolerance

# The entries of each bucket, the best first. An entry that is in none is unplaced.
Ranking = Mapping[str, Sequence[str]]
_UNPLACED = ""
# An entry moves ahead of its neighbour if it leads by more than this share of the weight: three
# quarters to one. A narrower lead is mostly noise, unless most votes give the very same order.
_CLEAR_LEAD = 0.5


@dataclass(frozen=True)
class Rankings:
    """Without buckets, a list that lacks an entry ranks it last, and does not vote it out."""

    has_buckets: bool

    def distance(self, one: Ranking, other: Ranking) -> float:
        """The share of the entries that are in different buckets, plus how far the rest move."""
        n_entries, together = len(_buckets(one) | _buckets(other)), 0.0
        for bucket in one.keys() & other.keys():
            common = set(one[bucket]) & set(other[bucket])
            ranks = {entry: at for at, entry in enumerate(e for e in one[bucket] if e in common)}
            theirs = (entry for entry in other[bucket] if entry in common)
            moved = sum(abs(at - ranks[entry]) for at, entry in enumerate(theirs))
            # Spearman's footrule, as a share of the most that it can be.
            together += len(common) * (1 - moved / max(len(common) ** 2 // 2, 1))
        return 1 - together / n_entries if n_entries else 0.0

    def fuse(self, votes: WeightedAnswers[Ranking]) -> Fused[Ranking]:
        placed = list(map(_buckets, votes.answers))
        entries = {entry: None for own in placed for entry in own}
        members: dict[str, list[str]] = {}
        bucket_choices: list[Fused[str]] = []
        for entry in entries:
            options = [own.get(entry, _UNPLACED) for own in placed]
            only = Fused(max(options), 1.0)
            bucket_choices.append(plurality(options, votes) if self.has_buckets else only)
            members.setdefault(bucket_choices[-1].answer, []).append(entry)
        members.pop(_UNPLACED, None)
        orders = {name: _order(name, own, placed, votes) for name, own in members.items()}
        confidence = within_tolerance(
            [choice.confidence for choice in bucket_choices], len(bucket_choices)
        )
        return Fused(
            {name: order.answer for name, order in orders.items()},
            confidence * min((order.confidence for order in orders.values()), default=1.0),
            any(choice.tied for choice in bucket_choices)
            or any(order.tied for order in orders.values()),
        )


def _buckets(ranking: Ranking) -> dict[str, str]:
    """The bucket of each entry."""
    return {entry: bucket for bucket, entries in ranking.items() for entry in entries}


def _order(
    bucket: str,
    entries: Sequence[str],
    placed: Sequence[Mapping[str, str]],
    votes: WeightedAnswers[Ranking],
) -> Fused[list[str]]:
    """The consensus order of the ``entries`` of one bucket. ``placed`` has each vote's buckets."""
    margins, evidence = np.zeros((2, len(entries), len(entries)))
    preferences = zip(
        _preferences(bucket, entries, placed, votes), votes.weights, votes.evidence, strict=True
    )
    for prefers, weight, odds in preferences:
        margins += weight / sum(votes.weights) * prefers
        evidence += odds * prefers
    margins = margins.round(9)
    lists = ["\n".join(ranking.get(bucket, ())) for ranking in votes.answers]
    lead = 0 if 2 * lists.count(lists[0]) > len(lists) else _CLEAR_LEAD
    order: list[int] = []
    for entry in np.argsort(-margins.sum(axis=1).round(6), kind="stable").tolist():
        at = len(order)
        while at and margins[entry, order[at - 1]] > lead:
            at -= 1
        order.insert(at, entry)
    chances = scipy.special.expit(evidence[np.ix_(order, order)][np.triu_indices(len(order), 1)])
    return Fused(
        [entries[at] for at in order],
        within_tolerance(chances.tolist(), len(chances)),
        bool((margins[order[:-1], order[1:]] == 0).any()),
    )


def _preferences(
    bucket: str,
    entries: Sequence[str],
    placed: Sequence[Mapping[str, str]],
    votes: WeightedAnswers[Ranking],
) -> Iterator[FloatArray]:
    """For each vote and each two entries: 1 if it ranks the first higher, and -1 if lower.

    An unplaced entry comes last. A vote gives 0 for an entry that it has in another bucket.
    """
    for ranking, buckets in zip(votes.answers, placed, strict=True):
        ranks = {entry: at for at, entry in enumerate(ranking.get(bucket, ()))}
        own = np.array(
            [ranks.get(e, np.nan if e in buckets else len(ranks)) for e in entries], float
        )
        yield np.nan_to_num(np.sign(own - own[:, None]))
