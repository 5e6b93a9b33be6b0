"""Collect the votes of tasks that come without their config, in one pass if possible."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from ls_misc.collect.polls import Polls
from ls_misc.collect.tasks import collect
from ls_misc.errors import InputError
from ls_misc.questions.config.infer import Inference, infer_config
from ls_misc.questions.config.label_config import LabelConfig
from ls_misc.records.tasks import Task
from ls_misc.settings import Rules

_FIRST_TASKS = 100


def collect_while_inferring(
    tasks: Callable[[], Iterator[Task]], rules: Rules, *, ordinal: bool
) -> tuple[LabelConfig, Polls | None]:
    """Return the config that all the tasks imply, and their polls if the first tasks implied it.

    ``tasks`` starts a pass over the tasks, with all their data.
    """
    guess, inference = _guess(tasks()), Inference()
    # The rules may name a question or a label that only later tasks have.
    with suppress(InputError):
        polls = collect(inference.watch(tasks()), guess, rules, ordinal=ordinal)
        config = inference.config_after()
        return config, polls if config == guess else None
    return infer_config(tasks()), None


def _guess(tasks: Iterator[Task]) -> LabelConfig:
    """The config that the first annotated tasks imply, once as many again add nothing to it."""
    annotated, inference = (task for task in tasks if task.annotations), Inference()
    n_seen = _FIRST_TASKS
    guess = inference.config_after(islice(annotated, n_seen))
    while (later := inference.config_after(islice(annotated, n_seen))) != guess:
        guess, n_seen = later, 2 * n_seen
    return guess
