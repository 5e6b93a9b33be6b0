"""YOLO: a folder with a text file for each image, and a line in it for each region."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import ClassVar

from ls_misc.errors import InputError
from ls_misc.output.atomic import atomic_folder, atomic_write
from ls_misc.output.formats.per_answer import csv_line
from ls_misc.output.formats.training.base import (
    Format,
    UnfitError,
    file_name,
    is_rotated,
    outline,
    upright,
)
from ls_misc.output.formats.training.scenes import Scene, SceneRegion
from ls_misc.questions.regions.shapes import Shape
from ls_misc.questions.regions.shapes.image import size_of
from ls_misc.questions.regions.shapes.polygon import Polygon
from ls_misc.questions.regions.shapes.rectangle import Rectangle
from ls_misc.records import Json


class Yolo(Format):
    """A line has a box's centre and size or, if any region is a polygon, each one's outline."""

    title = "YOLO"
    holds = "boxes and polygons"
    shapes: ClassVar[tuple[type[Shape], ...]] = (Rectangle, Polygon)

    def check(self, scene: Scene) -> None:
        if not scene.content:
            raise UnfitError("no image in its data")
        if any(is_rotated(mark) and not size_of(mark.fields) for mark in scene.marks):
            raise UnfitError("a rotated box, but not the size of the image")

    def write(
        self, output: str | Path, scenes: Sequence[Scene], classes: Mapping[str, int]
    ) -> list[str]:
        from label_studio_sdk.converter.exports.yolo import process_and_save_yolo_annotations

        outlines, paths = self._needs_outlines(scenes), _label_paths(scenes)
        with atomic_folder(output) as folder:
            (folder / "labels").mkdir()
            for scene, path in zip(scenes, paths, strict=True):
                values = [_value(mark, outlines) for mark in scene.marks]
                process_and_save_yolo_annotations(
                    values, str(folder / path), classes, [], False, False, {}
                )
            names = {number: " ".join(name.split()) for name, number in classes.items()}
            with atomic_write(folder / "classes.txt") as stream:
                numbers = range(max(names, default=-1) + 1)
                stream.writelines(names.get(n, f"unused-{n}") + "\n" for n in numbers)
            with atomic_write(folder / "images.csv") as stream:
                stream.write(csv_line(["task", "image", "labels"]))
                for scene, path in zip(scenes, paths, strict=True):
                    stream.write(csv_line([str(scene.task), scene.content, path]))
        return []

    def _needs_outlines(self, scenes: Sequence[Scene]) -> bool:
        if any("points" in mark.fields["value"] for scene in scenes for mark in scene.marks):
            return True
        if turned := next((scene for scene in scenes if any(map(is_rotated, scene.marks))), None):
            raise InputError(
                f"Task {turned.task} has a rotated box, which YOLO's plain boxes cannot hold. "
                "Use --format yolo-obb or coco."
            )
        return False


class OrientedYolo(Yolo):
    """A line has the four corners of a box."""

    title = "YOLO OBB"
    holds = "boxes"
    shapes = (Rectangle,)

    def _needs_outlines(self, scenes: Sequence[Scene]) -> bool:
        return True


def _value(mark: SceneRegion, as_outline: bool) -> Json:
    if as_outline:
        return {"points": outline(mark), "polygonlabels": mark.labels}
    return {**upright(mark), "rectanglelabels": mark.labels}


def _label_paths(scenes: Sequence[Scene]) -> list[str]:
    """A trainer finds an image's labels by its name alone, so no two images can share one."""
    paths = [f"labels/{PurePosixPath(file_name(scene)).stem}.txt" for scene in scenes]
    owners: dict[str, Scene] = {}
    for scene, path in zip(scenes, paths, strict=True):
        if (first := owners.setdefault(path.casefold(), scene)) is not scene:
            raise InputError(
                f"The images of tasks {first.task} and {scene.task} have the same name, so YOLO "
                f"would look for the labels of both in {path}. Use --format coco."
            )
    return paths
