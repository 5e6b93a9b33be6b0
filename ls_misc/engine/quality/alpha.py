"""Krippendorff's alpha, in time linear in the votes.

Alpha is ``1 - observed / expected``: the disagreement between votes on the same task, over that
between any two votes (Krippendorff, "Computing Krippendorff's Alpha-Reliability", 2011). Tasks
with one vote take no part.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from ls_misc.engine.data import BoolArray, FloatArray, IntArray, Scale, Votes
from ls_misc.engine.fusion.comparison import Comparison, Distance

_PAIRS_SAMPLED = 2000


class Alpha(NamedTuple):
    """Alpha with its 95 % interval."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


class Disagreement(NamedTuple):
    """The sums that alpha is made of.

    Attributes
    ----------
    observed, influence : array, shape (n_tasks,)
        Each task's part in the observed sum, and how far the task moves the ``expected`` sum.
    one_slip
        What a single stray vote adds to the observed sum.
    """

    observed: FloatArray
    expected: float
    influence: FloatArray
    one_slip: float


def krippendorff_alpha(
    parts: Sequence[Votes], scale: Scale = "nominal", values: FloatArray | None = None
) -> Alpha:
    """Alpha of one set of votes, or pooled over several on the same tasks.

    Parameters
    ----------
    parts
        Several for a multiple choice, one for each option. Chance is reckoned within each.
    values : array, shape (n_classes,)
        The number that each class stands for on an interval scale. Its index if left out.
    """
    sums = [found for votes in parts if (found := _disagreement(votes, scale, values))]
    if not sums:
        return Alpha()
    return alpha_of(sums, np.any([votes.per_task > 1 for votes in parts], axis=0))


def alpha_of(sums: Sequence[Disagreement], paired: BoolArray) -> Alpha:
    """Alpha under any distance. ``paired`` tells which tasks have several votes."""
    expected = sum(part.expected for part in sums)
    gap = float(sum(part.observed.sum() for part in sums)) / expected
    if paired.sum() < 2:
        return Alpha(1 - gap)
    # The delta method, with tasks as the units that were sampled.
    influence = np.sum([part.observed - gap * part.influence for part in sums], axis=0)[paired]
    variance = len(influence) * influence.var(ddof=1) / expected**2
    slip = np.mean([part.one_slip for part in sums]) / expected
    spread = float(max(variance / gap if gap else 0, slip / 2))
    low, high = _score_interval(gap, spread, len(influence))
    return Alpha(1 - gap, min(max(1 - high, -1), 1 - gap), 1 - low)


def alpha_by_distance(compared: Comparison, distance: Distance) -> Alpha:
    """Alpha under a distance that has no closed form. Chance is taken from a sample of pairs."""
    tasks, ones = compared.tasks, np.ones(len(compared.tasks))
    sizes, partner_weight = np.bincount(tasks), compared.partner_weight(ones)
    rows = np.flatnonzero(partner_weight)
    if np.count_nonzero(sizes > 1) < 2:
        return Alpha()
    # In a shuffled row, each vote meets the next few: all others, if there are few.
    n_steps = min(len(rows) - 1, max(_PAIRS_SAMPLED // len(rows), 1))
    mixed, steps = np.random.default_rng(0).permutation(rows), range(1, n_steps + 1)
    partners = np.concatenate([np.roll(mixed, step) for step in steps])
    sampled = compared.look_up(np.tile(mixed, n_steps), partners, distance)
    to_any = sampled.reshape(n_steps, -1).mean(axis=0)
    if not (expected := float(to_any.sum())):
        return Alpha()
    apart = compared.totals(compared.distances, ones) / np.maximum(partner_weight, 1)
    shares = np.where(sizes > 1, sizes, 0) * to_any.mean()
    slip = 2 * float(np.mean(compared.distances[compared.distances > 0].tolist() or [1]))
    observed = np.bincount(tasks, apart).astype(float)
    return alpha_of([Disagreement(observed, expected, shares, slip)], sizes > 1)


def _score_interval(gap: float, dispersion: float, n_tasks: int) -> tuple[float, float]:
    """A 95 % score interval for ``gap``, which is 1 - alpha.

    Disagreements are counts, whose variance grows with their mean. So, unlike a symmetric interval,
    this one has a width even where nobody has disagreed yet.
    """
    spread = special.stdtrit(n_tasks - 1, 0.975) ** 2 * dispersion
    margin = math.sqrt(spread * gap + spread**2 / 4)
    return max(gap + spread / 2 - margin, 0), gap + spread / 2 + margin


def _disagreement(votes: Votes, scale: Scale, values: FloatArray | None) -> Disagreement | None:
    paired = votes.per_task[votes.tasks] > 1
    tasks, labels = votes.tasks[paired], votes.labels[paired]
    totals = np.bincount(labels, minlength=votes.n_classes)
    if np.count_nonzero(totals) < 2:
        return None
    n, sizes = len(labels), np.bincount(tasks, minlength=votes.n_tasks)
    if scale == "nominal":
        within, to_all = unequal_pairs(tasks, labels, sizes), (n - totals[labels]).astype(float)
    else:
        points = _positions(totals, scale, values)[labels]
        within, to_all = _squared_distances(tasks, points, sizes)
    expected = float(to_all.sum()) / (n - 1)
    influence = (2 * np.bincount(tasks, to_all, len(sizes)) - sizes * expected) / (n - 1)
    # What a single stray vote adds to the observed sum.
    one_slip = 2 * to_all.sum() / (n**2 - (totals**2).sum())
    return Disagreement(within / np.maximum(sizes - 1, 1), expected, influence, one_slip)


def _positions(totals: IntArray, scale: Scale, values: FloatArray | None) -> FloatArray:
    """The number that stands for each class on an ordinal or interval scale."""
    if scale == "ordinal":
        # The ordinal distance is the interval distance between mid-ranks.
        mid_ranks: FloatArray = totals.cumsum() - totals / 2
        return mid_ranks
    if values is None:
        return np.arange(len(totals), dtype=float)
    # Alpha does not depend on the unit, and the squares of huge numbers would overflow.
    used = np.where(totals > 0, values, 0)
    scaled: FloatArray = used / np.abs(used).max()
    return scaled


def unequal_pairs(tasks: IntArray, labels: IntArray, sizes: IntArray) -> FloatArray:
    """The ordered pairs of votes that differ, on each task."""
    width = labels.max() + 1
    cells, counts = np.unique(tasks * width + labels, return_counts=True)
    pairs: FloatArray = sizes**2.0 - np.bincount(cells // width, counts**2, len(sizes))
    return pairs


def _squared_distances(
    tasks: IntArray, points: FloatArray, sizes: IntArray
) -> tuple[FloatArray, FloatArray]:
    """The sums of squared distances: over each task's ordered pairs, and from each vote to all."""
    centred = points - points.mean()
    means = np.bincount(tasks, centred, len(sizes)) / np.maximum(sizes, 1)
    within = 2.0 * sizes * np.bincount(tasks, (centred - means[tasks]) ** 2, len(sizes))
    return within, len(points) * centred**2 + (centred**2).sum()
