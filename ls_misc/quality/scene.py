"""What a sketch is drawn from: the consensus and each annotator's marks on one task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ls_misc.engine.data import FloatArray, IntArray
from ls_misc.quality.figures import Bar, Line, Listing, Outline, Piece, Standing
from ls_misc.questions.regions.shapes import Place
from ls_misc.wording import quoted, shortened

MOST_OBJECTS = 30
_LONGEST_LABEL = 30


class Stroke(NamedTuple):
    """An annotator's mark or a merged region. ``rank`` names its object: 0 is the most disputed."""

    rank: int
    standing: Standing
    label: str
    shape: Any


class Layer(NamedTuple):
    """The consensus or one annotator's marks, with a ``summary`` of how the two differ."""

    name: str
    summary: str
    strokes: Sequence[Stroke]


@dataclass(frozen=True, kw_only=True)
class Scene:
    """The consensus and then each annotator, as layers.

    Attributes
    ----------
    places
        The places of the annotators' marks.
    bounds
        The lowest and the highest coordinates of each object, by rank.
    n_objects
        On the whole task, whether or not they are in the layers.
    is_labelled
        Whether the question has several labels, so that they are worth showing.
    """

    layers: Listing[Layer]
    places: Sequence[Place]
    bounds: tuple[FloatArray, FloatArray]
    n_objects: int
    is_labelled: bool

    @property
    def strokes(self) -> list[Stroke]:
        return [stroke for layer in self.layers.rows for stroke in layer.strokes]

    def only(self, ranks: IntArray) -> "Scene":
        """The scene with only the objects of these ranks, up to ``MOST_OBJECTS``."""
        wanted = set(ranks[:MOST_OBJECTS].tolist())
        layers = [
            layer._replace(strokes=[stroke for stroke in layer.strokes if stroke.rank in wanted])
            for layer in self.layers.rows
        ]
        return replace(self, layers=Listing(self.layers.total, layers))

    def nearby(self) -> "Scene":
        """The scene with only the objects around the most disputed one."""
        centres = np.mean(self.bounds, axis=0)
        return self.only(np.argsort(np.abs(centres - centres[0]).max(axis=1), kind="stable"))

    def label(self, stroke: Stroke) -> str:
        return shortened(stroke.label, _LONGEST_LABEL) if self.is_labelled else ""

    def lines(
        self, draw: Callable[[Sequence[Stroke]], Sequence[Piece | Bar | Outline]]
    ) -> Listing[Line]:
        """Each layer as a line of a sketch, with its strokes as ``draw`` makes them."""
        lines = [
            Line(name, summary + self._other_label(strokes), draw(strokes))
            for name, summary, strokes in self.layers.rows
        ]
        return Listing(self.layers.total, lines)

    def _other_label(self, strokes: Sequence[Stroke]) -> str:
        """One wrong label in words, since a small mark has no room for its label."""
        agreed = {stroke.rank: self.label(stroke) for stroke in self.layers.rows[0].strokes}
        for stroke in strokes:
            if stroke.standing == "relabelled":
                return f" ({quoted(self.label(stroke))} for {quoted(agreed[stroke.rank])})"
        return ""

    def caption(self, *notes: str) -> str:
        """The notes, and how many objects are left out, as one text."""
        shown = len({stroke.rank for stroke in self.strokes})
        cut = f"Of the {self.n_objects:,} places that anybody marked, {shown} are shown."
        return " ".join(filter(None, [*notes, cut if shown < self.n_objects else ""]))
