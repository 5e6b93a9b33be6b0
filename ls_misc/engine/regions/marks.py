"""What the annotators drew, before and after it is sorted into objects."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.regions.runs import ranges

# A shape in each row: floats, or objects such as polygons.
Shapes = NDArray[Any]


@dataclass(frozen=True, eq=False, kw_only=True)
class Views:
    """Who saw which scene, whether or not they marked anything.

    Attributes
    ----------
    scenes, annotators : array, shape (n_views,)
        Sorted by scene and then by annotator. Every scene from 0 to the last has a view.
    is_ground_truth : array, shape (n_views,)
        Whether the view is its scene's ground truth. A scene has at most one such.
    """

    scenes: IntArray
    annotators: IntArray
    is_ground_truth: BoolArray

    @cached_property
    def n_views(self) -> IntArray:
        """How many views each scene has."""
        return np.bincount(self.scenes)

    @cached_property
    def has_gold(self) -> BoolArray:
        """Whether each scene has a ground truth."""
        return np.bincount(self.scenes, self.is_ground_truth) > 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Marks(Views):
    """The views, and every region drawn in them.

    Attributes
    ----------
    views : array, shape (n_marks,)
        The view that each mark belongs to, sorted.
    labels : array, shape (n_marks,)
    shapes : array, shape (n_marks, ...)
        As the geometry packs them.
    words : array, shape (n_marks,), optional
        For spans: equal codes for equal marked text, or -1 where it is unknown.
    expected : array, shape (n_marks,), optional
        For spans: the chance, by the text alone, that people mark exactly this. NaN is unknown.
    """

    views: IntArray
    labels: IntArray
    shapes: Shapes
    words: IntArray | None = None
    expected: FloatArray | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Groups:
    """Marks that lie together by object, ready to be fused.

    Attributes
    ----------
    objects : array, shape (n_marks,)
        Sorted, and every object from 0 to the last has a mark. Within an object the order
        depends on the shapes alone.
    shapes, annotators, is_ground_truth : array, shape (n_marks, ...)
    weights : array, shape (n_marks,)
        Positive, and larger for annotators who draw closer to the others.
    anchors : array, shape (n_objects,)
        The index of each object's most central mark.
    """

    objects: IntArray
    shapes: Shapes
    annotators: IntArray
    is_ground_truth: BoolArray
    weights: FloatArray
    anchors: IntArray

    @cached_property
    def sizes(self) -> IntArray:
        """How many marks each object has."""
        return np.bincount(self.objects)

    @cached_property
    def starts(self) -> IntArray:
        """The index of each object's first mark."""
        return np.cumsum(self.sizes) - self.sizes

    def take(self, objects: IntArray) -> Groups:
        """These objects alone, numbered anew."""
        owners, rows = ranges(self.starts[objects], self.sizes[objects])
        return Groups(
            objects=owners,
            shapes=self.shapes[rows],
            annotators=self.annotators[rows],
            is_ground_truth=self.is_ground_truth[rows],
            weights=self.weights[rows],
            anchors=rows.searchsorted(self.anchors[objects]),
        )
