"""What stretches of time share. The engine takes a start and an end."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ls_misc.questions.regions.shapes.base import DECIMALS, Shape
from ls_misc.records import Json

if TYPE_CHECKING:
    from ls_misc.engine.regions.geometry.intervals import Intervals
    from ls_misc.quality.figures import Sketch
    from ls_misc.quality.sketches.scene import Scene


@dataclass(frozen=True)
class Segment(Shape):
    noun = "segment"

    @property
    def geometry(self) -> Intervals:
        from ls_misc.engine.regions.geometry.intervals import Intervals

        return Intervals()

    def sketch(self, scene: Scene, data: Json) -> Sketch:
        from ls_misc.quality.sketches.time import sketch_time

        def show(start: float, end: float) -> str:
            return self.show(self.read(self.write((start, end), scene.places[0]), None))

        return sketch_time(scene, show)


def rounded_ends(start: float, end: float) -> tuple[float, float]:
    """Time comes in any unit, so a very short segment keeps three digits of its length."""
    length = end - start if end > start else abs(start)
    decimals = max(DECIMALS, 2 - math.floor(math.log10(length or 1)))
    return round(float(start), decimals), round(float(end), decimals)
