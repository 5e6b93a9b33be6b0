"""Masks of pixels.

A mask is kept, compared and fused as its runs along the rows of the image, so time and memory
follow the length of its outline and not the size of the image.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.regions.geometry.base import Geometry, digest, overlap_share
from ls_misc.engine.regions.marks import Groups, Shapes
from ls_misc.engine.regions.runs import ranges

_EDGE = np.dtype("<i4")


@dataclass(frozen=True)
class Mask:
    """``runs`` holds each pixel, counted row by row, at which the mask begins or has just ended."""

    width: int
    height: int
    runs: bytes

    @classmethod
    def of(cls, pixels: BoolArray) -> Mask:
        height, width = pixels.shape
        edges = np.flatnonzero(np.diff(pixels.ravel(), prepend=False, append=False))
        return cls.from_edges(width, height, edges)

    @classmethod
    def from_edges(cls, width: int, height: int, edges: IntArray) -> Mask:
        return cls(width, height, edges.astype(_EDGE).tobytes())

    @property
    def edges(self) -> IntArray:
        return np.frombuffer(self.runs, _EDGE).astype(np.int64)

    @cached_property
    def area(self) -> int:
        edges = self.edges
        return int((edges[1::2] - edges[::2]).sum())

    @cached_property
    def bounds(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom. The last two lie just outside."""
        if not self.runs:
            return 0, 0, 0, 0
        edges, width = self.edges, self.width
        lefts = edges[::2] % width
        left, right = int(lefts.min()), int((lefts + edges[1::2] - edges[::2]).max())
        if right > width:  # A run goes on in the next row.
            left, right = 0, width
        return left, int(edges[0]) // width, right, (int(edges[-1]) - 1) // width + 1

    def pixels(self) -> BoolArray:
        lengths = np.diff(self.edges, prepend=0, append=self.width * self.height)
        inside = np.arange(len(lengths)) % 2 == 1
        return np.repeat(inside, lengths).reshape(self.height, self.width)

    def resized(self, width: int, height: int) -> Mask:
        rows = (2 * np.arange(height) + 1) * self.height // (2 * height)
        columns = (2 * np.arange(width) + 1) * self.width // (2 * width)
        starts, ends = self.edges.reshape(-1, 2).T
        first = ends.searchsorted(rows * self.width, side="right")
        new_rows, runs = ranges(first, starts.searchsorted((rows + 1) * self.width) - first)
        old_columns = np.array([starts[runs], ends[runs]]) - rows[new_rows] * self.width
        edges = new_rows * width + columns.searchsorted(old_columns)
        return Mask.from_edges(width, height, _unpaired(edges))

    def transposed(self) -> Mask:
        """The mask with rows and columns swapped, whose runs therefore go down the columns."""
        edges = self.edges
        # The runs of the pixels that differ from the one above, down to a row below the image.
        starts, ends = _unpaired(np.append(edges, edges + self.width)).reshape(-1, 2).T
        rows, columns = np.divmod(ranges(starts, ends - starts)[1], self.width)
        return Mask.from_edges(self.height, self.width, _unpaired(columns * self.height + rows))


class Masks(Geometry):
    """The masks of one scene have one size. The consensus is each pixel's weighted majority."""

    def pack(self, shapes: Sequence[Any]) -> Shapes:
        return np.fromiter(shapes, dtype=object, count=len(shapes))

    def bounds(self, shapes: Shapes) -> tuple[FloatArray, FloatArray]:
        corners = np.array([mask.bounds for mask in shapes], dtype=float).reshape(-1, 4)
        return corners[:, :2], corners[:, 2:]

    def similarity(self, first: Shapes, second: Shapes) -> FloatArray:
        rows = [(_shared(a, b), a.area, b.area) for a, b in zip(first, second, strict=True)]
        return overlap_share(*np.array(rows, dtype=float).reshape(-1, 3).T)

    def fuse(self, groups: Groups) -> Shapes:
        fused = groups.shapes[groups.anchors]
        for row, (start, size) in enumerate(zip(groups.starts, groups.sizes, strict=True)):
            own = slice(start, start + size)
            majority = _majority(groups.shapes[own], groups.weights[own])
            if majority.area:
                fused[row] = majority
        return fused

    def keys(self, shapes: Shapes) -> FloatArray:
        rows = [(mask.width, digest(mask.runs)) for mask in shapes]
        return np.array(rows, dtype=float).reshape(-1, 2)


def _unpaired(edges: IntArray) -> IntArray:
    """The edges in order, without the pairs of equal ones, which cancel each other."""
    distinct, counts = np.unique(edges, return_counts=True)
    unpaired: IntArray = distinct[counts % 2 == 1]
    return unpaired


def _shared(first: Mask, second: Mask) -> float:
    """How many pixels the two masks have in common."""
    if not first.runs:
        return 0.0
    edges = first.edges
    lengths = np.zeros(len(edges))
    lengths[1::2] = edges[1::2] - edges[::2]
    # How many of the first mask's pixels come before each edge of the second.
    before = np.interp(second.edges, edges, lengths.cumsum())
    return float((before[1::2] - before[::2]).sum())


def _majority(masks: Shapes, weights: FloatArray) -> Mask:
    """The pixels that have at least half of the weight."""
    each = [mask.edges for mask in masks]
    shares = (weights / weights.sum()).repeat(list(map(len, each)))
    shares[1::2] *= -1
    edges = np.concatenate(each)
    order = edges.argsort(kind="stable")
    edges, inside = edges[order], shares[order].cumsum() > 0.5 - 1e-9
    # Of equal edges, the last has the weight of the pixel.
    is_last = edges != np.append(edges[1:], -1)
    edges, inside = edges[is_last], np.append(False, inside[is_last])
    return Mask.from_edges(masks[0].width, masks[0].height, edges[inside[1:] != inside[:-1]])
