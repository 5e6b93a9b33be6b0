"""Masks of pixels.

A mask is kept, compared and fused as its runs along the rows of the image, so time and memory
follow the length of its outline and not the size of the image.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.regions.geometry.base import Geometry, overlap_share
from ls_misc.engine.regions.marks import Groups, Shapes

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
        return cls(width, height, edges.astype(_EDGE).tobytes())

    @property
    def edges(self) -> IntArray:
        return np.frombuffer(self.runs, _EDGE).astype(np.int64)

    @cached_property
    def area(self) -> int:
        return int(np.diff(self.edges)[::2].sum())

    @cached_property
    def bounds(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom. The last two lie just outside."""
        if not self.runs:
            return 0, 0, 0, 0
        first_rows, lefts = np.divmod(self.edges[::2], self.width)
        last_rows, rights = np.divmod(self.edges[1::2] - 1, self.width)
        wraps = (first_rows != last_rows).any()
        left, right = (0, self.width) if wraps else (int(lefts.min()), int(rights.max()) + 1)
        return left, int(first_rows[0]), right, int(last_rows[-1]) + 1

    def pixels(self) -> BoolArray:
        lengths = np.diff(self.edges, prepend=0, append=self.width * self.height)
        inside = np.arange(len(lengths)) % 2 == 1
        return np.repeat(inside, lengths).reshape(self.height, self.width)

    def resized(self, width: int, height: int) -> Mask:
        rows = (2 * np.arange(height) + 1) * self.height // (2 * height)
        columns = (2 * np.arange(width) + 1) * self.width // (2 * width)
        return Mask.of(self.pixels()[rows][:, columns])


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
        digests = [hashlib.blake2b(mask.runs, digest_size=6).digest() for mask in shapes]
        rows = [(m.width, int.from_bytes(d, "big")) for m, d in zip(shapes, digests, strict=True)]
        return np.array(rows, dtype=float).reshape(-1, 2)


def _shared(first: Mask, second: Mask) -> float:
    """How many pixels the two masks have in common."""
    if not first.runs:
        return 0.0
    edges = first.edges
    lengths = np.diff(edges, prepend=0)
    lengths[::2] = 0
    # How many of the first mask's pixels come before each edge of the second.
    before = np.interp(second.edges, edges, np.cumsum(lengths))
    return float(np.diff(before)[::2].sum())


def _majority(masks: Shapes, weights: FloatArray) -> Mask:
    """The pixels that have at least half of the weight."""
    edges, which = np.unique(np.concatenate([mask.edges for mask in masks]), return_inverse=True)
    shares = np.repeat(weights / weights.sum(), [len(mask.edges) for mask in masks])
    shares[1::2] *= -1
    inside = np.cumsum(np.bincount(which, shares)) > 0.5 - 1e-9
    changes = edges[np.diff(inside, prepend=False)]
    return Mask(masks[0].width, masks[0].height, changes.astype(_EDGE).tobytes())
