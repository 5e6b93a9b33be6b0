"""YOLO: a folder with a text file for each image, and a line in it for each region."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import ClassVar

from ls_misc.errors import InputError
from ls_misc.output.atomic import atomic_folder, atomic_write
from ls_misc.output.examples import Example
from ls_misc.output.formats.images import clipped_box, file_name, is_polygon, is_rotated, outline
from ls_misc.output.formats.training import TrainingWriter
from ls_misc.output.serialise import csv_line
from ls_misc.questions.regions.shapes import Shape
from ls_misc.questions.regions.shapes.polygon import Polygon
from ls_misc.questions.regions.shapes.rectangle import Rectangle


class Yolo(TrainingWriter):
    """A line has a box's centre and size or, if any region is a polygon, each one's outline."""

    title = "YOLO"
    holds = "boxes and polygons"
    shapes: ClassVar[tuple[type[Shape], ...]] = (Rectangle, Polygon)

    def why_unfit(self, example: Example) -> str | None:
        if not example.content:
            return "no image in its data"
        if any(is_rotated(region) and not region.size for region in example.regions):
            return "a rotated box, but not the size of the image"
        return None

    def write_examples(
        self, path: str | Path, examples: Sequence[Example], classes: Mapping[str, int]
    ) -> list[str]:
        as_outlines, label_paths = self._needs_outlines(examples), _label_paths(examples)
        with atomic_folder(path) as folder:
            (folder / "labels").mkdir()
            for example, label_path in zip(examples, label_paths, strict=True):
                lines = _lines(example, classes, as_outlines)
                (folder / label_path).write_text("".join(lines), encoding="ascii")
            names = {number: " ".join(name.split()) for name, number in classes.items()}
            with atomic_write(folder / "classes.txt") as stream:
                numbers = range(max(names, default=-1) + 1)
                stream.writelines(names.get(n, f"unused-{n}") + "\n" for n in numbers)
            with atomic_write(folder / "images.csv") as stream:
                stream.write(csv_line(["task", "image", "labels"]))
                for example, label_path in zip(examples, label_paths, strict=True):
                    stream.write(csv_line([str(example.task), example.content, label_path]))
        return []

    def _needs_outlines(self, examples: Sequence[Example]) -> bool:
        if any(is_polygon(region) for example in examples for region in example.regions):
            return True
        for example in examples:
            if any(map(is_rotated, example.regions)):
                raise InputError(
                    f"Task {example.task} has a rotated box, which YOLO's plain boxes cannot hold.",
                    hint="Use --format yolo-obb or coco.",
                    option="--format",
                )
        return False


class OrientedYolo(Yolo):
    """A line has the four corners of a box."""

    title = "YOLO OBB"
    holds = "boxes"
    shapes = (Rectangle,)

    def _needs_outlines(self, examples: Sequence[Example]) -> bool:
        return True


def _lines(example: Example, classes: Mapping[str, int], as_outlines: bool) -> Iterator[str]:
    """Yield a line for each label of each region: the class id, then fractions of the image."""
    for region in example.regions:
        if as_outlines:
            percents = [
                coordinate for point in outline(region, region.size) for coordinate in point
            ]
        else:
            x, y, width, height = clipped_box(region)
            percents = [x + width / 2, y + height / 2, width, height]
        fractions = " ".join(str(percent / 100) for percent in percents)
        for label in region.labels:
            yield f"{classes[label]} {fractions}\n"


def _label_paths(examples: Sequence[Example]) -> list[str]:
    """Return each image's label file. A trainer finds it by name, so no two can share a name."""
    paths = [f"labels/{PurePosixPath(file_name(example)).stem}.txt" for example in examples]
    owners: dict[str, Example] = {}
    for example, path in zip(examples, paths, strict=True):
        if (first := owners.setdefault(path.casefold(), example)) is not example:
            raise InputError(
                f"The images of tasks {first.task} and {example.task} have the same name, so YOLO "
                f"would look for the labels of both in {path}.",
                hint="Use --format coco.",
                option="--format",
            )
    return paths
