"""Enhanced Bayesian classifier combination (EBCC), for annotators who err together.

Li, Rubinstein and Cohn, "Exploiting worker correlation for label aggregation in crowdsourcing",
ICML 2019. Each class is a mixture of subtypes, each annotator has a row of confusion rates for
each subtype, and the fit is by mean field.

The paper keeps the best of several random starts. Here there is one start, which sorts a class's
tasks into subtypes by how much of the vote it got, so the result is the same however the tasks are
numbered, and a few subtypes do the work of the paper's ten. Gold decides its own task only.
"""

from dataclasses import dataclass

import scipy

from ls_misc.engine.data import Consensus, FloatArray, Votes
from ls_misc.engine.memory import confusion_floats, require_memory
from ls_misc.engine.patterns import Patterns
from ls_misc.engine.posterior import clamp, vote_shares
from ls_misc.engine.subtypes import (
    Learner,
    Rates,
    fit_states,
    merge,
    state_counter,
    vote_prior,
)


@dataclass(frozen=True, kw_only=True)
class EBCC:
    """Dirichlet priors: ``right`` and ``wrong`` on the votes, ``mixing`` on the subtypes."""

    decides_subsets = True

    n_subtypes: int = 3
    right: float = 4.0
    wrong: float = 1.0
    mixing: float = 0.1
    max_iter: int = 100
    tol: float = 1e-3

    def aggregate(self, votes: Votes) -> Consensus:
        require_memory(self.n_subtypes * confusion_floats(votes), "ebcc", votes)
        patterns = Patterns.one_for_each_task(votes)
        learn = self.learner(patterns)
        fit = fit_states(patterns, learn, self.n_subtypes, max_iter=self.max_iter, tol=self.tol)
        probabilities = clamp(votes, merge(fit.probabilities, votes.n_classes))
        return Consensus(probabilities, fit.n_iter, fit.converged)

    def learner(self, patterns: Patterns) -> Learner:
        """The mean-field update of the rates, given the states."""
        n_classes, count = patterns.votes.n_classes, state_counter(patterns)
        vote_pseudocounts = vote_prior(
            n_classes, n_classes * self.n_subtypes, self.right, self.wrong
        )
        # As in the paper, the prior on the class sizes is the vote's own count of them.
        class_pseudocounts = patterns.sizes(vote_shares(patterns.votes)) + 1

        def learn(states: FloatArray) -> Rates:
            sizes = patterns.sizes(states).reshape(n_classes, self.n_subtypes)
            log_prior = _expected_logs(sizes + self.mixing)
            log_prior += scipy.special.digamma(class_pseudocounts + sizes.sum(axis=1))[:, None]
            return Rates(_expected_logs(count(states) + vote_pseudocounts), log_prior.ravel())

        return learn


def _expected_logs(counts: FloatArray) -> FloatArray:
    """The mean log of a Dirichlet with these counts along axis 1."""
    totals = counts.sum(axis=1, keepdims=True)
    logs: FloatArray = scipy.special.digamma(counts) - scipy.special.digamma(totals)
    return logs
