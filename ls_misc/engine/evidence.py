"""Combine a consensus of people with other evidence: models' answers, and the tasks' content.

Evidence is not a voter. Its sources set each task's prior together, through a weighted sum of their
features. The weights are those that best predict each person's vote from the task's other votes.
So sources gain nothing by agreeing with each other, and similar ones share one weight.

The annotators' confusion matrices are learnt in turn with the weights. That shows whom to trust
even where no two people share a task.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy

from ls_misc.engine.data import BoolArray, FloatArray, IntArray, Votes
from ls_misc.engine.posterior import clamp, normalised, softmax, without_own
from ls_misc.engine.project_wide import project_wide
from ls_misc.engine.sources import Source, sums_by

# An annotator's accuracy starts as the crowd's, with the weight of this many votes.
_SKILL_VOTES = 5.0
# Each row of their confusion matrix starts as the crowd's at that accuracy, with this weight.
_ROW_VOTES = 10.0
# At first, this share of the lone votes is taken for informed, and the rest for guesses.
_INFORMED = 0.75
_ROUNDS = 10
# Of the method's allowance for hard tasks, this much is left once evidence has told tasks apart.
_OPINION = 0.25
_LEAST_KAPPA = 0.02
# A source that beats chance by this many nats is trusted by half.
_HALF_TRUST = 1.0
# The weights are learnt from a sample of the votes whose features fit in about this many floats.
_ENOUGH_FLOATS = 2**20
# A class that nobody voted for reaches at most this share of the best class that got a vote.
_CLOSE = 0.99
_TINY = np.finfo(float).tiny


class Weights(NamedTuple):
    """The weights of each source's features, and how surely the sources beat chance, from 0 to 1.

    A source that does not beat chance has only zeros, as has a feature that adds nothing.

    Attributes
    ----------
    beliefs : array, shape (n_tasks, n_classes)
        The probabilities from which the confusion matrices follow, if any source has weight. A task
        that came later has NaN and counts in no matrix, so the weights serve on as tasks are added.
    log_prior : array, shape (n_classes,)
    """

    by_source: Sequence[FloatArray]
    trust: float = 0.0
    beliefs: FloatArray = np.empty((0, 0))
    log_prior: FloatArray = np.empty(0)


class Weighed(NamedTuple):
    """The consensus with the evidence.

    Attributes
    ----------
    in_votes
        Each source's information on a task's class, as a multiple of that of one person's vote.
    """

    probabilities: FloatArray
    in_votes: Sequence[float]


def learn_weights(
    votes: Votes,
    probabilities: FloatArray,
    sources: Sequence[Source],
    independent: BoolArray | bool = True,
) -> Weights:
    """Weigh the sources, given the ``probabilities`` that any method has found from the ``votes``.

    ``independent`` marks the votes by which the sources may be judged, if not all.
    """
    usable = np.any([source.covered for source in sources], axis=0)[votes.tasks] & independent
    if not usable.any():
        return Weights([np.zeros(len(list(source.on(slice(0))))) for source in sources])
    n_floats = sum(source.n_tested + 1 for source in sources) * votes.n_classes * usable.sum()
    is_drawn = np.random.default_rng(0).random(len(votes)) < _ENOUGH_FLOATS / n_floats
    rows = np.flatnonzero(usable & is_drawn)
    features = [np.array(list(source.on(votes.tasks[rows]))) for source in sources]
    first, excess = _VoteModel.at_first(votes, probabilities), np.zeros(len(sources))
    for at, source in enumerate(sources):
        if not source.covered.any():
            continue
        weights, gain = first.best_weights(features[at][: source.n_tested], rows)
        # Each weight that is used fits the votes by half a nat, whatever they are.
        excess[at] = max(gain - source.chance_gain - np.count_nonzero(weights) / 2, 0)
    by_source: list[FloatArray] = [np.zeros(len(own)) for own in features]
    if not len(earned := np.flatnonzero(excess)):
        return Weights(by_source)

    design, people = np.concatenate([features[at] for at in earned]), first
    ends, weights = np.cumsum([len(features[at]) for at in earned]), np.zeros(len(design))
    for _ in range(_ROUNDS):
        weights, _ = people.best_weights(design, rows, start=weights)
        for at, own in zip(earned, np.split(weights, ends[:-1]), strict=True):
            by_source[at] = own
        shift = np.sum(_shifts(sources, by_source, votes), axis=0)
        people = people.updated(shift)
    # The matrices have followed every trial of the weights. They are learnt anew from the last.
    people = first
    for _ in range(_ROUNDS):
        people = people.updated(shift)
    trust = float(excess.sum() / (excess.sum() + _HALF_TRUST))
    return Weights(by_source, trust, people.beliefs, people.log_prior)


def add_evidence(
    votes: Votes,
    probabilities: FloatArray,
    sources: Sequence[Source],
    weights: Weights,
    hard_share: float = 0.0,
) -> Weighed:
    """Correct the people's ``probabilities``. A task without weighted evidence keeps its own.

    ``hard_share`` is the share of the team's disagreement that is due to hard tasks.
    """
    used = [s for s, own in zip(sources, weights.by_source, strict=True) if own.any()]
    if not used:
        return Weighed(probabilities, [0.0] * len(sources))
    shifts = _shifts(sources, weights.by_source, votes)
    beliefs = np.nan_to_num(weights.beliefs)
    shift, people = np.sum(shifts, axis=0), _VoteModel.fitted(votes, beliefs, weights.log_prior)
    one_vote = people.information(np.log(people.chances))
    in_votes = [
        weights.trust * people.information(own[source.covered]) / one_vote if own.any() else 0.0
        for source, own in zip(sources, shifts, strict=True)
    ]
    in_votes = project_wide("in votes", in_votes)

    ours = softmax(people.scores + shift)
    ours = _mix(ours, people.opinions(ours, shift), _OPINION * max(hard_share, 0))
    is_lone = votes.per_task[:, None] == 1
    # The method may know the people better than our matrices do, but the shift was learnt on those
    # matrices. So they count by half, and by less where the evidence would hardly change a label.
    # Of a lone vote the method knows no more than they do.
    theirs, pull = softmax(np.log(probabilities + _TINY) + shift), min(2 * sum(in_votes), 1)
    combined = _hedged(votes, _mix(theirs, ours, np.where(is_lone, 1, pull / 2)), pull)
    combined = _not_outvoted(votes, probabilities, _mix(probabilities, combined, weights.trust))
    covered = np.any([source.covered for source in used], axis=0) & shift.any(axis=1)
    return Weighed(clamp(votes, np.where(covered[:, None], combined, probabilities)), in_votes)


def _shifts(
    sources: Sequence[Source], by_source: Sequence[FloatArray], votes: Votes
) -> list[FloatArray]:
    """What each source adds to the log probability of each class on each task."""
    shifts: list[FloatArray] = [np.zeros((votes.n_tasks, votes.n_classes)) for _ in sources]
    for shift, source, weights in zip(shifts, sources, by_source, strict=True):
        if not weights.any():
            continue
        for weight, feature in zip(weights, source.on(slice(None)), strict=True):
            shift += weight * feature
    return shifts


@dataclass(frozen=True, eq=False)
class _VoteModel:
    """What the votes say of each class, by confusion matrices that leave the task out.

    Attributes
    ----------
    beliefs : array, shape (n_tasks, n_classes)
        The probabilities by which the matrices were counted, or zeros for a task that was not.
    log_prior : array, shape (n_classes,)
        The log probability of each class before the votes and the evidence, but for a constant.
    chances : array, shape (n_votes, n_classes)
        The chance of each vote if the class is true.
    scores : array, shape (n_tasks, n_classes)
        The log probability of each class after the votes, but for a constant.
    """

    votes: Votes
    beliefs: FloatArray
    log_prior: FloatArray
    chances: FloatArray
    scores: FloatArray

    @classmethod
    def at_first(cls, votes: Votes, probabilities: FloatArray) -> _VoteModel:
        """The model by a method's probabilities, which are not asked about lone votes."""
        lone = _mix(normalised(votes.counts.sum(axis=0)), votes.counts, _INFORMED)
        beliefs = clamp(votes, np.where(votes.per_task[:, None] == 1, lone, probabilities))
        return cls.fitted(votes, beliefs, np.log(normalised(beliefs.sum(axis=0) + 1)))

    def updated(self, shift: FloatArray) -> _VoteModel:
        """The model after a round of EM, in which the evidence adds ``shift`` to the log prior."""
        beliefs = clamp(self.votes, softmax(self.scores + shift))
        expected = softmax(self.log_prior + shift).sum(axis=0)
        log_prior = self.log_prior + np.log((beliefs.sum(axis=0) + 1) / (expected + 1))
        return self.fitted(self.votes, beliefs, log_prior)

    @classmethod
    def fitted(cls, votes: Votes, beliefs: FloatArray, log_prior: FloatArray) -> _VoteModel:
        """Pull each matrix toward the crowd's, made as much better or worse as its annotator is."""
        n_annotators, _, n_classes = votes.shape
        who, labels, own = votes.annotators, votes.labels, beliefs[votes.tasks]
        cells, same = who * n_classes + labels, np.eye(n_classes)
        # The axes are annotator, voted class and true class.
        counts = sums_by(cells, own, n_annotators * n_classes).reshape(-1, n_classes, n_classes)
        counts = project_wide("confusions", counts)
        crowd = counts.sum(axis=0) + same + 1 / n_classes
        crowd /= crowd.sum(axis=0)

        counted = own.sum(axis=1)
        misses = counted - own[np.arange(len(votes)), labels]
        usual = project_wide("misses", (misses.sum() + 0.5) / (counted.sum() + 1))
        n_misses, n_counted = project_wide(
            "misses by annotator", [np.bincount(who, x, n_annotators) for x in (misses, counted)]
        )
        n_other_misses = without_own(n_misses[who], misses)
        rates = n_other_misses + _SKILL_VOTES * usual
        rates /= np.maximum(n_counted[who] - counted, n_other_misses) + _SKILL_VOTES
        odds = (rates / (1 - rates) * (1 - usual) / usual)[:, None]
        expected = crowd[labels] * _mix(odds, 1, same[labels]) / _mix(odds, 1, np.diag(crowd))

        chances = without_own(counts[who, labels], own) + _ROW_VOTES * expected
        chances /= without_own(counts.sum(axis=1)[who], own) + _ROW_VOTES
        scores = log_prior + sums_by(votes.tasks, np.log(chances), votes.n_tasks)
        return cls(votes, beliefs, log_prior, chances, scores)

    def opinions(self, beliefs: FloatArray, shift: FloatArray) -> FloatArray:
        """The chance that one more person votes for each class, if each task has its own opinions.

        Their Dirichlet prior has the votes that the evidence predicts as its mean. It is as
        concentrated as makes two votes agree as often as they would by the ``beliefs``.
        """
        counts, prior = self.votes.counts, softmax(self.log_prior + shift)
        called = project_wide("votes by belief", normalised(beliefs.T @ counts + _TINY))
        predicted = prior @ called
        agreement, by_chance = (prior @ called**2).sum(), (predicted**2).sum()
        kappa = max((agreement - by_chance) / (len(counts) - by_chance + _TINY), _LEAST_KAPPA)
        return normalised(counts + project_wide("concentration", 1 / kappa - 1) * predicted + _TINY)

    def information(self, evidence: FloatArray) -> float:
        """How far a row of this evidence moves the prior, on average and in nats."""
        prior, moved = normalised(np.exp(self.log_prior)), softmax(evidence + self.log_prior)
        return float((moved * np.log(moved / prior + _TINY)).sum() / len(moved)) + _TINY

    def best_weights(
        self, features: FloatArray, rows: IntArray, start: FloatArray | None = None
    ) -> tuple[FloatArray, float]:
        """The weight of each feature, and how much likelier they make these votes, in nats.

        Each vote is predicted from the others on its task. A weight has a half-normal prior.
        """
        chances = self.chances[rows]
        others = self.scores[self.votes.tasks[rows]] - np.log(chances)
        # The first weight tones the other votes down. Where they are too sure, noise would gain.
        design = np.reshape([self.log_prior - others, *features], (-1, others.size))

        def loss(weights: FloatArray) -> tuple[float, FloatArray]:
            before = softmax(others + (weights @ design).reshape(others.shape))
            chance = np.einsum("vk,vk->v", before, chances)
            slope = design @ (before * (1 - chances / chance[:, None])).ravel()
            return weights @ weights / 2 - np.log(chance).sum(), slope + weights

        def best(limit: float, first: FloatArray) -> Any:
            bounds = [(0, 1), *[(0, limit)] * len(features)]
            return scipy.optimize.minimize(loss, np.r_[0, first], jac=True, bounds=bounds, tol=1e-6)

        zeros = np.zeros(len(features))
        found = best(np.inf, zeros if start is None else start)
        return found.x[1:], best(0, zeros).fun - found.fun


def _hedged(votes: Votes, probabilities: FloatArray, pull: float) -> FloatArray:
    """Move doubtful tasks toward the class that one more person would vote for.

    Learnt classes drift from their names. On a scale, "4" may come to hold tasks that most people
    give 5, and a close call would go to it.
    """
    called = project_wide("votes by class", normalised(probabilities.T @ votes.counts + _TINY))
    doubt = np.minimum(2 * (1 - probabilities.max(axis=1, keepdims=True)), 1)
    return _mix(probabilities, probabilities @ called, pull * doubt)


def _not_outvoted(votes: Votes, before: FloatArray, after: FloatArray) -> FloatArray:
    """Keep a class that nobody gave below the best voted class, where two people gave the label."""
    agreed = np.take_along_axis(votes.counts, before.argmax(axis=1)[:, None], axis=1) > 1
    voted = votes.counts > 0
    limit = _CLOSE * (after * voted).max(axis=1, keepdims=True)
    return normalised(np.where(agreed & ~voted, np.minimum(after, limit), after))


def _mix(
    one: FloatArray, other: FloatArray | IntArray | float, share: FloatArray | float
) -> FloatArray:
    return one + share * (other - one)
