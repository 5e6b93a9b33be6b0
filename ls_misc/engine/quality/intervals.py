"""Figures with a 95 % interval."""

from typing import NamedTuple

import numpy as np
import scipy

from ls_misc.engine.data import BoolArray, FloatArray, IntArray

Z_95 = 1.959964


class Estimates(NamedTuple):
    """A figure for each of several groups, its interval, and the votes that it rests on."""

    value: FloatArray
    low: FloatArray
    high: FloatArray
    n: IntArray

    @property
    def with_interval(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """``(value, low, high)``."""
        return self.value, self.low, self.high


def ratio(top: FloatArray | IntArray, bottom: FloatArray | IntArray) -> FloatArray:
    """``top / bottom``, and NaN where ``bottom`` is not positive."""
    result = np.full(np.broadcast_shapes(top.shape, bottom.shape), np.nan)
    np.divide(top, bottom, out=result, where=bottom > 0)
    return result


def share(hits: FloatArray | IntArray, n: FloatArray | IntArray) -> Estimates:
    """``hits / n`` with Wilson's score interval, which keeps its coverage near 0 and 1."""
    value = ratio(hits, n).clip(0, 1)
    centre = (hits + Z_95**2 / 2) / (n + Z_95**2)
    margin = Z_95 * np.sqrt(n * value * (1 - value) + Z_95**2 / 4) / (n + Z_95**2)
    low, high = (centre - margin).clip(0, 1), (centre + margin).clip(0, 1)
    return Estimates(value, low, high, n.astype(np.int64))


def mean_by(groups: IntArray, scores: FloatArray, n_groups: int) -> Estimates:
    """Each group's mean of ``scores``, which lie between 0 and 1."""
    return share(np.bincount(groups, scores, n_groups), np.bincount(groups, minlength=n_groups))


def share_by_task(
    groups: IntArray,
    tasks: IntArray,
    hits: FloatArray | IntArray | BoolArray,
    trials: FloatArray | IntArray,
    n_groups: int,
) -> Estimates:
    """Each group's ``hits / trials``, where the trials on one task tend to go the same way.

    Wilson's interval is taken at the number of independent trials that would vary as much as the
    tasks do, and at fewer where there are few tasks to tell by (Korn and Graubard, 1998).
    """
    width = tasks.max(initial=0) + 1
    cells, inverse = np.unique(groups * width + tasks, return_inverse=True)
    owners, task_hits, task_trials = (
        cells // width,
        np.bincount(inverse, hits),
        np.bincount(inverse, trials),
    )
    n, n_tasks = (np.bincount(owners, each, n_groups) for each in (task_trials, task_trials > 0))
    value = ratio(np.bincount(owners, task_hits, n_groups), n).clip(0, 1)
    squares = np.bincount(owners, (task_hits - value[owners] * task_trials) ** 2, n_groups)
    effective_n = np.fmin(ratio(value * (1 - value) * n**2 * (n_tasks - 1), squares * n_tasks), n)
    effective_n = np.where((value > 0) & (value < 1), effective_n, n_tasks)
    effective_n *= (Z_95 / scipy.special.stdtrit(np.maximum(n_tasks - 1, 1), 0.975)) ** 2
    found, known = share(value * effective_n, effective_n), n_tasks > 1
    low, high = np.where(known, found.low, 0.0), np.where(known, found.high, 1.0)
    return Estimates(value, low, high, n.astype(np.int64))
