"""Boxes and ellipses, as ``(centre x, centre y, width, height, clockwise degrees)`` in pixels.

A quarter turn with the sides swapped gives the same shape, so each has four equivalent forms.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ls_misc.engine.data import FloatArray
from ls_misc.engine.regions.geometry.base import Geometry, overlap_share
from ls_misc.engine.regions.geometry.coordinates import consensus_shifts
from ls_misc.engine.regions.marks import Groups, Shapes
from ls_misc.engine.regions.runs import sorted_rows

# The columns of an array of boxes.
_CENTRE, _SIDES, _ANGLE = slice(0, 2), slice(2, 4), 4


class Boxes(Geometry):
    """Boxes are fused side by side, since an annotator may have a different bias on each side."""

    # The outline of an upright shape with sides of 1 around the origin, as x + iy.
    _outline = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]) / 2

    def pack(self, shapes: Sequence[Any]) -> Shapes:
        return np.fromiter(chain.from_iterable(shapes), float).reshape(-1, 5)

    def bounds(self, shapes: Shapes) -> tuple[FloatArray, FloatArray]:
        turn, sides = _turn(shapes[:, [_ANGLE]]), shapes[:, _SIDES]
        half = (np.abs(turn.real) * sides + np.abs(turn.imag) * sides[:, ::-1]) / 2
        return shapes[:, _CENTRE] - half, shapes[:, _CENTRE] + half

    def similarity(self, first: Shapes, second: Shapes) -> FloatArray:
        sides, others = first[:, _SIDES], second[:, _SIDES]
        reach = (sides + others) / 2 - np.abs(first[:, _CENTRE] - second[:, _CENTRE])
        shared = np.clip(reach, 0, np.minimum(sides, others))
        share = overlap_share(*(each[:, 0] * each[:, 1] for each in (shared, sides, others)))
        turned = (first[:, _ANGLE] != 0) | (second[:, _ANGLE] != 0)
        if turned.any():
            share[turned] = self._outline_similarity(first[turned], second[turned])
        return share

    def fuse(self, groups: Groups) -> Shapes:
        anchors = groups.shapes[groups.anchors]
        # Nearly upright frames, so that a bias such as a high top side means one thing throughout.
        frames = _nearest_form(anchors, np.zeros(len(anchors)))
        offsets, tilts = _offsets(groups.shapes, frames[groups.objects])
        low, high = np.hsplit(consensus_shifts(groups, offsets, np.tile(frames[:, _SIDES], 2)), 2)
        centres = frames[:, _CENTRE] + _rotated((low + high) / 2, frames[:, _ANGLE])
        sides = frames[:, _SIDES] + high - low
        angles = frames[:, _ANGLE] + _medians(groups, tilts)
        fused = _nearest_form(np.column_stack([centres, sides, angles]), anchors[:, _ANGLE])
        fused[:, _ANGLE] %= 360
        return np.where((sides > 0).all(axis=1, keepdims=True), fused, anchors)

    def _outline_similarity(self, first: Shapes, second: Shapes) -> FloatArray:
        import shapely  # Upright boxes, the usual case, never need it.

        one, other = (shapely.polygons(self._outlines(each)) for each in (first, second))
        return overlap_share(*shapely.area([shapely.intersection(one, other), one, other]))

    def _outlines(self, shapes: Shapes) -> FloatArray:
        x, y, width, height, degrees = shapes.T[..., None]
        points = (width * self._outline.real + 1j * height * self._outline.imag) * _turn(degrees)
        return np.stack([x + points.real, y + points.imag], axis=-1)


class Ellipses(Boxes):
    """The width and the height are the full axes."""

    _outline = np.exp(2j * np.pi * np.arange(24) / 24) / 2

    def similarity(self, first: Shapes, second: Shapes) -> FloatArray:
        return self._outline_similarity(first, second)


def _offsets(shapes: Shapes, frames: Shapes) -> tuple[FloatArray, FloatArray]:
    """How far the left, top, right and bottom sides, and the angle, are from the frame's."""
    shapes = _nearest_form(shapes, frames[:, _ANGLE])
    moved = _rotated(shapes[:, _CENTRE] - frames[:, _CENTRE], -frames[:, _ANGLE])
    grown = (shapes[:, _SIDES] - frames[:, _SIDES]) / 2
    return np.hstack([moved - grown, moved + grown]), shapes[:, _ANGLE] - frames[:, _ANGLE]


def _medians(groups: Groups, angles: FloatArray) -> FloatArray:
    """Each object's median, so that one tilted mark does not tilt the upright ones."""
    ranked = angles[sorted_rows(groups.objects, angles[:, None])]
    low, high = groups.starts + (groups.sizes - 1) // 2, groups.starts + groups.sizes // 2
    medians: FloatArray = (ranked[low] + ranked[high]) / 2
    return medians


def _turn(degrees: FloatArray) -> NDArray[np.complex128]:
    """The complex number that turns by this angle."""
    turn: NDArray[np.complex128] = np.exp(1j * np.radians(degrees))
    return turn


def _rotated(vectors: FloatArray, degrees: FloatArray) -> FloatArray:
    turned = (vectors[:, 0] + 1j * vectors[:, 1]) * _turn(degrees)
    return np.column_stack([turned.real, turned.imag])


def _nearest_form(shapes: Shapes, degrees: FloatArray) -> Shapes:
    """The same shapes, in the equivalent form whose angle is nearest to ``degrees``."""
    quarters = np.round((shapes[:, _ANGLE] - degrees) / 90)
    sides = shapes[:, _SIDES]
    sides = np.where(quarters[:, None] % 2 == 1, sides[:, ::-1], sides)
    return np.column_stack([shapes[:, _CENTRE], sides, shapes[:, _ANGLE] - 90 * quarters])
