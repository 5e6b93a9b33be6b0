"""A track is a list of key frames. This gives its box on any frame, and compares two tracks.

A box is ``(x, y, width, height, clockwise degrees)`` in percent of the picture, and turns about
its corner ``(x, y)``. Each of the five moves in a straight line from one key frame to the next.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.regions.geometry.base import overlap_share
from ls_misc.engine.regions.runs import batches, is_first, places, ranges

# The columns of an array of key frames. Every key frame shows, and if it is enabled, so do the
# frames up to the next.
FRAME, ENABLED, BOX = 0, 1, slice(2, 7)
# The columns of an array of boxes.
CORNER, SIDES, ANGLE = slice(0, 2), slice(2, 4), 4
# The picture's proportions are not stored. They matter only to how far turned boxes overlap.
USUAL_PICTURE = (16, 9)
_N_COLUMNS = 7
# Above any frame, so that a track and a frame make one sortable number.
_STRIDE = 2**32
_BOXES_AT_ONCE = 10_000
# What two equal squares lose of their common area when one is turned by 45 degrees.
_LOST_CORNERS = 3 - 2 * 2**0.5


@dataclass(frozen=True)
class Track:
    """The bytes of the key frames, of which the last is not enabled.

    A track ``is_open`` if its annotator never ended it. Its last key frame then only repeats the
    box at the end of the video.
    """

    data: bytes
    is_open: bool = False

    @classmethod
    def of(cls, key_frames: FloatArray, *, is_open: bool = False) -> Track:
        """The track of key frames that are in order. A box turns the shorter way between two."""
        keys = np.array(key_frames, dtype=float)
        keys[-1, ENABLED] = 0
        if (angles := keys[:, BOX][:, ANGLE]).any():
            angles[:] = np.unwrap(angles, period=360)
        return cls(keys.tobytes(), is_open)

    @property
    def key_frames(self) -> FloatArray:
        return np.frombuffer(self.data).reshape(-1, _N_COLUMNS)

    @property
    def first(self) -> int:
        return int(self.key_frames[0, FRAME])

    @property
    def last(self) -> int:
        return int(self.key_frames[-1, FRAME])

    @cached_property
    def stretches(self) -> IntArray:
        """The first and the last frame of each stretch that shows, shape ``(n_stretches, 2)``."""
        frames, enabled = self.key_frames[:, FRAME].astype(int), self.key_frames[:-1, ENABLED]
        gaps = (enabled == 0) & (np.diff(frames) > 1)
        return np.column_stack([frames[np.append(True, gaps)], frames[np.append(gaps, True)]])

    @cached_property
    def bounds(self) -> tuple[float, ...]:
        """The lowest frame, x and y, and then the highest."""
        boxes = self.key_frames[:, BOX]
        corners, sides = boxes[:, CORNER], boxes[:, SIDES]
        low, high = corners, corners + sides
        if boxes[:, ANGLE].any():
            reach = np.hypot(*(sides * USUAL_PICTURE).T)[:, None] / USUAL_PICTURE
            low, high = corners - reach, corners + reach
        return (self.first, *low.min(axis=0), self.last + 1, *high.max(axis=0))

    def at(self, frames: IntArray) -> tuple[FloatArray, BoolArray]:
        """The box on each frame, and whether it shows."""
        return Playback([self]).at(np.zeros(len(frames), int), frames)

    def between(self, first: int, last: int) -> FloatArray:
        """The key frames of the part from one frame to another. There may be none."""
        keys = self.key_frames
        ends = np.unique([max(first, self.first), min(last, self.last)])
        boxes, shows = self.at(ends)
        added = np.column_stack([ends, np.ones(len(ends)), boxes])
        keys = np.vstack([keys, added[shows & ~np.isin(ends, keys[:, FRAME])]])
        keys = keys[(first <= keys[:, FRAME]) & (keys[:, FRAME] <= last)]
        keys = keys[np.argsort(keys[:, FRAME])]
        keys[-1:, ENABLED] = 0
        return keys


class Overlap(NamedTuple):
    """The IoU of pairs of tracks.

    ``mean`` is over the frames on which either shows, and ``of_shorter`` over those of the shorter
    track. ``highest`` is on a single frame.
    """

    mean: FloatArray
    of_shorter: FloatArray
    highest: FloatArray


class Playback:
    """Several tracks, numbered in order, whose boxes can be looked up together.

    Attributes
    ----------
    n_frames : array, shape (n_tracks,)
        On how many frames each track shows.
    """

    def __init__(self, tracks: Collection[Track]) -> None:
        sizes = np.array([len(track.key_frames) for track in tracks])
        keys = np.frombuffer(b"".join(track.data for track in tracks)).reshape(-1, _N_COLUMNS)
        self._frames = keys[:, FRAME].astype(np.int64)
        self._codes = np.repeat(np.arange(len(sizes)) * _STRIDE, sizes) + self._frames
        # How many frames show from each key frame on, before the next.
        self._lengths = np.where(keys[:, ENABLED] > 0, np.diff(self._codes, append=0), 1)
        self._boxes = np.ascontiguousarray(keys[:, BOX])
        # How far the box moves with each of those frames.
        self._steps = np.diff(self._boxes, axis=0, append=0) * keys[:, [ENABLED]]
        self._steps /= self._lengths[:, None]
        # How many frames show before each key frame, in its own track and the earlier ones.
        self._earlier = np.cumsum(self._lengths) - self._lengths
        self._starts = np.cumsum(sizes) - sizes
        self.n_frames: IntArray = np.add.reduceat(self._lengths, self._starts)

    def at(self, tracks: IntArray, frames: IntArray) -> tuple[FloatArray, BoolArray]:
        """Row by row, a track's box on a frame, and whether it shows there."""
        codes = tracks * _STRIDE + frames
        keys = self._codes.searchsorted(codes, side="right") - 1
        since = codes - self._codes[keys]
        boxes = self._steps.take(keys, axis=0)
        boxes *= since[:, None]
        boxes += self._boxes.take(keys, axis=0)
        return boxes, (keys >= 0) & (since < self._lengths[keys])

    def sample(self, tracks: IntArray, most: int) -> tuple[IntArray, IntArray]:
        """At most so many evenly spread frames on which each track shows, each with its row."""
        counts = np.minimum(self.n_frames[tracks], most)
        rows, numbers = ranges(np.zeros_like(counts), counts)
        # The middle of each of so many equal parts, counted among the frames that show.
        ranks = (2 * numbers + 1) * self.n_frames[tracks][rows] // (2 * counts[rows])
        ranks += self._earlier[self._starts[tracks]][rows]
        keys = self._earlier.searchsorted(ranks, side="right") - 1
        return rows, self._frames[keys] + ranks - self._earlier[keys]

    def overlap(self, first: IntArray, second: IntArray, most: int) -> Overlap:
        """Compare pairs of tracks, on at most so many frames of the shorter one."""
        in_order = self.n_frames[first] <= self.n_frames[second]
        shorter, longer = np.where(in_order, [first, second], [second, first])
        found = np.zeros((len(Overlap._fields), len(first)))
        # The pairs of one track share its samples, so they go into the same batch.
        order = np.lexsort((longer, shorter))
        for part in batches(np.minimum(self.n_frames[shorter[order]], most), _BOXES_AT_ONCE):
            pairs = order[part]
            found[:, pairs] = self._overlap(shorter[pairs], longer[pairs], most)
        return Overlap(*found)

    def _overlap(self, shorter: IntArray, longer: IntArray, most: int) -> Overlap:
        sampled, which = np.unique(shorter, return_inverse=True)
        owners, frames = self.sample(sampled, most)
        boxes, _ = self.at(sampled[owners], frames)
        n_samples = np.bincount(owners)[which]
        pairs, samples = ranges(owners.searchsorted(which), n_samples)
        others, shows = self.at(longer[pairs], frames[samples])
        ious = box_iou(boxes.take(samples, axis=0), others) * shows

        starts = np.cumsum(n_samples) - n_samples
        of_shorter = np.add.reduceat(ious, starts) / n_samples
        share_alone = np.add.reduceat(~shows, starts, dtype=int) / n_samples
        n_either = self.n_frames[longer] + share_alone * self.n_frames[shorter]
        mean = np.minimum(of_shorter * self.n_frames[shorter] / n_either, 1)
        return Overlap(mean, of_shorter, np.maximum.reduceat(ious, starts))


