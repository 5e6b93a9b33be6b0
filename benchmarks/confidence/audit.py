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
from ls_misc.collect.ledger import Ledger, Polls
from ls_misc.decide.audit import Sample
from ls_misc.decide.pipeline import decide
from ls_misc.engine.audit import accuracy
from ls_misc.engine.auto import Auto
from ls_misc.engine.data import NO_GOLD, IntArray
from ls_misc.polls.columns import Column
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome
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


def scores(outcome: Outcome, truth: IntArray, tasks: IntArray) -> list[float]:
    """Calibration error, Brier score, and the wrong labels that are expected and that there are."""
    right = np.array(outcome.answers, int)[tasks] == truth[tasks]
    verdicts = Verdicts(outcome.confidence[tasks], right)
    expected = (1 - verdicts.confidence).sum()
    return [verdicts.calibration_error, verdicts.brier, expected, (~right).sum()]


def rows(dataset: Dataset, draws: int) -> Iterator[list[object]]:
    known = np.flatnonzero(dataset.truth != NO_GOLD)
    unaided = decide(polls_of(dataset, known[:0]), Fitter(Auto())).outcomes["label"]
    right = 1.0 * (np.array(unaided.answers, int) == dataset.truth)
    for size in SIZES:
        samples = [Sample.draw(seed, known, size) for seed in range(COVERAGE_DRAWS)]
        intervals = np.array([accuracy(right[sample.tasks])[1:] for sample in samples])
        covered = (intervals[:, 0] <= right[known].mean()) & (
            right[known].mean() <= intervals[:, 1]
        )
        found = []
        for sample in samples[:draws]:
            plain = decide(polls_of(dataset, np.array(sample.tasks)), Fitter(Auto()))
            both = plain, decide(plain.polls, Fitter(Auto()), sample)
            outcomes = unaided, *(decision.outcomes["label"] for decision in both)
            rest = np.setdiff1d(known, sample.tasks)
            found.append([scores(outcome, dataset.truth, rest) for outcome in outcomes])
        error, brier, expected, wrong = np.mean(found, axis=0).T
        yield [
            dataset.name,
            size,
            *(" / ".join(f"{value:.3f}" for value in figure) for figure in (error, brier)),
            " / ".join(f"{value:.0f}" for value in expected),
            f"{wrong[-1]:.0f}",
            f"{100 * covered.mean():.1f} %",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public vote sets")
    parser.add_argument("--draws", type=int, default=10, help="random samples of each size")
    args = parser.parse_args()
    sets = [*simulated(), *(load(args.data / name) for name in SETS)]
    print("Of three figures: no verdicts / the verdicts as plain ground truth / as an audit")
    header = ["Votes", "Audit", "Calibration error", "Brier score", "Expected wrong", "Wrong"]
    print_table([*header, "Covered"], [row for each in sets for row in rows(each, args.draws)])
