"""Score the evidence from the tasks' content on real votes, and check that it does no harm.

    python -m benchmarks content CONTENT_FOLDER [--harm]

Each set has tasks.csv, gold.csv, and draws of its votes. A set whose texts are lists of numbers
stands for embeddings. The AUROC says how well low confidence finds the wrong labels.
"""

import argparse
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import ls_misc
from benchmarks.common.measure import print_table
from benchmarks.common.scores import Verdicts
from benchmarks.models.evidence import read_rows

DRAWS = ("1", "mixed", "2", "3")
FIGURES = ("Error alone", "Error, check", "Error, correct", "AUROC", "Calibration", "Expected/real")


class Set:
    def __init__(self, folder: Path) -> None:
        self.folder, self.name = folder, folder.name
        self.texts, self.gold = (dict(read_rows(folder / f"{n}.csv")) for n in ("tasks", "gold"))

    def votes(self, draw: str) -> list[list[str]]:
        return read_rows(self.folder / f"votes-{draw}.csv")

    def verdicts(self, result: ls_misc.Aggregation) -> Verdicts:
        scored = [(one, self.gold[task]) for task, one in result.tasks.items() if task in self.gold]
        confidence, right = zip(
            *((one.confidence, one.label == y) for one, y in scored), strict=True
        )
        return Verdicts(np.array(confidence), np.array(right))

    def error(self, votes: Sequence[Sequence[str]], **options: object) -> float:
        return 100 * (1 - self.verdicts(ls_misc.aggregate(votes, **options)).right.mean())


def measure(one: Set, draw: str) -> list[float]:
    votes = one.votes(draw)
    checked = one.verdicts(ls_misc.aggregate(votes, texts=one.texts))
    return [
        one.error(votes),
        100 * (1 - checked.right.mean()),
        one.error(votes, texts=one.texts, content="correct"),
        roc_auc_score(checked.right, checked.confidence),
        checked.calibration_error,
        (1 - checked.confidence).sum() / (~checked.right).sum(),
    ]


def accuracy_rows(sets: Sequence[Set]) -> Iterator[list[str]]:
    for draw in DRAWS:
        rows = {one.name: measure(one, draw) for one in sets}
        for name, figures in {**rows, "**Mean**": np.mean(list(rows.values()), axis=0)}.items():
            errors, others = figures[:3], figures[3:]
            yield [draw, name, *(f"{x:.1f}" for x in errors), *(f"{x:.3f}" for x in others)]


def harm_rows(sets: Sequence[Set]) -> Iterator[list[object]]:
    rng = np.random.default_rng(0)
    for one in sets:
        shuffled = dict(zip(one.texts, rng.permutation(list(one.texts.values())), strict=True))
        n_changed, losses = 0, []
        for votes in map(one.votes, DRAWS):
            alone = ls_misc.aggregate(votes).labels
            found = ls_misc.aggregate(votes, texts=shuffled, content="correct").labels
            n_changed += sum(found[task] != label for task, label in alone.items())
            for _ in range(5):
                tasks = set(rng.choice(list(one.gold), 100, replace=False))
                few = [vote for vote in votes if vote[0] in tasks]
                losses.append(one.error(few, texts=one.texts, content="correct") - one.error(few))
        yield [one.name, n_changed, f"{np.mean(losses):+.1f}", f"{max(losses):+.0f}"]


def model_rows(sets: Sequence[Set]) -> Iterator[list[str]]:
    for one in (one for one in sets if (one.folder / "model.csv").exists()):
        answers = read_rows(one.folder / "model.csv")
        for draw in DRAWS:
            votes, models = one.votes(draw), [answers[0][1]]
            errors = (
                one.error(votes),
                one.error(votes + answers, with_models=models),
                one.error(votes + answers, with_models=models, texts=one.texts),
            )
            yield [draw, one.name, *(f"{error:.1f}" for error in errors)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of sets with their tasks' content")
    parser.add_argument("--harm", action="store_true", help="try shuffled text and 100 tasks")
    args = parser.parse_args()
    if not (sets := [Set(path.parent) for path in sorted(args.data.glob("*/tasks.csv"))]):
        parser.error(f"{args.data} has no set with a tasks.csv")
    warnings.simplefilter("ignore", UserWarning)
    if args.harm:
        header = "Set", "Labels changed by shuffled text", "100 tasks: mean loss", "Worst loss"
        print_table(header, harm_rows(sets))
    else:
        print_table(("Votes", "Set", *FIGURES), accuracy_rows(sets))
        print_table(("Votes", "Set", "Alone", "With its model", "And content"), model_rows(sets))


if __name__ == "__main__":
    main()