def among_closest(ends: IntArray, similarity: FloatArray, most: int) -> BoolArray:
    """Which pairs are among the ``most`` closest of either of their two ``ends``.

    ``ends`` has the shape ``(2, n_pairs)``. This keeps the work on a pile of tracks in proportion
    to their number.
    """
    order = np.lexsort((-np.tile(similarity, 2), ends.ravel()))
    is_close = np.zeros(len(similarity), bool)
    is_close[order[places(is_first(ends.ravel()[order])) < most] % len(similarity)] = True
    return is_close


def bounds_of(tracks: Collection[Track]) -> tuple[FloatArray, FloatArray]:
    """The lowest and the highest frame, x and y of each track."""
    low, high = np.hsplit(np.array([track.bounds for track in tracks], float).reshape(-1, 6), 2)
    return low, high


def corners_of(boxes: FloatArray, picture: tuple[int, int] = USUAL_PICTURE) -> FloatArray:
    """Each box's corners in percent, clockwise, shape ``(n_boxes, 4, 2)``."""
    width, height = (boxes[:, SIDES] * picture).T
    # A point is the complex number x + iy, which a product turns.
    upright = np.column_stack([0 * width, width, width + 1j * height, 1j * height])
    turned = upright * np.exp(1j * np.radians(boxes[:, [ANGLE]]))
    corners: FloatArray = np.stack([turned.real, turned.imag], axis=-1) / picture
    return corners + boxes[:, None, CORNER]


