"""A vote with one weight for each annotator, read through one confusion matrix for all.

The shared matrix lets a vote support the classes that it is often mistaken for. On a scale, that
makes the middle one of three different votes win, though nothing says that the classes are ordered.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

from ls_misc.engine.auto.models import CROWD_VOTES
from ls_misc.engine.confusion import log_confusion
from ls_misc.engine.data import FloatArray, Votes
from ls_misc.engine.posterior import softmax
from ls_misc.engine.subtypes import state_sizes

# Weak annotators' errors go together more than strong ones', so weight rises faster than skill.
SKILL_POWER = 1.5
# A crowd at chance has no skill to measure an annotator against.
LEAST_SKILL = 0.05
# A shared matrix blurs the evidence. This makes it about as sure of itself as the other candidates.
SHARPNESS = 2.0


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

    @classmethod
    def learn(cls, votes: Votes, consensus: FloatArray) -> WeightedVote:
        """Weigh annotators by their skill against ``consensus``."""
        sizes = state_sizes(votes, consensus) + 1
        shares = sizes / sizes.sum()
        pooled = _tallies(votes, np.ones(votes.n_annotators)).T @ consensus
        # Counting a mistake both ways keeps one class from swallowing its neighbour.
        counts = pooled + pooled.T + np.eye(votes.n_classes) + 1
        weights = _relative_skill(votes, consensus, shares) ** SKILL_POWER
        return cls(weights, log_confusion(counts[None])[0], np.log(shares))

    def scores(self, votes: Votes) -> FloatArray:
        """Log scores, ``(n_tasks, n_classes)``. Gold plays no part."""
        scores: FloatArray = _tallies(votes, self.weights) @ self.log_rates
        scores += self.log_prior
        return scores

    def probabilities(self, votes: Votes) -> FloatArray:
        return softmax(SHARPNESS * self.scores(votes))

    def annotator_rates(self) -> FloatArray:
        """The confusion matrices that the weights stand for, one for each annotator."""
        log_used = np.log(np.exp(self.log_rates) @ np.exp(self.log_prior))
        scores = self.weights[:, None, None] * (self.log_rates.T - log_used)
        rates = softmax(scores.reshape(-1, len(log_used)), log_used)
        return rates.reshape(scores.shape).transpose(0, 2, 1)


def _tallies(votes: Votes, weights: FloatArray) -> scipy.sparse.csr_array:
    """The weight cast for each class, ``(n_tasks, n_classes)``, with an entry for every vote."""
    entries = weights[votes.annotators], votes.labels, votes.unfolded.indptr
    return scipy.sparse.csr_array(entries, (votes.n_tasks, votes.n_classes))


def _relative_skill(votes: Votes, consensus: FloatArray, shares: FloatArray) -> FloatArray:
    """Each annotator's Cohen's kappa with the consensus, over the crowd's. Never below zero."""
    right, lucky = (
        np.bincount(votes.annotators, chances, votes.n_annotators)
        for chances in (consensus[votes.tasks, votes.labels], shares[votes.labels])
    )
    earned, possible = right - lucky, votes.per_annotator - lucky
    crowd = max(earned.sum() / (possible.sum() + 1), LEAST_SKILL)
    skill: FloatArray = (earned / crowd + CROWD_VOTES) / (possible + CROWD_VOTES)
    return np.maximum(skill, 0)
