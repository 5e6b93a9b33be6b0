"""``KeyPoint`` and ``KeyPointLabels``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.regions.shapes.base import Place, Size, brief, number, same, value_of
from ls_misc.questions.regions.shapes.image import OUTSIDE, ImageShape, rounded, scale_of, size_of
from ls_misc.records import Json
from ls_misc.records.places import SHAPE_KEYS

if TYPE_CHECKING:
    import shapely

    from ls_misc.engine.regions.geometry.points import Points

# In percent. A click on something at the image's edge can land this far beyond it.
_MARGIN = 2
# The width is only the size of the dot, but the editor shows no point without one.
_USUAL_WIDTH = 0.5


@dataclass(frozen=True)
class KeyPoint(ImageShape):
    noun = "point"
    match = "lie about as close as clicks on one thing usually do"
    tools = ("keypoint", "keypointlabels")
    keys = SHAPE_KEYS["keypoint"]

    @property
    def geometry(self) -> Points:
        from ls_misc.engine.regions.geometry.points import Points

        return Points()

    def read(self, item: Json, source: object) -> Place:
        value = value_of(item)
        x, y = number(value.get("x")), number(value.get("y"))
        if not (-_MARGIN <= x <= 100 + _MARGIN and -_MARGIN <= y <= 100 + _MARGIN):
            raise UnusableAnswerError(OUTSIDE)
        width = number(value.get("width") or _USUAL_WIDTH)
        return self._place((min(x, 100.0), min(y, 100.0), width), size_of(item))

    def write(self, shape: Sequence[float], like: Place) -> Json:
        if same(shape, like.shape):
            return like.fields
        across, down = scale_of(like.size)
        stored = (*rounded(shape[0] / across, shape[1] / down), like.stored[-1])
        return self._cleaned(self._item(stored, like.size), like)

    def show(self, place: Place) -> str:
        return f"x={brief(place.stored[0])} y={brief(place.stored[1])}"

    def outline(self, shape: Sequence[float]) -> shapely.Geometry:
        import shapely

        return shapely.Point(shape)

    def _place(self, stored: tuple[Any, ...], size: Size | None) -> Place:
        across, down = scale_of(size)
        return Place(self, (stored[0] * across, stored[1] * down), stored, size)
