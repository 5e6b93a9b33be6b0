"""From marks to the consensus: match them, judge which objects are real, and fuse the shapes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.regions.existence import judge
from ls_misc.engine.regions.geometry.base import Geometry
from ls_misc.engine.regions.marks import Groups, Marks, Shapes
from ls_misc.engine.regions.matching import Memo, match
from ls_misc.engine.regions.runs import best, is_first, ranges


@dataclass(frozen=True, eq=False, kw_only=True)
class Merged:
    """The objects that the marks point to, and which of them make the consensus.

    Attributes
    ----------
    objects : array, shape (n_marks,)
        The object of each mark.
    scenes, probability, kept : array, shape (n_objects,)
        Each object's scene, the chance that it is real, and whether it is in the consensus.
    shapes : array, shape (n_objects, ...)
        Fused where the object is kept, and elsewhere its anchor's.
    anchors : array, shape (n_objects,)
        The index of the most central mark. If a mark has the fused shape, it is such a mark.
    missed : array, shape (n_scenes,)
        The expected number of real objects that nobody marked.
    confidence : array, shape (n_scenes,)
        The expected F1 of the kept objects.
    """

    objects: IntArray
    scenes: IntArray
    probability: FloatArray
    kept: BoolArray
    shapes: Shapes
    anchors: IntArray
    missed: FloatArray
    confidence: FloatArray


def merge(geometry: Geometry, marks: Marks, memo: Memo | None = None) -> Merged:
    """Infer the true regions. For ``memo``, see ``match``."""
    objects = match(geometry, marks, memo)
    geometry = geometry.fitted(marks)
    found = judge(marks, marks.views, objects)
    keys = geometry.keys(marks.shapes)
    order = np.lexsort((marks.labels, *keys.T[::-1], objects))
    own, drawn, views = objects[order], marks.shapes[order], marks.views[order]
    who, is_gold, sizes = marks.annotators[views], marks.is_gold[views], np.bincount(own)

    rows = np.arange(len(own))
    first, second = ranges(rows + 1, np.cumsum(sizes)[own] - rows - 1)
    similarity = np.tile(geometry.similarity(drawn[first], drawn[second]), 2)
    first, second = np.append(first, second), np.append(second, first)
    n = marks.annotators.max(initial=0) + 1
    common = ((1 - similarity).sum() + 0.1) / (len(first) + 1)
    loose = np.bincount(who[first], 1 - similarity, n) + 10 * common
    weights = ((np.bincount(who[first], minlength=n) + 10) * common / loose)[who] ** 2
    support = weights + np.bincount(first, weights[second] * similarity, len(own))
    anchors = order[best(own, np.where(is_gold, np.inf, support.round(9)))]

    shapes = marks.shapes[anchors]
    if found.kept.any():
        chosen = found.kept[own]
        groups = Groups(
            objects=np.cumsum(is_first(own[chosen])) - 1,
            shapes=drawn[chosen],
            annotators=who[chosen],
            is_gold=is_gold[chosen],
            weights=weights[chosen],
            anchors=(np.cumsum(chosen) - 1)[np.argsort(order)[anchors[found.kept]]],
        )
        varied = np.bincount(objects, (keys != keys[anchors][objects]).any(axis=1)) > 0
        free = varied & ~marks.has_gold[found.scenes]
        shapes[found.kept & free] = geometry.fuse(groups)[free[found.kept]]
    return Merged(
        objects=objects,
        scenes=found.scenes,
        probability=found.probability,
        kept=found.kept,
        shapes=shapes,
        anchors=anchors,
        missed=found.missed,
        confidence=found.confidence,
    )
