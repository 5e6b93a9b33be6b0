"""Time and peak memory of auto on a million simulated votes, beside crowd-kit's Dawid-Skene.

python -m benchmarks million
"""

import argparse
import json
from collections.abc import Iterator
from functools import partial

from benchmarks.accuracy.public_sets import crowd_kit
from benchmarks.common.measure import print_table, run_call, run_python
from benchmarks.common.simulate import simulate
from ls_misc.engine.auto import Auto

N_TASKS, VOTES_PER_TASK = 200_000, 5
# Annotators, classes, and whether crowd-kit's tables fit in memory.
SIZES = [(500, 2, True), (500, 5, True), (6, 10, True), (30_000, 5, True), (30_000, 100, False)]


def measure_here(name: str, n_annotators: int, n_classes: int) -> list[float]:
    crowd = simulate(N_TASKS, n_annotators, n_classes, votes_per_task=VOTES_PER_TASK)
    work = partial(Auto().aggregate, crowd.votes) if name == "auto" else crowd_kit(crowd.votes)
    run = run_call(work)
    return [run.seconds, crowd.error(run.result)]


def cells(name: str, *size: int) -> list[str]:
    # A process of its own, since a peak of memory cannot be reset.
    run = run_python("-m", "benchmarks.speed.million", "--one", name, *size)
    seconds, error = json.loads(run.result)
    return [f"{seconds:.1f} s", f"{run.peak_mib:,.0f}", f"{error:.1f} %"]


def rows() -> Iterator[list[object]]:
    for *size, with_peer in SIZES:
        peer = cells("crowd-kit", *size) if with_peer else ["not run", "", ""]
        yield [f"{size[0]:,}", size[1], *cells("auto", *size), *peer]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--one", nargs=3, help=argparse.SUPPRESS)
    if one := parser.parse_args().one:
        print(json.dumps(measure_here(one[0], *map(int, one[1:]))))
    else:
        sides = ["auto", "MiB", "Error", "crowd-kit", "MiB", "Error"]
        print_table(["Annotators", "Classes", *sides], rows())


if __name__ == "__main__":
    main()
