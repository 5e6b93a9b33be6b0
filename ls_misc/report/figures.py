"""The report as plain data. Its JSON is these classes, but for the fields marked ``PAGE_ONLY``."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ls_misc.decide.accuracy import ExpectedWrong
from ls_misc.decide.summary import Summary
from ls_misc.quality.figures import (
    Agreement,
    Annotator,
    Confidence,
    ConfusedPair,
    Dispute,
    Estimate,
    FlagKind,
    Listing,
    Measure,
    Unit,
)
from ls_misc.records.tasks import AnnotatorId, TaskId
from ls_misc.report.models.figures import ModelReport
from ls_misc.report.progress import Progress
from ls_misc.report.tasks.panels import Panel, Picture

PAGE_ONLY = {"page_only": True}


@dataclass(frozen=True)
class ClassCount:
    """How many answers or regions of the consensus have a class. The empty label is none at all."""

    label: str
    count: int
    share: float


@dataclass(frozen=True, kw_only=True)
class Acceptance:
    """What one person did with pre-labels. Of the wrong ones, they ``let_through`` this share."""

    id: AnnotatorId
    name: str
    accepted: int
    edited: int
    accept_rate: float | None
    edit_rate: float | None
    seconds_to_accept: float | None
    seconds_to_edit: float | None
    let_through: Estimate | None
    rubber_stamps: bool


@dataclass(frozen=True, kw_only=True)
class QuestionReport:
    """``annotators`` has everybody, flagged and busy ones first; the page shows ``listed``.

    ``titles`` has what annotators see for each class that is stored as something else.
    ``page_titles`` also has that for answers of several classes.
    Agreement leaves out ``not_measured`` of the votes, which may be due to a habit.

    Where the question ``is_checked_by_content``, that many ``suspects`` are among the ``disputed``.
    ``same_content`` has the groups of tasks with the same content and different labels.
    """

    name: str
    scale: str
    unit: Unit
    measure: Measure
    items: int
    votes: int
    statuses: Mapping[str, int]
    agreement: Agreement
    annotators: Sequence[Annotator]
    listed: int
    confused: Listing[ConfusedPair] | None
    confidence: Confidence
    disputed: Listing[Dispute]
    differs_from_majority: Listing[Dispute] | None
    distribution: Listing[ClassCount] | None
    titles: Mapping[str, str]
    expected_wrong: ExpectedWrong | None = None
    prelabels: Sequence[Acceptance] = ()
    not_measured: int = 0
    is_checked_by_content: bool = False
    suspects: int = 0
    same_content: Listing[Listing[Dispute]] = field(default_factory=lambda: Listing(0, []))
    page_titles: Mapping[str, str] = field(default_factory=dict, metadata=PAGE_ONLY)

    @property
    def agreed(self) -> float | None:
        """The figure by which the agreement is graded: F1 for marks, and otherwise alpha."""
        estimate = self.agreement.marks.f1 if self.agreement.marks else self.agreement.alpha
        return estimate.value if estimate else None


@dataclass(frozen=True)
class QuestionFlag:
    """A person's flag on one question. ``text`` follows the person's name in a sentence."""

    question: str
    kind: FlagKind
    text: str


@dataclass(frozen=True, kw_only=True)
class Person:
    """One annotator across the questions. ``per_day`` counts the days on which they worked.

    ``accuracy`` and ``f1`` are means over the questions that have them, weighted by the number of
    judged votes. ``scores`` has each question's accuracy or F1.
    """

    id: AnnotatorId
    name: str
    annotations: int
    per_day: float | None
    median_seconds: float | None
    last_active: str | None
    accuracy: float | None
    f1: float | None
    scores: Mapping[str, float]
    flags: Sequence[QuestionFlag]


@dataclass(frozen=True, kw_only=True)
class Group:
    """The tasks that have these ``values``. ``shares`` follow the result's ``classes``."""

    values: Sequence[str]
    tasks: int
    mean: Estimate | None
    shares: Sequence[Estimate | None]


