"""Sync and the listener on a real Label Studio, which this starts.

python -m benchmarks listener [--tasks 5000] [--data-dir FOLDER] [--latency] [--url URL]

Everything runs on loopback, on one machine, and the votes are simulated.
"""

import argparse
import gc
import http.client
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from label_studio_sdk import LabelStudio

from benchmarks.common.live_project import Listener, LiveProject
from benchmarks.common.measure import print_table
from ls_misc.demo.server import local_server
from ls_misc.settings import Job, Server
from ls_misc.state.snapshot import COMMIT_SECONDS
from ls_misc.studio.client import Studio
from ls_misc.studio.webhooks import SECRET_HEADER
from ls_misc.workflows.sync.run import sync

EVENTS_PER_SECOND = 200
N_SUBMITS = 30
ENDLESS_FIT = ("--method", "tenals+ds-em", "--rounds", "1000000")

Row = list[str]


def row(figure: str, measured: str, target: str = "", met: bool | None = None) -> Row:
    print(f"{figure}: {measured}", file=sys.stderr)
    return [figure, measured, target, "" if met is None else "yes" if met else "NO"]


def seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def ratio(figure: str, slow: float, quick: float, target: float | None = None) -> Row:
    measured = f"{slow / quick:.1f} times ({quick:.2f} s against {slow:.1f} s)"
    if target is None:
        return row(figure, measured)
    return row(figure, measured, f"{target:g} times", slow / quick >= target)


def pulls(project: LiveProject, studio: Studio) -> Iterator[Row]:
    sdk = LabelStudio(base_url=project.server.url, api_key=project.server.api_key, timeout=300)

    def read(tasks: Callable[[], Iterable[Any]]) -> None:
        assert sum(1 for _ in tasks()) == len(project.spare)

    ours = seconds(lambda: read(lambda: studio.tasks(project.id)))
    theirs = seconds(lambda: read(lambda: sdk.tasks.list(project=project.id, fields="all")))
    yield ratio("Full pull, against the SDK's tasks.list", theirs, ours, 2.5)


def syncs(project: LiveProject, studio: Studio) -> Iterator[Row]:
    """Every incremental sync follows one new annotation, and loads the state from its file."""

    def call(**options: bool) -> None:
        sync(studio, Job(project=project.id), state_dir=project.folder / "state", **options)

    def command(*options: str) -> None:
        arguments = [sys.executable, "-m", "ls_misc", "sync", "--project", str(project.id)]
        subprocess.run(
            [*arguments, *options], env=project.environment, capture_output=True, check=True
        )

    def incremental(work: Callable[[], None]) -> float:
        times = []
        for _ in range(5):
            project.submit(project.spare.pop())
            times.append(seconds(work))
        return float(np.median(times))

    with project.annotators_at_work(pause=0.5):
        call()
    # Collections of this script's own heap, with the SDK's models in it, are not sync's work.
    gc.freeze()
    full = seconds(lambda: call(full=True))
    yield ratio("Incremental sync, against a full one", full, incremental(call), 20)
    full = seconds(lambda: command("--full"))
    yield ratio("The same as commands, with Python's start-up", full, incremental(command))


def submits(project: LiveProject, listener: Listener) -> Iterator[Row]:
    """Submit one vote at a time. Those that leave their task's prediction alone are not timed."""

    def writes(status: dict[str, Any]) -> int:
        return status["created"] + status["updated"] + status["removed"]

    def run(vote: Any) -> tuple[float | None, int]:
        before, old = listener.status(), project.prediction(vote.task)
        started, delay = time.perf_counter(), None

        def has_run(status: dict[str, Any]) -> bool:
            nonlocal delay
            if delay is None and project.prediction(vote.task) != old:
                delay = time.perf_counter() - started
            return status["runs"] > before["runs"] and not status["lag_seconds"]

        project.submit(vote)
        after = listener.wait_until(has_run)
        return delay, writes(after) - writes(before)

    runs = [run(project.spare.pop()) for _ in range(N_SUBMITS)]
    counts = [count for _, count in runs]
    measured = f"median {np.median(counts):g}, mean {np.mean(counts):.1f}, most {max(counts)}"
    yield row(f"Writes for a new annotation ({len(counts)})", measured, "5", np.median(counts) <= 5)

    # A vote on a task in doubt nearly always moves its prediction.
    delays = [delay for delay, _ in runs if delay]
    scores = {
        found["task"]: found["score"]
        for found in project.http.get("predictions/", params={"project": project.id}).json()
    }
    for vote in [vote for vote in project.spare if scores[vote.task] < 0.7]:
        if len(delays) < N_SUBMITS:
            project.spare.remove(vote)
            delays += filter(None, run(vote)[:1])
    p50, p95 = np.percentile(delays, [50, 95])
    measured = f"p95 {p95:.2f} s, median {p50:.2f} s"
    yield row(f"Submit to updated prediction ({len(delays)})", measured, "0.7 s at p95", p95 <= 0.7)


