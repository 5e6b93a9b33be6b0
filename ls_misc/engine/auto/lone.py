"""Calibrate the confidence of tasks with one vote, by the annotator's accuracy on shared tasks.

The candidates hold each vote against a consensus that it helped to make. Between two votes that
splits every disagreement evenly, so the careful and the careless come out much alike. Agreement
between pairs has no such pull: beyond chance, it is the product of the two annotators' skills.

So the skills are fitted to the pairs, and the doubt of each annotator's lone votes is scaled until
its mean is their error rate. This comes before ``confidence``, changes no label, and does little
for an annotator with only a few lone votes.
"""

import numpy as np
import scipy

from ls_misc.engine.auto.tuning import Tuning
from ls_misc.engine.auto.vote import dissent
from ls_misc.engine.data import NO_GOLD, FloatArray, IntArray, Votes

_ROUNDS = 100
# How near to a tie a vote may be brought. Its label never changes.
_NEAR_TIE = 0.99


def lone_correction(votes: Votes, sample: Votes, blended: FloatArray, tuning: Tuning) -> FloatArray:
    """For each annotator, the log of the factor by which ``blended`` understates their errors."""
    rows = _lone_votes(votes)
    if not len(rows) or len(rows) == len(votes) or votes.n_classes == 1:
        return np.zeros(votes.n_annotators)
    annotators, errors = votes.annotators[rows], _error_rates(sample, tuning)
    doubts = 1 - blended[votes.tasks[rows], votes.labels[rows]]
    stated = np.bincount(annotators, doubts, votes.n_annotators)
    # A few lone votes may well be harder or easier than their annotator's usual ones.
    n_lone = np.bincount(annotators, minlength=votes.n_annotators) + tuning.prior_votes
    correction: FloatArray = np.log(n_lone / (stated / errors + tuning.prior_votes))
    return correction


def correct_lone_votes(votes: Votes, blended: FloatArray, correction: FloatArray) -> FloatArray:
    """Scale the doubt of each lone vote that leads on its task, in place."""
    rows = _lone_votes(votes)
    tasks, labels = votes.tasks[rows], votes.labels[rows]
    own, rest = blended[tasks, labels], blended[tasks]
    rest[np.arange(len(rows)), labels] = 0
    runner_up = rest.max(axis=1)
    max_factor = np.maximum(_NEAR_TIE / np.maximum(1 - own + runner_up, np.finfo(float).eps), 1)
    factor = np.where(
        own > runner_up, np.minimum(np.exp(correction[votes.annotators[rows]]), max_factor), 1
    )
    blended[tasks] = factor[:, None] * rest
    blended[tasks, labels] = 1 - factor * (1 - own)
    return blended


def _lone_votes(votes: Votes) -> IntArray:
    """The indices of the votes that are alone on a task without gold."""
    return np.flatnonzero(((votes.per_task == 1) & (votes.gold == NO_GOLD))[votes.tasks])


def _error_rates(votes: Votes, tuning: Tuning) -> FloatArray:
    """Each annotator's error rate, ``(n_annotators,)``, by least squares on pairs' agreement.

    Each skill is drawn toward the crowd's. Gold is one more partner, with the last index. Its
    skill is fitted too, as it may have been given for hard tasks.
    """
    n, gold_tasks, chance = votes.n_annotators, votes.gold_tasks, 1 / votes.n_classes
    annotators, tasks = (
        np.r_[votes.annotators, np.full(len(gold_tasks), n)],
        np.r_[votes.tasks, gold_tasks],
    )
    weights = _partner_weights(votes)

    def pairs(groups: IntArray) -> scipy.sparse.csr_array:
        """How many of the ``groups`` each two annotators are both in."""
        present = scipy.sparse.csr_array((weights, (annotators, groups)), (n + 1, groups.max() + 1))
        together = present @ present.T
        together.setdiag(0)
        return together

    shared_tasks = pairs(tasks)
    agreed = pairs(tasks * votes.n_classes + np.r_[votes.labels, votes.gold[gold_tasks]])
    beyond_chance, prior = (agreed - chance * shared_tasks) / (1 - chance), tuning.prior_votes
    skill = np.r_[np.full(n, 0.5), 1.0]
    for _ in range(_ROUNDS):
        weighted_agreement, weight = beyond_chance @ skill, shared_tasks @ skill**2
        crowd = (weighted_agreement[:n].sum() + 0.5) / (weight[:n].sum() + 1)
        fitted = (weighted_agreement + prior * np.r_[np.full(n, crowd), 1.0]) / (weight + prior)
        # Half a step, or two annotators would overshoot in turn for ever.
        skill = (skill + fitted.clip(0, 1)) / 2
    errors = (1 - chance) * (1 - np.maximum(fitted, 0))
    # A rate within its own standard error of zero is more likely above the estimate than below.
    variance = weights.min() * dissent(votes) / (weight + prior)
    rates: FloatArray = (errors + np.sqrt(errors**2 + variance)) / 2
    return rates[:n]


def _partner_weights(votes: Votes) -> FloatArray:
    """The weight of each vote as a partner in pairs, followed by that of each task's gold.

    Gold that agrees with the votes less often than chance was given to correct them, and counts
    for that much less. So do the votes of a reviewer, who has given nothing but the gold.
    """
    gold = votes.gold[votes.tasks]
    is_hit = votes.labels == gold
    by_reviewer = (np.bincount(votes.annotators, ~is_hit) == 0)[votes.annotators]
    is_judged = (gold != NO_GOLD) & ~by_reviewer
    n_by_chance = is_judged.sum() / votes.n_classes
    trust = min((is_hit & is_judged).sum() / n_by_chance, 1.0) if n_by_chance else 1.0
    return np.append(np.where(by_reviewer, trust, 1.0), np.full(len(votes.gold_tasks), trust))
