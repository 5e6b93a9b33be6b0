"""Pool the annotations of several projects that hold the same tasks."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set

from ls_misc.errors import InputError
from ls_misc.records.tasks import Annotation, AnnotatorId, Task, TaskId
from ls_misc.wording import listing, plural

_IN_PROJECT = re.compile(r" in project \d+$")

# Tasks of another project, by the id of the target's task that each one matches.
_Matches = Mapping[TaskId, Task]


def merge_tasks(
    target: Sequence[Task], others: Mapping[int, Sequence[Task]], field: str
) -> tuple[list[Task], list[str]]:
    """The target's tasks, each with the annotations of the tasks whose data ``field`` is equal.

    ``others`` holds the tasks of each other project, by its id. Also returns warnings, which name
    the tasks that match nothing or several.
    """
    by_value = _by_value(target, field)
    if target and not by_value:
        raise InputError(
            f"No task of the project has a value in the data field {field!r}. Give --match-on "
            "the name of a column of the Data Manager, such as text or image."
        )
    warnings: list[str] = []
    matches = {}
    for project, tasks in sorted(others.items()):
        matches[project] = _match(by_value, _by_value(tasks, field))
        warnings += _mismatches(target, tasks, project, field, matches[project])
    shared = _shared_logins(target, matches)
    warnings += [
        f"Annotator {login} did most of the work in several projects, so is taken for a shared "
        f"login, and counts as a different annotator in each ('{login} in project {project}')."
        for login, project in shared.items()
    ]
    return [_pooled(task, matches, shared.keys()) for task in target], warnings


def login_of(annotator: AnnotatorId) -> str:
    """The user behind an annotator, who may be a shared login's work in one project."""
    return _IN_PROJECT.sub("", str(annotator))


def _value(task: Task, field: str) -> str | None:
    """The field as text, since one import may hold 7 where another holds "7"."""
    value = task.data.get(field)
    if value is None or value == "":
        return None
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, default=str)


def _by_value(tasks: Iterable[Task], field: str) -> dict[str, list[Task]]:
    groups = defaultdict(list)
    for task in tasks:
        if (value := _value(task, field)) is not None:
            groups[value].append(task)
    return dict(groups)


def _match(ours: Mapping[str, list[Task]], theirs: Mapping[str, list[Task]]) -> _Matches:
    return {
        ours[value][0].id: tasks[0]
        for value, tasks in theirs.items()
        if len(tasks) == len(ours.get(value, ())) == 1
    }


def _mismatches(
    target: Sequence[Task], tasks: Sequence[Task], project: int, field: str, matches: _Matches
) -> Iterator[str]:
    ours = {_value(task, field) for task in target} - {None}
    theirs = {_value(task, field) for task in tasks} - {None}
    matched = {task.id for task in matches.values()}
    left = [task for task in tasks if task.id not in matched]
    problems = {
        f"of project {project} matched nothing on {field!r}, so their votes are left out": [
            task.id for task in left if _value(task, field) not in ours
        ],
        f"of project {project} matched on a value of {field!r} that several tasks share, so "
        "their votes are left out": [task.id for task in left if _value(task, field) in ours],
        f"matched nothing in project {project} on {field!r}": [
            task.id for task in target if _value(task, field) not in theirs
        ],
    }
    for problem, ids in problems.items():
        if ids:
            yield f"{plural(len(ids), 'task')} {problem}: {listing(ids)}."


def _shared_logins(
    target: Sequence[Task], matches: Mapping[int, _Matches]
) -> dict[AnnotatorId, int]:
    """The users who made most annotations in several projects, each with one of those projects.

    Anyone else who annotated a task in two projects is one person, whose latest answer stands.
    """
    taken, shared = {_main_author(target)}, {}
    for project, tasks in matches.items():
        author = _main_author(tasks.values())
        if author is not None and author in taken:
            shared[author] = project
        taken.add(author)
    return shared


def _main_author(tasks: Iterable[Task]) -> AnnotatorId | None:
    counts = Counter(annotation.annotator for task in tasks for annotation in task.annotations)
    return next((author for author, n in counts.most_common(1) if 2 * n > counts.total()), None)


def _pooled(task: Task, matches: Mapping[int, _Matches], shared: Set[AnnotatorId]) -> Task:
    annotations: list[Annotation] = list(task.annotations)
    predictions, n_drafts = task.predictions, task.n_drafts
    for project, tasks in matches.items():
        if twin := tasks.get(task.id):
            n_drafts += twin.n_drafts
            # A sync of the other project may have marked reviews there.
            predictions = twin.predictions + predictions
            for one in twin.annotations:
                own = f"{one.annotator} in project {project}" if one.annotator in shared else None
                annotations.append(one._replace(annotator=own or one.annotator, project=project))
    return task._replace(annotations=tuple(annotations), predictions=predictions, n_drafts=n_drafts)
