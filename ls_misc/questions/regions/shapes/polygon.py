"""``Polygon`` and ``PolygonLabels``. The engine takes one of shapely's, in pixels."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.regions.shapes.base import (
    DECIMALS,
    EMPTY,
    MALFORMED,
    Place,
    Size,
    brief,
    numbers,
    value_of,
)
from ls_misc.questions.regions.shapes.image import (
    OUTSIDE,
    THINNEST,
    ImageShape,
    rounded,
    scale_of,
    size_of,
)
from ls_misc.records import Json
from ls_misc.records.places import SHAPE_KEYS

if TYPE_CHECKING:
    import shapely

    from ls_misc.engine.regions.geometry.polygons import Polygons

_Ring = tuple[tuple[float, ...], ...]

MAX_VERTICES = 10_000
# Repair cuts the outline at every crossing, and a scribble has millions.
MAX_CROSSINGS = 1_000
# In percent. Label Studio accepts a vertex above or left of the image, but none past 100.
_LOWEST = -100
# In percent: too thin to see, and thick enough to survive rounding.
_NECK = 20 * THINNEST


@dataclass(frozen=True)
class Polygon(ImageShape):
    noun = "polygon"
    tools = ("polygon", "polygonlabels")
    keys = SHAPE_KEYS["polygon"]

    @property
    def geometry(self) -> Polygons:
        from ls_misc.engine.regions.geometry.polygons import Polygons

        return Polygons()

    def read(self, item: Json, source: object) -> Place:
        points = value_of(item).get("points")
        if not isinstance(points, list):
            raise UnusableAnswerError(MALFORMED)
        if len(points) > MAX_VERTICES:
            raise UnusableAnswerError(f"polygon of more than {MAX_VERTICES:,} points")
        return self._storable(_ring(points), size_of(item))

    def write(self, shape: shapely.Polygon, like: Place) -> Json:
        import shapely

        if shapely.equals_exact(shape, like.shape):
            return like.fields
        points = (shapely.get_coordinates(shape)[:-1] / scale_of(like.size)).round(DECIMALS)
        return self._cleaned(self._item(points.tolist(), like.size), like)

    def _storable(self, ring: _Ring, size: Size | None) -> Place:
        """The ring's place, repaired if it crosses itself or lies where none can be stored."""
        if len(set(ring)) < 3:
            raise UnusableAnswerError(EMPTY)
        xs, ys = zip(*ring, strict=True)
        left, top, right, bottom = min(xs), min(ys), max(xs), max(ys)
        if max(left, top) >= 100 or min(right, bottom) <= 0:
            raise UnusableAnswerError(OUTSIDE)
        place, (across, down) = self._place(ring, size), scale_of(size)
        is_inside = min(left, top) >= _LOWEST and max(right, bottom) <= 100
        if is_inside and place.shape.is_valid and place.shape.area > THINNEST**2 * across * down:
            return place
        return self._place(_repaired(ring), size)

    def show(self, place: Place) -> str:
        xs, ys = zip(*place.stored, strict=True)
        x, y, width, height = map(brief, (min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)))
        return f"{len(xs)} points in x={x} y={y} w={width} h={height}"

    def outline(self, shape: shapely.Polygon) -> shapely.Geometry:
        return shape

    def _place(self, stored: tuple[Any, ...], size: Size | None) -> Place:
        import shapely

        points = np.fromiter(chain.from_iterable(stored), float).reshape(-1, 2) * scale_of(size)
        return Place(self, shapely.polygons(shapely.linearrings(points)), stored, size)

    def _value(self, stored: tuple[Any, ...]) -> Json:
        return {"points": list(map(list, stored)), "closed": True}


def _ring(points: list[Any]) -> _Ring:
    if set(map(type, points)) - {list} or set(map(len, points)) - {2}:
        raise UnusableAnswerError(MALFORMED)
    coordinates = numbers(list(chain.from_iterable(points)))
    return tuple(zip(coordinates[::2], coordinates[1::2], strict=True))


def _repaired(ring: _Ring) -> _Ring:
    """One ring within the image, around what this ring surrounds there."""
    import shapely

    from ls_misc.engine.regions.geometry.rings import crosses_more_than, enclosed, one_ring

    polygon = shapely.polygons(np.array(ring))
    if crosses_more_than(polygon, MAX_CROSSINGS):
        raise UnusableAnswerError(f"polygon that crosses itself more than {MAX_CROSSINGS:,} times")
    image = shapely.box(0, 0, 100, 100)
    try:
        joined = one_ring(enclosed(polygon) & image, _NECK)
        repaired = one_ring(shapely.intersection(joined, image, grid_size=THINNEST), neck=0)
    except shapely.errors.GEOSException:
        raise UnusableAnswerError(MALFORMED) from None
    if repaired.area <= THINNEST**2:
        raise UnusableAnswerError(EMPTY)
    return tuple(rounded(*point) for point in repaired.exterior.coords[:-1])
