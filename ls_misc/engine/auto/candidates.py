"""Each candidate's probabilities, from what a cold fit learned or a warm start kept."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ls_misc.engine.auto.models import Model
from ls_misc.engine.auto.tuning import Tuning
from ls_misc.engine.auto.vote import accuracy_by_majority, count, dissent, log_odds
from ls_misc.engine.auto.weighted_vote import WeightedVote
from ls_misc.engine.data import FloatArray, Votes
from ls_misc.engine.posterior import clamp
from ls_misc.engine.project_wide import project_wide_call
from ls_misc.engine.subtypes import Rates, merge

VOTE, WEIGHTED_VOTE, GOLD_VOTE, TUCKER = "vote", "weighted-vote", "gold-vote", "tucker"


@dataclass(frozen=True, eq=False)
class Candidates:
    """The probabilities of the plain vote and the models, and the weighted vote learned from them.

    Attributes
    ----------
    accuracy : array, shape (n_annotators,)
        Against the majority. ``vote`` has the probabilities that follow from it.
    states
        By model name, ``(n_tasks, n_states)``.
    consensus : array, shape (n_tasks, n_classes)
        What annotators are measured against: the models' mean, or on a task whose annotators have
        cast too few votes to be known, the shares of the vote.
    """

    votes: Votes
    accuracy: FloatArray
    vote: FloatArray
    states: Mapping[str, FloatArray]
    consensus: FloatArray
    by_skill: WeightedVote

    @classmethod
    def gather(cls, votes: Votes, rates: Mapping[Model, Rates], tuning: Tuning) -> Candidates:
        """Run the vote and one round of each model, and learn the weighted vote from them."""
        accuracy = project_wide_call("accuracy", accuracy_by_majority, votes, tuning)
        vote = count(votes, log_odds(votes, accuracy, tuning))
        states = {model.name: model.last_round(votes, own) for model, own in rates.items()}
        modelled = _mean(votes, states) if states else vote
        consensus = clamp(votes, _first_consensus(votes, modelled, tuning))
        by_skill = project_wide_call(WEIGHTED_VOTE, WeightedVote.learn, votes, consensus, tuning)
        return cls(votes, accuracy, vote, states, consensus, by_skill)

    def blend(
        self, weights: Mapping[str, float], annotator_weights: Mapping[str, FloatArray]
    ) -> FloatArray:
        """The weighted mean of the candidates' probabilities, ``(n_tasks, n_classes)``.

        ``annotator_weights`` has the weights of the candidates that weigh annotators in their own
        way.
        """
        blended = np.zeros_like(self.consensus)
        for name, weight in weights.items():
            if weight:
                blended += weight * self._probabilities(name, annotator_weights)
        return blended

    def _probabilities(self, name: str, annotator_weights: Mapping[str, FloatArray]) -> FloatArray:
        if name == VOTE:
            return self.vote
        if name == GOLD_VOTE:
            return count(self.votes, annotator_weights[name])
        if name in self.states:
            return merge(self.states[name], self.votes.n_classes)
        weights = annotator_weights.get(name, self.by_skill.weights)
        weighed = replace(self.by_skill, weights=weights).probabilities(self.votes)
        # These weights only rank one vote against another, which says nothing of a lone one.
        lone = self.votes.per_task == 1
        weighed[lone] = self.vote[lone]
        return weighed


def _mean(votes: Votes, states: Mapping[str, FloatArray]) -> FloatArray:
    """The models' mean probabilities, ``(n_tasks, n_classes)``."""
    first, *rest = (merge(own, votes.n_classes) for own in states.values())
    return sum(rest, first) / len(states)


def _first_consensus(votes: Votes, modelled: FloatArray, tuning: Tuning) -> FloatArray:
    """Mix the vote's shares with ``modelled``, as far as each task's annotators are known.

    An annotator with n votes is known to the degree ``n / (n + votes_to_know)``. With nothing to
    learn of its annotators, a model only drifts toward the commonest class.
    """
    known = votes.per_annotator / (votes.per_annotator + tuning.votes_to_know)
    total = np.bincount(votes.tasks, known[votes.annotators], votes.n_tasks)
    trust = total / np.maximum(votes.per_task, 1)
    consensus = _smoothed_shares(votes)
    consensus += trust[:, None] * (modelled - consensus)
    return consensus


def _smoothed_shares(votes: Votes) -> FloatArray:
    """The shares of the vote, after adding as much of a random vote as annotators disagree."""
    noise = dissent(votes)
    shares: FloatArray = votes.counts + noise / votes.n_classes
    shares /= (votes.per_task + noise)[:, None]
    return shares
