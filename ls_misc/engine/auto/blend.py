"""Decide how much weight each candidate gets, and how hard the tasks are likely to be.

Scores tell bad candidates from good ones, but not the good from the best, so all are blended. Every
weight is a continuous function of the votes: there is no switch for one more vote to flip. Names in
backticks are fields of :class:`Tuning`.

1. The weights are a softmax of the scores. A candidate that is the share ``margin`` below the best
   gets about 1/e of the best one's weight. Tucker's ranks are blended likewise.
2. Tucker reads a missing vote as a zero, so it follows the busiest annotators. Its score is raised
   by 1 % for every 0.01 that the correlation between annotators' volume and skill is above
   ``bonus_from``.
3. The plain vote takes a share of the weight where there is little to learn from.
4. The belief about how hard the tasks are follows from how much annotators' errors cluster.
5. Gold multiplies each weight by how well the candidate predicts the gold, and narrows the belief.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from ls_misc.engine.auto.candidates import GOLD_VOTE, TUCKER, VOTE, WEIGHTED_VOTE, Candidates
from ls_misc.engine.auto.clustering import error_clustering, error_rate
from ls_misc.engine.auto.completion import effective_annotators, tucker_votes, volume_tracks_skill
from ls_misc.engine.auto.confidence import belief_given_gold, opinions
from ls_misc.engine.auto.scoring import score_states, score_weights
from ls_misc.engine.auto.tuning import Tuning
from ls_misc.engine.auto.vote import checked, dissent, gold_vote
from ls_misc.engine.data import Consensus, FloatArray, Votes
from ls_misc.engine.patterns import Patterns
from ls_misc.engine.posterior import softmax
from ls_misc.engine.uncertainty import prior, updated

_Key = TypeVar("_Key")
_DOUBTS = np.geomspace(0.001, 0.5, 28)


@dataclass(frozen=True, eq=False)
class Blend:
    """The weights and the belief, and the evidence for them.

    Attributes
    ----------
    belief
        About the hard share and the misled share, as in ``engine/uncertainty.py``.
    annotator_weights
        The annotators' weights in the candidates that are votes with weights of their own.
    rank_scores, rank_weights
        For each annotator rank of Tucker. The weights sum to one.
    """

    weights: Mapping[str, float]
    belief: FloatArray = field(default_factory=prior)
    annotator_weights: Mapping[str, FloatArray] = field(default_factory=dict)
    scores: Mapping[str, float] = field(default_factory=dict)
    gold_scores: Mapping[str, float] = field(default_factory=dict)
    rank_scores: Mapping[int, float] = field(default_factory=dict)
    rank_weights: Mapping[int, float] = field(default_factory=dict)
    volume_tracks_skill: float = 0.0
    error_rate: float = 0.0
    error_clustering: float = 0.0


def choose(candidates: Candidates, patterns: Patterns, tuning: Tuning) -> Blend:
    """Find the weights and the belief from the votes, then correct both by the gold."""
    votes = candidates.votes
    if candidates.states:
        blend, on_gold = _by_scores(candidates, patterns, tuning)
    else:
        blend = Blend({WEIGHTED_VOTE: 1.0})
        on_gold = {WEIGHTED_VOTE: candidates.by_skill.probabilities(votes)[votes.gold_tasks]}
    weights = _favour(blend.weights, VOTE, _vote_weight(votes, tuning))
    blend = _with_belief(candidates, replace(blend, weights=weights), tuning)
    if votes.per_task[votes.gold_tasks].any():
        return _by_gold(candidates, blend, on_gold, tuning)
    return blend


def _by_scores(
    candidates: Candidates, patterns: Patterns, tuning: Tuning
) -> tuple[Blend, dict[str, FloatArray]]:
    """The blend by score, and each candidate's held-out probabilities on the gold tasks."""
    votes, by_skill = candidates.votes, candidates.by_skill
    ranks = tucker_votes(votes, candidates.consensus, by_skill, tuning)
    scored = {name: score_states(patterns, own, tuning) for name, own in candidates.states.items()}
    scored[WEIGHTED_VOTE], *by_rank = score_weights(
        patterns, candidates.consensus, by_skill, list(ranks.values()), tuning
    )
    scores = {name: score.gain for name, score in scored.items()}
    on_gold = {name: score.on_gold for name, score in scored.items()}
    # A score is a mean over the votes, so its own error is of the order 1 / sqrt(n_votes).
    margin = tuning.margin * (max(*scores.values(), 0) + 1 / np.sqrt(len(votes)))
    log_weights = {name: gain / margin for name, gain in scores.items()}
    if not ranks:
        return Blend(_normalised_exp(log_weights), scores=scores), on_gold

    rank_scores = {rank: score.gain for rank, score in zip(ranks, by_rank, strict=True)}
    rank_weights = _normalised_exp({rank: gain / margin for rank, gain in rank_scores.items()})
    mixture = np.array(list(rank_weights.values()))
    scores[TUCKER] = float(mixture @ list(rank_scores.values()))
    on_gold[TUCKER] = np.tensordot(mixture, [score.on_gold for score in by_rank], axes=1)
    # A reliable core's own majority beats its blend with a crowd that shares its mistakes. Scores
    # cannot show that, since those mistakes are predictable, so its score is raised.
    correlation = volume_tracks_skill(votes, by_skill, tuning)
    bonus = max(correlation - tuning.bonus_from, 0) * max(scores[TUCKER], 0)
    log_weights[TUCKER] = (scores[TUCKER] + bonus) / margin
    blend = Blend(
        _normalised_exp(log_weights),
        annotator_weights={
            TUCKER: mixture @ np.array([candidate.weights for candidate in ranks.values()])
        },
        scores=scores,
        rank_scores=rank_scores,
        rank_weights=rank_weights,
        volume_tracks_skill=correlation,
    )
    return blend, on_gold


