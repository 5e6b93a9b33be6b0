"""How soon a guesser is named, and how often a steady person is.

python -m benchmarks guessing [DATA_FOLDER]

The detector is asked after every vote. The delay counts the guesser's votes that a colleague has
also given. The public sets have no times, so their tasks are replayed in a seeded random order.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.common.datasets import load_all
from ls_misc.engine.fusion.comparison import Comparison, pairs_within
from ls_misc.engine.quality.guessing import GuessingSpell, find_guessing
from ls_misc.engine.quality.references import TimedVotes

AIM, FOLLOWED = 40, 100


@dataclass(frozen=True)
class Team:
    """Simulated people, of whom the first may guess. ``lead`` is how many tasks ahead they work."""

    size: int = 3
    overlap: int = 3
    shares: tuple[float, ...] = (0.25,) * 4
    accuracy: float = 0.87
    record: int = 200
    guess: str = "evenly"
    lead: int = 0
    hard: float | None = None

    def votes(self, rng: np.random.Generator, more: int, *, guessing: bool) -> np.ndarray:
        """Rows of task, annotator, answer and whether it is past the record, as they were cast."""
        start, k = self.record * self.size // self.overlap, len(self.shares)
        n = start + more * self.size // self.overlap
        tasks = np.repeat(np.arange(n), self.overlap)
        who = rng.random((n, self.size)).argsort(axis=1)[:, : self.overlap].ravel()
        truth, late = rng.choice(k, n, p=self.shares)[tasks], tasks >= start
        right = rng.random(len(who)) < np.where(late, self.hard or self.accuracy, self.accuracy)
        answers = np.where(right, truth, (truth + rng.integers(1, k, len(who))) % k)
        if guessing:
            odds = {"evenly": None, "as the classes": self.shares, "one answer": np.eye(k)[0]}
            answers = np.where(
                late & (who == 0), rng.choice(k, len(who), p=odds[self.guess]), answers
            )
        order = np.argsort(tasks - self.lead * (who == 0), kind="stable")
        return np.column_stack([tasks, who, answers, late])[order]


def ask(votes: np.ndarray) -> list[GuessingSpell]:
    order = np.argsort(votes[:, 0], kind="stable")
    tasks, who, answers = votes[order, :3].T

    def distance(left, right):
        return (answers[left] != answers[right]).astype(float)

    pairs = pairs_within(tasks)
    timed = TimedVotes(who, tasks, answers, np.zeros(len(who), bool), order.astype(float))
    return find_guessing(timed, Comparison(tasks, *pairs, distance(*pairs)), distance)


def watch(
    votes: np.ndarray, start: int, step: int
) -> Iterator[tuple[np.ndarray, list[GuessingSpell]]]:
    for end in range(start + 1, len(votes) + 1, step):
        yield votes[:end], ask(votes[:end])


def delay(votes: np.ndarray, guesser: int, step: int) -> tuple[float, bool, bool]:
    """Votes until the guesser is raised, whether alone, and whether another was blamed first."""
    wronged = False
    for seen, found in watch(votes, int(votes[:, 3].argmax()), step):
        wronged |= any(spell.annotator != guesser and not spell.disagrees_with for spell in found)
        for spell in found:
            if spell.annotator == guesser:
                shared = np.bincount(seen[:, 0])[seen[:, 0]] > 1
                guesses = (seen[:, 1] == guesser) & (seen[:, 3] == 1) & shared
                return int(guesses.sum()), not spell.disagrees_with, wronged
    return np.inf, False, wronged


def show_delays(name: str, results: list[tuple[float, bool, bool]]) -> None:
    delays, alone, wronged = np.array(results).T
    print(
        f"{name:44} median {np.quantile(delays, 0.5, method='lower'):4.0f}   within {AIM} "
        f"{np.mean(delays <= AIM):4.0%}   within {FOLLOWED} {np.mean(delays <= FOLLOWED):4.0%}   "
        f"alone {alone.mean():4.0%}   another blamed {wronged.sum():.0f} of {len(delays)}",
        flush=True,
    )


def show_alarms(name: str, runs: list[np.ndarray], step: int, *, late: bool = False) -> None:
    blamed = pairs = 0
    for votes in runs:
        start = int(votes[:, 3].argmax()) if late else 0
        raised = [spell for _, found in watch(votes, start, step) for spell in found]
        blamed += len({spell.annotator for spell in raised if not spell.disagrees_with})
        pairs += any(spell.disagrees_with for spell in raised)
    watched = sum(votes[:, 3].sum() if late else len(votes) for votes in runs)
    print(
        f"{name:44} {blamed} named and {pairs} pairs raised in {len(runs)} runs, {watched:,} votes",
        flush=True,
    )


TWO, SKEWED = Team(shares=(0.5, 0.5)), Team(shares=(0.8, 0.2), accuracy=0.93)
TEAMS = {
    "4 classes, 3 people": Team(),
    "4 classes, 6 people, 2 a task": Team(6, 2),
    "4 classes, 3 people, 2 a task": Team(3, 2),
    "4 classes, 2 people": Team(2, 2),
    "4 classes, 70% right": Team(accuracy=0.7),
    "3 classes, 5 people, 3 a task": Team(5, 3, (1 / 3,) * 3),
    "2 classes, 3 people": TWO,
    "2 classes, 95% right": replace(TWO, accuracy=0.95),
    "2 classes, 5 people": replace(TWO, size=5, overlap=5),
    "2 classes, 4 people, 2 a task": replace(TWO, size=4, overlap=2),
    "80:20, 93% right": SKEWED,
}
GUESSERS = TEAMS | {
    "4 classes, a record of 30": Team(record=30),
    "4 classes, a record of 2,000": Team(record=2000),
    "4 classes, 50 tasks ahead": Team(lead=50),
    "4 classes, 50 tasks behind": Team(lead=-50),
    "4 classes, 2 people, one answer": Team(2, 2, guess="one answer"),
    "10 classes": Team(shares=(0.1,) * 10),
    "80:20, the common answer": replace(SKEWED, guess="one answer"),
    "80:20, guessing 80:20": replace(SKEWED, guess="as the classes"),
}
HARDER = {
    "4 classes, to 60%": Team(hard=0.6),
    "4 classes, to 35%": Team(hard=0.35),
    "4 classes, to 50%, one 50 tasks behind": Team(hard=0.5, lead=-50),
    "4 classes, to 50%, 4 people, 2 a task": Team(4, 2, hard=0.5),
    "4 classes, to 60%, 2 people": Team(2, 2, hard=0.6),
    "2 classes, to 65%": replace(TWO, hard=0.65),
    "80:20, to 70%": replace(SKEWED, hard=0.7),
}


def public(folder: Path, runs: int, step: int) -> None:
    for dataset in load_all(folder):
        if not dataset.is_team:
            continue
        rng, votes = np.random.default_rng(0), dataset.votes
        guesser, replays = int(votes.per_annotator.argmax()), []
        for _ in range(runs):
            tasks = rng.permutation(votes.n_tasks)[votes.tasks]
            rows = np.column_stack([tasks, votes.annotators, votes.labels, 0 * tasks])
            replays.append(rows[np.argsort(tasks, kind="stable")][:4000])
        show_alarms(dataset.name, replays[:1], step)
        results = []
        for rows in replays:
            own = np.flatnonzero(rows[:, 1] == guesser)
            guesses = own[min(len(own) // 2, 200) :][:FOLLOWED]
            rows[guesses, 2:] = np.c_[
                rng.integers(votes.n_classes, size=len(guesses)), 0 * guesses + 1
            ]
            results.append(delay(rows[: guesses[-1] + votes.n_annotators], guesser, step))
        show_delays(f"  the busiest guesses, {votes.n_classes} classes", results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--step", type=int, default=1, help="votes between looks, for a quick run")
    args, rng = parser.parse_args(), np.random.default_rng(0)
    print("One turns to guessing")
    for name, team in GUESSERS.items():
        runs = (team.votes(rng, FOLLOWED, guessing=True) for _ in range(args.runs))
        show_delays(name, [delay(votes, 0, args.step) for votes in runs])
    print("Steady, for 500 votes each")
    for name, team in TEAMS.items():
        runs = [team.votes(rng, 300, guessing=False) for _ in range(args.runs // 5)]
        show_alarms(name, runs, args.step)
    print("Harder for everybody, for 100 votes each")
    for name, team in HARDER.items():
        runs = [team.votes(rng, 100, guessing=False) for _ in range(args.runs // 2)]
        show_alarms(name, runs, args.step, late=True)
    if args.data:
        public(args.data, args.runs // 5, args.step)
