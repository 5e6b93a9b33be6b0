"""What other people's imports and submits lose while ls-misc writes to the same server.

    python -m benchmarks beside-imports [--trials 20] [--port PORT] [--writes KIND ...]

It starts a throw-away Label Studio on SQLite. With --port it uses the one on that port of
127.0.0.1, with the token in LABEL_STUDIO_API_KEY, and leaves its projects there. While one kind of
write goes on without end, it runs:

- lone imports: each comes at a random moment, with no import before it to give warning;
- a series: imports half a second apart, of which the first is not counted;
- submits of simulated votes, each from a draft, as the editor sends them.
"""

import argparse
import os
import random
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import Any

import httpx

from ls_misc.demo.server import local_server
from ls_misc.errors import ServerError
from ls_misc.records.tasks import Proposal
from ls_misc.settings import Network, Server
from ls_misc.studio.client import Studio
from ls_misc.studio.overlap import set_task_overlap

CONFIG = (
    '<View><Text name="text" value="$text"/><Choices name="pet" toName="text">'
    '<Choice value="cat"/><Choice value="dog"/></Choices></View>'
)
RESULT = [{"from_name": "pet", "to_name": "text", "type": "choices", "value": {"choices": ["cat"]}}]
PROPOSAL = Proposal(RESULT, 0.9)
N_TASKS = 500
LONGEST_RUN_SECONDS = 300


class Neighbour:
    """Somebody else who uses the server."""

    def __init__(self, url: str, token: str) -> None:
        headers = {"Authorization": f"Token {token}", "Connection": "close"}
        self.http = httpx.Client(
            base_url=f"{url}/api/", headers=headers, timeout=120, trust_env=False
        )

    def post(self, path: str, body: Any) -> Any:
        return self.http.post(path, json=body).raise_for_status().json()

    def new_project(self, n_tasks: int) -> tuple[int, list[int]]:
        project = self.post("projects/", {"title": "Beside imports", "label_config": CONFIG})["id"]
        tasks = [{"data": {"text": "A pet"}}] * n_tasks
        reply = self.post(f"projects/{project}/import?return_task_ids=true", tasks)
        return project, reply["task_ids"]

    def import_is_lost(self, project: int, size: int) -> bool:
        tasks = [{"data": {"text": "A pet"}, "annotations": [{"result": RESULT}]}] * size
        reply = self.http.post(f"projects/{project}/import", json=tasks)
        return not reply.is_success or reply.json()["annotation_count"] != size

    def submit(self, task: int) -> tuple[int, float]:
        """How many annotations one submit stored, and the seconds that it took."""
        draft = self.post(f"tasks/{task}/drafts", {"result": RESULT})["id"]
        started = time.monotonic()
        self.http.post(f"tasks/{task}/annotations/", json={"result": RESULT, "draft_id": draft})
        seconds = time.monotonic() - started
        return len(self.http.get(f"tasks/{task}/annotations/").json()), seconds


def no_writes(studio: Studio, project: int, tasks: list[int]) -> Iterator[None]:
    while True:
        time.sleep(0.05)
        yield


def single_writes(studio: Studio, project: int, tasks: list[int]) -> Iterator[None]:
    for task in cycle(tasks):
        prediction = studio.create_prediction(task, PROPOSAL)
        yield
        studio.update_prediction(prediction, PROPOSAL)
        yield
        studio.delete_prediction(prediction)
        yield


def bulk_writes(studio: Studio, project: int, tasks: list[int]) -> Iterator[None]:
    while True:
        studio.import_predictions(project, dict.fromkeys(tasks[:100], PROPOSAL))
        yield


def overlap_writes(studio: Studio, project: int, tasks: list[int]) -> Iterator[None]:
    for task in cycle(tasks):
        set_task_overlap(studio, task, 2)
        yield


Writes = Callable[[Studio, int, list[int]], Iterator[None]]
WRITES: dict[str, Writes] = {
    "none": no_writes,
    "single": single_writes,
    "bulk": bulk_writes,
    "overlap": overlap_writes,
}


@contextmanager
def writing(
    server: Server, writes: Writes, project: int, tasks: list[int]
) -> Iterator[list[float]]:
    """Write for the length of the block. The list grows by the time of each write."""
    times: list[float] = []
    stop, deadline = threading.Event(), time.monotonic() + LONGEST_RUN_SECONDS

    def work() -> None:
        with Studio(server) as studio:
            studio.project(project)
            while not stop.is_set() and time.monotonic() < deadline:
                with suppress(ServerError):
                    for _ in writes(studio, project, tasks):
                        times.append(time.monotonic())
                        if stop.is_set() or time.monotonic() > deadline:
                            break

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield times
    finally:
        stop.set()
        thread.join()


def wait_for_writes(times: list[float], n_writes: int, rng: random.Random) -> None:
    """Return at a random moment after that many more writes."""
    goal, deadline = len(times) + n_writes, time.monotonic() + 60
    while len(times) < goal:
        if time.monotonic() > deadline:
            raise SystemExit("The writes have stopped.")
        time.sleep(0.005)
    time.sleep(rng.uniform(0, 3 * (times[-1] - times[-2])))


def measure(url: str, token: str, kind: str, trials: int, size: int) -> str:
    neighbour, rng = Neighbour(url, token), random.Random(0)
    project, tasks = neighbour.new_project(N_TASKS)
    other, unannotated = neighbour.new_project(trials)
    # Cutting the long waits short gives each lone import a writer that has forgotten the last one.
    forgetful = Server(url, token, network=Network(sleep=lambda wait: time.sleep(min(wait, 1))))
    with writing(forgetful, WRITES[kind], project, tasks) as times:
        wait_for_writes(times, 8, rng)
        rate = (len(times) - 1) / (times[-1] - times[0])
        submits = []
        for task in unannotated:
            wait_for_writes(times, 1, rng)
            submits.append(neighbour.submit(task))
        lone = 0
        for _ in range(trials):
            wait_for_writes(times, 2, rng)
            lone += neighbour.import_is_lost(other, size)
    with writing(Server(url, token), WRITES[kind], project, tasks) as times:
        wait_for_writes(times, 2, rng)
        series = []
        for _ in range(trials + 1):
            series.append(neighbour.import_is_lost(other, size))
            time.sleep(0.5)
    stored = [n_stored for n_stored, _ in submits]
    submit_ms = 1000 * median(seconds for _, seconds in submits)
    return (
        f"| {kind} | {rate:.1f} | {lone} | {sum(series[1:])} | {stored.count(0)} "
        f"| {sum(n > 1 for n in stored)} | {submit_ms:.0f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--port", type=int)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--size", type=int, default=100, help="tasks in each import")
    parser.add_argument("--writes", nargs="+", choices=WRITES, default=list(WRITES))
    options = parser.parse_args()
    with ExitStack() as stack:
        if options.port:
            url, token = f"http://127.0.0.1:{options.port}", os.environ["LABEL_STUDIO_API_KEY"]
        else:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            server = stack.enter_context(local_server(folder))
            url, token = server.url, server.token
        print(f"Of {options.trials} each, with {options.size} tasks in an import:\n")
        print(
            "| Our writes | Writes/s | Lone imports lost | Imports of a series lost "
            "| Submits lost | Submits doubled | Submit, ms |"
        )
        print("|---" * 7 + "|")
        for kind in options.writes:
            print(measure(url, token, kind, options.trials, options.size), flush=True)


if __name__ == "__main__":
    main()
