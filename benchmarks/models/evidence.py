"""What --with-model gains on real votes and language models' answers.

python -m benchmarks evidence MODELS_FOLDER

The score is the share of a task's reference votes that differ from the consensus, averaged over
tasks. Those votes are by other people, and are used for nothing else.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np

import ls_misc
from benchmarks.common.measure import print_table


def read_rows(path: Path) -> list[list[str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))[1:]


def measure(folder: Path, method: str) -> list[float]:
    people, models = (read_rows(folder / name) for name in ("votes.csv", "models.csv"))
    reference = defaultdict(list)
    for task, label in read_rows(folder / "reference.csv"):
        reference[task].append(label)
    versions = sorted({version for _, version, _ in models})
    runs = [
        ls_misc.aggregate(people, method),
        ls_misc.aggregate(people + models, method),
        ls_misc.aggregate(people + models, method, with_models=versions),
    ]
    scores = [
        100
        * np.mean([np.mean(np.array(votes) != labels[task]) for task, votes in reference.items()])
        for labels in (run.labels for run in runs)
    ]
    return [*scores, runs[-1].summary.with_models[0].worth or 0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of sets with models' answers")
    parser.add_argument("--method", default="auto")
    args = parser.parse_args()
    folders = [path.parent for path in sorted(args.data.glob("*/models.csv"))]
    if not folders:
        parser.error(f"{args.data} has no set with a models.csv")
    rows = {folder.name: measure(folder, args.method) for folder in folders}
    rows["**Mean**"] = np.mean(list(rows.values()), axis=0)
    print_table(
        ["Set", "Two people", "Models as annotators", "`--with-model`", "Worth, in votes"],
        (
            [name, *(f"{score:.2f}" for score in scores), f"{worth:.1f}"]
            for name, (*scores, worth) in rows.items()
        ),
    )
