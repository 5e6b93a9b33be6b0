"""Decide every question, and give the answers as rows or as predictions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ls_misc.engine.data import NO_GOLD
from ls_misc.polls.fitter import Fit, Fitter
from ls_misc.polls.outcome import Outcome, Status
from ls_misc.polls.poll import Answer, Item
from ls_misc.questions.base import Question
from ls_misc.questions.form import Form, Slot
from ls_misc.records import signature
from ls_misc.records.tasks import Proposal, TaskId
from ls_misc.tally.collect import Polls

# A question's name, the item's index under ``perItem``, and the answer.
_Entry = tuple[str, Any, Answer]


class Row(NamedTuple):
    """The consensus on one question of one task. ``item`` is the index under ``perItem``."""

    task: TaskId
    question: str
    label: str
    confidence: float
    votes: int
    status: Status
    item: Any = None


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

    def rows(self) -> Iterator[Row]:
        """A row for every item with a vote, question by question."""
        for question, outcome in self:
            for item, answer, confidence, votes, status in _entries(outcome):
                label = "" if answer is None else question.show(answer)
                yield Row(item.task, question.name, label, confidence, votes, status, item.part)

    def proposals(self, min_votes: int) -> dict[TaskId, Proposal]:
        """A prediction for each task, of its answers that have enough votes or ground truth."""
        answers: dict[TaskId, tuple[_Entry, ...]] = defaultdict(tuple)
        scores: dict[TaskId, float] = {}
        for question, outcome in self:
            for (task, index), answer, confidence, votes, status in _entries(outcome):
                if status != "hidden" and (votes >= min_votes or status == "ground-truth"):
                    answers[task] += ((question.name, index, answer),)
                    scores[task] = min(confidence, scores.get(task, 1.0))
        questions = {question.name: question for question in self.polls.questions}
        results = {entries: _result(entries, questions) for entries in set(answers.values())}
        return {task: Proposal(results[answers[task]], round(scores[task], 4)) for task in scores}


def _result(entries: Sequence[_Entry], questions: Mapping[str, Question]) -> list[dict[str, Any]]:
    items = []
    for name, index, answer in entries:
        question = questions[name]
        if (value := question.write(answer)) is not None:
            head = {"from_name": name, "to_name": question.to_name, "type": question.result_type}
            where = {} if index is None else {"item_index": index}
            items.append({**head, "value": value, **where})
    return signature.sign(items)


def _entries(outcome: Outcome) -> Iterator[tuple[Any, ...]]:
    return zip(
        outcome.poll.items.names,
        outcome.answers,
        outcome.confidence.tolist(),
        outcome.poll.votes_per_item.tolist(),
        outcome.status,
        strict=True,
    )


def decide(polls: Polls, fitter: Fitter) -> Decision:
    outcomes = {
        question.name: _settle(question, question.decide(polls.by_question[question.name], fitter))
        for question in polls.questions
        if question.name in polls.by_question
    }
    return Decision(polls, _hide(polls, outcomes))


def _settle(question: Question, outcome: Outcome) -> Outcome:
    """Let ground truth win on its own item, whatever the method made of it."""
    poll = outcome.poll
    known = poll.gold != NO_GOLD
    answers = list(outcome.answers)
    for index in np.flatnonzero(known).tolist():
        answers[index] = poll.answers.names[poll.gold[index]]

    def probabilities(index: int) -> Mapping[str, float]:
        fitted = outcome.probabilities(index)
        if not known[index]:
            return fitted
        return {**dict.fromkeys(fitted, 0.0), **question.certainty(answers[index])}

    confidence = np.where(known, 1.0, outcome.confidence)
    return replace(outcome, answers=answers, confidence=confidence, probabilities=probabilities)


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
