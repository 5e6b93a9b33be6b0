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
from scipy.special import stdtr

from ls_misc.engine.data import BoolArray, FloatArray, IntArray

_DEGREES_OF_FREEDOM = 4.0
# Each annotator's scale starts from the common one, with the weight of this many votes.
_PRIOR_VOTES = 5.0
# An estimate counts as right within this share of the standard deviation of all votes.
_TOLERANCE = 0.25
_ROUNDS = 20


@dataclass(frozen=True, eq=False)
class Estimate:
    """A value for each task.

    Attributes
    ----------
    confidence
        The probability that the value is within ``tolerance`` of the truth.
    tied
        Whether the votes fall into two camps of equal weight, with the value near neither.
    noise : array, shape (n_annotators,)
        The scale of each annotator's errors.
    """

    values: FloatArray
    confidence: FloatArray
    tied: BoolArray
    noise: FloatArray
    tolerance: float


def estimate(
    annotators: IntArray,
    tasks: IntArray,
    values: FloatArray,
    *,
    gold: FloatArray | None = None,
    resolution: float,
) -> Estimate:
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
    medians = (values[starts + (sizes - 1) // 2] + values[starts + sizes // 2]) / 2
    # Working from the medians keeps a unanimous task exact, however large its value.
    centres = np.where(np.isnan(known), medians, known)
    offsets, is_gold = values - centres[tasks], ~np.isnan(known)

    spread = _spread(values)
    floor = resolution**2 / 12  # The variance of rounding to the resolution.
    compared = sizes[tasks] > 1
    start = _spread(offsets[compared]) if compared.any() else spread
    variances = np.full(annotators.max() + 1, max(start**2, floor))
    shifts: FloatArray = np.zeros(len(sizes))
    for _ in range(_ROUNDS):
        weights = _weights(offsets - shifts[tasks], variances[annotators])
        totals = np.bincount(tasks, weights)
        shifts = np.where(is_gold, 0.0, np.bincount(tasks, weights * offsets) / totals)
        if compared.any():
            errors, doubts = _held_out(tasks, offsets, weights, is_gold)
            variances = _variances(
                annotators[compared], errors[compared], doubts[compared], variances, floor
            )

    residuals = offsets - shifts[tasks]
    tolerance = max(_TOLERANCE * spread, resolution / 2)
    confidence = _confidence(tasks, residuals, variances[annotators], tolerance)
    balance = np.bincount(tasks, np.sign(residuals) / variances[annotators])
    nearest = np.minimum.reduceat(np.abs(residuals), starts)
    tied = (np.abs(balance) <= 1e-6 * totals) & (nearest >= tolerance)
    confidence = np.where(is_gold, 1.0, confidence)
    return Estimate(centres + shifts, confidence, tied, np.sqrt(variances), tolerance)


def _spread(values: FloatArray) -> float:
    """The standard deviation, as the bulk of the values implies it."""
    deviations = np.abs(values - np.median(values))
    return float(np.quantile(deviations, 0.6827, method="lower"))


def _weights(residuals: FloatArray, variances: FloatArray) -> FloatArray:
    """The precision of each vote under Student's t, given how far off it seems to be."""
    return (_DEGREES_OF_FREEDOM + 1) / (_DEGREES_OF_FREEDOM * variances + residuals**2)


def _held_out(
    tasks: IntArray, offsets: FloatArray, weights: FloatArray, is_gold: BoolArray
) -> tuple[FloatArray, FloatArray]:
    """Each vote's distance from the estimate without it, and the variance of that estimate."""
    totals = np.bincount(tasks, weights)[tasks]
    others = np.maximum(totals - weights, 1e-12 * totals)
    without = (np.bincount(tasks, weights * offsets)[tasks] - weights * offsets) / others
    known = is_gold[tasks]
    return np.where(known, offsets, offsets - without), np.where(known, 0.0, 1 / others)


def _variances(
    annotators: IntArray,
    errors: FloatArray,
    doubts: FloatArray,
    variances: FloatArray,
    floor: float,
) -> FloatArray:
    """One EM step: an error is the annotator's noise plus that of the estimate it is held to."""
    own = variances[annotators]
    share = own / (own + doubts)
    # Errors far out in the tail count as if they were at its start.
    squares = errors**2 * (own + doubts) * _weights(errors, own + doubts)
    expected = share**2 * squares + share * doubts
    counts = np.bincount(annotators, minlength=len(variances))
    sums = np.bincount(annotators, expected, minlength=len(variances))
    common = np.median((sums / np.maximum(counts, 1))[annotators])
    shrunk: FloatArray = (sums + _PRIOR_VOTES * common) / (counts + _PRIOR_VOTES)
    return np.maximum(shrunk, floor)


def _confidence(
    tasks: IntArray, residuals: FloatArray, variances: FloatArray, tolerance: float
) -> FloatArray:
    """From the standard error, widened on tasks whose votes scatter more than expected."""
    weights = _weights(residuals, variances)
    freedom = _DEGREES_OF_FREEDOM + np.bincount(tasks) - 1
    scatter = (_DEGREES_OF_FREEDOM + np.bincount(tasks, weights * residuals**2)) / freedom
    error = np.sqrt(scatter / np.bincount(tasks, weights))
    confidence: FloatArray = 2 * stdtr(freedom, tolerance / error) - 1
    return confidence
