"""The consensus on texts.

Their words are lined up, and each column is voted on, as in ROVER (Fiscus, 1997). That suits copies
of one original, such as transcripts. Spliced from different wordings it would be nonsense, so there
the consensus is the answer that comes nearest to it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from statistics import median, median_low
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from ls_misc.engine.data import FloatArray, IntArray
from ls_misc.engine.fusion.method import Fused, WeightedAnswers, fused_from
from ls_misc.engine.fusion.splicing import Columns
from ls_misc.engine.fusion.tally import hazards, within_tolerance
from ls_misc.engine.fusion.words import NOTHING, Words, align, letter_distance, with_compounds

# Copies of one original usually differ in a smaller share of their letters than this.
_NEARLY_EQUAL = 0.3
# Even among transcripts, a task is not spliced if most of its answers are further off than this.
_UNRELATED = 0.5
_TASKS_SAMPLED, _ANSWERS_SAMPLED = 200, 7
# The least central of any more answers to one task could not change a word.
_MOST_VOTERS = 50


class _Lineup(NamedTuple):
    """A task's answers, and the ``voters`` among them with their compound words joined.

    ``positions`` are the rows of :func:`align`. There are no voters if all wrote the very same.
    """

    answers: Sequence[Words]
    voters: Sequence[Words]
    positions: IntArray
    may_splice: bool


@dataclass(frozen=True)
class Texts:
    """``are_copies`` says that the answers to a task are attempts at the same words."""

    are_copies: bool

    @classmethod
    def judged_by(cls, tasks: IntArray, answers: Sequence[Words]) -> Texts:
        """The space for these answers: they are copies if nearly equal on a typical disputed task.

        Nearly equal means that the most central answer differs from the others in at most the share
        ``_NEARLY_EQUAL`` of its letters.
        """
        bounds = pairwise([0, *np.bincount(tasks).cumsum().tolist()])
        groups = (answers[start:end][:_ANSWERS_SAMPLED] for start, end in bounds)
        disputed = [group for group in groups if len({answer.keys for answer in group}) > 1]
        spreads = list(map(_spread, disputed[:: len(disputed) // _TASKS_SAMPLED + 1]))
        return cls(not spreads or median(spreads) <= _NEARLY_EQUAL)

    def distance(self, one: Words, other: Words) -> float:
        """The share of the longer text's words that must change to turn one into the other."""
        return Levenshtein.normalized_distance(one.keys, other.keys, score_hint=0.05)

    def line_up(self, answers: Sequence[Words]) -> _Lineup:
        if len(answers) > 1 and len({answer.text for answer in answers}) == 1:
            return _Lineup(answers, (), np.empty(0, np.int32), may_splice=False)
        voters = with_compounds(answers[:_MOST_VOTERS])
        may_splice = self.are_copies and _are_related(voters)
        rows = align(voters)
        # Every task's line-up is kept for the second pass, so it should be small.
        positions = np.array(rows, np.min_scalar_type(NOTHING - len(rows[0])))
        return _Lineup(answers, answers if voters == answers else voters, positions, may_splice)

    def size(self, lineup: _Lineup) -> int:
        return lineup.positions.shape[-1]

    def fuse(self, votes: WeightedAnswers[_Lineup]) -> list[Fused[Words]]:
        if_agreed = 1 / (1 + np.exp(-votes.evidence.sum(axis=0)))
        firsts = [lineup.answers[0] for lineup in votes.lineups]
        fused = fused_from(firsts, if_agreed, np.zeros(len(firsts), bool))
        disputed = np.flatnonzero([bool(lineup.voters) for lineup in votes.lineups])
        if len(disputed):
            for task, found in zip(disputed, self._vote(votes.take(disputed)), strict=True):
                fused[task] = found
        return fused

    def _vote(self, votes: WeightedAnswers[_Lineup]) -> list[Fused[Words]]:
        """Vote on each column. Splice the winning words, or take the answer nearest to them."""
        lineups, n_tasks = votes.lineups, len(votes.lineups)
        columns = Columns(
            [lineup.voters for lineup in lineups],
            [lineup.positions for lineup in lineups],
            votes.weights[:_MOST_VOTERS],
        )
        tally, winners, tasks = columns.tally, columns.winners, columns.tasks
        chances = tally.chances(winners, votes.evidence[:_MOST_VOTERS, tasks])
        hazard = np.bincount(tasks, hazards(chances), n_tasks).astype(float)
        confidence = within_tolerance(hazard, columns.n_words)
        tied = np.bincount(tasks, tally.tied(winners), n_tasks) > 0
        answers = []
        for task, (lineup, spliced) in enumerate(zip(lineups, columns.spell(), strict=True)):
            if lineup.may_splice and spliced:
                # A vote with the same text has been cut into words already.
                same = [answer for answer in lineup.answers if answer.text == spliced]
                answers.append(same[0] if same else Words(spliced))
                continue
            keys = columns.keys_on(task)
            edits = [Levenshtein.distance(voter.keys, keys) for voter in lineup.voters]
            answers.append(nearest := lineup.answers[edits.index(min(edits))])
            if not self.are_copies:
                confidence[task] = self._similarity(nearest, lineup.answers, votes.weights[:, task])
                tied[task] &= len(lineup.answers) == 2
        return fused_from(answers, confidence, tied)

    def _similarity(self, wording: Words, answers: Sequence[Words], weights: FloatArray) -> float:
        """The weighted mean similarity of the answers to ``wording``.

        This serves as the confidence where no one wording is the right one.
        """
        shared = [1 - self.distance(wording, answer) for answer in answers]
        return float((weights * shared).sum() / weights.sum())


def nearly_equal(one: str, other: str) -> bool:
    """Whether two texts could be copies of one original, by a quick look."""
    return (
        Levenshtein.normalized_distance(
            one, other, processor=str.casefold, score_cutoff=_NEARLY_EQUAL
        )
        < 1
    )


def _spread(answers: Sequence[Words]) -> float:
    """How far the most central answer typically is from the others."""
    apart: list[list[float]] = [[] for _ in answers]
    for i, j in combinations(range(len(answers)), 2):
        apart[i].append(distance := letter_distance(answers[i], answers[j]))
        apart[j].append(distance)
    return min(map(median, apart))


def _are_related(answers: Sequence[Words]) -> bool:
    """Whether at least half of the other answers are near enough to the first to be spliced."""
    central, *others = answers
    return median_low([letter_distance(central, o) for o in others] or [0]) <= _UNRELATED
