"""How often a report names a mixed-up pair of classes or a rater's bias, rightly and wrongly.

python -m benchmarks findings [--runs 100] [DATA_FOLDER]

Without a folder it runs simulated teams. With one, it lists the pairs in the public vote sets.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common.datasets import load_all
from benchmarks.common.measure import print_table
from benchmarks.common.simulate import simulate
from ls_misc.engine.aggregators.majority_vote import MajorityVote
from ls_misc.engine.data import BoolArray, Votes
from ls_misc.engine.quality.bias import biases
from ls_misc.engine.quality.flags import confused_pairs
from ls_misc.engine.quality.leave_one_out import judge


def pairs_in(votes: Votes) -> list[list[int]]:
    """The pairs of classes that stand out, numbered from 1."""
    counts = judge(votes, MajorityVote().aggregate(votes).probabilities).confusion()
    found: list[list[int]] = (np.argwhere(np.triu(confused_pairs(counts))) + 1).tolist()
    return found


def has_false_pair(seed: int, *, is_balanced: bool) -> bool:
    """Whether a pair stands out in a team whose wrong votes fall evenly on the other classes."""
    rng = np.random.default_rng(seed)
    n_classes = rng.choice([3, 4, 6, 10])
    shares = np.ones(n_classes) if is_balanced else 0.5 ** np.arange(n_classes)
    team = simulate(
        rng.choice([100, 300, 2000]),
        5,
        n_classes,
        votes_per_task=rng.choice([2, 3, 5]),
        accuracy=rng.uniform(0.65, 0.95, 5).tolist(),
        class_shares=shares / shares.sum(),
        seed=seed,
    )
    return bool(pairs_in(team.votes))


def named_raters(seed: int, bias: float, *, guesses: bool = False) -> BoolArray:
    """Who is called biased in a team that rates from 1 to 5. Only the first may have a fault."""
    rng = np.random.default_rng(seed)
    n_raters, n_tasks = rng.integers(3, 7), rng.choice([100, 300, 1000])
    truth = rng.normal(rng.uniform(2.5, 3.8), 1, (n_tasks, 1))
    stars = truth + rng.normal(0, rng.uniform(0.3, 0.6, n_raters), (n_tasks, n_raters))
    stars[:, 0] = rng.integers(1, 6, n_tasks) if guesses else stars[:, 0] + bias
    tasks, raters = np.nonzero(rng.random(stars.shape).argsort(axis=1) < 3)
    return biases(raters, tasks, stars.round().clip(1, 5)[tasks, raters], n_raters, 1).is_clear


def simulated(runs: int) -> Iterator[list[str]]:
    for title, is_balanced in (("equal classes", True), ("each class half the last", False)):
        alarms = sum(has_false_pair(seed, is_balanced=is_balanced) for seed in range(runs))
        yield [f"Uniform errors, {title}", "", f"{alarms} of {runs}"]
    for title, bias, guesses in (
        ("No rater is biased", 0.0, False),
        ("One rater guesses", 0.0, True),
        ("One is half a star generous", 0.5, False),
        ("One is a star harsh", -1.0, False),
    ):
        named = [named_raters(seed, bias, guesses=guesses) for seed in range(runs)]
        found = f"{sum(team[0] for team in named)} of {runs}" if bias else ""
        alarms = sum(team[1:].any() if bias else team.any() for team in named)
        yield [title, found, f"{alarms} of {runs}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--runs", type=int, default=100)
    arguments = parser.parse_args()
    if arguments.folder:
        sets = (data for data in load_all(arguments.folder) if data.votes.n_classes > 2)
        print_table(["Set", "Pairs"], ([data.name, str(pairs_in(data.votes))] for data in sets))
    else:
        print_table(["Simulated teams", "Found", "False alarms"], simulated(arguments.runs))
