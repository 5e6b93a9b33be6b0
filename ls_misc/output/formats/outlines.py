"""The outlines of boxes and polygons, in percent of the image and clipped to it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ls_misc.output.examples import LabelledRegion

Outline = Sequence[tuple[float, float]]

# In degrees. A box that is turned by hand never has an exact right angle.
_ANGLE_TOLERANCE = 1


class Bounds(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def of(cls, points: Outline) -> "Bounds":
        xs, ys = zip(*points, strict=True)
        return cls(min(xs), min(ys), max(xs), max(ys))

    @property
    def corners(self) -> Outline:
        left, top, right, bottom = self
        return [(left, top), (right, top), (right, bottom), (left, bottom)]


def is_polygon(region: LabelledRegion) -> bool:
    return "points" in region.value


def is_slanted(region: LabelledRegion) -> bool:
    """Whether it is a box that is turned by anything but right angles."""
    return abs(math.remainder(region.value.get("rotation") or 0, 90)) > _ANGLE_TOLERANCE


def clipped_outlines(region: LabelledRegion) -> list[Outline]:
    """Return the pieces of a box or a polygon that lie on the image, the largest first."""
    points = region.value["points"] if is_polygon(region) else _corners(region)
    clamped = [(min(max(x, 0), 100), min(max(y, 0), 100)) for x, y in points]
    is_upright_box = not (is_polygon(region) or is_slanted(region))
    if is_upright_box or Bounds.of(clamped) == Bounds.of(points):
        return [clamped]
    import shapely  # Slow to import.

    on_image = shapely.make_valid(shapely.Polygon(points)) & shapely.box(0, 0, 100, 100)
    pieces = sorted(shapely.get_parts(on_image), key=shapely.area, reverse=True)
    return [shapely.geometry.polygon.orient(p).exterior.coords[:-1] for p in pieces if p.area]


def area_of(points: Outline) -> float:
    """Return the area by the shoelace formula."""
    edges = zip(points, [*points[1:], points[0]], strict=True)
    return abs(sum(x * next_y - next_x * y for (x, y), (next_x, next_y) in edges)) / 2


def _corners(region: LabelledRegion) -> Outline:
    """Return a box's corners clockwise. Label Studio turns a box about its first, in pixels."""
    box, (image_width, image_height) = region.value, region.size or (1, 1)
    aspect, angle = image_width / image_height, math.radians(box.get("rotation") or 0)
    cos, sin = math.cos(angle), math.sin(angle)
    return [
        (box["x"] + x * cos - y * sin / aspect, box["y"] + x * sin * aspect + y * cos)
        for x, y in Bounds(0, 0, box["width"], box["height"]).corners
    ]
