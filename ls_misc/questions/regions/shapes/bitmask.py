"""``Bitmask`` and ``BitmaskLabels``: the mask of a brush, stored as a PNG."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ls_misc.engine.regions.geometry.masks import Mask
from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.regions.shapes.base import EMPTY, MALFORMED, Place, Size, value_of
from ls_misc.questions.regions.shapes.brush import MISFIT, Brush
from ls_misc.questions.regions.shapes.image import size_of
from ls_misc.records import Json, png
from ls_misc.records.places import SHAPE_KEYS


@dataclass(frozen=True)
class Bitmask(Brush):
    tools = ("bitmask", "bitmasklabels")
    keys = SHAPE_KEYS["bitmask"]

    def read(self, item: Json, source: object) -> Place:
        address = value_of(item).get("imageDataURL")
        if not isinstance(address, str):
            raise UnusableAnswerError(EMPTY if address is None else MALFORMED)
        return self._place((address,), size_of(item))

    def _place(self, stored: tuple[Any, ...], size: Size | None) -> Place:
        mask = _decode(stored[0])
        if size not in (None, (mask.width, mask.height)):
            raise UnusableAnswerError(MISFIT)
        return Place(self, mask, stored, (mask.width, mask.height))

    def _stored(self, mask: Mask) -> tuple[Any, ...]:
        return (_encode(mask),)

    def _value(self, stored: tuple[Any, ...]) -> Json:
        return {"imageDataURL": stored[0]}


@lru_cache(maxsize=png.CACHED_BITMASKS)
def _decode(address: str) -> Mask:
    try:
        mask = Mask.of(png.decode(address))
    except ValueError as error:
        raise UnusableAnswerError(str(error)) from None
    if not mask.area:
        raise UnusableAnswerError(EMPTY)
    return mask


@lru_cache(maxsize=png.CACHED_BITMASKS)
def _encode(mask: Mask) -> str:
    return png.encode(mask.pixels())
