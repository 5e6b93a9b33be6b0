"""What a kind of shape must be able to do."""

from __future__ import annotations

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ls_misc.engine.data import FloatArray, IntArray
from ls_misc.engine.regions.marks import Groups, Marks, Shapes
from ls_misc.engine.regions.neighbours import MAX_OVERLAPS

_PAIRS_AT_ONCE = 10_000


class Mending(NamedTuple):
    """By mark, the ``shapes`` to merge in place of those drawn, and the ``hosts`` of pieces.

    A piece is a mark that has become part of another mark of its view, which is its host.
    """

    shapes: dict[int, Any]
    hosts: dict[int, int]


@dataclass(frozen=True)
class Geometry(ABC):
    """A kind of shape. Every method takes many shapes at once, and may be given none."""

    # Shapes that are at least this similar count as agreeing.
    tolerance: ClassVar[float] = 0.5
    # Objects compete if they have more than this share of the smaller one in common, unless
    # somebody drew them so. None where things lie in front of each other, as in images.
    rivalry: ClassVar[float | None] = None
    # Whether an object can be too small to notice, as in images.
    size_hides: ClassVar[bool] = True
    # How many pairs of shapes whose bounds meet can be compared in one scene.
    max_overlaps: ClassVar[int] = MAX_OVERLAPS

    @abstractmethod
    def pack(self, shapes: Sequence[Any]) -> Shapes:
        """One array, with a shape in each row."""

    @abstractmethod
    def bounds(self, shapes: Shapes) -> tuple[FloatArray, FloatArray]:
        """The lowest and the highest coordinates, each of shape ``(n_shapes, n_axes)``.

        Shapes are compared only if their bounds meet.
        """

    @abstractmethod
    def similarity(self, first: Shapes, second: Shapes) -> FloatArray:
        """Row by row, from 0 for unrelated shapes to 1 for equal ones, as IoU goes."""

    @abstractmethod
    def fuse(self, groups: Groups) -> Shapes:
        """One shape for each object. There is at least one, and each has marks that differ."""

    def keys(self, shapes: Shapes) -> FloatArray:
        """A row of numbers for each shape, the same in every run, and equal for equal shapes only.

        They put marks in an order of their own, and tell whether a scene has changed. Shapes that
        are objects can give a ``digest``.
        """
        return np.asarray(shapes, dtype=float)

    def fitted(self, marks: Marks) -> Geometry:
        """This geometry, with any scale that it must learn from the project."""
        return self

    def mended(self, marks: Marks) -> Mending:
        """What to make of the marks that mix up two objects, or hold only part of one."""
        return Mending({}, {})

    def affinity(self, shapes: Shapes, first: IntArray, second: IntArray) -> FloatArray:
        """How strongly pairs of rows seem to mean the same object, on the scale of similarity."""
        return self.compare(shapes, first, second)

    def compare(self, shapes: Shapes, first: IntArray, second: IntArray) -> FloatArray:
        """The similarity of pairs of rows, a few at a time to bound the memory."""
        similarity = np.empty(len(first))
        for start in range(0, len(first), _PAIRS_AT_ONCE):
            part = slice(start, start + _PAIRS_AT_ONCE)
            similarity[part] = self.similarity(shapes[first[part]], shapes[second[part]])
        return similarity


def digest(content: bytes) -> int:
    """A hash for ``Geometry.keys``, short enough for a float to hold exactly."""
    return int.from_bytes(hashlib.blake2b(content, digest_size=6).digest(), "big")


def overlap_share(shared: FloatArray, first: FloatArray, second: FloatArray) -> FloatArray:
    """Intersection over union, from the size of the intersection and of each shape."""
    union = first + second - shared
    share: FloatArray = np.divide(shared, union, out=np.zeros(len(union)), where=union > 0)
    return np.minimum(share, 1.0)
