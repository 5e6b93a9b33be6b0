"""Tracks as their ways across the picture, with a bar beneath it for the frames of each."""

from collections.abc import Sequence

import numpy as np

from ls_misc.engine.data import FloatArray
from ls_misc.engine.regions.geometry.tracks.playback import (
    USUAL_PICTURE,
    Playback,
    Track,
    box_iou,
    corners_of,
)
from ls_misc.quality.figures import Outline, Sketch
from ls_misc.quality.scene import Scene, Stroke

# In the units of the paths.
_WIDTH, _LANE, _GAP = 400, 16, 8
_HEIGHT = _WIDTH * USUAL_PICTURE[1] // USUAL_PICTURE[0]
_SCALE = np.array([_WIDTH, _HEIGHT]) / 100
_MOST_TRACKS, _MOST_BARS, _POINTS = 3, 20, 24


def sketch_video(scene: Scene) -> Sketch:
    """Draw the most disputed track, and those that it meets and may have been mixed up with."""
    ranks = _meeting_the_first(scene.strokes)
    scene = scene.only(np.array(ranks))
    first = min(stroke.shape.first for stroke in scene.strokes)
    last = max(stroke.shape.last for stroke in scene.strokes)
    moment = _most_disputed_frame(scene)

    def draw(stroke: Stroke) -> Outline:
        track, top = stroke.shape, _HEIGHT + _GAP + ranks.index(stroke.rank) * (_LANE + _GAP)
        ends = (track.stretches + np.array([0, 1]) - first) * _WIDTH / (last + 1 - first)
        paths = [_way(track), *(_bar(left, right, top) for left, right in _joined(ends))]
        # Where the track does not show, its label goes to the place that is nearest in time.
        (box,), (shows,) = track.at(np.clip([moment], track.first, track.last))
        corners = corners_of(box[None])[0] * _SCALE
        if shows and track.first <= moment <= track.last:
            paths.append(_path(corners))
        x, y = corners.min(axis=0).clip(0, _WIDTH).round().astype(int).tolist()
        return Outline(stroke.standing, scene.label(stroke), "".join(paths), x, y, False)

    def outlines(strokes: Sequence[Stroke]) -> list[Outline]:
        return list(map(draw, strokes))

    caption = scene.caption(
        f"A line is a track's way, and a box its place on frame {moment:,}.",
        f"The bars show when it is visible, from frame {first:,} to {last:,}.",
    )
    height = _HEIGHT + _GAP + len(ranks) * (_LANE + _GAP)
    return Sketch("image", scene.lines(outlines), caption, (_WIDTH, height))


def _meeting_the_first(strokes: Sequence[Stroke]) -> list[int]:
    """The rank of the most disputed object, and of those whose tracks overlap its tracks most."""
    ranks = np.array([stroke.rank for stroke in strokes])
    own, others = np.meshgrid(np.flatnonzero(ranks == ranks.min()), np.arange(len(ranks)))
    playback = Playback([stroke.shape for stroke in strokes])
    overlap = playback.overlap(own.ravel(), others.ravel(), _POINTS).mean
    closeness = np.bincount(ranks[others.ravel()], overlap)
    closeness[ranks.min()] = np.inf
    closest = np.argsort(-closeness, kind="stable")[:_MOST_TRACKS]
    return [int(rank) for rank in closest if closeness[rank] > 0]


def _most_disputed_frame(scene: Scene) -> int:
    """The frame on which the tracks of the most disputed object are least like the first."""
    rank = min(stroke.rank for stroke in scene.strokes)
    first, *others = (stroke.shape for stroke in scene.strokes if stroke.rank == rank)
    _, frames = Playback([first]).sample(np.array([0]), _POINTS)
    boxes, likeness = first.at(frames)[0], np.zeros(len(frames))
    for other in others:
        theirs, shows = other.at(frames)
        likeness += box_iou(boxes, theirs) * shows
    least = frames[likeness < likeness.min() + 0.1]
    return int(least[len(least) // 2])


def _way(track: Track) -> str:
    """The path of the box's centre. It goes there and back, so that it encloses nothing to fill."""
    _, frames = Playback([track]).sample(np.array([0]), _POINTS)
    frames = np.unique([track.first, *frames, track.last])
    centres = corners_of(track.at(frames)[0]).mean(axis=1).clip(0, 100) * _SCALE
    return _path(np.vstack([centres, centres[-2:0:-1]]))


def _joined(ends: FloatArray) -> FloatArray:
    """Stretches as rows of their two ends, joined across all but the widest gaps."""
    gaps = np.sort(np.argsort(ends[:-1, 1] - ends[1:, 0])[: _MOST_BARS - 1])
    return np.column_stack([ends[np.append(0, gaps + 1), 0], ends[np.append(gaps, -1), 1]])


def _bar(left: float, right: float, top: int) -> str:
    return f"M{round(left)} {top}h{max(round(right - left), 1)}v{_LANE}H{round(left)}z"


def _path(points: FloatArray) -> str:
    return f"M{' '.join(str(round(n)) for n in points.ravel())}z"
