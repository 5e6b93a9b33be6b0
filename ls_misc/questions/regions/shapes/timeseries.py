"""``TimeSeriesLabels``. The ends are values of the time column: numbers, or text in a format."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.regions.shapes import time_format
from ls_misc.questions.regions.shapes.base import MALFORMED, Place, number, same, value_of
from ls_misc.questions.regions.shapes.segment import Segment, rounded_ends
from ls_misc.records import Json
from ls_misc.records.places import SHAPE_KEYS

if TYPE_CHECKING:
    from ls_misc.engine.regions.geometry.moments import Moments


@dataclass(frozen=True)
class TimeRange(Segment):
    """An instant has equal ends. Without ``format``, text must be a number or like ISO 8601."""

    objects = ("timeseries",)
    tools = ("timeserieslabels",)
    keys = SHAPE_KEYS["timeseries"]

    format: str = ""

    @classmethod
    def on_object(cls, attributes: Mapping[str, str]) -> TimeRange:
        return cls(attributes.get("timeformat", ""))

    @property
    def geometry(self) -> Moments:
        from ls_misc.engine.regions.geometry.moments import Moments

        return Moments()

    def read(self, item: Json, source: object) -> Place:
        value = value_of(item)
        (first, start), (last, end) = self._time(value.get("start")), self._time(value.get("end"))
        # The editor reads both ends the way that it reads the start.
        if start > end or type(first) is not type(last):
            raise UnusableAnswerError(MALFORMED)
        # A format can be so coarse that a range has equal ends too.
        instant = start == end and value.get("instant") is not False
        return Place(self, (start, end), (first, last, instant))

    def write(self, shape: Sequence[float], like: Place) -> Json:
        if same(shape, like.shape):
            return like.fields
        ends: Sequence[float | str] = rounded_ends(*shape)
        if isinstance(like.stored[0], str):
            spelling = self.format or time_format.guess(like.stored[0]) or ""
            try:
                ends = [time_format.spell(end, spelling) for end in shape]
            except OverflowError:
                return like.fields
        return self._cleaned({"value": {"start": ends[0], "end": ends[1]}}, like)

    def show(self, place: Place) -> str:
        first, last = (end if isinstance(end, str) else f"{end:.15g}" for end in place.stored[:2])
        return f"at {first}" if first == last else f"{first} to {last}"

    def _fields(self, place: Place) -> Json:
        return {"value": dict(zip(self.keys, place.stored, strict=True))}

    def _time(self, raw: Any) -> tuple[float | str, float]:
        """One end as it is stored, and as a number. As in the editor, dates count milliseconds."""
        if isinstance(raw, str) and not self.format:
            with suppress(ValueError):
                raw = float(raw)
        if not isinstance(raw, str):
            return number(raw), number(raw)
        spelling = self.format or time_format.guess(raw)
        time = time_format.parse(raw, spelling) if spelling else None
        if time is None:
            raise UnusableAnswerError("time that is not in the labeling config's timeFormat")
        return raw, number(time)
