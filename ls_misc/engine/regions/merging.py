"""From marks to the consensus: match them, judge which objects are real, and fuse the shapes."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ls_misc.engine.data import BoolArray, IntArray
from ls_misc.engine.project_wide import project_wide, project_wide_call
from ls_misc.engine.regions.existence import Existence, judge
from ls_misc.engine.regions.geometry.base import Geometry
from ls_misc.engine.regions.marks import Groups, Marks, Shapes
from ls_misc.engine.regions.matching import Memo, match
from ls_misc.engine.regions.placement import place
from ls_misc.engine.regions.rivals import find_rivals
from ls_misc.engine.regions.runs import is_first, sorted_rows

# Objects whose expected chances lie between the same two of these are of one kind. They are
# evenly spaced in log odds.
_CHANCE_EDGES = 1 / (1 + np.exp(-np.arange(-6, 3, 1.5)))
# Mended marks agree because they were made to. An object with no other marks loses this share of
# its probability.
_MENDING_DOUBT = 0.2


@dataclass(frozen=True, eq=False, kw_only=True)
class Merged(Existence):
    """The objects that the marks point to, with the verdict on each.

    Attributes
    ----------
    objects : array, shape (n_marks,)
        The object of each mark.
    shapes : array, shape (n_objects, ...)
        Fused where the object is kept, and elsewhere its anchor's.
    anchors : array, shape (n_objects,)
        The index of the most central mark. If a mark has the fused shape, it is such a mark.
    is_mended : array, shape (n_marks,)
        Whether the mark was merged in another shape than it was drawn in.
    is_piece : array, shape (n_marks,)
        Whether the mark has become part of another. Pieces aside, an object has at most one mark
        from each view.
    whole_shapes : array
        The shapes that were merged, one for each mark that is no piece.
    """

    objects: IntArray
    shapes: Shapes
    anchors: IntArray
    is_mended: BoolArray
    is_piece: BoolArray
    whole_shapes: Shapes


def merge(geometry: Geometry, marks: Marks, memo: Memo | None = None) -> Merged:
    """Infer the true regions. For ``memo``, see ``match``."""
    geometry = project_wide_call("geometry", geometry.fitted, marks)
    mended, hosts = geometry.mended(marks)
    if not mended:
        return merge_objects(geometry, marks, match(geometry, marks, memo))
    shapes, numbers = marks.shapes.copy(), np.arange(len(marks.views))
    shapes[list(mended)] = list(mended.values())
    is_mended, is_piece = np.isin(numbers, [*mended, *hosts]), np.isin(numbers, list(hosts))
    whole = numbers[~is_piece]
    rest = replace(
        marks, views=marks.views[whole], labels=marks.labels[whole], shapes=shapes[whole]
    )
    merged = merge_objects(geometry, rest, match(geometry, rest, memo))

    objects = np.empty(len(shapes), int)
    objects[whole] = merged.objects
    objects[list(hosts)] = objects[list(hosts.values())]
    mended_share = np.bincount(merged.objects, is_mended[whole]) / np.bincount(merged.objects)
    doubt = np.where(marks.has_gold[merged.scenes], 0, _MENDING_DOUBT * mended_share)
    return replace(
        merged,
        objects=objects,
        probability=merged.probability * (1 - doubt),
        anchors=whole[merged.anchors],
        is_mended=is_mended,
        is_piece=is_piece,
    )


def merge_objects(geometry: Geometry, marks: Marks, objects: IntArray) -> Merged:
    """Judge and fuse the objects, given that of each mark."""
    keys = geometry.keys(marks.shapes)
    order = sorted_rows(objects, np.column_stack([keys, marks.labels]))
    owners, drawn, views = objects[order], marks.shapes[order], marks.views[order]
    annotators, is_ground_truth = marks.annotators[views], marks.is_ground_truth[views]
    is_new = is_first(owners, *keys[order].T)
    placement = place(
        geometry,
        owners,
        drawn,
        is_new=is_new,
        annotators=annotators,
        is_ground_truth=is_ground_truth,
        expected=0.0 if marks.expected is None else np.nan_to_num(marks.expected[order]),
    )
    anchors = order[placement.anchors]
    shapes = marks.shapes[anchors]

    sizes = _size_classes(geometry, shapes)
    kinds = [sizes]
    if marks.words is not None:
        kinds.append(marks.words[anchors])
    if marks.expected is not None:
        chances = marks.expected[anchors]
        kinds.append(np.where(np.isnan(chances), -1, np.digitize(chances, _CHANCE_EDGES)))
    verdict = judge(
        marks,
        marks.views,
        objects,
        kinds=kinds,
        sizes=sizes if geometry.size_hides else None,
        placed=placement.placed,
        rivals=find_rivals(geometry, marks, objects, anchors, placement.support),
    )

    varied = verdict.kept & (np.bincount(owners, is_new) > 1)
    if varied.any():
        rows = varied[owners]
        groups = Groups(
            objects=np.cumsum(is_first(owners[rows])) - 1,
            shapes=drawn[rows],
            annotators=annotators[rows],
            is_ground_truth=is_ground_truth[rows],
            weights=placement.weights[rows],
            anchors=np.cumsum(rows)[placement.anchors[varied]] - 1,
        )
        # Objects with a gold mark are fused to learn annotators' biases, but keep the gold's shape.
        free = ~marks.has_gold[verdict.scenes]
        shapes[varied & free] = geometry.fuse(groups)[free[varied]]
        exact = order[is_new & (keys[order] == geometry.keys(shapes)[owners]).all(axis=1)]
        exact = exact[(varied & free)[objects[exact]]]
        anchors[objects[exact]] = exact
    is_mended, is_piece = np.zeros((2, len(objects)), bool)
    return Merged(
        **vars(verdict),
        objects=objects,
        shapes=shapes,
        anchors=anchors,
        is_mended=is_mended,
        is_piece=is_piece,
        whole_shapes=marks.shapes,
    )


def _size_classes(geometry: Geometry, shapes: Shapes) -> IntArray:
    """A class for each doubling of length or area."""
    low, high = geometry.bounds(shapes)
    doublings = np.frexp((high - low).prod(axis=1))[1]
    smallest = project_wide("smallest", doublings.min(initial=0))
    largest = project_wide("largest", doublings.max(initial=smallest))
    classes: IntArray = doublings.clip(smallest, largest) - smallest
    return classes
