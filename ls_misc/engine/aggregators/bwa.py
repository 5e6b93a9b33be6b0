"""Bayesian weighted average (BWA): a vote in which each annotator counts by their precision.

Li, Rubinstein and Cohn, "Truth inference at scale: a Bayesian model for adjudicating highly
redundant crowd annotations", WWW 2019. For each class against the rest, a task's truth is a real
number, and a vote is that number plus Gaussian noise whose precision has a Gamma prior.

The paper stops at the arg max. Here the scores are scaled to sum to one, so they are weighted
shares of the vote and not calibrated probabilities.
"""

from dataclasses import dataclass

import numpy as np

from ls_misc.engine.data import Consensus, FloatArray, Votes, WarmStart
from ls_misc.engine.memory import require_memory, vote_floats
from ls_misc.engine.posterior import clamp, iterate, starting_point
from ls_misc.engine.project_wide import project_wide

# Without a single disagreement the noise would be zero, and every weight infinite.
_LEAST_NOISE = 1e-6


@dataclass(frozen=True, kw_only=True)
class BWA:
    """``strength`` is the weight of the prior on an annotator's precision, in votes (``a_v``)."""

    decides_subsets = True

    strength: float = 15.0
    max_iter: int = 100
    tol: float = 1e-3

    def aggregate(self, votes: Votes) -> Consensus:
        return self.resume(votes, WarmStart())

    def resume(self, votes: Votes, warm_start: WarmStart) -> Consensus:
        floats = 3 * vote_floats(votes) + 5 * votes.n_annotators * votes.n_classes
        require_memory(floats, "bwa", votes)
        tallies, voted = votes.unfolded, votes.per_task > 0
        presence = votes.presence()
        cells = votes.tasks * votes.n_classes + votes.labels
        seen = self.strength + votes.per_annotator[:, None]
        prior_error = self.strength * _noise(votes)

        def update(truth: FloatArray) -> FloatArray:
            # (vote - truth)^2 is truth^2, plus 1 - 2 truth for the class that was voted.
            own = np.bincount(tallies.indices, 1 - 2 * truth.ravel()[cells], tallies.shape[1])
            error = presence.T @ truth**2 + own.reshape(-1, votes.n_classes)
            weights = project_wide("weights", seen / (prior_error + error))
            support = np.bincount(cells, weights.ravel()[tallies.indices], truth.size)
            mean = project_wide("mean", voted @ truth / voted.sum())
            return clamp(votes, (mean + support.reshape(truth.shape)) / (1 + presence @ weights))

        start = starting_point(votes, warm_start)
        fit = iterate(update, start, max_iter=self.max_iter, tol=self.tol)
        shares = fit.probabilities / fit.probabilities.sum(axis=1, keepdims=True)
        return Consensus(shares, fit.n_iter, fit.converged, warm_start=fit.warm_start)


def _noise(votes: Votes) -> float:
    """The prior error rate: the votes' variance about the majority, stretched to reach 1."""
    n_votes, n_classes = np.maximum(votes.per_task, 1), votes.n_classes
    scatter = len(votes) - ((votes.counts**2).sum(axis=1) / n_votes).sum()
    variance = float(scatter) / (len(votes) * n_classes)
    return max(4 * (1 - 1 / n_classes) * variance, _LEAST_NOISE)
