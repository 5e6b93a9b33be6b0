"""Weigh the annotators by their errors, and fuse each task's answers.

Errors are first estimated from the distances between votes, and then measured against the consensus
that those give. It stops there: each further round would flatter two who copy each other.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.fusion.comparison import Comparison
from ls_misc.engine.project_wide import project_wide, section
from ls_misc.engine.regions.runs import batches

T = TypeVar("T")
# What a space makes of one task's answers before it knows their weights.
L = TypeVar("L")

# Each annotator starts as an average one, with the weight of this many tasks.
_PRIOR_TASKS = 2.0
# And the team starts from this error, with the weight of one vote.
_PRIOR_ERROR = 0.1
# The share of a vote's expected error that comes from the vote itself, and not from its author.
_OWN_SHARE = 0.2
# Nobody is taken to be flawless.
_LEAST_ERROR = 0.03
# A weight is the expected error to the power of minus this. Independent errors would call for its
# logarithm, but weak annotators tend to go wrong together.
_STEEPNESS = 1.5
# Beyond this many votes on a task, each adds less evidence, since what misleads one misleads many.
_INDEPENDENT_VOTES = 3
# Votes on parts of answers: enough to hide Python's overhead, and few enough to stay in the cache.
_VOTES_AT_ONCE = 2**15


@dataclass(frozen=True, eq=False)
class WeightedAnswers(Generic[L]):
    """The votes on some tasks that have equally many, the most central vote first.

    Attributes
    ----------
    lineups
        Each task's answers, as :meth:`Space.line_up` returned them.
    weights, evidence : array, shape (n_voters, n_tasks)
        The evidence is the log of the odds that a vote is right about any one part of the answer.
    """

    lineups: Sequence[L]
    weights: FloatArray
    evidence: FloatArray

    def take(self, tasks: IntArray) -> WeightedAnswers[L]:
        lineups = [self.lineups[task] for task in tasks.tolist()]
        return WeightedAnswers(lineups, self.weights[:, tasks], self.evidence[:, tasks])


@dataclass(frozen=True, slots=True)
class Fused(Generic[T]):
    """The consensus on one task, the chance that it is right, and whether it won by a tie-break."""

    answer: T
    confidence: float
    tied: bool = False


def fused_from(answers: Sequence[T], confidence: FloatArray, tied: BoolArray) -> list[Fused[T]]:
    return list(map(Fused, answers, confidence.tolist(), tied.tolist()))


class Space(Protocol[T, L]):
    """A kind of answer, with a distance and a way to fuse."""

    def distance(self, one: T, other: T) -> float:
        """From 0 for answers that say the same, to 1."""

    def line_up(self, answers: Sequence[T]) -> L:
        """Match the parts of one task's answers, of which the most central comes first."""

    def size(self, lineup: L) -> int:
        """The number of parts to vote on."""

    def fuse(self, votes: WeightedAnswers[L]) -> list[Fused[T]]:
        """The consensus on each task."""


def merge(
    space: Space[T, L],
    annotators: IntArray,
    tasks: IntArray,
    answers: Sequence[T],
    *,
    is_ground_truth: BoolArray | None = None,
    strength: FloatArray | None = None,
) -> list[Fused[T]]:
    """The consensus on every task. ``tasks`` is sorted, and has each from 0 to the last.

    Parameters
    ----------
    is_ground_truth : array, shape (n_votes,), optional
        Whether the vote is its task's ground truth.
    strength : array, shape (n_votes,), optional
        What a vote counts for. One below 1 may not have been meant, so its author is not judged.
    """
    is_ground_truth = np.zeros(len(tasks), bool) if is_ground_truth is None else is_ground_truth
    strength = np.ones(len(tasks)) if strength is None else strength
    compared, is_full_vote = Comparison.of(tasks, answers, space.distance), strength == 1
    errors = np.where(is_full_vote, compared.own_errors, np.nan)
    fusion = _Fusion(space, answers, compared, annotators, strength)
    with section("first pass"):
        fused = fusion.weighted_by(errors)

    truths = [found.answer for found in fused]
    for row in np.flatnonzero(is_ground_truth).tolist():
        truths[tasks[row]] = answers[row]
    # Between two votes, the consensus is only the vote of whoever was trusted more.
    is_checkable = (np.bincount(tasks, is_full_vote) > 2) | (
        np.bincount(tasks, is_ground_truth) > 0
    )
    rows = np.flatnonzero(is_checkable[tasks] & is_full_vote)
    if not project_wide("checkable votes", len(rows)):
        return fused
    on_tasks = zip(rows.tolist(), tasks[rows].tolist(), strict=True)
    errors[rows] = [space.distance(answers[row], truths[task]) for row, task in on_tasks]
    errors[is_ground_truth] = np.nan
    del fused, truths
    return fusion.weighted_by(errors)


