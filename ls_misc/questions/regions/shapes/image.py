"""What the shapes on an image share: they are stored in percent, and compared in pixels."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.regions.shapes.base import (
    DECIMALS,
    NUMBERS,
    Place,
    Shape,
    Size,
    number,
    same,
)
from ls_misc.records import Json

if TYPE_CHECKING:
    import shapely


OUTSIDE = "region outside the image"
# In percent. Anything thinner is lost in rounding.
THINNEST = 10.0**-DECIMALS
# The frame of a scene in which no mark knows the image's size. It is never written.
NOMINAL_SIZE = (1000, 1000)
_LONGEST_SIDE = 10**7


@dataclass(frozen=True)
class ImageShape(Shape):
    objects = ("image",)
    label_tools = ()
    takes_labels = True

    def common_frame(self, places: Sequence[Place]) -> Sequence[Place]:
        """Rescale the places to the size of image that most of them state."""
        if len({place.size for place in places}) <= 1:
            return places
        counts = Counter(place.size for place in places if place.size)
        size = max(counts, key=lambda size: (counts[size], size))
        return [place if place.size == size else self._resized(place, size) for place in places]

    @abstractmethod
    def outline(self, shape: Any) -> shapely.Geometry:
        """One of the engine's shapes as a point or as polygons."""

    def _resized(self, place: Place, size: Size) -> Place:
        return self._place(place.stored, size)

    @abstractmethod
    def _place(self, stored: tuple[Any, ...], size: Size | None) -> Place:
        """A stored mark on an image of this size."""

    def _value(self, stored: tuple[Any, ...]) -> Json:
        return dict(zip(self.keys, stored, strict=True))

    def _fields(self, place: Place) -> Json:
        return self._item(place.stored, place.size)

    def _item(self, stored: tuple[Any, ...], size: Size | None) -> Json:
        if size is None:
            return {"value": self._value(stored)}
        return {
            "original_width": size[0],
            "original_height": size[1],
            # It says how the viewer was turned, and has no effect on the coordinates.
            "image_rotation": 0,
            "value": self._value(stored),
        }


@dataclass(frozen=True)
class RotatableShape(ImageShape):
    """A box or an ellipse. Its rotation is stored last, and each quarter turn spells it anew."""

    def write(self, shape: Sequence[float], like: Place) -> Json:
        if same(shape, like.shape):
            return like.fields
        *extent, rotation = self._as_stored(shape, like.size, near=like.stored[-1])
        try:
            return self._storable((*extent, rotation % 360), like.size).fields
        except UnusableAnswerError:
            return like.fields

    @abstractmethod
    def _storable(self, stored: tuple[float, ...], size: Size | None) -> Place:
        """The figure's place, respelt if Label Studio would refuse it. It must be visible."""

    @abstractmethod
    def _as_stored(
        self, shape: Sequence[float], size: Size | None, near: float
    ) -> tuple[float, ...]:
        """One of the engine's shapes as Label Studio accepts it, with a rotation ``near`` this."""


def size_of(item: Json) -> Size | None:
    width: Any = item.get("original_width")
    height: Any = item.get("original_height")
    if type(width) not in NUMBERS or type(height) not in NUMBERS:
        return None
    # The editor stores 1 by 1 for an image that has not loaded.
    if 1 <= width <= _LONGEST_SIDE and 1 <= height <= _LONGEST_SIDE and width * height > 1:
        return round(width), round(height)
    return None


def scale_of(size: Size | None) -> tuple[float, float]:
    """Pixels to the percent, across and down."""
    width, height = size or NOMINAL_SIZE
    return width / 100, height / 100


def rotation_of(value: Json) -> float:
    rotation = value.get("rotation")
    return number(rotation) % 360 if rotation else 0.0


def direction(degrees: float) -> tuple[float, float]:
    """The cosine and the sine."""
    radians = math.radians(degrees)
    return math.cos(radians), math.sin(radians)


def quarter_turns(
    width: float, height: float, rotation: float, near: float
) -> list[tuple[float, float, float]]:
    """A figure's width, height and rotation at each quarter turn, the nearest to ``near`` first."""
    return [
        (height, width, turned) if is_sideways else (width, height, turned)
        for turned, is_sideways in _nearest_first(rotation, near)
    ]


@lru_cache(maxsize=1)  # Most figures are upright.
def _nearest_first(rotation: float, near: float) -> Sequence[tuple[float, bool]]:
    """The rotation at each quarter turn, and whether that swaps the width and the height."""
    turned = [((rotation + 90 * turns) % 360, turns % 2 == 1) for turns in range(4)]
    return sorted(turned, key=lambda one: (abs((one[0] - near + 180) % 360 - 180), one[0]))


def check_visible(x: float, y: float, reach_x: float, reach_y: float, size: Size | None) -> None:
    """Refuse a figure that misses the image, given its centre and how far it reaches, in pixels."""
    width, height = size or NOMINAL_SIZE
    if not (-reach_x < x < width + reach_x and -reach_y < y < height + reach_y):
        raise UnusableAnswerError(OUTSIDE)


def rounded(*numbers: float) -> tuple[float, ...]:
    return tuple([round(float(value), DECIMALS) + 0.0 for value in numbers])
