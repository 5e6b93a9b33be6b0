"""Decide every question, and give the answers as rows or as predictions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, repeat
from typing import Any, NamedTuple

import numpy as np

from ls_misc.engine.data import NO_GOLD
from ls_misc.polls.fitter import Fit, Fitter
from ls_misc.polls.outcome import Outcome, Status
from ls_misc.polls.poll import Answer, Item
from ls_misc.questions.base import Question
from ls_misc.questions.form import Form, Slot
from ls_misc.records import Json, signature
from ls_misc.records.tasks import Proposal, TaskId
from ls_misc.tally.ledger import Polls

# A question's name, the part of the task that it is about, and the answer.
_Entry = tuple[str, Any, Answer]


class ResultRow(NamedTuple):
    """The consensus on one question of one task. ``item`` is the index under ``perItem``."""

    task: TaskId
    question: str
    label: str
    confidence: float
    votes: int
    status: Status
    item: Any
    probabilities: Mapping[str, float]


@dataclass(frozen=True)
class Decision:
    """The outcome of every question that has a vote, by question name."""

    polls: Polls
    outcomes: Mapping[str, Outcome]

    def __iter__(self) -> Iterator[tuple[Question, Outcome]]:
        for question in self.polls.questions:
            if question.name in self.outcomes:
                yield question, self.outcomes[question.name]

    @property
    def fits(self) -> list[Fit]:
        return [fit for outcome in self.outcomes.values() for fit in outcome.fits]

    @property
    def n_voted_tasks(self) -> int:
        return len({item.task for _, outcome in self for item in outcome.poll.items.names})

    def rows(self, min_votes: int | None = None) -> Iterator[ResultRow]:
        """A row for every item, question by question, or only for those that are ``backed``."""
        for question, outcome in self:
            wanted = repeat(True) if min_votes is None else outcome.backed(min_votes).tolist()
            yield from compress(_rows(question, outcome), wanted)

    def proposals(self, min_votes: int) -> dict[TaskId, Proposal]:
        """A prediction for each task, of its answers that have enough votes or ground truth."""
        answers: dict[TaskId, tuple[_Entry, ...]] = defaultdict(tuple)
        scores: dict[TaskId, float] = {}
        for question, outcome in self:
            items, confidence = outcome.poll.items.names, outcome.confidence.tolist()
            for index in np.flatnonzero(outcome.backed(min_votes)).tolist():
                task, part = items[index]
                answers[task] += ((question.name, part, outcome.answers[index]),)
                scores[task] = min(confidence[index], scores.get(task, 1.0))
        questions = {question.name: question for question in self.polls.questions}
        results = {entries: _result(entries, questions) for entries in set(answers.values())}
        return {task: Proposal(results[answers[task]], round(scores[task], 4)) for task in scores}


def _rows(question: Question, outcome: Outcome) -> Iterator[ResultRow]:
    poll, odds = outcome.poll, outcome.probabilities
    columns = outcome.confidence.tolist(), poll.votes_per_item.tolist(), outcome.status
    for index, (confidence, votes, status) in enumerate(zip(*columns, strict=True)):
        (task, part), answer = poll.items.names[index], outcome.answers[index]
        found = odds.on_item(index) if odds else {}
        if odds and poll.gold[index] != NO_GOLD:
            known = question.certainty(poll.answers.names[poll.gold[index]])
            found = {**dict.fromkeys(found, 0.0), **known}
        label = "" if answer is None else question.show(answer)
        yield ResultRow(task, question.name, label, confidence, votes, status, part, found)


def _result(entries: Sequence[_Entry], questions: Mapping[str, Question]) -> list[Json]:
    written = (questions[name].write(answer, part) for name, part, answer in entries)
    return signature.sign([item for items in written for item in items])


def decide(polls: Polls, fitter: Fitter) -> Decision:
    outcomes = {
        question.name: question.decide(poll, fitter).with_ground_truth()
        for question in polls.questions
        if (poll := polls.by_question.get(question.name))
    }
    return Decision(polls, _hide(polls, outcomes))


def _hide(polls: Polls, outcomes: Mapping[str, Outcome]) -> Mapping[str, Outcome]:
    """Withdraw the answers to questions that the consensus on another question hides."""
    questions = {question.name: question for question in polls.questions}
    children = [name for name in outcomes if questions[name].conditions]
    parents = {parent for name in children for parent in questions[name].parents}
    answers: dict[TaskId, dict[Slot, Answer | None]] = defaultdict(dict)
    for name in outcomes.keys() & {*children, *parents}:
        for (task, index), answer in _answers(outcomes[name]):
            answers[task][name, index] = answer
    form = Form(questions)
    hidden = {task: polls.forms.get(task, form).hidden(answers[task]) for task in answers}

    def withdrawn(name: str) -> Outcome:
        pairs = _answers(outcomes[name])
        shown = [None if (name, index) in hidden[task] else a for (task, index), a in pairs]
        return replace(outcomes[name], answers=shown)

    return {**outcomes, **{name: withdrawn(name) for name in children}}


def _answers(outcome: Outcome) -> Iterator[tuple[Item, Answer | None]]:
    return zip(outcome.poll.items.names, outcome.answers, strict=True)
