"""The consensus on numbers: a robust mean, weighted by each annotator's precision.

A vote is the task's true value plus noise, which follows Student's t with a scale for each
annotator. The heavy tails let a slip such as 1000 for 10.00 count for almost nothing. Values and
scales are fitted in turn, starting from each task's median.

An annotator's scale is measured against the estimate from the other votes. Measured against an
estimate that includes their own vote, whoever is trusted most would look better every round.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy  # Its submodules load on first use, which spares a run with no numeric question.

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.project_wide import project_wide, project_wide_call
from ls_misc.engine.uncertainty import HARD_SHARES, Uncertainty, prior

_DEGREES_OF_FREEDOM = 4.0
# Each annotator's scale starts from the common one, with the weight of this many votes.
_PRIOR_VOTES = 5.0
# An estimate counts as right within this share of the standard deviation of all votes.
_TOLERANCE = 0.25
# A task is tied if a vote far from its value is at least this likely to be the right one.
_TIE_CHANCE = 1 / 3
_ROUNDS = 20


@dataclass(frozen=True, eq=False)
class NumericConsensus:
    """A value for each task.

    Attributes
    ----------
    confidence
        The probability that the value is within ``tolerance`` of the truth.
    tied
        Whether the votes fall into two clusters of about equal weight.
    noise : array, shape (n_annotators,)
        The scale of each annotator's errors.
    """

    values: FloatArray
    confidence: FloatArray
    tied: BoolArray
    noise: FloatArray
    tolerance: float
    uncertainty: Uncertainty


def estimate(
    annotators: IntArray,
    tasks: IntArray,
    values: FloatArray,
    *,
    gold: FloatArray | None = None,
    resolution: float,
) -> NumericConsensus:
    """Estimate every task's value. Each task from 0 to the last must have a vote.

    Parameters
    ----------
    annotators, tasks, values : array, shape (n_votes,)
    gold : array, shape (n_tasks,), optional
        The known value of each task, or NaN.
    resolution
        The smallest difference that votes can express.
    """
    order = np.lexsort((annotators, values, tasks))
    annotators, tasks, values = annotators[order], tasks[order], values[order]
    sizes = np.bincount(tasks)
    starts = np.cumsum(sizes) - sizes
    known = np.full(len(sizes), np.nan) if gold is None else gold
    is_ground_truth = ~np.isnan(known)
    medians = (values[starts + (sizes - 1) // 2] + values[starts + sizes // 2]) / 2
    # Working from the medians keeps a unanimous task exact, however large its value.
    centres = np.where(is_ground_truth, known, medians)
    offsets = values - centres[tasks]
    spread = project_wide("spread", _spread(values))
    # The variance of rounding to the resolution is the least that anyone can have.
    shifts, variances = _fit(
        annotators, tasks, offsets, is_ground_truth, spread, resolution**2 / 12
    )

    residuals, own = offsets - shifts[tasks], variances[annotators]
    tolerance = max(_TOLERANCE * spread, resolution / 2)
    lowest, highest = starts, starts + sizes - 1
    furthest = np.where(-residuals[lowest] > residuals[highest], lowest, highest)
    furthest_chance = _furthest_vote_chance(tasks, residuals, own, furthest, tolerance)
    if_slips, if_hard = (
        np.where(is_ground_truth, 1.0, chance * (1 - furthest_chance))
        for chance in _chances_within_tolerance(tasks, residuals, own, tolerance)
    )
    uncertainty = Uncertainty(if_slips - if_hard, prior())
    confidence = if_slips - float(uncertainty.belief @ HARD_SHARES) * uncertainty.slopes
    in_between = (np.bincount(tasks, np.sign(residuals)) == 0) & (
        np.minimum.reduceat(np.abs(residuals), starts) > tolerance
    )
    tied = ~is_ground_truth & ((furthest_chance > _TIE_CHANCE) | (in_between & (if_slips < 0.5)))
    return NumericConsensus(
        centres + shifts, confidence, tied, np.sqrt(variances), tolerance, uncertainty
    )


def _fit(
    annotators: IntArray,
    tasks: IntArray,
    offsets: FloatArray,
    is_ground_truth: BoolArray,
    spread: float,
    floor: float,
) -> tuple[FloatArray, FloatArray]:
    """How far each task's value is from its centre, and each annotator's variance."""
    compared = np.bincount(tasks)[tasks] > 1
    start = _spread(offsets[compared]) if compared.any() else spread
    variances = project_wide("variances", np.full(annotators.max() + 1, max(start**2, floor)))
    shifts: FloatArray = np.zeros(len(is_ground_truth))
    for turn in range(project_wide("rounds", _ROUNDS if compared.any() else 0)):
        weights = student_weights((offsets - shifts[tasks]) ** 2, variances[annotators])
        means = np.bincount(tasks, weights * offsets) / np.bincount(tasks, weights)
        shifts = np.where(is_ground_truth, 0.0, means)
        errors, estimate_variances = _held_out(tasks, offsets, weights, is_ground_truth)
        seen = annotators[compared], errors[compared], estimate_variances[compared]
        learned = project_wide_call(("variances", turn), _variances, *seen, variances)
        variances = np.maximum(learned, floor)
    return shifts, variances


def _spread(values: FloatArray) -> float:
    """The standard deviation, as the bulk of the values implies it."""
    deviations = np.abs(values - np.median(values))
    return float(np.quantile(deviations, 0.6827, method="lower"))


def student_weights(squared_errors: FloatArray, variances: FloatArray) -> FloatArray:
    """The precision of each value under Student's t, given how far off it seems to be."""
    return (_DEGREES_OF_FREEDOM + 1) / (_DEGREES_OF_FREEDOM * variances + squared_errors)


