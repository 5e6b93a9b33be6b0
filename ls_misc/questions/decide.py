"""Decide every question, and give the answers as rows or as predictions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ls_misc import signature
from ls_misc.engine.data import NO_GOLD
from ls_misc.polls.fitter import Fit, Fitter
from ls_misc.polls.outcome import Outcome, Status
from ls_misc.polls.poll import TaskId
from ls_misc.questions.base import Question
from ls_misc.questions.collect import Collection
from ls_misc.records import Json


class Row(NamedTuple):
    """The consensus on one question of one task. ``item`` is the index under ``perItem``."""

    task: TaskId
    question: str
    label: str
    confidence: float
    votes: int
    status: Status
    item: Any = None


class Proposal(NamedTuple):
    """The prediction that a task should have. Its score is that of its least certain answer."""

    result: Sequence[Json]
    score: float


@dataclass(frozen=True)
class Decision:
    """The outcome of every question that has a vote, by question name."""

    collection: Collection
    outcomes: Mapping[str, Outcome]

    def __iter__(self) -> Iterator[tuple[Question, Outcome]]:
        for question in self.collection.questions:
            if question.name in self.outcomes:
                yield question, self.outcomes[question.name]

    @property
    def fits(self) -> list[Fit]:
        return [fit for outcome in self.outcomes.values() for fit in outcome.fits]

    def rows(self) -> Iterator[Row]:
        """A row for every item with a vote, question by question."""
        for question, outcome in self:
            for item, answer, confidence, votes, status in _entries(outcome):
                label = "" if answer is None else question.show(answer)
                yield Row(item.task, question.name, label, confidence, votes, status, item.part)

    def proposals(self, min_votes: int) -> dict[TaskId, Proposal]:
        """A prediction for each task, of its answers that have enough votes or ground truth."""
        results: dict[TaskId, list[Json]] = defaultdict(list)
        scores: dict[TaskId, float] = {}
        for question, outcome in self:
            head = {
                "from_name": question.name,
                "to_name": question.to_name,
                "type": question.result_type,
            }
            for item, answer, confidence, votes, status in _entries(outcome):
                if status == "hidden" or (votes < min_votes and status != "ground-truth"):
                    continue
                scores[item.task] = min(confidence, scores.get(item.task, 1.0))
                if (value := question.write(answer)) is not None:
                    where = {} if item.part is None else {"item_index": item.part}
                    results[item.task].append({**head, "value": value, **where})
        return {
            task: Proposal(signature.sign(results[task]), round(score, 4))
            for task, score in scores.items()
        }


def _entries(outcome: Outcome) -> Iterator[tuple[Any, ...]]:
    return zip(
        outcome.poll.items.names,
        outcome.answers,
        outcome.confidence.tolist(),
        outcome.poll.votes_per_item.tolist(),
        outcome.status,
        strict=True,
    )


def decide(collection: Collection, fitter: Fitter) -> Decision:
    outcomes = {
        question.name: _settle(question.decide(collection.polls[question.name], fitter))
        for question in collection.questions
        if question.name in collection.polls
    }
    return Decision(collection, outcomes)


def _settle(outcome: Outcome) -> Outcome:
    """Let ground truth win on its own item, whatever the method made of it."""
    poll = outcome.poll
    known = poll.gold != NO_GOLD
    answers = list(outcome.answers)
    for index in np.flatnonzero(known).tolist():
        answers[index] = poll.answers.names[poll.gold[index]]
    return replace(outcome, answers=answers, confidence=np.where(known, 1.0, outcome.confidence))
