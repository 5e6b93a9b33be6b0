"""Turn blended probabilities into ones that can be read as the chance of being right.

The candidates take votes as independent evidence. That is right for people who only slip, and too
sure of people who share their blind spots. Which of the two they are shows in their errors: shared
ones cluster on the same tasks, and are the likelier the more errors there are.

Let u be the share of wrong votes, by the blend, and r the correlation between two annotators'
errors on a task. The odds of each label are raised to the power ``t = 1 / (1 + u (u +
clustering_weight * r))``. Then the share ``u (1 - t)^2`` of the probability, the doubt, is spread
over all classes.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import scipy

from ls_misc.engine.auto.tuning import Tuning
from ls_misc.engine.auto.vote import tallies
from ls_misc.engine.data import FloatArray, IntArray, Votes

_TINY = np.finfo(float).tiny


@dataclass(frozen=True)
class Hedge:
    """How much less sure to be than the blend. It changes no label and no tie.

    Attributes
    ----------
    tempering
        The power on the odds of a label.
    doubt
        The share of tasks on which the votes say nothing about the truth.
    """

    tempering: float = 1.0
    doubt: float = 0.0

    @classmethod
    def by_votes(cls, rate: float, clustering: float, tuning: Tuning) -> Hedge:
        """The hedge for this ``rate`` of the annotators' errors, and their ``clustering``."""
        tempering = 1 / (1 + rate * (rate + tuning.clustering_weight * clustering))
        return cls(tempering, rate * (1 - tempering) ** 2)

    def by_gold(self, probabilities: FloatArray, truth: IntArray, tuning: Tuning) -> Hedge:
        """This hedge with the most probable doubt, given that these tasks have the classes
        ``truth``.

        The present doubt is the prior, and is worth ``prior_votes`` tasks.
        """
        chances = self._temper(probabilities)[np.arange(len(truth)), truth]
        chance, prior = 1 / probabilities.shape[1], tuning.prior_votes

        def negative_log_posterior(doubt: float) -> float:
            before = self.doubt * np.log(doubt) + (1 - self.doubt) * np.log(1 - doubt)
            return -float(prior * before + np.log(chances + doubt * (chance - chances)).sum())

        found = scipy.optimize.minimize_scalar(
            negative_log_posterior, bounds=(0, 1), method="bounded"
        )
        return replace(self, doubt=float(found.x))

    def apply(self, probabilities: FloatArray) -> FloatArray:
        """The hedged probabilities, as a new array ``(n_tasks, n_classes)``."""
        hedged = self._temper(probabilities)
        hedged += self.doubt * (1 / hedged.shape[1] - hedged)
        return hedged

    def _temper(self, probabilities: FloatArray) -> FloatArray:
        """Lower the odds of each label that is likelier than not."""
        leads = probabilities > 0.5
        # The sum of the rest is more exact than one minus the top, which rounds to zero.
        rest = np.where(leads, 0, probabilities) @ np.ones(probabilities.shape[1])
        rest = np.clip(rest, _TINY, 0.5)[:, None]
        tempered = 1 / (1 + ((1 - rest) / rest) ** self.tempering)
        return np.where(leads, 1 - tempered, probabilities * (tempered / rest))


def error_rate(votes: Votes, probabilities: FloatArray, weights: FloatArray) -> float:
    """The expected share of wrong votes. Annotators count by weight, so a guesser hardly does."""
    vote_weights = weights[votes.annotators]
    wrong = np.maximum(1 - probabilities[votes.tasks, votes.labels], 0)
    return float(vote_weights @ wrong / (vote_weights.sum() + _TINY))


def error_clustering(
    votes: Votes, probabilities: FloatArray, weights: FloatArray, tuning: Tuning
) -> float:
    """The correlation between two annotators' errors on a task, less half its standard error.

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
    excess = products.sum() - np.sqrt(len(products) * products.var()) / 2
    # One imagined uncorrelated pair keeps rounding error from passing for a correlation.
    return max(float(excess / (possible + 1)), 0.0)
