"""Pool the annotations of tasks that are the same, in one project or in several."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain
from typing import NamedTuple

from ls_misc.errors import InputError
from ls_misc.records.tasks import Annotation, AnnotatorId, Task, TaskId
from ls_misc.wording import listing, plural

_IN_PROJECT = re.compile(r" in project \d+$")
# Where Label Studio puts an uploaded file, in a value or in a list of them, and its random prefix.
_UPLOAD = re.compile(
    r'(?:^|(?<="))(?:[^\s"]*?[/=])??upload/(?:\d+/)?[0-9a-f]{8}-',
)

# Tasks of another project, by the id of the target's task that each one matches.
_Matches = Mapping[TaskId, Sequence[Task]]


class Merged(NamedTuple):
    """``duplicates`` has, for the task that now holds their annotations, the others like it."""

    tasks: list[Task]
    duplicates: dict[TaskId, list[TaskId]]
    warnings: list[str]


def merge_tasks(target: Sequence[Task], others: Mapping[int, Sequence[Task]], field: str) -> Merged:
    """The target's tasks. The first with each value of ``field`` has the annotations of them all.

    ``others`` holds the tasks of each other project, by its id.
    """
    by_value = _by_value(target, field)
    if target and not by_value:
        raise InputError(
            f"No task of the project has a value in the data field {field!r}. Give --match-on "
            "the name of a column of the Data Manager, such as text or image."
        )
    own = {first.id: rest for first, *rest in by_value.values() if rest}
    duplicates = {first: [task.id for task in rest] for first, rest in own.items()}
    emptied = {task for rest in duplicates.values() for task in rest}
    warnings: list[str] = []
    if emptied:
        warnings.append(
            f"{plural(len(emptied), 'task')} had the {field!r} of an earlier task, so their votes "
            f"count there, and they share its prediction: {listing(sorted(emptied))}."
        )
    matches = {}
    for project, tasks in sorted(others.items()):
        theirs = _by_value(tasks, field)
        matches[project] = {by_value[v][0].id: theirs[v] for v in theirs if v in by_value}
        warnings += _mismatches(target, tasks, project, field)
    shared = _shared_logins(target, matches)
    warnings += [
        f"Annotator {login} did most of the work in several projects, so is taken for a shared "
        f"login, and counts as a different annotator in each ('{login} in project {project}')."
        for login, project in shared.items()
    ]
    tasks = [
        task._replace(annotations=(), n_drafts=0, model_predictions=())
        if task.id in emptied
        else _pooled(task, {0: own, **matches}, shared.keys())
        for task in target
    ]
    return Merged(tasks, duplicates, warnings)


def login_of(annotator: AnnotatorId) -> str:
    """The user behind an annotator, who may be a shared login's work in one project."""
    return _IN_PROJECT.sub("", str(annotator))


def as_text(value: object) -> str:
    """A value of task data as text, since one import may hold 7 where another holds "7"."""
    if isinstance(value, list | dict):
        return json.dumps(value, sort_keys=True, default=str, ensure_ascii=False)
    return "" if value is None else str(value)


def comparable(value: object) -> str:
    """A value as it is in any project: an uploaded file is the name that it had before."""
    return _UPLOAD.sub("", as_text(value))


def _value(task: Task, field: str) -> str | None:
    return comparable(task.data.get(field)) or None


def _by_value(tasks: Iterable[Task], field: str) -> dict[str, list[Task]]:
    groups = defaultdict(list)
    for task in tasks:
        if (value := _value(task, field)) is not None:
            groups[value].append(task)
    return dict(groups)


def _mismatches(
    target: Sequence[Task], tasks: Sequence[Task], project: int, field: str
) -> Iterator[str]:
    ours = {_value(task, field) for task in target} - {None}
    theirs = {_value(task, field) for task in tasks} - {None}
    problems = {
        f"of project {project} matched nothing on {field!r}, so their votes are left out": [
            task.id for task in tasks if _value(task, field) not in ours
        ],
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
        author = _main_author(chain.from_iterable(tasks.values()))
        if author is not None and author in taken:
            shared[author] = project
        taken.add(author)
    return shared


def _main_author(tasks: Iterable[Task]) -> AnnotatorId | None:
    counts = Counter(annotation.annotator for task in tasks for annotation in task.annotations)
    return next((author for author, n in counts.most_common(1) if 2 * n > counts.total()), None)


def _pooled(task: Task, matches: Mapping[int, _Matches], shared: Set[AnnotatorId]) -> Task:
    """Project 0 is the task's own."""
    annotations: list[Annotation] = list(task.annotations)
    predictions, models, n_drafts = task.predictions, task.model_predictions, task.n_drafts
    for project, tasks in matches.items():
        for twin in tasks.get(task.id, ()):
            n_drafts += twin.n_drafts
            # A sync of the other project may have marked reviews there.
            predictions = twin.predictions + predictions
            models += twin.model_predictions
            for one in twin.annotations:
                is_shared = project and one.annotator in shared
                own = f"{one.annotator} in project {project}" if is_shared else None
                annotations.append(one._replace(annotator=own or one.annotator, project=project))
    return task._replace(
        annotations=tuple(annotations),
        predictions=predictions,
        model_predictions=models,
        n_drafts=n_drafts,
    )
