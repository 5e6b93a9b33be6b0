"""Find people who copy each other.

Careful people agree a lot, so agreement proves nothing. Two people must differ far less than their
colleagues do, and either share their mistakes, or one must show signs of not having done the work.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ls_misc.engine.data import IntArray
from ls_misc.engine.quality.intervals import share

NO_SIGN, RUSHED, DUPLICATED = range(3)
_NO_VOTE = -1
# Only the busiest annotators are compared, on an even sample of the items.
_MOST_ANNOTATORS, _MOST_ITEMS = 64, 5000
_FEWEST_SHARED, _MISTAKES_PER_NAT = 20, 3
# Copies differ at most this share as often as votes of their own would, and surely at most that:
# where their mistakes give them away, and where only their speed does.
_CLOSER, _FAR_CLOSER = (0.15, 0.5), (0.03, 0.2)
# Witnesses are the pair's other colleagues. They count if they differ at most this share as often
# as they would by chance.
_CREDIBLE = 0.9
# The less closely two agree, the more often they must be outvoted together.
_EXCESS = 4.0
# Until colleagues show how often answers differ, it is taken to be this, as if on this many.
_USUAL_GAP, _PRIOR_COUNT = 0.1, 5
# Where others differ this often, the very same freehand answer is a sign in itself.
_NEVER_ALIKE = 0.95


class Copying(NamedTuple):
    """Two who agree on ``alike`` of ``shared`` items. A ``sign`` is the first one's."""

    first: int
    second: int
    alike: int
    shared: int
    sign: int


class _Gap(NamedTuple):
    """How often two differ, and the top of that share's interval."""

    value: float
    high: float

    def is_below(self, usual: float, factors: tuple[float, float]) -> bool:
        return self.value <= factors[0] * usual and self.high < factors[1] * usual


