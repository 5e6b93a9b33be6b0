"""Add evidence to a question's outcome: the ``--with-model`` models, and the tasks' content.

Where the people's votes were fitted as classes, both set a prior for each fit. On any other
question the models count as one pooled voter. Either way the outcome keeps the people's poll and
fits, so whatever counts votes or measures agreement sees people only.

Which answers evidence may choose:

- One that a person gave on the task.
- Under ``--content correct``, any that is clearly likelier.
- The models' answer, if overlap has shown that they are worth at least one person's vote.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ls_misc.collect.polls import Polls
from ls_misc.decide.answers_by_evidence import (
    classes_of,
    differing,
    given_by_nobody,
    likeliest,
    likeliest_given,
)
from ls_misc.decide.content_scores import FEWEST_TASKS, Scores, scores_for
from ls_misc.decide.model_votes import (
    FEWEST_PAIRS,
    decide_pooled,
    independent_votes,
    items_in,
    score_models,
    with_best,
)
from ls_misc.decide.same_content import conflicting_tasks
from ls_misc.decide.weighing import WeighedFit, weigh
from ls_misc.engine.data import NO_GOLD, BoolArray, FloatArray
from ls_misc.engine.project_wide import project_wide, project_wide_call, require_same, section
from ls_misc.engine.sources import NO_ANSWER
from ls_misc.polls.content import Content
from ls_misc.polls.evidence import ContentCheck, ContentEffect, ModelEffect
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.questions.base import Question
from ls_misc.questions.regions.answers import drawings_in

# The fields of an outcome that evidence may change. Only one with regions has ``labels``.
_REVISED = ("answers", "confidence", "tied", "probabilities", "labels")

# Goes before the question's name in the names of stored fits. State files hold this value.
_OUTDATED = "outdated\n"

_NONE_USABLE = "they have no usable answer where people have one"
_PRELABELS = "people began from their answers, which must not count twice"
_NO_GAIN = "they do not help to predict people's own votes, or there are too few of those to tell"
_NO_OVERLAP = f"it takes {FEWEST_PAIRS} pairs of people's own votes to tell what to expect of them"
_TOO_POOR = "they agree with people too seldom, or on too few answers to tell"

_NOT_CLASSES = "the question has too many different answers to learn each"
_ONE_ANSWER = "every vote is the same"
_TOO_FEW = f"it takes {FEWEST_TASKS} labelled tasks with different content to learn from"
_NOT_EARNED = "it does not help to predict votes that it has not seen"


def add_models_and_content(
    question: Question, alone: Outcome, polls: Polls, decided: Mapping[str, Outcome], fitter: Fitter
) -> Outcome:
    """Revise the outcome of the people ``alone``, and record what each source did."""
    models, content = None, None if question.is_drawn else polls.content.get(question.name)
    if polls.with_models:
        models, why_not = _usable_models(question, alone, polls, decided)
        effect = ModelEffect(question.name, answers=len(alone.answers), why_not=why_not)
        alone = replace(alone, model_effect=effect)
    require_same("sources of evidence", (bool(models), bool(content)))
    scores = None
    if content:
        parts = polls.content_by_guideline(question.name)
        scores, why_not = _scores(question, alone, parts, fitter)
        said = ContentEffect(
            question.name,
            content.fields,
            answers=len(alone.answers),
            conflicts=conflicting_tasks(alone, parts[0]),
            why_not=why_not,
        )
        alone = replace(alone, content_effect=said)
    if scores or (models and alone.is_literal and not question.is_drawn):
        return _with_priors(question, alone, models, content, scores, fitter)
    return _with_pooled_models(question, alone, models, fitter) if models else alone


def _usable_models(
    question: Question, alone: Outcome, polls: Polls, decided: Mapping[str, Outcome]
) -> tuple[Poll | None, str]:
    """The models' answers that may count, and the reason to give if they end up unused."""
    models = polls.models.get(question.name)
    if models and question.drawn_by:
        models = question.attach(models, decided)
    if models is None:
        return None, _NONE_USABLE
    usable = models.annotators.holds(polls.with_models) & (items_in(alone.poll, models) >= 0)
    if superseded := polls.superseded.get(question.name):  # A model must not undo a redo.
        usable &= ~models.on_tasks(set(superseded.tasks))[models.items.codes]
    if not usable.any():
        return None, _NONE_USABLE
    usable &= ~_were_prelabels(alone.cast, models)
    if not usable.any():
        return None, _PRELABELS
    return models.take(np.flatnonzero(usable)).with_known_annotators(), _NO_GAIN


