"""The votes as a table with a row for each, beside the consensus."""

import math
from collections.abc import Iterator
from datetime import datetime, timezone
from functools import cache
from typing import NamedTuple

import numpy as np

from ls_misc.decide.decision import SCORE_DECIMALS
from ls_misc.engine.data import BoolArray
from ls_misc.output.dataset import Columns
from ls_misc.output.selection import Selection
from ls_misc.polls.columns import Column
from ls_misc.polls.outcome import Outcome, Status
from ls_misc.questions.base import Question, compare_columns
from ls_misc.records.tasks import AnnotatorId, TaskId
from ls_misc.run import Run


class VoteRow(NamedTuple):
    """One vote. ``consensus`` and ``agrees`` are ``None`` where another answer hides it."""

    task: TaskId
    question: str
    item: int | None
    region: str | None
    annotator: AnnotatorId
    name: str | None
    answer: str
    consensus: str | None
    confidence: float
    status: Status
    agrees: bool | None
    time: str | None
    seconds: float | None


def vote_columns(run: Run, selection: Selection) -> Columns:
    """Return the people's votes on the selected items, also those that were set aside."""
    rows = [row for entry in selection for row in _rows(run, *entry)]
    return {name: [row[at] for row in rows] for at, name in enumerate(VoteRow._fields)}


def _rows(run: Run, question: Question, outcome: Outcome, kept: BoolArray) -> Iterator[VoteRow]:
    poll, show = outcome.cast, cache(question.show)
    is_wanted = kept[poll.items.codes] & ~poll.is_gold
    compared = np.flatnonzero(is_wanted & outcome.visible[poll.items.codes])
    consensus = Column.of(outcome.answers).take(poll.items.codes[compared])
    credit = compare_columns(question, outcome, poll.answers.take(compared), consensus).credit
    agrees = dict(zip(compared.tolist(), (credit == 1).tolist(), strict=True))
    confidence = outcome.confidence.round(SCORE_DECIMALS).tolist()
    items, people, answers = poll.items.codes.tolist(), poll.annotators.codes.tolist(), poll.votes()
    # A table says only when a vote was last saved.
    times, seconds = np.fmin(poll.cast_at, poll.saved_at).tolist(), poll.lead_time.tolist()
    for vote in np.flatnonzero(is_wanted).tolist():
        item, annotator = items[vote], poll.annotators.names[people[vote]]
        (task, part), agreed = poll.items.names[item], outcome.answers[item]
        where = dict(question.part_fields(part))
        yield VoteRow(
            task=task,
            question=question.name,
            item=where.pop("item", None),
            region=" ".join(where.values()) or None,
            annotator=annotator,
            name=run.names.get(annotator),
            answer=show(answers[vote]),
            consensus=None if agreed is None else show(agreed),
            confidence=confidence[item],
            status=outcome.status[item],
            agrees=agrees.get(vote),
            time=None if math.isnan(times[vote]) else _iso(times[vote]),
            seconds=None if math.isnan(seconds[vote]) else seconds[vote],
        )


def _iso(time: float) -> str:
    return datetime.fromtimestamp(time, timezone.utc).isoformat(timespec="seconds")
