"""Which predictions are known to be right, so that a run plans only for the other tasks."""

from collections.abc import Mapping, Sequence, Set
from itertools import compress, repeat
from operator import is_not
from typing import Any

import numpy as np

from ls_misc.polls.poll import Answer, Item
from ls_misc.records.tasks import Prediction, Task, changed_positions
from ls_misc.studio.plan import Plan, is_far
from ls_misc.workflows.analyse import ProjectDecision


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
        self._answers: Mapping[str, Mapping[Item, Answer | None]] = {}
        self._gold: Set[tuple[str, Item]] = set()

    def in_question(self, analysis: ProjectDecision) -> set[int]:
        """The tasks that may need a write, some of which may be gone."""
        tasks = analysis.tasks
        self._open.update(tasks[at].id for at in changed_positions(self._tasks, tasks))
        self._open |= self._answered_otherwise(analysis) | self._scored_otherwise(analysis)
        self._tasks = tasks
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

    def _answered_otherwise(self, analysis: ProjectDecision) -> set[Any]:
        answers, gold = {}, set()
        for name, outcome in analysis.decision.outcomes.items():
            items, backed = outcome.poll.items, outcome.backed(analysis.job.min_votes).tolist()
            answers[name] = dict(compress(zip(items.names, outcome.answers, strict=True), backed))
            gold |= {(name, items.names[at]) for at in items.codes[outcome.poll.is_gold].tolist()}
        found = {item.task for _, item in gold ^ self._gold}
        for name in answers.keys() | self._answers.keys():
            new, old = answers.get(name, {}), self._answers.get(name, {})
            found |= {item.task for item, _ in new.items() ^ old.items()}
        self._answers, self._gold = answers, gold
        return found

    def _scored_otherwise(self, analysis: ProjectDecision) -> set[Any]:
        scores = analysis.decision.scores(analysis.job.min_votes)
        stored = np.fromiter(map(self._scores.get, scores, repeat(np.inf)), float, len(scores))
        exact = np.fromiter(scores.values(), float, len(scores))
        # A proposal's score is rounded, which may take it to either side.
        limit = analysis.max_confidence
        far = is_far(stored, exact - 1e-4, limit) | is_far(stored, exact + 1e-4, limit)
        return set(compress(scores, far.tolist()))
