"""Turn tasks into a poll for each question."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ls_misc.polls.poll import Column, Item, Poll
from ls_misc.questions.base import Question
from ls_misc.questions.config.parse import LabelConfig
from ls_misc.questions.form import Form
from ls_misc.records.tasks import Task, TaskId
from ls_misc.settings import Rules
from ls_misc.tally.answers import UNKNOWN_CONTROL, Ballots
from ls_misc.tally.eligibility import Roll, call_roll
from ls_misc.tally.ledger import Ledger
from ls_misc.tally.scope import choose_questions
from ls_misc.wording import listing


@dataclass(frozen=True)
class Polls:
    """Questions and their polls. A question that nobody has answered has no poll.

    ``forms`` has the questions as each task asks them, where conditions depend on that.
    """

    questions: Sequence[Question]
    by_question: Mapping[str, Poll]
    ledger: Ledger
    forms: Mapping[TaskId, Form] = field(default_factory=dict)


def collect(
    tasks: Iterable[Task], config: LabelConfig, rules: Rules, *, ordinal: bool = False
) -> Polls:
    """Gather the votes, in one pass over the tasks.

    ``ordinal`` takes every single choice for a scale, as the ordinal methods need. Raises
    ``InputError``, before it reads a task, if the config and the rules leave nothing to aggregate.
    """
    ledger = Ledger(not_aggregated=dict(config.not_aggregated))
    questions = choose_questions(config, rules, ledger, ordinal=ordinal)
    ballots = Ballots(questions, config)
    roll = call_roll(tasks, ballots, rules, ledger)
    polls = {q.name: poll for q in questions if (poll := _poll(q, roll, ballots))}
    _report_faults(roll, ballots, ledger)
    voters = {name for poll in polls.values() for name in poll.annotators.names}
    ledger.votes, ledger.annotators = sum(map(len, polls.values())), len(voters)
    if len(voters) == 1:
        ledger.warnings.append(
            f"Every vote is by annotator {listing(voters)}, so there is nothing to compare. If "
            "several people share that login, or the annotations were imported without "
            "completed_by, give each person a user of their own."
        )
    return Polls(questions, polls, ledger, ballots.forms)


def _poll(question: Question, roll: Roll, ballots: Ballots) -> Poll | None:
    rows = roll.rows
    voted, indices, answers = ballots.votes(question.name, rows["ballot"])
    if not len(voted):
        return None
    width = int(indices.max()) + 1
    cells = rows["task"][voted].astype(np.int64) * width + indices
    cells, item_codes = np.unique(cells, return_inverse=True)
    items = [
        Item(roll.tasks[cell // width], cell % width if question.per_item else None)
        for cell in cells.tolist()
    ]
    cast_at = np.where(rows["created_at"] > 0, rows["created_at"], rows["updated_at"])[voted]
    return Poll.build(
        Column(items, item_codes),
        Column(roll.annotators, rows["annotator"][voted]),
        answers,
        is_gold=rows["gold"][voted],
        lead_time=rows["lead_time"][voted],
        cast_at=np.where(cast_at > 0, cast_at, np.nan),
        offered=ballots.offered.get(question.name),
    )


def _report_faults(roll: Roll, ballots: Ballots, ledger: Ledger) -> None:
    """Account for the answers, in annotations that vote, that could not be counted."""
    cast = np.bincount(roll.rows["ballot"], minlength=len(ballots))
    ledger.leave_out("no answer", int(cast[ballots.blank].sum()))
    labels: dict[str, set[str]] = defaultdict(set)
    controls = set()
    for fault, numbers in ballots.faults.items():
        if count := int(cast[numbers].sum()):
            ledger.leave_out(fault.reason, count)
            if fault.labels:
                labels[fault.question].update(fault.labels)
            if fault.reason == UNKNOWN_CONTROL:
                controls.add(fault.question)
    for question, names in sorted(labels.items()):
        ledger.warnings.append(
            f"Question {question!r} does not offer {listing(map(repr, sorted(names)))}, so those "
            "votes are left out. If an option was renamed, give it its old name as alias."
        )
    if controls:
        ledger.warnings.append(
            f"Annotations answer {listing(map(repr, sorted(controls)))}, which the labeling config "
            "does not have. If a control was renamed, its earlier votes need the old name."
        )
