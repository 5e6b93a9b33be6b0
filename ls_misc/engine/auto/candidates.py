"""Each candidate's probabilities, from what a cold fit learned or a warm start kept."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ls_misc.engine.auto.models import Model
from ls_misc.engine.auto.weighted_vote import WeightedVote
from ls_misc.engine.data import FloatArray, Votes
from ls_misc.engine.posterior import clamp, vote_shares
from ls_misc.engine.subtypes import Rates, merge

VOTE, WEIGHTED_VOTE, GOLD_VOTE, TUCKER = "vote", "weighted-vote", "gold-vote", "tucker"

_ROUNDS_WITHOUT_MODELS = 5
# An annotator with this many votes is half known.
_VOTES_TO_BE_KNOWN = 10


@dataclass(frozen=True, eq=False)
class Candidates:
    """What the models say about some votes, and the weighted vote that follows from that.

    Attributes
    ----------
    states
        By model name, ``(n_tasks, n_states)``.
    consensus : array, shape (n_tasks, n_classes)
        What annotators are measured against: the models' mean, or on a task whose annotators have
        cast too few votes to be known, the plain vote.
    """

    votes: Votes
    states: Mapping[str, FloatArray]
    consensus: FloatArray
    by_skill: WeightedVote

    @classmethod
    def gather(cls, votes: Votes, rates: Mapping[Model, Rates]) -> Candidates:
        states = {model.name: model.last_round(votes, own) for model, own in rates.items()}
        modelled = _mean(votes, states) if states else _without_models(votes)
        consensus = clamp(votes, _as_far_as_known(votes, modelled))
        return cls(votes, states, consensus, WeightedVote.learn(votes, consensus))

    def blend(
        self, weights: Mapping[str, float], annotator_weights: Mapping[str, FloatArray]
    ) -> FloatArray:
        """The weighted mean of the candidates. Some have their own ``annotator_weights``."""
        blended = np.zeros_like(self.consensus)
        for name, weight in weights.items():
            if weight:
                blended += weight * self._probabilities(name, annotator_weights)
        return blended

    def _probabilities(self, name: str, annotator_weights: Mapping[str, FloatArray]) -> FloatArray:
        if name == VOTE:
            return plain_vote(self.votes)
        if name in self.states:
            return merge(self.states[name], self.votes.n_classes)
        weights = annotator_weights.get(name, self.by_skill.weights)
        return replace(self.by_skill, weights=weights).probabilities(self.votes)


def _mean(votes: Votes, states: Mapping[str, FloatArray]) -> FloatArray:
    first, *rest = (merge(own, votes.n_classes) for own in states.values())
    return sum(rest, first) / len(states)


def _as_far_as_known(votes: Votes, modelled: FloatArray) -> FloatArray:
    """With nothing to learn of its annotators, a model only drifts toward the commonest class."""
    known = votes.per_annotator / (votes.per_annotator + _VOTES_TO_BE_KNOWN)
    total = np.bincount(votes.tasks, known[votes.annotators], votes.n_tasks)
    trust = total / np.maximum(votes.per_task, 1)
    consensus = plain_vote(votes)
    consensus += trust[:, None] * (modelled - consensus)
    return consensus


def _without_models(votes: Votes) -> FloatArray:
    consensus = vote_shares(votes)
    for _ in range(_ROUNDS_WITHOUT_MODELS):
        consensus = WeightedVote.learn(votes, clamp(votes, consensus)).probabilities(votes)
    return consensus


def plain_vote(votes: Votes) -> FloatArray:
    """The shares of the vote, after adding as much of a random vote as annotators disagree."""
    pairs = np.vdot(votes.per_task, votes.per_task) - len(votes)
    agreeing = np.vdot(votes.counts, votes.counts) - len(votes)
    noise = (pairs - agreeing + 1) / (pairs + 2)
    shares: FloatArray = (votes.counts + noise / votes.n_classes) / (votes.per_task + noise)[
        :, None
    ]
    return shares
