"""Gather a run's figures into a report."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timezone
from itertools import chain

from ls_misc import __version__
from ls_misc.decide.accuracy import ExpectedWrong
from ls_misc.decide.doubts import doubts, limit_for
from ls_misc.decide.summary import Summary
from ls_misc.polls.content import Content
from ls_misc.polls.outcome import Outcome
from ls_misc.progress import step
from ls_misc.quality.base import Quality
from ls_misc.quality.figures import Listing
from ls_misc.quality.names import Names
from ls_misc.quality.stand_ins import StandIns
from ls_misc.questions.base import Question
from ls_misc.records import Json
from ls_misc.records.tasks import TaskId
from ls_misc.report.anonymous import anonymous_summary, public_class_names
from ls_misc.report.attention import findings
from ls_misc.report.classes import distribution
from ls_misc.report.figures import DoubtfulTask, QuestionReport, Report, TaskContent
from ls_misc.report.grouping import Grouping
from ls_misc.report.guideline import guideline_changes, with_changes, with_keepers
from ls_misc.report.habits import acceptance_rates
from ls_misc.report.measures import Measures
from ls_misc.report.models.scoring import report_on_models
from ls_misc.report.models.text import model_findings
from ls_misc.report.people import people
from ls_misc.report.progress import Work
from ls_misc.report.results import results_by
from ls_misc.report.sketches import sketch
from ls_misc.report.suspect_spans import list_suspect_spans, suspect_span_findings
from ls_misc.report.tasks.content import contents_of, listed_rows, texts_of
from ls_misc.report.titles import TaskData, class_names
from ls_misc.run import ProjectRun, Run

logger = logging.getLogger(__name__)

# The most rows that all questions together list, which keeps the page quick for any project.
_TASK_ROWS, _ANNOTATOR_ROWS, _GROUP_ROWS, _FEWEST_ROWS = 500, 200, 100, 20


@step("Making the report")
def build_report(
    run: Run,
    *,
    stand_ins: StandIns | None = None,
    grouping: Grouping | None = None,
    task_data: TaskData | None = None,
    is_brief: bool = False,
) -> Report:
    """Measure a run's decision.

    Parameters
    ----------
    stand_ins
        With these, the report is anonymous.
    grouping
        The data fields by which to give results.
    task_data
        Given some task ids, returns the data to show of them, in place of the run's own.
    is_brief
        Whether to list only a few disputed tasks and no similar ones, which take most of the time.
    """
    decision, task_data = run.decision, task_data or run.data_of
    names = _names(run, stand_ins, task_data)
    results = results_by(grouping, decision, names) if grouping else []
    n_questions = len(decision.outcomes)
    n_tasks = _FEWEST_ROWS if is_brief else _rows_per_question(_TASK_ROWS, n_questions)
    n_annotators = _rows_per_question(_ANNOTATOR_ROWS, n_questions)
    content = {} if is_brief else decision.polls.content
    limits = n_tasks, n_annotators
    measured = [
        _question(question, outcome, decision.method, content.get(question.name), names, *limits)
        for question, outcome in decision
    ]
    changes = {
        q.name: list(guideline_changes(q, one, decision.polls, names)) for q, one in decision
    }
    measured = [(with_keepers(one, changes[one.name]), quality) for one, quality in measured]
    questions = [question for question, _ in measured]
    default_limit = limit_for(decision)
    limit = run.max_confidence or default_limit
    unsure = doubts(decision, limit)
    least_sure = [
        DoubtfulTask(names.task(task), score, question)
        for task, score, question in unsure[:_TASK_ROWS]
    ]
    doubtful = Listing(len(unsure), least_sure)
    models = report_on_models(decision.by_people, names)
    ids = dict.fromkeys(row.task for row in listed_rows(questions, doubtful, models))
    if names.is_anonymous:
        summary = anonymous_summary(decision, names)
        tasks = {str(task): TaskContent(Listing(0, []), run.url_of(task)) for task in ids}
    else:
        summary = Summary.of(decision)
        data = {**texts_of(ids, content.values()), **task_data(ids)} if ids else {}
        questions = [_with_sketches(question, quality, data) for question, quality in measured]
        asked = {question.name: question for question in decision.polls.questions}
        qualities = {question.name: quality for question, quality in measured}
        rows = listed_rows(questions, doubtful, models)
        tasks = contents_of(rows, data, asked, qualities, run.label_config, run.url_of)
    if isinstance(run, ProjectRun):
        project = run.project.id
        work = Work.in_project(run.tasks, decision.polls, skips_finish=run.project.skips_finish)
    else:
        project, work = None, Work.from_polls(decision.polls)
    now = datetime.now(timezone.utc)
    changed_at = decision.polls.guideline_changed_at
    attention = findings(
        questions, summary, names, project, len(unsure), limit, default_limit, changed_at
    )
    attention = with_changes(attention, changes)
    suspect_spans = list_suspect_spans(run, names, _TASK_ROWS)
    return Report(
        title=names.project(run.title, project),
        project=project,
        created_at=now.isoformat(timespec="seconds"),
        version=__version__,
        attention=[*attention, *suspect_span_findings(suspect_spans), *model_findings(models)],
        results=results,
        summary=summary,
        progress=work.progress(now.timestamp()),
        people=people(questions, work, names),
        max_confidence=limit,
        doubtful=doubtful,
        suspect_spans=suspect_spans,
        questions=questions,
        models=models,
        tasks=tasks,
        is_anonymous=names.is_anonymous,
    )


def _names(run: Run, stand_ins: StandIns | None, task_data: TaskData) -> Names:
    """Return what the report calls people, and every question's classes and answers."""
    decision = run.decision
    if stand_ins:
        has_config = bool(run.label_config)
        classes = public_class_names(decision, stand_ins, task_data, has_config=has_config)
    else:
        classes = class_names(decision, task_data)
    for question, outcome in decision:
        classes[question.name].add(question, chain(outcome.cast.answers.names, outcome.answers))
    return Names(run.names, stand_ins, classes)


