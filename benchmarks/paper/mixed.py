"""The gain and cost of mixed strategies that choose their own ranks.

python -m benchmarks mixed DATA_FOLDER [--sets web rte] [--completers tucker] [--aggregators mv]
python -m benchmarks mixed DATA_FOLDER --cost [--sets web] [--completers tucker]
"""

import argparse
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

from benchmarks.common.datasets import Dataset
from benchmarks.common.measure import fresh, print_table, run_call
from benchmarks.common.methods import at_default_ranks
from benchmarks.common.simulate import simulate
from benchmarks.paper.paper_table import PUBLISHED, load_ordered
from ls_misc.engine.methods import AGGREGATORS, COMPLETERS, build_method


def changes(dataset: Dataset, completers: list[str], aggregators: list[str]) -> Iterator[list[str]]:
    """The aggregators' errors, and then each completer's change to them, or a dash for none."""
    alone = [dataset.error(build_method(name).aggregate(dataset.votes)) for name in aggregators]
    yield [f"`{dataset.name}`", "none", *(f"{error:.1f}" for error in alone)]
    for completer in completers:
        cells = []
        for name, error in zip(aggregators, alone, strict=True):
            found = build_method(f"{completer}+{name}").aggregate(dataset.votes)
            cells.append(f"{dataset.error(found) - error:+.1f}" if found.n_iter else "-")
        yield ["", f"`{completer}`", *cells]


def cost(dataset: Dataset, name: str) -> list[str]:
    """The time of a run that chooses, beside that of one at the completer's default ranks."""
    fixed, choosing = (
        run_call(partial(method.aggregate, fresh(dataset.votes)))
        for method in (at_default_ranks(name), build_method(name))
    )
    figures = f"{fixed.seconds:.2f}", f"{choosing.seconds / fixed.seconds:.1f}"
    return [f"`{dataset.name}`", f"{len(dataset.votes):,}", f"`{name}`", *figures]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public vote sets")
    parser.add_argument("--sets", nargs="+", default=PUBLISHED["pure"])
    parser.add_argument(
        "--completers", nargs="+", choices=COMPLETERS, default=["tucker", "lrtc", "tenals"]
    )
    parser.add_argument("--aggregators", nargs="+", choices=AGGREGATORS, default=list(AGGREGATORS))
    parser.add_argument(
        "--cost", action="store_true", help="time ds-em's choice, also on a million simulated votes"
    )
    args = parser.parse_args()
    datasets = [load_ordered(args.data / name) for name in args.sets]
    if args.cost:
        datasets.append(simulate(200_000, 500, 5, votes_per_task=5))
        pairs = product(datasets, args.completers)
        rows = (cost(dataset, f"{completer}+ds-em") for dataset, completer in pairs)
        print_table(["Set", "Votes", "Method", "Seconds at fixed ranks", "Times that"], rows)
    else:
        header = ["Set", "Completer", *(f"`{name}`" for name in args.aggregators)]
        tables = (changes(dataset, args.completers, args.aggregators) for dataset in datasets)
        print_table(header, (row for table in tables for row in table))
