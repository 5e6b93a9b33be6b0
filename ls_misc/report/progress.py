"""How far along the work is, and how fast it goes. Both are counted in annotations."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import cached_property, reduce
from typing import Any

import numpy as np

from ls_misc.collect.polls import Polls
from ls_misc.engine.data import FloatArray, IntArray
from ls_misc.polls.columns import Column
from ls_misc.records.tasks import AnnotatorId, Task

DAY = 86_400
PACE_DAYS = 14
_FURTHEST_DAYS = 3650


@dataclass(frozen=True, kw_only=True)
class Progress:
    """A task is ``finished`` once as many people have annotated it as its overlap asks for.

    Files do not record the overlap, so there ``finished`` and ``remaining`` are ``None``.

    Attributes
    ----------
    annotations
        One for each person and task. Skips do not count.
    remaining
        The annotations that the unfinished tasks still need.
    coverage
        How many tasks have no annotator, one, two, and so on.
    per_day
        Annotations a day in the last ``PACE_DAYS``. ``None`` if dates span less than a day.
    last_active, finish
        The days of the latest annotation and, at that pace, of the last one that is needed.
    """

    tasks: int
    started: int
    finished: int | None
    annotations: int
    remaining: int | None
    coverage: list[int]
    per_day: float | None
    last_active: str | None
    finish: str | None


@dataclass(frozen=True, eq=False)
class Work:
    """Who annotated which task and when: one entry per annotation. An unknown time is NaN.

    ``tasks`` are indices below ``n_tasks``. ``overlaps`` has the number of annotations that each
    task needs, if that is known.
    """

    n_tasks: int
    tasks: IntArray
    annotators: Column[AnnotatorId | None]
    done_at: FloatArray
    seconds: FloatArray
    overlaps: IntArray | None = None

    @classmethod
    def in_project(cls, tasks: Iterable[Task], polls: Polls, *, skips_finish: bool = False) -> Work:
        """Count as Label Studio does, which includes the annotations that cast no vote."""
        copies = {task for rest in polls.duplicates.values() for task in rest}
        own = [task for task in tasks if task.id not in copies]
        done = [{a.annotator: a for a in task.annotations if not a.cancelled} for task in own]
        found = [one for by_person in done for one in by_person.values()]
        team = len({one.annotator for one in found}) or 1
        overlaps = np.array([team if task.is_honeypot else task.overlap for task in own], np.int64)
        for at, task in enumerate(own if skips_finish else ()):
            overlaps[at] -= len({a.annotator for a in task.annotations} - done[at].keys())
        return cls(
            len(own),
            np.repeat(np.arange(len(own)), list(map(len, done))),
            Column.of([one.annotator for one in found]),
            np.array([one.created_at or None for one in found], float),
            np.array([one.lead_time for one in found], float),
            overlaps,
        )

    @classmethod
    def from_polls(cls, polls: Polls) -> Work:
        """Infer the annotations from the votes, for files, which record nothing else."""
        found = [poll.without_gold() for poll in polls.by_question.values()]
        found += polls.superseded.values()
        tasks = _joined([Column(poll.tasks, poll.items.codes) for poll in found])
        people = _joined([poll.annotators for poll in found])
        rows = np.unique(tasks.codes * len(people.names) + people.codes, return_index=True)[1]
        done_at = np.concatenate([[], *(poll.cast_at for poll in found)])[rows]
        seconds = np.concatenate([[], *(poll.lead_time for poll in found)])[rows]
        return cls(polls.ledger.tasks, tasks.codes[rows], people.take(rows), done_at, seconds)

    @cached_property
    def dated(self) -> IntArray:
        """The indices of the entries with a date, and at most one per person and second.

        An import gives many annotations the same second, which would pass for a fast pace.
        """
        dated = np.flatnonzero(np.isfinite(self.done_at))
        seconds = self.done_at[dated].astype(np.int64)
        moments = seconds * len(self.annotators.names) + self.annotators.codes[dated]
        return dated[np.unique(moments, return_index=True)[1]]

    def progress(self, now: float) -> Progress:
        counts, times = np.bincount(self.tasks, minlength=self.n_tasks), self.done_at[self.dated]
        last = float(times.max()) if len(times) else None
        lacking = None if self.overlaps is None else np.maximum(self.overlaps - counts, 0)
        remaining = None if lacking is None else int(lacking.sum())
        per_day = None
        if last:
            # The idle days since the last annotation lower the pace only while work remains.
            per_day = _pace(times, end=max(now, last) if remaining else last)
        days = remaining / per_day if remaining and per_day else math.inf
        return Progress(
            tasks=self.n_tasks,
            started=int(np.count_nonzero(counts)),
            finished=None if lacking is None else int((lacking == 0).sum()),
            annotations=len(self.tasks),
            remaining=remaining,
            coverage=np.bincount(counts).tolist(),
            per_day=per_day,
            last_active=day_of(last) if last else None,
            finish=day_of(now + days * DAY) if days < _FURTHEST_DAYS else None,
        )


def _joined(columns: list[Column[Any]]) -> Column[Any]:
    return reduce(Column.followed_by, columns, Column.of([]))


def _pace(times: FloatArray, end: float) -> float | None:
    """Return the annotations per day in the ``PACE_DAYS`` before ``end``."""
    if np.ptp(times) < DAY:
        return None
    start = max(float(times.min()), end - PACE_DAYS * DAY)
    return round(int((times > start).sum()) * DAY / (end - start), 2)


def day_of(time: float) -> str:
    return datetime.fromtimestamp(time, timezone.utc).date().isoformat()
