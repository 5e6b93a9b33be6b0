"""How many votes an answer needs for a prediction, a row in a data set, and a place in review.

``--min-votes`` sets one number for every task. Without it an answer needs two votes, unless its
task is finished and has only one, since no second vote will come. A finished task that has several
votes still needs two on each question, because a question that the others left empty is optional.
"""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass

from ls_misc.engine.data import BoolArray
from ls_misc.polls.outcome import Outcome
from ls_misc.records.tasks import TaskId

DEFAULT_MIN_VOTES = 2


@dataclass(frozen=True)
class VotesNeeded:
    """The votes that each task needs.

    Attributes
    ----------
    min_votes
        What the user asked for, or ``None`` for the default.
    finished_with_one
        The tasks on which a lone vote is enough: by default, or as it supersedes enough others.
    """

    min_votes: int | None = None
    finished_with_one: Set[TaskId] = frozenset()

    @property
    def usual(self) -> int:
        """The votes that any task needs but those ``finished_with_one``."""
        return self.min_votes or DEFAULT_MIN_VOTES

    def on(self, task: TaskId) -> int:
        return 1 if task in self.finished_with_one else self.usual

    def are_met(self, outcome: Outcome) -> BoolArray:
        """Which answers are shown, and have these votes or ground truth behind them."""
        met = outcome.backed(self.usual)
        if self.finished_with_one:
            met |= outcome.visible & outcome.poll.on_tasks(self.finished_with_one)
        return met
