"""Leave out the tasks that are past a limit, so that one task cannot stop a whole project.

Each function finds such tasks, with what each has too much of. They end up in ``Polls.too_large``,
and the summary names them.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ls_misc.collect.polls import Polls
from ls_misc.collect.readings import controls_answered
from ls_misc.errors import TooLargeError
from ls_misc.polls.poll import Poll
from ls_misc.questions.config.infer import answers_too_many_controls
from ls_misc.questions.config.label_config import LabelConfig
from ls_misc.questions.config.markup import MAX_CONTROLS, MAX_TAGS
from ls_misc.records.tasks import Task, TaskId
from ls_misc.wording import listing


def unfold_within_limits(
    config: LabelConfig, tasks: Sequence[Task], names: Collection[str]
) -> tuple[LabelConfig, dict[TaskId, str]]:
    """Unfold a ``Repeater`` for ``names`` and for the tasks, but for those that are too long."""
    try:
        return config.repeated_for({*controls_answered(tasks), *names}), {}
    except TooLargeError:
        by_length = sorted(tasks, key=lambda task: len(controls_answered([task])))

    def unfolded(n_tasks: int) -> LabelConfig:
        return config.repeated_for({*controls_answered(by_length[:n_tasks]), *names})

    def is_too_long(position: int) -> bool:
        try:
            unfolded(position + 1)
        except TooLargeError:
            return True
        return False

    n_tasks = bisect_left(range(len(by_length)), True, key=is_too_long)
    reason = f"a Repeater of more than {MAX_CONTROLS:,} controls or {MAX_TAGS:,} tags"
    return unfolded(n_tasks), {task.id: reason for task in by_length[n_tasks:]}


def noting_too_many_controls(tasks: Iterable[Task], found: dict[TaskId, str]) -> Iterator[Task]:
    """Pass the tasks on, and add to ``found`` those that no config could be inferred from."""
    for task in tasks:
        if any(answers_too_many_controls(annotation.result) for annotation in task.annotations):
            found[task.id] = f"answers to more than {MAX_CONTROLS:,} controls"
        yield task


def without_too_large_tasks(polls: Polls) -> Polls:
    """Add the tasks that a question cannot decide to ``too_large``, and drop all their votes."""
    found = dict(polls.too_large)
    for question in polls.questions:
        if poll := polls.by_question.get(question.name):
            # The answers of a --with-model model may be decided together with the people's.
            if models := polls.models.get(question.name):
                chosen = np.flatnonzero(models.annotators.holds(polls.with_models))
                poll = poll.with_models(models.take(chosen)) if len(chosen) else poll
            found |= question.too_large(poll)
    if not found:
        return polls
    by_question, models_left = _without(polls.by_question, found), _without(polls.models, found)
    return replace(polls, by_question=by_question, models=models_left, too_large=found)


def describe_too_large(too_large: Mapping[TaskId, str]) -> str:
    """A notice that names the tasks, or nothing if there are none."""
    if not too_large:
        return ""
    by_reason = defaultdict(list)
    for task, reason in too_large.items():
        by_reason[reason].append(task)
    parts = (
        f"task {tasks[0]} has {reason}"
        if len(tasks) == 1
        else f"tasks {listing(tasks)} have {reason}"
        for reason, tasks in by_reason.items()
    )
    return (
        f"Too large to decide, and left out: {'; '.join(parts)}. Split such a task into smaller "
        "ones, or delete it."
    )


def _without(polls: Mapping[str, Poll], tasks: Collection[TaskId]) -> dict[str, Poll]:
    left = {}
    for name, poll in polls.items():
        if len(rows := np.flatnonzero(~poll.on_tasks(tasks)[poll.items.codes])):
            left[name] = poll.take(rows)
    return left
