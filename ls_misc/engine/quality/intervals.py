"""Figures with a 95 % interval."""

from typing import NamedTuple

import numpy as np

from ls_misc.engine.data import FloatArray, IntArray

Z_95 = 1.959964


class Estimates(NamedTuple):
    """A figure for each of several groups, its interval, and the votes that it rests on."""

    value: FloatArray
    low: FloatArray
    high: FloatArray
    n: IntArray


def ratio(top: FloatArray | IntArray, bottom: FloatArray | IntArray) -> FloatArray:
    """``top / bottom``, and NaN where ``bottom`` is not positive."""
    result = np.full(np.broadcast_shapes(top.shape, bottom.shape), np.nan)
    np.divide(top, bottom, out=result, where=bottom > 0)
    return result


def share(hits: FloatArray | IntArray, n: IntArray) -> Estimates:
    """``hits / n`` with Wilson's score interval, which stays honest near 0 and 1."""
    value = ratio(hits, n).clip(0, 1)
    centre = (hits + Z_95**2 / 2) / (n + Z_95**2)
    margin = Z_95 * np.sqrt(n * value * (1 - value) + Z_95**2 / 4) / (n + Z_95**2)
    return Estimates(value, (centre - margin).clip(0, 1), (centre + margin).clip(0, 1), n)


def mean_by(groups: IntArray, scores: FloatArray, n_groups: int) -> Estimates:
    """Each group's mean of ``scores``, which lie between 0 and 1."""
    return share(np.bincount(groups, scores, n_groups), np.bincount(groups, minlength=n_groups))
