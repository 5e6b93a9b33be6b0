"""Weigh the annotators by their errors, and fuse each task's answers.

Errors are first estimated from the distances between votes, and then measured against the consensus
that those give. It stops there: each further round would flatter two who copy each other.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import scipy

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.fusion.comparison import Comparison
from ls_misc.engine.project_wide import project_wide, section

T = TypeVar("T")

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
# People seldom make the very same mistake, so votes that agree count for more than their sum: by
# this power of their number.
AGREEMENT = 0.5
# Beyond this many votes on a task, each adds less evidence, since what misleads one misleads many.
_INDEPENDENT_VOTES = 3
# A consensus counts as right if no more than one of this many of its parts is wrong.
TOLERANCE = 20
_TIE = 1e-9


@dataclass(frozen=True, slots=True)
class WeightedAnswers(Generic[T]):
    """The votes on one task, the most central first.

    ``evidence`` is the log of the odds that a vote is right about any one part of the answer.
    """

    answers: Sequence[T]
    weights: Sequence[float]
    evidence: Sequence[float]


@dataclass(frozen=True, slots=True)
class Fused(Generic[T]):
    """The consensus on one task, the chance that it is right, and whether it won by a tie-break."""

    answer: T
    confidence: float
    tied: bool = False


class Space(Protocol[T]):
    """A kind of answer, with a distance and a way to fuse."""

    def distance(self, one: T, other: T) -> float:
        """From 0 for answers that say the same, to 1."""

    def fuse(self, votes: WeightedAnswers[T]) -> Fused[T]: ...


def merge(
    space: Space[T],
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
    with section("first pass"):
        fused = _fuse_all(space, answers, compared, annotators, errors, strength)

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
    errors[rows] = [space.distance(answers[row], truths[tasks[row]]) for row in rows.tolist()]
    errors[is_ground_truth] = np.nan
    return _fuse_all(space, answers, compared, annotators, errors, strength)


def _annotator_errors(annotators: IntArray, errors: FloatArray) -> FloatArray:
    """The usual error of each vote's author, given the ``errors`` that were seen, or NaN."""
    seen = ~np.isnan(errors)
    common = (errors[seen].sum() + _PRIOR_ERROR) / (seen.sum() + 1)
    made = np.bincount(annotators, np.where(seen, errors, 0)) + _PRIOR_TASKS * common
    usual: FloatArray = made / (np.bincount(annotators, seen) + _PRIOR_TASKS)
    return project_wide("errors", usual)[annotators]


def _fuse_all(
    space: Space[T],
    answers: Sequence[T],
    compared: Comparison,
    annotators: IntArray,
    errors: FloatArray,
    strength: FloatArray,
) -> list[Fused[T]]:
    """Weigh each vote by its expected error, and fuse each task's votes."""
    usual = _annotator_errors(annotators, errors)
    expected = usual + _OWN_SHARE * np.nan_to_num(errors - usual) + _LEAST_ERROR
    tasks, weights = compared.tasks, strength * expected**-_STEEPNESS
    order = np.lexsort((compared.mean_distance(weights).round(9), tasks))
    # There are many ways to be wrong, so even a poor annotator's answer is some evidence. It is
    # taken from their record, or the vote that wins would be evidence for itself.
    evidence = -strength * np.log(np.minimum(usual + _LEAST_ERROR, 0.9))
    evidence *= np.minimum(_INDEPENDENT_VOTES / np.bincount(tasks)[tasks], 1) ** 0.5
    sorted_answers = [answers[row] for row in order]
    sorted_weights, sorted_evidence = weights[order].tolist(), evidence[order].tolist()
    bounds = pairwise([0, *np.bincount(tasks).cumsum().tolist()])
    return [
        space.fuse(WeightedAnswers(sorted_answers[a:b], sorted_weights[a:b], sorted_evidence[a:b]))
        for a, b in bounds
    ]


def chance(evidence: float, rivals: Sequence[float]) -> float:
    """The chance that an option is right, given the log odds for it and for each rival.

    All of the options may be wrong.
    """
    top = max([evidence, *rivals])
    return math.exp(evidence - top) / sum(math.exp(e - top) for e in (evidence, *rivals, 0.0))


def within_tolerance(chances: Sequence[float], n_parts: int) -> float:
    """The chance that at most one in ``TOLERANCE`` parts is wrong, given each part's chance."""
    hazard = -sum(math.log(max(one, _TIE)) for one in chances)
    return float(scipy.special.pdtr(n_parts // TOLERANCE, hazard))


def is_tie(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=_TIE)


def unless_outvoted(winner: str, options: Sequence[str]) -> str:
    """``winner``, unless it has only one vote and a majority agrees on another option.

    Where there are many ways to be wrong, votes seldom agree on a wrong one.
    """
    if options.count(winner) > 1:
        return winner
    return next(
        (option for option in options if option and 2 * options.count(option) > len(options)),
        winner,
    )


def plurality(
    options: Sequence[str], votes: WeightedAnswers[Any], *, is_open: bool = False
) -> Fused[str]:
    """The option with the most weight, of one part of the answer. Ties go to the central vote.

    ``is_open`` says that there are many ways to be wrong.
    """
    support, evidence = dict.fromkeys(options, 0.0), dict.fromkeys(options, 0.0)
    for option, weight, odds in zip(options, votes.weights, votes.evidence, strict=True):
        support[option] += weight * options.count(option) ** AGREEMENT
        evidence[option] += odds
    winner = max(support, key=support.__getitem__)
    winner = unless_outvoted(winner, options) if is_open else winner
    most, odds = support.pop(winner), evidence.pop(winner)
    tied = any(is_tie(most, rival) for rival in support.values())
    return Fused(winner, chance(odds, list(evidence.values())), tied)
