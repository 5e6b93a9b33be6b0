"""The paper's second experiment, on thinned and corrupted votes.

python -m benchmarks paper-noise DATA_FOLDER --plot docs/images/paper-noise.png
"""

import argparse
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.common.datasets import Dataset, load
from benchmarks.common.measure import print_table
from benchmarks.common.methods import at_default_ranks
from ls_misc.engine.data import FloatArray, Votes
from ls_misc.engine.methods import build_method

KEPT = (1.0, 0.7, 0.5, 0.3)
FLIPPED = (0.0, 0.1, 0.2, 0.3)
METHODS = ("mv", "ds-em", "lrtc+ds-em", "tenals+ds-em", "tucker+ds-em")
HINDSIGHT = "tucker+ds-em, best in hindsight"
HINDSIGHT_GRID = list(product((1, 2, 4, 8, 12), (1, 5)))


def degrade(votes: Votes, kept: float, flipped: float, seed: int) -> Votes:
    """Keep a share of the votes, and move a share of those to another class.

    With one seed, each step removes and flips what the step before did, and more.
    """
    rng = np.random.default_rng(seed)
    keep, flip = rng.random(len(votes)) < kept, rng.random(len(votes)) < flipped
    labels = (votes.labels + flip * rng.integers(1, votes.n_classes, len(votes))) % votes.n_classes
    return Votes(votes.annotators, votes.tasks, labels, shape=votes.shape).select(keep)


def errors(dataset: Dataset, votes: Votes) -> list[float]:
    """The error of each of METHODS, and last the lowest error on the grid of Tucker settings."""
    grid = [
        build_method(
            "tucker+ds-em", ranks=(rank, rank * votes.n_classes, votes.n_classes), rounds=rounds
        )
        for rank, rounds in HINDSIGHT_GRID
    ]
    found = [dataset.error(at_default_ranks(name).aggregate(votes)) for name in METHODS]
    return [*found, min(dataset.error(method.aggregate(votes)) for method in grid)]


def experiment(dataset: Dataset, n_seeds: int) -> FloatArray:
    """Errors with the axes (kept, flipped, seed, method)."""
    steps = product(KEPT, FLIPPED, range(n_seeds))
    found = [errors(dataset, degrade(dataset.votes, *step)) for step in steps]
    return np.reshape(found, (len(KEPT), len(FLIPPED), n_seeds, -1))


def rows(found: FloatArray) -> Iterator[list[str]]:
    means = found.mean(axis=2).reshape(-1, found.shape[-1])
    for (kept, flipped), step in zip(product(KEPT, FLIPPED), means, strict=True):
        yield [f"{kept:.0%}", f"{flipped:.0%}", *(f"{error:.1f}" for error in step)]


def plot(found: FloatArray, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 4), layout="constrained")
    panels = figure.subplots(1, len(KEPT), sharey=True)
    colours = ("#999999", "#000000", "#009e73", "#0072b2", "#d55e00", "#d55e00")
    flipped = np.multiply(FLIPPED, 100)
    for panel, kept, steps in zip(panels, KEPT, found, strict=True):
        lines = zip((*METHODS, HINDSIGHT), colours, steps.mean(1).T, steps.std(1).T, strict=True)
        for name, colour, mean, spread in lines:
            panel.plot(flipped, mean, "--" if name == HINDSIGHT else "-", color=colour, label=name)
            panel.fill_between(
                flipped, mean - spread, mean + spread, color=colour, alpha=0.12, lw=0
            )
        panel.set(title=f"{kept:.0%} of votes kept", xlabel="Votes flipped, %", xticks=flipped)
        panel.grid(alpha=0.2)
    panels[0].set(ylabel="Error, %", ylim=(0, None))
    handles, names = panels[0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside lower center", ncols=len(names), frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public vote sets")
    parser.add_argument("--plot", type=Path, default=Path("paper-noise.png"))
    parser.add_argument("--seeds", type=int, default=8)
    args = parser.parse_args()
    found = experiment(load(args.data / "rte"), args.seeds)
    print_table(["Kept", "Flipped", *METHODS, HINDSIGHT], rows(found))
    plot(found, args.plot)
