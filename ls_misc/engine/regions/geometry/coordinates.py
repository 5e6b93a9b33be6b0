"""The consensus on coordinates: a robust mean that allows for each annotator's habits.

A coordinate is the true one plus the annotator's bias plus noise, which follows Student's t with a
scale for each annotator. Starting from the weighted median, the three are fitted in turn. As for
numbers, a mark is measured against the estimate from the other marks.
"""

from __future__ import annotations

import numpy as np

from ls_misc.engine.data import FloatArray, IntArray
from ls_misc.engine.regions.marks import Groups

_DEGREES_OF_FREEDOM = 8.0
# Each annotator starts with no bias and the common scale, with the weight of this many marks.
_PRIOR_MARKS = 5.0
_ROUNDS = 10


def consensus_shifts(groups: Groups, offsets: FloatArray, units: FloatArray) -> FloatArray:
    """How far each object's coordinates are from its anchor's.

    Parameters
    ----------
    offsets : array, shape (n_marks, n_coordinates)
        From the anchor of the mark's object.
    units : array, shape (n_objects, n_coordinates)
        The lengths that errors are in proportion to.
    """
    units = np.where(units > 0, units, 1.0)
    columns = zip(offsets.T, units.T, strict=True)
    return np.column_stack([unit * _fit(groups, x / unit[groups.objects]) for x, unit in columns])


def weighted_medians(groups: Groups, values: FloatArray) -> FloatArray:
    """Each object's weighted median. Where the weights balance, it lies between two values."""
    if not values.any():
        return np.zeros(len(groups.sizes))
    order = np.lexsort((values, groups.objects))
    shares = (groups.weights / np.bincount(groups.objects, groups.weights)[groups.objects])[order]
    reached, halves = np.cumsum(shares), np.arange(len(groups.sizes)) + 0.5
    low, high = (values[order[np.searchsorted(reached, halves + by)]] for by in (-1e-6, 1e-6))
    return (low + high) / 2


def _fit(groups: Groups, values: FloatArray) -> FloatArray:
    objects, annotators = groups.objects, groups.annotators
    centres = weighted_medians(groups, values)
    errors = values - centres[objects]
    if not errors.any():
        return centres
    common = (1.4826 * np.median(np.abs(errors[errors != 0]))) ** 2
    variances = np.full(annotators.max() + 1, common)
    biases = np.zeros(len(variances))
    compared = (groups.sizes[objects] > 1) & ~groups.is_gold
    for _ in range(_ROUNDS):
        own, unbiased = variances[annotators], values - biases[annotators] * ~groups.is_gold
        weights = _weights(unbiased - centres[objects], own)
        weights[groups.is_gold] = 1e6 / common
        totals, sums = np.bincount(objects, weights), np.bincount(objects, weights * unbiased)
        centres = sums / totals
        doubts = 1 / np.maximum(totals[objects] - weights, 1e-12 * weights)
        errors = unbiased - (sums[objects] - weights * unbiased) * doubts
        trust = _weights(errors, own + doubts) * compared
        share = own / (own + doubts)
        biases = _shrunk(annotators, biases[annotators] + share * errors, trust * (own + doubts), 0)
        squares = share**2 * errors**2 * trust * (own + doubts) + share * doubts
        variances = _shrunk(annotators, squares, compared * 1.0, common)
    return centres


def _weights(errors: FloatArray, variances: FloatArray) -> FloatArray:
    return (_DEGREES_OF_FREEDOM + 1) / (_DEGREES_OF_FREEDOM * variances + errors**2)


def _shrunk(
    annotators: IntArray, values: FloatArray, weights: FloatArray, prior: float
) -> FloatArray:
    sums = np.bincount(annotators, weights * values) + _PRIOR_MARKS * prior
    return sums / (np.bincount(annotators, weights) + _PRIOR_MARKS)