@dataclass(frozen=True, kw_only=True)
class Contestant:
    """Ranks and ``rating`` hold within a ``league``: those whom a chain of comparisons links.

    The rating has no ``high`` for one who never lost, and no ``low`` for one who never won.
    """

    name: str
    league: int
    best_rank: int
    worst_rank: int
    comparisons: int
    win_rate: Estimate | None
    rating: Estimate | None


@dataclass(frozen=True)
class HeadToHead:
    """How often each of the first contestants (rows) beat each other (columns)."""

    win_rates: Sequence[Sequence[float | None]]
    comparisons: Sequence[Sequence[int]]


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """``contestants`` are by league, and then strongest first."""

    contestants: Sequence[Contestant]
    head_to_head: HeadToHead
    ties: int
    against_itself: int
    left_wins: Estimate | None
    left_wins_between_equals: Estimate | None


@dataclass(frozen=True, kw_only=True)
class Result:
    """One question's consensus ``by`` data fields: a ``ranking``, or else ``groups``.

    ``tasks`` counts the tasks used, and ``left_out`` those that have an answer but lack a field.
    """

    question: str
    by: Sequence[str]
    tasks: int
    left_out: int
    notes: Sequence[str]
    classes: Listing[str] = field(default_factory=lambda: Listing(0, []))
    groups: Listing[Group] = field(default_factory=lambda: Listing(0, []))
    ranking: Ranking | None = None


@dataclass(frozen=True)
class Finding:
    """Something that needs attention. ``section`` is where its question's figures show it.

    Its words and numbers change from run to run. It is the same finding while it has the same
    ``kind`` and ``question``, and for each of the ``annotators`` that it names.
    """

    level: Literal["act", "note"]
    title: str
    advice: str
    command: str | None = None
    question: str | None = None
    section: str | None = None
    kind: str = ""
    annotators: Sequence[AnnotatorId] = ()


@dataclass(frozen=True)
class DoubtfulTask:
    """A task, its least certain ``question``, and its confidence in that answer."""

    task: TaskId
    confidence: float
    question: str


@dataclass(frozen=True)
class Excerpt:
    """A span's offsets and ``text``, with some of the task's text ``before`` and ``after`` it."""

    start: int
    end: int
    before: str
    text: str
    after: str


@dataclass(frozen=True, kw_only=True)
class SuspectSpanRow:
    """A span that is likely ``missed``, ``stray`` or ``mislabelled``, as its ``kind`` says.

    ``score`` is the chance that the consensus is right. An anonymous report has no ``excerpt``.
    """

    task: TaskId
    url: str | None
    question: str
    kind: str
    excerpt: Excerpt | None
    given: str | None
    suggested: str | None
    score: float


@dataclass(frozen=True)
class TaskContent:
    """The start of a task's data fields as text, and where the task opens in Label Studio.

    ``panels`` are what the page shows of it, by question and item.
    """

    fields: Listing[tuple[str, str]]
    url: str | None
    panels: Mapping[tuple[str, str | None], Listing[Panel]] = field(
        default_factory=dict, metadata=PAGE_ONLY
    )

    @property
    def pictures(self) -> list[Picture]:
        return [one.picture for shown in self.panels.values() for one in shown.rows if one.picture]

    def shown(self, question: str, item: str | None) -> Listing[Panel]:
        """Return the panels of a row. A row on the whole task gets the least certain item's."""
        on_question = (panels for key, panels in self.panels.items() if key[0] == question)
        return self.panels.get((question, item)) or next(on_question, Listing(0, []))


@dataclass(frozen=True, kw_only=True)
class Report:
    """``tasks`` holds the content of each listed task, by its id as text.

    ``doubtful`` has the tasks of the review tab: those whose score is below ``max_confidence``.
    """

    title: str
    project: int | None
    created_at: str
    version: str
    attention: Sequence[Finding]
    results: Sequence[Result]
    summary: Summary
    progress: Progress
    people: Sequence[Person]
    max_confidence: float
    doubtful: Listing[DoubtfulTask]
    suspect_spans: Listing[SuspectSpanRow] = field(default_factory=lambda: Listing(0, []))
    questions: Sequence[QuestionReport]
    models: ModelReport
    tasks: Mapping[str, TaskContent]
    is_anonymous: bool = field(default=False, metadata=PAGE_ONLY)
