"""Segments as bars on a shared axis."""

from collections.abc import Callable, Sequence

import numpy as np

from ls_misc.quality.figures import Bar, Sketch
from ls_misc.quality.sketches.scene import Scene, Stroke


def sketch_time(scene: Scene, show: Callable[[float, float], str]) -> Sketch:
    """``show`` puts a stretch of time into words."""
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

    return Sketch("time", scene.lines(bars), scene.caption(f"The axis covers {show(low, high)}."))
