"""Score a candidate by how well it predicts each vote from the other votes on its task.

Everything is left out in closed form: the vote from its task, and the task from the confusion
rates. So there is no random split, and one more vote moves a score only slightly.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from ls_misc.engine.auto.models import shrunk
from ls_misc.engine.auto.tuning import Tuning
from ls_misc.engine.auto.weighted_vote import WeightedVote
from ls_misc.engine.data import FloatArray, IntArray, Votes
from ls_misc.engine.memory import blocks
from ls_misc.engine.posterior import softmax
from ls_misc.engine.subtypes import merge, state_counter, state_sizes

_BLOCK_FLOATS = 2**16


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


def score_states(votes: Votes, states: FloatArray, tuning: Tuning) -> Score:
    """The score of the confusion rates that these states imply."""
    log_prior = np.log(state_sizes(votes, states) + 1)
    total, scores = 0.0, np.zeros_like(states)
    for tasks, cast, rates in _rates_of_votes(votes, states, tuning.prior_votes):
        evidence = np.log(rates)
        scores[tasks] = _task_sums(votes.per_task[tasks], evidence) + log_prior
        total += _log_likelihood(softmax(scores[votes.tasks[cast]] - evidence), rates)
    on_gold = merge(softmax(scores[votes.gold_tasks]), votes.n_classes)
    gain = total / len(votes) - _habit_score(votes, tuning.prior_votes)
    # A task left out of the counts has still shaped the other tasks' states. That flatters a model
    # the more, the fewer votes it has for each row of its tables.
    rows = np.count_nonzero(votes.per_annotator) * votes.n_classes
    return Score(float(gain - abs(gain) * rows / (rows + len(votes))), on_gold)


def score_weights(
    votes: Votes,
    consensus: FloatArray,
    by_skill: WeightedVote,
    others: Sequence[WeightedVote],
    tuning: Tuning,
) -> list[Score]:
    """The scores of ``by_skill`` and then ``others``.

    Each predicts votes in the better of two ways: through a confusion matrix for each annotator,
    or through the one that all share, which does better where annotators have few votes.
    """
    candidates, shared = [by_skill, *others], by_skill.annotator_rates()
    scores = [candidate.scores(votes) for candidate in candidates]
    totals = np.zeros((len(candidates), 2))
    for _, cast, own in _rates_of_votes(votes, consensus, tuning.prior_votes):
        annotators, labels = votes.annotators[cast], votes.labels[cast]
        predictors = own, shared[annotators, labels]
        log_rates = by_skill.log_rates[labels]
        for candidate, full, total in zip(candidates, scores, totals, strict=True):
            evidence = candidate.weights[annotators, None] * log_rates
            rest = softmax(full[votes.tasks[cast]] - evidence)
            total += [_log_likelihood(rest, rates) for rates in predictors]
    gains = totals.max(axis=1) / len(votes) - _habit_score(votes, tuning.prior_votes)
    return [
        Score(float(gain), softmax(by_skill.sharpness * full[votes.gold_tasks]))
        for gain, full in zip(gains, scores, strict=True)
    ]


def _rates_of_votes(
    votes: Votes, states: FloatArray, strength: float
) -> Iterator[tuple[slice, slice, FloatArray]]:
    """Runs of tasks, their votes, and each vote's chance in each state with its task left out."""
    counts = shrunk(state_counter(votes)(states), strength)
    totals, starts = counts.sum(axis=1), votes.unfolded.indptr
    counts = counts.reshape(-1, states.shape[1])
    floats_per_task = states.shape[1] * len(votes) // votes.n_tasks
    for tasks in blocks(votes.n_tasks, floats_per_task, size=_BLOCK_FLOATS):
        cast = slice(starts[tasks.start], starts[tasks.stop])
        if cast.stop > cast.start:
            alike, total = counts[votes.unfolded.indices[cast]], totals[votes.annotators[cast]]
            own = states[votes.tasks[cast]]
            yield tasks, cast, (alike - own) / (total - own)


def _task_sums(per_task: IntArray, rows: FloatArray) -> FloatArray:
    entries = np.ones(len(rows)), np.arange(len(rows)), np.append(0, np.cumsum(per_task))
    sums: FloatArray = scipy.sparse.csr_array(entries, (len(per_task), len(rows))) @ rows
    return sums


def _log_likelihood(states: FloatArray, rates: FloatArray) -> float:
    """Of some votes, given for each the probability of the states and its chance in each."""
    return float(np.log(np.einsum("vs,vs->v", states, rates)).sum())


def _habit_score(votes: Votes, strength: float) -> float:
    """The mean log chance of a vote, knowing only what its annotator voted elsewhere."""
    cells = votes.unfolded.indices
    used = np.bincount(cells, minlength=votes.unfolded.shape[1]).reshape(-1, votes.n_classes)
    crowd = used.sum(axis=0) + 1
    alike = (used + strength * crowd / crowd.sum()).ravel()[cells] - 1
    return float(np.log(alike / (votes.per_annotator[votes.annotators] + strength - 1)).mean())
