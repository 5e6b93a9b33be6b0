"""What one annotation costs the listener, beside another checkout.

python -m benchmarks listener-cost BASELINE [--tasks 5000 50000]

BASELINE is any other checkout. Each checkout's own `ls-misc listen` watches a project of
simulated votes on a mock server, and hears of one annotation at a time. The CPU time is that of
the listener's processes, and includes the second look that follows every event.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import ROOT
from benchmarks.common.live_project import N_ANNOTATORS, Listener
from benchmarks.common.measure import print_table
from benchmarks.common.simulate import simulate
from benchmarks.common.simulate_texts import texts_of
from ls_misc.listener.schedule import SECOND_LOOK
from tests.fake_studio import Backend, serving
from tests.live import PETS, choice

LABELS = ("cat", "dog", "bird")
VOTES_PER_TASK = 3
N_EMPTY = 300
PROJECT = 1


class MockProject(Backend):
    """The tests' stand-in for Label Studio, with an index so that it can hold a large project.

    ``spare`` holds the annotations to come, in a seeded order. One in three is a task's first.
    """

    def __init__(self, n_tasks: int) -> None:
        super().__init__()
        self._on_task = defaultdict(list)
        self.written_at = {}
        self.add("projects", {"title": "A simulation", "label_config": PETS})
        size, rng = VOTES_PER_TASK + 1, np.random.default_rng(0)
        simulated = simulate(n_tasks, N_ANNOTATORS, len(LABELS), votes_per_task=size)
        votes, texts = simulated.votes, texts_of(simulated.truth, rng)
        annotations = [
            {"task": task + 1, "completed_by": user + 1, "result": choice(LABELS[label])}
            for task, user, label in np.stack(
                [votes.tasks, votes.annotators, votes.labels], 1
            ).tolist()
        ]
        empty = set(rng.choice(n_tasks, N_EMPTY, replace=False).tolist())
        others = [task for task in rng.permutation(n_tasks).tolist() if task not in empty]
        order = [
            task
            for at, new in enumerate(sorted(empty))
            for task in (new, *others[2 * at : 2 * at + 2])
        ]
        self.spare = [annotations[(task + 1) * size - 1] for task in order]
        for task in range(n_tasks):
            # The work so far is spread over the last weeks, as on a real project.
            self.skew = 60.0 * (task - n_tasks)
            self.add("tasks", {"project": PROJECT, "data": {"text": texts[task]}, "overlap": size})
            for row in () if task in empty else range(task * size, (task + 1) * size - 1):
                self.add("annotations", annotations[row])
        self.skew = 0.0

    def add(self, table, fields):
        row = super().add(table, fields)
        self._on_task[table, row.get("task")].append(row)
        return row

    def where(self, table, **wanted):
        if "task" in wanted:
            return self._on_task[table, wanted["task"]]
        return list(self.rows[table].values())

    def answer(self, method, path, args, body):
        if method == "PATCH":
            self.written_at[body["task"]] = time.perf_counter()
        return super().answer(method, path, args, body)

    def submit(self, annotation) -> None:
        with self._lock:
            self.touch(self.add("annotations", annotation))


def measure(checkout: Path, n_tasks: int, n_submits: int) -> tuple[float, list[float]]:
    """The CPU seconds for each annotation, and how long each took to move its prediction."""
    project, delays = MockProject(n_tasks), []
    with serving(project.app()) as url, tempfile.TemporaryDirectory() as folder:
        server = {"LABEL_STUDIO_URL": url, "LABEL_STUDIO_API_KEY": "made-up-token"}
        options = ("--poll", "3600")
        with Listener(PROJECT, server, Path(folder), *options, checkout=checkout) as listener:

            def submit() -> None:
                annotation, runs = project.spare.pop(), listener.status()["runs"]
                started = time.perf_counter()
                project.submit(annotation)
                listener.announce()
                time.sleep(SECOND_LOOK + 0.2)
                listener.wait_until(lambda status: status["runs"] > runs)
                listener.wait_until_idle()
                if written_at := project.written_at.pop(annotation["task"], None):
                    delays.append(written_at - started)

            listener.wait_until(lambda status: status["runs"])
            submit()  # The first warm fit also loads what it needs.
            delays.clear()
            before = listener.cpu_seconds()
            for _ in range(n_submits):
                submit()
            cpu = listener.cpu_seconds() - before
            assert not listener.status()["failures"]
    return cpu / n_submits, delays


def rows(baseline: Path, sizes: list[int], n_submits: int) -> Iterator[list[str]]:
    for n_tasks in sizes:
        old, new = (measure(at, n_tasks, n_submits) for at in (baseline, ROOT.parent))
        cpu = [f"{seconds * 1000:.0f} ms" for seconds, _ in (old, new)]
        p95 = [f"{np.percentile(d, 95):.2f} s ({len(d)})" if d else "" for _, d in (old, new)]
        yield [f"{n_tasks:,}", *cpu, f"{old[0] / new[0]:.1f}", *p95]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("baseline", type=Path, help="any other checkout of ls-misc")
    parser.add_argument("--tasks", type=int, nargs="+", default=[5000, 50_000])
    parser.add_argument("--submits", type=int, default=30)
    arguments = parser.parse_args()
    header = ["Tasks", "CPU, baseline", "CPU, this", "Times cheaper", "p95, baseline", "p95, this"]
    print_table(header, rows(arguments.baseline.resolve(), arguments.tasks, arguments.submits))
