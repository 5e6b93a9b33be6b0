"""Which marks mean the same object.

Clusters grow by average linkage on the geometry's similarity, and never take two marks from one
view. Two clusters that are each other's best partner stay so whatever else is joined, so all such
pairs, in all scenes, are joined at once. Equal marks start as one cluster and ties go by shape,
so nothing depends on the order of annotators or marks.
"""

from __future__ import annotations

import math
from hashlib import blake2b
from itertools import pairwise

import numpy as np

from ls_misc.engine.data import FloatArray, IntArray
from ls_misc.engine.regions.geometry.base import Geometry
from ls_misc.engine.regions.marks import Marks, Shapes
from ls_misc.engine.regions.neighbours import is_crowded, meeting
from ls_misc.engine.regions.runs import batches, is_first, places, sorted_rows

# For each scene's digest, the object of each of its marks.
Memo = dict[bytes, bytes]

MAX_MARKS = 200_000
_LEAST_SIMILARITY = 0.25
# Marks with different labels count as this much as similar.
_OTHER_LABEL = 0.6
_SCALE = 2**32
_MARKS_AT_ONCE = 20_000


def safe_marks(geometry: Geometry) -> int:
    """A scene with no more marks than this is within both limits, however they lie."""
    return math.isqrt(2 * geometry.max_overlaps)


def crowded_scenes(geometry: Geometry, marks: Marks) -> dict[int, str]:
    """The scenes that are too large to match, each with what it has too much of."""
    scenes = marks.scenes[marks.views]
    edges = scenes.searchsorted(np.arange(len(marks.n_views) + 1))
    geometry, found = geometry.fitted(marks), {}
    for scene in np.flatnonzero(np.diff(edges) > safe_marks(geometry)).tolist():
        rows = slice(edges[scene], edges[scene + 1])
        shapes = marks.shapes[rows]
        if len(shapes) > MAX_MARKS:
            found[scene] = f"more than {MAX_MARKS:,} regions from all annotators"
            continue
        contents = np.column_stack([geometry.keys(shapes), marks.labels[rows]])
        _, distinct = _distinct(scenes[rows], marks.views[rows], contents)
        if is_crowded(*geometry.bounds(shapes[distinct]), geometry.max_overlaps):
            found[scene] = f"more than {geometry.max_overlaps:,} pairs of regions that overlap"
    return found


def match(geometry: Geometry, marks: Marks, memo: Memo | None = None) -> IntArray:
    """The object of each mark. Objects are numbered by scene, with at most one mark from a view.

    The caller leaves out the :func:`crowded_scenes` first.

    Parameters
    ----------
    memo
        Kept by the caller between runs, one for each question. Only the scenes that it does not
        hold are matched, and afterwards it holds those of this run alone.
    """
    geometry = geometry.fitted(marks)
    scenes = marks.scenes[marks.views]
    sizes = np.bincount(scenes, minlength=len(marks.n_views))
    view_numbers = places(is_first(marks.scenes))[marks.views]
    contents = np.column_stack([geometry.keys(marks.shapes), marks.labels])
    edges = np.append(0, np.cumsum(sizes))
    spans = [] if memo is None else [slice(*ends) for ends in pairwise(edges.tolist())]
    rows, name = np.column_stack([contents, view_numbers]), repr(geometry).encode()
    digests = [blake2b(name + rows[span].tobytes(), digest_size=16).digest() for span in spans]

    # Objects are numbered within their scene first, so that the memo can hold the numbers.
    local = np.full(len(scenes), -1)
    for span, digest in zip(spans, digests, strict=True):
        if memo and digest in memo:
            local[span] = np.frombuffer(memo[digest], dtype=local.dtype)
    for part in batches(sizes, _MARKS_AT_ONCE):
        new = edges[part.start] + np.flatnonzero(local[edges[part.start] : edges[part.stop]] < 0)
        if len(new):
            own = scenes[new] - part.start
            local[new] = _cluster(
                geometry, own, view_numbers[new], contents[new], marks.shapes[new]
            )
    if memo is not None:
        memo.clear()
        memo.update(zip(digests, (local[span].tobytes() for span in spans), strict=True))

    counts = np.zeros(len(sizes), dtype=int)
    np.maximum.at(counts, scenes, local + 1)
    objects: IntArray = local + (np.cumsum(counts) - counts)[scenes]
    return objects


