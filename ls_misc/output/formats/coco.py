"""COCO: one JSON file of images, categories, and boxes and polygons in pixels."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from ls_misc.output.atomic import atomic_write
from ls_misc.output.examples import Example, LabelledRegion
from ls_misc.output.formats.images import clipped_box, file_name, is_polygon, is_rotated, outline
from ls_misc.output.formats.training import TrainingWriter
from ls_misc.output.serialise import to_json
from ls_misc.questions.regions.shapes.base import Size
from ls_misc.questions.regions.shapes.polygon import Polygon
from ls_misc.questions.regions.shapes.rectangle import Rectangle
from ls_misc.records import Json
from ls_misc.wording import plural


class Coco(TrainingWriter):
    title = "COCO"
    holds = "boxes and polygons"
    shapes = (Rectangle, Polygon)

    def why_unfit(self, example: Example) -> str | None:
        if not example.content:
            return "no image in its data"
        if example.regions and not example.size:
            return "no annotation that has the size of the image"
        return None

    def write_examples(
        self, path: str | Path, examples: Sequence[Example], classes: Mapping[str, int]
    ) -> list[str]:
        names = list(map(file_name, examples))
        if len(set(names)) < len({example.content for example in examples}):
            names = [example.content for example in examples]
        annotations = (one for example in examples for one in _annotations(example, classes))
        content = {
            "info": {"description": "Consensus regions, merged by ls-misc"},
            "categories": [{"id": number, "name": name} for name, number in classes.items()],
            "images": list(map(_image, examples, names)),
            # pycocotools takes the id 0 for "no match".
            "annotations": [{"id": number, **one} for number, one in enumerate(annotations, 1)],
        }
        with atomic_write(path) as stream:
            stream.write(to_json(content) + "\n")
        if n_unknown := sum(example.size is None for example in examples):
            return [f"The size of {plural(n_unknown, 'image')} is null, as nobody marked anything."]
        return []


def _size(example: Example) -> Size | None:
    """Return the image's size. Where annotations differ, the one that regions were merged in."""
    return next((region.size for region in example.regions if region.size), example.size)


def _image(example: Example, name: str) -> Json:
    width, height = _size(example) or (None, None)
    return {
        "id": example.number,
        "file_name": name,
        "width": width,
        "height": height,
        "coco_url": example.content,
        "task": example.task,
    }


def _annotations(example: Example, classes: Mapping[str, int]) -> Iterator[Json]:
    """Yield an annotation, still without its id, for each label of each region."""
    if (size := _size(example)) is None:
        return
    for region in example.regions:
        segmentation, bbox, area = _geometry(region, size)
        for label in region.labels:
            yield {
                "image_id": example.number,
                "category_id": classes[label],
                "segmentation": segmentation,
                "bbox": bbox,
                "ignore": 0,
                "iscrowd": 0,
                "area": area,
            }


def _geometry(region: LabelledRegion, size: Size) -> tuple[list[list[float]], list[float], float]:
    """Return the segmentation, bounding box and area in pixels. A rotated box is a polygon."""
    image_width, image_height = size
    if not (is_polygon(region) or is_rotated(region)):
        box = clipped_box(region)
        left, width = box.x * image_width / 100, box.width * image_width / 100
        top, height = box.y * image_height / 100, box.height * image_height / 100
        return [], [left, top, width, height], width * height
    points = [(x / 100 * image_width, y / 100 * image_height) for x, y in outline(region, size)]
    xs, ys = zip(*points, strict=True)
    bbox = [min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)]
    # The shoelace formula.
    area = abs(np.dot(xs, np.roll(ys, 1)) - np.dot(ys, np.roll(xs, 1))) / 2
    return [[coordinate for point in points for coordinate in point]], bbox, float(area)
