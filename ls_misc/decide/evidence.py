"""The second stage of deciding a question: give the models of ``--with-model`` their say.

Where the people's answer was fitted as classes, the models advise each fit. Any other question
takes them as a pooled voter. Either way, an outcome keeps the people's poll and fits, so whatever
counts votes or judges annotators sees people only.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ls_misc.decide.model_votes import (
    FEWEST_PAIRS,
    decide_pooled,
    items_in,
    merit_of,
    teaches,
    with_best,
)
from ls_misc.engine.advice import SILENT, advise
from ls_misc.engine.data import NO_GOLD, BoolArray, Consensus, FloatArray, IntArray
from ls_misc.polls.fitter import Fit, Fitter, Problem
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Answer, Poll
from ls_misc.polls.regions import Drawing, RegionOutcome
from ls_misc.questions.base import Question
from ls_misc.wording import listing, plural

# What the models may change of an outcome, or of one with regions.
_TAKEN = ("answers", "confidence", "tied", "probabilities", "labels")

_NO_ANSWER = "they have no usable answer where people have one"
_PRELABELS = "people began from their answers, which must not count twice"
_NO_GAIN = "they do not help to predict people's own votes, or there are too few of those to tell"
_NO_OVERLAP = f"it takes {FEWEST_PAIRS} pairs of people's own votes to tell what to expect of them"
_TOO_POOR = "they agree with people too seldom, or on too few answers to tell"


@dataclass(frozen=True)
class ModelSay:
    """What the models did for one question.

    Attributes
    ----------
    heard
        The versions that had a say, the weightiest first. ``why_not`` explains if there are none.
    worth
        In votes of one person, or ``None`` where they count as one more annotator.
    changed
        How many of the ``answers`` are not those of the people alone.
    """

    question: str
    heard: Sequence[str] = ()
    worth: float | None = None
    answers: int = 0
    changed: int = 0
    why_not: str | None = None

    def __str__(self) -> str:
        if not self.heard:
            return f"Models for {self.question}: no say, as {self.why_not}"
        worth = (
            "one more annotator" if self.worth is None else f"about {self.worth:.2f} human votes"
        )
        return (
            f"Models for {self.question}: {listing(self.heard, 6)} counted as {worth} a task, and "
            f"changed {self.changed:,} of {plural(self.answers, 'label')}"
        )


def hear(
    question: Question, alone: Outcome, models: Poll | None, versions: Sequence[str], fitter: Fitter
) -> tuple[Outcome, ModelSay]:
    """The outcome with these ``versions`` of the ``models``, given that of the people ``alone``."""
    people, say = alone.poll, ModelSay(question.name, answers=len(alone.answers))
    if models is None or not (usable := _answers_of(versions, people, models)).any():
        return alone, replace(say, why_not=_NO_ANSWER)
    if not len(rows := np.flatnonzero(usable & ~_seen_first(alone.cast, models))):
        return alone, replace(say, why_not=_PRELABELS)
    models = models.take(rows)

    if alone.is_literal and not isinstance(alone, RegionOutcome):
        fits, merit, worth = _advice(question, alone, models)
        if not merit.any():
            return alone, replace(say, why_not=_NO_GAIN)
        # The fits are settled. A vote only lets an option or a node that a model backs be chosen.
        known = models.answers.holds(people.answers.names)
        voters = with_best(people, models, known * merit[models.annotators.codes])
        found = question.decide(voters, _Advised(**vars(fitter), fits=fits))
    else:
        earned = merit_of(question, alone, models)
        if earned is None or not earned.any():
            return alone, replace(say, why_not=_NO_OVERLAP if earned is None else _TOO_POOR)
        voters, worth = with_best(people, models, earned[models.annotators.codes]), None
        merit = earned * [name in voters.annotators.names for name in models.annotators.names]
        found = decide_pooled(question, alone, voters, fitter)

    pairs = zip(alone.answers, found.answers, people.gold == NO_GOLD, strict=True)
    swayed = np.array([is_open and _gist(ours) != _gist(theirs) for ours, theirs, is_open in pairs])
    outcome = replace(alone, swayed=swayed, **{k: v for k, v in vars(found).items() if k in _TAKEN})
    if alone.worth:
        outcome = outcome.no_surer_than(alone.worth.ceiling)
    heard = [str(models.annotators.names[code]) for code in np.argsort(-merit) if merit[code]]
    say = replace(say, heard=heard, worth=worth, changed=int(swayed.sum()))
    return outcome.with_ground_truth(), say


def _answers_of(versions: Sequence[str], people: Poll, models: Poll) -> BoolArray:
    return models.annotators.holds(versions) & (items_in(people, models) >= 0)


def _seen_first(people: Poll, models: Poll) -> BoolArray:
    """Which of the models' answers somebody began from, or may have."""
    seen, items = np.zeros(len(models), bool), items_in(people, models)
    for version in set(people.prelabel.names) - {None}:
        shown = np.isin(items, people.items.codes[people.prelabel.holds([version])])
        seen |= shown & models.annotators.holds([version] if version else models.annotators.names)
    return seen


def _gist(answer: Answer) -> object:
    """A drawing stays the same answer while only its shapes shift."""
    if isinstance(answer, Drawing):
        return Counter((region.label, *sorted(region.marks)) for region in answer)
    return answer


@dataclass(frozen=True)
class _Advised(Fitter):
    """Has the ``fits`` of some problems already."""

    fits: Mapping[str, Fit] = field(default_factory=dict)

    def fit(self, problem: Problem) -> Fit:
        return self.fits.get(problem.name) or super().fit(problem)


def _advice(
    question: Question, alone: Outcome, models: Poll
) -> tuple[dict[str, Fit], FloatArray, float | None]:
    """Each fit as the models would have it, each model's weight in all, and their mean worth."""
    people, versions = alone.poll, models.annotators
    cells = versions.codes, items_in(people, models)
    said = np.full((len(versions.names), len(people.items.names)), SILENT)
    fits, weights, worth = {}, np.zeros(len(said)), 0.0
    for fit in alone.fits:
        problem = fit.problem
        said[cells] = _classes(question, problem, models.answers.names)[models.answers.codes]
        advice = advise(problem.votes, fit.probabilities, said, teaches(people))
        fits[problem.name] = Fit(problem, Consensus(advice.probabilities))
        weights += advice.weights
        worth += advice.worth / len(alone.fits)
    return fits, weights, round(worth, 2)


def _classes(question: Question, problem: Problem, answers: Sequence[Answer]) -> IntArray:
    """The problem's class for each answer, or one past the last for any that no person gave."""
    if problem.option is not None:
        return np.array([problem.option in question.certainty(one) for one in answers], int)
    classes = {title: code for code, title in enumerate(problem.classes)}
    return np.array([classes.get(question.show(one), len(classes)) for one in answers])
