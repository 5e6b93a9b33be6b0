"""Cross-validation on votes: hide some, and score labels by how well they predict the hidden ones.

Each task's votes are dealt into ``FOLDS`` folds. The deal follows hashes of who agrees with whom,
so it does not depend on names or order.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import scipy

from ls_misc.engine.data import NO_GOLD, BoolArray, Consensus, FloatArray, IntArray, Votes
from ls_misc.engine.tensor import consensus_slice

FOLDS = 5
# Folds are dealt until this many votes have been hidden, so a large project needs only one.
ENOUGH_HIDDEN = 20_000
# The crowd's weight in an annotator's confusion matrix, in votes for each true class.
CROWD_VOTES = 10.0
# A gain or a loss is clear at this many standard errors.
CLEAR = 2.0
# Small enough that sums of hashes are exact as floats.
_PRIME = 2**24 - 3


def hidden_votes(votes: Votes) -> Iterator[BoolArray]:
    """Yield a mask ``(n_votes,)`` for each fold, which hides every fifth vote of each task.

    Lone votes and votes on gold tasks are never hidden.
    """
    annotators, tasks = _fingerprints(votes)
    starts = np.empty(votes.n_tasks, np.int64)
    starts[np.argsort(tasks, kind="stable")] = np.random.default_rng(0).integers(
        FOLDS, size=votes.n_tasks
    )
    positions = np.empty(len(votes), np.int64)
    order = np.argsort(votes.tasks * _PRIME + annotators[votes.annotators], kind="stable")
    positions[order] = np.arange(len(votes)) - votes.unfolded.indptr[votes.tasks]
    folds = (starts[votes.tasks] + positions) % FOLDS

    may_hide = ((votes.per_task > 1) & (votes.gold == NO_GOLD))[votes.tasks]
    needed = math.ceil(FOLDS * ENOUGH_HIDDEN / max(1, int(may_hide.sum())))
    return islice(filter(np.any, (may_hide & (folds == fold) for fold in range(FOLDS))), needed)


def _fingerprints(votes: Votes) -> tuple[IntArray, IntArray]:
    """A hash of each annotator and task, from who agrees with whom, so that no index decides."""
    annotators, cells = _hashed(votes.per_annotator), votes.tasks * votes.n_classes + votes.labels
    for _ in range(2):
        vote_hashes = _hashed(np.bincount(cells, annotators[votes.annotators])[cells])
        vote_hashes = _hashed(vote_hashes + np.bincount(votes.labels, vote_hashes)[votes.labels])
        annotators = _hashed(np.bincount(votes.annotators, vote_hashes, votes.n_annotators))
    return annotators, _hashed(np.bincount(votes.tasks, vote_hashes, votes.n_tasks))


def _hashed(numbers: IntArray | FloatArray) -> IntArray:
    hashes: IntArray = ((numbers.astype(np.int64) + _PRIME // 3) % _PRIME) ** 2 % _PRIME
    return hashes


def log_chances(shown: Votes, hidden: Votes, consensus: Consensus) -> FloatArray:
    """For each task, the log chance of its hidden votes if its label is right.

    The chances come from each annotator's confusion matrix on the shown votes, which is kept
    sparse so that any number of classes fits. A tie gets the mean over its classes.
    """
    n_classes = shown.n_classes
    labels = scipy.sparse.csr_array(consensus_slice(shown, consensus))
    counts = scipy.sparse.csr_array(shown.unfolded.T @ labels)
    cells, totals = counts.tocoo(), np.zeros((shown.n_annotators, n_classes))
    np.add.at(totals, (cells.row // n_classes, cells.col), cells.data)
    crowd = shown.counts.T @ labels + 1
    crowd /= crowd.sum(axis=0)

    true_classes = labels[hidden.tasks].tocoo()
    annotators, voted, true = (
        hidden.annotators[true_classes.row],
        hidden.labels[true_classes.row],
        true_classes.col,
    )
    alike = counts[annotators * n_classes + voted, true] + CROWD_VOTES * crowd[voted, true]
    chances = alike / (totals[annotators, true] + CROWD_VOTES)
    terms = true_classes.data * np.log(chances)
    return np.bincount(hidden.tasks[true_classes.row], terms, shown.n_tasks).astype(float)


@dataclass(frozen=True)
class Gain:
    """How much likelier the hidden votes are under some labels than under others, in nats."""

    nats: float
    standard_error: float

    @classmethod
    def of(cls, by_task: FloatArray) -> Gain:
        """A task's votes rise and fall with its label, so tasks are the independent units."""
        # Rounded, so that rounding error never decides between labels that are the same.
        return cls(round(float(by_task.sum()), 2), round(float(np.linalg.norm(by_task)), 2))

    @property
    def is_clear(self) -> bool:
        return self.nats > CLEAR * self.standard_error

    @property
    def is_clear_loss(self) -> bool:
        return self.nats < -CLEAR * self.standard_error
