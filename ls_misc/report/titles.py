"""Find what annotators see for each option. Label Studio stores its alias, if it has one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping

import numpy as np

from ls_misc.decide.decision import Decision
from ls_misc.polls.poll import Poll
from ls_misc.quality.class_names import ClassNames
from ls_misc.questions.base import Question
from ls_misc.questions.kinds.option_question import OptionQuestion
from ls_misc.questions.options import show_label
from ls_misc.questions.variables import variables_in
from ls_misc.records import Json
from ls_misc.records.tasks import TaskId

# Given some task ids, returns the data of those that it knows.
TaskData = Callable[[Collection[TaskId]], Mapping[TaskId, Json]]

_TASKS_FETCHED = 100


def class_names(decision: Decision, task_data: TaskData) -> dict[str, ClassNames]:
    """Return each question's class names. Where tasks bring options, some tasks are fetched."""
    varying = [o.poll for q, o in decision if any(one.menu for one in q.label_sets)]
    examples = dict.fromkeys(task for poll in varying for task in _example_tasks(poll))
    data = list(task_data(examples).values()) if examples else []
    return {question.name: ClassNames(option_titles(question, data)) for question, _ in decision}


def option_titles(question: Question, data: Collection[Json]) -> dict[str, str]:
    """Return the title of each option that is stored as something else, on tasks with this data.

    An alias that stands for different things has no title. Equal titles get their aliases added.
    """
    seen = defaultdict(set)
    for options in question.label_sets:
        for stored, title in _offered(options, data):
            seen[stored].add(title)
    titles = {stored: found.pop() if len(found) == 1 else stored for stored, found in seen.items()}
    uses = Counter(titles.values())
    return {
        stored: title if uses[title] == 1 else f"{title} ({stored})"
        for stored, title in titles.items()
        if title and title != stored
    }


def _example_tasks(poll: Poll) -> list[TaskId]:
    """Return the first and the last task on which each answer was given."""
    codes, items = poll.answers.codes, poll.items.codes
    ends = [items[::step][np.unique(codes[::step], return_index=True)[1]] for step in (1, -1)]
    return [poll.tasks[item] for item in np.column_stack(ends).ravel()[:_TASKS_FETCHED]]


def _offered(options: OptionQuestion, data: Collection[Json]) -> Iterator[tuple[str, str]]:
    """Yield each option as it is stored and as it is shown."""
    menu = options.menu
    for asked in map(options.on_task, data) if menu else [options]:
        for stored, shown in asked.titles.items():
            # An option that is written as a variable is stored as annotators saw it.
            if not (menu and set(menu.variables).intersection(variables_in(show_label(shown)))):
                yield show_label(stored), show_label(shown)
