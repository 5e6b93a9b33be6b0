"""What the tasks of a poll hold: a text or an embedding each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np

from ls_misc.engine.content.features import Value
from ls_misc.engine.data import IntArray
from ls_misc.records.tasks import TaskId

NO_CONTENT = -1


@dataclass(frozen=True, eq=False)
class Content:
    """The content that a question is about. A task without any is in neither mapping.

    Attributes
    ----------
    fields
        The fields of the tasks' data, or the column, that it comes from.
    values
        All texts, or all embeddings of one length. For a question on spans, each is the text that
        their offsets count in.
    keys
        A hash of each value, which is equal for texts that differ only in case and white space.
    is_all
        Whether tasks with the same value are the same task to annotators. Not so beside an image.
    may_correct
        Whether the consensus may be an answer that nobody gave on the task.
    """

    fields: Sequence[str]
    values: Mapping[TaskId, Value]
    keys: Mapping[TaskId, int]
    is_all: bool = True
    may_correct: bool = False

    def on(self, tasks: Set[TaskId]) -> Content:
        """The content of only these tasks."""
        keys = {task: key for task, key in self.keys.items() if task in tasks}
        return replace(self, keys=keys, values={task: self.values[task] for task in keys})

    def keys_of(self, tasks: Sequence[TaskId]) -> IntArray:
        """Each task's key, or ``NO_CONTENT``."""
        return np.fromiter(map(self.keys.get, tasks, repeat(NO_CONTENT)), np.int64, len(tasks))
