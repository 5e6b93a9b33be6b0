"""``TimelineLabels``: whole frames of a video. The stored end is included, unlike the engine's."""

from collections.abc import Sequence
from dataclasses import dataclass

from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.regions.shapes.base import EMPTY, MALFORMED, Place, index, value_of
from ls_misc.questions.regions.shapes.segment import Segment
from ls_misc.records import Json
from ls_misc.records.places import SHAPE_KEYS


@dataclass(frozen=True)
class FrameRange(Segment):
    objects = ("video",)
    tools = ("timelinelabels",)
    label_tools = ()
    keys = SHAPE_KEYS["timeline"]

    def read(self, item: Json, source: object) -> Place:
        ranges = value_of(item).get("ranges")
        if not (isinstance(ranges, list) and all(isinstance(one, dict) for one in ranges)):
            raise UnusableAnswerError(MALFORMED)
        if len(ranges) != 1:
            # The editor makes a region of each range.
            raise UnusableAnswerError("region of several ranges" if ranges else EMPTY)
        first, last = index(ranges[0].get("start")), index(ranges[0].get("end"))
        if first > last:
            raise UnusableAnswerError(MALFORMED)
        return Place(self, (float(first), last + 1.0), (first, last))

    def write(self, shape: Sequence[float], like: Place) -> Json:
        first, after = (round(float(end)) for end in shape)
        return self._cleaned(_item(first, max(after - 1, first)), like)

    def show(self, place: Place) -> str:
        first, last = place.stored
        return f"frame {first}" if first == last else f"frames {first}-{last}"

    def _fields(self, place: Place) -> Json:
        return _item(*place.stored)


def _item(first: int, last: int) -> Json:
    return {"value": {"ranges": [{"start": first, "end": last}]}}
