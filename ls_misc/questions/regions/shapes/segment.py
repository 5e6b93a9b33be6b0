"""What stretches of time share. The engine takes a start and an end."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ls_misc.questions.regions.shapes.base import DECIMALS, Shape

if TYPE_CHECKING:
    from ls_misc.engine.regions.geometry.intervals import Intervals


@dataclass(frozen=True)
class Segment(Shape):
    noun = "segment"

    @property
    def geometry(self) -> Intervals:
        from ls_misc.engine.regions.geometry.intervals import Intervals

        return Intervals()


def rounded_ends(start: float, end: float) -> tuple[float, float]:
    """Round the ends, keeping three digits of the length, since time comes in any unit."""
    length = end - start if end > start else abs(start)
    decimals = max(DECIMALS, 2 - math.floor(math.log10(length or 1)))
    return round(float(start), decimals), round(float(end), decimals)
