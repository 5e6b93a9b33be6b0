"""Combine models' answers with a consensus of people.

The models are not voters. Together they set each task's prior, through a weighted sum of features
of their answers. The weights are those that best predict each person's vote from the task's other
votes. So models gain nothing by agreeing with each other, and similar models share one weight.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from ls_misc.engine.auto.models import shrunk
from ls_misc.engine.confusion import confusion_counts
from ls_misc.engine.data import BoolArray, FloatArray, IntArray, Votes
from ls_misc.engine.posterior import clamp, normalised, softmax

NO_ANSWER = -1

# Each row of a model's or a person's table starts as the usual one, with the weight of this many.
_PRIOR_VOTES = 5.0
# In nats. Chance yields this gain in likelihood, and half a nat more for each weight.
_CHANCE_GAIN = 1.0
# The weights are learnt from a sample of the votes whose features fit in about this many floats.
_ENOUGH_FLOATS = 2**21
# A class that nobody voted for reaches at most this share of the best class that got a vote.
_CLOSE = 0.99
_TINY = np.finfo(float).tiny


@dataclass(frozen=True, eq=False)
class Weighed:
    """The consensus with the models' evidence, and the weight that it got.

    Attributes
    ----------
    weights : array, shape (n_models,)
        Zero for a model that adds nothing to the others.
    in_votes
        The models' information on a task's class, as a multiple of that of one person's vote.
    """

    probabilities: FloatArray
    weights: FloatArray
    in_votes: float = 0.0


def weigh_evidence(
    votes: Votes,
    probabilities: FloatArray,
    predicted: IntArray,
    independent: BoolArray | bool = True,
) -> Weighed:
    """Correct the ``probabilities`` that any method has found from the people's ``votes``.

    Parameters
    ----------
    predicted : array, shape (n_models, n_tasks)
        Each model's class, ``n_classes`` for any other answer, or ``NO_ANSWER``.
    independent : array, shape (n_votes,), optional
        The votes by which the models may be judged, if not all.
    """
    unchanged = Weighed(probabilities, np.zeros(len(predicted)))
    usable = (predicted != NO_ANSWER).any(axis=0)[votes.tasks] & independent
    if not usable.any():
        return unchanged
    share = _ENOUGH_FLOATS / (2 * len(predicted) * votes.n_classes * usable.sum())
    training = np.flatnonzero(usable & (np.random.default_rng(0).random(len(votes)) < share))
    features = _Features(predicted, probabilities)
    people = _VoteModel.fitted(votes, probabilities)
    weights, gain = _learn_weights(people, features, training)
    if (excess := gain - _CHANCE_GAIN - np.count_nonzero(weights) / 2) <= 0:
        return unchanged

    # The models beat chance, so they may help to estimate the people's confusion matrices.
    people = _VoteModel.fitted(votes, people.beliefs(features.shift(weights)))
    weights, _ = _learn_weights(people, features, training)
    shift, weights = features.shift(weights), weights.reshape(-1, 2).sum(axis=1)
    if not (covered := (predicted[weights > 0] != NO_ANSWER).any(axis=0)).any():
        return unchanged
    trust = excess / (excess + _CHANCE_GAIN)
    in_votes = (
        trust * people.information(shift[covered]) / people.information(np.log(people.chances))
    )

    # The method may know the people better than our matrices do, but the shift was learnt on those
    # matrices. So they count by half, and by less where the models would hardly change a label.
    shifted, pull = softmax(np.log(probabilities + _TINY) + shift), min(2 * in_votes, 1)
    combined = _hedged(votes, _mix(shifted, people.beliefs(shift), pull / 2), pull)
    combined = _not_outvoted(votes, probabilities, _mix(probabilities, combined, trust))
    return Weighed(
        clamp(votes, np.where(covered[:, None], combined, probabilities)), weights, in_votes
    )


@dataclass(frozen=True, eq=False)
class _Features:
    """Two features of each class from each model, given the people's ``beliefs`` about the tasks.

    One is whether the model named the class, which takes few tasks to weigh. The other is how much
    likelier the class has been after that answer, which knows the model's confusions and biases.
    """

    predicted: IntArray
    beliefs: FloatArray

    def on(self, tasks: IntArray | slice) -> Iterator[FloatArray]:
        n_classes, own = self.beliefs.shape[1], self.beliefs[tasks]
        # The last two rows are for another answer, and for none.
        named = np.eye(n_classes + 2, n_classes)
        for predicted in self.predicted:
            answers, answered = predicted[tasks], predicted[tasks, None] != NO_ANSWER
            table = _sums(predicted % len(named), self.beliefs, len(named))
            table[NO_ANSWER] = 0
            base_rates = table.sum(axis=1) @ named / (table.sum() + _TINY)
            yield answered * (named[answers] - base_rates)
            # A task is left out of the counts, so that its own votes do not predict themselves.
            usual = normalised(table.sum(axis=0) - answered * own + 1)
            after = normalised(table[answers] - answered * own + _PRIOR_VOTES * usual)
            yield answered * np.log(after / usual)

    def shift(self, weights: FloatArray) -> FloatArray:
        """What the models add to the log probability of each class on each task."""
        features = zip(weights, self.on(slice(None)), strict=True)
        return sum((weight * feature for weight, feature in features), np.zeros_like(self.beliefs))


@dataclass(frozen=True, eq=False)
class _VoteModel:
    """What the votes say of each class, by confusion matrices that leave the task out.

    Attributes
    ----------
    chances : array, shape (n_votes, n_classes)
        The chance of each vote if the class is true.
    scores : array, shape (n_tasks, n_classes)
        The log of each class's probability, but for a constant.
    """

    votes: Votes
    prior: FloatArray
    chances: FloatArray
    scores: FloatArray

    @classmethod
    def fitted(cls, votes: Votes, beliefs: FloatArray) -> _VoteModel:
        counts, own = shrunk(confusion_counts(votes, beliefs), _PRIOR_VOTES), beliefs[votes.tasks]
        alike, total = counts[votes.annotators, votes.labels], counts.sum(axis=1)[votes.annotators]
        chances = (alike - own) / (total - own)
        prior = normalised(beliefs.sum(axis=0) + 1)
        scores = np.log(prior) + _sums(votes.tasks, np.log(chances), votes.n_tasks)
        return cls(votes, prior, chances, scores)

    def beliefs(self, shift: FloatArray) -> FloatArray:
        return clamp(self.votes, softmax(self.scores + shift))

    def information(self, evidence: FloatArray) -> float:
        """How far a row of this evidence moves the prior, on average and in nats."""
        moved = softmax(evidence + np.log(self.prior))
        return float(scipy.special.rel_entr(moved, self.prior).sum() / len(moved))


def _learn_weights(
    people: _VoteModel, features: _Features, rows: IntArray
) -> tuple[FloatArray, float]:
    """The weight of each feature, and how much likelier the features make these votes, in nats.

    Each vote is predicted from the others on its task. A weight has a half-normal prior.
    """
    tasks, chances = people.votes.tasks[rows], people.chances[rows]
    others = people.scores[tasks] - np.log(chances)
    # The first weight tones the other votes down. Where they are too sure, mere noise would gain.
    design = np.reshape([np.log(people.prior) - others, *features.on(tasks)], (-1, others.size))

    def loss(weights: FloatArray) -> tuple[float, FloatArray]:
        before = softmax(others + (weights @ design).reshape(others.shape))
        chance = np.einsum("vk,vk->v", before, chances)
        slope = design @ (before * (1 - chances / chance[:, None])).ravel()
        return weights @ weights / 2 - np.log(chance).sum(), slope + weights

    def best(limit: float) -> Any:
        bounds = [(0, 1), *[(0, limit)] * (len(design) - 1)]
        return scipy.optimize.minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds)

    without, found = best(0), best(np.inf)
    return found.x[1:], without.fun - found.fun


def _hedged(votes: Votes, probabilities: FloatArray, pull: float) -> FloatArray:
    """Move doubtful tasks toward the class that one more person would vote for.

    Learnt classes drift from their names. On a scale, "4" may come to hold tasks that most people
    give 5, and a close call would go to it.
    """
    called = normalised(probabilities.T @ votes.counts + _TINY)
    doubt = np.minimum(2 * (1 - probabilities.max(axis=1, keepdims=True)), 1)
    return _mix(probabilities, probabilities @ called, pull * doubt)


def _not_outvoted(votes: Votes, before: FloatArray, after: FloatArray) -> FloatArray:
    """Keep a class that nobody gave below the best voted class, where two people gave the label."""
    agreed = np.take_along_axis(votes.counts, before.argmax(axis=1)[:, None], axis=1) > 1
    voted = votes.counts > 0
    limit = _CLOSE * (after * voted).max(axis=1, keepdims=True)
    return normalised(np.where(agreed & ~voted, np.minimum(after, limit), after))


def _sums(groups: IntArray, rows: FloatArray, n_groups: int) -> FloatArray:
    return np.column_stack([np.bincount(groups, column, n_groups) for column in rows.T])


def _mix(one: FloatArray, other: FloatArray, share: FloatArray | float) -> FloatArray:
    return one + share * (other - one)
