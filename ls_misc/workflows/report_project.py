"""Report on a project. The server is only read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from ls_misc.quality.stand_ins import StandIns
from ls_misc.questions.variables import field_of, variables_in
from ls_misc.records.tasks import AnnotatorId
from ls_misc.report import Report, build_report
from ls_misc.report.grouping import Grouping, top_fields
from ls_misc.report.titles import TaskData
from ls_misc.run import ProjectRun
from ls_misc.settings import Job
from ls_misc.studio.client import PAGE_SIZE, Project, Studio, User
from ls_misc.studio.views import data_fields
from ls_misc.workflows.analyse import analyse_project
from ls_misc.workflows.report import log_omitted_warnings


def analyse_by(studio: Studio, job: Job, by: Sequence[str]) -> ProjectRun:
    """Analyse a project, keeping the fields of ``--by``. A sample of tasks checks them early."""
    if by:
        project = studio.project(job.project).id
        first = islice(studio.list_tasks(project, ["id", "data"], {}), PAGE_SIZE)
        Grouping.of(by, ((raw["id"], raw["data"]) for raw in first), data_fields(studio, project))
    return analyse_project(studio, job, data_fields=top_fields(by))


def report_on_project(
    studio: Studio,
    analysis: ProjectRun,
    *,
    url: str | None = None,
    by: Sequence[str] = (),
    with_tasks: bool = True,
    stand_ins: StandIns | None = None,
) -> Report:
    """Fetch the annotators' names and the listed tasks' data, and gather the figures.

    Links lead to ``url``, for when readers reach Label Studio by another address than we do.
    Without ``with_tasks`` the figures are the same, but nothing of any task is fetched.
    """
    report = build_report(
        with_names_and_links(studio, analysis, url),
        stand_ins=stand_ins,
        grouping=Grouping.of(by, analysis.task_data()) if by else None,
        task_data=shown_data(studio, analysis.project) if with_tasks else lambda _: {},
        is_brief=not with_tasks,
    )
    if stand_ins and with_tasks:
        log_omitted_warnings(analysis)
    return report


def shown_data(studio: Studio, project: Project) -> TaskData:
    """Fetch only what annotators were shown: other fields may hold what a reader should not see."""
    fields = list(dict.fromkeys(map(field_of, variables_in(project.label_config))))
    return lambda ids: {t.id: t.data for t in studio.tasks(project.id, fields, ids=map(int, ids))}


def with_names_and_links(studio: Studio, run: ProjectRun, url: str | None = None) -> ProjectRun:
    """Return the run with its annotators' names, and its tasks' addresses under ``url``."""
    users = [user for user in studio.users() if not user.is_removed]
    task_url = f"{(url or studio.url).rstrip('/')}/projects/{run.project.id}/data?task={{}}"
    return replace(run, names=_names(users), task_url=task_url)


def _names(users: Sequence[User]) -> dict[AnnotatorId, str]:
    """Return each user's name, or their email if they have no name or share it with another."""
    uses = Counter(user.name for user in users)
    return {
        user.id: user.name if user.name and uses[user.name] == 1 else user.email or str(user.id)
        for user in users
    }
