"""``Rectangle`` and ``RectangleLabels``.

Label Studio stores a corner, and turns the box clockwise about it, in pixels. So one box can be
stored in four ways. The engine takes the centre, width, height and degrees.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import TYPE_CHECKING, Any

from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.regions.shapes.base import EMPTY, Place, Size, brief, numbers, value_of
from ls_misc.questions.regions.shapes.image import (
    THINNEST,
    RotatableShape,
    check_visible,
    direction,
    quarter_turns,
    rotation_of,
    rounded,
    scale_of,
    size_of,
)
from ls_misc.records import Json
from ls_misc.records.places import SHAPE_KEYS

if TYPE_CHECKING:
    import shapely

    from ls_misc.engine.regions.geometry.boxes import Boxes


@dataclass(frozen=True)
class Rectangle(RotatableShape):
    noun = "box"
    tools = ("rectangle", "rectanglelabels")
    keys = SHAPE_KEYS["rectangle"]

    @property
    def geometry(self) -> Boxes:
        from ls_misc.engine.regions.geometry.boxes import Boxes

        return Boxes()

    def read(self, item: Json, source: object) -> Place:
        value = value_of(item)
        extent = numbers([value.get("x"), value.get("y"), value.get("width"), value.get("height")])
        return self._storable((*extent, rotation_of(value)), size_of(item))

    def _storable(self, stored: tuple[float, ...], size: Size | None) -> Place:
        x, y, width, height, rotation = stored
        place = self._place(stored, size)
        if not (x <= 100 and y <= 100 and 0 <= width <= 100 and 0 <= height <= 100):
            _check(place)
            place = self._place(self._as_stored(place.shape, size, near=rotation), size)
        _check(place)
        return place

    def show(self, place: Place) -> str:
        x, y, width, height, rotation = map(brief, place.stored)
        return f"x={x} y={y} w={width} h={height}" + (f" {rotation}°" if rotation != "0" else "")

    def outline(self, shape: Sequence[float]) -> shapely.Geometry:
        import shapely.affinity

        x, y, width, height, rotation = shape
        upright = shapely.box(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        return shapely.affinity.rotate(upright, rotation)

    def _as_stored(
        self, shape: Sequence[float], size: Size | None, near: float
    ) -> tuple[float, ...]:
        """Label Studio refuses a percentage above 100, but another corner may do."""
        x, y, width, height, rotation = shape
        across, down = scale_of(size)

        def from_corner(width: float, height: float, rotation: float) -> tuple[float, ...]:
            right, below = _corner_to_centre(width, height, rotation)
            corner = (x - right) / across, (y - below) / down
            return rounded(*corner, width / across, height / down, rotation)

        options = quarter_turns(width, height, rotation, near)
        left, top, wide, high, turn = nearest = from_corner(*options[0])
        if max(left, top, wide, high) <= 100:
            return nearest
        if turn % 360 == 0:
            # An upright box stays upright, and loses only what is off the image.
            right, bottom = min(left + wide, 100), min(top + high, 100)
            left, top = min(max(left, 0), 100), min(max(top, 0), 100)
            return rounded(left, top, max(right - left, 0), max(bottom - top, 0), 0)
        for candidate in starmap(from_corner, options[1:]):
            if max(candidate[:4]) <= 100:
                return candidate
        width, height, rotation = options[0]
        left, top, *rest = from_corner(min(width, 100 * across), min(height, 100 * down), rotation)
        return (min(left, 100.0), min(top, 100.0), *rest)

    def _place(self, stored: tuple[Any, ...], size: Size | None) -> Place:
        x, y, width, height, rotation = stored
        across, down = scale_of(size)
        width, height = width * across, height * down
        right, below = _corner_to_centre(width, height, rotation)
        shape = (x * across + right, y * down + below, abs(width), abs(height), rotation)
        return Place(self, shape, stored, size)


def _corner_to_centre(width: float, height: float, rotation: float) -> tuple[float, float]:
    if not rotation:
        return width / 2, height / 2
    cos, sin = direction(rotation)
    return (width * cos - height * sin) / 2, (width * sin + height * cos) / 2


def _check(place: Place) -> None:
    if abs(place.stored[2]) < THINNEST or abs(place.stored[3]) < THINNEST:
        raise UnusableAnswerError(EMPTY)
    x, y, width, height, rotation = place.shape
    if rotation:
        cos, sin = map(abs, direction(rotation))
        width, height = width * cos + height * sin, width * sin + height * cos
    check_visible(x, y, width / 2, height / 2, place.size)
