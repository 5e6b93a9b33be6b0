"""The public crowds, cut into smaller, sparser and noisier projects.

python -m benchmarks stress DATA_FOLDER
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.common.datasets import Dataset, load_all, random_order
from benchmarks.common.measure import print_table
from benchmarks.common.scores import calibration_error
from benchmarks.common.simulate import simulate
from ls_misc.engine.data import NO_GOLD, BoolArray, IntArray, Votes
from ls_misc.engine.methods import build_method

METHODS = ("mv", "ds-em", "ds-shrunk", "bwa", "ebcc", "auto")
# Larger crowds are sampled down to this many votes first, to keep the run short.
MOST_VOTES = 12_000
# A case with fewer gold tasks is too noisy to score.
FEWEST_SCORED = 25


def recast(crowd: Dataset, annotators: IntArray, labels: IntArray, keep: BoolArray) -> Dataset:
    """The kept votes with these annotators and labels, renumbered without gaps."""
    voted, tasks = np.unique(crowd.votes.tasks[keep], return_inverse=True)
    present, annotators = np.unique(annotators[keep], return_inverse=True)
    shape = len(present), len(voted), crowd.votes.n_classes
    votes = Votes(annotators, tasks, labels[keep], shape=shape)
    return Dataset(crowd.name, votes, crowd.truth[voted])


def only(crowd: Dataset, keep: BoolArray) -> Dataset:
    return recast(crowd, crowd.votes.annotators, crowd.votes.labels, keep)


def sample(n_votes: int, crowd: Dataset, rng: Generator) -> Dataset:
    """Random tasks, those with gold first."""
    order = np.argsort(rng.random(len(crowd.truth)) + (crowd.truth == NO_GOLD))
    chosen = order[np.cumsum(crowd.votes.per_task[order]) <= n_votes]
    return only(crowd, np.isin(crowd.votes.tasks, chosen))


def thin(per_task: int, crowd: Dataset, rng: Generator) -> Dataset:
    return only(crowd, random_order(crowd.votes.tasks, rng) < per_task)


def team(size: int, crowd: Dataset, rng: Generator) -> Dataset:
    """Annotators drawn by how many tasks they share with those before, on their shared tasks."""
    votes, members = crowd.votes, []
    seen = np.zeros(votes.n_tasks)
    for _ in range(size):
        odds = np.bincount(votes.annotators, seen[votes.tasks] + 1e-6) ** 2
        odds[members] = 0
        members.append(rng.choice(len(odds), p=odds / odds.sum()))
        seen[votes.tasks[votes.annotators == members[-1]]] += 1
    return only(crowd, np.isin(votes.annotators, members) & (seen[votes.tasks] > 1))


def split(volume: int, crowd: Dataset, rng: Generator) -> Dataset:
    """Each annotator becomes many, with this many votes each."""
    votes = crowd.votes
    aliases = random_order(votes.annotators, rng) // volume * votes.n_annotators + votes.annotators
    return recast(crowd, aliases, votes.labels, np.ones(len(votes), dtype=bool))


def skew(crowd: Dataset, rng: Generator) -> Dataset:
    """Drop gold tasks until the commonest class holds about nine in ten."""
    sizes = np.bincount(crowd.truth[crowd.truth != NO_GOLD])
    common = crowd.truth == sizes.argmax()
    lucky = rng.random(len(common)) < sizes.max() / 9 / (sizes.sum() - sizes.max())
    return only(crowd, (common | lucky & (crowd.truth != NO_GOLD))[crowd.votes.tasks])


def without_busiest(crowd: Dataset, _: Generator) -> Dataset:
    """Without the busiest annotators, who cast up to 40 % of the votes."""
    votes = crowd.votes
    order = np.argsort(-votes.per_annotator, kind="stable")
    busiest = order[np.cumsum(votes.per_annotator[order]) <= 0.4 * len(votes)]
    return only(crowd, ~np.isin(votes.annotators, busiest))


def spam(crowd: Dataset, rng: Generator) -> Dataset:
    """Annotators who cast up to a quarter of the votes turn into simulated one-class spammers."""
    votes = crowd.votes
    order = rng.permutation(votes.n_annotators)
    spammers = order[np.cumsum(votes.per_annotator[order]) <= len(votes) / 4]
    favourite = rng.integers(votes.n_classes)
    labels = np.where(np.isin(votes.annotators, spammers), favourite, votes.labels)
    return recast(crowd, votes.annotators, labels, np.ones(len(votes), dtype=bool))


Cut = Callable[[Dataset, Generator], Dataset]
CUTS: dict[str, list[Cut]] = {
    "300 to 3,000 votes": [partial(sample, n_votes) for n_votes in (300, 1000, 3000)],
    "2, 3 or 5 votes a task": [partial(thin, per_task) for per_task in (2, 3, 5)],
    "Teams of 3 to 6": [partial(team, size) for size in (3, 4, 5, 6)],
    "3 or 10 votes an annotator": [partial(split, volume) for volume in (3, 10)],
    "Nine tasks in ten of one class": [skew],
    "Busiest annotators removed": [without_busiest],
    "Simulated spammers, busy": [spam],
    "Simulated spammers, 5 votes each": [lambda crowd, rng: spam(split(5, crowd, rng), rng)],
}


def simulations(seed: int) -> Iterator[tuple[str, Dataset]]:
    for n_classes in (2, 5, 20, 100):
        draw = partial(simulate, 600, n_classes=n_classes, seed=seed)
        long_tail = 1 / np.arange(1, n_classes + 1) ** 2
        yield "Simulated equal teams", draw(3, accuracy=0.75)
        yield "Simulated equal teams", draw(5, accuracy=0.75)
        yield "Simulated crowds", draw(6)
        yield "Simulated crowds", draw(300, votes_per_task=5)
        yield "Simulated crowds", draw(30, class_shares=long_tail / long_tail.sum())


def cases(sets: list[Dataset], seed: int) -> Iterator[tuple[str, Dataset]]:
    """Every cut of every crowd, and the simulations, each under the title of its row."""
    rng = np.random.default_rng(seed)
    crowds = [sample(MOST_VOTES, each, rng) for each in sets if not each.is_team]
    for title, cuts in CUTS.items():
        for case in (cut(crowd, rng) for cut in cuts for crowd in crowds):
            if np.count_nonzero(case.truth != NO_GOLD) >= FEWEST_SCORED:
                yield title, case
    yield from simulations(seed)


def measure(case: Dataset) -> list[tuple[float, float]]:
    """Each method's error and calibration error."""
    results = (build_method(name).aggregate(case.votes) for name in METHODS)
    return [(case.error(result), calibration_error(case, result)) for result in results]


def rows(titles: np.ndarray, errors: np.ndarray, calibration: np.ndarray) -> Iterator[list[str]]:
    def row(title: str, values: np.ndarray, digits: int = 2) -> list[str]:
        return [title, *(f"{value:.{digits}f}" for value in values)]

    for title in dict.fromkeys(titles):
        yield row(title, errors[titles == title].mean(axis=0))
    losses = errors - errors[:, :1]
    yield row(f"**Mean of {len(errors)} cases**", errors.mean(axis=0))
    yield row("Cases over 2 points behind majority, %", 100 * (losses > 2).mean(axis=0), 1)
    yield row("Worst loss to majority", losses.max(axis=0), 1)
    yield row("Expected calibration error", calibration.mean(axis=0), 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public vote sets")
    parser.add_argument("--seed", type=int, default=0, help="for the cuts and the simulations")
    args = parser.parse_args()
    titles, crowds = zip(*cases(load_all(args.data), args.seed), strict=True)
    errors, calibration = np.array([measure(case) for case in crowds]).transpose(2, 0, 1)
    print_table(["Error, %", *METHODS], rows(np.array(titles), errors, calibration))
