"""Pull a project's votes and decide its questions. Nothing here writes to the server."""

from __future__ import annotations

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ls_misc.polls.fitter import Fitter
from ls_misc.questions.config.label_config import LabelConfig
from ls_misc.questions.config.parse import parse_config
from ls_misc.records.tasks import Task
from ls_misc.settings import Job, Rules
from ls_misc.studio.client import Project, Studio
from ls_misc.tally.collect import collect
from ls_misc.tally.decide import Decision, decide
from ls_misc.tally.merge import merge_tasks
from ls_misc.tally.tabulation import Tabulation
from ls_misc.wording import plural
from ls_misc.workflows.sync.refresh import read_in_full

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ProjectDecision:
    """A project, its tasks with our predictions on them, and the consensus."""

    job: Job
    project: Project
    tasks: Sequence[Task]
    decision: Decision


@dataclass(frozen=True)
class CheckedJob:
    """A job, checked against its project's labeling config."""

    job: Job
    project: Project
    sources: Sequence[Project]
    config: LabelConfig
    rules: Rules

    @classmethod
    def read(cls, studio: Studio, job: Job) -> CheckedJob:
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

    def analyse(
        self, pulled: Mapping[int, Sequence[Task]], fitter: Fitter, kept: Tabulation | None = None
    ) -> ProjectDecision:
        """Decide, given the tasks of the project and of each of its sources, by project id."""
        job, tasks = self.job, pulled[self.project.id]
        warnings: list[str] = []
        if job.match_on:
            others = {source.id: pulled[source.id] for source in self.sources}
            tasks, warnings = merge_tasks(tasks, others, job.match_on)
        polls = collect(tasks, self.config, self.rules, ordinal=job.method.needs_order, kept=kept)
        polls.ledger.warnings += warnings
        logger.info("Aggregating %s", plural(polls.ledger.votes, "vote"))
        return ProjectDecision(job, self.project, tasks, decide(polls, fitter))


def analyse(
    studio: Studio, job: Job, *, data_fields: Collection[str] | None = ()
) -> ProjectDecision:
    """Read everything from the server, and fit from nothing.

    Tasks keep ``data_fields`` of their data besides what we need, or all of it if ``None``.
    """
    fitter = Fitter(job.method.build())
    checked = CheckedJob.read(studio, job)
    kept = None if data_fields is None else {*checked.data_fields, *data_fields}
    pulled = {job.project: _pull(studio, checked.project, kept)}
    pulled |= {source.id: _pull(studio, source, checked.data_fields) for source in checked.sources}
    return checked.analyse(pulled, fitter)


def _pull(studio: Studio, project: Project, data_fields: Collection[str] | None) -> list[Task]:
    return read_in_full(studio, project, data_fields).tasks.as_list()
