"""Time and peak memory as simulated votes, annotators and classes grow.

python -m benchmarks scaling [--methods ds-em tucker+ds-em] [--sizes N]
"""

import argparse
import json
from collections.abc import Iterator

from benchmarks.common.measure import print_table, run_call, run_python
from benchmarks.common.simulate import simulate
from benchmarks.paper.paper_table import at_default_ranks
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
    method = at_default_ranks(name)
    try:
        run = run_call(lambda: method.aggregate(crowd.votes))
    except TooLargeError:
        return {}
    return {"seconds": run.seconds, "error": crowd.error(run.result)}


def rows(methods: list[str], n_sizes: int) -> Iterator[list[str]]:
    for name in methods:
        for size in SIZES[:n_sizes]:
            # A process of its own, since a peak of memory cannot be reset.
            run = run_python("-m", "benchmarks.speed.scaling", "--methods", name, "--one", *size)
            cells = ["refused", "", ""]
            if found := json.loads(run.result):
                cells = [f"{found['seconds']:.2f}", f"{run.peak_mib:,.0f}", f"{found['error']:.1f}"]
            yield [f"`{name}`", *(f"{count:,}" for count in size), *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", default=["ds-em", "tucker+ds-em"])
    parser.add_argument("--sizes", type=int, default=len(SIZES), help="only the first N sizes")
    parser.add_argument(
        "--one",
        nargs=3,
        type=int,
        metavar=("VOTES", "ANNOTATORS", "CLASSES"),
        help="measure only this size, with the first method, and print JSON",
    )
    args = parser.parse_args()
    if args.one:
        print(json.dumps(measure_here(args.methods[0], *args.one)))
        return
    header = ["Method", "Votes", "Annotators", "Classes", "Seconds", "Peak MiB", "Error %"]
    print_table(header, rows(args.methods, args.sizes))


if __name__ == "__main__":
    main()
