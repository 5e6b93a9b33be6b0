"""The paper's table of six sets (Ko, Lin, Li and Wong, IJCAI 2019).

python -m benchmarks paper-table DATA_FOLDER [--sets web rte] [--no-hindsight]
"""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common.datasets import Dataset, load
from benchmarks.common.measure import print_table
from benchmarks.common.methods import at_default_ranks
from ls_misc.engine.completers.dense_lrtc import DenseLRTC
from ls_misc.engine.completers.lrtc import LRTC
from ls_misc.engine.completers.tenals import TenALS
from ls_misc.engine.completers.tucker import Tucker
from ls_misc.engine.data import Aggregator, Consensus, Votes
from ls_misc.engine.loop import MiSC
from ls_misc.engine.methods import build_method
from ls_misc.engine.tensor import Completer

AGGREGATORS = ("mv", "ds-em", "ds-mf", "mmce-c", "mmce-o")
# Error in %, in the order of AGGREGATORS.
PUBLISHED = {
    "pure": {
        "web": (26.93, 16.92, 16.10, 11.12, 10.33),
        "bm": (30.40, 27.60, 26.90, 27.10, 27.10),
        "rte": (10.31, 7.25, 7.13, 7.50, 7.50),
        "dog": (17.78, 15.86, 15.61, 16.23, 16.73),
        "temp": (6.39, 5.84, 5.84, 5.63, 5.63),
        "bluebirds": (24.07, 10.19, 10.19, 8.33, 8.33),
    },
    "tucker": {
        "web": (10.87, 5.77, 5.73, 6.97, 5.24),
        "bm": (26.50, 27.00, 26.20, 26.40, 26.40),
        "rte": (8.38, 6.88, 6.75, 7.50, 7.50),
        "dog": (15.61, 15.49, 15.37, 15.86, 15.86),
        "temp": (5.19, 4.98, 4.98, 5.41, 5.41),
        "bluebirds": (19.91, 8.33, 9.26, 4.63, 4.63),
    },
    "lrtc": {
        "web": (26.76, 16.55, 16.09, 11.12, 10.33),
        "bm": (29.25, 27.60, 26.90, 27.10, 27.10),
        "rte": (9.25, 7.25, 7.00, 7.50, 7.50),
        "dog": (15.61, 15.61, 15.61, 15.61, 15.61),
        "temp": (5.19, 5.63, 5.63, 5.63, 5.63),
        "bluebirds": (20.37, 9.26, 9.26, 6.48, 6.48),
    },
    "tenals": {
        "web": (26.93, 16.77, 15.83, 11.12, 10.33),
        "bm": (27.60, 27.60, 26.90, 27.10, 27.10),
        "rte": (10.25, 7.25, 7.13, 7.50, 7.50),
        "dog": (15.86, 15.74, 15.61, 15.86, 15.86),
        "temp": (5.41, 5.63, 5.84, 5.63, 5.63),
        "bluebirds": (23.15, 9.26, 9.26, 6.48, 6.48),
    },
}


class Remembering:
    """An aggregator that solves the raw votes once, since every point of a grid starts there."""

    def __init__(self, aggregator: Aggregator, raw: Votes) -> None:
        self.aggregator, self.raw, self.first = aggregator, raw, aggregator.aggregate(raw)

    def aggregate(self, votes: Votes) -> Consensus:
        return self.first if votes is self.raw else self.aggregator.aggregate(votes)


def load_ordered(folder: Path) -> Dataset:
    """The paper runs the ordinal method on every set, with the classes in their numbered order."""
    dataset = load(folder)
    votes = dataset.votes
    ordered = Votes(votes.annotators, votes.tasks, votes.labels, shape=votes.shape, ordered=True)
    return Dataset(dataset.name, ordered, dataset.truth)


def settings(completer: str, n_classes: int) -> Iterator[tuple[str, Completer, int]]:
    """The grid that hindsight picks from: a description, a completer and its rounds."""
    if completer == "tucker":
        for rank in (*range(2, 11), 12, 16, 20):
            for task_rank in sorted(
                {math.ceil(share * rank * n_classes) for share in (0.5, 0.75, 1)}
            ):
                for rounds in (1, 5):
                    ranks = (rank, task_rank, n_classes)
                    yield f"{rank},{task_rank},{n_classes} x{rounds}", Tucker(ranks), rounds
    elif completer == "tenals":
        for rank in range(n_classes, n_classes + 4):
            for rounds in (1, 5):
                yield f"{rank} x{rounds}", TenALS((rank,)), rounds
    else:
        for shrinkage in (0.1, 0.2, 0.3, 0.5):
            for rank in (2, 8):
                yield f"{rank} s{shrinkage}", LRTC((rank,), shrinkage=shrinkage), 1
        yield "dense", DenseLRTC(weights=(1, 1, 0)), 1


def best_in_hindsight(dataset: Dataset, completer: str, aggregator: str) -> tuple[float, str]:
    """The lowest error on the grid. It is chosen with the gold labels, so no user can have it."""
    votes = dataset.votes
    method = Remembering(build_method(aggregator), votes)
    scored = (
        (dataset.error(MiSC(method, model, rounds).aggregate(votes)), setting)
        for setting, model, rounds in settings(completer, votes.n_classes)
    )
    return min(scored, key=lambda pair: pair[0])


def rows(family: str, datasets: list[Dataset], hindsight: bool) -> Iterator[list[str]]:
    prefix = "" if family == "pure" else f"{family}+"
    for dataset in datasets:
        published = PUBLISHED[family][dataset.name]
        yield [f"`{dataset.name}`", "published", *(f"{error:.2f}" for error in published)]
        results = (at_default_ranks(prefix + name).aggregate(dataset.votes) for name in AGGREGATORS)
        label = "default ranks" if prefix else "ours"
        yield ["", label, *(f"{dataset.error(result):.2f}" for result in results)]
        if prefix and hindsight:
            best = (best_in_hindsight(dataset, family, name) for name in AGGREGATORS)
            yield ["", "best in hindsight", *(f"{error:.2f} ({at})" for error, at in best)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public vote sets")
    parser.add_argument("--sets", nargs="+", choices=PUBLISHED["pure"], default=PUBLISHED["pure"])
    parser.add_argument("--no-hindsight", action="store_true", help="skip the slow sweep of ranks")
    args = parser.parse_args()
    datasets = [load_ordered(args.data / name) for name in args.sets]
    for family in PUBLISHED:
        print(f"### {family}\n")
        header = ["Set", "Error %", *(f"`{name}`" for name in AGGREGATORS)]
        print_table(header, rows(family, datasets, not args.no_hindsight))
