"""Outlines as the editor can hold them: one ring, with no holes, that never crosses itself."""

from __future__ import annotations

import numpy as np
import shapely
from shapely import Polygon

_SIDES_AT_ONCE = 32


def crosses_more_than(polygon: Polygon, limit: int) -> bool:
    """Whether the outline meets itself more often than this. It stops counting once it knows."""
    points = shapely.get_coordinates(polygon)
    ends = np.stack([points[:-1], points[1:]], axis=1)
    sides = shapely.linestrings(ends[(ends[:, 0] != ends[:, 1]).any(axis=1)])
    tree, meetings = shapely.STRtree(sides), 0
    for start in range(0, len(sides), _SIDES_AT_ONCE):
        some = sides[start : start + _SIDES_AT_ONCE]
        # Every side meets itself and its two neighbours, and both sides count a crossing.
        meetings += tree.query(some, predicate="intersects").shape[1] - 3 * len(some)
        if meetings > 2 * limit:
            return True
    return False


def enclosed(polygon: Polygon) -> shapely.Geometry:
    """Everything that an outline surrounds, however it crosses itself."""
    cut_at_crossings = shapely.get_parts(shapely.union_all(polygon.exterior))
    return shapely.union_all(shapely.get_parts(shapely.polygonize(cut_at_crossings)))


def one_ring(area: shapely.Geometry, neck: float) -> Polygon:
    """The area's largest piece with its holes filled, or an empty polygon.

    Pieces that touch, like the halves of a bow tie, are first joined by a ``neck`` this wide.
    """
    pieces = [piece for piece in shapely.get_parts(area) if piece.area > 0]
    if len(pieces) > 1:
        joined = shapely.MultiPolygon(pieces).buffer(neck / 2, join_style="mitre", mitre_limit=2)
        pieces = list(shapely.get_parts(joined))
    return Polygon(max(pieces, key=shapely.area).exterior) if pieces else Polygon()
