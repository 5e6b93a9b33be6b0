"""Steps shared by the aggregators that keep a probability for each task and class."""

from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np

from ls_misc.engine.data import Consensus, FloatArray, IntArray, Votes, WarmStart
from ls_misc.engine.memory import blocks

ClassPrior = Literal["uniform", "learned"]

# exp() is several times slower where its result underflows, and e^-200 is as good as zero.
_SAFE_LOG = 200.0
# A log of zero that is still safe in sums and products.
_RULED_OUT = -1e9
_CACHED_FLOATS = 2**15


def vote_shares(votes: Votes) -> FloatArray:
    """Each class's share of a task's votes. A task without votes is undecided."""
    shares: FloatArray = votes.counts / np.maximum(votes.per_task, 1)[:, None]
    shares[votes.per_task == 0] = 1 / votes.n_classes
    return shares


def normalised(counts: FloatArray) -> FloatArray:
    """Each row as shares of its sum."""
    shares: FloatArray = counts / counts.sum(axis=-1, keepdims=True)
    return shares


def without_own(totals: FloatArray | IntArray, own: FloatArray) -> FloatArray:
    """The totals less each entry's own part, but never negative: kept totals lack a later vote."""
    others: FloatArray = np.maximum(totals - own, 0)
    return others


def clamp(votes: Votes, probabilities: FloatArray) -> FloatArray:
    """Make the tasks with a gold class certain of it, in place."""
    gold_tasks = votes.gold_tasks
    probabilities[gold_tasks] = 0
    probabilities[gold_tasks, votes.gold[gold_tasks]] = 1
    return probabilities


def softmax(scores: FloatArray, log_prior: FloatArray | None = None) -> FloatArray:
    """Turn each row of log scores, plus ``log_prior``, into probabilities in place."""
    n_classes = scores.shape[1]
    offsets = np.zeros(n_classes) if log_prior is None else log_prior
    # NumPy is slow along short rows. Where exp() is safe as it stands, matrix products find every
    # divisor. Elsewhere, the block is transposed to take out each row's maximum.
    prior = np.exp(offsets)[:, None] if _within(offsets, _SAFE_LOG / 4) else None
    for rows in _cached_rows(scores):
        block = scores[rows]
        if prior is not None and _within(block, _SAFE_LOG):
            np.exp(block, out=block)
            block *= np.dot(1 / (block @ prior), prior.T)
        else:
            block[:] = _column_softmax(np.add(block.T, offsets[:, None], order="C")).T
    return scores


def _within(logs: FloatArray, limit: float) -> bool:
    return bool(-limit < logs.min() and logs.max() < limit)


def _column_softmax(scores: FloatArray) -> FloatArray:
    scores -= scores.max(axis=0)
    np.exp(np.maximum(scores, -_SAFE_LOG, out=scores), out=scores)
    scores /= scores.sum(axis=0)
    return scores


def _cached_rows(array: FloatArray) -> Iterator[slice]:
    return blocks(len(array), array.shape[1], size=_CACHED_FLOATS)


def log_class_prior(votes: Votes, probabilities: FloatArray, kind: ClassPrior) -> FloatArray:
    """The log of each class's share: all alike, or as learned from the voted tasks.

    A class that no vote or gold label names is ruled out. Its confusion rates would be flat, so it
    would collect the disputed tasks.
    """
    sizes = np.ones(votes.n_classes)
    if kind == "learned":
        # The one imagined task of each class keeps a rare class possible.
        sizes += (votes.per_task > 0).astype(float) @ probabilities
    return np.where(votes.used_classes, np.log(sizes / sizes.sum()), _RULED_OUT)


def iterate(
    update: Callable[[FloatArray], FloatArray],
    start: FloatArray,
    *,
    max_iter: int,
    tol: float,
    repeats: FloatArray | None = None,
) -> Consensus:
    """Apply ``update`` until the probabilities have settled to within ``tol``.

    ``repeats`` is the number of tasks that each row stands for, if not one.
    """
    repeats = np.ones(len(start)) if repeats is None else repeats
    current, n_iter, converged = start, 0, False
    while n_iter < max_iter and not converged:
        previous, current = current, update(current)
        converged = _has_converged(previous, current, repeats, tol)
        n_iter += 1
    warm_start = WarmStart(by_task={"probabilities": current})
    return Consensus(current, n_iter, converged, warm_start=warm_start)


def _has_converged(
    previous: FloatArray, current: FloatArray, repeats: FloatArray, tol: float
) -> bool:
    """Whether no probability moved by ``tol``, or the mean task by a hundredth of that.

    Among a million tasks a few are always drifting, so by the first rule alone the number of rounds
    would grow with the project.
    """
    largest, total, n_tasks = 0.0, 0.0, repeats.sum()
    for rows in _cached_rows(current):
        moves = np.abs(current[rows] - previous[rows])
        # What one class gains another loses, so the sum counts every move twice.
        largest, total = max(largest, moves.max()), total + (repeats[rows] @ moves).sum() / 2
        if largest >= tol and total >= tol / 100 * n_tasks:
            return False
    return True


def starting_point(votes: Votes, warm_start: WarmStart) -> FloatArray:
    """The saved probabilities where there are any, the vote elsewhere, and gold over both."""
    start = vote_shares(votes)
    saved = warm_start.by_task.get("probabilities")
    if saved is not None and saved.shape == start.shape:
        np.copyto(start, saved, where=np.isfinite(saved).all(axis=1, keepdims=True))
    return clamp(votes, start)
