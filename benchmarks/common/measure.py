"""Measure time and memory, and print tables.

Times are CPU seconds on one thread, which stay comparable on a machine that is doing other work.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from ls_misc.engine.data import Votes

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_LAUNCH = Path(__file__).with_name("launch.py")


@dataclass(frozen=True)
class Run:
    """What some work returned, and what it cost. Only a process has a peak memory."""

    result: Any
    seconds: float
    peak_mib: float | None = None


def run_call(work: Callable[[], Any]) -> Run:
    """Time a call in this process."""
    with threadpool_limits(1):
        started = time.process_time()
        result = work()
        return Run(result, time.process_time() - started)


def run_python(*arguments: object, cwd: Path | None = None) -> Run:
    """Time a whole Python process, start-up included. Its result is what it printed.

    The process imports ls-misc from ``cwd``, if that is a checkout.
    """
    with tempfile.NamedTemporaryFile("r") as cost:
        command = [sys.executable, "-I", _LAUNCH, cost.name, sys.executable, *map(str, arguments)]
        printed = subprocess.check_output(command, text=True, env=os.environ | ONE_THREAD, cwd=cwd)
        seconds, peak_mib = map(float, cost.read().split())
    return Run(printed, seconds, peak_mib)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is ready."""
    print("|", " | ".join(header), "|")
    print("|" + "---|" * len(header), flush=True)
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()


def race(ours: Callable[[], Run], peer: Callable[[], Run], repeats: int) -> list[Run]:
    """Run the two in turn, so that both meet the same machine. Returns the median run of each."""
    runs = zip(*((ours(), peer()) for _ in range(repeats)), strict=True)
    return [sorted(side, key=lambda run: run.seconds)[repeats // 2] for side in runs]


def fresh(votes: Votes) -> Votes:
    """A copy with nothing cached, so that building the sparse matrices is timed too."""
    columns = votes.annotators, votes.tasks, votes.labels
    return Votes(*columns, shape=votes.shape, ordered=votes.ordered)
