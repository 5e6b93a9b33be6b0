"""How far each annotator's numbers lie from those of the others."""

from typing import NamedTuple

import numpy as np

from ls_misc.engine.data import NO_GOLD, FloatArray, IntArray, Votes
from ls_misc.engine.quality.intervals import ratio


class Gaps(NamedTuple):
    """Each annotator's median gap, signed and absolute, and the votes that these rest on."""

    offset: FloatArray
    distance: FloatArray
    n: IntArray


def gaps(votes: Votes, values: FloatArray) -> Gaps:
    """Compare each vote with ground truth, or else with the mean of the task's other votes."""
    own, gold = values[votes.labels], votes.gold[votes.tasks]
    totals = np.bincount(votes.tasks, own, votes.n_tasks)
    others = ratio(totals[votes.tasks] - own, votes.per_task[votes.tasks] - 1)
    gap = own - np.where(gold == NO_GOLD, others, values[gold])
    return Gaps(
        median_by(votes.annotators, gap, votes.n_annotators),
        median_by(votes.annotators, np.abs(gap), votes.n_annotators),
        np.bincount(votes.annotators[np.isfinite(gap)], minlength=votes.n_annotators),
    )


def median_by(groups: IntArray, values: FloatArray, n_groups: int) -> FloatArray:
    """Each group's median of the ``values`` that are known."""
    known = np.isfinite(values)
    groups, values = groups[known], values[known]
    ordered = values[np.lexsort((values, groups))]
    sizes = np.bincount(groups, minlength=n_groups)
    medians, seen = np.full(n_groups, np.nan), sizes > 0
    starts, sizes = (sizes.cumsum() - sizes)[seen], sizes[seen]
    medians[seen] = ordered[starts + (sizes - 1) // 2] / 2 + ordered[starts + sizes // 2] / 2
    return medians