def _were_prelabels(people: Poll, models: Poll) -> BoolArray:
    """Which of the models' answers somebody began from, or may have."""
    seen, items = np.zeros(len(models), bool), items_in(people, models)
    for version in set(people.prelabel.names) - {None}:
        shown = np.isin(items, people.items.codes[people.prelabel.holds([version])])
        seen |= shown & models.annotators.holds([version] if version else models.annotators.names)
    return seen


def _scores(
    question: Question, alone: Outcome, parts: Sequence[Content], fitter: Fitter
) -> tuple[Scores | None, str]:
    """The content's scores, and the reason to give if the content ends up unused."""
    if project_wide("different answers", len(alone.poll.answers.names)) == 1:
        return None, _ONE_ANSWER
    if not alone.is_literal:
        return None, _NOT_CLASSES
    current, *outdated = parts
    scores = scores_for(question.name, alone, current, fitter)
    for content in outdated:
        with section(_OUTDATED):
            earlier = scores_for(_OUTDATED + question.name, alone, content, fitter)
        scores = scores.filled_from(earlier) if scores and earlier else scores or earlier
    return scores, _NOT_EARNED if scores else _TOO_FEW


def _with_priors(
    question: Question,
    alone: Outcome,
    models: Poll | None,
    content: Content | None,
    scores: Scores | None,
    fitter: Fitter,
) -> Outcome:
    """The outcome once the models and the content have set a prior for each of its fits."""
    people, weighed = alone.poll, _weigh_fits(question, alone, models, scores, fitter)
    weights = np.sum([one.model_weights for one in weighed], axis=0)
    by_content = float(np.mean([one.content_in_votes for one in weighed]))
    if not (weights.any() or by_content):
        return alone
    by_fit = [one.probabilities for one in weighed]
    by_models = float(np.mean([one.models_in_votes for one in weighed]))
    may_correct = bool(by_content and content and content.may_correct)
    n_compared = project_wide("compared items", (people.votes_per_item > 1).sum())
    models_may_outvote = by_models >= 1 and n_compared >= FEWEST_PAIRS
    found = free = likeliest(question, alone, by_fit, fitter)
    if by_content or not models_may_outvote:
        voters = people
        if models and models_may_outvote:
            known = models.answers.holds(people.with_known_answers().answers.names)
            voters = with_best(people, models, np.where(known, weights[models.annotators.codes], 0))
        found = likeliest_given(
            question, alone, free, voters, by_fit, fitter, may_replace=may_correct
        )

    outcome = _revised(alone, found, differing(alone, found))
    if models and weights.any():
        outcome = _with_model_effect(outcome, models, weights, round(by_models, 2))
    if by_content:
        outcome = _with_content_effect(question, outcome, free, by_fit, by_content, may_correct)
    return outcome


def _weigh_fits(
    question: Question, alone: Outcome, models: Poll | None, scores: Scores | None, fitter: Fitter
) -> list[WeighedFit]:
    people, weighed = alone.poll, []
    n_models = len(models.annotators.names) if models else 0
    for at, fit in enumerate(alone.fits):
        predicted = np.full((n_models, len(alone.answers)), NO_ANSWER)
        if models:
            classes = classes_of(question, fit.problem, models.answers.names)
            cells = models.annotators.codes, items_in(people, models)
            predicted[cells] = classes[models.answers.codes]
        own, version = (scores.by_fit[at], scores.version) if scores else (None, "")
        with section("weights", fit.problem.name):
            weighed.append(weigh(fit, predicted, own, version, independent_votes(people), fitter))
    return weighed


