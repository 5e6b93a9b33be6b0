"""Remember which predictions are up to date, so that a run plans only for the other tasks."""

from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import compress, repeat

import numpy as np

from ls_misc.collect.votes_needed import VotesNeeded
from ls_misc.engine.data import NO_GOLD
from ls_misc.polls.columns import positions
from ls_misc.polls.outcome import Outcome
from ls_misc.records.tasks import Prediction, Task, TaskId, changed_positions
from ls_misc.run import ProjectRun
from ls_misc.settings import DOUBTFUL
from ls_misc.studio.plan import Plan, is_far


class PlanCache:
    """The predictions that earlier plans left unchanged, for one labeling config and one job.

    Such a prediction stays up to date until its task, an answer or its score changes, or its task
    is withheld.
    """

    def __init__(self) -> None:
        self._predictions: dict[TaskId, Prediction] = {}
        self._scores: dict[TaskId, float | None] = {}
        # The tasks that may need a write. A task stays here until a plan leaves it unchanged.
        self._stale: set[TaskId] = set()
        # What the last run had.
        self._tasks: Sequence[Task] = ()
        self._outcomes: Mapping[str, Outcome] = {}
        self._needed = VotesNeeded()
        self._withheld: Set[TaskId] = frozenset()

    def stale_tasks(self, run: ProjectRun) -> set[int]:
        """Return the tasks that may need a write. Some of them may have been deleted."""
        self._stale.update(run.tasks[at].id for at in changed_positions(self._tasks, run.tasks))
        needed = run.decision.polls.votes_needed
        outcomes = {question.name: outcome for question, outcome in run.decision.written}
        self._stale |= self._with_new_answers(outcomes, needed) | self._with_new_scores(run)
        self._stale |= self._withheld ^ run.withheld
        self._stale |= self._needed.finished_with_one ^ needed.finished_with_one
        self._needed = needed
        self._tasks, self._outcomes, self._withheld = run.tasks, outcomes, run.withheld
        for task in self._stale:
            self._predictions.pop(task, None)
            self._scores.pop(task, None)
        return set(map(int, self._stale))

    def complete(self, plan: Plan) -> None:
        """Cache what the plan for the stale tasks leaves unchanged, and add the rest to it."""
        self._stale = {*plan.tasks_written, *(prediction.task for prediction in plan.deferred)}
        unchanged = [one for one in plan.unchanged if one.task not in self._stale]
        plan.unchanged += self._predictions.values()
        self._predictions.update((one.task, one) for one in unchanged)
        self._scores.update((one.task, one.score) for one in unchanged)

    def changed_by_others(self, stored: Mapping[int, Prediction]) -> set[int]:
        """Return the tasks whose cached prediction another run replaced during a push."""
        return {one.task for one in self._predictions.values() if stored.get(one.task) is not one}

    def _with_new_answers(self, new: Mapping[str, Outcome], needed: VotesNeeded) -> set[TaskId]:
        old = self._outcomes
        found: set[TaskId] = set()
        for name in old.keys() | new.keys():
            if name in old and name in new:
                found.update(_differing(old[name], new[name], needed))
            else:
                found.update((old.get(name) or new[name]).poll.tasks)
        return found

    def _with_new_scores(self, run: ProjectRun) -> set[TaskId]:
        scores = run.decision.scores()
        stored = np.fromiter(map(self._scores.get, scores, repeat(np.inf)), float, len(scores))
        exact = np.fromiter(scores.values(), float, len(scores))
        # A proposal's score is rounded, which may take it to either side.
        limit = run.max_confidence or DOUBTFUL
        far = is_far(stored, exact - 1e-4, limit) | is_far(stored, exact + 1e-4, limit)
        return set(compress(scores, far.tolist())).difference(run.withheld)


def _differing(old: Outcome, new: Outcome, needed: VotesNeeded) -> Iterator[TaskId]:
    """Yield the task of each item that is new or gone, or whose answer or vote count changed."""
    rows = positions(old.poll.items.names, new.poll.items.names)
    before = np.fromiter(old.answers, object, len(old.answers))[rows]
    differs = (rows < 0) | (before != np.fromiter(new.answers, object, len(rows)))
    differs |= needed.are_met(old)[rows] != needed.are_met(new)
    differs |= (old.poll.gold == NO_GOLD)[rows] != (new.poll.gold == NO_GOLD)
    gone = np.bincount(rows[rows >= 0], minlength=len(old.answers)) == 0
    for outcome, which in ((new, differs), (old, gone)):
        yield from map(outcome.poll.tasks.__getitem__, np.flatnonzero(which).tolist())
