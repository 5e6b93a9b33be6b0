"""A project as we last saw it."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from ls_misc.records.tasks import Prediction, Task, group_by_task
from ls_misc.state.task_map import TaskMap

# The server stamps a change first and commits it later, so changes land out of order.
COMMIT_SECONDS = 30.0


class Clock(NamedTuple):
    """Tells how far back, on the server's clock, a pull must look. The two clocks may differ.

    Attributes
    ----------
    server_time, seen_at
        The latest time stamp that the server has shown us, and our time when it did.
    pulled_at
        Our time when the last pull began.
    """

    server_time: float
    seen_at: float
    pulled_at: float

    def having_seen(self, latest: float, now: float) -> Clock:
        return Clock(latest, now, self.pulled_at) if latest > self.server_time else self

    @property
    def complete_until(self) -> float:
        """Every change stamped up to this time had landed when the last pull began."""
        landed_by = self.pulled_at - COMMIT_SECONDS
        # Our own time is an upper bound only so that a stamp from the future hides nothing.
        return min(self.server_time - max(self.seen_at - landed_by, 0.0), landed_by)


@dataclass(frozen=True)
class Snapshot:
    """A project's tasks, by id, with our predictions on them.

    Attributes
    ----------
    source
        A hash of the server, the project and the settings that decide what a pull keeps.
    read_in_full_at
        Our time when all tasks were last read.
    """

    source: str
    tasks: TaskMap
    clock: Clock
    read_in_full_at: float

    def predictions_on(self, tasks: Iterable[int]) -> list[Prediction]:
        return [prediction for task in tasks for prediction in self.tasks[task].predictions]

    def with_predictions(
        self, predictions: Iterable[Prediction], on: Collection[int] | None = None
    ) -> Snapshot:
        """Return a copy with these as all our predictions ``on`` some tasks, or on every task."""
        by_task, changed = group_by_task(predictions), []
        for key in self.tasks if on is None else on:
            if (ours := tuple(by_task.get(key, ()))) != self.tasks[key].predictions:
                changed.append(self.tasks[key]._replace(predictions=ours))
        return replace(self, tasks=self.tasks.changed(changed))

    def following(self, old: Snapshot) -> Snapshot:
        """Return a copy in which edited annotations also hold their result in ``old``.

        The server does not keep what an annotation said before another user edited it.
        """
        pairs = ((new, was) for _, new, was in self.tasks.differences(old.tasks) if new and was)
        noted = [
            _with_former_results(new, was)
            for new, was in pairs
            if any(a.editor for a in new.annotations)
        ]
        return replace(self, tasks=self.tasks.changed(noted)) if noted else self

    def with_overlaps(self, overlaps: Mapping[int, int]) -> Snapshot:
        """Return a copy in which these tasks, as far as it has them, have these overlaps."""
        changed = (
            task._replace(overlap=overlap)
            for key, overlap in overlaps.items()
            if (task := self.tasks.get(key)) and task.overlap != overlap
        )
        return replace(self, tasks=self.tasks.changed(changed))

    def seen_at(self, now: float) -> Snapshot:
        """Return a copy whose clock has seen every time stamp in the snapshot by ``now``."""
        latest, _ = next(self.tasks.newest_first(), (0.0, 0))
        _, predicted = self.tasks.prediction_count()
        return replace(self, clock=self.clock.having_seen(max(latest, predicted), now))

    def changed_since(self, old: Snapshot) -> set[int]:
        """The tasks that differ by more than their time stamp, which our own writes move too."""
        return {
            key
            for key, new, was in self.tasks.differences(old.tasks)
            if not (new and was and new._replace(updated_at=was.updated_at) == was)
        }


def _with_former_results(task: Task, old: Task) -> Task:
    before, annotations = {one.id: one for one in old.annotations}, list(task.annotations)
    for at, one in enumerate(annotations):
        if one.editor and (was := before.get(one.id)):
            former = was.former if was.editor == one.editor else json.dumps(was.result)
            annotations[at] = one._replace(former=former)
    return task._replace(annotations=tuple(annotations))
