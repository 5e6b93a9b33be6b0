"""COCO: one JSON file of images, categories, and regions in pixels."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ls_misc.errors import InputError
from ls_misc.output.atomic import atomic_folder, atomic_write
from ls_misc.output.examples import Example, class_ids, offered_labels
from ls_misc.output.formats.coco_objects import CocoObject, is_point, objects_on, shows_one_object
from ls_misc.output.formats.images import ImageWriter, image_file, plain_path
from ls_misc.output.options import Output
from ls_misc.output.serialise import to_json
from ls_misc.questions.base import Question
from ls_misc.questions.regions.shapes.brush import Brush
from ls_misc.questions.regions.shapes.keypoint import KeyPoint
from ls_misc.questions.regions.shapes.polygon import Polygon
from ls_misc.questions.regions.shapes.rectangle import Rectangle
from ls_misc.records import Json
from ls_misc.run import Run
from ls_misc.wording import plural

_AREAS = (Rectangle, Polygon, Brush)


class Coco(ImageWriter):
    """With the images it is a folder, which has ``annotations.json`` and ``images/``."""

    title = "COCO"
    holds = "boxes, polygons, masks and keypoints"
    shapes = (*_AREAS, KeyPoint)

    def takes(self, question: Question) -> bool:
        is_attribute = bool(question.drawn_by) and not question.is_detection
        return question.is_drawn or is_attribute

    def why_unfit(self, example: Example) -> str | None:
        if example.regions and not example.size:
            return "no annotation that has the size of the image"
        return super().why_unfit(example)

    def write_examples(
        self, output: Output, run: Run, examples: Sequence[Example]
    ) -> Sequence[Example]:
        if output.with_images:
            with atomic_folder(output.path) as folder:
                examples = self.with_files(run, examples, folder / "images")
                _write(folder / "annotations.json", run, examples)
        else:
            _write(output.path, run, _measured(run, _named(examples)))
        return examples


def _named(examples: Sequence[Example]) -> list[Example]:
    """Name each image as its storage does. Only different images with one path get a number."""
    names: dict[str, str] = {}
    taken = set[str]()
    for example in examples:
        if example.content not in names:
            path = plain_path(example)
            while str(path) in taken:
                path = path.with_stem(f"{path.stem}-{example.number}")
            names[example.content] = str(path)
            taken.add(str(path))
    return [example._replace(file_name=names[example.content]) for example in examples]


def _measured(run: Run, examples: Sequence[Example]) -> list[Example]:
    """Give a size to the images that nobody marked: from another task, or else from the file."""
    sizes = {example.content: example.size for example in examples if example.size}
    for address in dict.fromkeys(e.content for e in examples if e.content not in sizes):
        with suppress(InputError):
            sizes[address] = image_file(run, address).size
    if n_unknown := sum(example.content not in sizes for example in examples):
        run.decision.polls.ledger.warn(
            f"The size of {plural(n_unknown, 'image')} is null: nobody marked anything, and the "
            "file could not be read."
        )
    return [e._replace(size=e.size or sizes.get(e.content)) for e in examples]


def _objects(
    run: Run, examples: Sequence[Example], keypoints: Sequence[str]
) -> tuple[list[tuple[Example, CocoObject]], dict[str, int]]:
    """Return each object with its image, and the id of each category."""
    classes = class_ids(run, _AREAS, first=1)
    if not classes and len(keypoints) > 1 and all(map(shows_one_object, examples)):
        # There are only keypoints, and each image's are one object, named after the question.
        whole = next(question.name for question, _ in run.decision if question.is_drawn)
        return [(e, one) for e in examples for one in objects_on(e, whole)], {whole: 1}

    found = [(e, one) for e in examples for one in objects_on(e, whole="")]
    n_loose = sum(one.is_loose_point for _, one in found)
    if n_loose and any(not is_point(region) for e in examples for region in e.regions):
        run.decision.polls.ledger.warn(
            f"Written as objects of their own: {plural(n_loose, 'keypoint')} in no region or in "
            "several, or beside another with the same label."
        )
    if n_loose or not classes:
        for label in keypoints:
            classes.setdefault(label, max(classes.values(), default=0) + 1)
    return found, classes


def _write(path: str | Path, run: Run, examples: Sequence[Example]) -> None:
    keypoints = offered_labels(run, (KeyPoint,))
    found, classes = _objects(run, examples, keypoints)
    skeleton: Json = {"keypoints": keypoints, "skeleton": []} if keypoints else {}
    annotations = (
        _annotation(example, one, label, classes, keypoints)
        for example, one in found
        for label in one.labels
    )
    content = {
        "info": {"description": "Consensus regions, merged by ls-misc"},
        "categories": [{"id": id_, "name": name, **skeleton} for name, id_ in classes.items()],
        "images": list(map(_image, examples)),
        # pycocotools takes the id 0 for "no match".
        "annotations": [{"id": number, **one} for number, one in enumerate(annotations, 1)],
    }
    with atomic_write(path) as stream:
        stream.write(to_json(content) + "\n")


def _image(example: Example) -> Json:
    width, height = example.size or (None, None)
    return {
        "id": example.number,
        "file_name": example.file_name,
        "width": width,
        "height": height,
        "coco_url": example.content,
        "task": example.task,
    }


def _annotation(
    example: Example,
    one: CocoObject,
    label: str,
    classes: Mapping[str, int],
    keypoints: Sequence[str],
) -> Json:
    left, top, right, bottom = one.bounds
    return {
        "image_id": example.number,
        "category_id": classes[label],
        "segmentation": one.segmentation,
        "bbox": [left, top, right - left, bottom - top],
        "ignore": 0,
        "iscrowd": 0,
        "area": one.area,
        "score": one.score,
        "attributes": one.attributes,
        **(one.keypoint_fields(keypoints) if keypoints else {}),
    }
