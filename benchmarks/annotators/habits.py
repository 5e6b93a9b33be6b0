"""What discounting rubber-stamped, copied and rushed votes gains.

python -m benchmarks habits [--runs 20] [--seed 0] [--only-careful] [DATA_FOLDER]

Without a folder it runs simulated teams. With one, it runs the public vote sets.
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common.datasets import Dataset, load_all
from benchmarks.common.measure import print_table
from benchmarks.common.simulate import simulate
from benchmarks.common.simulate_prelabels import Person, simulate_team
from ls_misc.decide.pipeline import decide_by_people
from ls_misc.engine.data import NO_GOLD, IntArray
from ls_misc.polls.columns import Column
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Item, Poll
from ls_misc.questions.kinds.single_choice import SingleChoice
from ls_misc.settings import Method

CAREFUL, STAMPER, HALF = Person(), Person(stamp=1), Person(stamp=0.5)
QUICK, SLOPPY, FAIR = Person(seconds=1.5), Person(0.75), Person(0.8)
STRAYING = Person(stamp=0.95, guess=0.05)
TWO_STAMP = [CAREFUL, STAMPER, STAMPER]
UNTIMED: dict[str, Any] = {"timed": False}
# The people, the model's accuracy, and other settings of the simulation.
TEAMS: dict[str, tuple[list[Person], float | None, dict[str, Any]]] = {
    "Two of three stamp": (TWO_STAMP, 0.72, {}),
    "... 40 tasks": (TWO_STAMP, 0.72, {"n_tasks": 40}),
    "... no times": (TWO_STAMP, 0.72, UNTIMED),
    "... no times, 100 tasks": (TWO_STAMP, 0.72, {**UNTIMED, "n_tasks": 100}),
    "... two classes": (TWO_STAMP, 0.72, {"n_classes": 2}),
    "... ten classes": (TWO_STAMP, 0.72, {"n_classes": 10}),
    "... two votes a task": (TWO_STAMP, 0.72, {"overlap": 2}),
    "... model 90 %": (TWO_STAMP, 0.9, {}),
    "... nine times in ten, no times": ([CAREFUL, *[Person(stamp=0.9)] * 2], 0.72, UNTIMED),
    "... or else click at random, one time in twenty": ([CAREFUL, STRAYING, STRAYING], 0.72, {}),
    "... half the time": ([CAREFUL, HALF, HALF], 0.72, {}),
    "... half the time, no times": ([CAREFUL, HALF, HALF], 0.72, UNTIMED),
    "... hard tasks": (TWO_STAMP, 0.72, {"hard": 0.5}),
    "One of two stamps": ([CAREFUL, STAMPER], 0.72, {}),
    "One of three stamps": ([CAREFUL, CAREFUL, STAMPER], 0.72, {}),
    "... and one is 75 % right": ([CAREFUL, SLOPPY, STAMPER], 0.72, {}),
    "Four of six stamp": ([CAREFUL, *TWO_STAMP, STAMPER, STAMPER], 0.72, {"overlap": 3}),
    "All three stamp": ([STAMPER] * 3, 0.72, {}),
    "... half the time, no times ": ([HALF] * 3, 0.72, UNTIMED),
    "All three check": ([CAREFUL] * 3, 0.72, {}),
    "... quickly, model 97 %": ([QUICK] * 3, 0.97, {}),
    "... two quickly, one 75 % right, model 97 %": ([QUICK, QUICK, SLOPPY], 0.97, {}),
    "... one quickly, model 99 %": ([QUICK, CAREFUL, CAREFUL], 0.99, {"n_tasks": 100}),
    "... 85 % right, hard tasks": ([Person(0.85)] * 3, 0.8, {"hard": 0.6, "n_classes": 2}),
    "Two check, one 75 % right, model 97 %": ([CAREFUL, SLOPPY], 0.97, UNTIMED),
    "One of four copies": ([FAIR, FAIR, FAIR, Person(0.8, copy=1)], None, UNTIMED),
    "Two of five copy": ([SLOPPY, *[Person(0.9)] * 2, *[Person(copy=0.95)] * 2], None, UNTIMED),
    "One of three copies quickly": ([FAIR, Person(0.9), Person(copy=1)], None, {}),
    "One of three guesses half the time": ([FAIR, FAIR, Person(0.8, guess=0.5)], None, {}),
    "Six agree a lot": ([Person(0.99)] * 6, None, {"hard": 0.6}),
    "Two quick experts, three 75 % right": ([QUICK, QUICK, *[SLOPPY] * 3], None, {"hard": 0.6}),
}


def decided(poll: Poll, *, discount: bool) -> Outcome:
    question = SingleChoice.of_labels("label", map(str, poll.answers.names))
    fitter = Fitter(Method().build())
    return decide_by_people(question, poll, fitter) if discount else question.decide(poll, fitter)


def named(outcome: Outcome) -> set[int]:
    return {one.annotator for one in outcome.habits.annotators} if outcome.habits else set()


def accuracy(outcome: Outcome, truth: IntArray) -> float:
    truth = truth[np.array(outcome.poll.tasks)]
    return float(np.mean((np.array(outcome.answers, int) == truth)[truth != NO_GOLD]))


def teams(runs: int) -> Iterator[list[str]]:
    for title, (people, model, settings) in TEAMS.items():
        guilty = {at for at, one in enumerate(people) if one.stamp or one.copy or one.guess}
        # Without times, nothing tells who of two is the one who copies.
        innocent = set(range(any(one.copy for one in people), len(people))) - guilty
        figures, found, wronged = [], 0, 0
        for seed in range(runs):
            team = simulate_team(people, model, seed=seed, **settings)
            before, after = (decided(team.poll(), discount=on) for on in (False, True))
            right = accuracy(before, team.truth), accuracy(after, team.truth)
            figures.append([*right, after.confidence.mean()])
            found += len(named(after) & guilty)
            wronged += len(named(after) & innocent)
        shares = (f"{100 * mean:.1f}" for mean in np.mean(figures, axis=0))
        counts = f"{found} of {runs * len(guilty)}", f"{wronged} of {runs * len(innocent)}"
        yield [title.strip(), *shares, *counts]


def careful_teams(runs: int, first_seed: int) -> None:
    """Teams of every size, skill and pace, in which everybody does the work."""
    rng, n_people, wronged, changed = np.random.default_rng(first_seed), 0, Counter[str](), []
    for seed in range(first_seed, first_seed + runs):
        skills = 1 - 0.3 * rng.beta(1, 3, rng.integers(2, 7))
        team = simulate_team(
            [Person(skill, seconds=rng.choice([1.5, 5, 15])) for skill in skills],
            [None, 0.72, 0.9, 0.97][seed % 4],
            n_tasks=rng.choice([50, 200, 1000]),
            n_classes=rng.choice([2, 3, 6]),
            overlap=rng.integers(2, len(skills) + 1),
            timed=rng.random() < 0.7,
            hard=rng.choice([0, 0.3, 0.5]),
            seed=seed,
        )
        n_people, after = n_people + len(skills), decided(team.poll(), discount=True)
        if after.habits and after.habits.set_aside:
            wronged.update(one.habit for one in after.habits.annotators)
            before = decided(team.poll(), discount=False)
            changed.append(100 * (accuracy(after, team.truth) - accuracy(before, team.truth)))
    print(f"Of {n_people} careful people in {runs} teams, named: {dict(wronged)}")
    print(f"Points of accuracy gained where any were discounted: {np.round(sorted(changed), 1)}")


def poll_of(data: Dataset) -> Poll:
    votes = data.votes
    return Poll.build(
        Column(list(map(Item, range(votes.n_tasks))), votes.tasks),
        Column(range(votes.n_annotators), votes.annotators),
        Column(list(map(str, range(votes.n_classes))), votes.labels),
    )


def public(folder: Path) -> Iterator[list[str]]:
    sets = {data.name: (poll_of(data), data.truth) for data in load_all(folder)}
    crowd = simulate(200_000, 50, votes_per_task=5)
    team = simulate_team([CAREFUL, CAREFUL, *TWO_STAMP], 0.72, n_tasks=200_000)
    sets["A million simulated votes"] = poll_of(crowd), crowd.truth
    sets["... with pre-labels"] = team.poll(), team.truth
    for name, (poll, truth) in sets.items():
        errors, seconds = [], []
        for discount in (False, True):
            started = time.process_time()
            outcome = decided(poll, discount=discount)
            seconds.append(time.process_time() - started)
            errors.append(f"{100 * (1 - accuracy(outcome, truth)):.2f}")
        people = f"{len(named(outcome))} of {len(poll.annotators.names)}"
        yield [name, *errors, people, f"{seconds[1] / seconds[0]:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0, help="of the careful teams")
    parser.add_argument("--only-careful", action="store_true")
    arguments = parser.parse_args()
    if arguments.folder:
        header = ["Set", "Error, undiscounted", "Error", "Named", "CPU time, as a ratio"]
        print_table(header, public(arguments.folder))
    else:
        header = ["Team", "Right, undiscounted", "Right", "Confidence", "Found", "Wrongly named"]
        if not arguments.only_careful:
            print_table(header, teams(arguments.runs))
        careful_teams(25 * arguments.runs, arguments.seed)
