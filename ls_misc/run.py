"""A decision together with what it is about. Files, reports and predictions are made from it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING

from ls_misc.decide.decision import Decision
from ls_misc.errors import InputError
from ls_misc.records import Json
from ls_misc.records.tasks import AnnotatorId, Task, TaskId

if TYPE_CHECKING:
    from ls_misc.studio.client import Project

ProjectIds = Mapping[TaskId, Sequence[TaskId]]


def same_ids(tasks: Collection[TaskId]) -> ProjectIds:
    return {task: [task] for task in tasks}


def _no_server(address: str) -> bytes:
    raise InputError("there is no server to fetch it from")


@dataclass(frozen=True, kw_only=True)
class Run:
    """A decision with its tasks, names and config, from ``analyse_files`` or ``analyse_project``.

    Attributes
    ----------
    label_config
        The XML of the labeling config, if there is one.
    names
        What to call annotators. Anybody else goes by their id.
    max_confidence
        The limit of the project's review tab, if it has one.
    task_data
        Yields each task's id and data. Files are read again for it, since the data may be large.
    download
        Returns the file at an address in a task, or raises ``InputError`` with the reason why not.
    task_url
        The address at which a task opens, with ``{}`` for its id.
    project_ids
        Given some tasks, returns their ids in the project that predictions are written for.
    withheld
        The tasks that get no answer of ours in the project, because annotators would see it.
    """

    decision: Decision
    title: str = "Votes"
    label_config: str = ""
    names: Mapping[AnnotatorId, str] = field(default_factory=dict)
    max_confidence: float | None = None
    task_data: Callable[[], Iterable[tuple[TaskId, Json]]] = tuple
    download: Callable[[str], bytes] = _no_server
    task_url: str | None = None
    project_ids: Callable[[Collection[TaskId]], ProjectIds] = same_ids
    withheld: Set[TaskId] = frozenset()

    def url_of(self, task: TaskId) -> str | None:
        return self.task_url.replace("{}", str(task)) if self.task_url else None

    def data_of(self, tasks: Collection[TaskId]) -> dict[TaskId, Json]:
        """Return the data of these tasks, reading no further than the last of them."""
        wanted = set(tasks)
        return dict(islice((pair for pair in self.task_data() if pair[0] in wanted), len(wanted)))


@dataclass(frozen=True, kw_only=True)
class ProjectRun(Run):
    """A run on a project, with its settings, and its tasks in the order of their ids.

    ``withheld_gold`` are the withheld tasks that have a gold answer.
    """

    project: Project
    tasks: Sequence[Task]
    withheld_gold: Set[TaskId] = frozenset()
