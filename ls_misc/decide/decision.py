"""Decide every question, and give the answers as rows or as predictions."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ls_misc.collect.ledger import Polls
from ls_misc.decide.accuracy import Audit
from ls_misc.decide.evidence import ModelSay, hear
from ls_misc.decide.habits import decide_by_worth
from ls_misc.engine.data import BoolArray
from ls_misc.polls.fitter import Fit, Fitter
from ls_misc.polls.outcome import Outcome, ResultRow
from ls_misc.polls.poll import Answer, Item, Poll
from ls_misc.questions.base import Question
from ls_misc.questions.form import Form, Slot
from ls_misc.questions.regions.on_regions import OnRegions
from ls_misc.records import Json, signature
from ls_misc.records.review_notes import mark_of
from ls_misc.records.tasks import Proposal, TaskId

SCORE_DECIMALS = 4
# A question's name, the part of the task that it is about, and the answer.
_Entry = tuple[str, Any, Answer]


@dataclass(frozen=True)
class Decision:
    """The outcome of every question that has a vote, by question name.

    Under ``--with-model``, ``alone`` has those of the people, and ``says`` what the models did.
    """

    polls: Polls
    outcomes: Mapping[str, Outcome]
    audit: Audit | None = None
    alone: Mapping[str, Outcome] | None = None
    says: Sequence[ModelSay] = ()

    def __iter__(self) -> Iterator[tuple[Question, Outcome]]:
        for question in self.polls.questions:
            if question.name in self.outcomes:
                yield question, self.outcomes[question.name]

    @property
    def by_people(self) -> "Decision":
        """What it would be without the models."""
        return self if self.alone is None else Decision(self.polls, self.alone)

    @property
    def fits(self) -> list[Fit]:
        return [fit for outcome in self.outcomes.values() for fit in outcome.fits]

    @property
    def n_voted_tasks(self) -> int:
        return len(set().union(*(outcome.poll.tasks for _, outcome in self)))

    def rows(self, min_votes: int | None = None) -> Iterator[ResultRow]:
        """The rows of every item, question by question, or only of those that are ``backed``."""
        for question, outcome in self:
            everything = np.ones(len(outcome.answers), bool)
            wanted = everything if min_votes is None else outcome.backed(min_votes)
            yield from question.rows(outcome, wanted)

    def scores(self, min_votes: int, among: Set[TaskId] | None = None) -> dict[TaskId, float]:
        """How sure each task is of its least certain question, by the answers that are backed."""
        return self._scores([_backed(outcome, min_votes, among) for _, outcome in self])

    def _scores(self, wanted: Sequence[BoolArray]) -> dict[TaskId, float]:
        scores: dict[TaskId, float] = {}
        for (question, outcome), items in zip(self, wanted, strict=True):
            found = question.scores(outcome, items)
            found |= {task: min(found[task], scores[task]) for task in found.keys() & scores.keys()}
            scores = scores | found if scores else found
        # Even a question that has too few votes left to be answered leaves its task in doubt.
        scores |= {
            t: min(scores[t], share) for t, share in self.polls.shares().items() if t in scores
        }
        return scores

    def proposals(self, min_votes: int, among: Set[TaskId] | None = None) -> dict[TaskId, Proposal]:
        """A prediction for each task, or each ``among`` some, of the answers that are backed."""
        firsts = {task: first for first, rest in self.polls.duplicates.items() for task in rest}
        if not firsts:
            return self._proposals(min_votes, among)
        found = self._proposals(min_votes, among and {firsts.get(task, task) for task in among})
        found |= {task: found[first] for task, first in firsts.items() if first in found}
        return {task: one for task, one in found.items() if among is None or task in among}

    def _proposals(self, min_votes: int, among: Set[TaskId] | None) -> dict[TaskId, Proposal]:
        answers: dict[TaskId, tuple[_Entry, ...]] = defaultdict(tuple)
        wanted = [_backed(outcome, min_votes, among) for _, outcome in self]
        for (question, outcome), backed in zip(self, wanted, strict=True):
            items = outcome.poll.items.names
            for index in np.flatnonzero(backed).tolist():
                task, part = items[index]
                answers[task] += ((question.name, part, outcome.answers[index]),)
        questions = {question.name: question for question in self.polls.questions}
        results = {entries: _result(entries, questions) for entries in set(answers.values())}
        scores = self._scores(wanted)
        marks = {
            task: mark_of(found) for task, found in self.polls.reviews.items() if task in scores
        }
        return {
            task: Proposal(
                results[answers[task]], round(score, SCORE_DECIMALS), mark=marks.get(task, "")
            )
            for task, score in scores.items()
        }


def _backed(outcome: Outcome, min_votes: int, among: Set[TaskId] | None) -> BoolArray:
    backed, tasks = outcome.backed(min_votes), outcome.poll.tasks
    return backed if among is None else backed & np.fromiter(map(among.__contains__, tasks), bool)


def _result(entries: Sequence[_Entry], questions: Mapping[str, Question]) -> list[Json]:
    written = (questions[name].write(answer, part) for name, part, answer in entries)
    return signature.sign([item for items in written for item in items])


def decide(polls: Polls, fitter: Fitter) -> Decision:
    """First by the people, and then with the models that have a say, if any."""
    voted = [(q, poll) for q in polls.questions if (poll := polls.by_question.get(q.name))]
    on_tasks = {
        question.name: decide_by_worth(question, poll, fitter)
        for question, poll in voted
        if not isinstance(question, OnRegions)
    }
    alone = _completed(
        polls, on_tasks, lambda question, poll, _: decide_by_worth(question, poll, fitter)
    )
    if not polls.with_models:
        return Decision(polls, alone)

    again, says = replace(fitter, scope=f"{fitter.scope}with models\n", matches=None), []

    def heard(question: Question, outcome: Outcome, models: Poll | None) -> Outcome:
        outcome, say = hear(question, outcome, models, polls.with_models, again)
        says.append(say)
        return outcome

    def on_regions(question: OnRegions, poll: Poll, decided: Mapping[str, Outcome]) -> Outcome:
        models = polls.models.get(question.name)
        outcome = decide_by_worth(question, poll, again)
        return heard(question, outcome, models and question.attach(models, decided))

    on_tasks = {
        q.name: heard(q, on_tasks[q.name], polls.models.get(q.name))
        for q, _ in voted
        if q.name in on_tasks
    }
    return Decision(polls, _completed(polls, on_tasks, on_regions), alone=alone, says=says)


def _completed(
    polls: Polls,
    on_tasks: Mapping[str, Outcome],
    on_regions: Callable[[OnRegions, Poll, Mapping[str, Outcome]], Outcome],
) -> dict[str, Outcome]:
    """The outcomes on whole tasks, and then those on the regions that these have found."""
    outcomes = _hide(polls, on_tasks)
    for question in polls.questions:
        poll = polls.by_question.get(question.name)
        if poll and isinstance(question, OnRegions) and (poll := question.attach(poll, outcomes)):
            outcomes[question.name] = on_regions(question, poll, outcomes)
    return {name: outcome.capped(polls.shares(name)) for name, outcome in outcomes.items()}


def _hide(polls: Polls, outcomes: Mapping[str, Outcome]) -> dict[str, Outcome]:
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