def box_iou(first: FloatArray, second: FloatArray) -> FloatArray:
    """Row by row, the IoU of two boxes. It is exact for upright ones."""
    (x, y, width, height, angle), (x2, y2, width2, height2, angle2) = first.T, second.T
    across = np.minimum(x + width, x2 + width2) - np.maximum(x, x2)
    down = np.minimum(y + height, y2 + height2) - np.maximum(y, y2)
    shared = np.maximum(across, 0) * np.maximum(down, 0)
    if (turned := (angle != 0) | (angle2 != 0)).any():
        shared[turned] = _turned_intersection(first[turned], second[turned])
    return overlap_share(shared, width * height, width2 * height2)


def _turned_intersection(first: FloatArray, second: FloatArray) -> FloatArray:
    """The area that boxes would share if they were parallel, less a share for their tilt.

    Clipping the polygons would be far slower, and no more exact on a picture of unknown shape.
    """
    sides, others = first[:, SIDES] * USUAL_PICTURE, second[:, SIDES] * USUAL_PICTURE
    shift = (corners_of(second) - corners_of(first)).mean(axis=1) * USUAL_PICTURE
    # The angle between the boxes, as whole quarter turns and a tilt of at most 45 degrees.
    quarters = np.round((second[:, ANGLE] - first[:, ANGLE]) / 90)
    tilt = np.radians(second[:, ANGLE] - first[:, ANGLE] - 90 * quarters)
    others = np.where(quarters[:, None] % 2 == 1, others[:, ::-1], others)
    # The shift from centre to centre, along the sides of a box that is tilted halfway.
    along = (shift[:, 0] + 1j * shift[:, 1]) / np.exp(1j * (np.radians(first[:, ANGLE]) + tilt / 2))
    reach = (sides + others) / 2 - np.abs(np.column_stack([along.real, along.imag]))
    parallel = np.clip(reach, 0, np.minimum(sides, others)).prod(axis=1)
    # Two long boxes share no more than the rhombus in which they cross.
    rhombus = sides.min(axis=1) * others.min(axis=1) / np.maximum(np.abs(np.sin(tilt)), 1e-9)
    shared: FloatArray = np.minimum(
        parallel * (1 - _LOST_CORNERS * np.abs(np.sin(2 * tilt))), rhombus
    )
    return shared / np.prod(USUAL_PICTURE)
