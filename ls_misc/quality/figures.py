"""The figures on one question, as plain data. The report's JSON has them field for field.

Shares run from 0 to 1, and ``None`` is a figure that is undefined.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from ls_misc.records.tasks import AnnotatorId, TaskId

T = TypeVar("T")

FlagKind = Literal["constant", "swapped", "random", "declining", "below-team"]


def figure(value: float) -> float | None:
    """A number as the report holds it."""
    return float(f"{value:.6g}") if math.isfinite(value) else None


@dataclass(frozen=True)
class Listing(Generic[T]):
    """The first ``rows`` of a list that has ``total``."""

    total: int
    rows: Sequence[T]


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None
    high: float | None

    @staticmethod
    def of(value: float, low: float, high: float) -> "Estimate | None":
        known = figure(value)
        return None if known is None else Estimate(known, figure(low), figure(high))


@dataclass(frozen=True)
class Pairs:
    """Cohen's kappa between each two of the busiest annotators, and the tasks that they share."""

    annotators: Sequence[str]
    kappa: Sequence[Sequence[float | None]]
    shared: Sequence[Sequence[int]]


@dataclass(frozen=True)
class OptionAgreement:
    option: str
    alpha: Estimate | None


@dataclass(frozen=True)
class Agreement:
    """``compared`` counts the items with two or more votes. A multiple choice has ``options``.

    ``alpha_without_flagged`` leaves out the votes of flagged annotators, if there are any.
    """

    compared: int
    unanimous: int
    alpha: Estimate | None
    alpha_without_flagged: Estimate | None = None
    fleiss_kappa: float | None = None
    pairs: Pairs | None = None
    options: Listing[OptionAgreement] | None = None


@dataclass(frozen=True)
class Flag:
    """``text`` follows the annotator's name in a sentence."""

    kind: FlagKind
    text: str


@dataclass(frozen=True)
class Confusion:
    """Votes by the others' verdict (rows) and by answer (columns).

    If ``merged`` is not 0, a last row and column hold that many less confused classes together.
    """

    classes: Sequence[str]
    counts: Sequence[Sequence[int]]
    merged: int


@dataclass(frozen=True)
class Drift:
    """Accuracy in equal runs of an annotator's votes, and the later half minus the earlier."""

    periods: Sequence[float | None]
    change: float | None
    significant: bool


@dataclass(frozen=True, kw_only=True)
class Annotator:
    """One annotator on one question. A number has ``offset`` and ``distance`` for accuracy.

    Of their votes, ``ground_truth_given`` are themselves ground truth, ``ground_truth_votes`` are
    scored against somebody else's, and ``judged`` have any evidence but themselves.
    """

    id: AnnotatorId
    name: str
    votes: int
    judged: int
    too_little_data: bool
    median_seconds: float | None
    ground_truth_given: int
    ground_truth_votes: int
    ground_truth_accuracy: Estimate | None = None
    accuracy: Estimate | None = None
    drift: Drift | None = None
    flags: Sequence[Flag] = ()
    confusion: Confusion | None = None
    offset: float | None = None
    distance: float | None = None


@dataclass(frozen=True)
class ConfusedPair:
    """``votes`` gave one of the classes for the other: ``share`` of the votes on either."""

    classes: tuple[str, str]
    votes: int
    share: float | None


@dataclass(frozen=True)
class Confidence:
    """``histogram`` has ten equal bins from 0 to 1, over the answers with two or more votes."""

    histogram: Sequence[int]
    median: float | None
    uncertain: int


@dataclass(frozen=True)
class Tally:
    answer: str
    annotators: Listing[str]


@dataclass(frozen=True, kw_only=True)
class Dispute:
    """An answer that not everybody gave. ``item`` is the part of the task, under ``perItem``."""

    task: TaskId
    item: str | None
    label: str
    confidence: float | None
    status: str
    votes: Listing[Tally]
    majority: str | None = None
    reason: str | None = None
