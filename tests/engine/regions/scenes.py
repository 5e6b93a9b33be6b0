"""Marks written out by hand, and simulated ones rearranged."""

from dataclasses import replace

import numpy as np

from ls_misc.engine.regions.marks import Marks


def marks_of(geometry, *scenes, gold=(), labels=None, words=None):
    """Each scene is a list of views, one for each annotator, and each view a list of shapes.

    ``gold`` holds ``(scene, annotator)`` pairs.
    """
    views = [(s, a, view) for s, scene in enumerate(scenes) for a, view in enumerate(scene)]
    shapes = [shape for *_, view in views for shape in view]
    return Marks(
        scenes=np.array([s for s, _, _ in views]),
        annotators=np.array([a for _, a, _ in views]),
        is_ground_truth=np.array([(s, a) in gold for s, a, _ in views]),
        views=np.repeat(np.arange(len(views)), [len(view) for *_, view in views]),
        labels=np.array(labels or [0] * len(shapes), dtype=int),
        shapes=geometry.pack(shapes),
        words=None if words is None else np.array(words),
    )


def kept(merged, scene=0):
    return sorted(map(tuple, merged.shapes[merged.kept & (merged.scenes == scene)].tolist()))


def with_views(marks, order):
    """Only these views, in this order."""
    places = np.full(len(marks.scenes), -1)
    places[order] = np.arange(len(order))
    views = places[marks.views]
    rows = np.argsort(views, kind="stable")[(views < 0).sum() :]
    return Marks(
        scenes=marks.scenes[order],
        annotators=marks.annotators[order],
        is_ground_truth=marks.is_ground_truth[order],
        views=views[rows],
        labels=marks.labels[rows],
        shapes=marks.shapes[rows],
    )


def shuffled(marks, rng):
    """The same marks in another order, by annotators with other numbers."""
    rows = np.lexsort((rng.random(len(marks.views)), marks.views))
    names = rng.permutation(marks.annotators.max() + 1)[marks.annotators]
    marks = replace(marks, annotators=names, labels=marks.labels[rows], shapes=marks.shapes[rows])
    return with_views(marks, np.lexsort((names, marks.scenes)))
