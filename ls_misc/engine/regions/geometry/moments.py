"""Stretches of time, some of which are instants."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ls_misc.engine.data import FloatArray, IntArray
from ls_misc.engine.regions.geometry.intervals import Intervals
from ls_misc.engine.regions.marks import Marks, Shapes

# The reach, in typical distances between two people's clicks on one event.
_REACH = 6.0


@dataclass(frozen=True)
class Moments(Intervals):
    """Intervals, and instants whose distances are measured against how far clicks scatter.

    Instants match only instants, and their consensus is the most central one, which lies on a
    sample of the series.

    Attributes
    ----------
    reach
        The distance at which the similarity of two instants has fallen to 0.
    """

    reach: float = 0.0

    def bounds(self, shapes: Shapes) -> tuple[FloatArray, FloatArray]:
        low, high = super().bounds(shapes)
        margin = (low == high) * self.reach / 2
        return low - margin, high + margin

    def similarity(self, first: Shapes, second: Shapes) -> FloatArray:
        overlap = super().similarity(first, second)
        if not self.reach:
            return overlap
        instants = (first[:, 0] == first[:, 1]) & (second[:, 0] == second[:, 1])
        closeness = np.maximum(1 - np.abs(first[:, 0] - second[:, 0]) / self.reach, 0)
        return np.where(instants, closeness, overlap)

    def fitted(self, marks: Marks) -> Moments:
        instants = marks.shapes[:, 0] == marks.shapes[:, 1]
        times, views = marks.shapes[instants, 0], marks.views[instants]
        between, own = _gaps(times, marks.scenes[views]), _gaps(times, views)
        if not len(between):
            return Moments()
        # What one person marks as two events must not pass for one. That also bounds the reach
        # where everybody clicks the very same samples, and the only gaps are between events.
        reach = min(_REACH * np.median(between), np.median(own) / 2 if len(own) else np.inf)
        # In coarse steps, so that a new vote seldom changes how the other scenes are matched.
        return Moments(float(2 ** (np.round(2 * np.log2(reach)) / 2)))


def _gaps(times: FloatArray, groups: IntArray) -> FloatArray:
    """The distances between different times of one group that are each other's nearest."""
    groups, times = np.unique(np.column_stack([groups, times]), axis=0).T
    gaps = np.pad(np.where(np.diff(groups), np.inf, np.diff(times)), 1, constant_values=np.inf)
    inner = gaps[1:-1]
    mutual: FloatArray = inner[np.isfinite(inner) & (inner <= gaps[:-2]) & (inner <= gaps[2:])]
    return mutual