def _vote_weight(votes: Votes, tuning: Tuning) -> float:
    """The share of the weight that goes to the plain vote.

    With V comparable votes by A annotators, the other candidates keep the share ``V / (V +
    few_votes + prior_votes * A)``. The vote then takes ``few_annotators / A`` of that too, or
    proportionally less if under ``much_dissent`` of the pairs of votes on a task differ. In that
    second step, A is the effective number of annotators, and at least 2.
    """
    compared = votes.per_task @ checked(votes)
    needed = tuning.few_votes + tuning.prior_votes * np.count_nonzero(votes.per_annotator)
    # Among a few who often differ, a model may take two who err together for the experts.
    risk = tuning.few_annotators / max(effective_annotators(votes), 2)
    risk *= min(dissent(votes) / tuning.much_dissent, 1)
    return float(1 - max(1 - risk, 0) * compared / (compared + needed))


def _with_belief(candidates: Candidates, blend: Blend, tuning: Tuning) -> Blend:
    """``blend`` with the belief that the annotators' errors call for."""
    votes, weights = candidates.votes, candidates.by_skill.weights
    blended = candidates.blend(blend.weights, blend.annotator_weights)
    rate = error_rate(votes, blended, weights)
    # Errors also seem to cluster against a consensus that is poor. So only what neither the blend
    # nor the simplest model explains is blamed on the annotators.
    references = blended, *list(candidates.states.values())[:1]
    clustering = min(
        error_clustering(votes, reference, weights, tuning) for reference in references
    )
    belief = updated(prior(tuning.usual_hard_share), clustering.log_likelihood())
    # Only votes that differ, on tasks with enough of them, can show that errors cluster.
    is_shown = clustering.telling and (np.count_nonzero(votes.counts, axis=1) > 1).any()
    at_least = max(clustering.correlation - clustering.error / 2, 0.0) if is_shown else 0.0
    return replace(blend, belief=belief, error_rate=rate, error_clustering=at_least)


