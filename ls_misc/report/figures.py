"""The report as plain data. Its JSON form is these classes, field for field."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ls_misc.quality.figures import (
    Agreement,
    Annotator,
    Confidence,
    ConfusedPair,
    Dispute,
    Listing,
    Measure,
    Unit,
)
from ls_misc.records.tasks import TaskId
from ls_misc.tally.summary import Summary


@dataclass(frozen=True, kw_only=True)
class QuestionReport:
    """``annotators`` has everybody, flagged and busy ones first; the page shows ``listed``."""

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


@dataclass(frozen=True)
class Finding:
    """Something that needs attention. ``section`` is where its question's figures show it."""

    level: Literal["act", "note"]
    title: str
    advice: str
    command: str | None = None
    question: str | None = None
    section: str | None = None


@dataclass(frozen=True)
class DoubtfulTask:
    """A task's score, which is its confidence in this ``question``."""

    task: TaskId
    confidence: float
    question: str


@dataclass(frozen=True)
class TaskContent:
    """The start of a task's data fields as text, and where the task opens in Label Studio."""

    fields: Listing[tuple[str, str]]
    url: str | None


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
    summary: Summary
    max_confidence: float
    doubtful: Listing[DoubtfulTask]
    questions: Sequence[QuestionReport]
    tasks: Mapping[str, TaskContent]
