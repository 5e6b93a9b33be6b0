"""The votes that --target-confidence saves, beside a fixed overlap.

python -m benchmarks more-votes DATA_FOLDER --plot docs/images/more-votes.png

Each task's votes arrive in a random order. A replay starts with the same few on every task, then
alternates between a fit and one more vote on each task in doubt, as repeated syncs do. Gold labels
only score the last fit.
"""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.common.datasets import RICH, Dataset, arrival_order, rich_sets
from benchmarks.common.measure import print_table
from ls_misc.engine.data import Aggregator, Consensus, FloatArray, IntArray, Resumable, Votes
from ls_misc.settings import Method, StoppingRule
from ls_misc.workflows.sync.more_votes import FEWEST_VOTES

BASELINE = 5
OVERLAPS = (2, 3, 4, 5, 6, 7)
TARGETS = (0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)


@dataclass(frozen=True)
class Curves:
    """Rows of (votes a task, error in %), for each of ``OVERLAPS`` and each of ``TARGETS``."""

    fixed: FloatArray
    targeted: FloatArray

    @classmethod
    def mean(cls, several: list["Curves"]) -> "Curves":
        return cls(*(np.mean([vars(c)[k] for c in several], axis=0) for k in ("fixed", "targeted")))

    @property
    def baseline_error(self) -> float:
        return float(self.fixed[OVERLAPS.index(BASELINE), 1])

    def match(self) -> tuple[float, float]:
        """The target and the votes at which error first falls to the baseline's, or NaNs."""
        votes, errors = self.targeted.T
        reached = np.flatnonzero(errors <= self.baseline_error)
        if not len(reached):
            return np.nan, np.nan
        around = [reached[0], max(reached[0] - 1, 0)]
        target, spent = (
            np.interp(self.baseline_error, errors[around], values[around])
            for values in (np.array(TARGETS), votes)
        )
        return float(target), float(spent)


def replay(
    votes: Votes, order: IntArray, method: Aggregator, overlap: int, target: StoppingRule
) -> tuple[IntArray, Consensus]:
    """The votes that each task ends with, and the last fit."""
    limit = np.minimum(votes.per_task, target.max_votes)
    spent, warm_start = np.full(votes.n_tasks, overlap), None
    while True:
        cast = votes.select(order < spent[votes.tasks])
        warm = warm_start is not None and isinstance(method, Resumable)
        consensus = method.resume(cast, warm_start) if warm else method.aggregate(cast)
        in_doubt = (consensus.confidence < target.confidence) | (spent < FEWEST_VOTES)
        wanted = in_doubt & (spent < limit)
        if not wanted.any():
            return spent, consensus
        spent, warm_start = spent + wanted, consensus.warm_start


def measure(dataset: Dataset, method: Aggregator, seed: int, overlap: int, cap: int) -> Curves:
    votes, order = dataset.votes, arrival_order(dataset.votes, seed)
    fixed = [(n, dataset.error(method.aggregate(votes.select(order < n)))) for n in OVERLAPS]
    replays = (
        replay(votes, order, method, overlap, StoppingRule(target, cap)) for target in TARGETS
    )
    targeted = [(spent.mean(), dataset.error(consensus)) for spent, consensus in replays]
    return Curves(np.array(fixed), np.array(targeted))


def saving(curves: Curves) -> str:
    votes = curves.match()[1]
    return "not reached" if np.isnan(votes) else f"{100 * (1 - votes / BASELINE):.0f} %"


def print_tables(results: dict[str, Curves], overall: Curves) -> None:
    rows = []
    for name, curves in {**results, "**All, one target**": overall}.items():
        target, votes = curves.match()
        error = f"{curves.baseline_error:.1f} %"
        rows.append([name, error, f"{target:.2f}", f"{votes:.2f}", saving(curves)])
    header = ["Set", f"Error at overlap {BASELINE}", "Target that matches it", "Votes a task"]
    print_table([*header, "Saving"], rows)

    settings = [f"Overlap {n}" for n in OVERLAPS] + [f"Target {target}" for target in TARGETS]
    points = zip(settings, [*overall.fixed, *overall.targeted], strict=True)
    print_table(
        ["Setting", "Votes a task", "Mean error"],
        ([setting, f"{votes:.2f}", f"{error:.1f} %"] for setting, (votes, error) in points),
    )


def plot(results: dict[str, Curves], overall: Curves, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 5), layout="constrained")
    left, right = figure.subfigures(1, 2, width_ratios=(2, 3))
    main = left.subplots()
    small = right.subplots(2, -(-len(results) // 2), sharex=True, squeeze=False).ravel()
    panels = {f"Mean of {len(results)} sets": overall, **results}
    for axes, (name, curves) in zip([main, *small], panels.items(), strict=False):
        axes.axhline(curves.baseline_error, color="0.7", linestyle=":")
        axes.plot(*curves.fixed.T, "o-", color="0.45", markersize=4, label="Fixed overlap")
        axes.plot(*curves.targeted.T, "o-", color="C0", markersize=4, label="--target-confidence")
        axes.set_title(f"{name}: saving {saving(curves)}", fontsize=11)
        axes.set_xticks(OVERLAPS)
        axes.spines[["top", "right"]].set_visible(False)
    for target, point in zip(TARGETS, overall.targeted, strict=True):
        label = {"textcoords": "offset points", "ha": "right", "color": "C0"}
        main.annotate(str(target), point, (-4, -11), **label)
    main.set(xlabel="Votes a task", ylabel="Error against gold (%)", xlim=(1.6, 7.2))
    main.legend(frameon=False)
    right.supxlabel("Votes a task", fontsize=10)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of vote sets")
    parser.add_argument("--method", default=Method.name)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--overlap", type=int, default=2, help="the votes that every task gets")
    parser.add_argument("--max-votes", type=int, default=StoppingRule.max_votes)
    parser.add_argument("--plot", type=Path, help="the picture to write")
    args = parser.parse_args()
    if not (sets := rich_sets(args.data)):
        parser.error(f"{args.data} has no set with {RICH} votes a task")

    method, seeds = Method(args.method).build(), range(args.seeds)
    runs = {
        dataset.name: [measure(dataset, method, s, args.overlap, args.max_votes) for s in seeds]
        for dataset in sets
    }
    results = {name: Curves.mean(by_seed) for name, by_seed in runs.items()}
    overall = Curves.mean(list(results.values()))
    print_tables(results, overall)
    by_seed = (saving(Curves.mean(list(run))) for run in zip(*runs.values(), strict=True))
    print(f"Saving with one target, seed by seed: {', '.join(by_seed)}")
    print(f"CPU time: {time.process_time():.0f} s")
    if args.plot:
        plot(results, overall, args.plot)
