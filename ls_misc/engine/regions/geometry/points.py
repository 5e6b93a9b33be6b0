"""Keypoints, as ``(x, y)`` in pixels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from ls_misc.engine.data import FloatArray
from ls_misc.engine.regions.geometry.base import Geometry
from ls_misc.engine.regions.geometry.coordinates import consensus_shifts
from ls_misc.engine.regions.marks import Groups, Marks, Shapes
from ls_misc.engine.regions.runs import is_first, places

# Similarity falls to 0 at this many times the scatter.
_REACH = 4.5
# In pixels, for a project with too few clicks to tell.
_USUAL_SCATTER = 4.0
_ENOUGH_CLICKS = 20_000


@dataclass(frozen=True)
class Points(Geometry):
    """Points have no size, so their distances are measured against how far clicks scatter.

    Attributes
    ----------
    scatter
        The typical distance between two people's clicks on one object. Learned if left out.
    """

    scatter: float | None = None

    @property
    def reach(self) -> float:
        return _REACH * (self.scatter or _USUAL_SCATTER)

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
        if self.scatter is not None:
            return self
        gaps = _mutual_gaps(marks)
        # Equal clicks are copies of one prediction, and say nothing about anyone's precision.
        gaps = np.append(np.where(gaps > 0, gaps, _USUAL_SCATTER), [_USUAL_SCATTER] * 2)
        # In coarse steps, so that a new vote seldom changes how the other scenes are matched.
        return Points(2 ** (round(2 * math.log2(max(float(np.median(gaps)), 1.0))) / 2))


def _mutual_gaps(marks: Marks) -> FloatArray:
    """The distances between clicks that are each other's nearest, in pairs of views of a scene."""
    rows = np.flatnonzero(marks.n_views[marks.scenes[marks.views]] > 1)
    if not len(rows):
        return np.zeros(0)
    scenes = marks.scenes[marks.views[rows]]
    rows = rows[scenes <= scenes[:_ENOUGH_CLICKS][-1]]
    views, clicks = marks.views[rows], marks.shapes[rows]
    # Views pair off in an order that their clicks give, and the annotators' numbers do not.
    digests = np.bincount(views, (clicks @ [997, 991]).round(), len(marks.scenes))
    turns = np.argsort(np.lexsort((digests, digests % 101, marks.scenes)))[views]
    sides = places(is_first(marks.scenes)) % 2
    # A third axis keeps the pairs of views apart in one tree.
    span = 2 * np.ptp(clicks) + 1
    spaced = np.column_stack([clicks, np.cumsum(1 - sides)[turns] * span])
    ours, theirs = (np.unique(spaced[sides[turns] == side], axis=0) for side in (0, 1))
    if not len(ours) or not len(theirs):
        return np.zeros(0)
    gaps, nearest = scipy.spatial.KDTree(theirs).query(ours)
    back = scipy.spatial.KDTree(ours).query(theirs)[1]
    mutual: FloatArray = gaps[(back[nearest] == np.arange(len(ours))) & (gaps < span)]
    return mutual
