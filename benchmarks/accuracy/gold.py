"""What a few gold tasks gain on the other tasks.

python -m benchmarks gold DATA_FOLDER
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.common.datasets import Dataset, load_all
from benchmarks.common.measure import print_table
from benchmarks.common.scores import calibration_error, reveal_gold
from ls_misc.engine.auto import Auto
from ls_misc.engine.data import NO_GOLD


def without_and_with(dataset: Dataset, n_gold: int, draws: int) -> np.ndarray:
    """Error without and with the gold, then calibration error likewise. Means over the draws."""
    unaided, found = Auto().aggregate(dataset.votes), []
    for seed in range(draws):
        known = np.flatnonzero(dataset.truth != NO_GOLD)
        helped = reveal_gold(dataset, np.random.default_rng(seed).permutation(known)[:n_gold])
        both = unaided, Auto().aggregate(helped.votes)
        found.append([*map(helped.error, both), *(calibration_error(helped, c) for c in both)])
    return np.mean(found, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public vote sets")
    parser.add_argument("--draws", type=int, default=10, help="random choices of the gold tasks")
    args = parser.parse_args()
    sets, rows = load_all(args.data), []
    for n_gold in (20, 50):
        means = np.mean([without_and_with(each, n_gold, args.draws) for each in sets], axis=0)
        rows.append([n_gold, *(f"{m:.2f} %" for m in means[:2]), *(f"{m:.3f}" for m in means[2:])])
    header = [
        "Gold tasks",
        "Error without",
        "Error with",
        "Calibration without",
        "Calibration with",
    ]
    print_table(header, rows)
