"""A vote with one weight for each annotator, read through one confusion matrix for all.

The shared matrix lets a vote support the classes that it is often mistaken for. On a scale, that
makes the middle one of three different votes win, though nothing says that the classes are ordered.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ls_misc.engine.auto.tuning import Tuning
from ls_misc.engine.auto.vote import tallies
from ls_misc.engine.confusion import log_confusion
from ls_misc.engine.data import FloatArray, Votes
from ls_misc.engine.posterior import softmax


@dataclass(frozen=True, eq=False)
class WeightedVote:
    """The score of a class is its log prior plus the weighted log rates of the task's votes.

    Attributes
    ----------
    weights : array, shape (n_annotators,)
        About 1 for an annotator as skilled as the crowd.
    log_rates : array, shape (voted class, true class)
    log_prior : array, shape (n_classes,)
    """

    weights: FloatArray
    log_rates: FloatArray
    log_prior: FloatArray
    sharpness: float

    @classmethod
    def learn(cls, votes: Votes, consensus: FloatArray, tuning: Tuning) -> WeightedVote:
        """Weigh annotators by their skill against ``consensus``."""
        sizes = (votes.per_task > 0).astype(float) @ consensus + 1
        shares = sizes / sizes.sum()
        pooled = tallies(votes, np.ones(votes.n_annotators)).T @ consensus
        # Counting a mistake both ways keeps one class from swallowing its neighbour.
        counts = pooled + pooled.T + np.eye(votes.n_classes) + 1
        weights = _relative_skill(votes, consensus, shares, tuning) ** tuning.skill_power
        return cls(weights, log_confusion(counts[None])[0], np.log(shares), tuning.sharpness)

    def scores(self, votes: Votes) -> FloatArray:
        """Log scores, ``(n_tasks, n_classes)``. Gold plays no part."""
        scores: FloatArray = tallies(votes, self.weights) @ self.log_rates
        scores += self.log_prior
        return scores

    def probabilities(self, votes: Votes) -> FloatArray:
        """The sharpened softmax of the scores, ``(n_tasks, n_classes)``."""
        return softmax(self.sharpness * self.scores(votes))

    def annotator_rates(self) -> FloatArray:
        """The confusion matrices that the weights imply: ``(n_annotators, voted, true class)``."""
        log_used = np.log(np.exp(self.log_rates) @ np.exp(self.log_prior))
        scores = self.weights[:, None, None] * (self.log_rates.T - log_used)
        rates = softmax(scores.reshape(-1, len(log_used)), log_used)
        return rates.reshape(scores.shape).transpose(0, 2, 1)


def _relative_skill(
    votes: Votes, consensus: FloatArray, shares: FloatArray, tuning: Tuning
) -> FloatArray:
    """Each annotator's Cohen's kappa with the consensus, over the crowd's. Never below zero."""
    right, by_chance = (
        np.bincount(votes.annotators, chances, votes.n_annotators)
        for chances in (consensus[votes.tasks, votes.labels], shares[votes.labels])
    )
    earned, possible = right - by_chance, votes.per_annotator - by_chance
    crowd = max(earned.sum() / (possible.sum() + 1), tuning.negligible)
    skill: FloatArray = (earned / crowd + tuning.prior_votes) / (possible + tuning.prior_votes)
    return np.maximum(skill, 0)
