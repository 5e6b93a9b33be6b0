"""Time and peak memory as simulated votes, annotators and classes grow.

python -m benchmarks scaling [--methods auto crowd-kit ...] [--size VOTES ANNOTATORS CLASSES] ...

The method ``crowd-kit`` is that library's Dawid-Skene. Mixed strategies run at their default ranks.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

from benchmarks.common.measure import print_table, run_call, run_python
from benchmarks.common.methods import at_default_ranks, crowd_kit
from benchmarks.common.simulate import simulate
from ls_misc.errors import TooLargeError

VOTES_PER_TASK = 5
# Votes, annotators and classes.
SIZES = [
    (100_000, 500, 5),
    (1_000_000, 500, 5),
    (10_000_000, 500, 5),
    (1_000_000, 30_000, 5),
    (10_000_000, 30_000, 5),
    (1_000_000, 500, 100),
]


def measure_here(name: str, n_votes: int, n_annotators: int, n_classes: int) -> dict[str, float]:
    """The method's time and error, or nothing if it refuses for want of memory."""
    n_tasks = n_votes // VOTES_PER_TASK
    crowd = simulate(n_tasks, n_annotators, n_classes, votes_per_task=VOTES_PER_TASK)
    if name == "crowd-kit":
        work = crowd_kit(crowd.votes)
    else:
        work = partial(at_default_ranks(name).aggregate, crowd.votes)
    try:
        run = run_call(work)
    except TooLargeError:
        return {}
    return {"seconds": run.seconds, "error": crowd.error(run.result)}


def rows(methods: list[str], sizes: Sequence[Sequence[int]]) -> Iterator[list[str]]:
    for name, size in product(methods, sizes):
        # A process of its own, since a peak of memory cannot be reset.
        options = "--here", "--methods", name, "--size", *size
        run = run_python("-m", "benchmarks", "scaling", *options)
        cells = ["refused", "", ""]
        if found := json.loads(run.result):
            cells = [f"{found['seconds']:.2f}", f"{run.peak_mib:,.0f}", f"{found['error']:.1f}"]
        yield [f"`{name}`", *(f"{count:,}" for count in size), *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", default=["ds-em", "tucker+ds-em"])
    parser.add_argument(
        "--size",
        dest="sizes",
        action="append",
        nargs=3,
        type=int,
        metavar=("VOTES", "ANNOTATORS", "CLASSES"),
        help="in place of the usual sizes; may be repeated",
    )
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.here:
        print(json.dumps(measure_here(args.methods[0], *args.sizes[0])))
        return
    header = ["Method", "Votes", "Annotators", "Classes", "Seconds", "Peak MiB", "Error %"]
    print_table(header, rows(args.methods, args.sizes or SIZES))
