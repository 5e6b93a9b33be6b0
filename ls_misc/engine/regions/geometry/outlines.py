"""Many closed outlines in one array, so that a step works on all of them at once.

A point is a complex number, ``x + y * 1j``.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.regions.marks import Shapes
from ls_misc.engine.regions.runs import batches, is_first, places, ranges

Points = NDArray[np.complexfloating]

# Points meet sides in blocks of this many, and so many pairs at once fit the processor's cache.
_BLOCK, _PAIRS_AT_ONCE = 16, 2**15


@dataclass(frozen=True, eq=False)
class Outlines:
    """The vertices in order, and the outline that owns each. No outline is without a vertex."""

    points: Points
    owners: IntArray

    @classmethod
    def of(cls, shapes: Shapes) -> Outlines:
        """From shapely's rings, or polygons without holes."""
        coordinates, owners = shapely.get_coordinates(shapes, return_index=True)
        # A ring ends with its first vertex.
        is_vertex = ~np.roll(is_first(owners), -1)
        return cls(coordinates.view(complex)[is_vertex, 0], owners[is_vertex])

    def polygons(self) -> Shapes:
        coordinates = np.column_stack([self.points.real, self.points.imag])
        polygons: Shapes = shapely.polygons(shapely.linearrings(coordinates, indices=self.owners))
        return polygons

    @cached_property
    def sizes(self) -> IntArray:
        return np.bincount(self.owners)

    @cached_property
    def starts(self) -> IntArray:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def following(self) -> IntArray:
        """The index of the next vertex around the outline."""
        rows = np.arange(len(self.points)) + 1
        rows[self.starts + self.sizes - 1] = self.starts
        return rows

    @cached_property
    def preceding(self) -> IntArray:
        rows = np.arange(len(self.points)) - 1
        rows[self.starts] += self.sizes
        return rows

    @cached_property
    def sides(self) -> Points:
        """From each vertex to the next."""
        sides: Points = self.points[self.following] - self.points
        return sides

    def subdivided(self, n_parts: int) -> Outlines:
        """With further vertices, so that no side is longer than one of ``n_parts`` equal parts."""
        lengths = np.abs(self.sides)
        shares = lengths / np.bincount(self.owners, lengths)[self.owners]
        counts = np.ceil(n_parts * shares).astype(int)
        rows, steps = ranges(np.zeros_like(counts), counts)
        points = self.points[rows] + self.sides[rows] * (steps / counts[rows])
        return Outlines(points, self.owners[rows])

    def thinned(self, most: IntArray) -> Outlines:
        """With at most so many vertices each, by Visvalingam and Whyatt's method.

        Dropping a vertex cuts off a bulge or fills a dent, so its neighbours make up for it.
        """
        left = self
        lost: FloatArray = np.zeros(len(self.points))
        while (excess := left.sizes - most).max() > 0:
            areas = (left.sides[left.preceding].conj() * left.sides).imag / 2
            dropped = left._least(np.abs(areas), (excess + 1) // 2)
            # The area between each side and the stretch of the outline that it stands for.
            lost[left.preceding[dropped]] += (lost + areas)[dropped]
            left, lost = Outlines(left.points[~dropped], left.owners[~dropped]), lost[~dropped]
        before, after = left.sides[left.preceding], left.sides
        squares = (np.abs(before) + np.abs(after)) ** 2
        moves = -1j * (before + after) * (lost[left.preceding] + lost)
        return Outlines(left.points + moves / np.where(squares > 0, squares, 1), left.owners)

    def _least(self, costs: FloatArray, counts: IntArray) -> BoolArray:
        """Up to ``counts`` of each outline's cheapest vertices, no two of which are neighbours."""
        ranks = np.empty(len(costs), int)
        order = np.argsort(self.owners + 1j * costs, kind="stable")
        ranks[order] = places(is_first(self.owners))
        cheap = ranks < counts[self.owners]
        # Along a row of cheap vertices, every other one is taken.
        taken: BoolArray = cheap & (places(is_first(self.owners, cheap)) % 2 == 0)
        taken[self.starts] &= ~taken[self.preceding[self.starts]]
        return taken

    def nearest(self, points: Points, owners: IntArray, sides: Points) -> tuple[IntArray, Points]:
        """For each point, the nearest of the ``sides`` of the outline in ``owners``, and where.

        ``owners`` is sorted and names every outline. Sides of no length stand for the vertices.
        """
        # Single precision is enough to choose a side, when measured from a vertex nearby.
        origins = self.points[self.starts]
        halves, along = np.abs(sides) / 2, np.exp(-1j * np.angle(sides))
        offsets = (origins[self.owners] - self.points - sides / 2) * along
        # Times (x, y, 1), these give the distance from a side's middle, along it and across it.
        frames = np.array([along, 1j * along, offsets], np.complex64)
        local = points - origins[owners]
        factors = np.array([local.real, local.imag, np.ones(len(local))], np.float32).T

        firsts = np.flatnonzero(places(is_first(owners)) % _BLOCK == 0)
        lasts = np.append(firsts[1:], len(points)) - 1
        blocks = np.minimum(firsts[:, None] + np.arange(_BLOCK), lasts[:, None])
        starts, sizes = self.starts[owners[firsts]], self.sizes[owners[firsts]]
        found = np.empty(len(points), int)
        for size in np.unique(sizes).tolist():
            alike = np.flatnonzero(sizes == size)
            n_parts = min(1 + len(alike) * _BLOCK * size // _PAIRS_AT_ONCE, len(alike))
            for part in np.array_split(alike, n_parts):
                rows, own = blocks[part], starts[part, None] + np.arange(size)
                block, frame = factors[rows], frames[:, own].swapaxes(0, 1)
                beyond = np.abs(block @ frame.real.copy()) - halves[own[:, None]].astype(np.float32)
                squares = np.maximum(beyond, 0) ** 2 + (block @ frame.imag.copy()) ** 2
                found[rows] = own[:, :1] + squares.argmin(axis=2)
        reach = ((points - self.points[found]) * along[found]).real.clip(0, 2 * halves[found])
        return found, self.points[found] + reach * along[found].conj()


class _Slopes(NamedTuple):
    """The sides that are not upright, as lines over a stretch of x, by owner and left end.

    ``signs`` is 1 for a side that runs to the right, and -1 for one that runs to the left.
    """

    owners: IntArray
    lefts: FloatArray
    rights: FloatArray
    heights: FloatArray  # At the left end.
    slopes: FloatArray
    signs: FloatArray

    @classmethod
    def of(cls, outlines: Outlines) -> _Slopes:
        starts, ends = outlines.points, outlines.points[outlines.following]
        left, right = np.minimum(starts, ends), np.maximum(starts, ends)
        rows = np.argsort(outlines.owners + 1j * left.real, kind="stable")
        rows = rows[(left.real < right.real)[rows]]
        left, right, sides = left[rows], right[rows], outlines.sides[rows]
        lines = left.real, right.real, left.imag, sides.imag / sides.real, np.sign(sides.real)
        return cls(outlines.owners[rows], *lines)


def shared_areas(first: Outlines, second: Outlines) -> FloatArray:
    """Outline by outline, the area that both enclose. No outline may cross itself.

    A polygon is the signed sum of the strips under its sides. So the shared area is half the signed
    sum of the areas between a side of one and a side of the other. No case is special, as it is in
    an overlay, which takes several times as long.
    """
    one, other, n = _Slopes.of(first), _Slopes.of(second), len(first.sizes)
    areas: FloatArray = np.abs(_between(one, other, "left", n) + _between(other, one, "right", n))
    return areas / 2


def _between(one: _Slopes, other: _Slopes, ties: Literal["left", "right"], n: int) -> FloatArray:
    """Sum the signed areas between each side of ``one`` and the others that begin alongside it."""
    keys = other.owners + 1j * other.lefts
    starts = keys.searchsorted(one.owners + 1j * one.lefts, side=ties)
    counts = keys.searchsorted(one.owners + 1j * one.rights) - starts
    total = np.zeros(n)
    for part in batches(counts, _PAIRS_AT_ONCE):
        own, theirs = ranges(starts[part], counts[part])
        own = own + part.start
        lefts, slopes = other.lefts[theirs], one.slopes[own]
        widths = np.minimum(one.rights[own], other.rights[theirs]) - lefts
        left_gaps = one.heights[own] + slopes * (lefts - one.lefts[own]) - other.heights[theirs]
        right_gaps = left_gaps + (slopes - other.slopes[theirs]) * widths
        # A trapezium, or two triangles if the sides cross.
        gaps, crossing = np.abs(left_gaps) + np.abs(right_gaps), left_gaps * right_gaps
        gaps += np.divide(2 * crossing, gaps, out=np.zeros(len(gaps)), where=crossing < 0)
        signs = one.signs[own] * other.signs[theirs]
        total += np.bincount(one.owners[own], signs * widths * gaps / 2, n)
    return total
