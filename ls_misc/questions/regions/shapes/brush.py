"""``Brush``, ``BrushLabels`` and ``Magicwand``."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ls_misc.engine.regions.geometry.masks import Mask, Masks
from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.regions.shapes.base import EMPTY, MALFORMED, Place, Size, brief, value_of
from ls_misc.questions.regions.shapes.image import ImageShape, scale_of, size_of
from ls_misc.records import Json
from ls_misc.records.places import SHAPE_KEYS
from ls_misc.records.rle import (
    CACHED_MASKS,
    DAMAGED,
    MAX_BYTES,
    MAX_PIXELS,
    decode,
    encode,
    n_pixels,
)

if TYPE_CHECKING:
    import shapely

MISFIT = "mask that does not fit the size of its image"
_TRACED_ROWS, _TRACED_COLUMNS = 40, 400


@dataclass(frozen=True)
class Brush(ImageShape):
    noun = "mask"
    tools: ClassVar[tuple[str, ...]] = ("brush", "brushlabels", "magicwand")
    keys = SHAPE_KEYS["brush"]

    @property
    def geometry(self) -> Masks:
        return Masks()

    def read(self, item: Json, source: object) -> Place:
        rle, size = value_of(item).get("rle"), size_of(item)
        if not isinstance(rle, list):
            raise UnusableAnswerError(MALFORMED)
        if size is None:
            raise UnusableAnswerError("mask without the size of its image")
        if size[0] * size[1] > MAX_PIXELS:
            raise UnusableAnswerError(f"mask on an image of more than {MAX_PIXELS:,} pixels")
        if len(rle) > MAX_BYTES:
            raise UnusableAnswerError(f"mask of more than {MAX_BYTES:,} bytes")
        try:
            return self._place((bytes(rle),), size)
        except DAMAGED:
            raise UnusableAnswerError(MALFORMED) from None

    def write(self, shape: Mask, like: Place) -> Json:
        if shape == like.shape or not shape.area:
            return like.fields
        return self._item(self._stored(shape), like.size)

    def show(self, place: Place) -> str:
        left, top, right, bottom = place.shape.bounds
        across, down = scale_of(place.size)
        x, width = brief(left / across), brief((right - left) / across)
        y, height = brief(top / down), brief((bottom - top) / down)
        return f"{place.shape.area:,} px in x={x} y={y} w={width} h={height}"

    def _place(self, stored: tuple[Any, ...], size: Size | None) -> Place:
        assert size is not None
        return Place(self, _decode(stored[0], size), stored, size)

    def outline(self, shape: Mask) -> shapely.Geometry:
        """A mask's rough outline, from its runs along a few evenly spaced rows."""
        import shapely

        left, top, right, bottom = shape.bounds
        step = -((top - bottom) // _TRACED_ROWS)
        xs, ys = (
            np.arange(left, right, -((left - right) // _TRACED_COLUMNS)),
            np.arange(top, bottom, step),
        )
        inside = np.searchsorted(shape.edges, ys[:, None] * shape.width + xs, side="right") % 2
        rows, columns = np.nonzero(np.diff(inside, axis=1, prepend=0, append=0))
        ends, tops = np.append(xs, right)[columns], ys[rows[::2]]
        found = shapely.union_all(shapely.box(ends[::2], tops, ends[1::2], tops + step))
        return shapely.box(left, top, right, bottom) if found.is_empty else found

    def _resized(self, place: Place, size: Size) -> Place:
        mask = place.shape.resized(*size)
        return Place(self, mask, self._stored(mask), size)

    def _stored(self, mask: Mask) -> tuple[Any, ...]:
        return (_encode(mask),)

    def _value(self, stored: tuple[Any, ...]) -> Json:
        return {"format": "rle", "rle": list(stored[0])}


@lru_cache(maxsize=CACHED_MASKS)
def _decode(rle: bytes, size: Size) -> Mask:
    width, height = size
    if n_pixels(rle) != width * height:
        raise UnusableAnswerError(MISFIT)
    mask = Mask.from_edges(width, height, decode(rle))
    if not mask.area:
        raise UnusableAnswerError(EMPTY)
    return mask


@lru_cache(maxsize=CACHED_MASKS)
def _encode(mask: Mask) -> bytes:
    return encode(mask.edges, mask.width * mask.height)
