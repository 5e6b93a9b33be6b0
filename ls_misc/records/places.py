"""How each shape is stored in a result item's ``value``. A new shape needs a row of ``STORAGE``."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from ls_misc.records import png

# The editor gives coordinates back with the error of floats. They are counted in steps, whose
# edges lie where no round number does.
_STEPS, _OFF_CENTRE = 1000, 1 / math.pi


class Storage(NamedTuple):
    """What is known of a shape's items before any question is.

    Attributes
    ----------
    keys
        Those that the editor repeats on all of a region's items. A value that has the first of
        them is taken for a region.
    told_by
        The key that tells the shape in a flat export, which lacks types. The first row wins.
    labels_key
        Where an item of the shape's own type holds labels, if it does.
    as_drawn
        Takes from the first key's value what an export has added.
    digested
        What a digest covers of the first key's value, if that is not in ``DIGEST_KEYS``.
    added_types
        The types of its items, if a release has cached them without their value.
    """

    keys: tuple[str, ...]
    told_by: str | None = None
    is_on_image: bool = False
    is_mask: bool = False
    labels_key: str | None = None
    as_drawn: Callable[[Any], Any] | None = None
    digested: Callable[[Any], object] | None = None
    added_types: tuple[str, ...] = ()


def in_steps(value: Any, depth: int = 2) -> object:
    """A coordinate, or lists of them, as whole numbers that the editor does not change."""
    if isinstance(value, list | dict) and depth:
        parts = value if isinstance(value, list) else [value.get("start"), value.get("end")]
        return [in_steps(part, depth - 1) for part in parts]
    if type(value) in (int, float) and abs(value) < 1e100:
        return math.floor(float(value) * _STEPS + _OFF_CENTRE)
    return value


def key_frames(sequence: Any) -> Any:
    """A track's ``sequence`` without the frames that an export has interpolated."""
    if not isinstance(sequence, list):
        return sequence
    return [entry for entry in sequence if not (isinstance(entry, dict) and entry.get("auto"))]


def _digested_track(sequence: Any) -> object:
    """Each key frame without its time, which the editor computes anew."""
    if not isinstance(sequence, list):
        return None
    numbers = "frame", "x", "y", "width", "height", "rotation"
    return [
        [bool(entry.get("enabled")), *(in_steps(entry.get(key) or 0) for key in numbers)]
        for entry in key_frames(sequence)
        if isinstance(entry, dict)
    ]


def _digested_bitmask(address: Any) -> object:
    return png.fingerprint(address) if isinstance(address, str) else None


STORAGE = {
    "brush": Storage(("rle", "format"), "rle", is_on_image=True, is_mask=True),
    "bitmask": Storage(
        ("imageDataURL",),
        "imageDataURL",
        is_on_image=True,
        is_mask=True,
        digested=_digested_bitmask,
        added_types=("bitmask", "bitmasklabels"),
    ),
    "polygon": Storage(("points", "closed"), "points", is_on_image=True),
    "ellipse": Storage(("x", "y", "radiusX", "radiusY", "rotation"), "radiusX", is_on_image=True),
    "rectangle": Storage(("x", "y", "width", "height", "rotation"), "height", is_on_image=True),
    "keypoint": Storage(("x", "y", "width"), "x", is_on_image=True),
    "text": Storage(("start", "end", "text")),
    "hypertext": Storage(("start", "end", "startOffset", "endOffset", "globalOffsets", "text")),
    "paragraphs": Storage(("start", "end", "startOffset", "endOffset", "text")),
    "audio": Storage(("start", "end", "channel")),
    "timeseries": Storage(("start", "end", "instant")),
    "timeline": Storage(("ranges",)),
    "videorectangle": Storage(
        ("sequence", "framesCount", "duration"),
        "sequence",
        labels_key="labels",
        as_drawn=key_frames,
        digested=_digested_track,
        added_types=("videorectangle",),
    ),
}
SHAPE_KEYS = {shape: stored.keys for shape, stored in STORAGE.items()}
REGION_KEYS = frozenset(keys[0] for keys in SHAPE_KEYS.values())
# These tell the regions that are not merged: vectors.
UNMERGED_KEYS = frozenset({"vertices"})

# These are constant, or follow from the other keys.
_REDUNDANT = ("closed", "format", "text", "globalOffsets", "instant", "framesCount", "duration")
# Two items with equal values under all of these lie on one place.
PLACE_KEYS = tuple(
    dict.fromkeys(key for keys in SHAPE_KEYS.values() for key in keys if key not in _REDUNDANT)
)

# A region's digest covers each of these in this order, present or not. Digests are stored in users'
# projects, so this list never changes: a new shape's row says what is ``digested``.
DIGEST_KEYS = (
    *("x", "y", "width", "height", "rotation", "radiusX", "radiusY", "points"),
    *("start", "end", "startOffset", "endOffset", "ranges"),
)
ADDED_TYPES = tuple(kind for stored in STORAGE.values() for kind in stored.added_types)
