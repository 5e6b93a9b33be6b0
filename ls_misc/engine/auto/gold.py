"""What tasks with a known class add: a candidate of their own, and evidence on the others."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ls_misc.engine.auto.models import CROWD_VOTES
from ls_misc.engine.auto.weighted_vote import LEAST_SKILL, SHARPNESS, SKILL_POWER, WeightedVote
from ls_misc.engine.data import NO_GOLD, FloatArray, Votes
from ls_misc.engine.posterior import softmax

# How much of a candidate's say on a gold task is taken for a guess. Candidates differ in how sure
# they sound, and without this one confident miss would outweigh many hits.
_GUESSING = 0.5


def gold_vote(
    votes: Votes, consensus: FloatArray, by_skill: WeightedVote
) -> tuple[WeightedVote, FloatArray]:
    """A vote weighted by skill on the gold tasks, and its say on each with that task left out.

    It can side with one annotator against several who err together. No weight is negative, so gold
    that was marked only where the annotators went wrong cannot turn their votes upside down.
    """
    lucky = np.exp(by_skill.log_prior)[votes.labels]
    earned, possible = consensus[votes.tasks, votes.labels] - lucky, 1 - lucky
    known = votes.gold[votes.tasks] != NO_GOLD

    def tally(values: FloatArray) -> FloatArray:
        """Each annotator's sum on gold, and their mean elsewhere as a few more votes."""
        usual = np.bincount(votes.annotators, values, votes.n_annotators)
        total: FloatArray = CROWD_VOTES * usual / np.maximum(votes.per_annotator, 1)
        return total + np.bincount(votes.annotators, values * known, votes.n_annotators)

    all_earned, all_possible = tally(earned), tally(possible)
    weights = _weights(all_earned, all_possible)
    scale = len(votes) / (weights @ votes.per_annotator)

    who = votes.annotators[known]
    left_out = _weights(all_earned[who] - earned[known], all_possible[who] - possible[known])
    tallies = np.zeros((len(votes.gold_tasks), votes.n_classes))
    rows = np.searchsorted(votes.gold_tasks, votes.tasks[known])
    np.add.at(tallies, (rows, votes.labels[known]), scale * left_out)
    on_gold = softmax(SHARPNESS * (tallies @ by_skill.log_rates + by_skill.log_prior))
    return replace(by_skill, weights=scale * weights), on_gold


def _weights(earned: FloatArray, possible: FloatArray) -> FloatArray:
    kappa: FloatArray = np.maximum(earned / (possible + LEAST_SKILL), LEAST_SKILL)
    return kappa**SKILL_POWER


def gold_chances(votes: Votes, on_gold: FloatArray) -> FloatArray:
    """The probability that was given to the known class of each gold task that has a vote."""
    known = votes.gold_tasks
    chances: FloatArray = on_gold[np.arange(len(known)), votes.gold[known]]
    return chances[votes.per_task[known] > 0]


def gold_evidence(votes: Votes, on_gold: FloatArray) -> float:
    """The log likelihood of the gold classes."""
    chances = gold_chances(votes, on_gold)
    return float(np.log((1 - _GUESSING) * chances + _GUESSING / votes.n_classes).sum())


def best_skill_on_gold(votes: Votes, on_gold: Iterable[FloatArray]) -> float:
    """How well the best candidate does on the gold tasks: 0 at chance, and 1 if perfect."""
    best = max(gold_chances(votes, said).mean() for said in on_gold)
    return float((best * votes.n_classes - 1) / max(votes.n_classes - 1, 1))