def _cluster(
    geometry: Geometry,
    scenes: IntArray,
    view_numbers: IntArray,
    contents: FloatArray,
    shapes: Shapes,
) -> IntArray:
    """Each mark's object, counted within its scene. ``view_numbers`` count within a scene too."""
    nodes, examples = _distinct(scenes, view_numbers, contents)
    scenes, labels, shapes = scenes[examples], contents[examples, -1], shapes[examples]
    # One bit for each view that has a mark in the cluster.
    present = np.zeros((len(examples), view_numbers.max() // 63 + 1), dtype=np.int64)
    np.add.at(present, (nodes, view_numbers // 63), 1 << (view_numbers % 63))

    first, second = meeting(scenes, *geometry.bounds(shapes))
    apart = ~(present[first] & present[second]).any(axis=1)
    first, second = first[apart], second[apart]
    similarity = geometry.affinity(shapes, first, second)
    similarity *= np.where(labels[first] == labels[second], 1.0, _OTHER_LABEL)
    # Whole numbers add up alike in any order, so the rest of the batch cannot tip a choice. Ties
    # are scrambled, as a row of evenly staggered marks would otherwise be joined one at a time.
    ranks = places(is_first(scenes))
    scramble = (ranks[first] * 40_503 + ranks[second] ** 2) % 251
    scores = np.ceil(similarity * _SCALE) + scramble
    roots = _link(first, second, scores, np.bincount(nodes), present)

    numbers = np.cumsum(roots == np.arange(len(roots))) - 1
    local: IntArray = numbers[roots] - numbers[np.searchsorted(scenes, scenes)]
    return local[nodes]


def _distinct(
    scenes: IntArray, view_numbers: IntArray, contents: FloatArray
) -> tuple[IntArray, IntArray]:
    """One node for all equal marks from different views: each mark's node, and each node's mark."""
    order = sorted_rows(scenes, contents)
    new = is_first(scenes[order], *contents[order].T)
    repeats = places(new | is_first(view_numbers[order]))
    keys = np.cumsum(new) * (repeats.max() + 1) + repeats
    _, examples, inverse = np.unique(keys, return_index=True, return_inverse=True)
    nodes = np.empty_like(order)
    nodes[order] = inverse
    return nodes, order[examples]


def _link(
    first: IntArray, second: IntArray, scores: FloatArray, sizes: IntArray, present: IntArray
) -> IntArray:
    """The lowest node of each node's cluster. Overwrites ``sizes`` and ``present``."""
    n = len(sizes)
    roots = np.arange(n)
    totals = scores * sizes[first] * sizes[second]
    while True:
        pairs, inverse = np.unique(first * n + second, return_inverse=True)
        (first, second), totals = np.divmod(pairs, n), np.bincount(inverse, totals)
        means = totals / (sizes[first] * sizes[second])
        close = np.flatnonzero(means >= _LEAST_SIMILARITY * _SCALE)
        if not len(close):
            return roots
        joined = close[_mutually_best(first[close], second[close], means[close], n)]
        stays, goes = first[joined], second[joined]
        sizes[stays] += sizes[goes]
        present[stays] |= present[goes]
        moves = np.arange(n)
        moves[goes] = stays
        roots, first, second = moves[roots], moves[first], moves[second]
        apart = ~(present[first] & present[second]).any(axis=1)
        first, second, totals = first[apart], second[apart], totals[apart]
        first, second = np.minimum(first, second), np.maximum(first, second)


def _mutually_best(first: IntArray, second: IntArray, scores: FloatArray, n: int) -> IntArray:
    """The pairs that come before every other pair of either of their nodes."""
    order = np.argsort(-scores, kind="stable")
    first, second, ranks = first[order], second[order], np.arange(len(order))
    top = np.full(n, len(order))
    np.minimum.at(top, first, ranks)
    np.minimum.at(top, second, ranks)
    chosen: IntArray = order[(top[first] == ranks) & (top[second] == ranks)]
    return chosen
