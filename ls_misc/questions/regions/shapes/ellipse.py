"""``Ellipse`` and ``EllipseLabels``.

Label Studio stores the centre, and radii as shares of the image's width and height before the
ellipse is turned. The engine takes whole axes.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.regions.shapes.base import EMPTY, Place, Size, brief, number, value_of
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

    from ls_misc.engine.regions.geometry.boxes import Ellipses

# In percent. Label Studio refuses a prediction with a larger one.
_LARGEST_RADIUS = 50.0


@dataclass(frozen=True)
class Ellipse(RotatableShape):
    noun = "ellipse"
    tools = ("ellipse", "ellipselabels")
    keys = SHAPE_KEYS["ellipse"]

    @property
    def geometry(self) -> Ellipses:
        from ls_misc.engine.regions.geometry.boxes import Ellipses

        return Ellipses()

    def read(self, item: Json, source: object) -> Place:
        value = value_of(item)
        x, y = number(value.get("x")), number(value.get("y"))
        radii = abs(number(value.get("radiusX"))), abs(number(value.get("radiusY")))
        return self._storable((x, y, *radii, rotation_of(value)), size_of(item))

    def _storable(self, stored: tuple[float, ...], size: Size | None) -> Place:
        x, y, *radii, rotation = stored
        place = self._place(stored, size)
        if x > 100 or y > 100 or max(radii) > _LARGEST_RADIUS:
            _check(place)
            place = self._place(self._as_stored(place.shape, size, near=rotation), size)
        _check(place)
        return place

    def show(self, place: Place) -> str:
        x, y, across, down, rotation = map(brief, place.stored)
        return f"x={x} y={y} rx={across} ry={down}" + (f" {rotation}°" if rotation != "0" else "")

    def outline(self, shape: Sequence[float]) -> shapely.Geometry:
        import shapely.affinity

        x, y, width, height, rotation = shape
        upright = shapely.affinity.scale(shapely.Point(x, y).buffer(0.5), width, height)
        return shapely.affinity.rotate(upright, rotation)

    def _as_stored(
        self, shape: Sequence[float], size: Size | None, near: float
    ) -> tuple[float, ...]:
        """A radius too long for one side of the image may suit the other."""
        x, y, width, height, rotation = shape
        across, down = scale_of(size)
        options = [
            rounded(wide / 2 / across, high / 2 / down, turn)
            for wide, high, turn in quarter_turns(width, height, rotation, near)
        ]
        *radii, rotation = min(options, key=lambda option: max(*option[:2], _LARGEST_RADIUS))
        centre = min(x / across, 100), min(y / down, 100)
        return rounded(*centre, *(min(radius, _LARGEST_RADIUS) for radius in radii), rotation)

    def _place(self, stored: tuple[Any, ...], size: Size | None) -> Place:
        x, y, radius_x, radius_y, rotation = stored
        across, down = scale_of(size)
        shape = (x * across, y * down, 2 * radius_x * across, 2 * radius_y * down, rotation)
        return Place(self, shape, stored, size)


def _check(place: Place) -> None:
    if min(place.stored[2:4]) < THINNEST:
        raise UnusableAnswerError(EMPTY)
    x, y, width, height, rotation = place.shape
    cos, sin = direction(rotation)
    wide, high = math.hypot(width * cos, height * sin), math.hypot(width * sin, height * cos)
    check_visible(x, y, wide / 2, high / 2, place.size)
