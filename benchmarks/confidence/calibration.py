"""How well confidence matches the share of right answers.

python -m benchmarks calibration [DATA_FOLDER]
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.common.datasets import Dataset, load_all
from benchmarks.common.measure import print_table
from benchmarks.common.scores import Verdicts
from benchmarks.common.simulate import REALISTIC, luck, simulate
from ls_misc.engine.auto import Auto
from ls_misc.engine.data import IntArray
from ls_misc.polls.columns import Column
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.poll import Item, Poll
from ls_misc.questions.base import Question
from ls_misc.questions.kinds.multiple_choice import MultipleChoice
from ls_misc.questions.kinds.rating import Rating
from ls_misc.questions.kinds.taxonomy import Taxonomy

TEAMS = (2, 3, 4, 5)
N_TASKS = 1000


def careful_team(
    size: int, rng: Generator, n_classes: int, n_tasks: int = N_TASKS, guessers: int = 0, **options
) -> Dataset:
    """People who are 85 to 95 % right, and some who guess. All vote on every task."""
    accuracy = [*rng.uniform(0.85, 0.95, size), *[1 / n_classes] * guessers]
    options |= {"votes_per_task": len(accuracy), "accuracy": accuracy, "seed": rng.integers(2**31)}
    return simulate(n_tasks, len(accuracy), n_classes, **options)


def judged(crowd: Dataset) -> Verdicts:
    return Verdicts.of(crowd, Auto().aggregate(crowd.votes))


def single_choice(size: int, rng: Generator, **options) -> Verdicts:
    return judged(careful_team(size, rng, **options))


def lone_votes(size: int, rng: Generator, **options) -> Verdicts:
    """The team shares a fifth of the tasks. Only the others, with one vote each, are scored."""
    crowd = careful_team(size, rng, **options)
    votes, shared = crowd.votes, N_TASKS // 5
    kept = votes.select((votes.tasks < shared) | (votes.tasks % size == votes.annotators))
    every = judged(Dataset(crowd.name, kept, crowd.truth))
    return Verdicts(every.confidence[shared:], every.right[shared:])


def decided(question: Question, answers: list, size: int) -> tuple[Sequence, np.ndarray]:
    """The question's answers and their confidence. ``answers`` go by task, then by annotator."""
    tasks, annotators = np.divmod(np.arange(len(answers)), size)
    items = Column.of([Item(task) for task in tasks.tolist()])
    poll = Poll.build(items, Column.of(annotators.tolist()), Column.of(answers))
    outcome = question.decide(poll, Fitter(Auto()))
    return outcome.answers, outcome.confidence


def rating(size: int, rng: Generator, **options) -> Verdicts:
    crowd = careful_team(size, rng, 5, ordered=True, **options)
    answers, confidence = decided(Rating(name="stars"), (crowd.votes.labels + 1).tolist(), size)
    return Verdicts(confidence, answers == crowd.truth + 1)


def taxonomy(size: int, rng: Generator, **options) -> Verdicts:
    """Four branches of three leaves. An answer that stops at the right branch is right."""

    def paths(leaves: IntArray) -> list[tuple[str, str]]:
        return [(f"branch {leaf // 3}", f"leaf {leaf}") for leaf in leaves]

    crowd = careful_team(size, rng, 12, **options)
    question = Taxonomy(name="kind", options=paths(np.arange(12)))
    answers, confidence = decided(question, [(path,) for path in paths(crowd.votes.labels)], size)
    pairs = zip(answers, paths(crowd.truth), strict=True)
    return Verdicts(confidence, np.array([true[: len(path)] == path for (path,), true in pairs]))


def multiple_choice(size: int, rng: Generator, n_options: int, difficulty: float) -> Verdicts:
    """Two options hold on the mean task. People miss 5 to 15 % of them, and add half as many."""
    options = np.array([f"option {number:02}" for number in range(n_options)])
    truth = rng.random((N_TASKS, 1, n_options)) < 2 / n_options
    slips = rng.uniform(0.05, 0.15, (size, 1)) * np.where(truth, 1, 1 / (n_options - 2))
    cells = np.broadcast_to(np.arange(truth.size).reshape(truth.shape), slips.shape)
    ticks = (truth ^ (luck(rng, cells, difficulty) < slips)).reshape(-1, n_options)
    question = MultipleChoice(name="tags", options=options.tolist())
    answers, confidence = decided(question, [tuple(options[row].tolist()) for row in ticks], size)
    pairs = zip(answers, truth[:, 0], strict=True)
    return Verdicts(confidence, np.array([found == tuple(options[true]) for found, true in pairs]))


def single_choices(guessers: int) -> list[Callable[..., Verdicts]]:
    return [
        partial(single_choice, n_classes=n_classes, n_tasks=n_tasks, guessers=guessers)
        for n_classes, n_tasks in product((2, 5, 25), (300, 3000))
    ]


PROJECTS: dict[str, list[Callable[..., Verdicts]]] = {
    "Single choice": single_choices(guessers=0),
    "Single choice, one guesser": single_choices(guessers=1),
    "One class in nine tasks of ten": [
        partial(single_choice, n_classes=2, class_shares=[0.9, 0.1])
    ],
    "Lone votes": [partial(lone_votes, n_classes=n_classes) for n_classes in (2, 5, 25)],
    "Rating": [rating],
    "Taxonomy": [taxonomy],
    "Multiple choice, 6 options": [partial(multiple_choice, n_options=6)],
    "Multiple choice, 30 options": [partial(multiple_choice, n_options=30)],
    "Multiple choice, 60 options": [partial(multiple_choice, n_options=60)],
}


def row(title: str, projects: list[Verdicts]) -> list[str]:
    scores = [(each.calibration_error, each.brier, each.found) for each in projects]
    calibration, brier, found = np.ma.masked_invalid(scores).mean(axis=0)
    errors = [(1 - each.confidence.mean(), 1 - each.right.mean()) for each in projects]
    per_thousand = [f"{1000 * share:.0f}" for share in np.mean(errors, axis=0)]
    return [title, f"{calibration:.3f}", f"{brier:.3f}", f"{100 * found:.0f} %", *per_thousand]


def rows(difficulty: float, seed: int) -> Iterator[list[str]]:
    rng = np.random.default_rng(seed)
    for title, kinds in PROJECTS.items():
        yield row(
            title, [kind(size, rng, difficulty=difficulty) for kind in kinds for size in TEAMS]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of public vote sets")
    parser.add_argument("--seed", type=int, default=0, help="for the simulations")
    args = parser.parse_args()
    header = ["Projects", "Calibration error", "Brier score", "Errors in the least certain tenth"]
    header += ["Errors expected in 1,000", "Real"]
    for title, difficulty in (("Tasks differ in difficulty", REALISTIC), ("Independent errors", 0)):
        print(title)
        print_table(header, rows(difficulty, args.seed))
    if args.data:
        print_table(header, [row("The public sets", list(map(judged, load_all(args.data))))])
