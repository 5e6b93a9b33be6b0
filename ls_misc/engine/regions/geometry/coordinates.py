"""The consensus on coordinates: a robust mean that allows for each annotator's bias.

A coordinate is the true one plus the annotator's bias plus noise, which follows Student's t with a
scale for each annotator. The three are fitted in turn. As for numbers, a mark is measured against
the estimate from the other marks, or whoever is trusted most would look better every round.
"""

from __future__ import annotations

import numpy as np

from ls_misc.engine.data import FloatArray
from ls_misc.engine.numeric import student_weights
from ls_misc.engine.project_wide import project_wide, require
from ls_misc.engine.regions.marks import Groups
from ls_misc.engine.regions.runs import sums

# Each annotator starts with no bias and the common scale, with the weight of this many marks.
_PRIOR_MARKS = 5.0
_ROUNDS = 10
# A gold mark outweighs the others by this much.
_GOLD_WEIGHT = 1e6


def consensus_shifts(groups: Groups, offsets: FloatArray, sizes: FloatArray) -> FloatArray:
    """How far each object's coordinates are from its anchor's.

    A coordinate on which all of an object's marks agree, as at the edge of an image, stays put.

    Parameters
    ----------
    offsets : array, shape (n_marks, n_coordinates)
        From the anchor of the mark's object.
    sizes : array, shape (n_objects, n_coordinates) or (n_objects, 1)
        Errors grow with the square root of these.
    """
    units = np.sqrt(np.where(sizes > 0, sizes, 1.0))
    values = np.ascontiguousarray((offsets / units[groups.objects]).T)
    disputed = np.logical_or.reduceat(offsets != 0, groups.starts)
    return np.where(disputed, units * _centres(groups, values).T, 0.0)


def _centres(groups: Groups, values: FloatArray) -> FloatArray:
    """Each object's fitted coordinates, with the annotators' biases taken out.

    ``values`` has the shape ``(n_coordinates, n_marks)``, and the result ``(n_coordinates,
    n_objects)``.
    """
    objects, annotators, human = groups.objects, groups.annotators, ~groups.is_ground_truth
    n_annotators = project_wide("drawers", annotators.max() + 1)
    require(annotators.max() < n_annotators, "an annotator's bias is unknown")
    counts = np.bincount(annotators, human, n_annotators)
    centres = sums(objects, values, groups.weights) / np.bincount(objects, groups.weights)
    residuals = values - centres.take(objects, axis=1)
    floor = 1e-9 * _squares(residuals).mean() + 1e-30
    variances: FloatArray = np.full(
        n_annotators, project_wide("noise", _squares(residuals).mean() + floor)
    )
    biases: FloatArray = np.zeros((len(values), n_annotators))
    for turn in range(_ROUNDS):
        own = variances[annotators]
        weights = student_weights(_squares(residuals), own)
        weights[groups.is_ground_truth] *= _GOLD_WEIGHT
        totals = np.bincount(objects, weights)
        steps = sums(objects, residuals, weights) / totals
        centres += steps
        residuals -= steps.take(objects, axis=1)

        # The estimate without a mark has this variance, and lies this many residuals away.
        estimate_variances = 1 / np.maximum(totals[objects] - weights, 1e-12 * weights)
        stretch = totals[objects] * estimate_variances
        squares, share = _squares(residuals) * stretch**2, own / (own + estimate_variances)
        trust = (
            student_weights(squares, own + estimate_variances) * (own + estimate_variances) * human
        )
        pulls = sums(annotators, residuals, trust * share * stretch, n=n_annotators)
        steps = pulls - _PRIOR_MARKS * biases
        steps /= np.bincount(annotators, trust, n_annotators) + _PRIOR_MARKS
        steps = project_wide(("bias", turn), steps)
        biases += steps
        residuals -= steps.take(annotators, axis=1) * human
        spread = np.bincount(
            annotators, share * (share * squares * trust + estimate_variances * human), n_annotators
        )
        common = spread.sum() / counts.sum() + floor
        shrunk = (spread + _PRIOR_MARKS * common) / (counts + _PRIOR_MARKS)
        variances = project_wide(("noise", turn), shrunk)
    return centres


def _squares(errors: FloatArray) -> FloatArray:
    """Each mark's mean squared error over the coordinates."""
    squares: FloatArray = np.einsum("ij,ij->j", errors, errors) / len(errors)
    return squares
