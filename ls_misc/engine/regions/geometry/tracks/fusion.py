"""One track from several people's tracks of one object.

Between their key frames all the tracks move in straight lines, so they are fused on those frames
alone. Of the result, only the key frames that the line between their neighbours misses are kept.
"""

from __future__ import annotations

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.regions.geometry.tracks.playback import (
    ANGLE,
    CORNER,
    FRAME,
    SIDES,
    Playback,
    Track,
    box_iou,
)
from ls_misc.engine.regions.marks import Shapes
from ls_misc.engine.regions.runs import best

# A box that overlaps the most central one by less is on something else.
_LEAST_IOU = 0.25
# A box counts by half if it differs from the most central one by this many times the usual.
_OUTLYING = 2
# A box that is turned further from another is stored from a different corner.
_MOST_DEGREES = 45
# Dropping key frames moves a box by no more than people's boxes usually differ from it, and
# within these shares of its sides.
_TOLERANCE = (0.02, 0.1)


def fuse_tracks(tracks: Shapes, weights: FloatArray) -> Track | None:
    """The track that shows where at least half of these do, or ``None`` if that is nowhere."""
    # With the frames just outside each stretch, nothing appears or vanishes between two of these.
    frames = np.unique(
        np.concatenate(
            [track.key_frames[:, FRAME].astype(int) for track in tracks]
            + [(track.stretches + np.array([-1, 1])).ravel() for track in tracks]
        )
    )
    members = np.arange(len(tracks))
    boxes, shows = Playback(tracks).at(members.repeat(len(frames)), np.tile(frames, len(members)))
    boxes, shows = boxes.reshape(len(members), len(frames), -1), shows.reshape(len(members), -1)
    kept = 2 * shows.sum(axis=0) >= len(members)
    if not kept.any():
        return None
    enabled = np.append(kept[1:], False)[kept]
    frames, boxes, shows = frames[kept], boxes[:, kept], shows[:, kept]
    central, shares = _central_boxes(boxes, shows, weights)
    offsets = _offsets(boxes, central)
    # Every vote in the project shifts the weights. Key frames are chosen without them, to stay put.
    plain = _mean(central, offsets, shares)
    fused = _mean(central, offsets, shares * weights[:, None])
    tolerance = np.clip(np.median(_distances(boxes, plain)[shows]), *_TOLERANCE)
    plain[:, ANGLE] = np.unwrap(plain[:, ANGLE], period=360)
    is_last, is_first = ~enabled, ~np.roll(enabled, 1)
    needed = _needed(frames, plain, tolerance, ends=is_first | is_last)
    return Track.of(np.column_stack([frames, enabled, fused])[needed])


def _central_boxes(
    boxes: FloatArray, shows: BoolArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The most central box on each frame, and how much each track's box counts beside it.

    ``boxes`` has the shape ``(n_tracks, n_frames, 5)``, and ``shows`` lacks its last axis.
    """

    def ious_with(one: FloatArray) -> FloatArray:
        ious = box_iou(np.tile(one, (len(boxes), 1)), np.concatenate(boxes))
        is_parallel = np.abs(_offsets(boxes, one)[..., ANGLE]) < _MOST_DEGREES
        return np.where(shows & is_parallel, ious.reshape(shows.shape), 0)

    support = np.array([ious_with(one).sum(axis=0) for one in boxes]) * shows
    # Two boxes support each other equally, and then the weightier annotator's is taken.
    is_top = support > support.max(axis=0) - 1e-9
    central = boxes[(is_top * weights[:, None]).round(6).argmax(axis=0), np.arange(shows.shape[1])]
    ious = ious_with(central)
    is_near, misfits = ious >= _LEAST_IOU, (1 - ious).round(9)
    usual = misfits[is_near & (misfits > 0)]
    # Whoever set too few key frames is far off between them, and counts little there.
    outlying = misfits / (_OUTLYING * np.median(usual)) if len(usual) else 0
    return central, is_near / (1 + outlying**4)


def _mean(central: FloatArray, offsets: FloatArray, shares: FloatArray) -> FloatArray:
    """On each frame, the central box moved by the weighted mean of the tracks' offsets from it."""
    moves: FloatArray = np.einsum("tf,tfc->fc", shares / shares.sum(axis=0), offsets)
    return central + moves


def _offsets(boxes: FloatArray, others: FloatArray) -> FloatArray:
    """How far boxes are from others, with the angle going the shorter way."""
    offsets = boxes - others
    offsets[..., ANGLE] -= 360 * np.round(offsets[..., ANGLE] / 360)
    return offsets


def _distances(boxes: FloatArray, others: FloatArray) -> FloatArray:
    """The furthest that a side of each box is off, as a share of the other box."""
    offsets = _offsets(boxes, others)
    corners = offsets[..., CORNER]
    sides = np.maximum(np.abs(corners), np.abs(corners + offsets[..., SIDES])) / others[:, SIDES]
    distances: FloatArray = sides.max(axis=-1) + np.abs(np.radians(offsets[..., ANGLE]))
    return distances


def _needed(frames: IntArray, boxes: FloatArray, tolerance: float, ends: BoolArray) -> BoolArray:
    """Which key frames to keep besides the ``ends`` of stretches, by Ramer-Douglas-Peucker."""
    needed = ends.copy()
    while True:
        lines = [np.interp(frames, frames[needed], column[needed]) for column in boxes.T]
        errors = _distances(np.column_stack(lines), boxes)
        worst = best(np.cumsum(needed), errors.round(9))
        worst = worst[errors[worst] > tolerance]
        if not len(worst):
            return needed
        needed[worst] = True
