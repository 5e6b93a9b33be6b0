"""How an audit corrects confidence, and whether its interval holds.

python -m benchmarks audit DATA_FOLDER

The true labels of a random sample play the reviewer's verdicts, and only the rest is scored.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common.datasets import Dataset, load
from benchmarks.common.measure import print_table
from benchmarks.common.scores import Verdicts
from benchmarks.common.simulate import simulate
from ls_misc.collect.ledger import Ledger
from ls_misc.collect.polls import Polls
from ls_misc.decide.accuracy import ExpectedWrong
from ls_misc.decide.audit import Sample
from ls_misc.decide.decision import Decision
from ls_misc.decide.pipeline import decide
from ls_misc.engine.audit import accuracy
from ls_misc.engine.auto import Auto
from ls_misc.engine.data import NO_GOLD, IntArray
from ls_misc.polls.columns import Column
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.poll import Item, Poll
from ls_misc.questions.kinds.single_choice import SingleChoice

SETS = ("bm", "bm-team", "face-team", "music", "dog-team", "rte", "polarity-team", "web-team")
SIZES = (20, 100)
COVERAGE_DRAWS = 1000


def simulated() -> Iterator[Dataset]:
    """A careful team of three, who are all misled in the same way on a share of the tasks."""
    for share in (0.0, 0.05, 0.15):
        team = simulate(2000, 3, 4, accuracy=(0.85, 0.9, 0.95))
        misled = np.random.default_rng(1).random(len(team.truth)) < share
        yield Dataset(f"Simulated, {share:.0%} shared", team.votes, (team.truth + misled) % 4)


def polls_of(dataset: Dataset, reviewed: IntArray) -> Polls:
    votes = dataset.votes
    tasks = np.r_[votes.tasks, reviewed]
    annotators = np.r_[votes.annotators, np.full(len(reviewed), votes.n_annotators)]
    labels = np.r_[votes.labels, dataset.truth[reviewed]]
    classes = list(map(str, range(votes.n_classes)))
    poll = Poll.build(
        Column(list(map(Item, range(votes.n_tasks))), tasks),
        Column(range(votes.n_annotators + 1), annotators),
        Column(classes, labels),
        is_ground_truth=annotators == votes.n_annotators,
    )
    return Polls([SingleChoice(name="label", options=classes)], {"label": poll}, Ledger())


def scores(decision: Decision, truth: IntArray, tasks: IntArray) -> list[float]:
    """Calibration error, the expected wrong labels, their range, if it holds, and the real ones."""
    outcome = decision.outcomes["label"]
    right = np.array(outcome.answers, int)[tasks] == truth[tasks]
    among = {"label": np.isin(np.arange(len(truth)), tasks)}
    expected, low, high = ExpectedWrong.of(decision, decision.method, among).wrong_labels
    error, wrong = Verdicts(outcome.confidence[tasks], right).calibration_error, (~right).sum()
    return [error, expected, low, high, round(low) <= wrong <= round(high), wrong]


def rows(dataset: Dataset, draws: int) -> Iterator[list[object]]:
    known = np.flatnonzero(dataset.truth != NO_GOLD)
    unaided = decide(polls_of(dataset, known[:0]), Fitter(Auto()))
    right = 1.0 * (np.array(unaided.outcomes["label"].answers, int) == dataset.truth)
    for size in SIZES:
        samples = [Sample.draw(seed, known, size) for seed in range(COVERAGE_DRAWS)]
        intervals = np.array([accuracy(right[sample.tasks])[1:] for sample in samples])
        covered = (intervals[:, 0] <= right[known].mean()) & (
            right[known].mean() <= intervals[:, 1]
        )
        found = []
        for sample in samples[:draws]:
            audited = decide(polls_of(dataset, np.array(sample.tasks)), Fitter(Auto()), sample)
            rest = np.setdiff1d(known, sample.tasks)
            found.append([scores(decision, dataset.truth, rest) for decision in (unaided, audited)])
        error, expected, low, high, holds, wrong = np.mean(found, axis=0).T
        yield [
            dataset.name,
            size,
            " / ".join(f"{value:.3f}" for value in error),
            " / ".join(map("{:.0f} ({:.0f} to {:.0f})".format, expected, low, high)),
            f"{wrong[-1]:.0f}",
            " / ".join(f"{100 * value:.0f} %" for value in holds),
            f"{100 * covered.mean():.1f} %",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public vote sets")
    parser.add_argument("--draws", type=int, default=10, help="random samples of each size")
    args = parser.parse_args()
    sets = [*simulated(), *(load(args.data / name) for name in SETS)]
    print("Of two figures: without the audit / with it")
    header = ["Votes", "Audit", "Calibration error", "Expected wrong", "Wrong", "Range holds"]
    print_table([*header, "Covered"], [row for each in sets for row in rows(each, args.draws)])