def send_events(listener: Listener, count: int) -> list[float]:
    """Send at a fixed rate, each on a new connection as Label Studio does.

    Each is timed from when it was due, so a stall counts against every event that it holds up.
    """
    path, headers = f"/webhook?project={listener.project}", {SECRET_HEADER: listener.secret}

    def send(due: float) -> float:
        connection = http.client.HTTPConnection("127.0.0.1", listener.port, timeout=30)
        connection.request("POST", path, b'{"action": "ANNOTATION_CREATED"}', headers)
        reply = connection.getresponse()
        assert b"accepted" in reply.read()
        connection.close()
        return time.perf_counter() - due

    started, sent = time.perf_counter(), []
    with ThreadPoolExecutor(16) as pool:
        for number in range(count):
            due = started + number / EVENTS_PER_SECOND
            time.sleep(max(due - time.perf_counter(), 0))
            sent.append(pool.submit(send, due))
    return [future.result() for future in sent]


def acknowledgement(figure: str, times: list[float], target: float | None = None) -> Row:
    p50, p99 = np.percentile(times, [50, 99]) * 1000
    measured = f"p99 {p99:.1f} ms, median {p50:.1f} ms"
    if target is None:
        return row(figure, measured)
    return row(figure, measured, f"{target:g} ms at p99", p99 <= target)


def flood(project: LiveProject, listener: Listener) -> Iterator[Row]:
    times, resident, runs = [], [], listener.status()["runs"]
    with project.annotators_at_work(pause=0.3):
        for _ in range(10):
            times += send_events(listener, 1000)
            resident.append(listener.resident_mb())
    status = listener.wait_until(lambda status: not status["lag_seconds"])
    assert not status["failures"], status
    yield row(
        f"Memory over 10,000 events and {status['runs'] - runs} runs",
        f"{resident[0]:.0f} MB after 1,000, {resident[4]:.0f} halfway, {resident[-1]:.0f} at last",
        "within 5 %",
        resident[-1] <= 1.05 * resident[0],
    )
    yield acknowledgement("Acknowledgement, while annotators, pulls and writes go on", times)


def during_a_fit(project: LiveProject) -> Iterator[Row]:
    with Listener(project.id, project.environment, project.folder, *ENDLESS_FIT) as listener:
        listener.wait_until(lambda status: listener.worker_cpu_seconds() > 4)
        cpu, started = listener.worker_cpu_seconds(), time.perf_counter()
        times = send_events(listener, 2000)
        busy = (listener.worker_cpu_seconds() - cpu) / (time.perf_counter() - started)
        assert listener.status()["state"] == "starting", "the fit ended too soon"
    figure = f"Acknowledgement at {EVENTS_PER_SECOND} a second, during a fit ({busy:.0%} of a core)"
    yield acknowledgement(figure, times, 20)


def measure(project: LiveProject) -> Iterator[Row]:
    with Studio(project.server) as studio:
        yield from pulls(project, studio)
        yield from syncs(project, studio)
    with Listener(project.id, project.environment, project.folder) as listener:
        listener.wait_until(lambda status: status["runs"])
        yield from submits(project, listener)
        yield from flood(project, listener)
    yield from during_a_fit(project)
    failed = f"{project.failed_submits} of {project.submits}"
    yield row("Annotators' submits that failed", failed, "0", not project.failed_submits)


def latency(project: LiveProject) -> Iterator[Row]:
    loaded = time.monotonic()
    with Listener(project.id, project.environment, project.folder) as listener:
        listener.wait_until_up_to_date()
        # Until then, every check looks back at all the tasks that were just imported.
        time.sleep(max(loaded + COMMIT_SECONDS - time.monotonic(), 0))
        listener.announce()
        listener.wait_until_up_to_date()
        yield from submits(project, listener)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tasks", type=int, default=5000)
    parser.add_argument("--data-dir", type=Path, help="keep the server's data and the logs here")
    parser.add_argument("--latency", action="store_true", help="only time the submits")
    parser.add_argument("--url", help="a throw-away server, with its token in LS_MISC_TEST_TOKEN")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as running:
        folder = arguments.data_dir or Path(scratch)
        if arguments.url:
            server = Server(arguments.url, os.environ["LS_MISC_TEST_TOKEN"])
        else:
            local = running.enter_context(local_server(folder / "label-studio"))
            server = Server(local.url, local.token)
        project = LiveProject(server, folder, arguments.tasks)
        if arguments.url:
            running.callback(project.http.delete, f"projects/{project.id}/")
        rows = list((latency if arguments.latency else measure)(project))
    print_table(["Figure", "Measured", "Target", "Met"], rows)
