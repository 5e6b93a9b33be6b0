"""Whether a lone vote's confidence follows its annotator's accuracy.

python -m benchmarks lone-votes [DATA_FOLDER]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.common.datasets import Dataset, load_all
from benchmarks.common.measure import print_table
from benchmarks.common.simulate import simulate
from ls_misc.engine.auto import Auto
from ls_misc.engine.data import NO_GOLD, FloatArray, Votes

ACCURACY = [0.95, 0.9, 0.8, 0.7, 0.55]
N_TASKS, N_CLASSES, N_RUNS = 1000, 4, 10
# The share of the tasks that overlap, their votes, and the number of honeypots.
PLANS = [(0.2, 2, 0), (0.2, 3, 0), (0.0, 1, 50), (0.2, 2, 50)]


def lone_votes(
    crowd: Dataset, rng: Generator, share: float, overlap: int, n_honeypots: int = 0
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Thin the votes out. Gives the annotator, confidence and rightness of each lone one."""
    every, is_honeypot = crowd.votes, np.arange(crowd.votes.n_tasks) < n_honeypots
    places = np.where(rng.random(every.n_tasks) < share, overlap, 1)
    order = np.lexsort((rng.random(len(every)), every.tasks))
    turn = np.arange(len(every)) - every.tasks.searchsorted(every.tasks)
    kept = order[(turn < places[every.tasks]) | is_honeypot[every.tasks]]
    columns = every.annotators[kept], every.tasks[kept], every.labels[kept]
    votes = Votes(*columns, shape=every.shape, gold=np.where(is_honeypot, crowd.truth, NO_GOLD))
    consensus = Auto().aggregate(votes)
    lone = ((votes.per_task == 1) & (crowd.truth != NO_GOLD))[votes.tasks]
    tasks, right = votes.tasks[lone], consensus.labels == crowd.truth
    return votes.annotators[lone], consensus.confidence[tasks], right[tasks].astype(float)


def simulated(rng: Generator) -> Iterator[list[str]]:
    size = len(ACCURACY)
    crowds = [
        simulate(N_TASKS, size, N_CLASSES, votes_per_task=size, accuracy=ACCURACY, seed=seed)
        for seed in range(N_RUNS)
    ]
    for share, overlap, n_honeypots in PLANS:
        runs = [lone_votes(crowd, rng, share, overlap, n_honeypots) for crowd in crowds]
        who, confidence, _ = map(np.concatenate, zip(*runs, strict=True))
        means = (f"{100 * confidence[who == code].mean():.0f} %" for code in range(size))
        yield [f"{overlap} on {share:.0%}" if share else "None", str(n_honeypots), *means]


def public(data: Path, rng: Generator) -> Iterator[list[str]]:
    crowds = load_all(data)
    for share, overlap, _ in PLANS[:2]:
        runs = [lone_votes(crowd, rng, share, overlap)[1:] for crowd in crowds for _ in range(3)]
        figures = [(c.mean(), right.mean(), ((c - right) ** 2).mean()) for c, right in runs]
        yield [f"{overlap} on {share:.0%}", *(f"{x:.3f}" for x in np.mean(figures, axis=0))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of public vote sets")
    args, rng = parser.parse_args(), np.random.default_rng(0)
    print_table(["Overlap", "Honeypots", *(f"{x:.0%} right" for x in ACCURACY)], simulated(rng))
    if args.data:
        print_table(["Overlap", "Confidence", "Right", "Brier score"], public(args.data, rng))
