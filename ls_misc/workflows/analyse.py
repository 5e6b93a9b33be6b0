"""Pull a project's votes and decide its questions. Nothing here writes to the server."""

from __future__ import annotations

import logging
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ls_misc.collect.gold import Gold, with_gold
from ls_misc.collect.ledger import Polls
from ls_misc.collect.matching import merge_tasks
from ls_misc.collect.reviews import overwritten
from ls_misc.collect.tabulation import Tabulation
from ls_misc.collect.tasks import collect
from ls_misc.decide.audit import Sample, audited, displaced
from ls_misc.decide.decision import Decision, decide
from ls_misc.errors import InputError
from ls_misc.polls.fitter import Fitter
from ls_misc.questions.config.label_config import LabelConfig
from ls_misc.questions.config.parse import parse_config
from ls_misc.questions.variables import field_of, variables_in
from ls_misc.records.review_notes import reviews_in
from ls_misc.records.tasks import Task, TaskId
from ls_misc.settings import DOUBTFUL, FileOptions, Job, Rules
from ls_misc.state.folder import StateFolder
from ls_misc.state.members import load_members
from ls_misc.studio.client import Project, Studio
from ls_misc.studio.members import identify
from ls_misc.studio.overlap import places_taken
from ls_misc.wording import listing, plural
from ls_misc.workflows.sync.refresh import read_in_full
from ls_misc.workflows.tabs import read_tabs

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ProjectDecision:
    """A project, its tasks with our predictions on them, and the consensus.

    The ``withheld`` tasks get no prediction, as it would give away a known answer.
    """

    job: Job
    project: Project
    tasks: Sequence[Task]
    decision: Decision
    max_confidence: float = DOUBTFUL
    withheld: Set[TaskId] = frozenset()


@dataclass(frozen=True)
class CheckedJob:
    """A job, checked against its project's labeling config.

    Attributes
    ----------
    rules
        The job's, with ids in place of the emails of its ``members``.
    gold
        The file of known answers, as it is now.
    max_confidence
        The limit of the project's review tab.
    sample
        The tasks in its audit tab.
    review_tab
        The id of its review tab, if it has one.
    """

    job: Job
    project: Project
    sources: Sequence[Project]
    config: LabelConfig
    rules: Rules
    members: Mapping[str, int]
    gold: Gold | None
    max_confidence: float
    sample: Sample | None
    review_tab: int | None

    @classmethod
    def read(cls, studio: Studio, job: Job, folder: StateFolder | None = None) -> CheckedJob:
        project = studio.project(job.project)
        config = parse_config(project.label_config)
        sources = list(map(studio.project, job.merge_projects))
        known = load_members((folder or StateFolder()).members_of(studio.url))
        members = identify(studio, job.rules.users, job.projects_read, known)
        rules = job.rules.with_ids({user: email for email, user in members.items()})
        # Refuse a config or a rule that cannot work before the long pull, not after it.
        collect([], config, rules, ordinal=job.method.needs_order)
        gold = _gold_in(Path(rules.gold), job, project) if rules.gold else None
        return cls(job, project, sources, config, rules, members, gold, *read_tabs(studio, project))

    @property
    def data_fields(self) -> set[str]:
        """The fields of a task's data that deciding needs."""
        fields = {*self.config.data_fields, *filter(None, [self.job.match_on])}
        if self.gold and not self.job.match_on:
            # These tell whether an export's ids stand for the same tasks here.
            shown = map(field_of, variables_in(self.project.label_config))
            fields |= self.gold.entries[0].task.data.keys() & shown
        return fields

    @property
    def terms(self) -> object:
        """What the predictions depend on, besides the job and the tasks."""
        return self.project.label_config, self.rules, self.gold, self.max_confidence, self.sample

    def analyse(
        self, pulled: Mapping[int, Sequence[Task]], fitter: Fitter, kept: Tabulation | None = None
    ) -> ProjectDecision:
        """Decide, given the tasks of the project and of each of its sources, by project id."""
        job, tasks = self.job, pulled[self.project.id]
        if not self.rules.forget_reviews:
            _check_sources(job, tasks)
        warnings: list[str] = []
        duplicates: dict[TaskId, list[TaskId]] = {}
        if job.match_on:
            others = {source.id: pulled[source.id] for source in self.sources}
            tasks, duplicates, warnings = merge_tasks(tasks, others, job.match_on)
        polls = collect(tasks, self.config, self.rules, ordinal=job.method.needs_order, kept=kept)
        polls = polls.with_duplicates(duplicates)
        if self.gold:
            data = ((task.id, task.data) for task in tasks)
            polls = with_gold(polls, self.gold.known(polls.questions, data, duplicates))
        polls.ledger.warnings += warnings + overwritten(tasks, polls.reviews)
        logger.info("Aggregating %s", plural(polls.ledger.votes, "vote"))
        decision, withheld = decide(polls, fitter), _withheld(tasks, polls)
        if self.sample:
            polls.ledger.warnings += displaced(tasks, polls, self.sample)
            decision = audited(decision, self.sample, fitter, job.min_votes, withheld)
        return ProjectDecision(job, self.project, tasks, decision, self.max_confidence, withheld)


def _withheld(tasks: Sequence[Task], polls: Polls) -> set[TaskId]:
    """The honeypots, and the other known tasks for as long as the label stream hands them out."""
    known = (task for task in tasks if task.id in polls.known_tasks)
    found = {task.id for task in known if places_taken(task, count_skips=False) < task.overlap}
    found |= {task.id for task in tasks if task.is_honeypot}
    return found.union(*(polls.duplicates.get(task, ()) for task in found))


def _gold_in(path: Path, job: Job, project: Project) -> Gold:
    """A listener asks at every check, so the file is read again only once it has changed."""
    stamp = (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None
    return _read_gold(stamp, job.rules, job.match_on, project.label_config)


@lru_cache(maxsize=32)
def _read_gold(stamp: object, rules: Rules, match_on: str | None, markup: str) -> Gold:
    from ls_misc.files.gold import read_gold  # Slow to import.

    questions = collect([], parse_config(markup), rules).questions
    return read_gold(str(rules.gold), questions, FileOptions(match_on=match_on))


def _check_sources(job: Job, tasks: Sequence[Task]) -> None:
    """A review in a project that is not read would look as if it had been deleted."""
    marks = [p.mark for task in tasks for p in task.predictions if p.mark]
    sources = {review.project for mark in marks for review in reviews_in(mark) if review.decides}
    if unread := sorted(sources - {0, *job.merge_projects}):
        raise InputError(
            f"Some tasks of project {job.project} were settled by reviews in project "
            f"{listing(unread)}, which this run does not read. Add --merge-project {unread[0]} and "
            "--match-on as before, or end those reviews with --forget-reviews."
        )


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
