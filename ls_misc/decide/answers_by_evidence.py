"""Turn the probabilities that evidence gave a question's fits into its answers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import ne

import numpy as np

from ls_misc.engine.data import BoolArray, Consensus, FloatArray, IntArray
from ls_misc.engine.posterior import normalised
from ls_misc.engine.project_wide import project_wide
from ls_misc.polls.columns import Column
from ls_misc.polls.fitter import Fit, Fitter, Problem
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Answer, Poll
from ls_misc.questions.base import Question

_TINY = np.finfo(float).tiny
# The name under which a suggestion stands among the votes, while a question is decided.
_SUGGESTER = "(evidence)"
_COMMON_ANSWERS = 200
# Close calls against a person go wrong as often as right, so it takes these odds to replace one.
_CLEARLY_LIKELIER = 2.0


@dataclass(frozen=True)
class _Prefitted(Fitter):
    """A fitter that has the ``fits`` of some problems already."""

    fits: Mapping[str, Fit] = field(default_factory=dict)

    def fit(self, problem: Problem) -> Fit:
        return self.fits.get(problem.name) or super().fit(problem)


def classes_of(question: Question, problem: Problem, answers: Sequence[Answer]) -> IntArray:
    """The problem's class for each answer, or one past the last for any that no person gave."""
    if problem.option is not None:
        return np.array([problem.option in question.certainty(one) for one in answers], int)
    classes = {title: code for code, title in enumerate(problem.classes)}
    return np.array([classes.get(question.show(one), len(classes)) for one in answers])


def likeliest(
    question: Question, alone: Outcome, by_fit: Sequence[FloatArray], fitter: Fitter
) -> Outcome:
    """The likeliest answers, whether or not anybody gave them on the item.

    A question chooses an option or a node only where votes back it. So wherever a vote is against
    the likeliest class, the likeliest of the poll's common answers is added as one more vote.
    """
    people, is_disputed = alone.poll, np.zeros(len(alone.answers), bool)
    for fit, probabilities in zip(alone.fits, by_fit, strict=True):
        votes = fit.problem.votes
        is_disputed[votes.tasks[votes.labels != probabilities.argmax(axis=1)[votes.tasks]]] = True
    common = np.argsort(-np.bincount(people.answers.codes), kind="stable")[:_COMMON_ANSWERS]
    answers = project_wide("suggestions", [people.answers.names[code] for code in common])
    if len(items := np.flatnonzero(is_disputed)) and not people.offered:
        chances = np.zeros((len(items), len(answers)))
        for fit, probabilities in zip(alone.fits, by_fit, strict=True):
            classes = classes_of(question, fit.problem, answers)
            chances += np.log(probabilities[items] + _TINY)[:, classes]
        suggestions = Poll.build(
            Column(people.items.names, items),
            Column([_SUGGESTER], np.zeros_like(items)),
            Column(answers, chances.argmax(axis=1)),
            in_order=True,
        )
        people = people.with_models(suggestions)
    return _decided(question, alone, people, by_fit, fitter)


def likeliest_given(
    question: Question,
    alone: Outcome,
    free: Outcome,
    voters: Poll,
    by_fit: Sequence[FloatArray],
    fitter: Fitter,
    *,
    may_replace: bool,
) -> Outcome:
    """The ``free`` outcome of :func:`likeliest`, but with no new answer that no voter gave.

    With ``may_replace``, such an answer is kept if it is clearly likelier than any that was given,
    and somebody gave it on another item. A bare branch is likelier than its leaf, but no better.
    The confidence is in the answer that stands, and so is low where evidence speaks for another.
    """
    in_use = set(voters.with_known_answers().answers.names)
    if not (is_new := given_by_nobody(free, voters, differing(free, alone))).any():
        return free
    items, codes = voters.items.codes, voters.answers.codes
    among_given, share = [], np.ones(len(is_new))
    for fit, probabilities in zip(alone.fits, by_fit, strict=True):
        is_given = np.zeros(probabilities.shape, bool)
        is_given[items, classes_of(question, fit.problem, voters.answers.names)[codes]] = True
        share *= (probabilities * is_given).sum(axis=1)
        among_given.append(normalised((probabilities + _TINY) * is_given))
    held = _decided(question, alone, voters, among_given, fitter)
    # Options are decided one by one, which may still combine them as nobody did.
    is_still_new = given_by_nobody(held, voters, is_new & differing(held, alone))
    if may_replace:
        is_in_use = np.fromiter(map(in_use.__contains__, free.answers), bool, len(is_new))
        is_clear = free.confidence >= _CLEARLY_LIKELIER * share * held.confidence
        is_new &= ~(is_clear & is_in_use)
        is_still_new &= is_new
    answers, confidence, tied = list(free.answers), free.confidence.copy(), free.tied.copy()
    for item in np.flatnonzero(is_new).tolist():
        stands = alone if is_still_new[item] else held
        answers[item], tied[item] = stands.answers[item], stands.tied[item]
        confidence[item] = share[item] * held.confidence[item]
    confidence[is_still_new] = np.minimum(confidence, 1 - confidence)[is_still_new]
    return replace(free, answers=answers, confidence=confidence, tied=tied)


def differing(one: Outcome, other: Outcome) -> BoolArray:
    """On which items two outcomes of one poll have different answers."""
    return np.fromiter(map(ne, one.answers, other.answers), bool, len(one.answers))


def given_by_nobody(outcome: Outcome, voters: Poll, among: BoolArray) -> BoolArray:
    """On which of some items no voter gave the outcome's answer."""
    found, items, answers = among.copy(), voters.items.codes, voters.answers
    for row in np.flatnonzero(among[items]).tolist():
        if answers.names[answers.codes[row]] == outcome.answers[items[row]]:
            found[items[row]] = False
    return found


def _decided(
    question: Question, alone: Outcome, voters: Poll, by_fit: Sequence[FloatArray], fitter: Fitter
) -> Outcome:
    pairs = zip(alone.fits, by_fit, strict=True)
    fits = {fit.problem.name: Fit(fit.problem, Consensus(own)) for fit, own in pairs}
    return question.decide(voters, _Prefitted(**vars(fitter), fits=fits))
