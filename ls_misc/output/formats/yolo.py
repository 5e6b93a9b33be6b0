"""YOLO: a folder with a text file for each image, a line in it for each region, and a split."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path, PurePosixPath
from typing import ClassVar

from ls_misc.errors import InputError
from ls_misc.output.atomic import atomic_folder, atomic_write
from ls_misc.output.examples import Example, class_ids
from ls_misc.output.formats.images import ImageWriter, plain_path
from ls_misc.output.formats.outlines import (
    Bounds,
    Outline,
    area_of,
    clipped_outlines,
    is_polygon,
    is_slanted,
)
from ls_misc.output.options import Output
from ls_misc.output.serialise import csv_line, to_json
from ls_misc.questions.regions.shapes import Shape
from ls_misc.questions.regions.shapes.base import brief
from ls_misc.questions.regions.shapes.polygon import Polygon
from ls_misc.questions.regions.shapes.rectangle import Rectangle
from ls_misc.run import Run

_VALIDATION_SHARE = 0.2
_DECIMALS = 6


class Yolo(ImageWriter):
    """A line has a box's centre and size or, if any region is a polygon, each one's outline."""

    title = "YOLO"
    holds = "boxes and polygons"
    shapes: ClassVar[tuple[type[Shape], ...]] = (Rectangle, Polygon)

    def why_unfit(self, example: Example) -> str | None:
        if any(region.value.get("rotation") and not region.size for region in example.regions):
            return "a rotated box, but not the size of the image"
        return super().why_unfit(example)

    def path_of(self, example: Example) -> PurePosixPath:
        # A trainer finds the labels by replacing the last folder that is called "images".
        *folders, name = plain_path(example).parts
        return PurePosixPath(*("images_" if one == "images" else one for one in folders), name)

    def write_examples(
        self, output: Output, run: Run, examples: Sequence[Example]
    ) -> Sequence[Example]:
        classes, as_outlines = class_ids(run, self.shapes), self._needs_outlines(examples)
        with atomic_folder(output.path) as folder:
            images = folder / "images" if output.with_images else None
            examples = self.with_files(run, examples, images)
            for example in examples:
                labels = folder / _label_path(example)
                labels.parent.mkdir(parents=True, exist_ok=True)
                labels.write_text("".join(self._lines(example, classes, as_outlines)), "ascii")
            split = _split(examples)
            _write_lists(folder, examples, classes, split)
        if split["train"] is split["val"]:
            run.decision.polls.ledger.warn(
                "Fewer than two images have a region, so the validation set is the training set."
            )
        return examples

    def _needs_outlines(self, examples: Sequence[Example]) -> bool:
        if any(is_polygon(region) for example in examples for region in example.regions):
            return True
        for example in examples:
            if any(map(is_slanted, example.regions)):
                raise InputError(
                    f"Task {example.task} has a rotated box, which YOLO's plain boxes cannot hold.",
                    hint="Use --format yolo-obb or coco.",
                    option="--format",
                )
        return False

    def _lines(
        self, example: Example, classes: Mapping[str, int], as_outlines: bool
    ) -> Iterator[str]:
        """Yield a line for each label of each region: the class id, then fractions of the image."""
        for region in example.regions:
            if not (pieces := clipped_outlines(region)):
                continue
            if as_outlines:
                percents = [number for point in self._one_outline(pieces) for number in point]
            else:
                left, top, right, bottom = Bounds.of(pieces[0])
                percents = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
            fractions = " ".join(brief(percent / 100, _DECIMALS) for percent in percents)
            for label in region.labels:
                yield f"{classes[label]} {fractions}\n"

    def _one_outline(self, pieces: Sequence[Outline]) -> Outline:
        """Join the pieces by lines without width, which lead from the first piece and back."""
        first, *others = pieces
        return [*first, *(point for piece in others for point in (first[0], *piece, piece[0]))]


class OrientedYolo(Yolo):
    """A line has the four corners of a box."""

    title = "YOLO OBB"
    holds = "boxes"
    shapes = (Rectangle,)

    def _needs_outlines(self, examples: Sequence[Example]) -> bool:
        return True

    def _one_outline(self, pieces: Sequence[Outline]) -> Outline:
        """Return the four vertices that keep the most of a clipped box.

        A trainer fits a box around them. Corners that were moved onto the image would turn it.
        """
        points = pieces[0]
        return max(combinations(points, 4), key=area_of, default=[*points, points[-1]])


def _label_path(example: Example) -> str:
    return f"labels/{PurePosixPath(example.file_name).with_suffix('.txt')}"


def _write_lists(
    folder: Path,
    examples: Sequence[Example],
    classes: Mapping[str, int],
    split: Mapping[str, Sequence[Example]],
) -> None:
    """Write the files that list the classes, the images and the split."""

    def write(name: str, lines: Iterable[str]) -> None:
        with atomic_write(folder / name) as stream:
            stream.writelines(lines)

    by_id = {number: " ".join(name.split()) for name, number in classes.items()}
    names = [by_id.get(n, f"unused-{n}") for n in range(max(by_id, default=-1) + 1)]
    write("classes.txt", (f"{name}\n" for name in names))
    # Without a "path", the lists are found beside this file, wherever the folder is moved.
    entries = (f"  {number}: {to_json(name)}\n" for number, name in enumerate(names))
    write("data.yaml", ["train: train.txt\n", "val: val.txt\n", "names:\n", *entries])
    for name, part in split.items():
        write(f"{name}.txt", (f"./images/{example.file_name}\n" for example in part))
    rows = ([str(e.task), e.content, _label_path(e), f"images/{e.file_name}"] for e in examples)
    write("images.csv", map(csv_line, [["task", "image", "labels", "file"], *rows]))


def _split(examples: Sequence[Example]) -> dict[str, Sequence[Example]]:
    """Split by a hash of each address, so that an image keeps its side as the project grows.

    In a very small set the limit moves, as far as it takes for both sides to have a region.
    """
    draws = [_draw(example.content) for example in examples]
    marked = sorted({draw for draw, one in zip(draws, examples, strict=True) if one.regions})
    if len(marked) < 2:
        return {"train": examples, "val": examples}
    limit = max(_VALIDATION_SHARE, marked[0]) if marked[-1] > _VALIDATION_SHARE else marked[-2]
    return {
        "train": [example for example, draw in zip(examples, draws, strict=True) if draw > limit],
        "val": [example for example, draw in zip(examples, draws, strict=True) if draw <= limit],
    }


def _draw(address: str) -> float:
    """Return a number from 0 to 1 that looks random, and is the same in every run."""
    digest = hashlib.sha256(address.encode(errors="replace")).digest()
    return int.from_bytes(digest[:6], "big") / 256**6
