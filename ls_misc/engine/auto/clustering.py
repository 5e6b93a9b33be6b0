"""Measure whether annotators err on the same tasks, which tells hard tasks from slips."""

from typing import NamedTuple

import numpy as np

from ls_misc.engine.auto.tuning import Tuning
from ls_misc.engine.auto.vote import tallies
from ls_misc.engine.data import FloatArray, Votes
from ls_misc.engine.uncertainty import HARD_SHARES

# Up to so many votes on a task, independent errors can explain any pattern of agreement.
_TOO_FEW_VOTES = 3
# Real teams show about this correlation, give or take the given share of it, from
# this hard share upward.
_USUAL_CORRELATION, _SPREAD, _PLAINLY_HARD = 0.06, 0.3, 0.3
# Independent errors seem correlated by about this much, since the consensus is not the truth.
_MISFIT = 0.007


class Clustering(NamedTuple):
    """The correlation between two annotators' errors on a task, and its standard ``error``.

    ``telling`` is the share of the pairs of votes that are on tasks with enough votes to show it.
    """

    correlation: float
    error: float
    telling: float

    def log_likelihood(self) -> FloatArray:
        """Of each hard share. The correlation shows whether tasks are hard, but not how hard."""
        usual = _USUAL_CORRELATION * self.telling
        expected = usual * np.clip(HARD_SHARES / _PLAINLY_HARD, 0, 1)
        variance = self.error**2 + (_SPREAD * expected) ** 2 + _MISFIT**2
        # A correlation far above the usual says no more than a high one.
        miss = min(self.correlation, 1.5 * usual) - expected
        fit: FloatArray = -(miss**2 / variance + np.log(variance)) / 2
        return fit


def error_rate(votes: Votes, probabilities: FloatArray, weights: FloatArray) -> float:
    """The expected share of wrong votes. Annotators count by weight, so a guesser hardly does."""
    vote_weights = weights[votes.annotators]
    wrong = np.maximum(1 - probabilities[votes.tasks, votes.labels], 0)
    return float(vote_weights @ wrong / (vote_weights.sum() + np.finfo(float).tiny))


def error_clustering(
    votes: Votes, probabilities: FloatArray, weights: FloatArray, tuning: Tuning
) -> Clustering:
    """How the annotators' errors cluster, if the classes have these probabilities.

    A vote's residual is whether it is right, less its annotator's accuracy on that class. Each task
    adds up the products of two residuals, for every class that it may have.
    """
    present = votes.presence()
    chances = probabilities[votes.tasks, votes.labels]
    class_totals = present.T @ probabilities
    class_hits = np.bincount(votes.unfolded.indices, chances, class_totals.size).reshape(
        class_totals.shape
    )
    crowd = (class_hits.sum(axis=0) + 1) / (class_totals.sum(axis=0) + 2)
    accuracy = (class_hits + tuning.prior_votes * crowd) / (class_totals + tuning.prior_votes)

    def over_classes(values: FloatArray) -> FloatArray:
        sums: FloatArray = np.einsum("tk,tk->t", probabilities, values)
        return sums

    expected = weights[:, None] * accuracy
    spread = weights[:, None] * np.sqrt(accuracy * (1 - accuracy))
    # The products of pairs are the square of the sum, less the sum of the squares.
    products = over_classes((tallies(votes, weights) - present @ expected) ** 2)
    products -= over_classes(present @ expected**2)
    vote_weights = weights[votes.annotators]
    own = chances * vote_weights * (vote_weights - 2 * expected[votes.annotators, votes.labels])
    products -= np.bincount(votes.tasks, own, votes.n_tasks)
    possible = over_classes((present @ spread) ** 2 - present @ spread**2).sum()
    error = np.sqrt(len(products) * products.var())
    # One imagined uncorrelated pair keeps rounding error from passing for a correlation.
    correlation, error = products.sum() / (possible + 1), error / (possible + 1)
    return Clustering(float(correlation), float(error), _telling_share(votes, vote_weights))


def _telling_share(votes: Votes, vote_weights: FloatArray) -> float:
    """A vote with less than half the usual weight counts in part, and a guesser's not at all."""
    n_votes = np.bincount(votes.tasks, np.minimum(2 * vote_weights, 1), votes.n_tasks)
    pairs = n_votes * np.maximum(n_votes - 1, 0)
    return float(pairs @ np.clip(n_votes - _TOO_FEW_VOTES, 0, 1) / (pairs.sum() + 1))