def find_copying(
    annotators: IntArray, items: IntArray, answers: IntArray, signs: IntArray, *, freehand: bool
) -> list[Copying]:
    """Find the pairs of annotators of whom one copies the other.

    ``signs`` says of each vote whether it was ``RUSHED``, or ``DUPLICATED`` from another.
    ``freehand`` answers are so fine that two people who are both right still differ.
    """
    volume = np.bincount(annotators, minlength=1)
    busiest = np.argsort(-volume, kind="stable")[:_MOST_ANNOTATORS]
    positions = np.full(len(volume), -1)
    positions[busiest] = np.arange(len(busiest))
    rows = np.flatnonzero(positions[annotators] >= 0)
    shared = np.flatnonzero(np.bincount(items[rows]) > 1)
    shared = shared[:: len(shared) // _MOST_ITEMS + 1]
    rows = rows[np.isin(items[rows], shared, kind="table")]
    cells = positions[annotators[rows]], shared.searchsorted(items[rows])
    table = np.full((len(busiest), len(shared)), _NO_VOTE, np.int32)
    own_signs = np.full(table.shape, NO_SIGN, np.int8)
    table[cells], own_signs[cells] = answers[rows], signs[rows]
    found = [
        pair
        for one in range(len(table))
        for pair in _copied_by(one, table, own_signs[one], freehand)
    ]
    # A pair is found from both sides. Keep it once, or once for each side that shows signs.
    copied = {(pair.second, pair.first) for pair in found if pair.sign or pair.first < pair.second}
    return [
        pair._replace(first=int(busiest[pair.first]), second=int(busiest[pair.second]))
        for pair in found
        if pair.sign or (pair.first, pair.second) not in copied
    ]


def _copied_by(one: int, table: IntArray, own_signs: IntArray, freehand: bool) -> Iterator[Copying]:
    """Yield whom ``one`` copies, if anybody. ``table`` has each annotator's answer on each item.

    The closest colleague on the votes with a sign is tried first, and then the closest on all.
    """
    for sign in (DUPLICATED, RUSHED, NO_SIGN):
        among = own_signs == sign if sign else table[one] != _NO_VOTE
        if np.count_nonzero(among) < _FEWEST_SHARED:
            continue
        votes = table[:, among]
        voted = votes != _NO_VOTE
        gaps = share((voted & (votes != votes[one])).sum(axis=1), voted.sum(axis=1))
        is_comparable = (gaps.n >= _FEWEST_SHARED) & (np.arange(len(votes)) != one)
        other = int(np.where(is_comparable, gaps.high, np.inf).argmin())
        gap = _Gap(gaps.value[other], gaps.high[other])
        if not is_comparable[other] or not gap.is_below(1.0, _CLOSER):
            continue
        votes = votes[:, voted[other]]
        # Whoever is about as close may be copying too, and is no witness.
        own, theirs, witnesses = votes[one], votes[other], votes[gaps.value > gap.high]
        if not gap.is_below(_gap_by_chance(own, theirs), _CLOSER):
            continue
        usual = 1.0 if sign == DUPLICATED else _usual_gap(theirs, witnesses)
        has_sign = sign or (freehand and usual > _NEVER_ALIKE)
        is_shown = has_sign and gap.is_below(usual, _FAR_CLOSER)
        if is_shown or _share_mistakes(own, theirs, witnesses, gap):
            yield Copying(one, other, int((own == theirs).sum()), len(own), sign)
            return


def _gap_by_chance(own: IntArray, theirs: IntArray) -> float:
    """How often the answers would differ if they were shuffled."""
    _, codes = np.unique(np.r_[own, theirs], return_inverse=True)
    first, second = (np.bincount(half, minlength=len(codes)) for half in np.split(codes, 2))
    return 1 - float(first @ second) / len(own) ** 2


def _usual_gap(answers: IntArray, witnesses: IntArray) -> float:
    """How often the witnesses differ from these answers."""
    voted = witnesses != _NO_VOTE
    differing = (voted & (witnesses != answers)).sum()
    return float((differing + _USUAL_GAP * _PRIOR_COUNT) / (voted.sum() + _PRIOR_COUNT))


def _share_mistakes(own: IntArray, theirs: IntArray, witnesses: IntArray, gap: _Gap) -> bool:
    """Whether the two are outvoted together more often than the witnesses can both be wrong."""
    items = np.flatnonzero((witnesses != _NO_VOTE).sum(axis=0) > 1)
    if len(items) < _FEWEST_SHARED:
        return False
    own, theirs, witnesses = own[items], theirs[items], witnesses[:, items]
    voted = witnesses != _NO_VOTE
    # The witnesses to an item take turns, two at a time.
    turns = np.add.outer([0, 1], np.arange(len(items))) % voted.sum(axis=0)
    positions = np.take_along_axis(np.argsort(~voted, axis=0, kind="stable"), turns, axis=0)
    first, second = np.take_along_axis(witnesses, positions, axis=0)
    apart, chance = float(np.mean(first != second)), _gap_by_chance(first, second)
    if apart > _CREDIBLE * chance or not gap.is_below(apart, _CLOSER):
        return False
    against = (own == theirs) & (first != own) & (second != own)
    most_differ = 2 * (witnesses == own).sum(axis=0) < voted.sum(axis=0)
    outvoted = (against & most_differ & (first == second)).sum()
    # If the two were simply right, how often would both witnesses give the same wrong answer?
    # That follows from how often just one is wrong, or both are in different ways.
    scattered = float(np.mean(against & (first != second)))
    error = (1 - np.sqrt(max(1 - 2 * (apart - scattered), 0))) / 2
    by_accident = max(error**2, scattered / max(1 / (1 - chance) - 2, 1))
    surely = share(np.array(outvoted), np.array(len(items))).low
    # Among many annotators, some two will share mistakes by chance.
    is_enough = outvoted >= _MISTAKES_PER_NAT * np.log((len(witnesses) + 2) ** 2)
    return bool(is_enough and surely > (1 + _EXCESS * gap.high / apart) * by_accident)
