"""Polygons, as shapely's, in pixels.

The consensus starts as the area that at least half of the marks cover. That settles which parts
belong to the object: a mean of outlines would keep a third of a part that one of three people
added. The majority follows one person's unsteady hand at a time, though, so its outline then moves
to a robust mean of the nearest points on the marks. Last it is thinned to no more vertices than
somebody drew, so that it can be edited. Where everyone clicked the same corners, those are averaged
instead.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.regions.geometry.base import Geometry, digest, overlap_share
from ls_misc.engine.regions.geometry.outlines import Outlines, Points, shared_areas
from ls_misc.engine.regions.geometry.rings import enclosed, one_ring
from ls_misc.engine.regions.marks import Groups, Shapes
from ls_misc.engine.regions.runs import batches, best, ranges

# The pieces of a repaired polygon are joined by necks of this share of its outline.
_NECK = 1e-4
# The work of finding a majority grows with the square of the marks, so only the most trusted vote.
_MOST_VOTERS = 7
# An outline is moved at its vertices, and at up to this many points between them.
_SAMPLES = 32
# A mark pulls half as much where it is off by this share of the object's size.
_USUAL_ERROR = 0.07
# Detail below this share of the object's size is ignored.
_FINEST = 0.001
_VERTICES_AT_ONCE = 10_000
_DECIMALS = 10


class Polygons(Geometry):
    def pack(self, shapes: Sequence[Any]) -> Shapes:
        """From shapely's polygons or lists of vertices. One that crosses itself is repaired."""
        polygons = np.fromiter(map(shapely.Polygon, shapes), dtype=object, count=len(shapes))
        return _repaired(polygons)

    def bounds(self, shapes: Shapes) -> tuple[FloatArray, FloatArray]:
        corners = np.nan_to_num(shapely.bounds(shapes))
        return corners[:, :2], corners[:, 2:]

    def similarity(self, first: Shapes, second: Shapes) -> FloatArray:
        areas, shared = (shapely.area(first), shapely.area(second)), np.zeros(len(first))
        solid = np.flatnonzero(np.minimum(*areas) > 0)
        costs = shapely.get_num_coordinates([first[solid], second[solid]]).sum(axis=0)
        for part in batches(costs, _VERTICES_AT_ONCE):
            rows = solid[part]
            shared[rows] = shared_areas(Outlines.of(first[rows]), Outlines.of(second[rows]))
        # Rounded, so that equal polygons have exactly 1, and those that are apart exactly 0.
        return overlap_share(shared, *areas).round(_DECIMALS)

    def fuse(self, groups: Groups) -> Shapes:
        fused = groups.shapes[groups.anchors]
        costs = np.add.reduceat(shapely.get_num_coordinates(groups.shapes), groups.starts)
        solid = np.flatnonzero(np.minimum.reduceat(shapely.area(groups.shapes), groups.starts) > 0)
        for part in batches(costs[solid], _VERTICES_AT_ONCE):
            objects = solid[part]
            is_paired, corners = _mean_corners(groups.take(objects))
            fused[objects[is_paired]] = corners[is_paired]
            if len(rest := objects[~is_paired]):
                fused[rest] = _mean_outlines(groups.take(rest))
        fused = _repaired(fused)
        return np.where(shapely.area(fused) > 0, fused, groups.shapes[groups.anchors])

    def keys(self, shapes: Shapes) -> FloatArray:
        spelled = shapely.to_wkb(shapes, byte_order=1)
        return np.array(list(map(digest, spelled)), dtype=float).reshape(-1, 1)


def _mean_corners(groups: Groups) -> tuple[BoolArray, Shapes]:
    """Whether all of an object's marks have the anchor's corners, and if so the mean of those."""
    fused = groups.shapes[groups.anchors]
    counts = shapely.get_num_coordinates(groups.shapes)
    is_paired = np.bincount(groups.objects, counts != counts[groups.anchors][groups.objects]) == 0
    if not is_paired.any():
        return is_paired, fused
    objects = np.flatnonzero(is_paired)
    groups = groups.take(objects)
    marks, corners = Outlines.of(groups.shapes), Outlines.of(fused[objects])
    owners, rows = ranges(corners.starts[groups.objects], marks.sizes)
    found, targets = marks.nearest(corners.points[rows], owners, np.zeros_like(marks.points))
    # The corners pair off if they go around each mark one by one, in either direction.
    forwards, backwards = (
        np.bincount(owners, found[marks.following] != neighbours[found]) == 0
        for neighbours in (marks.following, marks.preceding)
    )
    is_paired[objects] = np.logical_and.reduceat(forwards | backwards, groups.starts)
    fused[objects] = _pulled(corners, rows, targets, groups, owners).polygons()
    return is_paired, fused


