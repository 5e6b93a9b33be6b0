"""The keys of a result item's ``value`` that say where a region is."""

from typing import Any

# For each shape, the keys that the editor repeats on all of a region's items. A value that has the
# first of them is taken for a region.
SHAPE_KEYS = {
    "rectangle": ("x", "y", "width", "height", "rotation"),
    "ellipse": ("x", "y", "radiusX", "radiusY", "rotation"),
    "keypoint": ("x", "y", "width"),
    "polygon": ("points", "closed"),
    "brush": ("rle", "format"),
    "bitmask": ("imageDataURL",),
    "text": ("start", "end", "text"),
    "hypertext": ("start", "end", "startOffset", "endOffset", "globalOffsets", "text"),
    "paragraphs": ("start", "end", "startOffset", "endOffset", "text"),
    "audio": ("start", "end", "channel"),
    "timeseries": ("start", "end", "instant"),
    "timeline": ("ranges",),
    "videorectangle": ("sequence", "framesCount", "duration"),
}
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
# projects, so this list never changes: hash a new shape's keys only where they occur.
DIGEST_KEYS = (
    *("x", "y", "width", "height", "rotation", "radiusX", "radiusY", "points"),
    *("start", "end", "startOffset", "endOffset", "ranges"),
)
# The types of the items that some release has cached without their value, as it did not merge them.
ADDED_TYPES = ("videorectangle", "bitmask", "bitmasklabels")


def key_frames(sequence: Any) -> Any:
    """A track's ``sequence`` without the frames that an export has interpolated."""
    if not isinstance(sequence, list):
        return sequence
    return [entry for entry in sequence if not (isinstance(entry, dict) and entry.get("auto"))]
