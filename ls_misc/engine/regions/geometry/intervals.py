"""Stretches of time, as ``(start, end)``."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any, ClassVar

import numpy as np

from ls_misc.engine.data import FloatArray
from ls_misc.engine.regions.geometry.base import Geometry, overlap_share
from ls_misc.engine.regions.geometry.coordinates import consensus_shifts
from ls_misc.engine.regions.marks import Groups, Shapes


class Intervals(Geometry):
    """Intervals are compared by IoU. An instant, whose ends are equal, matches only itself."""

    rivalry: ClassVar[float] = 0.5
    size_hides = False

    def pack(self, shapes: Sequence[Any]) -> Shapes:
        return np.fromiter(chain.from_iterable(shapes), float).reshape(-1, 2)

    def bounds(self, shapes: Shapes) -> tuple[FloatArray, FloatArray]:
        return shapes[:, :1], shapes[:, 1:]

    def similarity(self, first: Shapes, second: Shapes) -> FloatArray:
        (start, end), (other_start, other_end) = first.T, second.T
        shared = np.maximum(np.minimum(end, other_end) - np.maximum(start, other_start), 0)
        share = overlap_share(shared, end - start, other_end - other_start)
        return np.where((start == other_start) & (end == other_end), 1.0, share)

    def fuse(self, groups: Groups) -> Shapes:
        anchors = groups.shapes[groups.anchors]
        offsets = groups.shapes - anchors[groups.objects]
        fused = anchors + consensus_shifts(groups, offsets, np.diff(anchors))
        # Taking out a bias must neither reverse an interval nor give an instant a length.
        return np.where((np.diff(fused) > 0) & (np.diff(anchors) > 0), fused, anchors)
