"""Score confidence, read the peers' scores, and hand some gold labels to a method."""

from __future__ import annotations

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.common.datasets import Dataset
from ls_misc.engine.data import NO_GOLD, BoolArray, Consensus, FloatArray, IntArray, Votes

N_BINS = 10
PEERS = {"majority": "Majority", "crowdkit_ds": "crowd-kit DS", "bwa": "BWA", "ebcc": "EBCC"}


@dataclass(frozen=True)
class Verdicts:
    """The confidence of some answers, and whether each is right."""

    confidence: FloatArray
    right: BoolArray

    @classmethod
    def of(cls, dataset: Dataset, consensus: Consensus) -> Verdicts:
        scored = dataset.truth != NO_GOLD
        return cls(consensus.confidence[scored], (consensus.labels == dataset.truth)[scored])

    @property
    def calibration_error(self) -> float:
        """The expected gap between confidence and accuracy, in ten equal bins."""
        bins = np.minimum((self.confidence * N_BINS).astype(int), N_BINS - 1)
        return float(np.abs(np.bincount(bins, self.confidence - self.right)).sum() / len(bins))

    @property
    def brier(self) -> float:
        return float(np.mean((self.confidence - self.right) ** 2))

    @property
    def found(self) -> float:
        """The share of the errors that lie in the least certain tenth, or NaN without any."""
        wrong = ~self.right[np.argsort(self.confidence, kind="stable")]
        return float(wrong[: len(wrong) // 10].sum() / wrong.sum()) if wrong.any() else np.nan


def calibration_error(dataset: Dataset, consensus: Consensus) -> float:
    return Verdicts.of(dataset, consensus).calibration_error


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
