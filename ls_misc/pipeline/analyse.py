"""Pull a project's votes and decide its questions. Nothing here writes to the server."""

from __future__ import annotations

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ls_misc.pipeline.refresh import read_in_full
from ls_misc.polls.fitter import Fitter
from ls_misc.questions.collect import collect
from ls_misc.questions.config import LabelConfig, parse_config
from ls_misc.questions.decide import Decision, decide
from ls_misc.questions.merge import merge_tasks
from ls_misc.records import Task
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


@dataclass(frozen=True)
class Brief:
    """A job, checked against its project's labeling config."""

    job: Job
    project: Project
    sources: Sequence[Project]
    config: LabelConfig
    rules: Rules

    @classmethod
    def read(cls, studio: Studio, job: Job) -> Brief:
        project = studio.project(job.project)
        config = parse_config(project.label_config)
        rules = job.rules
        if rules.names_emails:
            rules = rules.with_ids({user.id: user.email for user in studio.users()})
        # Refuse a config or a rule that cannot work before the long pull, not after it.
        collect([], config, rules, ordinal=job.method.needs_order)
        return cls(job, project, list(map(studio.project, job.merge_projects)), config, rules)

    @property
    def data_fields(self) -> set[str]:
        """The fields of a task's data that deciding needs."""
        return {*self.config.data_fields, *filter(None, [self.job.match_on])}

    def analyse(self, pulled: Mapping[int, Sequence[Task]], fitter: Fitter) -> Analysis:
        """Decide, given the tasks of the project and of each of its sources, by project id."""
        job, tasks = self.job, pulled[self.project.id]
        warnings: list[str] = []
        if job.match_on:
            others = {source.id: pulled[source.id] for source in self.sources}
            tasks, warnings = merge_tasks(tasks, others, job.match_on)
        collection = collect(tasks, self.config, self.rules, ordinal=job.method.needs_order)
        collection.ledger.warnings += warnings
        logger.info("Aggregating %s", plural(collection.ledger.votes, "vote"))
        return Analysis(job, self.project, tasks, decide(collection, fitter))


def analyse(studio: Studio, job: Job, *, data_fields: Collection[str] | None = ()) -> Analysis:
    """Read everything from the server, and fit from nothing.

    Tasks keep ``data_fields`` of their data besides what we need, or all of it if ``None``.
    """
    fitter = Fitter(job.method.build())
    brief = Brief.read(studio, job)
    kept = None if data_fields is None else {*brief.data_fields, *data_fields}
    pulled = {job.project: _pull(studio, brief.project, kept)}
    pulled |= {source.id: _pull(studio, source, brief.data_fields) for source in brief.sources}
    return brief.analyse(pulled, fitter)


def _pull(studio: Studio, project: Project, data_fields: Collection[str] | None) -> list[Task]:
    return list(read_in_full(studio, project, data_fields).tasks.values())
