"""Score confidence, read the peers' scores, and hand some gold labels to a method."""

import csv
from pathlib import Path

import numpy as np

from benchmarks.datasets import Dataset
from ls_misc.engine.data import NO_GOLD, Consensus, IntArray, Votes

N_BINS = 10
PEERS = {"majority": "Majority", "crowdkit_ds": "crowd-kit DS", "bwa": "BWA", "ebcc": "EBCC"}


def calibration_error(dataset: Dataset, consensus: Consensus) -> float:
    """Expected calibration error: the gap between confidence and accuracy, in ten equal bins."""
    scored = np.flatnonzero(dataset.truth != NO_GOLD)
    confidence = consensus.confidence[scored]
    right = consensus.labels[scored] == dataset.truth[scored]
    bins = np.minimum((confidence * N_BINS).astype(int), N_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(scored))


def read_peers(path: Path, sets: list[Dataset]) -> dict[str, np.ndarray]:
    """Each peer's error on each set, and last that of the best peer for the set."""
    with path.open(newline="") as file:
        rows = {row.pop("set"): row for row in csv.DictReader(file)}
    errors = {title: [float(rows[each.name][key]) for each in sets] for key, title in PEERS.items()}
    errors["Best peer"] = [min(map(float, filter(None, rows[each.name].values()))) for each in sets]
    return {title: np.array(column) for title, column in errors.items()}


def reveal_gold(dataset: Dataset, tasks: IntArray) -> Dataset:
    """Mark these tasks as ground truth in the votes, and stop scoring them."""
    gold = np.full_like(dataset.truth, NO_GOLD)
    gold[tasks] = dataset.truth[tasks]
    given = dataset.votes
    votes = Votes(given.annotators, given.tasks, given.labels, shape=given.shape, gold=gold)
    return Dataset(dataset.name, votes, np.where(gold == NO_GOLD, dataset.truth, NO_GOLD))