def _mean_outlines(groups: Groups) -> Shapes:
    """The robust mean outline of each object's marks, starting from their majority."""
    # The work grows with the square of the vertices, and a traced outline has thousands.
    finest = _FINEST * np.sqrt(shapely.area(groups.shapes))
    marks = _simplified(groups.shapes, finest)
    start = _simplified(_majorities(groups), finest[groups.anchors]).subdivided(_SAMPLES)
    owners, rows = ranges(start.starts[groups.objects], start.sizes[groups.objects])
    _, targets = marks.nearest(start.points[rows], owners, marks.sides)
    most = np.maximum.reduceat(shapely.get_num_coordinates(groups.shapes) - 1, groups.starts)
    return _pulled(start, rows, targets, groups, owners).thinned(most).polygons()


def _majorities(groups: Groups) -> Shapes:
    """The largest piece of what at least half of each object's marks cover, or else its anchor."""
    by_trust = groups.shapes[np.lexsort((-groups.weights, groups.objects))]
    n_voters = np.minimum(groups.sizes, _MOST_VOTERS)
    covered = np.empty(len(n_voters), object)
    for n in np.unique(n_voters).tolist():
        starts = groups.starts[n_voters == n]
        covered[n_voters == n] = _covered_by_half([by_trust[starts + seat] for seat in range(n)])
    pieces, objects = shapely.get_parts(covered, return_index=True)
    pieces, objects = pieces[shapely.area(pieces) > 0], objects[shapely.area(pieces) > 0]
    majorities, largest = groups.shapes[groups.anchors], best(objects, shapely.area(pieces))
    majorities[objects[largest]] = pieces[largest]
    return majorities


def _covered_by_half(voters: Sequence[Shapes]) -> Shapes:
    """Row by row, the area that at least half of the voters cover."""
    needed = (len(voters) + 1) // 2
    # By a count, the area that at least so many of the voters so far cover.
    covered: dict[int, Shapes] = {}
    for seen, shapes in enumerate(voters, start=1):
        # A count that the remaining voters cannot raise to a half is of no use.
        lowest = max(needed - (len(voters) - seen), 1)
        for count in range(min(seen, needed), lowest - 1, -1):
            gained = shapely.intersection(covered[count - 1], shapes) if count > 1 else shapes
            covered[count] = shapely.union(covered[count], gained) if count < seen else gained
    return covered[needed]


def _pulled(
    outlines: Outlines, rows: IntArray, targets: Points, groups: Groups, marks: IntArray
) -> Outlines:
    """Move each vertex to a robust mean of its targets. Each is for a row, and lies on a mark."""
    errors = _USUAL_ERROR * np.sqrt(shapely.area(groups.shapes[groups.anchors]))
    # Of two marks, neither can be told to be the stray one.
    errors = np.where(groups.sizes > 2, errors, np.inf)[groups.objects[marks]]
    moves = targets - outlines.points[rows]
    pulls = groups.weights[marks] / (1 + (np.abs(moves) / errors) ** 2)
    total = np.bincount(rows, pulls * moves.real) + 1j * np.bincount(rows, pulls * moves.imag)
    return Outlines(outlines.points + total / np.bincount(rows, pulls), outlines.owners)


def _simplified(polygons: Shapes, tolerances: FloatArray) -> Outlines:
    rings = shapely.get_exterior_ring(polygons)
    simple = shapely.simplify(rings, tolerances, preserve_topology=False)
    return Outlines.of(np.where(shapely.get_num_coordinates(simple) > 3, simple, rings))


def _repaired(polygons: Shapes) -> Shapes:
    """Repair, in place, the polygons that cross themselves."""
    for row in np.flatnonzero(~shapely.is_valid(polygons)):
        polygons[row] = one_ring(enclosed(polygons[row]), _NECK * polygons[row].length)
    return polygons
