"""How far new votes move the labels, and what a warm start saves.

python -m benchmarks refit DATA_FOLDER
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.common.datasets import Dataset, load_all
from benchmarks.common.measure import fresh, print_table, race, run_call
from benchmarks.common.simulate import simulate
from ls_misc.engine.auto import Auto
from ls_misc.engine.data import Consensus, Votes

CHAIN = 200
NEW_VOTES = 5
NOTICEABLE = 0.05


def random_places(votes: Votes) -> np.ndarray:
    return np.random.default_rng(0).permutation(len(votes))


def relabelled_by_one_vote(votes: Votes, trials: int) -> list[float]:
    """The share of other labels that differ between cold fits with and without a random vote."""
    whole, shares = Auto().aggregate(votes), []
    for vote in np.flatnonzero(random_places(votes) < trials):
        without = Auto().aggregate(votes.select(np.arange(len(votes)) != vote))
        shares.append(np.delete(without.labels != whole.labels, votes.tasks[vote]).mean())
    return shares


def moved(before: Consensus, after: Consensus) -> int:
    shifted = np.abs(after.confidence - before.confidence) > NOTICEABLE
    return np.count_nonzero(shifted | (after.labels != before.labels))


def warm_chain(votes: Votes) -> tuple[list[int], float]:
    """Add the last votes one by one: the tasks that each moves, and the final gap to a cold fit."""
    order, moves = random_places(votes), []
    fit = Auto().aggregate(votes.select(order >= CHAIN))
    for waiting in reversed(range(CHAIN)):
        before, fit = fit, Auto().resume(votes.select(order >= waiting), fit.warm_start)
        moves.append(moved(before, fit))
    return moves, np.mean(fit.labels != Auto().aggregate(votes).labels)


def stability_row(dataset: Dataset, trials: int) -> list[str]:
    shares = relabelled_by_one_vote(dataset.votes, trials)
    moves, gap = warm_chain(dataset.votes)
    counts = f"{np.median(moves):.0f}", f"{np.mean(moves):.1f}"
    return [dataset.name, f"{np.mean(shares):.2%}", f"{max(shares):.2%}", *counts, f"{gap:.2%}"]


def speed_row(n_annotators: int, n_classes: int) -> list[object]:
    votes = simulate(5000, n_annotators, n_classes, votes_per_task=5).votes
    saved = Auto().aggregate(votes.select(random_places(votes) >= NEW_VOTES)).warm_start
    warm, cold = race(
        lambda: run_call(lambda: Auto().resume(fresh(votes), saved)),
        lambda: run_call(lambda: Auto().aggregate(fresh(votes))),
        repeats=9,
    )
    times = [f"{1000 * run.seconds:.1f} ms" for run in (cold, warm)]
    same = np.mean(warm.result.labels == cold.result.labels)
    return [n_annotators, n_classes, *times, f"{cold.seconds / warm.seconds:.0f}", f"{same:.2%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public vote sets")
    parser.add_argument("--trials", type=int, default=20, help="single votes to take from each set")
    args = parser.parse_args()
    print(f"5,000 simulated tasks with 5 votes each, refitted after {NEW_VOTES} new votes\n")
    print_table(
        ["Annotators", "Classes", "Cold", "Warm", "Times faster", "Same labels"],
        (speed_row(*size) for size in ((6, 2), (6, 5), (50, 3), (500, 5))),
    )
    header = ["Set", "Other labels changed by one vote", "At worst"]
    header += ["Tasks moved by a warm vote: median", "Mean", f"Labels off cold after {CHAIN}"]
    print_table(header, (stability_row(each, args.trials) for each in load_all(args.data)))
