"""``Brush``, ``BrushLabels`` and ``Magicwand``.

A mask is stored as the bytes of a bit stream that encodes every RGBA pixel of the image, row by
row. The stream's header has the number of values, but not the image's width.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ls_misc.engine.regions.geometry.masks import Mask, Masks
from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.shapes.base import EMPTY, MALFORMED, Place, Size, brief, value_of
from ls_misc.questions.shapes.image import ImageShape, scale_of, size_of
from ls_misc.records import Json

# The codec holds the whole image at four bytes a pixel. An 8K image has 33 million.
MAX_PIXELS = 50_000_000
# It also takes a step of Python for each bit. A mask as high as an 8K image has some 40,000 bytes.
MAX_BYTES = 2_000_000
_CHANNELS = 4


@dataclass(frozen=True)
class Brush(ImageShape):
    noun = "mask"
    keys = ("format", "rle")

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
        except (TypeError, ValueError, IndexError, OverflowError):
            # Not bytes, or a stream that ends early or runs past the image.
            raise UnusableAnswerError(MALFORMED) from None

    def write(self, shape: Mask, like: Place) -> Json:
        if shape == like.shape or not shape.area:
            return like.fields
        return self._item((_encode(shape),), like.size)

    def show(self, place: Place) -> str:
        left, top, right, bottom = place.shape.bounds
        across, down = scale_of(place.size)
        x, width = brief(left / across), brief((right - left) / across)
        y, height = brief(top / down), brief((bottom - top) / down)
        return f"{place.shape.area:,} px in x={x} y={y} w={width} h={height}"

    def _place(self, stored: tuple[Any, ...], size: Size | None) -> Place:
        from label_studio_sdk.converter.brush import decode_rle

        assert size is not None
        (rle,), (width, height) = stored, size
        # The codec allocates as many values as the header declares.
        if int.from_bytes(rle[:4], "big") != width * height * _CHANNELS:
            raise UnusableAnswerError("mask that does not fit the size of its image")
        opacity = decode_rle(rle).reshape(height, width, _CHANNELS)[..., -1]
        # Strokes have soft edges, and an imported mask may be faint all over.
        mask = Mask.of(opacity > opacity.max() // 2)
        if not mask.area:
            raise UnusableAnswerError(EMPTY)
        return Place(self, mask, stored, size)

    def _resized(self, place: Place, size: Size) -> Place:
        mask = place.shape.resized(*size)
        return Place(self, mask, (_encode(mask),), size)

    def _value(self, stored: tuple[Any, ...]) -> Json:
        return {"format": "rle", "rle": list(stored[0])}


def _encode(mask: Mask) -> bytes:
    from label_studio_sdk.converter.brush import mask2rle

    return bytes(mask2rle(mask.pixels() * np.uint8(255)))
