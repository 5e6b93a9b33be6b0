"""The time of a `sync` that finds nothing new, beside another checkout.

git worktree add ../baseline COMMIT
python -m benchmarks idle-sync ../baseline

It starts a Label Studio of its own, unless LS_MISC_TEST_URL and LS_MISC_TEST_TOKEN name a
throw-away one. The votes are simulated.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks import ROOT
from benchmarks.common.measure import print_table
from benchmarks.common.simulate import simulate, write_votes
from ls_misc.demo.project import load_votes
from ls_misc.demo.server import local_server
from ls_misc.files import read_votes
from ls_misc.settings import FileOptions, Rules, Server
from ls_misc.studio.client import Studio


def make_project(server: Server, n_tasks: int, folder: Path) -> int:
    write_votes(simulate(n_tasks, 5, 3, votes_per_task=3).votes, folder / "votes.csv")
    with Studio(server) as studio:
        polls = read_votes([folder / "votes.csv"], Rules(), FileOptions())
        return load_votes(studio, "a simulation", polls)


def time_sync(code: Path, server: Server, project: int, folder: Path) -> tuple[float, float]:
    """CPU and wall seconds. Each copy of the code has its own state and compiled modules."""
    environment = os.environ | {
        "LABEL_STUDIO_URL": server.url,
        "LABEL_STUDIO_API_KEY": server.api_key,
        "LS_MISC_STATE_DIR": str(folder / "state"),
        "PYTHONPATH": str(code),
        "PYTHONPYCACHEPREFIX": str(folder / "compiled"),
        "PYTHONDONTWRITEBYTECODE": "",
    }
    command = [sys.executable, "-m", "ls_misc", "sync", "--project", str(project)]
    cpu, wall = children_cpu(), time.perf_counter()
    subprocess.run(command, cwd=code, env=environment, check=True, capture_output=True)
    return children_cpu() - cpu, time.perf_counter() - wall


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("baseline", type=Path, help="any other checkout of ls-misc")
    parser.add_argument("--tasks", type=int, default=300)
    parser.add_argument("--runs", type=int, default=11)
    options = parser.parse_args()
    copies = {"baseline": options.baseline.resolve(), "this": ROOT.parent}

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if url := os.environ.get("LS_MISC_TEST_URL"):
            server = Server(url, os.environ["LS_MISC_TEST_TOKEN"])
        else:
            own = stack.enter_context(local_server(folder / "label-studio"))
            server = Server(own.url, own.token)
        projects = {name: make_project(server, options.tasks, folder) for name in copies}
        # The copies take turns. The first round writes the predictions, and the second settles.
        rounds = [
            [time_sync(copies[name], server, projects[name], folder / name) for name in copies]
            for _ in range(2 + options.runs)
        ][2:]

    rows = []
    for index, clock in enumerate(("CPU", "Wall")):
        old, new = (median(run[index] for run in runs) for runs in zip(*rounds, strict=True))
        rows.append((clock, f"{old:.2f}", f"{new:.2f}", f"{new / old:.2f}"))
    print_table(("Median seconds", "Baseline", "This", "Ratio"), rows)
