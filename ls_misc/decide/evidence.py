"""Add the answers of the ``--with-model`` models to a question's outcome, as evidence.

Where the people's votes were fitted as classes, the models set a prior for each fit. On any other
question they count as one pooled voter. Either way the outcome keeps the people's poll and fits, so
whatever counts votes or judges annotators sees people only.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ls_misc.collect.ledger import Polls
from ls_misc.decide.model_votes import (
    FEWEST_PAIRS,
    decide_pooled,
    independent_votes,
    items_in,
    score_models,
    with_best,
)
from ls_misc.engine.data import NO_GOLD, BoolArray, Consensus, FloatArray, IntArray
from ls_misc.engine.evidence import NO_ANSWER, weigh_evidence
from ls_misc.polls.evidence import ModelEffect
from ls_misc.polls.fitter import Fit, Fitter, Problem
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Answer, Poll
from ls_misc.questions.base import Question
from ls_misc.questions.regions.answers import drawings_in

# The fields of an outcome that the models may change. Only one with regions has ``labels``.
_REVISED = ("answers", "confidence", "tied", "probabilities", "labels")

_NONE_USABLE = "they have no usable answer where people have one"
_PRELABELS = "people began from their answers, which must not count twice"
_NO_GAIN = "they do not help to predict people's own votes, or there are too few of those to tell"
_NO_OVERLAP = f"it takes {FEWEST_PAIRS} pairs of people's own votes to tell what to expect of them"
_TOO_POOR = "they agree with people too seldom, or on too few answers to tell"


def add_model_answers(
    question: Question, alone: Outcome, polls: Polls, decided: Mapping[str, Outcome], fitter: Fitter
) -> Outcome:
    """Revise the outcome of the people ``alone`` by the models' answers, and record the effect."""
    people, effect = alone.poll, ModelEffect(question.name, answers=len(alone.answers))

    def unchanged(why_not: str) -> Outcome:
        return replace(alone, model_effect=replace(effect, why_not=why_not))

    models = polls.models.get(question.name)
    if models and question.drawn_by:
        models = question.attach(models, decided)
    if models is None:
        return unchanged(_NONE_USABLE)
    usable = models.annotators.holds(polls.with_models) & (items_in(people, models) >= 0)
    if not usable.any():
        return unchanged(_NONE_USABLE)
    usable &= ~_were_prelabels(alone.cast, models)
    if not usable.any():
        return unchanged(_PRELABELS)
    models = models.take(np.flatnonzero(usable))

    if alone.is_literal and not question.is_drawn:
        fits, weights, in_votes = _fit_with_models(question, alone, models)
        if not weights.any():
            return unchanged(_NO_GAIN)
        # The fits are settled. A vote only lets an option or a node that a model backs be chosen.
        known = models.answers.holds(people.answers.names)
        voters = with_best(people, models, np.where(known, weights[models.annotators.codes], 0))
        found = question.decide(voters, _Prefitted(**vars(fitter), fits=fits))
    else:
        scores = score_models(question, alone, models)
        if scores is None or not scores.any():
            return unchanged(_NO_OVERLAP if scores is None else _TOO_POOR)
        voters, in_votes = with_best(people, models, scores[models.annotators.codes]), None
        has_voted = [name in voters.annotators.names for name in models.annotators.names]
        weights = np.where(has_voted, scores, 0)
        found = decide_pooled(question, alone, voters, fitter)

    pairs = zip(_without_places(question, alone), _without_places(question, found), strict=True)
    differs = np.array([ours != theirs for ours, theirs in pairs])
    changed = differs & (people.gold == NO_GOLD)
    used = [str(models.annotators.names[code]) for code in np.argsort(-weights) if weights[code]]
    outcome = replace(
        alone,
        changed_by_evidence=changed,
        model_effect=replace(effect, heard=used, worth=in_votes, changed=int(changed.sum())),
        **{name: value for name, value in vars(found).items() if name in _REVISED},
    )
    return outcome.capped_for_habits().with_ground_truth()


def _were_prelabels(people: Poll, models: Poll) -> BoolArray:
    """Which of the models' answers somebody began from, or may have."""
    seen, items = np.zeros(len(models), bool), items_in(people, models)
    for version in set(people.prelabel.names) - {None}:
        shown = np.isin(items, people.items.codes[people.prelabel.holds([version])])
        seen |= shown & models.annotators.holds([version] if version else models.annotators.names)
    return seen


def _without_places(question: Question, outcome: Outcome) -> Sequence[object]:
    """The answers, but for where regions lie: a drawing whose shapes shift has not changed."""
    if not question.is_drawn:
        return outcome.answers
    return [
        Counter((region.label, *sorted(region.marks)) for region in drawing)
        for drawing in drawings_in(outcome)
    ]


@dataclass(frozen=True)
class _Prefitted(Fitter):
    """A fitter that has the ``fits`` of some problems already."""

    fits: Mapping[str, Fit] = field(default_factory=dict)

    def fit(self, problem: Problem) -> Fit:
        return self.fits.get(problem.name) or super().fit(problem)


def _fit_with_models(
    question: Question, alone: Outcome, models: Poll
) -> tuple[dict[str, Fit], FloatArray, float | None]:
    """Each fit with the models' prior, each model's weight, and their joint weight in votes."""
    people, versions = alone.poll, models.annotators
    cells = versions.codes, items_in(people, models)
    predicted = np.full((len(versions.names), len(people.items.names)), NO_ANSWER)
    fits, weights, in_votes = {}, np.zeros(len(predicted)), 0.0
    for fit in alone.fits:
        problem = fit.problem
        predicted[cells] = _classes(question, problem, models.answers.names)[models.answers.codes]
        weighed = weigh_evidence(
            problem.votes, fit.probabilities, predicted, independent_votes(people)
        )
        fits[problem.name] = Fit(problem, Consensus(weighed.probabilities))
        weights += weighed.weights
        in_votes += weighed.in_votes / len(alone.fits)
    return fits, weights, round(in_votes, 2)


def _classes(question: Question, problem: Problem, answers: Sequence[Answer]) -> IntArray:
    """The problem's class for each answer, or one past the last for any that no person gave."""
    if problem.option is not None:
        return np.array([problem.option in question.certainty(one) for one in answers], int)
    classes = {title: code for code, title in enumerate(problem.classes)}
    return np.array([classes.get(question.show(one), len(classes)) for one in answers])
