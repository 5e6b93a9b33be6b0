"""Pool the annotations of tasks that are the same, in one project or in several."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import NamedTuple

from ls_misc.collect.matching import TaskIndex, Work, fingerprint, shared_logins
from ls_misc.errors import InputError
from ls_misc.records.tasks import Annotation, AnnotatorId, Task, TaskId
from ls_misc.wording import listing, plural

# Tasks of another project, by the id of the target's task that each one matches.
_Matches = Mapping[TaskId, Sequence[Task]]


class Merged(NamedTuple):
    """The merged tasks. ``duplicates`` has those whose annotations went to another, by its id."""

    tasks: list[Task]
    duplicates: dict[TaskId, list[TaskId]]
    warnings: list[str]


def merge_tasks(target: Sequence[Task], others: Mapping[int, Sequence[Task]], field: str) -> Merged:
    """The target's tasks. The first with each value of ``field`` has the annotations of them all.

    ``others`` holds the tasks of each other project, by its id.
    """
    index = TaskIndex[Task]([field])
    for task in target:
        index.add(task.id, fingerprint(task.data, [field]), task)
    if target and not index.groups():
        raise InputError(
            f"No task of the project has a value in the data field {field!r}. Give --match-on "
            "the name of a column of the Data Manager, such as text or image.",
            option="--match-on",
        )
    own = {first.id: rest for first, *rest in index.groups() if rest}
    duplicates = {first: [task.id for task in rest] for first, rest in own.items()}
    emptied = {task for rest in duplicates.values() for task in rest}
    warnings: list[str] = []
    if emptied:
        warnings.append(
            f"{plural(len(emptied), 'task')} had the {field!r} of an earlier task, so their votes "
            f"count there, and they share its prediction: {listing(sorted(emptied))}."
        )
    matches: dict[int, _Matches] = {}
    for project, tasks in sorted(others.items()):
        matches[project], mismatches = _match(index, target, tasks, project, field)
        warnings += mismatches
    work = [_work([target]), *(_work(found.values()) for found in matches.values())]
    shared, projects = shared_logins(work, same_tasks=True), [0, *matches]
    warnings += [
        f"Annotator {login} did most of the work in several projects, so is taken for a shared "
        "login, and counts as a different annotator in each "
        f"('{login} in project {projects[max(pairs)[1]]}')."
        for login, pairs in shared.items()
    ]
    tasks = [
        task._replace(annotations=(), n_drafts=0, model_predictions=())
        if task.id in emptied
        else _pooled(task, {0: own, **matches}, shared.keys())
        for task in target
    ]
    return Merged(tasks, duplicates, warnings)


def _match(
    index: TaskIndex[Task], target: Sequence[Task], tasks: Sequence[Task], project: int, field: str
) -> tuple[_Matches, list[str]]:
    """The tasks of another project that match the target's, and warnings on those that do not."""
    matches: dict[TaskId, list[Task]] = {}
    matched, strays = set[TaskId](), []
    for task in tasks:
        if not (found := index.find(task.id, fingerprint(task.data, [field]))):
            strays.append(task.id)
            continue
        if found[0].id not in matches:
            matched.update(one.id for one in found)
        matches.setdefault(found[0].id, []).append(task)
    problems = {
        f"of project {project} matched nothing on {field!r}, so their votes are left out": strays,
        f"matched nothing in project {project} on {field!r}": [
            task.id for task in target if task.id not in matched
        ],
    }
    return matches, [
        f"{plural(len(ids), 'task')} {problem}: {listing(ids)}."
        for problem, ids in problems.items()
        if ids
    ]


def _work(groups: Iterable[Sequence[Task]]) -> Work:
    return [(a.annotator, task.id) for tasks in groups for task in tasks for a in task.annotations]


def _pooled(task: Task, matches: Mapping[int, _Matches], shared: Set[AnnotatorId]) -> Task:
    """The task with all that its matches hold. Project 0 is the task's own."""
    annotations: list[Annotation] = list(task.annotations)
    predictions, models, n_drafts = task.predictions, task.model_predictions, task.n_drafts
    for project, tasks in matches.items():
        for match in tasks.get(task.id, ()):
            n_drafts += match.n_drafts
            # A sync of the other project may have left review notes there.
            predictions = match.predictions + predictions
            models += match.model_predictions
            for one in match.annotations:
                is_shared = project and one.annotator in shared
                own = f"{one.annotator} in project {project}" if is_shared else None
                annotations.append(one._replace(annotator=own or one.annotator, project=project))
    return task._replace(
        annotations=tuple(annotations),
        predictions=predictions,
        model_predictions=models,
        n_drafts=n_drafts,
    )
