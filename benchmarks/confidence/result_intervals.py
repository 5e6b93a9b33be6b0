"""How often the intervals of `report --by` hold the simulated truth.

python -m benchmarks result-intervals

The truth is what would be found with no end of tasks, and annotators who never err. "Plain" is the
textbook interval of a share, which takes every consensus to be right.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy import special

from ls_misc.collect.ledger import Ledger
from ls_misc.collect.polls import Polls
from ls_misc.decide.pipeline import decide
from ls_misc.engine.data import IntArray
from ls_misc.engine.quality.intervals import share
from ls_misc.polls.columns import Column
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.poll import Answer, Item, Poll
from ls_misc.quality.figures import Estimate
from ls_misc.quality.names import Names
from ls_misc.questions.base import Question
from ls_misc.questions.kinds.pairwise import Pairwise
from ls_misc.questions.kinds.rating import Rating
from ls_misc.questions.kinds.single_choice import SingleChoice
from ls_misc.report.figures import Result
from ls_misc.report.grouping import Grouping
from ls_misc.report.results import results_by
from ls_misc.settings import Method

TEAM_SIZE = 4
SHARES = np.array([0.95, 0.8, 0.5, 0.1])
# Stars are one more than a binomial draw of four.
STAR_CHANCES = np.array([0.9, 0.7, 0.5, 0.25])
STRENGTHS, LEFT_ADVANTAGE = np.array([1.2, 0.4, 0.0, -0.5, -1.1]), 0.3

# A kind of figure, its interval, and the truth.
Check = tuple[str, Estimate | None, float]


@dataclass(frozen=True)
class Study:
    n_tasks: int
    overlap: int
    accuracy: float
    method: str
    rng: np.random.Generator

    def checks(self) -> Iterator[Check]:
        yield from self._shares()
        yield from self._means()
        yield from self._contest()

    def _shares(self) -> Iterator[Check]:
        groups = np.arange(self.n_tasks) % len(SHARES)
        truth = (self.rng.random(self.n_tasks) > SHARES[groups]).astype(np.int64)
        question = SingleChoice(name="q", options=["yes", "no"])
        for group in self._result(question, ["yes", "no"], truth, groups).groups.rows:
            found, true = group.shares[0], SHARES[int(group.values[0])]
            assert found
            plain = share(np.array([found.value * group.tasks]), np.array([group.tasks]))
            yield "share", found, true
            yield "plain share", Estimate(found.value, plain.low[0], plain.high[0]), true

    def _means(self) -> Iterator[Check]:
        groups = np.arange(self.n_tasks) % len(STAR_CHANCES)
        truth = self.rng.binomial(4, STAR_CHANCES[groups])
        for group in self._result(Rating(name="q"), range(1, 6), truth, groups).groups.rows:
            yield "mean", group.mean, 1 + 4 * STAR_CHANCES[int(group.values[0])]

    def _contest(self) -> Iterator[Check]:
        size = len(STRENGTHS)
        left = self.rng.integers(size, size=self.n_tasks)
        right = (left + self.rng.integers(1, size, self.n_tasks)) % size
        odds = special.expit(STRENGTHS[:, None] - STRENGTHS + LEFT_ADVANTAGE)
        truth = (self.rng.random(self.n_tasks) > odds[left, right]).astype(np.int64)
        ranking = self._result(Pairwise(name="q"), ["left", "right"], truth, left, right).ranking
        assert ranking
        win_rates = ((odds + 1 - odds.T).sum(axis=1) - 1) / (2 * (size - 1))
        for one in ranking.contestants:
            code = int(one.name)
            yield "win rate", one.win_rate, win_rates[code]
            yield "rating", one.rating, 1000 + 400 * STRENGTHS[code] / np.log(10)
            yield "rank", Estimate(one.best_rank, one.best_rank, one.worst_rank), code + 1
        yield "side", ranking.left_wins_between_equals, special.expit(LEFT_ADVANTAGE)

    def _result(
        self, question: Question, answers: Sequence[Answer], truth: IntArray, *fields: IntArray
    ) -> Result:
        """A wrong vote is one step off."""
        tasks = np.repeat(np.arange(self.n_tasks), self.overlap)
        annotators = self.rng.random((self.n_tasks, TEAM_SIZE)).argsort()[:, : self.overlap].ravel()
        steps = self.rng.choice([-1, 1], len(tasks)) * (self.rng.random(len(tasks)) > self.accuracy)
        labels = truth[tasks] + steps
        labels = np.where((labels < 0) | (labels >= len(answers)), truth[tasks] - steps, labels)
        items = Column([Item(task) for task in range(self.n_tasks)], tasks)
        poll = Poll.build(items, Column(range(TEAM_SIZE), annotators), Column(answers, labels))
        fitter = Fitter(Method(self.method).build())
        decision = decide(Polls([question], {"q": poll}, Ledger()), fitter)
        values = {task: tuple(str(field[task]) for field in fields) for task in range(self.n_tasks)}
        return results_by(Grouping(["a", "b"][: len(fields)], values), decision, Names())[0]


def coverage(study: Study, repeats: int) -> tuple[dict[str, float], dict[str, float]]:
    """For each kind of figure, how often its intervals hold the truth, and their median width."""
    held, widths = defaultdict(list), defaultdict(list)
    for _ in range(repeats):
        for kind, found, truth in study.checks():
            assert found
            low = -np.inf if found.low is None else found.low
            high = np.inf if found.high is None else found.high
            held[kind].append(low <= truth <= high)
            widths[kind].append(high - low)
    return (
        {kind: float(np.mean(values)) for kind, values in held.items()},
        {kind: float(np.median(values)) for kind, values in widths.items()},
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--method", default="auto")
    parser.add_argument("--repeats", type=int, default=40)
    arguments = parser.parse_args()
    held, widths = {}, {}
    for (overlap, accuracy), n_tasks in product([(3, 0.9), (2, 0.9), (3, 0.75)], (60, 2000)):
        study = Study(n_tasks, overlap, accuracy, arguments.method, np.random.default_rng(0))
        name = f"{n_tasks} tasks, {overlap} votes, {accuracy:.0%} right"
        held[name], widths[name] = coverage(study, arguments.repeats)
    print("Held the truth, %", (100 * pd.DataFrame(held).T).round().to_string(), sep="\n")
    print("Median width", pd.DataFrame(widths).T.round(2).to_string(), sep="\n")
