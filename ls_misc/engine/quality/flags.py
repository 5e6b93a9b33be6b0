"""Patterns of answers that an admin should look into: constant, random, swapped and confused.

A flag is an accusation, so it is raised only where the pattern is beyond chance. Each function
takes several sets of judgements where a multiple choice has one for each option.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from ls_misc.engine.data import NO_GOLD, BoolArray, IntArray
from ls_misc.engine.quality.intervals import ratio, share
from ls_misc.engine.quality.leave_one_out import NO_VERDICT, Judgements

# A verdict is firm from this probability up.
_FIRM = 0.7
# Constant: so many verdicts are for another answer, and the annotator gave one a tenth as often.
_MIN_VERDICTS = 5
_CONSTANT_SHARE = 0.1
# Random: informedness (0 is guessing, 1 perfect) is under the first, and surely under the second.
_GUESSING = 0.15
_SURELY_UNDER = 0.35
_Z_ONE_SIDED = 2.326
# Confused: a pair has this many times the errors that chance gives it, at this level of
# significance over all pairs. One disagreement counts against about this many votes.
_CONFUSED, _RISK, _VOTES_PER_DISPUTE = 1.5, 0.01, 2


class Swap(NamedTuple):
    """On ``times`` of the ``out_of`` tasks of class ``verdict``, the annotator gave ``answer``."""

    annotator: int
    part: int
    verdict: int
    answer: int
    times: int
    out_of: int


class _FirmVotes:
    """The votes with a firm verdict, and their counts by annotator and class."""

    def __init__(self, judgements: Judgements) -> None:
        votes = judgements.votes
        keep = (judgements.verdicts != NO_VERDICT) & (judgements.certainty >= _FIRM)
        if judgements.has_two_annotators:
            keep &= votes.gold[votes.tasks] != NO_GOLD
        self.shape = votes.n_annotators, votes.n_classes
        self.annotators = votes.annotators[keep]
        self.verdicts, self.answers = judgements.verdicts[keep], votes.labels[keep]
        right = self.verdicts == self.answers
        self.by_verdict = _table(self.annotators, self.verdicts, self.shape)
        self.given = _table(self.annotators, self.answers, self.shape)
        self.hits = _table(self.annotators[right], self.answers[right], self.shape)


def _table(annotators: IntArray, classes: IntArray, shape: tuple[int, int]) -> IntArray:
    """Count the pairs into a table ``(n_annotators, n_classes)``."""
    cells = annotators * shape[1] + classes
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def constant(parts: Sequence[Judgements]) -> BoolArray:
    """Which annotators keep to one answer, although their tasks call for others."""
    other_verdicts, departures = np.zeros((2, parts[0].votes.n_annotators))
    for judgements in parts:
        votes, known = judgements.votes, judgements.verdicts != NO_VERDICT
        shape = votes.n_annotators, votes.n_classes
        given = _table(votes.annotators, votes.labels, shape)
        by_verdict = _table(votes.annotators[known], judgements.verdicts[known], shape)
        favourite = np.arange(len(given)), given.argmax(axis=1)
        other_verdicts += by_verdict.sum(axis=1) - by_verdict[favourite]
        departures += given.sum(axis=1) - given[favourite]
    found: BoolArray = (other_verdicts >= _MIN_VERDICTS) & (
        departures <= _CONSTANT_SHARE * other_verdicts
    )
    return found


def random(parts: Sequence[Judgements]) -> BoolArray:
    """Which annotators match the verdict hardly more often than their shuffled answers would."""
    excess, possible, variance = np.zeros((3, parts[0].votes.n_annotators))
    for firm in map(_FirmVotes, parts):
        n = firm.by_verdict.sum(axis=1)
        by_verdict, given = (
            table / np.maximum(n, 1)[:, None] for table in (firm.by_verdict, firm.given)
        )
        chance, room = (by_verdict * given).sum(axis=1), 1 - (by_verdict**2).sum(axis=1)
        excess += firm.hits.sum(axis=1) - n * chance
        possible += n * room
        # How often somebody right at the bound would match: that is who must be ruled out.
        at_bound = (chance + _SURELY_UNDER * room).clip(0, 1)
        variance += n * at_bound * (1 - at_bound)
    possible[possible < 2 * _MIN_VERDICTS] = 0
    informedness, error = ratio(excess, possible), ratio(np.sqrt(variance), possible)
    return (informedness < _GUESSING) & (informedness + _Z_ONE_SIDED * error < _SURELY_UNDER)


def swaps(parts: Sequence[Judgements]) -> list[Swap]:
    """Where an annotator mostly gives one class for another, and mostly not for itself.

    The second condition tells a swap from a mere fondness for an answer.
    """
    found = []
    for part, firm in enumerate(map(_FirmVotes, parts)):
        k = firm.shape[1]
        cells, times = np.unique(
            (firm.annotators * k + firm.verdicts) * k + firm.answers, return_counts=True
        )
        who, verdicts, answers = np.unravel_index(cells, (*firm.shape, k))
        out_of = firm.by_verdict[who, verdicts]
        mostly = share(times, out_of).low > 0.5
        not_for_itself = share(firm.hits[who, answers], firm.by_verdict[who, answers]).high < 0.5
        rows = np.column_stack([who, np.full_like(who, part), verdicts, answers, times, out_of])
        found += [Swap(*row) for row in rows[mostly & not_for_itself].tolist()]
    return found


def confused_pairs(counts: IntArray) -> BoolArray:
    """Which pairs of classes are mixed up clearly more than the team's error rate explains.

    ``counts`` has the votes by verdict (rows) and by answer (columns). Errors at random may fall on
    the other classes evenly, or by how common those are. A pair must stand out against both.
    """
    sizes, wrong = counts.sum(axis=1), counts * ~np.eye(len(counts), dtype=bool)
    in_use = sizes + counts.sum(axis=0) > 0
    n_pairs, n_errors = scipy.special.comb(in_use.sum(), 2), wrong.sum()
    if not n_errors:
        return np.zeros(counts.shape, bool)
    by_chance = np.zeros(counts.shape)
    for appeal in (in_use.astype(np.int64), counts.sum(axis=0)):
        shares = np.nan_to_num(ratio(appeal[None, :], appeal.sum() - appeal[:, None]))
        shares *= sizes[:, None] / sizes.sum()
        by_chance = np.maximum(by_chance, shares + shares.T)
    mixed = wrong + wrong.T
    hits, misses = mixed / _VOTES_PER_DISPUTE, (n_errors - mixed) / _VOTES_PER_DISPUTE
    by_luck = scipy.special.betainc(hits, misses + 1, by_chance.clip(0, 1))
    found: BoolArray = (mixed > _CONFUSED * by_chance * n_errors) & (by_luck * n_pairs < _RISK)
    return found
