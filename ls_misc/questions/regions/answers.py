"""Regions as votes, and as a consensus.

An annotator's vote on a task is their whole drawing, so whoever marked nothing has voted too.
Places, marks and regions are structs, which take a fraction of the time of a dataclass to make.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, cast

import msgspec
import numpy as np
from msgspec import Struct, structs
from typing_extensions import TypeVar

from ls_misc.engine.data import NO_GOLD, FloatArray, IntArray
from ls_misc.engine.regions.counts import CountUncertainty
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.records import Json
from ls_misc.records.tasks import AnnotatorId, TaskId
from ls_misc.wording import plural

if TYPE_CHECKING:
    from ls_misc.engine.regions.geometry.base import Geometry
    from ls_misc.engine.regions.marks import Marks
    from ls_misc.engine.regions.merging import Merged
    from ls_misc.questions.regions.shapes import Place

# Each of a region's labels with the control that gave it, sorted.
Naming = tuple[tuple[str, str | tuple[str, ...]], ...]


class Mark(Struct, frozen=True):
    """One annotator's mark. ``label`` is ``None`` if they gave one that cannot be counted."""

    id: str
    place: Place
    label: Naming | None


class Region(Struct, frozen=True):
    """A region of the consensus. It is also the part of a task that a per-region answer is about.

    Regions are compared by their ``identity``, which ``structs.replace`` keeps. So a region
    with a revised confidence still finds the answers that are about it.

    Attributes
    ----------
    question, number
        The first question that has it, and its position among that one's regions, from 1.
    fields
        Those of a result item that say where it is.
    marks
        The annotators' marks of it, by the row of their drawing in the question's poll.
    support
        How many annotators saw its task, or infinity if the task has ground truth.
    confidence
        The chance that it is real and has this label.
    by_models
        The marks of it by the models that were used, by version.
    """

    question: str
    number: int
    fields: Json
    marks: Mapping[int, Mark]
    support: float
    confidence: float
    label: Naming = ()
    by_models: Mapping[AnnotatorId, Mark] = msgspec.field(default_factory=dict)
    identity: object = msgspec.field(default_factory=object)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Region) and self.identity is other.identity

    def __hash__(self) -> int:
        return hash(self.identity)

    @property
    def id(self) -> str:
        return f"{self.question}-{self.number}"

    def __repr__(self) -> str:
        """The key by which stored fits know a region, and by which a poll sorts its items."""
        return f"{self.question}-{self.number:06}"

    def with_label(self, label: Naming, chance: float) -> Region:
        """The region with a label that is right with this chance."""
        return structs.replace(self, label=label, confidence=self.confidence * chance)

    def with_confidence(self, confidence: float) -> Region:
        return structs.replace(self, confidence=confidence)

    def item(self, control: str, to_name: str, kind: str, answer: Json) -> Json:
        """A result item in which a control draws, labels or answers for this region."""
        head = {"id": self.id, "from_name": control, "to_name": to_name, "type": kind}
        return {**head, **self.fields, "value": {**self.fields["value"], **answer}}


R_co = TypeVar("R_co", bound=Mark | Region, covariant=True, default=Mark | Region)


class Drawing(tuple[R_co, ...]):
    """All the marks of one vote, or all the regions of a consensus."""

    __slots__ = ()

    def __str__(self) -> str:
        return plural(len(self), "region")


