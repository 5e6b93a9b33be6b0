"""Polygons, as shapely's, in pixels.

The consensus outline is where a robust mean of the signed distances to the marks is zero. It is
found without a raster: points along the most central outline move, a few times, to the mean of
their nearest points on each mark. It is then thinned to no more vertices than somebody drew, so
that it can be edited. Where everyone clicked the same corners, those are averaged instead.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy
import shapely

from ls_misc.engine.data import FloatArray
from ls_misc.engine.regions.geometry.base import Geometry, overlap_share
from ls_misc.engine.regions.geometry.rings import enclosed, one_ring
from ls_misc.engine.regions.marks import Groups, Shapes

# The pieces of a repaired polygon are joined by necks of this share of its outline.
_NECK = 1e-4
# An outline is moved at its vertices, and at about this many points between them.
_SAMPLES = 64
_ROUNDS = 2
# A mark pulls less once it is further off than this share of the object's size.
_USUAL_ERROR = 0.2
# Detail below this share of the usual error is ignored.
_FINEST = 0.005
_HALVINGS = 12


class Polygons(Geometry):
    def pack(self, shapes: Sequence[Any]) -> Shapes:
        """From shapely's polygons or lists of vertices. One that crosses itself is repaired."""
        polygons = (_repaired(shapely.Polygon(shape)) for shape in shapes)
        return np.fromiter(polygons, dtype=object, count=len(shapes))

    def bounds(self, shapes: Shapes) -> tuple[FloatArray, FloatArray]:
        corners = np.nan_to_num(shapely.bounds(shapes))
        return corners[:, :2], corners[:, 2:]

    def similarity(self, first: Shapes, second: Shapes) -> FloatArray:
        shared = shapely.area(shapely.intersection(first, second))
        return overlap_share(shared, shapely.area(first), shapely.area(second))

    def fuse(self, groups: Groups) -> Shapes:
        anchors = groups.shapes[groups.anchors]
        cuts = groups.starts[1:]
        objects = zip(
            anchors, np.split(groups.shapes, cuts), np.split(groups.weights, cuts), strict=True
        )
        means = self.pack([_mean(*one) for one in objects])
        # Thin outlines that lie side by side have no good mean: both edges go to the nearer one.
        return np.where(self._misfit(means, groups) < self._misfit(anchors, groups), means, anchors)

    def keys(self, shapes: Shapes) -> FloatArray:
        spelled = shapely.to_wkb(shapes, byte_order=1)
        digests = [hashlib.blake2b(wkb, digest_size=6).digest() for wkb in spelled]
        return np.array([int.from_bytes(d, "big") for d in digests], dtype=float).reshape(-1, 1)

    def _misfit(self, candidates: Shapes, groups: Groups) -> FloatArray:
        """Each object's weighted sum of squared (1 - IoU) between its candidate and its marks."""
        distances = 1 - self.similarity(candidates[groups.objects], groups.shapes)
        return np.bincount(groups.objects, groups.weights * distances**2).astype(float)


def _mean(anchor: shapely.Polygon, marks: Shapes, weights: FloatArray) -> shapely.Polygon:
    """The robust mean outline of one object's ``marks``, starting from ``anchor``."""
    if len(marks) == 1 or not shapely.area(marks).all():
        return anchor
    error = _USUAL_ERROR * np.sqrt(anchor.area)
    if (counterparts := _same_corners(anchor, marks)) is not None:
        corners = _vertices(anchor)
        for _ in range(_ROUNDS):
            corners = _pulled(corners, counterparts, weights, error)
        return shapely.Polygon(corners)
    # The work grows with the square of the vertices, and a traced outline has thousands.
    start, *outlines = shapely.simplify(shapely.boundary([anchor, *marks]), _FINEST * error)
    points = _vertices(shapely.segmentize(start, start.length / _SAMPLES))
    for _ in range(_ROUNDS):
        links = shapely.shortest_line(np.array(outlines)[:, None], shapely.points(points))
        nearest = shapely.get_coordinates(links)[::2].reshape(len(marks), -1, 2)
        points = _pulled(points, nearest, weights, error)
    most = shapely.get_num_coordinates(marks).max()
    return _thinned(_repaired(shapely.Polygon(points)), most)


def _pulled(
    points: FloatArray, targets: FloatArray, weights: FloatArray, error: float
) -> FloatArray:
    """A step to the robust mean of ``targets``, whose shape is ``(n_marks, n_points, 2)``."""
    pulls = weights[:, None] / np.sqrt(((targets - points) ** 2).sum(axis=2) + error**2)
    mean: FloatArray = (pulls[..., None] * targets).sum(axis=0) / pulls.sum(axis=0)[:, None]
    return mean


def _same_corners(anchor: shapely.Polygon, marks: Shapes) -> FloatArray | None:
    """Each mark's vertices in the anchor's order, if all of them pair off around the ring."""
    if np.ptp(shapely.get_num_coordinates(marks)):
        return None
    corners, paired = _vertices(anchor), []
    for vertices in map(_vertices, marks):
        nearest = scipy.spatial.KDTree(vertices).query(corners)[1]
        if set(np.diff(nearest) % len(corners)) not in ({1}, {len(corners) - 1}):
            return None
        paired.append(vertices[nearest])
    return np.array(paired)


def _thinned(polygon: shapely.Polygon, most: int) -> shapely.Polygon:
    """The closest simplification that has at most ``most`` coordinates, with the same area."""
    if not polygon.area:
        return polygon
    thinned, fine, coarse = polygon, 1e-4 * polygon.length, polygon.length
    for _ in range(_HALVINGS):
        tolerance = np.sqrt(fine * coarse)
        trial = shapely.simplify(polygon, tolerance)
        if shapely.get_num_coordinates(trial) <= most:
            thinned, coarse = trial, tolerance
        else:
            fine = tolerance
    # Dropping vertices cuts off bulges more than it fills dents.
    centre, growth = shapely.get_coordinates(thinned.centroid), np.sqrt(polygon.area / thinned.area)
    return shapely.Polygon(centre + growth * (_vertices(thinned) - centre))


def _repaired(polygon: shapely.Polygon) -> shapely.Polygon:
    return polygon if polygon.is_valid else one_ring(enclosed(polygon), _NECK * polygon.length)


def _vertices(polygon: shapely.Polygon) -> FloatArray:
    vertices: FloatArray = shapely.get_coordinates(polygon)[:-1]
    return vertices
