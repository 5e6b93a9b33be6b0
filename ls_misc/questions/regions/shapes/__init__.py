"""How Label Studio stores each kind of region, and which kind a control draws."""

import pkgutil
from collections.abc import Mapping
from functools import cache

from ls_misc.questions.regions.shapes.base import Place, Shape
from ls_misc.records import Json

__all__ = ["Place", "Shape", "shape_for", "shape_of"]

# Each is ``module:Class`` in this package. A search imports no more than it reaches.
SHAPES = (
    *("text:TextSpan", "rectangle:Rectangle", "polygon:Polygon", "brush:Brush", "bitmask:Bitmask"),
    *("ellipse:Ellipse", "keypoint:KeyPoint", "hypertext:HyperTextSpan"),
    *("paragraphs:ParagraphSpan", "audio:AudioSegment", "timeseries:TimeRange"),
    *("timeline:FrameRange", "video_rectangle:VideoRectangle"),
)


@cache
def shape_class(name: str) -> type[Shape]:
    """The class of an entry of ``SHAPES``."""
    found: type[Shape] = pkgutil.resolve_name(f"{__name__}.{name}")
    return found


def shape_for(control: str, object_kind: str, attributes: Mapping[str, str]) -> Shape | None:
    """What a control draws on an object, or ``None`` if that is nothing that can be merged.

    The names of the tags, and those of the object's ``attributes``, are in lower case. A Taxonomy
    is taken to be a labelling one. ``Labels`` on an image only names what another control draws.
    """
    for shape in map(shape_class, SHAPES):
        if object_kind in shape.objects and control in (*shape.tools, *shape.label_tools):
            return shape.on_object(attributes)
    return None


def shape_of(item: Json) -> Shape | None:
    """The shape of a result item, for an export that comes without its labeling config."""
    control, value = item.get("type"), item.get("value")
    if not (isinstance(control, str) and isinstance(value, dict)):
        return None
    control = control.lower()
    if control in ("labels", "taxonomy"):
        return shape_for(control, _object_under(item, value), {})
    shapes = map(shape_class, SHAPES)
    return next((shape.on_object({}) for shape in shapes if control in shape.tools), None)


def _object_under(item: Json, value: Json) -> str:
    """The kind of object that a ``Labels`` or ``Taxonomy`` item seems to be drawn on."""
    if "start" not in value:
        return ""
    if "startOffset" in value:
        return "paragraphs" if str(value["start"]).isdecimal() else "hypertext"
    if "instant" in value:
        return "timeseries"
    ends = value["start"], value.get("end")
    fractional = any(isinstance(end, float) and not end.is_integer() for end in ends)
    return "audio" if fractional or "channel" in value or "original_length" in item else "text"
