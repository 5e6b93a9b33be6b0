"""``VideoRectangle``: a box that moves through a video, stored as its key frames.

A track is one item, which also holds the labels that the video's ``Labels`` offer.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.regions.shapes.base import (
    DECIMALS,
    EMPTY,
    MALFORMED,
    Place,
    Shape,
    brief,
    numbers,
    value_of,
)
from ls_misc.questions.regions.shapes.image import THINNEST
from ls_misc.records import Json
from ls_misc.records.parse import parse_number
from ls_misc.records.places import SHAPE_KEYS, key_frames

if TYPE_CHECKING:
    from ls_misc.engine.regions.geometry.tracks import Tracks
    from ls_misc.engine.regions.geometry.tracks.playback import Track

# At 25 frames a second, this is over four days.
MAX_FRAMES = 10_000_000
MAX_KEY_FRAMES = 200_000
_EDITORS_RATE = 24.0


class KeyFrame(NamedTuple):
    frame: int
    enabled: bool
    x: float
    y: float
    width: float
    height: float
    rotation: float


class Video(NamedTuple):
    """What a track says of its video. One that had not loaded has no frames."""

    n_frames: int
    seconds: float
    rate: float


@dataclass(frozen=True)
class VideoRectangle(Shape):
    """A place stores its ``Video``, and then its key frames."""

    noun = "track"
    objects = ("video",)
    tools = ("videorectangle",)
    label_tools = ()
    takes_labels = True
    match = "overlap by at least half, on average over the frames on which either shows"
    keys = SHAPE_KEYS["videorectangle"]

    @property
    def geometry(self) -> Tracks:
        from ls_misc.engine.regions.geometry.tracks import Tracks

        return Tracks()

    def read(self, item: Json, source: object) -> Place:
        value = value_of(item)
        drawn = key_frames(value.get("sequence"))
        if not (isinstance(drawn, list) and all(isinstance(entry, dict) for entry in drawn)):
            raise UnusableAnswerError(MALFORMED)
        if len(drawn) > MAX_KEY_FRAMES:
            raise UnusableAnswerError(f"track of more than {MAX_KEY_FRAMES:,} key frames")
        keys = _key_frames(drawn)
        if not any(min(key.width, key.height) > THINNEST for key in keys):
            raise UnusableAnswerError(EMPTY)
        video = _video(value, max(drawn, key=itemgetter("frame")))
        if max(video.n_frames, keys[-1].frame) > MAX_FRAMES:
            raise UnusableAnswerError(f"track in a video of more than {MAX_FRAMES:,} frames")
        return self._place(video, keys)

    def common_frame(self, places: Sequence[Place]) -> Sequence[Place]:
        """Give all the places the longest video. Browsers differ on its length, or lack it."""
        if len(videos := {place.stored[0] for place in places}) <= 1:
            return places
        longest = max(videos)
        return [p if p.stored[0] == longest else self._place(longest, p.stored[1:]) for p in places]

    def write(self, shape: Track, like: Place) -> Json:
        if shape.data == like.shape.data:
            return like.fields
        video, rows = like.stored[0], shape.key_frames.round(DECIMALS).tolist()
        keys = [KeyFrame(int(frame), bool(enabled), *box) for frame, enabled, *box in rows]
        # Without the video's length, a track that runs on to the end has no key frame there.
        if video.n_frames < shape.last and like.stored[-1].enabled:
            keys[-1] = keys[-1]._replace(enabled=True)
        return self._cleaned(_item(video, keys), like)

    def show(self, place: Place) -> str:
        start, track = place.stored[1], place.shape
        frames = f"frames {track.first}-{track.last}"
        if track.first == track.last:
            frames = f"frame {track.first}"
        return f"{frames} from x={brief(start.x)} y={brief(start.y)}"

    def _place(self, video: Video, keys: Sequence[KeyFrame]) -> Place:
        from ls_misc.engine.regions.geometry.tracks.playback import Track

        is_open = keys[-1].enabled and keys[-1].frame < video.n_frames
        ending = [keys[-1]._replace(frame=video.n_frames)] if is_open else []
        rows = np.fromiter(chain(*keys, *ending), float).reshape(-1, len(KeyFrame._fields))
        return Place(self, Track.of(rows, is_open=is_open), (video, *keys))

    def _fields(self, place: Place) -> Json:
        return _item(place.stored[0], place.stored[1:])


def _key_frames(drawn: Sequence[Json]) -> list[KeyFrame]:
    """Read key frames into order, within the limits that Label Studio sets to a prediction."""
    frames, x, y, width, height = (
        np.array(numbers([entry.get(key) for entry in drawn]))
        for key in ("frame", "x", "y", "width", "height")
    )
    rotation = np.array(numbers([entry.get("rotation") or 0 for entry in drawn]))
    is_no_frame = (frames < 0) | (frames % 1 != 0)
    if is_no_frame.any() or rotation[(width < 0) | (height < 0)].any():
        raise UnusableAnswerError(MALFORMED)
    corners = np.minimum([x, y], [x + width, y + height]).clip(max=100)
    sides = np.abs([width, height]).clip(THINNEST, 100)
    enabled = [bool(entry.get("enabled")) for entry in drawn]
    columns = (
        map(int, frames.tolist()),
        enabled,
        *corners.tolist(),
        *sides.tolist(),
        rotation.tolist(),
    )
    return sorted({key.frame: key for key in map(KeyFrame, *columns)}.values())


def _video(value: Json, last: Json) -> Video:
    """The video's length, and the rate by which the ``last`` key frame has its time."""
    n_frames, seconds, time = (
        max(parse_number(raw) or 0.0, 0.0)
        for raw in (value.get("framesCount"), value.get("duration"), last.get("time"))
    )
    rate = round(last["frame"] / time, 6) if time else 0
    return Video(round(n_frames), seconds, rate if 0 < rate < MAX_FRAMES else _EDITORS_RATE)


def _item(video: Video, keys: Sequence[KeyFrame]) -> Json:
    sequence = [{**key._asdict(), "time": key.frame / video.rate} for key in keys]
    length = {"framesCount": video.n_frames, "duration": video.seconds}
    return {"value": {**length, "sequence": sequence}}
