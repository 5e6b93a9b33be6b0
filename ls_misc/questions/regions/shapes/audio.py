"""``Labels`` on ``Audio``, in seconds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.regions.shapes.base import (
    Place,
    brief,
    check_order,
    index,
    number,
    same,
    value_of,
)
from ls_misc.questions.regions.shapes.segment import Segment, rounded_ends
from ls_misc.records import Json
from ls_misc.records.places import SHAPE_KEYS


@dataclass(frozen=True)
class AudioSegment(Segment):
    objects = ("audio", "audioplus")
    keys = SHAPE_KEYS["audio"]

    def read(self, item: Json, source: object) -> Place:
        value = value_of(item)
        start, end = number(value.get("start")), number(value.get("end"))
        check_order(start, end)
        channel = index(value.get("channel") or 0)
        # The length is missing or zero if the recording had not loaded.
        length = max(number(item.get("original_length") or 0), 0.0)
        if end <= 0 or 0 < length <= start:
            raise UnusableAnswerError("region outside the recording")
        return Place(self, (start, end), (start, end, channel, length), layer=channel or None)

    def write(self, shape: Sequence[float], like: Place) -> Json:
        if same(shape, like.shape):
            return like.fields
        return self._cleaned(self._item((*rounded_ends(*shape), *like.stored[2:])), like)

    def show(self, place: Place) -> str:
        start, end, channel, _ = place.stored
        return f"{brief(start, 2)}-{brief(end, 2)} s" + (f", channel {channel}" if channel else "")

    def _fields(self, place: Place) -> Json:
        return self._item(place.stored)

    def _item(self, stored: tuple[Any, ...]) -> Json:
        *parts, length = stored
        value = dict(zip(self.keys, parts, strict=True))
        return {"original_length": length, "value": value} if length else {"value": value}
