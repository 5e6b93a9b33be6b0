"""Enhanced Bayesian classifier combination (EBCC), for annotators who err together.

Li, Rubinstein and Cohn, "Exploiting worker correlation for label aggregation in crowdsourcing",
ICML 2019. Each class is a mixture of subtypes, each annotator has a row of confusion rates for
each subtype, and the fit is by mean field.

The paper keeps the best of several random starts. Here there is one start, which sorts a class's
tasks into subtypes by how much of the vote it got, so the result is the same however the tasks are
numbered, and a few subtypes do the work of the paper's ten.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import comb, digamma

from ls_misc.engine.data import Consensus, FloatArray, Votes
from ls_misc.engine.memory import confusion_floats, require_memory
from ls_misc.engine.posterior import clamp, iterate, softmax, vote_shares


@dataclass(frozen=True, kw_only=True)
class EBCC:
    """Dirichlet priors: ``right`` and ``wrong`` on the votes, ``mixing`` on the subtypes."""

    n_subtypes: int = 3
    right: float = 4.0
    wrong: float = 1.0
    mixing: float = 0.1
    max_iter: int = 200
    tol: float = 1e-3

    def aggregate(self, votes: Votes) -> Consensus:
        require_memory(self.n_subtypes * confusion_floats(votes), "ebcc", votes)
        shares, voted = clamp(votes, vote_shares(votes)), votes.per_task > 0
        n_classes, n_states = votes.n_classes, votes.n_classes * self.n_subtypes
        # As in the paper, the prior on the class shares is the vote's own count of them.
        class_prior = voted @ shares + 1
        vote_prior = np.where(np.eye(n_classes, dtype=bool), self.right, self.wrong)
        vote_prior = vote_prior.repeat(self.n_subtypes, axis=1)

        def update(states: FloatArray) -> FloatArray:
            sizes = (voted @ states).reshape(n_classes, self.n_subtypes)
            log_sizes = _expected_logs(sizes + self.mixing)
            log_sizes += digamma(class_prior + sizes.sum(axis=1))[:, None]
            counts = (votes.unfolded.T @ states).reshape(-1, n_classes, n_states)
            log_rates = _expected_logs(counts + vote_prior).reshape(-1, n_states)
            scores = votes.unfolded @ log_rates + log_sizes.ravel()
            return softmax(rule_out_by_gold(votes, scores))

        start = split_into_subtypes(shares, self.n_subtypes)
        fit = iterate(update, start, max_iter=self.max_iter, tol=self.tol)
        probabilities = fit.probabilities.reshape(votes.n_tasks, n_classes, -1).sum(axis=2)
        return Consensus(clamp(votes, probabilities), fit.n_iter, fit.converged)


def split_into_subtypes(shares: FloatArray, n_subtypes: int) -> FloatArray:
    """Deal each class's share out to its subtypes, from contested to unanimous.

    Returns ``(n_tasks, n_classes * n_subtypes)``, with a class's subtypes side by side.
    """
    steps = np.arange(n_subtypes)
    ease = 0.05 + 0.9 * shares[:, :, None]
    binomial = comb(n_subtypes - 1, steps) * ease**steps * (1 - ease) ** steps[::-1]
    states: FloatArray = (shares[:, :, None] * binomial).reshape(len(shares), -1)
    return states


def rule_out_by_gold(votes: Votes, scores: FloatArray) -> FloatArray:
    """Leave a gold task only the subtypes of its class, in place."""
    known = votes.gold_tasks
    classes = np.arange(votes.n_classes).repeat(scores.shape[1] // votes.n_classes)
    scores[known] = np.where(classes == votes.gold[known, None], scores[known], -np.inf)
    return scores


def _expected_logs(counts: FloatArray) -> FloatArray:
    """The mean log of a Dirichlet with these counts along axis 1."""
    logs: FloatArray = digamma(counts) - digamma(counts.sum(axis=1, keepdims=True))
    return logs
