"""How Label Studio stores each kind of region, and which kind a control draws."""

from collections.abc import Mapping

from ls_misc.questions.regions.shapes.audio import AudioSegment
from ls_misc.questions.regions.shapes.base import Place, Shape
from ls_misc.questions.regions.shapes.brush import Brush
from ls_misc.questions.regions.shapes.ellipse import Ellipse
from ls_misc.questions.regions.shapes.hypertext import HyperTextSpan
from ls_misc.questions.regions.shapes.keypoint import KeyPoint
from ls_misc.questions.regions.shapes.paragraphs import ParagraphSpan
from ls_misc.questions.regions.shapes.polygon import Polygon
from ls_misc.questions.regions.shapes.rectangle import Rectangle
from ls_misc.questions.regions.shapes.text import TextSpan
from ls_misc.questions.regions.shapes.timeline import FrameRange
from ls_misc.questions.regions.shapes.timeseries import TimeRange
from ls_misc.records import Json

__all__ = ["Place", "Shape", "shape_for", "shape_of"]

# Each comes bare or as "...labels".
_IMAGE_TOOLS: Mapping[str, Shape] = {
    "rectangle": Rectangle(),
    "polygon": Polygon(),
    "ellipse": Ellipse(),
    "keypoint": KeyPoint(),
    "brush": Brush(),
    "magicwand": Brush(),
}
# These take the shape of whatever they are put on.
_ON_ANY_OBJECT = ("labels", "taxonomy")
# The object that each of the others is made for.
_MADE_FOR = {
    "hypertextlabels": "hypertext",
    "paragraphlabels": "paragraphs",
    "timeserieslabels": "timeseries",
    "timelinelabels": "video",
}


def shape_for(control: str, object_kind: str, attributes: Mapping[str, str]) -> Shape | None:
    """What a control draws on an object, or ``None`` if that is nothing that can be merged.

    The names of the tags, and those of the object's ``attributes``, are in lower case. A Taxonomy
    is taken to be a labelling one. ``Labels`` on an image only names what another control draws.
    """
    if object_kind == "image":
        return _IMAGE_TOOLS.get(control.removesuffix("labels"))
    if control not in _ON_ANY_OBJECT and control not in _MADE_FOR:
        return None
    match object_kind:
        case "text":
            linked = attributes.get("valuetype", "").lower() == "url"
            return TextSpan(inline=not linked and attributes.get("encoding", "none") == "none")
        case "hypertext":
            return HyperTextSpan()
        case "paragraphs":
            return ParagraphSpan(
                attributes.get("textkey", "text"), attributes.get("namekey", "author")
            )
        case "audio" | "audioplus":
            return AudioSegment()
        case "timeseries":
            return TimeRange(attributes.get("timeformat", ""))
        case "video" if control == "timelinelabels":
            return FrameRange()
    return None


def shape_of(item: Json) -> Shape | None:
    """The same from a result item alone, for an export that comes without its labeling config."""
    control, value = item.get("type"), item.get("value")
    if not (isinstance(control, str) and isinstance(value, dict)):
        return None
    control = control.lower()
    if control in _ON_ANY_OBJECT:
        return shape_for(control, _object_under(item, value), {})
    return shape_for(control, _MADE_FOR.get(control, "image"), {})


def _object_under(item: Json, value: Json) -> str:
    if "start" not in value:
        return ""
    if "startOffset" in value:
        return "paragraphs" if str(value["start"]).isdecimal() else "hypertext"
    if "instant" in value:
        return "timeseries"
    ends = value["start"], value.get("end")
    fractional = any(isinstance(end, float) and not end.is_integer() for end in ends)
    return "audio" if fractional or "channel" in value or "original_length" in item else "text"
