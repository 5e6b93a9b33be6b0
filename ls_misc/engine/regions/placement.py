"""How well the marks on each object agree about its shape, and whose shapes to trust."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.project_wide import project_wide
from ls_misc.engine.regions.geometry.base import Geometry
from ls_misc.engine.regions.marks import Shapes
from ls_misc.engine.regions.runs import best, ranges

# Each annotator starts as loose as the project, with the weight of this many marks.
_PRIOR_MARKS = 10.0
_MOST_LOG_ODDS = 30.0


@dataclass(frozen=True, eq=False)
class Placement:
    """Where the marks put each object.

    Attributes
    ----------
    weights : array, shape (n_marks,)
        About 1, and larger for annotators who draw closer to the others.
    anchors : array, shape (n_objects,)
        The gold mark, or else the one with the most support from the others.
    support : array, shape (n_objects,)
        The weight of the marks that agree with the anchor.
    placed : array, shape (n_objects,)
        The chance that the anchor is within the geometry's tolerance of the truth.
    """

    weights: FloatArray
    anchors: IntArray
    support: FloatArray
    placed: FloatArray


def place(
    geometry: Geometry,
    objects: IntArray,
    shapes: Shapes,
    *,
    is_new: BoolArray,
    annotators: IntArray,
    is_ground_truth: BoolArray,
    expected: FloatArray | float = 0.0,
) -> Placement:
    """Compare the marks within each object.

    They are sorted by object and then by shape, and ``is_new`` tells the first of equal ones.
    The chance with which each shape is ``expected`` supports it as that share of one mark would.
    """
    # Equal marks are compared once, so a thousand people who mark one word cost no more than one.
    variants, owners = np.cumsum(is_new) - 1, objects[is_new]
    rows = np.arange(len(owners))
    first, second = ranges(rows + 1, np.cumsum(np.bincount(owners))[owners] - rows - 1)
    similarity = geometry.compare(shapes[is_new], first, second)
    agree = similarity >= geometry.tolerance

    def alike_weight(weights: FloatArray, likeness: FloatArray | BoolArray) -> FloatArray:
        """For each mark, the weights of its object's marks, summed by their likeness to it."""
        own = np.bincount(variants, weights)
        later = np.bincount(first, own[second] * likeness, len(own))
        earlier = np.bincount(second, own[first] * likeness, len(own))
        total: FloatArray = (own + later + earlier)[variants]
        return total

    ones, others = np.ones(len(objects)), np.bincount(objects)[objects] - 1
    compared, likeness = others > 0, (agree + similarity) / 2
    looseness, disagreement = (
        (others + 1 - alike_weight(ones, each)) / np.maximum(others, 1)
        for each in (likeness, agree)
    )
    common = (looseness.sum() + 0.1) / (compared.sum() + 1)
    tightness = (np.bincount(annotators, compared) + _PRIOR_MARKS) / (
        np.bincount(annotators, looseness) / common + _PRIOR_MARKS
    )
    weights = project_wide("tightness", tightness)[annotators]
    centrality = (alike_weight(weights, likeness) + expected).round(9)
    anchors = best(objects, np.where(is_ground_truth, np.inf, centrality))

    # Two marks agree if both are right, which gives the chance that one is off. The odds of a shape
    # grow by its inverse with each mark that supports it, from 1 for a shape that nobody drew.
    agreement = ((compared - disagreement).sum() + 1) / (compared.sum() + 1.1)
    support = alike_weight(weights, agree) + expected
    log_odds = -np.log1p(-np.sqrt(project_wide("agreement", agreement))) * support
    # Relative to the anchor's, and limited, since a crowd's odds would overflow.
    odds = np.exp(np.minimum(log_odds - log_odds[anchors][objects], _MOST_LOG_ODDS))
    shares = (weights + expected * is_new) / support
    total = np.bincount(objects, odds * shares) + np.exp(-log_odds[anchors])
    placed = np.minimum(1 / total, 1)
    return Placement(weights, anchors, support[anchors], placed)
