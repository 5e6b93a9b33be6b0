"""Decide how much weight each candidate gets.

Scores tell bad candidates from good ones, but not the good from the best, so all are blended.
Every weight is a continuous function of the votes: there is no switch for one more vote to flip.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from ls_misc.engine.auto.candidates import (
    GOLD_VOTE,
    TUCKER,
    VOTE,
    WEIGHTED_VOTE,
    Candidates,
    plain_vote,
)
from ls_misc.engine.auto.completion import effective_annotators, tucker_votes, volume_tracks_skill
from ls_misc.engine.auto.confidence import USUAL_DOUBT, calibrate, learn_doubt
from ls_misc.engine.auto.gold import best_skill_on_gold, gold_chances, gold_evidence, gold_vote
from ls_misc.engine.auto.scoring import score_states, score_weights
from ls_misc.engine.data import NO_GOLD, FloatArray, Votes
from ls_misc.engine.posterior import softmax

# The sampling error of a difference in scores, times the root of the number of votes.
_SCORE_NOISE = 0.2
# Over what range of correlation, and of its share of the best score, Tucker takes the lead.
_LEAD_RAMP = 0.3
_LEAD_SCORES = (0.5, 0.75)
# No evidence takes all the weight, so the others still decide where the leader has nothing to say.
_MOST_WEIGHT = 0.9
_GOLD_VOTE_ODDS = 0.1
# Gold has its full say where some candidate gets this far from chance toward perfect on it.
_SKILL_ON_FAIR_GOLD = 0.3
# With this many tasks on which annotators can be compared, the plain vote keeps half the weight.
_FEW_TASKS = 15
# This many gold tasks do as much as one more annotator to show who errs.
_GOLD_PER_ANNOTATOR = 10

_Key = TypeVar("_Key")


@dataclass(frozen=True)
class Tuning:
    """The constants that matter most. The accuracy benchmark varies them to check for overfit.

    Attributes
    ----------
    n_subtypes
        For each class in ``ds-subtypes``.
    margin
        A candidate this share of the best score behind it gets 1/e of its weight.
    ebcc_odds
        EBCC's weight against another candidate with the same score.
    lead_from
        The correlation of volume and skill above which Tucker starts to take the lead.
    """

    n_subtypes: int = 4
    margin: float = 0.04
    ebcc_odds: float = 2.0
    lead_from: float = 0.45


@dataclass(frozen=True, eq=False)
class Blend:
    """The weights, and the evidence for them.

    Attributes
    ----------
    annotator_weights
        The annotators' weights in the candidates that are votes with weights of their own.
    rank_scores, rank_weights
        For each annotator rank of Tucker. The weights sum to one.
    """

    weights: Mapping[str, float]
    doubt: float = USUAL_DOUBT
    annotator_weights: Mapping[str, FloatArray] = field(default_factory=dict)
    scores: Mapping[str, float] = field(default_factory=dict)
    gold_scores: Mapping[str, float] = field(default_factory=dict)
    rank_scores: Mapping[int, float] = field(default_factory=dict)
    rank_weights: Mapping[int, float] = field(default_factory=dict)
    volume_tracks_skill: float = 0.0
    tucker_lead: float = 0.0


def choose(candidates: Candidates, tuning: Tuning) -> Blend:
    """Weigh the candidates by the votes, then by the gold, and keep a share for the plain vote."""
    votes = candidates.votes
    if candidates.states:
        blend, on_gold = _by_votes(candidates, tuning)
    else:
        blend = Blend({WEIGHTED_VOTE: 1.0})
        on_gold = {WEIGHTED_VOTE: candidates.by_skill.probabilities(votes)[votes.gold_tasks]}
    if votes.per_task[votes.gold_tasks].any():
        return _by_gold(candidates, blend, on_gold)
    return replace(blend, weights=_favour(blend.weights, VOTE, _thinness(votes)))


def _by_votes(candidates: Candidates, tuning: Tuning) -> tuple[Blend, dict[str, FloatArray]]:
    """The blend by score, and each candidate's say on the gold tasks."""
    votes, by_skill = candidates.votes, candidates.by_skill
    ranks = tucker_votes(votes, candidates.consensus, by_skill)
    scored = {name: score_states(votes, states) for name, states in candidates.states.items()}
    scored[WEIGHTED_VOTE], *by_rank = score_weights(
        votes, candidates.consensus, by_skill, list(ranks.values())
    )
    scores = {name: score.gain for name, score in scored.items()}
    on_gold = {name: score.on_gold for name, score in scored.items()}
    margin = tuning.margin * max(*scores.values(), 0) + _SCORE_NOISE / np.sqrt(len(votes))
    if not ranks:
        return Blend(_weigh(scores, margin, tuning), scores=scores), on_gold

    rank_scores = {rank: score.gain for rank, score in zip(ranks, by_rank, strict=True)}
    rank_weights = _shares({rank: gain / margin for rank, gain in rank_scores.items()})
    mixture = np.array(list(rank_weights.values()))
    scores[TUCKER] = float(mixture @ list(rank_scores.values()))
    on_gold[TUCKER] = np.tensordot(mixture, [score.on_gold for score in by_rank], axes=1)
    correlation = volume_tracks_skill(votes, by_skill)
    lead = _tucker_lead(correlation, scores, tuning)
    blend = Blend(
        _favour(_weigh(scores, margin, tuning), TUCKER, lead),
        annotator_weights={
            TUCKER: mixture @ np.array([candidate.weights for candidate in ranks.values()])
        },
        scores=scores,
        rank_scores=rank_scores,
        rank_weights=rank_weights,
        volume_tracks_skill=correlation,
        tucker_lead=lead,
    )
    return blend, on_gold


