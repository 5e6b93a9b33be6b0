"""Who rates higher or lower than the others.

A vote is its task's value, plus its annotator's bias, plus noise. The task's value cancels in the
difference of two votes, so the biases are fitted to those differences by least squares. That leaves
their zero open. It is put at the median annotator, so that one generous rater does not make all
the others look harsh.
"""

from typing import NamedTuple

import numpy as np
import scipy

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.fusion.comparison import pairs_within
from ls_misc.engine.quality.accuracy import MIN_JUDGED
from ls_misc.engine.quality.intervals import ratio
from ls_misc.engine.quality.numeric import median_by

# A bias is named if it is this many standard errors, and at least these shares of a step of the
# scale and of the usual spread between two votes.
_Z, _LEAST_STEPS, _LEAST_SPREADS = 3.5, 1 / 4, 1 / 3
# Somebody whose votes vary this many times as much as the others' is careless rather than biased.
_CARELESS = 2.0
# A difference this many times a large one is a slip of the keys.
_OUTLIER, _LARGE = 5.0, 0.95
_RIDGE = 1e-6
# On a scale, two votes that differ are at most this share as far apart as chance would put them.
_NEARER = 0.95


class Biases(NamedTuple):
    """Each annotator's bias, NaN where votes are too few, and whether it is clear enough to name.

    ``is_duel`` marks those who are compared with one other only, so that either may be off.
    """

    value: FloatArray
    is_clear: BoolArray
    is_duel: BoolArray


def biases(
    annotators: IntArray, tasks: IntArray, values: FloatArray, n_annotators: int, step: float
) -> Biases:
    """``tasks`` is sorted. ``step`` is the distance between two classes, or 0 for numbers."""
    left, right = pairs_within(tasks)
    # Each pair is listed from both sides.
    rows, partners = np.r_[left, right], np.r_[right, left]
    gaps = values[rows] - values[partners]
    usable = ~_is_outlier(annotators[rows], annotators[partners], gaps, n_annotators)
    rows, partners, gaps = rows[usable], partners[usable], gaps[usable]
    own, other = annotators[rows], annotators[partners]

    links = scipy.sparse.csr_array((np.ones(len(own)), (own, other)), (n_annotators,) * 2)
    n_pairs = np.bincount(own, minlength=n_annotators)
    laplacian = scipy.sparse.diags_array(n_pairs + _RIDGE) - links
    totals = np.bincount(own, gaps, n_annotators).astype(float)
    effects, _ = scipy.sparse.linalg.cg(laplacian, totals, rtol=1e-9)

    n_votes = np.bincount(annotators[np.unique(rows)], minlength=n_annotators)
    known = np.where(n_votes >= MIN_JUDGED, effects, np.nan)
    n_teams, teams = scipy.sparse.csgraph.connected_components(links)
    is_duel = np.bincount(teams, np.isfinite(known))[teams] == 2
    # The median of two lies halfway between them.
    bias = (known - median_by(teams, known, n_teams)[teams]) * np.where(is_duel, 2, 1)

    squares = np.bincount(own, (gaps - effects[own] + effects[other]) ** 2, n_annotators)
    variance = ratio(squares, n_pairs)
    among_others = ratio(squares.sum() - 2 * squares, n_pairs.sum() - 2 * n_pairs).clip(0)
    usual, size = np.where(np.isnan(among_others), variance, among_others), np.abs(bias)
    # A bias of part of a step moves some votes and not others, which is no carelessness.
    is_careful = variance <= _CARELESS * usual + np.maximum(step, size) ** 2 / 4
    is_large = size > np.maximum(_LEAST_STEPS * step, _LEAST_SPREADS * np.sqrt(usual))
    is_sure = size > _Z * np.sqrt(ratio(np.maximum(variance, usual), n_votes))
    # Of two, it is enough to name the higher.
    is_clear = is_careful & is_large & is_sure & ~(is_duel & (bias < 0))
    return Biases(bias, is_clear, is_duel)


def acts_as_scale(tasks: IntArray, values: FloatArray) -> bool:
    """Whether votes that differ tend to be near each other, unlike numbered classes."""
    left, right = pairs_within(tasks)
    gaps = np.abs(values[left] - values[right])
    if not gaps.any():
        return True
    levels, counts = np.unique(values, return_counts=True)
    apart = np.abs(levels[:, None] - levels)
    by_chance = np.average(apart, weights=np.outer(counts, counts) * (apart > 0))
    return bool(gaps[gaps > 0].mean() < _NEARER * by_chance)


def _is_outlier(own: IntArray, other: IntArray, gaps: FloatArray, n_annotators: int) -> BoolArray:
    """Which gaps are far beyond both the team's large ones and either annotator's usual one."""
    sizes = np.abs(gaps)
    if not sizes.any():
        return np.zeros(len(gaps), bool)
    usual = median_by(own, sizes, n_annotators)
    large = max(np.quantile(sizes, _LARGE), sizes[sizes > 0].min())
    found: BoolArray = sizes > _OUTLIER * np.maximum(large, np.maximum(usual[own], usual[other]))
    return found
