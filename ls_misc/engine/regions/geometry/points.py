"""Keypoints, as ``(x, y)`` in pixels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from ls_misc.engine.data import FloatArray
from ls_misc.engine.regions.geometry.base import Geometry
from ls_misc.engine.regions.geometry.coordinates import consensus_shifts
from ls_misc.engine.regions.marks import Groups, Marks, Shapes

# The reach, in typical distances between two people's clicks on one object.
_REACH = 7.0


@dataclass(frozen=True)
class Points(Geometry):
    """A point has no size to measure a distance by, so the project's own scatter serves.

    Attributes
    ----------
    reach
        The distance at which similarity has fallen to 0.
    """

    reach: float = _REACH

    def pack(self, shapes: Sequence[Any]) -> Shapes:
        return np.array(shapes, dtype=float).reshape(-1, 2)

    def bounds(self, shapes: Shapes) -> tuple[FloatArray, FloatArray]:
        return shapes - self.reach / 2, shapes + self.reach / 2

    def similarity(self, first: Shapes, second: Shapes) -> FloatArray:
        closeness: FloatArray = 1 - np.hypot(*(first - second).T) / self.reach
        return np.maximum(closeness, 0)

    def fuse(self, groups: Groups) -> Shapes:
        anchors = groups.shapes[groups.anchors]
        offsets = groups.shapes - anchors[groups.objects]
        return anchors + consensus_shifts(groups, offsets, np.ones_like(anchors))

    def fitted(self, marks: Marks) -> Points:
        gaps = _mutual_gaps(marks)
        scatter = max(float(np.median(gaps)), 1.0) if len(gaps) else 1.0
        # In coarse steps, so that a new vote seldom changes how the other scenes are matched.
        return Points(_REACH * 2 ** (round(2 * np.log2(scatter)) / 2))


def _mutual_gaps(marks: Marks) -> FloatArray:
    """The distances between clicks of one scene that are each other's nearest, in two views."""
    if len(marks.views) < 2:
        return np.zeros(0)
    scenes = marks.scenes[marks.views]
    order = np.lexsort((*marks.shapes.T, scenes))
    scenes, views, points = scenes[order], marks.views[order], marks.shapes[order]
    # A third axis keeps the scenes apart in one tree.
    spaced = np.column_stack([points, scenes * (2 * np.ptp(points) + 1)])
    gaps, found = scipy.spatial.KDTree(spaced).query(spaced, k=2)
    rows = np.arange(len(points))
    nearest = np.where(found[:, 0] == rows, found[:, 1], found[:, 0])
    mutual = (nearest[nearest] == rows) & (scenes[nearest] == scenes) & (views[nearest] != views)
    # Equal clicks are copies of one prediction, and say nothing about anyone's hand.
    distances: FloatArray = gaps[mutual & (gaps[:, 1] > 0), 1]
    return distances
