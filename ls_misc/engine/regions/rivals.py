"""Find objects that compete for the same stretch of text or time."""

from __future__ import annotations

import numpy as np

from ls_misc.engine.data import FloatArray, IntArray
from ls_misc.engine.regions.existence import Rivals
from ls_misc.engine.regions.geometry.base import Geometry
from ls_misc.engine.regions.marks import Marks, Shapes
from ls_misc.engine.regions.neighbours import meeting


def find_rivals(
    geometry: Geometry, marks: Marks, objects: IntArray, anchors: IntArray, support: FloatArray
) -> Rivals | None:
    """The pairs of objects that overlap although nobody drew the two overlapping.

    Such objects are alternative boundaries of one region. If somebody did draw both, they are
    nested on purpose.
    """
    if geometry.rivalry is None:
        return None
    scenes, n = marks.scenes[marks.views[anchors]], len(anchors)
    first, second = _overlapping(geometry, scenes, marks.shapes[anchors], geometry.rivalry)
    drawn = objects[np.array(_overlapping(geometry, marks.views, marks.shapes, geometry.rivalry))]
    is_nested = np.isin(first * n + second, drawn.min(axis=0) * n + drawn.max(axis=0))
    return Rivals(first[~is_nested], second[~is_nested], support)


def _overlapping(
    geometry: Geometry, groups: IntArray, shapes: Shapes, share: float
) -> tuple[IntArray, IntArray]:
    """The pairs in one group that have more than ``share`` of the smaller in common."""
    low, high = geometry.bounds(shapes)
    first, second = meeting(groups, low, high)
    shared = np.minimum(high[first], high[second]) - np.maximum(low[first], low[second])
    sizes = (high - low).prod(axis=1)
    deep = shared.prod(axis=1) > share * np.minimum(sizes[first], sizes[second])
    return first[deep], second[deep]
