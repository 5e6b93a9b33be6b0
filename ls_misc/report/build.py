"""Gather a decision's figures into a report."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from functools import partial

from ls_misc import __version__
from ls_misc.decide.decision import Decision
from ls_misc.decide.doubts import doubts
from ls_misc.decide.summary import Summary
from ls_misc.engine.aggregators.majority_vote import MajorityVote
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.quality.base import Quality
from ls_misc.quality.figures import Agreement, Listing
from ls_misc.quality.kinds import quality_of
from ls_misc.questions.base import Question
from ls_misc.records import Json
from ls_misc.records.tasks import AnnotatorId, TaskId
from ls_misc.report.attention import findings
from ls_misc.report.classes import distribution
from ls_misc.report.figures import DoubtfulTask, QuestionReport, Report
from ls_misc.report.grouping import Grouping
from ls_misc.report.habits import with_worth
from ls_misc.report.models.scoring import report_on_models
from ls_misc.report.models.text import model_findings
from ls_misc.report.people import people
from ls_misc.report.progress import Work
from ls_misc.report.results import results_by
from ls_misc.report.sketches import sketch
from ls_misc.report.tasks.content import contents_of, listed_rows
from ls_misc.report.titles import Titles, entitled, titles_in
from ls_misc.settings import DOUBTFUL, Job

logger = logging.getLogger(__name__)

# The questions share these rows between them, which keeps the page quick for any project.
_TASK_ROWS, _ANNOTATOR_ROWS, _FEWEST_ROWS = 500, 200, 20


def no_data(tasks: Collection[TaskId]) -> Mapping[TaskId, Json]:
    return {}


@dataclass(frozen=True)
class Origin:
    """Where the votes came from.

    Attributes
    ----------
    names
        What to call annotators. Anybody else goes by their id.
    other_names
        What else they go by, which a report without names must not hold either.
    task_data
        Given some task ids, the data to show of those that it knows.
    task_url
        The address at which a task opens, with ``{}`` for its id.
    max_confidence, min_votes
        A task is in doubt if its answers with this many votes are less sure than this.
    grouping
        The data fields by which to give results.
    work
        A project's annotations and overlaps. Without it, the votes tell what was done.
    label_config
        The XML that says what each field of the data is. Without it, their values tell.
    is_brief
        Whether to list only a few disputed tasks, which take longer than all the figures.
    """

    title: str
    names: Mapping[AnnotatorId, str] = field(default_factory=dict)
    task_data: Callable[[Collection[TaskId]], Mapping[TaskId, Json]] = no_data
    task_url: str | None = None
    project: int | None = None
    max_confidence: float = DOUBTFUL
    min_votes: int = Job.min_votes
    grouping: Grouping | None = None
    work: Work | None = None
    label_config: str = ""
    is_brief: bool = False
    other_names: Mapping[AnnotatorId, Collection[str]] = field(default_factory=dict)

    def names_in(self, poll: Poll) -> list[str]:
        return [self.names.get(key) or _default_name(key) for key in poll.annotators.names]


def build_report(decision: Decision, method: str, origin: Origin) -> Report:
    results = results_by(origin.grouping, decision) if origin.grouping else []
    titles = titles_in(decision, origin.task_data)
    measured = [
        _question(question, outcome, origin, titles, len(decision.outcomes))
        for question, outcome in decision
    ]
    unsure = doubts(decision, origin.min_votes, origin.max_confidence)
    doubtful = Listing(len(unsure), [DoubtfulTask(*doubt) for doubt in unsure[:_TASK_ROWS]])
    models = report_on_models(decision.by_people, origin.names_in, titles)
    ids = dict.fromkeys(row.task for row in listed_rows([q for q, _ in measured], doubtful, models))
    data = origin.task_data(ids) if ids else {}
    questions = [_illustrated(question, quality, data) for question, quality in measured]
    asked = {question.name: question for question in decision.polls.questions}
    qualities = {question.name: quality for question, quality in measured}
    rows = listed_rows(questions, doubtful, models)
    summary = Summary.of(decision, method)
    work, now = origin.work or Work.behind(decision.polls), datetime.now(timezone.utc)
    attention = findings(questions, summary, origin.project, len(unsure), origin.max_confidence)
    return Report(
        title=origin.title,
        project=origin.project,
        created_at=now.isoformat(timespec="seconds"),
        version=__version__,
        attention=[*attention, *model_findings(models)],
        results=results,
        summary=summary,
        progress=work.progress(now.timestamp()),
        people=people(questions, work),
        max_confidence=origin.max_confidence,
        doubtful=doubtful,
        questions=questions,
        models=models,
        tasks=contents_of(rows, data, asked, qualities, origin.label_config, origin.task_url),
    )


def _question(
    question: Question,
    outcome: Outcome,
    origin: Origin,
    titles: Mapping[str, Titles],
    n_questions: int,
) -> tuple[QuestionReport, Quality]:
    logger.info("Measuring agreement and annotators on %s", question.name)
    poll, own = outcome.poll, outcome.poll.without_gold()
    names = origin.names_in(poll)
    quality = entitled(quality_of(question, outcome, names), question, titles)
    n_tasks = _FEWEST_ROWS if origin.is_brief else max(_TASK_ROWS // n_questions, _FEWEST_ROWS)
    listed = min(max(_ANNOTATOR_ROWS // n_questions, _FEWEST_ROWS), len(own.annotators.names))
    majority = partial(question.decide, poll, Fitter(MajorityVote()))
    figures = QuestionReport(
        name=question.name,
        scale=quality.scale,
        unit=quality.unit,
        measure=quality.measure,
        items=len(poll.items.names),
        votes=len(own),
        statuses=dict(Counter(outcome.status).most_common()),
        agreement=quality.agreement() if own is poll else _among_people(question, own, origin),
        annotators=quality.ranked(listed),
        listed=listed,
        confused=quality.confused(),
        confidence=quality.confidence(),
        disputed=quality.disputed(n_tasks),
        differs_from_majority=quality.differing(majority, n_tasks),
        distribution=distribution(question, outcome),
        titles=titles[question.name],
    )

    def measure(some: Poll) -> Quality:
        return entitled(_by_majority(question, some, origin), question, titles)

    return with_worth(figures, question, quality, origin.names_in, measure, n_tasks)


def _by_majority(question: Question, poll: Poll, origin: Origin) -> Quality:
    return quality_of(
        question, question.decide(poll, Fitter(MajorityVote())), origin.names_in(poll)
    )


def _among_people(question: Question, own: Poll, origin: Origin) -> Agreement:
    quality = _by_majority(question, own, origin)
    # Without the truth, the flags need not be those that the report shows.
    return replace(quality.agreement(), alpha_without_flagged=None)


def _illustrated(
    question: QuestionReport, quality: Quality, data: Mapping[TaskId, Json]
) -> QuestionReport:
    rows = [
        replace(row, sketch=sketch(scene, data.get(row.task, {})))
        if (scene := quality.scene(row))
        else row
        for row in question.disputed.rows
    ]
    return replace(question, disputed=Listing(question.disputed.total, rows))


def _default_name(key: AnnotatorId) -> str:
    """A bare number would read as a count at the start of a sentence."""
    return f"Annotator {key}" if str(key).isdecimal() else str(key)
