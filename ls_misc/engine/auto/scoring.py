"""Score a candidate by how well it predicts each vote from the other votes on its task.

Everything is left out in closed form: the vote from its task, and the task from the confusion
rates. So there is no random split, and one more vote moves a score only slightly.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from ls_misc.engine.auto.models import CROWD_VOTES
from ls_misc.engine.auto.weighted_vote import SHARPNESS, WeightedVote
from ls_misc.engine.data import FloatArray, IntArray, Votes
from ls_misc.engine.memory import blocks
from ls_misc.engine.posterior import softmax
from ls_misc.engine.subtypes import merge, shrink, state_counter, state_sizes

_BLOCK_FLOATS = 2**16
# What leaving a task out in closed form misses, as a share of what it catches. Beside ten-fold
# cross-validation it varies widely from set to set, around a half.
_HIDDEN_OPTIMISM = 0.5


@dataclass(frozen=True, eq=False)
class Score:
    """How a candidate does on what it was not shown.

    Attributes
    ----------
    gain
        Nats for each vote, beyond what its annotator's habits alone predict.
    on_gold : array, shape (n_gold_tasks, n_classes)
        What it would have said about the gold tasks without their gold.
    """

    gain: float
    on_gold: FloatArray


def score_states(votes: Votes, states: FloatArray) -> Score:
    """The score of the confusion rates that these states imply."""
    log_prior = np.log(state_sizes(votes, states) + 1)
    totals, scores = np.zeros(2), np.zeros_like(states)
    for tasks, cast, both in _rates_of_votes(votes, states):
        for side, rates in enumerate(both):
            evidence = np.log(rates)
            scores[tasks] = _task_sums(votes.per_task[tasks], evidence) + log_prior
            others = softmax(scores[votes.tasks[cast]] - evidence)
            totals[side] += _log_likelihood(others, rates)
    on_gold = merge(softmax(scores[votes.gold_tasks]), votes.n_classes)
    return Score(_corrected(*totals) / len(votes) - _habit_score(votes), on_gold)


def score_weights(
    votes: Votes, consensus: FloatArray, by_skill: WeightedVote, others: Sequence[WeightedVote]
) -> list[Score]:
    """The scores of ``by_skill`` and then ``others``.

    Each predicts votes in the better of two ways: through a confusion matrix for each annotator,
    or through the one that all share, which does better where annotators have few votes.
    """
    candidates, shared = [by_skill, *others], by_skill.annotator_rates()
    scores = [candidate.scores(votes) for candidate in candidates]
    totals = np.zeros((len(candidates), 3))
    for _, cast, both in _rates_of_votes(votes, consensus):
        annotators, labels = votes.annotators[cast], votes.labels[cast]
        predictors = (*both, shared[annotators, labels])
        log_rates = by_skill.log_rates[labels]
        for candidate, full, total in zip(candidates, scores, totals, strict=True):
            evidence = candidate.weights[annotators, None] * log_rates
            rest = softmax(full[votes.tasks[cast]] - evidence)
            total += [_log_likelihood(rest, rates) for rates in predictors]
    habit = _habit_score(votes)
    gains = [
        max(_corrected(kept, out), pooled) / len(votes) - habit for kept, out, pooled in totals
    ]
    return [
        Score(gain, softmax(SHARPNESS * full[votes.gold_tasks]))
        for gain, full in zip(gains, scores, strict=True)
    ]


def _corrected(kept: float, left_out: float) -> float:
    """A task left out of the counts has still shaped the other tasks' states, which flatters."""
    return float(left_out - _HIDDEN_OPTIMISM * (kept - left_out))


def _rates_of_votes(
    votes: Votes, states: FloatArray
) -> Iterator[tuple[slice, slice, tuple[FloatArray, FloatArray]]]:
    """Runs of tasks, their votes, and each vote's chance in each state.

    The chances come twice: with the vote's task kept in the counts, and with it left out.
    """
    counts = shrink(state_counter(votes)(states), CROWD_VOTES)
    totals, starts = counts.sum(axis=1), votes.unfolded.indptr
    counts = counts.reshape(-1, states.shape[1])
    floats_per_task = states.shape[1] * len(votes) // votes.n_tasks
    for tasks in blocks(votes.n_tasks, floats_per_task, size=_BLOCK_FLOATS):
        cast = slice(starts[tasks.start], starts[tasks.stop])
        if cast.stop > cast.start:
            alike, total = counts[votes.unfolded.indices[cast]], totals[votes.annotators[cast]]
            own = states[votes.tasks[cast]]
            yield tasks, cast, (alike / total, (alike - own) / (total - own))


def _task_sums(per_task: IntArray, rows: FloatArray) -> FloatArray:
    entries = np.ones(len(rows)), np.arange(len(rows)), np.append(0, np.cumsum(per_task))
    sums: FloatArray = scipy.sparse.csr_array(entries, (len(per_task), len(rows))) @ rows
    return sums


def _log_likelihood(states: FloatArray, rates: FloatArray) -> float:
    """Of some votes, given for each the probability of the states and its chance in each."""
    return float(np.log(np.einsum("vs,vs->v", states, rates)).sum())


def _habit_score(votes: Votes) -> float:
    """The mean log chance of a vote, knowing only what its annotator voted elsewhere."""
    cells = votes.unfolded.indices
    used = np.bincount(cells, minlength=votes.unfolded.shape[1]).reshape(-1, votes.n_classes)
    crowd = used.sum(axis=0) + 1
    alike = (used + CROWD_VOTES * crowd / crowd.sum()).ravel()[cells] - 1
    return float(np.log(alike / (votes.per_annotator[votes.annotators] + CROWD_VOTES - 1)).mean())
