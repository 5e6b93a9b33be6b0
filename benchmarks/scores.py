"""Score confidence against gold labels, and hand some of those labels to a method."""

import numpy as np

from benchmarks.datasets import Dataset
from ls_misc.engine.data import NO_GOLD, Consensus, IntArray, Votes

N_BINS = 10


def calibration_error(dataset: Dataset, consensus: Consensus) -> float:
    """Expected calibration error: the gap between confidence and accuracy, in ten equal bins."""
    scored = np.flatnonzero(dataset.truth != NO_GOLD)
    confidence = consensus.confidence[scored]
    right = consensus.labels[scored] == dataset.truth[scored]
    bins = np.minimum((confidence * N_BINS).astype(int), N_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(scored))


def reveal_gold(dataset: Dataset, tasks: IntArray) -> Dataset:
    """Mark these tasks as ground truth in the votes, and stop scoring them."""
    gold = np.full_like(dataset.truth, NO_GOLD)
    gold[tasks] = dataset.truth[tasks]
    given = dataset.votes
    votes = Votes(given.annotators, given.tasks, given.labels, shape=given.shape, gold=gold)
    return Dataset(dataset.name, votes, np.where(gold == NO_GOLD, dataset.truth, NO_GOLD))