def _by_gold(
    candidates: Candidates, blend: Blend, on_gold: Mapping[str, FloatArray], tuning: Tuning
) -> Blend:
    """Update the weights and the belief by Bayes' rule, with the gold as the evidence.

    The gold counts less as the blend gets under ``fair_gold`` of the hits on it that the blend
    expected, and not at all if the blend is always wrong there. The plain vote's share can pass
    only to ``gold-vote``.
    """
    votes, gold_tasks = candidates.votes, candidates.votes.gold_tasks
    by_gold, predicted = gold_vote(votes, candidates.accuracy, candidates.vote, tuning)
    on_gold = {**on_gold, GOLD_VOTE: predicted, VOTE: candidates.vote[gold_tasks]}
    voted = np.flatnonzero(votes.per_task[gold_tasks])
    on_gold = {name: predicted[voted] for name, predicted in on_gold.items()}
    truth = votes.gold[gold_tasks[voted]]
    cells = np.arange(len(truth)), truth

    def blended(weights: Mapping[str, float]) -> FloatArray:
        total: FloatArray = np.sum([share * on_gold[name] for name, share in weights.items()], 0)
        return total

    # Gold on which the blend is never right was marked because it erred. That says nothing of the
    # other tasks, and would favour whichever candidate is the most erratic.
    before = Consensus(blended(blend.weights))
    hits = (before.leaders[cells] / before.leaders.sum(axis=1)).sum()
    trust = min(float(hits / before.confidence.sum()) / tuning.fair_gold, 1)

    # Candidates differ in how sure they sound, so each is scored with the doubt that suits it.
    evidence = {name: _gold_score(own[cells], votes.n_classes) for name, own in on_gold.items()}
    start, tiny = _favour(blend.weights, GOLD_VOTE, trust / len(on_gold)), np.finfo(float).tiny
    log_odds = {name: np.log(start[name] + tiny) + trust * evidence[name] for name in start}
    # Where the votes are few, a model overfits the gold. So the vote's share stays with
    # the two candidates that cannot.
    vote_weight = blend.weights[VOTE]
    simple = _normalised_exp({name: log_odds[name] for name in (VOTE, GOLD_VOTE)})
    log_odds[VOTE] = -np.inf
    weights = {
        name: (1 - vote_weight) * share + vote_weight * simple.get(name, 0)
        for name, share in _normalised_exp(log_odds).items()
    }
    annotator_weights = {**blend.annotator_weights, GOLD_VOTE: by_gold}
    opinion = opinions(votes, candidates.blend(weights, annotator_weights), tuning)
    # A few tasks that were picked for being wrong would move the belief far more than the weights.
    belief = belief_given_gold(
        blended(weights), opinion[gold_tasks[voted]], blend.belief, truth, trust**4
    )
    return replace(
        blend,
        weights=weights,
        belief=belief,
        annotator_weights=annotator_weights,
        gold_scores=evidence,
    )


def _gold_score(chances: FloatArray, n_classes: int) -> float:
    """The log likelihood of the true classes, mixed with as much of pure chance as suits them."""
    mixed = chances + _DOUBTS[:, None] * (1 / n_classes - chances)
    return float(np.log(mixed).sum(axis=1).max())


def _normalised_exp(log_weights: Mapping[_Key, float]) -> dict[_Key, float]:
    """The softmax of ``log_weights``, under the same keys."""
    shares = softmax(np.array([list(log_weights.values())], dtype=float))[0]
    return dict(zip(log_weights, map(float, shares), strict=True))


def _favour(weights: Mapping[str, float], name: str, share: float) -> dict[str, float]:
    """Take ``share`` of every weight and give it to one candidate."""
    rest = {other: (1 - share) * weight for other, weight in weights.items()}
    return {**rest, name: rest.get(name, 0) + share}