def _weigh(scores: Mapping[str, float], margin: float, tuning: Tuning) -> dict[str, float]:
    odds = {"ebcc": np.log(tuning.ebcc_odds)}
    return _shares({name: gain / margin + odds.get(name, 0) for name, gain in scores.items()})


def _tucker_lead(correlation: float, scores: Mapping[str, float], tuning: Tuning) -> float:
    """The weight that Tucker gets beyond what its score earns.

    A reliable core's own majority beats its blend with a crowd that shares its mistakes. Scores
    cannot show that, since those mistakes are predictable, so they need only not rule it out.
    """
    if scores[TUCKER] <= 0:
        return 0.0
    deserved = _ramp(correlation, tuning.lead_from, tuning.lead_from + _LEAD_RAMP)
    return _MOST_WEIGHT * deserved * _ramp(scores[TUCKER] / max(scores.values()), *_LEAD_SCORES)


def _by_gold(candidates: Candidates, blend: Blend, on_gold: Mapping[str, FloatArray]) -> Blend:
    """Bayes' rule, with the weights so far as the prior."""
    votes = candidates.votes
    candidate, said = gold_vote(votes, candidates.consensus, candidates.by_skill)
    on_gold = {**on_gold, GOLD_VOTE: said, VOTE: plain_vote(votes)[votes.gold_tasks]}
    # Gold that no candidate gets right was marked where the consensus erred. It is no sample of
    # the tasks, and would favour whichever candidate is the most erratic.
    trust = _ramp(best_skill_on_gold(votes, on_gold.values()), 0, _SKILL_ON_FAIR_GOLD)
    prior = {**blend.weights, GOLD_VOTE: trust * _GOLD_VOTE_ODDS}
    evidence = {name: gold_evidence(votes, on_gold[name]) for name in prior}
    tiny = np.finfo(float).tiny
    weights = _shares({name: np.log(prior[name] + tiny) + trust * evidence[name] for name in prior})
    weights = _favour(weights, VOTE, _thinness(votes))

    blended = np.sum([weight * on_gold[name] for name, weight in weights.items()], axis=0)
    undoubted = calibrate(blended, votes.counts[votes.gold_tasks], 0)
    doubt = learn_doubt(gold_chances(votes, undoubted), votes.n_classes)
    return replace(
        blend,
        weights=weights,
        doubt=trust * doubt + (1 - trust) * USUAL_DOUBT,
        annotator_weights={**blend.annotator_weights, GOLD_VOTE: candidate.weights},
        gold_scores=evidence,
    )


def _thinness(votes: Votes) -> float:
    """The plain vote's weight: high with few tasks, or too few annotators to tell who errs."""
    checked = (votes.gold != NO_GOLD) & (votes.per_task > 0)
    compared = np.count_nonzero(checked | (votes.per_task > 1))
    annotators = effective_annotators(votes) + checked.sum() / _GOLD_PER_ANNOTATOR
    trust = 1 - _MOST_WEIGHT * min(2 / annotators, 1) ** 3
    return float(1 - trust * compared / (compared + _FEW_TASKS))


def _shares(log_weights: Mapping[_Key, float]) -> dict[_Key, float]:
    shares = softmax(np.array([list(log_weights.values())], dtype=float))[0]
    return dict(zip(log_weights, map(float, shares), strict=True))


def _favour(weights: Mapping[str, float], name: str, share: float) -> dict[str, float]:
    """Take ``share`` of every weight and give it to one candidate."""
    rest = {other: (1 - share) * weight for other, weight in weights.items()}
    return {**rest, name: rest.get(name, 0) + share}


def _ramp(value: float, low: float, high: float) -> float:
    return float(min(max((value - low) / (high - low), 0), 1))
