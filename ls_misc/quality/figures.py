"""The figures on one question, as plain data. The report's JSON has them field for field.

Shares run from 0 to 1, and ``None`` is a figure that is undefined.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from ls_misc.polls.habits import Habit
from ls_misc.records.tasks import AnnotatorId, TaskId

T = TypeVar("T")

Fault = Literal["misses", "invents", "mislabels", "loose"]
Pattern = Literal["constant", "swapped", "random", "biased", "below-team", "untouched"]
FlagKind = Pattern | Fault | Habit | Literal["guessing", "at-odds", "declining", "old-rule"]
# What is counted, and which of an annotator's figures are filled in.
Unit = Literal["task", "item", "region", "pair"]
Measure = Literal["accuracy", "gap", "faults"]
# How a mark compares with the consensus.
Standing = Literal["agreed", "shifted", "relabelled", "extra", "missed"]
# The left, top, right and bottom of a part of an image, as shares of its sides.
Window = tuple[float, float, float, float]
WHOLE: Window = (0, 0, 1, 1)


def figure(value: float) -> float | None:
    """Round a number to six digits. One that is not finite becomes ``None``."""
    return float(f"{value:.6g}") if math.isfinite(value) else None


@dataclass(frozen=True)
class Listing(Generic[T]):
    """The first ``rows`` of a list that has ``total``."""

    total: int
    rows: Sequence[T]


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95 % interval."""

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
class LabelAgreement:
    """The pairwise F1 of the regions or relations that have one label."""

    label: str
    marks: int
    f1: Estimate | None


@dataclass(frozen=True)
class PairsF1:
    """F1 between each two of the busiest annotators, and the marks that it rests on."""

    annotators: Sequence[str]
    f1: Sequence[Sequence[float | None]]
    marks: Sequence[Sequence[int]]


@dataclass(frozen=True, kw_only=True)
class MarkAgreement:
    """Pairwise F1: how often a region or relation is matched by another annotator of its task.

    ``noun`` says which of the two is counted, and ``rule`` when two match. ``f1_lenient`` asks only
    that they mean the same thing, whatever their labels and edges.
    """

    noun: str
    rule: str
    f1: Estimate | None
    f1_lenient: float | None
    f1_without_flagged: float | None
    labels: Listing[LabelAgreement]
    pairs: PairsF1 | None


@dataclass(frozen=True)
class Distances:
    """The ``mean`` share of what is ``counted``, such as words, in which two votes differ."""

    counted: str
    mean: float | None


@dataclass(frozen=True)
class Agreement:
    """``compared`` counts the items with two or more votes. A multiple choice has ``options``.

    ``alpha_without_flagged`` leaves out the votes of flagged annotators, if there are any. Regions
    and relations have ``marks``. ``raw`` is how often two votes on an item are equal.
    Texts, rankings and dates have ``distances``.
    """

    compared: int
    unanimous: int
    alpha: Estimate | None
    alpha_without_flagged: Estimate | None = None
    fleiss_kappa: float | None = None
    pairs: Pairs | None = None
    options: Listing[OptionAgreement] | None = None
    marks: MarkAgreement | None = None
    raw: float | None = None
    gwet_ac1: float | None = None
    distances: Distances | None = None


@dataclass(frozen=True)
class Flag:
    """``text`` follows the annotator's name in a sentence. ``since`` is an ISO time."""

    kind: FlagKind
    text: str
    since: str | None = None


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

    On a rating, a scale or a number, ``bias`` is how much higher they answer than the median
    annotator would on the same tasks. A scale of words counts in steps.

    Regions and relations have ``f1`` with the other annotators and with the ground truth, and the
    rate of each of the question's ``faults``. Their ``judged`` counts marks made and missed.

    Of their votes, ``ground_truth_given`` are themselves ground truth, ``ground_truth_votes`` are
    scored against somebody else's, and ``judged`` can be compared with another vote. Where those
    are too few, ``judged_by_content`` says that the tasks' content stands in.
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
    judged_by_content: bool = False
    drift: Drift | None = None
    flags: Sequence[Flag] = ()
    confusion: Confusion | None = None
    offset: float | None = None
    distance: float | None = None
    bias: float | None = None
    f1: Estimate | None = None
    ground_truth_f1: Estimate | None = None
    faults: Mapping[Fault, Estimate | None] | None = None


@dataclass(frozen=True)
class ConfusedPair:
    """``votes`` gave one of the classes for the other: ``share`` of the votes on either.

    ``stands_out`` says that this is clearly more than errors at random would give.
    """

    classes: tuple[str, str]
    votes: int
    share: float | None
    stands_out: bool = False


@dataclass(frozen=True)
class Confidence:
    """``histogram`` has ten equal bins from 0 to 1, over the answers with two or more votes."""

    histogram: Sequence[int]
    median: float | None
    uncertain: int


@dataclass(frozen=True)
class Tally:
    """The annotators who gave one answer."""

    answer: str
    annotators: Listing[str]


@dataclass(frozen=True)
class Piece:
    """A stretch of text, and the labels of the spans that end with it.

    A piece that ``opens`` a paragraph has its speaker's name there, or ``""``.
    """

    text: str
    standing: Standing | None = None
    labels: Sequence[str] = ()
    opens: str | None = None


@dataclass(frozen=True)
class Bar:
    """A stretch of time, as shares of the axis."""

    standing: Standing
    label: str
    start: float
    end: float


@dataclass(frozen=True)
class Outline:
    """A shape as an SVG path, and the point at which its label goes."""

    standing: Standing
    label: str
    path: str
    x: int
    y: int
    is_point: bool


@dataclass(frozen=True)
class Line:
    """A line of a sketch: the consensus, or one annotator's marks and how they differ from it."""

    name: str
    summary: str
    parts: Sequence[Piece | Bar | Outline]


@dataclass(frozen=True)
class Sketch:
    """The regions of the consensus on a task, and then each annotator's marks.

    ``caption`` says which part of the task is shown. ``frame`` is an image's width and height,
    and ``window`` the part of it that fills the frame. ``has_context`` is for spans in their text.
    """

    medium: Literal["text", "time", "image", "words"]
    lines: Listing[Line]
    caption: str
    frame: tuple[int, int] | None = None
    window: Window = WHOLE
    has_context: bool = False


@dataclass(frozen=True)
class Suggestion:
    """The label that a task's content speaks for, and the most ``similar`` tasks that got it."""

    label: str
    confidence: float | None
    similar: Sequence[TaskId] = ()


@dataclass(frozen=True, kw_only=True)
class Dispute:
    """An answer that not everybody gave, or that the task's content speaks against.

    ``item`` is the part of the task: an image's index under ``perItem``, or the ids of regions,
    which ``about`` then describes.
    """

    task: TaskId
    item: str | None
    label: str
    confidence: float | None
    status: str
    votes: Listing[Tally]
    majority: str | None = None
    reason: str | None = None
    about: str | None = None
    sketch: Sketch | None = None
    suggestion: Suggestion | None = None
