"""Stretches of text, as whole ``(start, end)`` with the end left out."""

from __future__ import annotations

from ls_misc.engine.regions.geometry.intervals import Intervals
from ls_misc.engine.regions.marks import Groups, Shapes


class Spans(Intervals):
    """The consensus is a span that somebody marked, as a mean of offsets could split a word."""

    tolerance = 1.0
    rivalry = 0.0

    def fuse(self, groups: Groups) -> Shapes:
        return groups.shapes[groups.anchors]
