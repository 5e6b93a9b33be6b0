"""What the formats for images share: the names of files, and the geometry of boxes and polygons."""

import math
import re
from typing import NamedTuple
from urllib.parse import unquote

from ls_misc.output.examples import Example, LabelledRegion
from ls_misc.questions.regions.shapes.base import Size

# An address in local storage has the path of the file in its query.
_QUERY_WITH_PATH = re.compile(r"^[^?]*/local-files/?\?d=")
_LONGEST_NAME = 240


class Box(NamedTuple):
    """A box by its top left corner, in percent of the image."""

    x: float
    y: float
    width: float
    height: float


def file_name(example: Example) -> str:
    """Return the name of the image's file or, if its address has none, one made from its number."""
    path = re.split("[?#]", _QUERY_WITH_PATH.sub("", example.content))[0]
    name = re.split(r"[/\\]", unquote(path))[-1]
    is_usable = name.strip(".") and name.isprintable() and len(name.encode()) <= _LONGEST_NAME
    if example.content.startswith("data:") or not is_usable:
        return f"image-{example.number}"
    return name


def is_polygon(region: LabelledRegion) -> bool:
    return "points" in region.value


def is_rotated(region: LabelledRegion) -> bool:
    return bool(region.value.get("rotation"))


def clipped_box(region: LabelledRegion) -> Box:
    """Return the part of an upright box that lies on the image."""
    box = region.value
    left, top = max(box["x"], 0), max(box["y"], 0)
    right, bottom = min(box["x"] + box["width"], 100), min(box["y"] + box["height"], 100)
    return Box(left, top, right - left, bottom - top)


def outline(region: LabelledRegion, size: Size | None) -> list[tuple[float, float]]:
    """Return the vertices of a polygon, or a box's corners clockwise, in percent.

    Label Studio turns a box about its first corner, in pixels. So a rotated box needs the image's
    ``size``, and other shapes do not.
    """
    value = region.value
    if is_polygon(region):
        return [(x, y) for x, y in value["points"]]
    box = Box(*(value[key] for key in Box._fields)) if is_rotated(region) else clipped_box(region)
    image_width, image_height = size or (1, 1)
    left, width = box.x / 100 * image_width, box.width / 100 * image_width
    top, height = box.y / 100 * image_height, box.height / 100 * image_height
    angle = math.radians(value.get("rotation") or 0)
    cos, sin = math.cos(angle), math.sin(angle)
    corners = (
        (left + across * cos - down * sin, top + across * sin + down * cos)
        for across, down in ((0, 0), (width, 0), (width, height), (0, height))
    )
    return [(100 * (x / image_width), 100 * (y / image_height)) for x, y in corners]
