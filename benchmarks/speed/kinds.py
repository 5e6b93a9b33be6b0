"""The time of each kind of question through each way in, beside a release and the fastest peer.

python -m benchmarks kinds BASELINE [--kinds masks spans] [--ways aggregate] [--scales 0.1 1]

BASELINE is any other checkout. Every figure is a whole process's CPU time on a simulated export,
which has 10,000 tasks at scale 1, or 1,000 with masks.
"""

import argparse
import compileall
import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks import ROOT
from benchmarks.common.measure import Run, print_table, race, run_python
from benchmarks.common.peer_jobs import PEERS
from benchmarks.common.simulate_exports import KINDS

THIS = ROOT.parent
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


def has_content(checkout: Path) -> bool:
    """Whether the checkout learns from the tasks' text, which is timed in `content-speed`."""
    return (checkout / "ls_misc" / "engine" / "content").is_dir()


def command(checkout: Path, *arguments: object) -> Run:
    without_content = ("--content", "off") if has_content(checkout) else ()
    return run_python("-m", "ls_misc", *arguments, *without_content, cwd=checkout)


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
    if has_content(checkout):
        options["content"] = "off"
    return run_python("-c", READ, export.path, json.dumps(options), cwd=checkout)


WAYS = {
    "aggregate": aggregate,
    "no-config": aggregate_without_config,
    "report": report,
    "read": read,
}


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
                *(f"{run.seconds:.3g} s, {run.peak_mib:,.0f} MiB" for run in (ours, old)),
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
