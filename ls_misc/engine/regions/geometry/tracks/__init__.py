"""Boxes that move through a video.

``playback`` has the track, and its box on any frame. ``relinking`` mends the tracks that one
annotator broke or swapped, and ``fusion`` makes one track of several. No step visits every frame.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ls_misc.engine.data import FloatArray, IntArray
from ls_misc.engine.regions.geometry.base import Geometry, Mending, digest
from ls_misc.engine.regions.geometry.tracks.fusion import fuse_tracks
from ls_misc.engine.regions.geometry.tracks.playback import (
    Overlap,
    Playback,
    among_closest,
    bounds_of,
)
from ls_misc.engine.regions.geometry.tracks.relinking import relink
from ls_misc.engine.regions.marks import Groups, Marks, Shapes

# Every pair of tracks is compared on a few frames. It is compared on many if it is at least this
# similar, and among the closest pairs of one of its tracks.
_FEW_FRAMES, _MANY_FRAMES = 16, 256
_WORTH_MANY, _CLOSEST = 0.05, 24
# A track that covers only part of another has this share of their IoU on that part as affinity.
_PART = 0.5


class Tracks(Geometry):
    """Two tracks are as similar as their mean IoU over the frames on which either shows."""

    max_overlaps = 500_000
    # A short track is far more often a stray piece than an object that the others overlooked.
    size_hides = False

    def pack(self, shapes: Sequence[Any]) -> Shapes:
        return np.fromiter(shapes, dtype=object, count=len(shapes))

    def bounds(self, shapes: Shapes) -> tuple[FloatArray, FloatArray]:
        return bounds_of(shapes)

    def keys(self, shapes: Shapes) -> FloatArray:
        """The first frame, so that merged tracks come in order of appearance, and a digest."""
        rows = [(track.first, digest(track.data)) for track in shapes]
        return np.array(rows, dtype=float).reshape(-1, 2)

    def similarity(self, first: Shapes, second: Shapes) -> FloatArray:
        rows = np.arange(len(first))
        return self.compare(np.concatenate([first, second]), rows, len(first) + rows)

    def compare(self, shapes: Shapes, first: IntArray, second: IntArray) -> FloatArray:
        return _overlap(shapes, first, second).mean

    def affinity(self, shapes: Shapes, first: IntArray, second: IntArray) -> FloatArray:
        """Whoever gives up on an object early has still found that object, and no other."""
        overlap = _overlap(shapes, first, second)
        affinity: FloatArray = np.maximum(overlap.mean, _PART * overlap.of_shorter)
        return affinity

    def mended(self, marks: Marks) -> Mending:
        edges = marks.scenes[marks.views].searchsorted(np.arange(len(marks.n_views) + 1))
        found = Mending({}, {})
        for start, stop in pairwise(edges.tolist()):
            views = marks.views[start:stop].tolist()
            if len(set(views)) > 1:
                gold = next((view for view in views if marks.is_ground_truth[view]), None)
                tracks, hosts = relink(marks.shapes[start:stop], views, gold)
                found.shapes.update({start + mark: track for mark, track in tracks.items()})
                found.hosts.update({start + mark: start + host for mark, host in hosts.items()})
        return found

    def fuse(self, groups: Groups) -> Shapes:
        fused = groups.shapes[groups.anchors]
        for row, (start, size) in enumerate(zip(groups.starts, groups.sizes, strict=True)):
            # In the annotators' order, so that ties go the same way on every track of a video.
            own = start + np.argsort(groups.annotators[start : start + size], kind="stable")
            fused[row] = fuse_tracks(groups.shapes[own], groups.weights[own]) or fused[row]
        return fused


def _overlap(tracks: Shapes, first: IntArray, second: IntArray) -> Overlap:
    if not len(first):
        return Overlap(*np.zeros((len(Overlap._fields), 0)))
    playback = Playback(tracks)
    found = playback.overlap(first, second, _FEW_FRAMES)
    alike = np.flatnonzero(found.mean >= _WORTH_MANY)
    alike = alike[among_closest(np.array([first, second])[:, alike], found.mean[alike], _CLOSEST)]
    finer = playback.overlap(first[alike], second[alike], _MANY_FRAMES)
    for column, values in zip(found, finer, strict=True):
        column[alike] = values
    return found
