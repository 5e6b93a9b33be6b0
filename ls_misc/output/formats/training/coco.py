"""COCO: one JSON file of images, categories, and boxes and polygons in pixels."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ls_misc.output.atomic import atomic_write
from ls_misc.output.formats.per_answer import to_json
from ls_misc.output.formats.training.base import (
    Format,
    UnfitError,
    file_name,
    is_rotated,
    outline,
    upright,
)
from ls_misc.output.formats.training.scenes import Scene, SceneRegion
from ls_misc.questions.regions.shapes.base import Size
from ls_misc.questions.regions.shapes.image import size_of
from ls_misc.questions.regions.shapes.polygon import Polygon
from ls_misc.questions.regions.shapes.rectangle import Rectangle
from ls_misc.records import Json
from ls_misc.wording import plural


class Coco(Format):
    title = "COCO"
    holds = "boxes and polygons"
    shapes = (Rectangle, Polygon)

    def check(self, scene: Scene) -> None:
        if not scene.content:
            raise UnfitError("no image in its data")
        if scene.marks and not scene.size:
            raise UnfitError("no annotation that has the size of the image")

    def write(
        self, output: str | Path, scenes: Sequence[Scene], classes: Mapping[str, int]
    ) -> list[str]:
        names = list(map(file_name, scenes))
        if len(set(names)) < len({scene.content for scene in scenes}):
            names = [scene.content for scene in scenes]
        marked = [scene for scene in scenes if scene.marks]
        # pycocotools takes the id 0 for "no match".
        annotations = [
            {**entry, "id": number, "image_id": marked[entry["image_id"]].number}
            for number, entry in enumerate(_converted(marked, classes), 1)
        ]
        content = {
            "info": {"description": "Consensus regions, merged by ls-misc"},
            "categories": [{"id": number, "name": name} for name, number in classes.items()],
            "images": list(map(_image, scenes, names)),
            "annotations": annotations,
        }
        with atomic_write(output) as stream:
            stream.write(to_json(content) + "\n")
        n_unknown = sum(scene.size is None for scene in scenes)
        unknown = f"The size of {plural(n_unknown, 'image')} is null, as nobody marked anything."
        return [unknown] if n_unknown else []


def _size(scene: Scene) -> Size | None:
    """That in which the regions were merged."""
    return next(filter(None, (size_of(mark.fields) for mark in scene.marks)), scene.size)


def _image(scene: Scene, name: str) -> Json:
    width, height = _size(scene) or (None, None)
    head = {"id": scene.number, "file_name": name, "width": width, "height": height}
    return {**head, "coco_url": scene.content, "task": scene.task}


def _converted(scenes: Sequence[Scene], classes: Mapping[str, int]) -> list[Any]:
    """COCO's annotations, whose ``image_id`` is a position in ``scenes``."""
    from label_studio_sdk.converter import Converter

    control = {
        "type": "PolygonLabels",
        "inputs": [{"type": "Image", "value": "image"}],
        "labels": list(classes),
        "labels_attrs": {name: {"category": number} for name, number in classes.items()},
    }
    with tempfile.TemporaryDirectory(prefix="ls-misc-") as folder:
        # The converter fetches an image unless its path exists, so each is given this folder's.
        tasks = [
            {"id": scene.number, "data": {"image": folder}, "annotations": [_annotation(scene)]}
            for scene in scenes
        ]
        source = Path(folder, "tasks.json")
        source.write_text(json.dumps(tasks), encoding="utf-8")
        converter = Converter({"regions": control}, folder, download_resources=False)
        converter.convert_to_coco(str(source), folder, is_dir=False)
        return list(json.loads(Path(folder, "result.json").read_bytes())["annotations"])


def _annotation(scene: Scene) -> Json:
    size = dict(zip(("original_width", "original_height"), _size(scene) or (), strict=True))
    marks = (mark._replace(fields={**mark.fields, **size}) for mark in scene.marks)
    values = (_value(mark, label) for mark in marks for label in mark.labels)
    return {"result": [{"from_name": "regions", **size, "value": value} for value in values]}


def _value(mark: SceneRegion, label: str) -> Json:
    # The converter would turn a box in percent, which is wrong unless the image is square.
    if "points" in mark.fields["value"] or is_rotated(mark):
        return {"points": outline(mark), "polygonlabels": [label]}
    return {**upright(mark), "rectanglelabels": [label]}
