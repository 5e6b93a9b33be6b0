"""What every training format can do, and what those for images share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar
from urllib.parse import unquote

from ls_misc.output.formats.training.scenes import Scene, SceneRegion
from ls_misc.questions.regions.shapes import Shape
from ls_misc.questions.regions.shapes.image import size_of

# An address in local storage has the path of the file in its query.
_QUERY_WITH_PATH = re.compile(r"^[^?]*/local-files/?\?d=")
_LONGEST_NAME = 240

Points = list[list[float]]


class UnfitError(Exception):
    """The format cannot hold a task. The message completes "a task with"."""


class Format(ABC):
    """``holds`` says in words which ``shapes`` it can hold."""

    title: ClassVar[str]
    holds: ClassVar[str]
    shapes: ClassVar[tuple[type[Shape], ...]]

    @abstractmethod
    def check(self, scene: Scene) -> None:
        """Raises ``UnfitError`` if the scene would not come out as it is."""

    @abstractmethod
    def write(
        self, output: str | Path, scenes: Sequence[Scene], classes: Mapping[str, int]
    ) -> list[str]:
        """Write all or nothing, and return any warnings."""


def file_name(scene: Scene) -> str:
    """The name of the image's file or, if its address has none, one made from its number."""
    path = re.split("[?#]", _QUERY_WITH_PATH.sub("", scene.content))[0]
    name = re.split(r"[/\\]", unquote(path))[-1]
    if scene.content.startswith("data:") or not _is_usable(name):
        return f"image-{scene.number}"
    return name


def _is_usable(name: str) -> bool:
    return bool(name.strip(".")) and name.isprintable() and len(name.encode()) <= _LONGEST_NAME


def is_rotated(mark: SceneRegion) -> bool:
    return bool(mark.fields["value"].get("rotation"))


def upright(mark: SceneRegion) -> dict[str, float]:
    """The part of a box without rotation that lies on the image, in percent."""
    box = mark.fields["value"]
    left, top = max(box["x"], 0), max(box["y"], 0)
    right, bottom = min(box["x"] + box["width"], 100), min(box["y"] + box["height"], 100)
    return {"x": left, "y": top, "width": right - left, "height": bottom - top, "rotation": 0}


def outline(mark: SceneRegion) -> Points:
    """The vertices of a polygon or the corners of a box, in percent."""
    from label_studio_sdk.converter.utils import convert_annotation_to_yolo_obb

    value = mark.fields["value"]
    if "points" in value:
        return [list(point) for point in value["points"]]
    # Only a rotation depends on the shape of the image.
    width, height = size_of(mark.fields) or (1, 1)
    box = {**(value if is_rotated(mark) else upright(mark))}
    box |= {"original_width": width, "original_height": height}
    return [[100 * x, 100 * y] for x, y in convert_annotation_to_yolo_obb(box)]