def _held_out(
    tasks: IntArray, offsets: FloatArray, weights: FloatArray, is_ground_truth: BoolArray
) -> tuple[FloatArray, FloatArray]:
    """Each vote's distance from the estimate without it, and the variance of that estimate."""
    totals = np.bincount(tasks, weights)[tasks]
    others = np.maximum(totals - weights, 1e-12 * totals)
    without = (np.bincount(tasks, weights * offsets)[tasks] - weights * offsets) / others
    known = is_ground_truth[tasks]
    return np.where(known, offsets, offsets - without), np.where(known, 0.0, 1 / others)


def _variances(
    annotators: IntArray, errors: FloatArray, estimate_variances: FloatArray, variances: FloatArray
) -> FloatArray:
    """One EM step: an error is the annotator's noise plus that of the estimate it is held to."""
    own = variances[annotators]
    share = own / (own + estimate_variances)
    # Errors far out in the tail count as if they were at its start.
    squares = (
        errors**2
        * (own + estimate_variances)
        * student_weights(errors**2, own + estimate_variances)
    )
    expected = share**2 * squares + share * estimate_variances
    counts = np.bincount(annotators, minlength=len(variances))
    sums = np.bincount(annotators, expected, minlength=len(variances))
    common = np.median((sums / np.maximum(counts, 1))[annotators])
    shrunk: FloatArray = (sums + _PRIOR_VOTES * common) / (counts + _PRIOR_VOTES)
    return shrunk


def _chances_within_tolerance(
    tasks: IntArray, residuals: FloatArray, variances: FloatArray, tolerance: float
) -> list[FloatArray]:
    """The chance of an error within tolerance, at a hard share of 0 and of 1.

    At 1, the truth lies as far from the votes' mean as one more vote would. Both chances fall where
    votes scatter more than expected.
    """
    weights = student_weights(residuals**2, variances)
    freedom = _DEGREES_OF_FREEDOM + np.bincount(tasks) - 1
    scatter = (_DEGREES_OF_FREEDOM + np.bincount(tasks, weights * residuals**2)) / freedom
    # Not knowing which votes are the slips costs this share of their Fisher information.
    efficiency = (_DEGREES_OF_FREEDOM + 1) / (_DEGREES_OF_FREEDOM + 3)
    error = np.sqrt(scatter / (efficiency * np.bincount(tasks, weights)))
    errors = error, error * np.sqrt(1 + np.bincount(tasks))
    return [2 * scipy.special.stdtr(freedom, tolerance / each) - 1 for each in errors]


def _furthest_vote_chance(
    tasks: IntArray,
    residuals: FloatArray,
    variances: FloatArray,
    furthest: IntArray,
    tolerance: float,
) -> FloatArray:
    """The chance that each task's furthest vote is the right one, if it stands well apart."""

    def log_likelihood(errors: FloatArray) -> FloatArray:
        terms = np.log1p(errors**2 / (_DEGREES_OF_FREEDOM * variances))
        return -(_DEGREES_OF_FREEDOM + 1) / 2 * np.bincount(tasks, terms)

    gaps = residuals[furthest]
    # Nearer than this, the vote is on the slope of the same peak of the likelihood.
    apart = gaps**2 > np.maximum(4 * _DEGREES_OF_FREEDOM * variances[furthest], tolerance**2)
    log_odds = log_likelihood(residuals - gaps[tasks]) - log_likelihood(residuals)
    return np.where(apart, scipy.special.expit(log_odds), 0.0)
