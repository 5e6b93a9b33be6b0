"""Which tasks must have no answer of ours, because an annotator could be shown it.

While pre-labelling is on, the label stream's arrows reload a task with every prediction on it,
whichever model is selected. So a task gets our answer only once the stream is done with it. A gold
answer is kept back whether pre-labelling is on or not, since the Data Manager shows it too. An
open duplicate does not get its original's lone vote either, since its own vote must be independent.
"""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import NamedTuple

from ls_misc.records.tasks import Task, TaskId
from ls_misc.studio.client import Project


class Withheld(NamedTuple):
    """All the ``tasks`` that get no answer, and those among them that have a ``gold`` answer."""

    tasks: Set[TaskId]
    gold: Set[TaskId]


def is_open(task: Task, project: Project) -> bool:
    """Whether the label stream can still hand the task out, as too few people have done it.

    A task that is locked but not finished is open, because a stream that follows a Data Manager
    tab ignores locks.
    """
    if project.skips_finish:
        people = {one.annotator for one in task.annotations}
    else:
        people = {one.annotator for one in task.annotations if not one.cancelled}
    return len(people) < task.overlap


def finished_among(
    wanted: Set[TaskId],
    project: Project,
    tasks: Sequence[Task],
    duplicates: Mapping[TaskId, Sequence[TaskId]],
) -> set[TaskId]:
    """Return the ``wanted`` tasks that are finished, or have a finished duplicate.

    Their duplicates are returned too, as they share an answer. ``tasks`` and ``duplicates`` are as
    for :func:`withheld_tasks`.
    """
    groups = [{first, *rest} for first, rest in duplicates.items()]
    wanted = _with_duplicates(wanted, groups)
    finished = {task.id for task in tasks if task.id in wanted and not is_open(task, project)}
    return _with_duplicates(finished, groups)


def withheld_tasks(
    project: Project,
    tasks: Sequence[Task],
    gold_tasks: Set[TaskId],
    duplicates: Mapping[TaskId, Sequence[TaskId]],
    with_lone_vote: Set[TaskId] = frozenset(),
) -> Withheld:
    """Return the tasks to withhold.

    Parameters
    ----------
    tasks
        The tasks as the project has them. Pooled votes do not fill a task's overlap.
    duplicates
        The tasks that share an answer with an earlier task, by that task.
    with_lone_vote
        The tasks that have an answer only because they, or a duplicate, are finished.
    """
    groups = [{first, *rest} for first, rest in duplicates.items()]
    gold_tasks = _with_duplicates(gold_tasks, groups)
    guarded = gold_tasks | (with_lone_vote & set().union(*groups))
    exposed = tasks if project.prefills else [task for task in tasks if task.id in guarded]
    open_tasks = {task.id for task in exposed if is_open(task, project)}
    honeypots = {task.id for task in tasks if task.is_honeypot}
    gold = _with_duplicates(honeypots | (open_tasks & gold_tasks), groups)
    return Withheld(open_tasks | gold, gold)


def _with_duplicates(tasks: Set[TaskId], groups: Iterable[Set[TaskId]]) -> set[TaskId]:
    return set(tasks).union(*(group for group in groups if not group.isdisjoint(tasks)))