@dataclass(frozen=True, eq=False, kw_only=True)
class RegionOutcome(Outcome[Drawing[Region]]):
    """An outcome whose answers are drawings, and how the marks were matched on the way to them.

    Attributes
    ----------
    view_rows
        The poll's row for each of the views in ``marks``.
    source_marks
        The annotator's ``Mark`` behind each of the engine's ``marks``.
    kept
        The region of each object that ``merged`` keeps, in order, with the method's own confidence.
    labels
        The outcome of the poll on their labels, among those who marked each.
    n_true
        The expected number of true regions on each item, whether or not anybody marked them.
    wrong_uncertainty, missing_uncertainty
        How far the sums of ``wrong`` and of ``missing`` may be off. An audit narrows both.
    """

    geometry: Geometry
    marks: Marks
    merged: Merged
    view_rows: IntArray
    source_marks: Sequence[Mark]
    kept: Sequence[Region]
    labels: Outcome[Naming] | None
    n_true: FloatArray
    wrong_uncertainty: CountUncertainty = field(default_factory=CountUncertainty)
    missing_uncertainty: CountUncertainty = field(default_factory=CountUncertainty)

    @property
    def wrong(self) -> FloatArray:
        """The expected number of wrong regions in each item's drawing."""
        drawings = drawings_in(self)
        sizes: FloatArray = np.fromiter(map(len, drawings), float)
        return sizes - expected_right(drawings)

    @property
    def missing(self) -> FloatArray:
        """The expected number of true regions that each item's drawing lacks.

        They were rejected, or marked by nobody, or kept in the wrong place or with the wrong label.
        """
        return np.maximum(self.n_true - expected_right(drawings_in(self)), 0)

    def with_drawings(
        self, drawings: Sequence[Drawing[Region]], n_true: FloatArray
    ) -> RegionOutcome:
        """The outcome with revised regions, and the confidence that follows from them."""
        shown = zip(drawings, self.visible, strict=True)
        answers = [drawing if is_visible else None for drawing, is_visible in shown]
        confidence = expected_f1(drawings, n_true)
        return replace(self, answers=answers, n_true=n_true, confidence=confidence)

    def capped_for_lost_votes(self, shares: Mapping[TaskId, float]) -> Outcome[Drawing[Region]]:
        if not shares:
            return self
        drawings = list(self.answers)
        for item, task in enumerate(self.poll.tasks):
            if task in shares and (drawing := drawings[item]):
                drawings[item] = Drawing(
                    region.with_confidence(min(region.confidence, shares[task]))
                    for region in drawing
                )
        return replace(super().capped_for_lost_votes(shares), answers=drawings)

    def with_confidence(self, confidence: FloatArray) -> RegionOutcome:
        """Each region loses the same share of its confidence, or of its doubt, as its drawing."""
        drawings = list(self.answers)
        for item in np.flatnonzero(confidence != self.confidence).tolist():
            if drawing := drawings[item]:
                old, new = float(self.confidence[item]), float(confidence[item])
                drawings[item] = Drawing(_rescaled(region, old, new) for region in drawing)
        return replace(self, answers=drawings, confidence=confidence)

    def with_ground_truth(self) -> RegionOutcome:
        """Set the confidence to 1 where there is ground truth, whose regions the merge took."""
        return replace(self, confidence=np.where(self.poll.gold != NO_GOLD, 1.0, self.confidence))


def expected_right(drawings: Sequence[Drawing[Region]]) -> FloatArray:
    """The expected number of right regions in each drawing."""
    return np.array([sum(region.confidence for region in drawing) for drawing in drawings], float)


def expected_f1(drawings: Sequence[Drawing[Region]], n_true: FloatArray) -> FloatArray:
    """The expected F1 of each drawing. An empty one has the chance that there is nothing to find.

    Unlike the chance that all its regions are right, the F1 does not fall with their number.
    """
    sizes, right = np.fromiter(map(len, drawings), int), expected_right(drawings)
    f1 = 2 * right / np.maximum(sizes + np.maximum(n_true, right), 1)
    return np.where(sizes > 0, f1, np.exp(-n_true))


def as_region_outcome(outcome: Outcome) -> RegionOutcome:
    """The outcome of a question that draws regions, under its own type."""
    assert isinstance(outcome, RegionOutcome)
    return outcome


def drawings_in(outcome: Outcome) -> list[Drawing[Region]]:
    """The answers to a question that draws regions. A hidden answer has no regions."""
    return [drawing or Drawing() for drawing in cast("Outcome[Drawing[Region]]", outcome).answers]


def drawn_votes(poll: Poll) -> list[Drawing[Mark]]:
    """Each vote on a question that draws regions."""
    return cast("Poll[Drawing[Mark]]", poll).votes()


def _rescaled(region: Region, old: float, new: float) -> Region:
    """The region, once the confidence of its drawing has gone from ``old`` to ``new``."""
    if new < old:
        return region.with_confidence(region.confidence * (new / old))
    return region.with_confidence(1 - (1 - region.confidence) * (1 - new) / (1 - old))
