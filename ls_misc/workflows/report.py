"""Report on a project or on files of votes. The server is only read."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from ls_misc.decide.summary import Summary
from ls_misc.errors import InputError
from ls_misc.output.atomic import atomic_write, check_output
from ls_misc.quality.stand_ins import StandIns
from ls_misc.questions.variables import field_of, variables_in
from ls_misc.records import Json
from ls_misc.records.tasks import AnnotatorId, TaskId
from ls_misc.report import Report, build_report, render_html, render_json
from ls_misc.report.figures import Finding, Result
from ls_misc.report.grouping import Grouping, top_fields
from ls_misc.report.models.figures import ModelReport
from ls_misc.report.models.text import model_lines
from ls_misc.report.result_text import result_lines
from ls_misc.run import ProjectRun, Run
from ls_misc.settings import FileOptions, Job, Method, Rules
from ls_misc.state.folder import StateFolder
from ls_misc.studio.client import PAGE_SIZE, Studio, User
from ls_misc.studio.views import data_fields
from ls_misc.workflows.analyse import analyse_files, analyse_project
from ls_misc.workflows.pictures import PictureLoader

logger = logging.getLogger(__name__)

_RENDERERS = {"": render_html, ".html": render_html, ".htm": render_html, ".json": render_json}
_FINDINGS_SHOWN = 8


@dataclass(frozen=True, kw_only=True)
class ReportSummary(Summary):
    """A summary, the results, what needs attention, and where the report went."""

    attention: Sequence[Finding]
    results: Sequence[Result]
    models: ModelReport
    output: str

    def lines(self) -> Iterable[str]:
        yield from super().lines()
        for result in self.results:
            yield from result_lines(result)
        yield from model_lines(self.models)
        # The summary has already given the warnings that belong to no question.
        findings = [f for f in self.attention if f.question is not None or f.section]
        for finding in findings[:_FINDINGS_SHOWN]:
            where = "" if finding.question is None else f" on {finding.question}"
            yield f"Attention{where}: {finding.title}"
        if not self.votes:
            yield "Attention: there are no votes yet."
        if len(findings) > _FINDINGS_SHOWN:
            yield f"Attention: {len(findings) - _FINDINGS_SHOWN:,} more in the report"
        yield f"Wrote the report to {'standard output' if self.output == '-' else self.output}"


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
    project = analysis.project
    # Only what annotators were shown: other fields may hold what a reader should not see.
    fields = list(dict.fromkeys(map(field_of, variables_in(project.label_config))))

    def task_data(ids: Collection[TaskId]) -> dict[TaskId, Json]:
        if not with_tasks:
            return {}
        return {task.id: task.data for task in studio.tasks(project.id, fields, ids=map(int, ids))}

    report = build_report(
        with_names_and_links(studio, analysis, url),
        stand_ins=stand_ins,
        grouping=Grouping.of(by, analysis.task_data()) if by else None,
        task_data=task_data,
        is_brief=not with_tasks,
    )
    if stand_ins and with_tasks:
        log_omitted_warnings(analysis)
    return report


def with_names_and_links(studio: Studio, run: ProjectRun, url: str | None = None) -> ProjectRun:
    """Return the run with its annotators' names, and its tasks' addresses under ``url``."""
    users = [user for user in studio.users() if not user.is_removed]
    task_url = f"{(url or studio.url).rstrip('/')}/projects/{run.project.id}/data?task={{}}"
    return replace(run, names=_names(users), task_url=task_url)


def load_stand_ins(state_dir: str | Path | None = None) -> StandIns:
    """Return the stand-ins that every anonymous report made with this state folder shares."""
    return StandIns(StateFolder(state_dir).stand_in_key())


def log_omitted_warnings(run: Run) -> None:
    """Log the warnings that an anonymous report leaves out, so that the admin still sees them."""
    for notice in run.decision.polls.ledger.notices:
        if notice.names_people:
            logger.warning("Warning: %s", notice)


def _names(users: Sequence[User]) -> dict[AnnotatorId, str]:
    """Return each user's name, or their email if they have no name or share it with another."""
    uses = Counter(user.name for user in users)
    return {
        user.id: user.name if user.name and uses[user.name] == 1 else user.email or str(user.id)
        for user in users
    }


def report_on_files(
    paths: Sequence[str | Path],
    method: Method,
    rules: Rules,
    options: FileOptions,
    min_votes: int = Job.min_votes,
    by: Sequence[str] = (),
    *,
    stand_ins: StandIns | None = None,
) -> Report:
    with analyse_files(paths, method, rules, options, min_votes) as run:
        grouping = Grouping.of(by, run.task_data()) if by else None
        report = build_report(run, stand_ins=stand_ins, grouping=grouping)
    if stand_ins:
        log_omitted_warnings(run)
    return report


def check_destination(output: str | Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse, before the work starts, an output that :func:`write_report` could not write."""
    if Path(output).suffix.lower() not in _RENDERERS:
        raise InputError(
            f"Cannot write {output}: end the name in .html or .json. For a PDF, print the page."
        )
    check_output(output, inputs)


def write_report(
    report: Report, output: str | Path, pictures: PictureLoader | None = None
) -> ReportSummary:
    """Write the page, with any ``pictures`` embedded, or JSON if the name ends in ``.json``."""
    render = _RENDERERS[Path(output).suffix.lower()]
    text = render(pictures.embed(report) if pictures and render is render_html else report)
    with atomic_write(output) as stream:
        stream.write(text)
    return ReportSummary(
        **vars(report.summary),
        attention=report.attention,
        results=report.results,
        models=report.models,
        output=str(output),
    )