def _annotator_errors(annotators: IntArray, errors: FloatArray) -> FloatArray:
    """The usual error of each vote's author, given the ``errors`` that were seen, or NaN."""
    seen = ~np.isnan(errors)
    common = (errors[seen].sum() + _PRIOR_ERROR) / (seen.sum() + 1)
    made = np.bincount(annotators, np.where(seen, errors, 0)) + _PRIOR_TASKS * common
    usual: FloatArray = made / (np.bincount(annotators, seen) + _PRIOR_TASKS)
    return project_wide("errors", usual)[annotators]


@dataclass(frozen=True, eq=False)
class _Fusion(Generic[T, L]):
    """Fuses the same votes with any weights. A task is lined up again only in a new order."""

    space: Space[T, L]
    answers: Sequence[T]
    compared: Comparison
    annotators: IntArray
    strength: FloatArray
    _lineups: dict[tuple[int, ...], L] = field(default_factory=dict)

    def weighted_by(self, errors: FloatArray) -> list[Fused[T]]:
        """Weigh each vote by its expected error, and fuse each task's votes."""
        usual = _annotator_errors(self.annotators, errors)
        expected = usual + _OWN_SHARE * np.nan_to_num(errors - usual) + _LEAST_ERROR
        tasks, weights = self.compared.tasks, self.strength * expected**-_STEEPNESS
        order = np.lexsort((self.compared.mean_distance(weights).round(9), tasks))
        # There are many ways to be wrong, so even a poor annotator's answer is some evidence. It is
        # taken from their record, or the vote that wins would be evidence for itself.
        evidence = -self.strength * np.log(np.minimum(usual + _LEAST_ERROR, 0.9))
        n_votes = np.bincount(tasks)
        evidence *= np.minimum(_INDEPENDENT_VOTES / n_votes[tasks], 1) ** 0.5
        starts, fused = np.cumsum(n_votes) - n_votes, dict[int, Fused[T]]()
        for n_voters, group in groups_of(n_votes):
            rows = order[starts[group] + np.arange(n_voters)[:, None]]
            lineups = list(map(self._lineup, zip(*rows.tolist(), strict=True)))
            sizes = np.array(list(map(self.space.size, lineups)))
            for part in batches(n_voters * sizes, _VOTES_AT_ONCE):
                own = rows[:, part]
                found = self.space.fuse(WeightedAnswers(lineups[part], weights[own], evidence[own]))
                fused.update(zip(group[part].tolist(), found, strict=True))
        return [fused[task] for task in range(len(n_votes))]

    def _lineup(self, rows: tuple[int, ...]) -> L:
        if rows not in self._lineups:
            self._lineups[rows] = self.space.line_up([self.answers[row] for row in rows])
        return self._lineups[rows]


def groups_of(sizes: IntArray) -> Iterator[tuple[int, IntArray]]:
    """Each size, and the positions that have it."""
    for size in np.unique(sizes).tolist():
        yield size, np.flatnonzero(sizes == size)
