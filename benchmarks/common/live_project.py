"""A large project of simulated votes on a real Label Studio, and a listener process to watch it."""

import os
import secrets
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import psutil

from benchmarks.common.measure import ONE_THREAD
from benchmarks.common.simulate import simulate, write_votes
from ls_misc.demo.project import load_votes
from ls_misc.files import read_votes
from ls_misc.settings import FileOptions, Rules, Server
from ls_misc.studio.client import Studio

N_ANNOTATORS, N_CLASSES, VOTES_PER_TASK = 20, 3, 5


@dataclass(frozen=True)
class Vote:
    task: int
    user: int
    label: str


class LiveProject:
    """``spare`` holds one more vote for each task, by the same annotators, in a seeded order."""

    def __init__(self, server: Server, folder: Path, n_tasks: int) -> None:
        self.server, self.folder = server, folder
        headers = {"Authorization": f"Token {server.api_key}"}
        self.http = httpx.Client(
            base_url=f"{server.url}/api/", headers=headers, timeout=300, trust_env=False
        )
        self.submits = self.failed_submits = 0

        rng = np.random.default_rng(0)
        size = VOTES_PER_TASK + 1
        votes = simulate(n_tasks, N_ANNOTATORS, N_CLASSES, votes_per_task=size).votes
        held = np.arange(n_tasks) * size + rng.integers(size, size=n_tasks)
        write_votes(votes.select(~np.isin(np.arange(len(votes)), held)), folder / "votes.csv")
        with Studio(self.server) as studio:
            polls = read_votes([folder / "votes.csv"], Rules(), FileOptions())
            self.id = load_votes(studio, "a simulation", polls)
            users = {user.name: user.id for user in studio.users()}
            first = next(studio.tasks(self.id, ids=[self._first_task()]))
        self._item = first.annotations[0].result[0]
        self.spare = [
            Vote(
                int(first.id + votes.tasks[row]),
                users[f"Annotator {votes.annotators[row] + 1}"],
                str(votes.labels[row] + 1),
            )
            for row in rng.permutation(held)
        ]

    def _first_task(self) -> int:
        page = self.http.get("tasks/", params={"project": self.id, "page_size": 1}).json()
        return page["tasks"][0]["id"]

    @property
    def environment(self) -> dict[str, str]:
        return os.environ | {
            "LABEL_STUDIO_URL": self.server.url,
            "LABEL_STUDIO_API_KEY": self.server.api_key,
            "LS_MISC_STATE_DIR": str(self.folder / "state"),
        }

    def submit(self, vote: Vote) -> None:
        result = [{**self._item, "value": {"choices": [vote.label]}}]
        body = {"completed_by": vote.user, "result": result}
        reply = self.http.post(f"tasks/{vote.task}/annotations/", json=body)
        self.submits += 1
        self.failed_submits += not reply.is_success

    def prediction(self, task: int) -> Any:
        (found,) = self.http.get("predictions/", params={"task": task}).json()
        return found["result"], found["score"]

    @contextmanager
    def annotators_at_work(self, pause: float) -> Iterator[None]:
        """Submit spare votes, one after another, for the length of the block."""
        done = threading.Event()

        def work() -> None:
            while not done.wait(pause) and self.spare:
                self.submit(self.spare.pop())

        thread = threading.Thread(target=work)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()


class Listener:
    """``ls-misc listen``, for the length of a ``with`` block. Its state and log are in ``folder``.

    Without another ``checkout`` to run, it is this one, and registers its webhook.
    """

    def __init__(
        self,
        project: int,
        server: Mapping[str, str],
        folder: Path,
        *options: str,
        checkout: Path | None = None,
    ) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.project, self.secret = project, secrets.token_hex(16)
        url = f"http://127.0.0.1:{self.port}"
        headers = {"Authorization": f"Bearer {self.secret}"}
        self._http = httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False)
        command = [sys.executable, "-m", "ls_misc", "listen", "--project", str(project)]
        command += ["--port", str(self.port), "--state-dir", str(folder / "state"), *options]
        command += [] if checkout else ["--public-url", url]
        environment = {**os.environ, **server, **ONE_THREAD, "LS_MISC_WEBHOOK_SECRET": self.secret}
        if checkout:
            environment["PYTHONPATH"] = str(checkout)
        with (folder / "listener.log").open("a") as log:
            self._process = subprocess.Popen(command, env=environment, stderr=log, cwd=checkout)

    def __enter__(self) -> "Listener":
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.terminate()
        self._process.wait()

    def status(self) -> dict[str, Any]:
        return self._http.get("/status").json()["projects"][0]

    def wait_until(
        self, condition: Callable[[dict[str, Any]], Any], pause: float = 0.1
    ) -> dict[str, Any]:
        deadline = time.monotonic() + 600
        while time.monotonic() < deadline and self._process.poll() is None:
            with suppress(httpx.ConnectError):
                if condition(status := self.status()):
                    return status
            time.sleep(pause)
        raise RuntimeError("The listener did not get there. See listener.log in --data-dir.")

    def announce(self) -> None:
        """Send the event that Label Studio sends for a new annotation."""
        event = {"action": "ANNOTATION_CREATED", "project": {"id": self.project}}
        self._http.post("/webhook", json=event).raise_for_status()

    def wait_until_up_to_date(self) -> None:
        """Wait for the overview to say so. It is asked seldom, since that costs CPU time too."""
        self.wait_until(lambda status: status["runs"] and not status["lag_seconds"])
        while "Up to date" not in self._http.get("/").text:
            time.sleep(3)

    def _processes(self) -> list[psutil.Process]:
        parent = psutil.Process(self._process.pid)
        return [parent, *parent.children()]

    def resident_mb(self) -> float:
        return sum(process.memory_info().rss for process in self._processes()) / 1e6

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self._processes())

    def worker_cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self._processes()[1:])
