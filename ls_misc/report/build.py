"""Gather a decision's figures into a report."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timezone

from ls_misc import __version__
from ls_misc.records import Json
from ls_misc.records.tasks import AnnotatorId, TaskId
from ls_misc.report import disputes
from ls_misc.report.agreement import agreement, confused_pairs
from ls_misc.report.annotators import annotators, ranked
from ls_misc.report.attention import findings
from ls_misc.report.figures import Listing, QuestionReport, Report, TaskContent
from ls_misc.report.subject import Subject
from ls_misc.tally.decide import Decision
from ls_misc.tally.summary import Summary
from ls_misc.wording import shortened

logger = logging.getLogger(__name__)

# The questions share these rows between them, which keeps the page quick for any project.
_TASK_ROWS, _ANNOTATOR_ROWS, _FEWEST_ROWS = 500, 200, 20
_FIELDS_SHOWN, _LONGEST_FIELD = 4, 400


@dataclass(frozen=True)
class Origin:
    """Where the votes came from.

    Attributes
    ----------
    names
        What to call annotators. Anybody else goes by their id.
    task_data
        Given some task ids, the data to show of those that it knows. It is called once.
    task_url
        The address at which a task opens, with ``{}`` for its id.
    """

    title: str
    names: Mapping[AnnotatorId, str] = field(default_factory=dict)
    task_data: Callable[[Collection[TaskId]], Mapping[TaskId, Json]] = lambda ids: {}
    task_url: str | None = None
    project: int | None = None


def build_report(decision: Decision, method: str, origin: Origin) -> Report:
    questions = [
        _question(Subject(question, outcome, origin.names), len(decision.outcomes))
        for question, outcome in decision
    ]
    summary = Summary.of(decision, method)
    return Report(
        title=origin.title,
        project=origin.project,
        created_at=datetime.now(timezone.utc).isoformat(timespec="seconds"),
        version=__version__,
        attention=findings(questions, summary, origin.project),
        summary=summary,
        questions=questions,
        tasks=_contents(questions, origin),
    )


def _question(subject: Subject, n_questions: int) -> QuestionReport:
    logger.info("Measuring agreement and annotators on %s", subject.question.name)
    n_tasks = max(_TASK_ROWS // n_questions, _FEWEST_ROWS)
    listed = min(max(_ANNOTATOR_ROWS // n_questions, _FEWEST_ROWS), len(subject.names))
    everybody = annotators(subject)
    return QuestionReport(
        name=subject.question.name,
        scale=subject.scale,
        unit="item" if subject.question.per_item else "task",
        items=subject.answers.n_tasks,
        votes=len(subject.poll),
        statuses=dict(Counter(subject.outcome.status).most_common()),
        agreement=agreement(subject, everybody),
        annotators=ranked(subject, everybody, listed),
        listed=listed,
        confused=confused_pairs(subject),
        confidence=disputes.confidence(subject),
        disputed=disputes.disputed(subject, n_tasks),
        differs_from_majority=disputes.differing(subject, everybody, n_tasks),
    )


def _contents(questions: list[QuestionReport], origin: Origin) -> dict[str, TaskContent]:
    ids = dict.fromkeys(
        row.task
        for question in questions
        for listing in (question.disputed, question.differs_from_majority)
        if listing
        for row in listing.rows
    )
    data = origin.task_data(ids) if ids else {}
    url = origin.task_url
    return {
        str(task): TaskContent(_fields(data.get(task, {})), url and url.replace("{}", str(task)))
        for task in ids
    }


def _fields(data: Json) -> Listing[tuple[str, str]]:
    filled = [(name, value) for name, value in data.items() if value not in (None, "")]
    return Listing(len(filled), [(name, _text(value)) for name, value in filled[:_FIELDS_SHOWN]])


def _text(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return shortened(text, _LONGEST_FIELD)
