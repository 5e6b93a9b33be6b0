"""Turn tasks into a poll for each question."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from ls_misc.collect.annotations import NOBODY, AnnotationTable, tabulate
from ls_misc.collect.chosen_models import check_not_ours
from ls_misc.collect.eligibility import eligible, latest
from ls_misc.collect.gathered import Gathered
from ls_misc.collect.ledger import Ledger
from ls_misc.collect.lost_votes import LostVote
from ls_misc.collect.model_polls import model_polls
from ls_misc.collect.polls import Polls
from ls_misc.collect.readings import Readings
from ls_misc.collect.reviews import Reviewers, has_cleared
from ls_misc.collect.rows.polls import add_rows
from ls_misc.collect.rows.sorting import SortedRows
from ls_misc.collect.scope import choose_annotators, choose_questions
from ls_misc.collect.tabulation import Tabulation
from ls_misc.collect.too_large import noting_too_many_controls, unfold_within_limits
from ls_misc.engine.data import BoolArray, IntArray
from ls_misc.engine.project_wide import project_wide, require
from ls_misc.polls.columns import Column
from ls_misc.polls.poll import Answer, Poll
from ls_misc.questions.base import Question
from ls_misc.questions.config.label_config import LabelConfig
from ls_misc.records.project_record import ProjectRecord
from ls_misc.records.tasks import Task, TaskId
from ls_misc.settings import Rules
from ls_misc.wording import listing, plural


def collect(
    tasks: Iterable[Task],
    config: LabelConfig,
    rules: Rules,
    *,
    ordinal: bool = False,
    kept: Tabulation | None = None,
    records: Mapping[int, ProjectRecord] | None = None,
    rows: SortedRows | None = None,
) -> Polls:
    """Gather the votes, in one pass over the tasks.

    ``ordinal`` takes every single choice for a scale, as the ordinal methods need. Raises
    ``InputError``, before it reads a task, if the config and the rules leave nothing to aggregate.
    ``kept`` is a cache from the last call, with which unchanged tasks are not read again.
    ``records`` are those of the projects that the annotations are in, with 0 for the tasks' own.
    ``rows`` are more votes on these tasks, from tables.
    """
    check_not_ours(rules.with_models)
    too_large: dict[TaskId, str] = {}
    if config.unfold:  # The tasks tell how many questions there are, so all are read first.
        tasks, kept = list(tasks), None
        config, too_large = unfold_within_limits(config, tasks, rules.questions)
        whole = project_wide("config", config)
        require(set(config.controls) <= set(whole.controls), "a Repeater has grown")
        config = whole
    elif config.inferred:
        tasks = noting_too_many_controls(tasks, too_large)
    ledger = Ledger()
    questions = choose_questions(config, rules, ledger, ordinal=ordinal)
    readings = Readings(questions, config, has_gold=bool(rules.gold))
    reviewers = Reviewers(rules, records or {})
    if kept:
        table, readings = kept.of(tasks, readings, reviewers, ledger)
    else:
        table = tabulate(tasks, readings, reviewers, ledger)
    if rows:
        table = _with_annotators(table, rows, ledger)
    choose_annotators(table.annotators, reviewers.unverified, "--reviewer", ledger)
    table = eligible(table, readings, rules, ledger)
    if too_large:  # Their reviews stay, so that a sync keeps the notes of those.
        is_kept = np.array([task not in too_large for task in table.tasks])
        table = replace(table, rows=table.rows[is_kept[table.rows["task"]]])
    _report_faults(table, readings, ledger)
    votes = Gathered(
        {q.name: _poll(q, table, readings, config, ledger) for q in questions},
        {q.name: _lost_votes(q, table, readings) for q in questions},
        *model_polls(questions, table, readings),
        partial(_n_annotations, table),
    )
    if rows:
        votes = add_rows(votes, rows, questions, ledger)
    models = [version for version in rules.with_models if not (rows and rows.has_model(version))]
    models += rows.versions if rows else ()
    polls = votes.count(questions, models, ledger, readings.forms, table.reviews)
    shown = (q for q in polls.questions if not (q.parents or q.name in config.entries))
    edited = table.rows[(table.rows["editor"] != NOBODY) & ~table.rows["ground_truth"]]
    return replace(
        polls,
        too_large=too_large,
        edited=[
            (table.annotators[who], table.tasks[task])
            for who, task in edited[["annotator", "task"]].tolist()
        ],
        may_be_empty={q.name for q in config.questions if q.read(()) == ()},
        always_shown={question.name for question in shown},
    )


def _with_annotators(table: AnnotationTable, rows: SortedRows, ledger: Ledger) -> AnnotationTable:
    """Add the rows' annotators to the table, for the rules to name, and count their work."""
    n_annotators = rows.n_annotators()
    annotated = {table.tasks[at] for at in np.unique(table.rows["task"]).tolist()}
    ledger.unlabelled_tasks -= len(n_annotators.keys() - annotated)
    ledger.annotations += n_annotators.total()
    names = filter(None, rows.people.annotators.names)
    return replace(table, annotators=list(dict.fromkeys([*table.annotators, *names])))


