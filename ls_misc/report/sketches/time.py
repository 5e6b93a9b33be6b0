"""Segments as bars on a shared axis."""

from collections.abc import Sequence

import numpy as np

from ls_misc.quality.figures import Bar, Sketch
from ls_misc.quality.scene import Scene, Stroke
from ls_misc.questions.regions.shapes.segment import Segment


def sketch_time(scene: Scene, shape: Segment) -> Sketch:
    """Draw the marks around the most disputed object as bars."""
    scene = scene.nearby()
    ends = np.array([stroke.shape for stroke in scene.strokes] or np.hstack(scene.bounds))
    low, high = float(ends.min()), float(ends.max())

    def at(time: float) -> float:
        return round(float(time - low) / (high - low), 4) if high > low else 0.5

    def bars(strokes: Sequence[Stroke]) -> list[Bar]:
        # The short ones go on top, where they can be seen.
        ordered = sorted(strokes, key=lambda stroke: stroke.shape[0] - stroke.shape[1])
        return [
            Bar(one.standing, scene.label(one), at(one.shape[0]), at(one.shape[1]))
            for one in ordered
        ]

    axis = shape.show(shape.read(shape.write((low, high), scene.places[0]), None))
    return Sketch("time", scene.lines(bars), scene.caption(f"The axis covers {axis}."))
