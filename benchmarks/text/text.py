"""The accuracy and cost of merged texts and rankings, beside their peers.

python -m benchmarks text REGIONS_FOLDER [length | accuracy | speed | rankings ...]

The sets of text go through ``ls-misc aggregate`` with no options and no gold, and are scored by
the folder's own scorer. The rankings and the long transcripts are simulated.
"""

import argparse
import csv
import json
import runpy
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np
from scipy.stats import kendalltau

from benchmarks.common.measure import Run, print_table, run_call, run_python
from ls_misc.engine.fusion.method import merge
from ls_misc.engine.fusion.rankings import Rankings
from ls_misc.engine.fusion.text import Texts
from ls_misc.engine.fusion.words import Words

PEERS = ("random annotator", "medoid", "ROVER (crowd-kit)")
TIMED_SET, TIMED_TASKS = "speech-dev-clean", 500
WORDS_AN_HOUR = 9000
BOX = '<View><Text name="text" value="$text"/><TextArea name="label" toName="text"/></View>'


def aggregate(export: Path, config: Path) -> Run:
    options = ("--label-config", config, "--format", "label-studio")
    return run_python("-m", "ls_misc", "aggregate", export, *options)


def accuracy(folder: Path) -> None:
    score = runpy.run_path(str(folder / "score_text.py"))["score"]
    with (folder / "peers.csv").open(encoding="utf-8") as file:
        peers = {(name, method): value for name, _, method, value in csv.reader(file)}

    def rows() -> Iterator[list[str]]:
        for family in ("speech", "translation"):
            table = {}
            for path in sorted(folder.glob(f"{family}-*")):
                merged = aggregate(path / "tasks.json", path / "label_config.xml").result
                theirs = [float(peers[path.name, peer]) for peer in PEERS]
                table[path.name] = [*theirs, score(path, json.loads(merged))["wer"]]
            table[f"Mean, {family}"] = list(map(mean, zip(*table.values(), strict=True)))
            yield from ([name, *(f"{x:.2f}" for x in row)] for name, row in table.items())

    print_table(["Word error rate", *PEERS, "ls-misc"], rows())


def speed(folder: Path) -> None:
    import pandas as pd
    from crowdkit.aggregation import ROVER

    tasks = json.loads((folder / TIMED_SET / "tasks.json").read_text(encoding="utf-8"))
    votes = pd.DataFrame(
        {"task": number, "worker": one["completed_by"], "text": item["value"]["text"][0]}
        for number, task in enumerate(tasks[:TIMED_TASKS])
        for one in task["annotations"]
        for item in one["result"]
    )

    def ours() -> object:
        texts, codes = list(map(Words, votes.text)), votes.task.to_numpy()
        return merge(Texts.judged_by(codes, texts), votes.worker.to_numpy(), codes, texts)

    words = runpy.run_path(str(folder / "score_text.py"))["words"]
    own, peer = run_call(ours), run_call(lambda: ROVER(words, " ".join).fit_predict(votes))
    row = [f"{len(votes):,}", *(f"{x:.1f}" for x in (peer.seconds, own.seconds))]
    ratio = f"{peer.seconds / own.seconds:.0f}"
    print_table(["Transcripts", "ROVER, s", "ls-misc, s", "Times as fast"], [[*row, ratio]])


def length(_: Path) -> None:
    print_table(
        ["Five simulated transcripts of", "Whole command, s", "Peak, MiB", "Word error rate"],
        (_long_transcripts(hours) for hours in (1, 3)),
    )


def _long_transcripts(hours: float) -> list[str]:
    """Each annotator drops one word in twenty, and gets as many wrong."""
    rng = np.random.default_rng(0)
    letters = list("abcdefghijklmnopqrstuvwxyz")
    lexicon = np.array(["".join(rng.choice(letters, rng.integers(2, 9))) for _ in range(5000)])
    truth = lexicon[rng.zipf(1.2, int(hours * WORDS_AN_HOUR)) % len(lexicon)]
    annotations = []
    for annotator in range(1, 6):
        luck = rng.random(len(truth))
        text = " ".join(np.where(luck < 0.1, rng.choice(lexicon, len(truth)), truth)[luck > 0.05])
        item = {"from_name": "label", "type": "textarea", "value": {"text": [text]}}
        annotations.append({"completed_by": annotator, "result": [item]})
    with tempfile.TemporaryDirectory() as scratch:
        export, config = Path(scratch, "tasks.json"), Path(scratch, "config.xml")
        export.write_text(json.dumps([{"id": 1, "data": {}, "annotations": annotations}]))
        config.write_text(BOX)
        run = aggregate(export, config)
    (merged,) = json.loads(run.result)[0]["predictions"][0]["result"][0]["value"]["text"]
    error = Texts(True).distance(Words(merged), Words(" ".join(truth)))
    return [f"{hours:g} h", f"{run.seconds:.1f}", f"{run.peak_mib:.0f}", f"{100 * error:.2f}"]


def _noisy(rng: np.random.Generator, n_entries: int, noise: float) -> np.ndarray:
    """Thurstone's model: each entry's merit is seen with noise."""
    return np.argsort(np.arange(n_entries) + rng.normal(0, 2 * noise, n_entries))


def _mallows(rng: np.random.Generator, n_entries: int, noise: float) -> np.ndarray:
    """Mallows's model: a ranking is less likely with each pair that it has the wrong way round."""
    order: list[int] = []
    for entry in range(n_entries):
        odds = np.exp(-0.6 / noise * np.arange(entry, -1, -1))
        order.insert(rng.choice(entry + 1, p=odds / odds.sum()), entry)
    return np.array(order)


def _taus(model: Callable[..., np.ndarray], noises: list[float], n_entries: int) -> list[str]:
    rng, n_tasks = np.random.default_rng(0), 1000
    # Each task has other names for its entries, so that no way of breaking ties knows the truth.
    names = [rng.permutation(n_entries) for _ in range(n_tasks)]
    votes = [own[model(rng, n_entries, noise)] for own in names for noise in noises]
    tasks, annotators = np.divmod(np.arange(len(votes)), len(noises))
    lists = [{"list": list(map(str, vote))} for vote in votes]
    fused = merge(Rankings(has_buckets=False), annotators, tasks, lists)
    ours = [np.array(found.answer["list"], int) for found in fused]
    ranks = np.argsort(votes, axis=1).reshape(n_tasks, len(noises), n_entries)
    borda = np.argsort(ranks.sum(axis=1), axis=1, kind="stable")
    tau = partial(_mean_tau, names)
    return [tau(borda), tau(ours)]


def _mean_tau(truths: list[np.ndarray], orders: list[np.ndarray] | np.ndarray) -> str:
    pairs = zip(np.argsort(truths, axis=1), np.argsort(orders, axis=1), strict=True)
    return f"{mean(kendalltau(*pair).statistic for pair in pairs):.3f}"


def rankings(_: Path) -> None:
    teams = {
        "3 alike": [1.0] * 3,
        "7 alike": [1.0] * 7,
        "3 mixed": [0.5, 1.0, 2.0],
        "5, one at random": [1.0] * 4 + [100.0],
    }
    print_table(
        ["Kendall's tau, 8 entries", "Annotators", "Borda", "ls-misc"],
        (
            [name, team, *_taus(model, noises, 8)]
            for name, model in (("Thurstone", _noisy), ("Mallows", _mallows))
            for team, noises in teams.items()
        ),
    )


def main() -> None:
    parts = {part.__name__: part for part in (length, accuracy, speed, rankings)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.folder)
