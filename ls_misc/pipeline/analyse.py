"""Pull a project's votes and decide its questions. Nothing here writes to the server."""

import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from ls_misc.polls.fitter import Fitter
from ls_misc.polls.poll import TaskId
from ls_misc.questions.collect import collect
from ls_misc.questions.config import parse_config
from ls_misc.questions.decide import Decision, decide
from ls_misc.questions.merge import merge_tasks
from ls_misc.records import Prediction, Task
from ls_misc.settings import Job, Rules
from ls_misc.studio.client import Project, Studio
from ls_misc.text import plural

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Analysis:
    """A project, its tasks with our predictions on them, and the consensus."""

    job: Job
    project: Project
    tasks: Sequence[Task]
    decision: Decision


def analyse(studio: Studio, job: Job, *, data_fields: Collection[str] | None = ()) -> Analysis:
    """Tasks keep ``data_fields`` of their data besides what we need, or all of it if ``None``."""
    fitter = Fitter(job.method.build())
    project = studio.project(job.project)
    config = parse_config(project.label_config)
    rules = _with_ids_for_emails(studio, job.rules)
    # Refuse a config or a rule that cannot work before the long pull, not after it.
    collect([], config, rules, ordinal=job.method.needs_order)

    fields = {*config.data_fields, *filter(None, [job.match_on])}
    logger.info("Reading project %d (%s)", project.id, project.title)
    tasks = _pull(studio, project.id, None if data_fields is None else {*fields, *data_fields})
    warnings: list[str] = []
    if job.match_on:
        others = {
            other: _pull(studio, studio.project(other).id, fields) for other in job.merge_projects
        }
        tasks, warnings = merge_tasks(tasks, others, job.match_on)

    collection = collect(tasks, config, rules, ordinal=job.method.needs_order)
    collection.ledger.warnings += warnings
    logger.info("Aggregating %s", plural(collection.ledger.votes, "vote"))
    return Analysis(job, project, tasks, decide(collection, fitter))


def _pull(studio: Studio, project: int, data_fields: Collection[str] | None) -> list[Task]:
    tasks = list(studio.tasks(project, data_fields))
    ours: dict[TaskId, list[Prediction]] = defaultdict(list)
    for prediction in studio.predictions(project):
        ours[prediction.task].append(prediction)
    return [task._replace(predictions=tuple(ours[task.id])) for task in tasks]


def _with_ids_for_emails(studio: Studio, rules: Rules) -> Rules:
    names = rules.exclude_annotators
    if all(name.isdecimal() for name in names):
        return rules
    ids = {user.email.lower(): str(user.id) for user in studio.users()}
    return replace(rules, exclude_annotators=[ids.get(name.lower(), name) for name in names])
