"""Turn blended probabilities into ones that can be read as the chance of being right.

The blend takes votes as independent evidence, which is right for people who only slip. The opposite
view is that every task has its own distribution of opinions, of which the true answer is one more
draw. Its Dirichlet-multinomial posterior is here called the *opinion*. The probabilities are

    blend + hard share * (opinion - blend)

with the misled share spread over all classes. ``engine/uncertainty.py`` explains the two shares.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ls_misc.engine.auto.tuning import Tuning
from ls_misc.engine.auto.vote import checked, tallies
from ls_misc.engine.data import Consensus, FloatArray, IntArray, Votes, row_maxima
from ls_misc.engine.posterior import clamp
from ls_misc.engine.project_wide import project_wide, project_wide_call
from ls_misc.engine.uncertainty import HARD_SHARES, MISLED_SHARES, Uncertainty

# A label keeps at least this share of its lead over every other class, so that it never changes.
_LEAST_LEAD = 0.05
_TINY = np.finfo(float).tiny


def calibrated(
    blended: FloatArray, opinion: FloatArray, belief: FloatArray
) -> tuple[FloatArray, Uncertainty]:
    """The probabilities at the mean of the ``belief``. They have the blend's labels and ties."""
    line = _Line.between(blended, opinion)
    hard = max(float(belief @ HARD_SHARES), _TINY)
    steps = np.minimum(hard, line.longest_steps())
    probabilities = np.maximum(blended + steps[:, None] * line.direction, 0)
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    n_classes = blended.shape[1]
    spread = min(float(belief @ MISLED_SHARES) * n_classes / max(n_classes - 1, 1), 1 - _LEAST_LEAD)
    probabilities += spread * (1 / n_classes - probabilities)
    return probabilities, Uncertainty(-line.of_labels(line.direction) * steps / hard, belief)


def belief_given_gold(
    blended: FloatArray, opinion: FloatArray, belief: FloatArray, truth: IntArray, weight: float
) -> FloatArray:
    """The belief once these tasks turn out to have these classes. Each counts by ``weight``."""
    probabilities, uncertainty = calibrated(blended, opinion, belief)
    found = Consensus(probabilities)
    credit = found.leaders[np.arange(len(truth)), truth] / found.leaders.sum(axis=1)
    return uncertainty.given(1 - found.confidence, credit, np.full(len(truth), weight))


def opinions(votes: Votes, blended: FloatArray, tuning: Tuning) -> FloatArray:
    """The chance that one more skilled vote on a task names each class.

    The prior of a task's opinions has the classes' shares as its mean. Its concentration is the one
    at which two votes agree as often as this team's do: their kappa is 1 / (1 + concentration).
    """
    shares = project_wide("shares", (blended.sum(axis=0) + 1) / (votes.n_tasks + votes.n_classes))
    weights = project_wide_call(
        "skill", _weights, votes, clamp(votes, blended.copy()), shares, tuning
    )
    counts = tallies(votes, weights).toarray()
    totals, squares = counts.sum(axis=1), votes.per_annotator @ weights**2
    differing = totals @ totals - np.vdot(counts, counts)
    by_chance = (1 - shares @ shares) * (totals @ totals - squares)
    # The rule of succession keeps a few unanimous tasks from passing for a perfect team.
    kappa = max(1 - (differing + 1) / (by_chance + 2), tuning.negligible)
    concentration = project_wide("concentration", 1 / kappa - 1)
    counts += concentration * shares
    counts /= (totals + concentration)[:, None]
    opinion: FloatArray = counts
    return opinion


def _weights(votes: Votes, blended: FloatArray, shares: FloatArray, tuning: Tuning) -> FloatArray:
    """The square of each annotator's kappa with the blend, where their votes can be checked.

    They are scaled to sum to the effective number of votes, so a guesser's vote adds no certainty.
    """
    seen = checked(votes)[votes.tasks]
    right, lucky, total = (
        np.bincount(votes.annotators, seen * chances, votes.n_annotators)
        for chances in (blended[votes.tasks, votes.labels], shares[votes.labels], 1.0)
    )
    earned, possible = right - lucky, total - lucky
    crowd = max(earned.sum() / (possible.sum() + 1), tuning.negligible)
    skill = (earned / crowd + tuning.prior_votes) / (possible + tuning.prior_votes)
    weights: FloatArray = np.maximum(skill, tuning.negligible) ** 2
    return weights * float(votes.per_annotator @ weights / (votes.per_annotator @ weights**2))


@dataclass(frozen=True, eq=False)
class _Line:
    """From the blend toward the opinion. Classes that tie for the lead move together."""

    blend: Consensus
    direction: FloatArray

    @classmethod
    def between(cls, blended: FloatArray, opinion: FloatArray) -> _Line:
        blend, direction = Consensus(blended), opinion - blended
        leaders, tied = blend.leaders[blend.tied], direction[blend.tied]
        mean = tied.mean(axis=1, keepdims=True, where=leaders)
        direction[blend.tied] = np.where(leaders, mean, tied)
        return cls(blend, direction)

    def of_labels(self, values: FloatArray) -> FloatArray:
        own: FloatArray = values[np.arange(len(values)), self.blend.labels]
        return own

    def longest_steps(self) -> FloatArray:
        """How far each task can move before its label is left with the least lead."""
        leads = self.blend.confidence[:, None] - self.blend.probabilities
        losses = self.direction - self.of_labels(self.direction)[:, None]
        fastest = row_maxima(losses / np.maximum(leads, _TINY))
        steps: FloatArray = (1 - _LEAST_LEAD) / np.maximum(fastest, _TINY)
        return steps