def _n_annotations(table: AnnotationTable) -> dict[TaskId, int]:
    return dict(zip(table.tasks, np.bincount(table.rows["task"]).tolist(), strict=False))


def _poll(
    question: Question,
    table: AnnotationTable,
    readings: Readings,
    config: LabelConfig,
    ledger: Ledger,
) -> Poll | None:
    rows = table.rows
    voted, indices, answers = readings.votes(question.name, rows["reading"])
    if table.reviews and not _is_only_question(question, config):
        cast = np.flatnonzero(~_passed_over(question, table, voted, indices, answers))
        if not question.drawn_by and any(answers.take(cast).compact().names):
            ledger.leave_out("question that a reviewer passed over", len(voted) - len(cast))
        voted, indices, answers = voted[cast], indices[cast], answers.take(cast)
    if not len(voted):
        return None
    items = table.items_at(rows["task"][voted], indices if question.per_item else None)
    cast_at = np.where(rows["created_at"] > 0, rows["created_at"], rows["updated_at"])[voted]
    is_ground_truth = rows["ground_truth"][voted]
    is_ground_truth[is_ground_truth] = latest(
        rows[voted[is_ground_truth]], items.codes[is_ground_truth]
    )
    who, prelabels = Column(table.annotators, rows["annotator"][voted]), rows["prelabel"][voted]
    prelabel, accepted, edited = table.prelabels.on_question(question, prelabels, indices, who)
    return Poll.build(
        items,
        who,
        answers,
        is_ground_truth=is_ground_truth,
        lead_time=rows["lead_time"][voted],
        cast_at=np.where(cast_at > 0, cast_at, np.nan),
        saved_at=np.where(rows["updated_at"] > 0, rows["updated_at"], np.nan)[voted],
        prelabel=prelabel,
        accepted=accepted,
        edited=edited,
        duplicated=rows["duplicate"][voted],
        offered=readings.offered.get(question.name),
        in_order=table.in_order,
    )


def _is_only_question(question: Question, config: LabelConfig) -> bool:
    asked = [q.name for q in config.asked if not q.drawn_by]
    return asked == [question.name] and not question.per_item


def _passed_over(
    question: Question,
    table: AnnotationTable,
    voted: IntArray,
    indices: IntArray,
    answers: Column[Answer],
) -> BoolArray:
    """Which votes are empty only because a reviewer did not touch the question."""
    found: BoolArray = table.rows["review"][voted] & answers.holds([()])
    for at in np.flatnonzero(found).tolist():
        row, index = table.rows[voted[at]], int(indices[at]) if question.per_item else None
        reviews = (r for r in table.reviews[table.tasks[row["task"]]] if r.annotation == row["id"])
        found[at] = not any(has_cleared(review, question, index) for review in reviews)
    return found


def _lost_votes(question: Question, table: AnnotationTable, readings: Readings) -> list[LostVote]:
    if not (unknown := readings.unknown_labels.get(question.name)):
        return []
    # A review that a later one has replaced is no longer the ground truth.
    rows, settling = table.rows.copy(), table.rows[table.rows["ground_truth"]]
    rows["ground_truth"][table.rows["ground_truth"]] = latest(settling, settling["task"])
    rows = rows[np.isin(rows["reading"], list(unknown))]
    columns = ["task", "annotator", "reading", "ground_truth", "created_at", "updated_at"]
    return [
        LostVote(table.tasks[task], table.annotators[annotator], unknown[reading], settles, *times)
        for task, annotator, reading, settles, *times in rows[columns].tolist()
    ]


def _report_faults(table: AnnotationTable, readings: Readings, ledger: Ledger) -> None:
    """Add to the ledger the answers, in annotations that vote, that could not be counted."""
    cast = np.bincount(table.rows["reading"], minlength=len(readings))
    ledger.leave_out("no answer", int(cast[readings.blank].sum()))
    controls = set()
    for fault, numbers in readings.faults.items():
        if count := int(cast[numbers].sum()):
            ledger.leave_out(fault.reason, count)
            if fault.is_unknown_control:
                controls.add(fault.question)
    if guessed := table.prelabels.n_guessed(table.rows["prelabel"]):
        ledger.warn(
            f"The predictions that {plural(guessed, 'annotation')} began as are missing, so the "
            "answer that most gave was taken for the pre-label. An export lacks them unless their "
            "model is selected in the project's settings. Read the project itself with --project.",
            names_people=False,
        )
    if controls:
        ledger.warn(
            f"Annotations answer {listing(map(repr, sorted(controls)))}, which the labeling config "
            "does not have. If a control was renamed, its earlier votes need the old name."
        )
