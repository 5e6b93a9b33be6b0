"""A project as we last saw it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from ls_misc.records.tasks import Prediction, Task, group_by_task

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

    def having_seen(self, stamps: Iterable[float], now: float) -> Clock:
        latest = max(stamps, default=0.0)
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
        Stands for the server, the project and the settings that decide what a pull keeps.
    read_in_full_at
        Our time when all tasks were last read.
    """

    source: str
    tasks: Mapping[int, Task]
    clock: Clock
    read_in_full_at: float

    @property
    def predictions(self) -> list[Prediction]:
        return [prediction for task in self.tasks.values() for prediction in task.predictions]

    def with_predictions(
        self, predictions: Iterable[Prediction], on: Collection[int] | None = None
    ) -> Snapshot:
        """The same, but with these as all our predictions ``on`` some tasks, or on all."""
        by_task = group_by_task(predictions)
        tasks = dict(self.tasks)
        for task in self.tasks if on is None else on:
            if (ours := tuple(by_task.get(task, ()))) != tasks[task].predictions:
                tasks[task] = tasks[task]._replace(predictions=ours)
        return replace(self, tasks=tasks)

    def with_overlaps(self, overlaps: Mapping[int, int]) -> Snapshot:
        changed = {key: self.tasks[key]._replace(overlap=n) for key, n in overlaps.items()}
        return replace(self, tasks={**self.tasks, **changed})

    def says_the_same_as(self, other: Snapshot) -> bool:
        """Whether only time stamps differ, as they do once our own writes have come back."""
        return (
            self.source == other.source
            and self.tasks.keys() == other.tasks.keys()
            and all(_same(task, other.tasks[key]) for key, task in self.tasks.items())
        )


def _same(first: Task, second: Task) -> bool:
    return first is second or first._replace(updated_at=second.updated_at) == second
