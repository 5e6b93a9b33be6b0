"""Shapes as outlines in a frame of the image's proportions, for the page to lay over it."""

from collections.abc import Sequence
from itertools import count

import numpy as np
import shapely

from ls_misc.engine.data import FloatArray
from ls_misc.quality.figures import Outline, Sketch
from ls_misc.quality.scene import Scene, Stroke
from ls_misc.questions.regions.shapes.image import NOMINAL_SIZE, ImageShape

# The frame's longer side, in the units of the paths.
_SIDE = 400
_MOST_POINTS, _MOST_RINGS = 32, 4
# A close-up leaves this much room around the marks, and is not worth it below the least zoom.
_MARGIN, _LEAST_ZOOM, _MOST_ZOOM = 1.6, 2.2, 6
# A close-up is at least this many pixels across, or it would be blurred.
_FEWEST_PIXELS = 160


def sketch_image(scene: Scene, shape: ImageShape) -> Sketch:
    """Outline the marks around the most disputed object, enlarged if they are small."""
    size = scene.places[0].size or NOMINAL_SIZE
    scene, image = scene.nearby(), np.array(size, float)
    figures = {id(stroke.shape): shape.outline(stroke.shape) for stroke in scene.strokes}
    corner, zoom = _view(shapely.get_coordinates(list(figures.values())), image)
    scale = _SIDE * zoom / image.max()

    def draw(stroke: Stroke) -> Outline:
        figure = shapely.transform(figures[id(stroke.shape)], lambda xy: (xy - corner) * scale)
        x, y = np.clip(figure.bounds[:2], 0, _SIDE).round().astype(int).tolist()
        is_point = isinstance(figure, shapely.Point)
        path = f"M{x} {y}h0" if is_point else _path(figure)
        return Outline(stroke.standing, scene.label(stroke), path, x, y, is_point)

    def outlines(strokes: Sequence[Stroke]) -> list[Outline]:
        return list(map(draw, strokes))

    width, height = np.maximum(image * _SIDE / image.max(), 1).round().astype(int).tolist()
    caption = scene.caption(f"A close-up, enlarged {zoom:.2g} times." if zoom > 1 else "")
    left, top, right, bottom = (
        (np.r_[corner / image, corner / image + 1 / zoom]).clip(0, 1).tolist()
    )
    window = left, top, right, bottom
    return Sketch("image", scene.lines(outlines), caption, (width, height), window)


def _view(points: FloatArray, image: FloatArray) -> tuple[FloatArray, float]:
    """The top left corner of the part of the image to show, and how much it is enlarged."""
    if not len(points):
        return np.zeros(2), 1
    low, high = points.min(axis=0), points.max(axis=0)
    least = max(1 / _MOST_ZOOM, _FEWEST_PIXELS / float(image.max()))
    zoom = 1 / max(_MARGIN * float(((high - low) / image).max()), least)
    zoom = zoom if zoom >= _LEAST_ZOOM else 1
    return np.clip((low + high - image / zoom) / 2, 0, image - image / zoom), zoom


def _path(figure: shapely.Geometry) -> str:
    """The largest rings, with few enough points."""
    rings = sorted(shapely.get_rings(shapely.get_parts(figure)), key=lambda ring: -ring.length)
    lines = shapely.MultiLineString([ring.coords for ring in rings[:_MOST_RINGS]])
    tries = (lines.simplify(0.5 * 1.5**step, preserve_topology=False) for step in count())
    simple = next(one for one in tries if shapely.count_coordinates(one) <= _MOST_POINTS)
    points = (shapely.get_coordinates(ring)[:-1] for ring in shapely.get_parts(simple))
    return "".join(f"M{' '.join(f'{round(n)}' for n in xy.ravel())}z" for xy in points if len(xy))
