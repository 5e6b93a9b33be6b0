"""Simulated annotators who mark boxes, points, intervals or spans in scenes with a known truth."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching

from ls_misc.engine.regions.geometry.base import Geometry
from ls_misc.engine.regions.geometry.boxes import Boxes
from ls_misc.engine.regions.geometry.points import Points
from ls_misc.engine.regions.geometry.spans import Spans
from ls_misc.engine.regions.marks import Marks
from ls_misc.engine.regions.runs import ranges


@dataclass(frozen=True)
class Person:
    """``strays`` is for each true region, and ``noise`` and ``bias`` are shares of its size."""

    recall: float = 0.9
    strays: float = 0.05
    noise: float = 0.05
    bias: float = 0.0


@dataclass(frozen=True)
class Simulation:
    geometry: Geometry
    marks: Marks
    true_scenes: np.ndarray
    true_shapes: np.ndarray

    def hits(self, scenes: np.ndarray, shapes: np.ndarray) -> np.ndarray:
        """Which regions can be paired with a true one: exactly for spans, or else at IoU 0.5."""
        counts = np.bincount(self.true_scenes, minlength=len(self.marks.n_views))
        given, true = ranges((np.cumsum(counts) - counts)[scenes], counts[scenes])
        similarity = self.geometry.fitted(self.marks).similarity(
            shapes[given], self.true_shapes[true]
        )
        close = similarity >= (1 if isinstance(self.geometry, Spans) else 0.5)
        size = len(scenes), len(self.true_scenes)
        graph = sparse.csr_array((close[close], (given[close], true[close])), shape=size)
        return maximum_bipartite_matching(graph, perm_type="column") >= 0

    def f1(self, scenes: np.ndarray, shapes: np.ndarray) -> float:
        return 2 * self.hits(scenes, shapes).sum() / (len(scenes) + len(self.true_scenes))

    def f1_of(self, annotator: int) -> float:
        """One annotator's F1, if they saw every scene."""
        marks = self.marks
        own = marks.annotators[marks.views] == annotator
        return self.f1(marks.scenes[marks.views[own]], marks.shapes[own])


def simulate(
    geometry: Geometry,
    people: list[Person],
    *,
    n_scenes: int = 300,
    regions: float = 4.0,
    overlap: int | None = None,
    decoys: float = 0.0,
    seed: int = 0,
) -> Simulation:
    """Scenes with ``regions`` true regions on average, each seen by ``overlap`` of the people.

    For each true region there are ``decoys`` false ones, which everybody marks a quarter as often.
    """
    rng = np.random.default_rng(seed)
    recall, strays, noise, bias = np.array(
        [(each.recall, each.strays, each.noise, each.bias) for each in people]
    ).T
    overlap = overlap or len(people)
    annotators = np.sort(rng.random((n_scenes, len(people))).argsort()[:, :overlap]).ravel()
    scenes = np.repeat(np.arange(n_scenes), overlap)
    n_axes = 2 if isinstance(geometry, Boxes | Points) else 1

    def scatter(n: int) -> np.ndarray:
        """Low and high corners, with room that grows with the number of regions."""
        low = rng.uniform(0, (regions * 12) ** (1 / n_axes) * 40, (n, n_axes))
        return np.stack([low, low + rng.uniform(20, 60, (n, n_axes))], axis=1)

    counts = rng.poisson(regions * (1 + decoys), n_scenes)
    things = scatter(counts.sum())
    real = rng.random(len(things)) < 1 / (1 + decoys)
    views, seen = ranges((np.cumsum(counts) - counts)[scenes], counts[scenes])
    marked = rng.random(len(views)) < recall[annotators[views]] * np.where(real[seen], 1, 0.25)
    views, corners = views[marked], things[seen[marked]]
    who = annotators[views][:, None, None]
    errors = noise[who] * rng.standard_normal(corners.shape) + bias[who]
    if isinstance(geometry, Spans):
        # An end is either right or a word out.
        errors = np.sign(errors) * 0.3 * (rng.random(corners.shape) < 2 * noise[who])
    corners = np.sort(corners + errors * np.diff(corners, axis=1), axis=1)

    stray_views = np.repeat(np.arange(len(scenes)), rng.poisson(regions * strays[annotators]))
    views = np.append(views, stray_views)
    corners = np.concatenate([corners, scatter(len(stray_views))])
    order = np.argsort(views, kind="stable")
    marks = Marks(
        scenes=scenes,
        annotators=annotators,
        is_ground_truth=np.zeros(len(scenes), dtype=bool),
        views=views[order],
        labels=np.zeros(len(views), dtype=int),
        shapes=_shapes(geometry, corners[order]),
    )
    true_scenes = np.repeat(np.arange(n_scenes), counts)[real]
    return Simulation(geometry, marks, true_scenes, _shapes(geometry, things[real]))


def _shapes(geometry: Geometry, corners: np.ndarray) -> np.ndarray:
    low, high = corners[:, 0], corners[:, 1]
    if isinstance(geometry, Points):
        return (low + high) / 2
    if isinstance(geometry, Boxes):
        return np.column_stack([(low + high) / 2, high - low, np.zeros(len(low))])
    ends = np.hstack([low, high])
    return ends.round() if isinstance(geometry, Spans) else ends
