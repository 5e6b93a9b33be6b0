"""Tracks as their paths across the picture, with a bar beneath it for the frames of each."""

from collections.abc import Sequence

import numpy as np

from ls_misc.engine.data import FloatArray
from ls_misc.engine.regions.geometry.tracks.playback import (
    USUAL_PICTURE,
    Playback,
    Track,
    bounds_of,
    box_iou,
    corners_of,
)
from ls_misc.quality.figures import Outline, Sketch
from ls_misc.quality.scene import Scene, Stroke

# In the units of the paths.
_WIDTH, _LANE, _GAP, _LABEL_ROOM = 400, 26, 6, 90
_HEIGHT = _WIDTH * USUAL_PICTURE[1] // USUAL_PICTURE[0]
_SCALE = np.array([_WIDTH, _HEIGHT]) / 100
_MOST_TRACKS, _MOST_BARS, _POINTS = 3, 20, 24
_MARGIN, _LEAST_ZOOM, _MOST_ZOOM = 1.1, 1.3, 4


def sketch_video(scene: Scene) -> Sketch:
    """Draw the most disputed track, and those that it meets and may have been mixed up with."""
    ranks = _meeting_the_first(scene.strokes)
    scene = scene.only(np.array(ranks))
    first = min(stroke.shape.first for stroke in scene.strokes)
    last = max(stroke.shape.last for stroke in scene.strokes)
    moment = _most_disputed_frame(scene)
    corner, zoom = _view([stroke.shape for stroke in scene.strokes])

    def placed(percents: FloatArray) -> FloatArray:
        points: FloatArray = (percents.clip(0, 100) - corner) * zoom * _SCALE
        return points

    def draw(stroke: Stroke) -> Outline:
        track, top = stroke.shape, _HEIGHT + _GAP + ranks.index(stroke.rank) * (_LANE + _GAP)
        ends = (track.stretches + np.array([0, 1]) - first) * _WIDTH / (last + 1 - first)
        paths = [
            _path(placed(_way(track))),
            *(_bar(left, right, top) for left, right in _joined(ends)),
        ]
        boxes, (shows,) = track.at(np.array([moment]))
        if shows:
            paths.append(_path(placed(corners_of(boxes)[0])))
        # The label goes on the bar, as the boxes of tracks that meet would hide each other's.
        x = min(round(ends[0, 0]) + 4, _WIDTH - _LABEL_ROOM)
        return Outline(stroke.standing, scene.label(stroke), "".join(paths), x, top + _LANE, False)

    def outlines(strokes: Sequence[Stroke]) -> list[Outline]:
        return list(map(draw, strokes))

    caption = scene.caption(
        f"A close-up, enlarged {zoom:.2g} times." if zoom > 1 else "",
        f"A line is a track's path, and a box its place on frame {moment:,}.",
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


def _view(tracks: Sequence[Track]) -> tuple[FloatArray, float]:
    """The top left corner of the part of the picture to show, and how much it is enlarged."""
    low, high = (ends[:, 1:].clip(0, 100) for ends in bounds_of(tracks))
    low, high = low.min(axis=0), high.max(axis=0)
    zoom = 100 / max(_MARGIN * float((high - low).max()), 100 / _MOST_ZOOM)
    zoom = zoom if zoom >= _LEAST_ZOOM else 1
    return np.clip((low + high - 100 / zoom) / 2, 0, 100 - 100 / zoom), zoom


def _way(track: Track) -> FloatArray:
    """The path of the box's centre. It goes there and back, so that it encloses nothing to fill."""
    _, frames = Playback([track]).sample(np.array([0]), _POINTS)
    frames = np.unique([track.first, *frames, track.last])
    centres = corners_of(track.at(frames)[0]).mean(axis=1)
    return np.vstack([centres, centres[-2:0:-1]])


def _joined(ends: FloatArray) -> FloatArray:
    """Stretches as rows of their two ends, joined across all but the widest gaps."""
    gaps = np.sort(np.argsort(ends[:-1, 1] - ends[1:, 0])[: _MOST_BARS - 1])
    return np.column_stack([ends[np.append(0, gaps + 1), 0], ends[np.append(gaps, -1), 1]])


def _bar(left: float, right: float, top: int) -> str:
    return f"M{round(left)} {top}h{max(round(right - left), 1)}v{_LANE}H{round(left)}z"


def _path(points: FloatArray) -> str:
    return f"M{' '.join(str(round(n)) for n in points.ravel())}z"
