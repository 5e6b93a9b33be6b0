"""The time of each kind of question through each way in, beside a release and the fastest peer.

python -m benchmarks kinds BASELINE [--kinds masks spans] [--ways aggregate] [--scales 0.1 1]

BASELINE is any other checkout. Every figure is a whole process's CPU time on a simulated export,
which has 10,000 tasks at scale 1, or 1,000 with masks. `sync` is a first one, from a mock server.
`event` is the median cost of a new annotation to a listener that is up to date.
"""

import argparse
import compileall
import json
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import ROOT
from benchmarks.common.measure import Run, print_table, race, run_python
from benchmarks.common.mock_server import PROJECT, TOKEN, MockServer
from benchmarks.common.peer_jobs import PEERS
from benchmarks.common.simulate_exports import KINDS, VOTES_PER_TASK
from ls_misc.listener.schedule import SECOND_LOOK
from tests.fake_studio import serving

THIS = ROOT.parent
N_EVENTS = 3
LOAD = "import json, sys; json.load(open(sys.argv[1]))"
READ = "import json, sys, ls_misc; ls_misc.read(sys.argv[1], **json.loads(sys.argv[2])).to_frame()"


@dataclass(frozen=True)
class Export:
    """A simulated export, with its labeling config beside it."""

    kind: str
    n_tasks: int
    seed: int
    path: Path

    @classmethod
    def kept_in(cls, folder: Path, kind: str, scale: float, seed: int) -> "Export":
        n_tasks = round(KINDS[kind].n_tasks * scale)
        export = cls(kind, n_tasks, seed, folder / f"{kind}-{n_tasks}-{seed}.json")
        if not export.config.exists():
            KINDS[kind].write(export.path, n_tasks, seed)
            export.config.write_text(KINDS[kind].config)
        return export

    @property
    def config(self) -> Path:
        return self.path.with_suffix(".xml")


def without_content(checkout: Path) -> tuple[str, ...]:
    """The option not to learn from the tasks' text, if there is one. `content-speed` times that."""
    return ("--content", "off") if (checkout / "ls_misc" / "engine" / "content").is_dir() else ()


def command(checkout: Path, *arguments: object) -> Run:
    return run_python("-m", "ls_misc", *arguments, *without_content(checkout), cwd=checkout)


def aggregate(export: Export, scratch: Path, checkout: Path) -> Run:
    given = (export.path, "--label-config", export.config)
    return command(checkout, "aggregate", *given, "--output", scratch / "labels.csv")


def aggregate_without_config(export: Export, scratch: Path, checkout: Path) -> Run:
    return command(checkout, "aggregate", export.path, "--output", scratch / "labels.csv")


def report(export: Export, scratch: Path, checkout: Path) -> Run:
    given = (export.path, "--label-config", export.config)
    return command(checkout, "report", *given, "--output", scratch / "report.html")


def read(export: Export, scratch: Path, checkout: Path) -> Run:
    options = {"label_config": str(export.config)}
    if without_content(checkout):
        options["content"] = "off"
    return run_python("-c", READ, export.path, json.dumps(options), cwd=checkout)


def _served(export: Export) -> tuple[MockServer, list[dict]]:
    """Return a server with tasks of the export's kind, and one more annotation for each task."""
    kind = KINDS[export.kind]
    server, spare = MockServer(kind.config, export.n_tasks), []
    for task in kind.tasks(export.n_tasks, export.seed, VOTES_PER_TASK + 1):
        spare.append(task["annotations"].pop())
        server.add_task(task["data"], task["annotations"], VOTES_PER_TASK + 1)
    return server, spare


def first_sync(export: Export, scratch: Path, checkout: Path) -> Run:
    server, _ = _served(export)
    with serving(server.app()) as url, tempfile.TemporaryDirectory() as state:
        job = ("--project", PROJECT, "--url", url, "--api-key", TOKEN, "--state-dir", state)
        return command(checkout, "sync", *job)


def one_event(export: Export, scratch: Path, checkout: Path) -> Run:
    from benchmarks.common.live_project import Listener

    server, spare = _served(export)
    options = ("--poll", "3600", *without_content(checkout))
    with serving(server.app()) as url, tempfile.TemporaryDirectory() as folder:
        settings = {"LABEL_STUDIO_URL": url, "LABEL_STUDIO_API_KEY": TOKEN}
        with Listener(PROJECT, settings, Path(folder), *options, checkout=checkout) as listener:

            def cost_of_next() -> float:
                before, runs = listener.cpu_seconds(), listener.status()["runs"]
                server.submit(spare.pop())
                listener.announce()
                time.sleep(SECOND_LOOK + 0.5)
                listener.wait_until(lambda status: status["runs"] > runs)
                return listener.cpu_seconds() - before

            listener.wait_until_up_to_date()
            return Run(None, median(cost_of_next() for _ in range(N_EVENTS)))


WAYS = {
    "aggregate": aggregate,
    "no-config": aggregate_without_config,
    "report": report,
    "read": read,
    "sync": first_sync,
    "event": one_event,
}


def _cost(run: Run) -> str:
    memory = f", {run.peak_mib:,.0f} MiB" if run.peak_mib else ""
    return f"{run.seconds:.3g} s{memory}"


def beside_baseline(
    exports: list[Export], scratch: Path, options: argparse.Namespace
) -> Iterator[list[str]]:
    for export in exports:
        load = run_python("-c", LOAD, export.path)
        for way in options.ways:
            work = partial(WAYS[way], export, scratch)
            ours, old = race(partial(work, THIS), partial(work, options.baseline), options.repeats)
            yield [
                *(export.kind, f"{export.n_tasks:,}", way),
                *map(_cost, (ours, old)),
                f"{old.seconds / ours.seconds:.1f}",
                f"{ours.seconds / load.seconds:.1f}",
            ]


def beside_peer(export: Export, scratch: Path, repeats: int) -> list[str]:
    job = ("-m", "benchmarks.common.peer_jobs", export.kind, export.path, scratch / "peer.json")
    ours, peer = race(partial(aggregate, export, scratch, THIS), partial(run_python, *job), repeats)
    times = (f"{run.seconds:.3g} s" for run in (ours, peer))
    ratio = f"{peer.seconds / ours.seconds:.1f}"
    return [export.kind, f"{export.n_tasks:,}", PEERS[export.kind][0], *times, ratio]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path, help="any other checkout of ls-misc")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--ways", nargs="*", choices=WAYS, default=list(WAYS))
    parser.add_argument("--peers", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--scales", type=float, nargs="+", default=[0.1, 1])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the exports between runs")
    options = parser.parse_args()
    # An installed package has its bytecode compiled, as the peers' is. A checkout may not.
    for checkout in (THIS, options.baseline):
        compileall.compile_dir(checkout / "ls_misc", quiet=2)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        kept = (options.keep or scratch).resolve()
        exports = [
            Export.kept_in(kept, kind, scale, options.seed)
            for kind in options.kinds
            for scale in options.scales
        ]
        if options.ways:
            header = ["Kind", "Tasks", "Way", "This", "Baseline", "Times faster", "Times json.load"]
            print_table(header, beside_baseline(exports, scratch, options))
        if options.peers:
            header = ["Kind", "Tasks", "Peer", "`aggregate`", "Peer's time", "Times faster"]
            print_table(header, (beside_peer(one, scratch, options.repeats) for one in exports))
