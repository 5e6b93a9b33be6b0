"""The error and the votes that simulated models save real people.

python -m benchmarks evidence-simulated DATA_FOLDER

A simulated model's answers are drawn from the gold labels, so only tasks with one are used.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.common.datasets import Dataset, arrival_order, rich_sets
from benchmarks.common.measure import print_table
from benchmarks.common.scores import calibration_error
from ls_misc.engine.auto import Auto
from ls_misc.engine.data import NO_GOLD, Consensus, IntArray, Votes
from ls_misc.engine.evidence import add_evidence, learn_weights
from ls_misc.engine.sources import ModelAnswers
from ls_misc.settings import StoppingRule
from ls_misc.workflows.sync.more_votes import FEWEST_VOTES

ALIKE = 0.95
TARGETS = (0.6, 0.7, 0.8, 0.9)
# The votes that every task starts with.
WAYS = {"People alone": 2, "With the model": 2, "With the model, from one vote": 1}
COMPARED_AT = (0.8, 0.9)


def with_models(votes: Votes, alone: Consensus, predicted: np.ndarray) -> Consensus:
    given = votes, alone.probabilities, [ModelAnswers(predicted, alone.probabilities)]
    return Consensus(add_evidence(*given, learn_weights(*given)).probabilities)


def with_gold(dataset: Dataset) -> Dataset:
    votes, known = dataset.votes, dataset.truth != NO_GOLD
    cast = known[votes.tasks]
    tasks = (np.cumsum(known) - 1)[votes.tasks[cast]]
    kept = Votes(votes.annotators[cast], tasks, votes.labels[cast])
    return Dataset(dataset.name, kept, dataset.truth[known])


def models(dataset: Dataset, seed: int) -> dict[str, IntArray]:
    rng, votes, truth = np.random.default_rng([seed, 1]), dataset.votes, dataset.truth

    def blurred(labels: IntArray, kept: float) -> IntArray:
        others = (labels + rng.integers(1, votes.n_classes, len(labels))) % votes.n_classes
        return np.where(rng.random(len(labels)) < kept, labels, others)

    usual, chance = np.mean(votes.labels == truth[votes.tasks]), 1 / votes.n_classes
    good, weak = blurred(truth, usual), blurred(truth, (2 * chance + usual) / 3)
    return {
        "One as good as a person": good[None],
        "Six alike, as good": np.array([blurred(good, ALIKE) for _ in range(6)]),
        "Six alike, weak": np.array([blurred(weak, ALIKE) for _ in range(6)]),
        "Six that guess": rng.integers(votes.n_classes, size=(6, len(truth))),
        "One that is mostly wrong": blurred(truth, chance / 2)[None],
    }


def errors(dataset: Dataset, seed: int) -> dict[str, tuple[float, float]]:
    """The error and the calibration error, with two people on each task."""
    votes = dataset.votes.select(arrival_order(dataset.votes, seed) < 2)
    found = {"None": (alone := Auto().aggregate(votes))}
    for name, predicted in models(dataset, seed).items():
        found[name] = with_models(votes, alone, predicted)
    return {name: (dataset.error(c), calibration_error(dataset, c)) for name, c in found.items()}


def replay(dataset: Dataset, seed: int, target: float, way: str) -> tuple[float, float]:
    """The votes a task and the error, once each task in doubt has had one more vote in turn."""
    votes, predicted = dataset.votes, next(iter(models(dataset, seed).values()))
    order, spent = arrival_order(votes, seed), np.full(votes.n_tasks, WAYS[way])
    alone = None
    while True:
        cast = votes.select(order < spent[votes.tasks])
        found = alone = Auto().resume(cast, alone.warm_start) if alone else Auto().aggregate(cast)
        if way != "People alone":
            found = with_models(cast, alone, predicted)
        unchecked = (spent < FEWEST_VOTES) & (found.confidence <= alone.confidence)
        wanted = ((found.confidence < target) | unchecked) & (spent < StoppingRule.max_votes)
        if not wanted.any():
            return spent.mean(), dataset.error(found)
        spent += wanted


def print_savings(runs: list[tuple[Dataset, int]]) -> None:
    """Each way's votes and error at each target, and its votes for the people's own errors."""
    curves = {
        way: np.mean([[replay(*run, target, way) for target in TARGETS] for run in runs], axis=0)
        for way in WAYS
    }
    errors = [curves["People alone"][TARGETS.index(target), 1] for target in COMPARED_AT]
    headings = [*map(str, TARGETS), *(f"Votes for {error:.1f} %" for error in errors)]
    rows = []
    for way, curve in curves.items():
        lowest = np.minimum.accumulate(curve[:, 1])
        needed = np.interp(np.negative(errors), -lowest, curve[:, 0], right=np.nan)
        cells = [f"{votes:.2f}, {error:.1f} %" for votes, error in curve]
        rows.append([way, *cells, *(f"{votes:.2f}" for votes in needed)])
    print_table(["Target", *headings], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of vote sets")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    sets = list(map(with_gold, rich_sets(args.data)))
    runs = [(dataset, seed) for dataset in sets for seed in range(args.seeds)]
    print(f"Sets: {', '.join(dataset.name for dataset in sets)}\n")

    found = [errors(*run) for run in runs]
    rows = []
    for name in found[0]:
        error, calibration = np.mean([run[name] for run in found], axis=0)
        changes = np.reshape([run[name][0] - run["None"][0] for run in found], (len(sets), -1))
        worst = changes.mean(axis=1).max()
        rows.append([name, f"{error:.1f} %", f"{worst:+.1f}", f"{calibration:.3f}"])
    print_table(["Simulated models", "Error", "Worst change of a set", "Calibration error"], rows)
    print_savings(runs)
