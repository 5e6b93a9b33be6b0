"""Score a candidate by how well it predicts each vote from the other votes on its task.

Everything is left out in closed form: the vote from its task, and the task from the confusion
rates. So there is no random split, and one more vote moves a score only slightly.

The score is the log likelihood gained for each vote, over knowing only how often its annotator
gives each class. With V votes by A annotators on K classes, a model with a table for each annotator
is charged the share ``A K / (A K + V)`` of its score for overfit.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from ls_misc.engine.auto.models import shrunk
from ls_misc.engine.auto.tuning import Tuning
from ls_misc.engine.auto.weighted_vote import WeightedVote
from ls_misc.engine.data import FloatArray, IntArray
from ls_misc.engine.memory import blocks
from ls_misc.engine.patterns import Patterns
from ls_misc.engine.posterior import softmax
from ls_misc.engine.subtypes import merge, state_counter

_BLOCK_FLOATS = 2**16


@dataclass(frozen=True, eq=False)
class Score:
    """How a candidate does on what it was not shown.

    Attributes
    ----------
    gain
        Nats for each vote, beyond what its annotator's class frequencies alone predict.
    on_gold : array, shape (n_gold_tasks, n_classes)
        Its probabilities on the gold tasks, without their gold.
    """

    gain: float
    on_gold: FloatArray


def score_states(patterns: Patterns, states: FloatArray, tuning: Tuning) -> Score:
    """The score of the confusion rates that every task's ``states`` imply."""
    votes, states = patterns.votes, states[patterns.tasks]
    log_prior, repeats = np.log(patterns.sizes(states) + 1), patterns.repeats[votes.tasks]
    total, n_votes, given_all = 0.0, repeats.sum(), np.zeros_like(states)
    given_all[votes.per_task == 0] = softmax(log_prior[None].copy())
    for tasks, rows, rates in _rates_of_votes(patterns, states, tuning.prior_votes):
        given_all[tasks] = softmax(_task_sums(votes.per_task[tasks], np.log(rates)), log_prior)
        # A vote's chance given the others is the harmonic mean of its rates, given all.
        inverse_chances = np.einsum("vs,vs->v", given_all[votes.tasks[rows]], 1 / rates)
        total -= repeats[rows] @ np.log(inverse_chances)
    on_gold = merge(given_all[votes.gold_tasks], votes.n_classes)
    gain = total / n_votes - _baseline_score(patterns, tuning.prior_votes)
    # A task left out of the counts has still shaped the other tasks' states. That flatters a model
    # the more, the fewer votes it has for each row of its tables.
    n_table_rows = np.count_nonzero(votes.per_annotator) * votes.n_classes
    return Score(float(gain - abs(gain) * n_table_rows / (n_table_rows + n_votes)), on_gold)


def score_weights(
    patterns: Patterns,
    consensus: FloatArray,
    by_skill: WeightedVote,
    others: Sequence[WeightedVote],
    tuning: Tuning,
) -> list[Score]:
    """The scores of ``by_skill`` and then ``others``.

    Each predicts votes in the better of two ways: through a confusion matrix for each annotator,
    or through the one that all share, which does better where annotators have few votes.
    """
    votes, repeats = patterns.votes, patterns.repeats[patterns.votes.tasks]
    candidates, shared = [by_skill, *others], by_skill.annotator_rates()
    scores = [candidate.scores(votes) for candidate in candidates]
    totals = np.zeros((len(candidates), 2))
    for _, rows, own in _rates_of_votes(patterns, consensus[patterns.tasks], tuning.prior_votes):
        annotators, labels = votes.annotators[rows], votes.labels[rows]
        predictors = own, shared[annotators, labels]
        log_rates = by_skill.log_rates[labels]
        for candidate, full, total in zip(candidates, scores, totals, strict=True):
            evidence = candidate.weights[annotators, None] * log_rates
            rest = softmax(full[votes.tasks[rows]] - evidence)
            total += [repeats[rows] @ _log_chances(rest, rates) for rates in predictors]
    gains = totals.max(axis=1) / repeats.sum() - _baseline_score(patterns, tuning.prior_votes)
    return [
        Score(float(gain), softmax(by_skill.sharpness * full[votes.gold_tasks]))
        for gain, full in zip(gains, scores, strict=True)
    ]


def _rates_of_votes(
    patterns: Patterns, states: FloatArray, strength: float
) -> Iterator[tuple[slice, slice, FloatArray]]:
    """Yield blocks of tasks, the slice of their votes, and those votes' rates.

    The rates, ``(n_votes_in_block, n_states)``, are each vote's chance in each state, with its task
    left out of the counts.
    """
    votes, counts = patterns.votes, shrunk(state_counter(patterns)(states), strength)
    totals, starts = counts.sum(axis=1), votes.unfolded.indptr
    counts = counts.reshape(-1, states.shape[1])
    floats_per_task = states.shape[1] * len(votes) // votes.n_tasks
    for tasks in blocks(votes.n_tasks, floats_per_task, size=_BLOCK_FLOATS):
        rows = slice(starts[tasks.start], starts[tasks.stop])
        if rows.stop > rows.start:
            same_label, total = counts[votes.unfolded.indices[rows]], totals[votes.annotators[rows]]
            own = states[votes.tasks[rows]]
            yield tasks, rows, (same_label - own) / (total - own)


def _task_sums(per_task: IntArray, rows: FloatArray) -> FloatArray:
    """Sum ``rows``, one for each vote, into one row for each task."""
    entries = np.ones(len(rows)), np.arange(len(rows)), np.append(0, np.cumsum(per_task))
    sums: FloatArray = scipy.sparse.csr_array(entries, (len(per_task), len(rows))) @ rows
    return sums


def _log_chances(states: FloatArray, rates: FloatArray) -> FloatArray:
    """The log chance of each vote. Both arrays are ``(n_votes, n_states)``."""
    logs: FloatArray = np.log(np.einsum("vs,vs->v", states, rates))
    return logs


def _baseline_score(patterns: Patterns, strength: float) -> float:
    """The mean log chance of a vote, knowing only what its annotator voted elsewhere."""
    votes = patterns.votes
    used = (patterns.repeats @ votes.unfolded).reshape(-1, votes.n_classes)
    crowd = used.sum(axis=0) + 1
    annotators, labels = np.nonzero(used)
    counts = used[annotators, labels]
    same_label = counts + strength * crowd[labels] / crowd.sum() - 1
    chances = same_label / (used.sum(axis=1)[annotators] + strength - 1)
    return float(np.average(np.log(chances), weights=counts))
