"""The outcomes of all questions, and their answers as rows, scores and predictions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ls_misc.collect.polls import Polls
from ls_misc.collect.votes_needed import VotesNeeded
from ls_misc.decide.accuracy import Audit
from ls_misc.decide.coverage import score_limits, unanswered_questions
from ls_misc.engine.data import BoolArray
from ls_misc.polls.evidence import ContentEffect, ModelEffect
from ls_misc.polls.fitter import Fit
from ls_misc.polls.outcome import Outcome, ResultRow
from ls_misc.polls.poll import Answer
from ls_misc.questions.base import Question
from ls_misc.questions.regions.per_region import with_asked_labels_first
from ls_misc.records import Json, signature
from ls_misc.records.review_notes import note_of
from ls_misc.records.tasks import Proposal, TaskId

SCORE_DECIMALS = 4
# The highest score of a task with an outdated answer, which is under any limit that review chooses.
_OUTDATED_SCORE = 0.75
# A question's name, the part of the task that it is about, and the answer.
_NamedAnswer = tuple[str, Any, Answer]


@dataclass(frozen=True)
class Decision:
    """The outcome of every question that has a vote, by question name.

    Attributes
    ----------
    method
        The name of the method that decided.
    without_evidence
        The outcomes by the people's votes alone, if other evidence was added.
    unscored, explanations
        The text boxes that hold free wordings, and the texts that were chosen in them. They are
        written to predictions and exports, and are no part of ``outcomes`` or of any figure.
    """

    polls: Polls
    method: str
    outcomes: Mapping[str, Outcome]
    audit: Audit | None = None
    without_evidence: Mapping[str, Outcome] | None = None
    unscored: Sequence[str] = ()
    explanations: Mapping[str, Outcome] = field(default_factory=dict)

    def __iter__(self) -> Iterator[tuple[Question, Outcome]]:
        for question in self.polls.questions:
            if question.name in self.outcomes:
                yield question, self.outcomes[question.name]

    @property
    def written(self) -> list[tuple[Question, Outcome]]:
        """The outcomes and the explanations, in the order of their questions."""
        both = {**self.outcomes, **self.explanations}
        return [(q, both[q.name]) for q in self.polls.questions if q.name in both]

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
    def content_effects(self) -> list[ContentEffect]:
        return [one.content_effect for one in self.outcomes.values() if one.content_effect]

    @property
    def fits(self) -> list[Fit]:
        return [fit for outcome in self.outcomes.values() for fit in outcome.fits]

    @property
    def n_voted_tasks(self) -> int:
        return len(set().union(*(outcome.poll.tasks for _, outcome in self)))

    def needing(self, min_votes: int) -> "Decision":
        """The same decision, in which every task needs this many votes."""
        return replace(self, polls=replace(self.polls, votes_needed=VotesNeeded(min_votes)))

    def backed(self, outcome: Outcome, among: Set[TaskId] | None = None) -> BoolArray:
        """Which answers are shown and have the votes they need, on all tasks or ``among`` some."""
        backed = self.polls.votes_needed.are_met(outcome)
        return backed if among is None else backed & outcome.poll.on_tasks(among)

    def rows(self) -> Iterator[ResultRow]:
        """The rows of every item, question by question."""
        for question, outcome in self.written:
            yield from question.rows(outcome, np.ones(len(outcome.answers), bool))

    def scores(self) -> dict[TaskId, float]:
        """Each task's score: the confidence of its least certain question that has enough votes."""
        return self._scores([self.backed(outcome) for _, outcome in self])

    def _scores(self, wanted: Sequence[BoolArray]) -> dict[TaskId, float]:
        scores: dict[TaskId, float] = {}
        for (question, outcome), items in zip(self, wanted, strict=True):
            found = question.scores(outcome, items)
            found |= {t: found[t] * x for t, x in _outdated_factors(outcome, items).items()}
            found |= {task: min(found[task], scores[task]) for task in found.keys() & scores.keys()}
            scores = scores | found if scores else found
        # Even a question that has too few votes left to be answered leaves its task in doubt.
        for limits in (self.polls.shares(), score_limits(self.polls, self.outcomes)):
            scores |= {t: min(scores[t], limit) for t, limit in limits.items() if t in scores}
        return scores

    def proposals(self, *, among: Set[TaskId] | None = None) -> dict[TaskId, Proposal]:
        """The prediction for each task, or each ``among`` some, from answers with enough votes."""
        firsts = {task: first for first, rest in self.polls.duplicates.items() for task in rest}
        if not firsts:
            return self._proposals(among)
        found = self._proposals(among and {firsts.get(task, task) for task in among})
        found |= {task: found[first] for task, first in firsts.items() if first in found}
        return {task: one for task, one in found.items() if among is None or task in among}

    def _proposals(self, among: Set[TaskId] | None) -> dict[TaskId, Proposal]:
        answers: dict[TaskId, tuple[_NamedAnswer, ...]] = defaultdict(tuple)
        backed = {question.name: self.backed(outcome, among) for question, outcome in self.written}
        wanted = [backed[question.name] for question, _ in self]
        for question, outcome in self.written:
            items = outcome.poll.items.names
            for index in np.flatnonzero(backed[question.name]).tolist():
                task, part = items[index]
                answers[task] += ((question.name, part, outcome.answers[index]),)
        questions = {question.name: question for question in self.polls.questions}
        scores, reviews = self._scores(wanted), self.polls.reviews
        omitted = self._omitted(scores)
        contents = {(entries, omitted[task]) for task, entries in answers.items() if task in scores}
        results = {content: _result(*content, questions) for content in contents}
        return {
            task: Proposal(
                results[answers[task], omitted[task]],
                round(score, SCORE_DECIMALS),
                review_note=note_of(reviews[task]) if task in reviews else "",
                omitted=omitted[task],
            )
            for task, score in scores.items()
        }

    def _omitted(self, tasks: Iterable[TaskId]) -> dict[TaskId, str]:
        """Encode the questions that each task's prediction would seem to answer with "nothing"."""
        may_be_empty = self.polls.may_be_empty
        not_chosen = may_be_empty - {question.name for question in self.polls.questions}
        omitted = dict.fromkeys(tasks, signature.encode_omitted(not_chosen))
        outcomes = {name: self.outcomes[name] for name in may_be_empty & self.outcomes.keys()}
        for task, names in unanswered_questions(self.polls, outcomes).items():
            if task in omitted:
                omitted[task] = signature.encode_omitted({*not_chosen, *names})
        return omitted


def _outdated_factors(outcome: Outcome, wanted: BoolArray) -> dict[TaskId, float]:
    """The factor on each outdated task's score, which is lowest where the change touches it."""
    if not outcome.outdated:
        return {}
    items, touched = np.flatnonzero(wanted & outcome.outdated.items), outcome.outdated.touched
    # A task's most touched item comes last, and so stands.
    items = items[np.argsort(touched[items])].tolist()
    return {outcome.poll.tasks[at]: _OUTDATED_SCORE * (1 - float(touched[at])) for at in items}


def _result(
    entries: Sequence[_NamedAnswer], omitted: str, questions: Mapping[str, Question]
) -> list[Json]:
    written = (questions[name].write(answer, part) for name, part, answer in entries)
    result = with_asked_labels_first([item for items in written for item in items], questions)
    return signature.sign(result, omitted)
