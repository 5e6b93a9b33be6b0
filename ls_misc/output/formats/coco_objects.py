"""An image's regions as COCO's objects, in pixels. A keypoint becomes part of an object."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ls_misc.decide.decision import SCORE_DECIMALS
from ls_misc.engine.regions.geometry.masks import Mask
from ls_misc.output.examples import Example, LabelledRegion
from ls_misc.output.formats.outlines import Bounds, Outline, area_of, clipped_outlines
from ls_misc.questions.regions.shapes import shape_for
from ls_misc.questions.regions.shapes.base import Size
from ls_misc.questions.regions.shapes.keypoint import KeyPoint
from ls_misc.records import Json
from ls_misc.records.places import STORAGE

# The third number of a keypoint.
_UNLABELLED, _VISIBLE = 0, 2
_MASKS = [shape_for(name, "image", {}) for name, stored in STORAGE.items() if stored.is_mask]


class _Point(NamedTuple):
    """A keypoint. ``dot`` is the square that the editor draws it in, as far as the image goes."""

    label: str
    x: float
    y: float
    dot: Bounds
    region: LabelledRegion


@dataclass
class CocoObject:
    labels: Sequence[str]
    segmentation: list[list[float]] | Json
    bounds: Bounds
    area: float
    score: float
    attributes: Json
    points: dict[str, _Point] = field(default_factory=dict)
    is_loose_point: bool = False

    def touches(self, dot: Bounds) -> bool:
        left, top, right, bottom = self.bounds
        return dot.left <= right and left <= dot.right and dot.top <= bottom and top <= dot.bottom

    def add(self, point: _Point) -> None:
        self.points[point.label] = point
        said = {f"{point.label}.{name}": value for name, value in point.region.attributes.items()}
        self.attributes = {**self.attributes, **said}

    def keypoint_fields(self, order: Sequence[str]) -> Json:
        points = list(map(self.points.get, order))
        triples = ((p.x, p.y, _VISIBLE) if p else (0, 0, _UNLABELLED) for p in points)
        return {
            "keypoints": [number for triple in triples for number in triple],
            "num_keypoints": len(self.points),
            "keypoint_scores": [point.region.score if point else 0 for point in points],
        }


def is_point(region: LabelledRegion) -> bool:
    return region.value.keys() == set(KeyPoint.keys)


def shows_one_object(example: Example) -> bool:
    """Whether an image's points can all be parts of one object, as no label comes twice."""
    labels = [label for region in example.regions for label in region.labels]
    return len(set(labels)) == len(labels)


def objects_on(example: Example, whole: str) -> list[CocoObject]:
    """Return an image's objects. With ``whole``, its points make up one object of that name.

    Otherwise a point is part of the one object whose box it is in. If that leaves a doubt, the
    point is an object of its own.
    """
    if (size := example.size) is None:
        return []
    marked = (region for region in example.regions if is_point(region))
    points = [_point(region, label, size) for region in marked for label in region.labels]
    areas = (_area(region, size) for region in example.regions if not is_point(region))
    objects = [_around(points, whole)] if whole and points else list(filter(None, areas))
    owners = [[at for at, one in enumerate(objects) if one.touches(p.dot)] for p in points]
    claims = Counter((at, p.label) for p, own in zip(points, owners, strict=True) for at in own)
    for point, own in zip(points, owners, strict=True):
        if len(own) == 1 and claims[own[0], point.label] == 1:
            objects[own[0]].add(point)
        else:
            alone = replace(_around([point], point.label), attributes=point.region.attributes)
            objects.append(replace(alone, points={point.label: point}, is_loose_point=True))
    return objects


def _area(region: LabelledRegion, size: Size) -> CocoObject | None:
    """Return a box, polygon or mask as an object, unless it lies wholly off the image."""
    for shape in _MASKS:
        if shape and shape.keys[0] in region.value:
            return _mask(shape.read(region.fields, None).shape, region, size)
    width, height = size
    pieces = [
        [(x * width / 100, y * height / 100) for x, y in piece]
        for piece in clipped_outlines(region)
    ]
    return _outlined(pieces, region.labels, region.score, region.attributes) if pieces else None


def _outlined(
    pieces: Sequence[Outline], labels: Sequence[str], score: float, attributes: Json
) -> CocoObject:
    segmentation = [[number for point in piece for number in point] for piece in pieces]
    bounds = Bounds.of([point for piece in pieces for point in piece])
    return CocoObject(labels, segmentation, bounds, sum(map(area_of, pieces)), score, attributes)


def _mask(mask: Mask, region: LabelledRegion, size: Size) -> CocoObject:
    """COCO's RLE has the lengths of the runs down each column, and begins outside the mask."""
    width, height = size
    if region.size != size:
        mask = mask.resized(width, height)
    counts = np.diff(mask.transposed().edges, prepend=0, append=width * height)
    rle = {"size": [height, width], "counts": np.trim_zeros(counts, "b").tolist()}
    bounds = Bounds(*mask.bounds)
    return CocoObject(region.labels, rle, bounds, mask.area, region.score, region.attributes)


def _point(region: LabelledRegion, label: str, size: Size) -> _Point:
    (width, height), value = size, region.value
    x, y = max(value["x"], 0) * width / 100, max(value["y"], 0) * height / 100
    reach = max(value["width"] * width / 100, 1) / 2
    dot = max(x - reach, 0), max(y - reach, 0), min(x + reach, width), min(y + reach, height)
    return _Point(label, x, y, Bounds(*dot), region)


def _around(points: Sequence[_Point], label: str) -> CocoObject:
    """Return the smallest box around some points' dots, still without the points."""
    bounds = Bounds.of([corner for point in points for corner in point.dot.corners])
    score = round(fmean(point.region.score for point in points), SCORE_DECIMALS)
    return _outlined([bounds.corners], [label], score, {})
