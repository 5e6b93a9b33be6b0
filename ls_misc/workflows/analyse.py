"""Read the votes of a project, and decide every question. Nothing here writes."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace

from ls_misc.collect.content import ContentCache, origins_in, with_content
from ls_misc.collect.gold import with_gold
from ls_misc.collect.guideline import after_guideline_change, votes_needed
from ls_misc.collect.merge import merge_tasks
from ls_misc.collect.notices import Notice
from ls_misc.collect.reviews import overwritten
from ls_misc.collect.tabulation import Tabulation
from ls_misc.collect.tasks import collect
from ls_misc.decide.audit import Sample, displaced
from ls_misc.decide.pipeline import decide
from ls_misc.engine.project_wide import project_wide_call
from ls_misc.errors import InputError
from ls_misc.polls.fitter import Fitter
from ls_misc.progress import step
from ls_misc.questions.config.label_config import LabelConfig
from ls_misc.questions.config.parse import parse_config
from ls_misc.questions.variables import field_of, variables_in
from ls_misc.records import Json
from ls_misc.records.project_record import ProjectRecord
from ls_misc.records.published import CopyMark
from ls_misc.records.review_notes import reviews_in
from ls_misc.records.tasks import Task, TaskId
from ls_misc.run import ProjectRun
from ls_misc.settings import Job, Rules
from ls_misc.state.folder import StateFolder
from ls_misc.state.members import load_members
from ls_misc.studio.client import Project, Studio
from ls_misc.studio.members import identify
from ls_misc.studio.project_record import read_record
from ls_misc.wording import listing, plural
from ls_misc.workflows.gold_file import GoldFile
from ls_misc.workflows.sync.refresh import read_in_full
from ls_misc.workflows.tabs import read_tabs
from ls_misc.workflows.withholding import finished_among, withheld_tasks

logger = logging.getLogger(__name__)


def analyse_project(
    studio: Studio, job: Job, *, data_fields: Collection[str] | None = ()
) -> ProjectRun:
    """Read a whole project and decide its votes, without the saved tasks and fits of a sync.

    Tasks keep ``data_fields`` of their data besides what we need, or all of it if ``None``.
    """
    fitter = Fitter(job.method.build())
    checked = CheckedJob.read(studio, job)
    kept = None if data_fields is None else {*checked.data_fields, *data_fields}
    tasks = {job.project: read_in_full(studio, checked.project, kept).tasks.as_list()}
    for source in checked.sources:
        tasks[source.id] = read_in_full(studio, source, checked.data_fields).tasks.as_list()
    return checked.analyse(tasks, fitter)


@dataclass(frozen=True)
class CheckedJob:
    """A job that suits its project's labeling config, with all that it needs but the tasks.

    Attributes
    ----------
    sources
        The other projects whose votes are pooled.
    rules
        The job's rules, with ids in place of the emails of ``members``, and all ``reviewers``.
    records
        What the server keeps for us about the project and each source, by project id.
    reviewers
        The users whom the job names as reviewers, and those in the project's record.
    data_fields
        The fields of a task's data that deciding needs.
    max_confidence
        The limit of the project's review tab, if it has one.
    sample
        The tasks in its audit tab.
    review_tab
        The id of its review tab, if it has one.
    review_tab_warning
        Why that tab does not list the tasks in doubt, and how to mend it.
    """

    job: Job
    project: Project
    sources: Sequence[Project]
    config: LabelConfig
    rules: Rules
    members: Mapping[str, int]
    records: Mapping[int, ProjectRecord]
    reviewers: Set[int]
    gold_file: GoldFile | None
    data_fields: Collection[str]
    max_confidence: float | None
    sample: Sample | None
    review_tab: int | None
    review_tab_warning: str | None

    @classmethod
    def read(cls, studio: Studio, job: Job, folder: StateFolder | None = None) -> CheckedJob:
        """Read all but the tasks. Raises ``InputError`` for a bad config, rule or gold file."""
        project = project_with_votes(studio, job.project)
        config = parse_config(project.label_config)
        sources = [project_with_votes(studio, key) for key in job.merge_projects]
        known = load_members((folder or StateFolder()).members_of(studio.url))
        members = identify(studio, job.rules.users, job.projects_read, known)
        rules = job.rules.with_ids({user: email for email, user in members.items()})
        records = {key: read_record(studio, key) for key in job.projects_read}
        recorded = records[job.project].reviewers
        reviewers = _users_among(studio, rules.reviewers, {*recorded, *members.values()})
        if not rules.forget_reviews:
            reviewers |= recorded
        rules = replace(rules, reviewers=sorted({*rules.reviewers, *map(str, reviewers)}))
        questions = collect([], config, rules, ordinal=job.method.needs_order).questions
        fields = {*config.data_fields, *filter(None, [job.match_on])}
        if rules.content_under(job.method.name) != "off":
            origins = origins_in(config, questions, rules).values()
            fields.update(field for origin in origins for field in origin.fields)
        gold_file = GoldFile.of(job, project) if rules.gold else None
        if gold_file:
            # These fields tell whether an export's ids stand for the same tasks here.
            shown = set(map(field_of, variables_in(project.label_config)))
            # Only the tasks tell which questions a Repeater has, so its gold is read after them.
            if not config.unfold:
                shown &= gold_file.read(questions).rows[0].task.data.keys()
            if not job.match_on:
                fields |= shown
        tabs = read_tabs(studio, project)
        return cls(
            job,
            project,
            sources,
            config,
            rules,
            members,
            records,
            reviewers,
            gold_file,
            fields,
            *tabs,
        )

    @property
    def cache_key(self) -> object:
        """What the predictions depend on, besides the job and the tasks."""
        settings = self.project.label_config, self.project.prefills, self.project.skip_queue
        records = self._records_in_force
        tabs = self.max_confidence, self.sample, self.review_tab_warning
        return settings, self.rules, records, self.gold_file, tabs

    @property
    def _records_in_force(self) -> dict[int, ProjectRecord]:
        """The records as ``collect`` takes them. The project's own has this run's reviewers."""
        own = replace(self.records[self.project.id], reviewers=self.reviewers)
        return {0: own} | {source.id: self.records[source.id] for source in self.sources}

    @step("Collecting the votes")
    def analyse(
        self,
        tasks_by_project: Mapping[int, Sequence[Task]],
        fitter: Fitter,
        tabulation: Tabulation | None = None,
        content_cache: ContentCache | None = None,
    ) -> ProjectRun:
        """Decide, given the tasks of the project and of each of its sources."""
        job, tasks = self.job, tasks_by_project[self.project.id]
        if not self.rules.forget_reviews:
            _check_sources(job, tasks, self.records[job.project])
        warnings: list[str] = []
        duplicates: dict[TaskId, list[TaskId]] = {}
        if job.match_on:
            others = {source.id: tasks_by_project[source.id] for source in self.sources}
            tasks, duplicates, warnings = merge_tasks(tasks, others, job.match_on)

        def task_data() -> Iterator[tuple[TaskId, Json]]:
            return ((task.id, task.data) for task in tasks)

        polls = collect(
            tasks,
            self.config,
            self.rules,
            ordinal=job.method.needs_order,
            kept=tabulation,
            records=self._records_in_force,
        )
        polls = polls.with_duplicates(duplicates)
        if (mode := self.rules.content_under(job.method.name)) != "off":
            config = self.config.repeated_for(polls.by_question)
            origins = origins_in(config, polls.questions, self.rules)
            polls = with_content(polls, origins, task_data, mode, content_cache)
        if self.gold_file:
            gold = self.gold_file.read(polls.questions)
            found = project_wide_call(
                "gold", gold.answers, polls.questions, task_data(), duplicates
            )
            polls = with_gold(polls, found.on({task.id for task in tasks}))
        polls = after_guideline_change(polls, self.rules.guideline_changed_at)
        polls.ledger.warn(*warnings, *overwritten(tasks, polls.reviews))
        logger.info("Aggregating %s", plural(polls.ledger.votes, "vote"))
        own_tasks = tasks_by_project[self.project.id]
        with_one, with_more = polls.split_by_overlap()
        accepted: Set[TaskId] = frozenset()
        if job.min_votes is None:
            accepted = finished_among(with_one, self.project, own_tasks, duplicates)
        polls = replace(polls, votes_needed=votes_needed(polls, job.min_votes, accepted))
        if with_one and not (with_more or polls.gold_tasks or polls.superseded):
            polls.ledger.withdraw("no-overlap")
            advice = no_overlap_advice(self.project)
            polls.ledger.notices.append(Notice(advice, kind="no-overlap", names_people=False))
        withheld = withheld_tasks(self.project, own_tasks, polls.gold_tasks, duplicates, accepted)
        if self.sample:
            polls.ledger.warn(*displaced(tasks, polls, self.sample))
        return ProjectRun(
            decision=decide(polls, fitter, self.sample, withheld.tasks),
            title=self.project.title,
            label_config=self.project.label_config,
            max_confidence=self.max_confidence,
            task_data=task_data,
            withheld=withheld.tasks,
            withheld_gold=withheld.gold,
            project=self.project,
            tasks=tasks,
        )


def project_with_votes(studio: Studio, key: int) -> Project:
    """Read a project. Refuse a published copy, in which the consensus would vote for itself."""
    project = studio.project(key)
    if mark := CopyMark.of(project.id, project.description):
        raise InputError(
            f"Project {project.id} is the published copy of project {mark.source}, so it holds "
            f"the consensus and no votes. The votes are in project {mark.source}."
        )
    return project


def no_overlap_advice(project: Project) -> str:
    """Say that no task has two votes, and how to get some."""
    fix = f"Turn overlap on with `ls-misc setup --project {project.id} --overlap 3`"
    if project.overlap > 1:
        fix = f"Its overlap is {project.overlap}, so wait for a second annotator"
    return (
        f"Project {project.id} has no overlap: no task has votes from two annotators. {fix}, or "
        "pool other projects with --merge-project, or duplicate tasks with --match-on."
    )


def _users_among(studio: Studio, names: Sequence[str], verified: Set[int]) -> set[int]:
    """Return the ids among ``names`` that are users'. Ask the server only if one is new."""
    ids = {int(name) for name in names if name.strip().isdecimal()}
    users = [] if ids <= verified else studio.users()
    return ids & {*verified, *(user.id for user in users)} if users else ids


def _check_sources(job: Job, tasks: Sequence[Task], record: ProjectRecord) -> None:
    """Refuse a job that omits a merged project with reviews, since those would seem deleted."""
    noted = [
        r
        for task in tasks
        for p in task.predictions
        if p.review_note
        for r in reviews_in(p.review_note)
    ]
    sources = {review.project for review in (*noted, *record.reviews.values()) if review.decides}
    if unread := sorted(sources - {0, *job.merge_projects}):
        raise InputError(
            f"Some tasks of project {job.project} were settled by reviews in project "
            f"{listing(unread)}, which this run does not read. Add --merge-project {unread[0]} and "
            "--match-on as before, or end those reviews with --forget-reviews.",
            option="--merge-project",
        )
