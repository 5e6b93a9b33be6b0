"""What one annotation costs the listener: by itself, and with its share of fits and figures.

python -m benchmarks listener-cost [BASELINE] [--tasks 5000 50000] [--kind spans] [--full]

`ls-misc listen` watches a project of simulated votes on a mock server. It first hears of a few
annotations, each of which is followed by its second look and by nothing else. Then it hears of one
a second for a minute, during which it fits the whole project once. The CPU time is that of all its
processes. BASELINE is any other checkout. Two listeners are measured at a time.
"""

import argparse
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import ROOT
from benchmarks.common import simulate_spans
from benchmarks.common.live_project import N_ANNOTATORS, Listener
from benchmarks.common.measure import print_table
from benchmarks.common.mock_server import PROJECT, TOKEN, MockServer
from benchmarks.common.simulate import simulate
from benchmarks.common.simulate_texts import texts_of
from ls_misc.listener.refitter import IDLE, LONGEST_WAIT
from ls_misc.listener.schedule import SECOND_LOOK
from ls_misc.settings import Job, Server
from ls_misc.studio.client import Studio
from ls_misc.workflows.sync.run import sync
from tests.fake_studio import serving
from tests.live import PETS, choice

LABELS = ("cat", "dog", "bird")
VOTES_PER_TASK = 3
N_LONE = 300


def choices(truth, tasks, labels, rng):
    """The config, each task's text, and each vote's result."""
    return PETS, texts_of(truth, rng), [choice(LABELS[label]) for label in labels]


def spans(truth, tasks, labels, rng):
    """As ``choices``. A vote for a wrong class stands for a mistake in the spans."""
    texts, results = simulate_spans.simulate_texts(len(truth)), []
    for task, label in zip(tasks, labels, strict=True):
        text, mistake = texts[task], ("missed", "mislabelled", "stray")[label]
        found = text.spans if label == truth[task] else simulate_spans.with_mistake(text, mistake)
        results.append(simulate_spans.result_of(text.text, found))
    return simulate_spans.CONFIG, [text.text for text in texts], results


KINDS = {"choices": choices, "spans": spans}


class MockProject(MockServer):
    """A project of simulated votes, which counts the writes to each task.

    ``spare`` holds the annotations to come, in a seeded order. One in three is a task's second,
    which gives it a prediction.
    """

    def __init__(self, n_tasks: int, kind: str = "choices") -> None:
        self.written = Counter()
        size, rng = VOTES_PER_TASK + 1, np.random.default_rng(0)
        simulated = simulate(n_tasks, N_ANNOTATORS, len(LABELS), votes_per_task=size)
        votes = simulated.votes
        config, texts, results = KINDS[kind](simulated.truth, votes.tasks, votes.labels, rng)
        super().__init__(config, n_tasks)
        cast = zip(votes.tasks.tolist(), votes.annotators.tolist(), results, strict=True)
        annotations = [
            {"task": task + 1, "completed_by": user + 1, "result": result}
            for task, user, result in cast
        ]
        # The vote that is held back is anybody's, and not always that of the last annotator.
        rows = rng.permuted(np.arange(len(annotations)).reshape(-1, size), axis=1)
        annotations = [annotations[row] for row in rows.ravel().tolist()]
        lone = set(rng.choice(n_tasks, N_LONE, replace=False).tolist())
        others = [task for task in rng.permutation(n_tasks).tolist() if task not in lone]
        order = [
            task
            for at, new in enumerate(sorted(lone))
            for task in (new, *others[2 * at : 2 * at + 2])
        ]
        self.spare = [annotations[(task + 1) * size - 1] for task in order]
        for task in range(n_tasks):
            n_cast = 1 if task in lone else VOTES_PER_TASK
            cast_so_far = annotations[task * size : task * size + n_cast]
            self.add_task({"text": texts[task]}, cast_so_far, size)

    def answer(self, method, path, args, body):
        if method in ("POST", "PATCH") and path.startswith("predictions"):
            self.written[body["task"]] += 1
        return super().answer(method, path, args, body)


def measure(checkout: Path, n_tasks: int, arguments: argparse.Namespace) -> list[str]:
    """One row of the table."""
    project = MockProject(n_tasks, arguments.kind)
    with serving(project.app()) as url, tempfile.TemporaryDirectory() as folder:
        server = {"LABEL_STUDIO_URL": url, "LABEL_STUDIO_API_KEY": TOKEN}
        options = ("--poll", "3600")
        with Listener(PROJECT, server, Path(folder), *options, checkout=checkout) as listener:

            def submit(count: int, pause: float) -> float:
                """Submit annotations, and return the CPU seconds before the first."""
                before = listener.cpu_seconds()
                for _ in range(count):
                    project.submit(project.spare.pop())
                    listener.announce()
                    time.sleep(pause)
                return before

            listener.wait_until_up_to_date()
            submit(1, SECOND_LOOK + 1)  # The first event also loads what it needs.
            before = submit(arguments.submits, SECOND_LOOK + 0.5)
            alone = (listener.cpu_seconds() - before) / arguments.submits
            # The stream outlasts the whole fit that falls due in it, and that fit's figures.
            n_streamed = int(LONGEST_WAIT + 10 - (arguments.submits + 1) * (SECOND_LOOK + 0.5))
            submit(n_streamed, 1.0)
            n_submits = arguments.submits + n_streamed
            in_all = (listener.cpu_seconds() - before) / n_submits
            n_rewritten = sum(count > 1 for count in project.written.values())
            row = [
                "this" if checkout == ROOT.parent else "baseline",
                f"{n_tasks:,}",
                f"{alone * 1000:.0f} ms",
                f"{in_all * 1000:.0f} ms, of {n_submits}",
                f"{len(project.written)}, {n_rewritten} twice",
            ]
            if arguments.full:
                before = listener.cpu_seconds()
                time.sleep(IDLE - 2)
                runs = listener.status()["runs"]
                if checkout == ROOT.parent:
                    listener.wait_until(lambda status: status["runs"] > runs, pause=2)
                    listener.wait_until_up_to_date()
                row += [
                    f"{listener.cpu_seconds() - before:.1f} s",
                    writes_of_a_full_sync(url, folder),
                ]
            assert not listener.status()["failures"]
    return row


def writes_of_a_full_sync(url: str, folder: str) -> str:
    with Studio(Server(url, TOKEN)) as studio:
        left = sync(studio, Job(project=PROJECT), dry_run=True, full=True, state_dir=folder)
    return str(left.created + left.updated + left.removed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("baseline", type=Path, nargs="?", help="any other checkout of ls-misc")
    parser.add_argument("--tasks", type=int, nargs="+", default=[5000, 50_000])
    parser.add_argument("--kind", choices=KINDS, default="choices")
    parser.add_argument("--submits", type=int, default=6, help="how many are timed by themselves")
    parser.add_argument("--full", action="store_true", help="also wait for the cold fit")
    arguments = parser.parse_args()
    checkouts = [*([arguments.baseline.resolve()] if arguments.baseline else []), ROOT.parent]
    cases = [(checkout, n_tasks) for n_tasks in arguments.tasks for checkout in checkouts]
    with ProcessPoolExecutor(2) as pool:
        rows = list(pool.map(partial(measure, arguments=arguments), *zip(*cases, strict=True)))
    costs = ["CPU for an annotation", "With fits and figures"]
    idle = ["CPU once idle", "Writes left for sync --full"] if arguments.full else []
    print_table(["Checkout", "Tasks", *costs, "Tasks written", *idle], rows)