def _with_pooled_models(
    question: Question, alone: Outcome, models: Poll, fitter: Fitter
) -> Outcome:
    scores = project_wide_call("models", score_models, question, alone, models)
    if scores is None or not scores.any():
        why_not = _NO_OVERLAP if scores is None else _TOO_POOR
        effect = ModelEffect(question.name, answers=len(alone.answers), why_not=why_not)
        return replace(alone, model_effect=effect)
    voters = with_best(alone.poll, models, scores[models.annotators.codes])
    has_voted = [name in voters.annotators.names for name in models.annotators.names]
    found = decide_pooled(question, alone, voters, fitter)
    pairs = zip(_without_places(question, alone), _without_places(question, found), strict=True)
    outcome = _revised(alone, found, np.array([ours != theirs for ours, theirs in pairs]))
    return _with_model_effect(outcome, models, np.where(has_voted, scores, 0), None)


def _without_places(question: Question, outcome: Outcome) -> Sequence[object]:
    """The answers, but for where regions lie: a drawing whose shapes shift has not changed."""
    if not question.is_drawn:
        return outcome.answers
    return [
        Counter((region.label, *sorted(region.marks)) for region in drawing)
        for drawing in drawings_in(outcome)
    ]


def _revised(alone: Outcome, found: Outcome, differs: BoolArray) -> Outcome:
    outcome = replace(
        alone,
        changed_by_evidence=differs & (alone.poll.gold == NO_GOLD),
        **{name: value for name, value in vars(found).items() if name in _REVISED},
    )
    return outcome.capped_for_habits().with_ground_truth()


def _n_changed(outcome: Outcome) -> int:
    changed = outcome.changed_by_evidence
    return 0 if changed is None else int(changed.sum())


def _with_model_effect(
    outcome: Outcome, models: Poll, weights: FloatArray, in_votes: float | None
) -> Outcome:
    used = [str(models.annotators.names[code]) for code in np.argsort(-weights) if weights[code]]
    effect = outcome.model_effect and replace(
        outcome.model_effect, heard=used, worth=in_votes, changed=_n_changed(outcome), why_not=None
    )
    return replace(outcome, model_effect=effect)


def _with_content_effect(
    question: Question,
    outcome: Outcome,
    free: Outcome,
    by_fit: Sequence[FloatArray],
    in_votes: float,
    may_correct: bool,
) -> Outcome:
    """Record the suspects, the corrections and the chance that each vote is right."""
    people = outcome.poll
    items, codes = people.items.codes, people.answers.codes
    is_suspect = differing(outcome, free) & (people.gold == NO_GOLD)
    corrected: BoolArray = np.zeros(len(is_suspect), bool)
    if may_correct and outcome.changed_by_evidence is not None:
        corrected = given_by_nobody(outcome, people, outcome.changed_by_evidence)

    is_right = np.ones(len(people))
    for fit, probabilities in zip(outcome.fits, by_fit, strict=True):
        classes = classes_of(question, fit.problem, people.answers.names)
        is_right *= probabilities[items, classes[codes]]

    check = ContentCheck(
        suggested={item: free.answers[item] for item in np.flatnonzero(is_suspect).tolist()},
        suggested_confidence=free.confidence,
        corrected=corrected,
        vote_confidence=is_right,
    )
    effect = outcome.content_effect and replace(
        outcome.content_effect,
        worth=round(in_votes, 2),
        changed=_n_changed(outcome),
        corrected=int(corrected.sum()),
        suspects=len(check.suggested),
        why_not=None,
    )
    return replace(outcome, content_effect=effect, content_check=check, is_checked=True)
