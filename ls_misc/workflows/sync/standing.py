"""Which predictions are known to be right, so that a run plans only for the other tasks."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, repeat
from operator import is_not
from typing import Any

import numpy as np

from ls_misc.engine.data import NO_GOLD
from ls_misc.polls.columns import positions
from ls_misc.polls.outcome import Outcome
from ls_misc.records.tasks import Prediction, Task, TaskId, changed_positions
from ls_misc.run import ProjectRun
from ls_misc.studio.plan import Plan, is_far


class Standing:
    """A prediction that a plan left alone stays right until its task, an answer or its score moves.

    It is good for one labeling config and one job.
    """

    def __init__(self) -> None:
        self._predictions: dict[int, Prediction] = {}
        self._scores: dict[Any, float | None] = {}
        # The tasks that no plan has left alone since they were last in question.
        self._open: set[Any] = set()
        self._tasks: Sequence[Task] = ()
        self._outcomes: Mapping[str, Outcome] = {}

    def in_question(self, analysis: ProjectRun) -> set[int]:
        """The tasks that may need a write, some of which may be gone."""
        tasks = analysis.tasks
        self._open.update(tasks[at].id for at in changed_positions(self._tasks, tasks))
        self._open |= self._answered_otherwise(analysis) | self._scored_otherwise(analysis)
        self._tasks, self._outcomes = tasks, analysis.decision.outcomes
        for task in self._open:
            self._predictions.pop(task, None)
            self._scores.pop(task, None)
        return set(self._open)

    def complete(self, plan: Plan) -> None:
        """Learn from the plan for the tasks in question, and make it one for the whole project."""
        self._open = plan.tasks_written | {prediction.task for prediction in plan.deferred}
        right = {p.task: p for p in plan.unchanged if p.task not in self._open}
        plan.unchanged += self._predictions.values()
        self._predictions |= right
        self._scores |= {task: prediction.score for task, prediction in right.items()}

    def disturbed(self, stored: Mapping[int, Prediction]) -> set[int]:
        """The tasks whose right prediction a push no longer found, as another run was at work."""
        found = map(stored.get, self._predictions)
        return set(compress(self._predictions, map(is_not, found, self._predictions.values())))

    def _answered_otherwise(self, analysis: ProjectRun) -> set[Any]:
        old, new = self._outcomes, analysis.decision.outcomes
        found: set[TaskId] = set()
        for name in old.keys() | new.keys():
            if name in old and name in new:
                found.update(_differing(old[name], new[name], analysis.min_votes))
            else:
                found.update((old.get(name) or new[name]).poll.tasks)
        return found

    def _scored_otherwise(self, analysis: ProjectRun) -> set[Any]:
        scores = analysis.decision.scores(analysis.min_votes)
        stored = np.fromiter(map(self._scores.get, scores, repeat(np.inf)), float, len(scores))
        exact = np.fromiter(scores.values(), float, len(scores))
        # A proposal's score is rounded, which may take it to either side.
        limit = analysis.max_confidence
        far = is_far(stored, exact - 1e-4, limit) | is_far(stored, exact + 1e-4, limit)
        return set(compress(scores, far.tolist()))


def _differing(old: Outcome, new: Outcome, min_votes: int) -> Iterator[TaskId]:
    """The task of each item that has come or gone, or has another answer or other backing."""
    rows = positions(old.poll.items.names, new.poll.items.names)
    before = np.fromiter(old.answers, object, len(old.answers))[rows]
    differs = (rows < 0) | (before != np.fromiter(new.answers, object, len(rows)))
    differs |= old.backed(min_votes)[rows] != new.backed(min_votes)
    differs |= (old.poll.gold == NO_GOLD)[rows] != (new.poll.gold == NO_GOLD)
    gone = np.bincount(rows[rows >= 0], minlength=len(old.answers)) == 0
    for outcome, which in ((new, differs), (old, gone)):
        yield from map(outcome.poll.tasks.__getitem__, np.flatnonzero(which).tolist())
