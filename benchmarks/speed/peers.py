"""The engine's time beside crowd-kit and TensorLy, on the same votes.

python -m benchmarks peers DATA_FOLDER
"""

import argparse
import compileall
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import ls_misc
from benchmarks.common.datasets import load
from benchmarks.common.measure import Run, fresh, print_table, race, run_call, run_python
from benchmarks.common.methods import crowd_kit_table
from benchmarks.common.simulate import simulate, write_votes
from ls_misc.engine.aggregators.dawid_skene import DawidSkene
from ls_misc.engine.completers.tucker import Ranks, hooi
from ls_misc.engine.data import Votes
from ls_misc.engine.spectral import leading_annotators
from ls_misc.engine.tensor import VoteTensor, consensus_slice

ROUNDS = 20
SWEEPS = 20
# What a crowd-kit user would write, with its defaults.
PEER_SCRIPT = """
import sys
import pandas as pd
from crowdkit.aggregation import DawidSkene
votes = pd.read_csv(sys.argv[1]).rename(columns={"annotator": "worker"})
model = DawidSkene().fit(votes)
pd.DataFrame({"label": model.labels_, "confidence": model.probas_.max(axis=1)}).to_csv(sys.argv[2])
"""


def row(work: str, peer: str, runs: list[Run], check: str) -> list[str]:
    ours, theirs = (run.seconds for run in runs)
    return [work, peer, f"{ours:.3g} s", f"{theirs:.3g} s", f"{theirs / ours:.1f}", check]


def dawid_skene(votes: Votes, repeats: int) -> list[str]:
    from crowdkit import aggregation

    table = crowd_kit_table(votes)
    ours = DawidSkene(class_prior="learned", max_iter=ROUNDS, tol=0)
    peer = aggregation.DawidSkene(n_iter=ROUNDS, tol=-np.inf)
    runs = race(
        partial(run_call, lambda: ours.aggregate(fresh(votes)).labels),
        partial(run_call, lambda: peer.fit_predict(table).sort_index().to_numpy()),
        repeats,
    )
    check = f"{np.mean(runs[0].result == runs[1].result):.3%} of labels equal"
    return row(f"Dawid-Skene, {len(votes):,} votes, {ROUNDS} rounds", "crowd-kit", runs, check)


def tucker(votes: Votes, ranks: Ranks, repeats: int) -> list[str]:
    """Both sides run every sweep, although ``Tucker`` needs none at ranks such as 8,40,5."""
    from tensorly import decomposition, tucker_to_tensor

    consensus = consensus_slice(votes, DawidSkene().aggregate(votes))
    dense = VoteTensor(votes, consensus).to_dense()

    def ours():
        tensor = VoteTensor(fresh(votes), consensus)
        start = leading_annotators(tensor, 2 * ranks[0])
        return hooi(tensor, ranks, start, max_iter=SWEEPS, tol=-1)

    peer = partial(decomposition.tucker, dense, ranks, n_iter_max=SWEEPS, tol=0)
    runs = race(partial(run_call, ours), partial(run_call, peer), repeats)
    models = (
        runs[0].result.block(np.arange(len(dense)), slice(None)),
        tucker_to_tensor(runs[1].result),
    )
    errors = [np.linalg.norm(dense - model) / np.linalg.norm(dense) for model in models]
    work = f"Tucker on `web`, ranks {','.join(map(str, ranks))}, {SWEEPS} sweeps"
    return row(work, "TensorLy", runs, "relative error {:.6f} and {:.6f}".format(*errors))


def whole_process(votes: Votes, truth: np.ndarray, method: str, repeats: int) -> list[str]:
    import pandas as pd

    # An installed package has its bytecode compiled, as the peer's is. A checkout may not.
    compileall.compile_dir(Path(ls_misc.__file__).parent, quiet=2)
    with tempfile.TemporaryDirectory() as folder:
        source, *outputs = (Path(folder, f"{name}.csv") for name in ("votes", "ours", "peer"))
        write_votes(votes, source)
        command = "-m", "ls_misc", "aggregate", source, "--output", outputs[0], "--method", method
        runs = race(
            partial(run_python, *command),
            partial(run_python, "-c", PEER_SCRIPT, source, outputs[1]),
            repeats,
        )
        tables = [pd.read_csv(output) for output in outputs]
    errors = [np.mean(table.label - 1 != truth[table.task - 1]) for table in tables]
    check = "error {:.2%} and {:.2%}".format(*errors)
    work = f"`ls-misc aggregate --method {method}`, {len(votes):,} votes, whole process"
    return row(work, "pandas and crowd-kit", runs, check)


def rows(folder: Path, n_tasks: int, repeats: int) -> Iterator[list[str]]:
    crowd, web = simulate(n_tasks, 500, 5, votes_per_task=5), load(folder / "web")
    yield dawid_skene(crowd.votes, repeats)
    yield tucker(web.votes, (8, 40, 5), repeats)
    yield tucker(web.votes, (8, 20, 5), repeats)
    for method in ("ds-em", "auto"):
        yield whole_process(crowd.votes, crowd.truth, method, repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public vote sets")
    parser.add_argument("--tasks", type=int, default=200_000, help="simulated, with 5 votes each")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    header = ["Work", "Peer", "ls-misc", "Peer's time", "Times faster", "Check: ours, peer's"]
    print_table(header, rows(args.data, args.tasks, args.repeats))