def _rows_per_question(n_rows: int, n_questions: int) -> int:
    return max(n_rows // max(n_questions, 1), _FEWEST_ROWS)


def _question(
    question: Question,
    outcome: Outcome,
    method: str,
    content: Content | None,
    names: Names,
    n_tasks: int,
    n_annotators: int,
) -> tuple[QuestionReport, Quality]:
    """Measure one question, and list at most this many of its tasks and annotators in full."""
    logger.info("Measuring agreement and annotators on %s", question.name)
    measures, classes = Measures(question, outcome, names), names.classes_of(question.name)
    quality, effect = measures.counted, outcome.content_effect
    annotators, listed = measures.annotators(n_annotators)
    figures = QuestionReport(
        name=question.name,
        scale=quality.scale,
        unit=quality.unit,
        measure=quality.measure,
        items=len(outcome.poll.items.names),
        votes=int(outcome.cast.people_per_item.sum()),
        statuses=dict(Counter(outcome.status).most_common()),
        agreement=measures.agreement,
        annotators=annotators,
        listed=listed,
        confused=measures.confused(),
        confidence=quality.confidence(),
        disputed=measures.shown.disputed(n_tasks, content),
        differs_from_majority=measures.differing(n_tasks),
        distribution=distribution(question, outcome, classes),
        expected_wrong=ExpectedWrong.of([(question, outcome)], method),
        titles=classes.option_titles,
        page_titles=classes.by_label,
        prelabels=acceptance_rates(outcome.habits, names),
        not_measured=measures.n_not_measured,
        is_checked_by_content=bool(effect and effect.why_not is None),
        suspects=len(measures.shown.suggested),
        same_content=measures.shown.same_content(min(n_tasks, _GROUP_ROWS)),
    )
    return figures, measures.shown


def _with_sketches(
    question: QuestionReport, quality: Quality, data: Mapping[TaskId, Json]
) -> QuestionReport:
    rows = [
        replace(row, sketch=sketch(scene, data.get(row.task, {})))
        if (scene := quality.scene(row))
        else row
        for row in question.disputed.rows
    ]
    return replace(question, disputed=Listing(question.disputed.total, rows))
