"""The outcomes of all questions, and their answers as rows, scores and predictions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from ls_misc.collect.ledger import Polls
from ls_misc.decide.accuracy import Audit
from ls_misc.engine.data import BoolArray
from ls_misc.polls.evidence import ModelEffect
from ls_misc.polls.fitter import Fit, Fitter
from ls_misc.polls.outcome import Outcome, ResultRow
from ls_misc.polls.poll import Answer
from ls_misc.questions.base import Question
from ls_misc.records import Json, signature
from ls_misc.records.review_notes import mark_of
from ls_misc.records.tasks import Proposal, TaskId

SCORE_DECIMALS = 4
# A question's name, the part of the task that it is about, and the answer.
_Entry = tuple[str, Any, Answer]


@dataclass(frozen=True)
class Decision:
    """The outcome of every question that has a vote, by question name.

    Attributes
    ----------
    method
        The name of the method that decided.
    without_evidence
        The outcomes by the people's votes alone, if other evidence was added.
    """

    polls: Polls
    method: str
    outcomes: Mapping[str, Outcome]
    audit: Audit | None = None
    without_evidence: Mapping[str, Outcome] | None = None

    def __iter__(self) -> Iterator[tuple[Question, Outcome]]:
        for question in self.polls.questions:
            if question.name in self.outcomes:
                yield question, self.outcomes[question.name]

    @property
    def by_people(self) -> "Decision":
        """The decision by the people's votes alone."""
        if self.without_evidence is None:
            return self
        return Decision(self.polls, self.method, self.without_evidence)

    @property
    def model_effects(self) -> list[ModelEffect]:
        return [outcome.model_effect for outcome in self.outcomes.values() if outcome.model_effect]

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
    from ls_misc.decide import pipeline

    return pipeline.decide(polls, fitter)
