"""Set a project's overlap and honeypots, and tell whether it is ready for a consensus."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from ls_misc.collect.gold import GoldAnswers
from ls_misc.collect.merge import merge_tasks
from ls_misc.collect.tasks import collect
from ls_misc.errors import InputError
from ls_misc.settings import Job
from ls_misc.state.folder import StateFolder
from ls_misc.studio.client import Studio
from ls_misc.studio.overlap import OverlapChange, plan_overlap
from ls_misc.studio.webhooks import webhook_url
from ls_misc.wording import plural
from ls_misc.workflows.analyse import CheckedJob, project_with_votes
from ls_misc.workflows.checks import (
    SQLITE_ADVICE,
    Level,
    check_gold,
    check_honeypots,
    check_options,
    check_overlap,
    check_prefill,
    check_questions,
    check_token,
    check_undo_without_note,
    check_webhooks,
)
from ls_misc.workflows.honeypots import plan_honeypots
from ls_misc.workflows.prelabelling import PrelabellingPlan, exposed_predictions, should_turn_off
from ls_misc.workflows.project_record import add_reviewers
from ls_misc.workflows.tabs import read_tabs

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Check:
    """One finding. Unless it is ``ok``, its message says how to fix it."""

    name: str
    status: Level
    message: str


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What was changed, and how the project now stands. In a dry run, how it would."""

    project: int
    dry_run: bool
    changes: list[str]
    checks: list[Check]

    @property
    def ready(self) -> bool:
        return all(check.status != "problem" for check in self.checks)

    @property
    def options_work(self) -> bool:
        return all(check.status != "problem" for check in self.checks if check.name == "options")

    def lines(self) -> Iterable[str]:
        for change in self.changes:
            yield f"{'Would change' if self.dry_run else 'Changed'}: {change}"
        if not self.changes:
            yield "Nothing was changed."
        for check in self.checks:
            yield f"{check.status:<8} {check.name:<10} {check.message}"


def setup(
    studio: Studio,
    job: Job,
    *,
    overlap: int | None = None,
    share: int | None = None,
    honeypots: bool | None = None,
    public_url: str | None = None,
    dry_run: bool = False,
    state_dir: Path | None = None,
) -> Setup:
    """Check a project, and set its ``overlap``, ``share`` and ``honeypots`` if given.

    The job's reviewers are added to the project's record. ``public_url`` is a listener's address
    to try. A run that is interrupted can be run again.
    """
    if honeypots and not job.rules.gold:
        raise InputError(
            "--honeypots needs the tasks' known answers. Add --gold FILE.", option="--honeypots"
        )
    hook_url = None if public_url is None else webhook_url(public_url, job.project)
    job.method.build()
    project = project_with_votes(studio, job.project)
    planned = replace(
        project,
        overlap=overlap or project.overlap,
        # A change of overlap that was interrupted may have left the share above 100.
        overlap_share=share or min(project.overlap_share, 100),
    )
    if share and share < 100 and planned.overlap == 1:
        raise InputError(
            "--overlap-share needs an overlap to give them. Add --overlap 2, or more.",
            option="--overlap-share",
        )
    change = plan_overlap(studio, project, planned) if overlap or share else None
    folder = StateFolder(state_dir)
    gold = _read_gold(studio, job) if job.rules.gold else GoldAnswers({})
    wanted = None
    if honeypots is not None:
        wanted = gold.tasks if honeypots else set()
    plan = plan_honeypots(studio, project, folder, wanted)
    sets_overlap = bool(overlap or share)
    turn_off = sets_overlap and should_turn_off(studio, planned)
    if turn_off:
        planned = replace(planned, prefills=False)
    exposed = exposed_predictions(studio, planned, gold.tasks, overlap_changes=bool(change))
    hiding = PrelabellingPlan(turn_off, exposed) if sets_overlap else PrelabellingPlan()
    acts = change is not None or honeypots is not None or hiding != PrelabellingPlan()
    # The checks come first, so that a server that fails one of them has not been changed.
    findings = {
        "token": check_token(studio),
        "questions": check_questions(project),
        "overlap": check_overlap(studio, planned, job, plan, changing=change is not None),
        "pre-fill": check_prefill(studio, planned, len(exposed) - len(hiding.remove)),
        "webhooks": check_webhooks(studio, project.id, hook_url),
    }
    if warning := read_tabs(studio, project).review_warning:
        findings["review"] = "warning", warning
    if studio.on_sqlite:
        findings["database"] = "ok", SQLITE_ADVICE
    if job != Job(project=job.project):
        findings["options"] = check_options(studio, job)
    if gold.answers:
        findings["gold"] = check_gold(gold, plan)
    if plan.wanted:
        findings["honeypots"] = check_honeypots(planned, plan, acts=acts)
    elif honeypots is not None and not plan.note.is_complete:
        findings["honeypots"] = check_undo_without_note(project, plan)
    reviewer_changes = []
    if job.rules.reviewers and findings["options"][0] != "problem":
        reviewer_changes = add_reviewers(studio, job, folder, dry_run=dry_run)
    if acts and not dry_run:
        logger.info("Setting up project %d (%s)", project.id, project.title)
        with folder.lock(project.id):
            plan.save_note()
            hiding.apply(studio, project)
            plan.apply(studio, project, change)
    return Setup(
        project=project.id,
        dry_run=dry_run,
        changes=[
            *(_describe(change) if change else ()),
            *hiding.changes(),
            *(plan.changes() if acts else ()),
            *reviewer_changes,
        ],
        checks=[Check(name, *finding) for name, finding in findings.items()],
    )


def _describe(change: OverlapChange) -> Iterable[str]:
    """List what a change of overlap does, for the summary."""
    before, after = change.before, change.after
    if before == after:
        yield f"overlap of the tasks that have less than the project's {after.overlap}"
    if before.overlap != after.overlap:
        yield f"overlap, from {before.overlap} to {after.overlap}"
    if before.overlap_share != after.overlap_share:
        yield f"share of tasks with overlap, from {before.overlap_share} to {after.overlap_share} %"
    if change.reopened:
        yield f"{plural(change.reopened, 'finished task')} back in the label stream"
    if change.reset:
        yield f"{plural(change.reset, 'task')} with a raised overlap, down to {after.overlap}"


def _read_gold(studio: Studio, job: Job) -> GoldAnswers:
    """Match the gold file's answers to the project's tasks."""
    checked = CheckedJob.read(studio, job)
    assert checked.gold_file
    tasks = list(studio.tasks(job.project, checked.data_fields))
    duplicates = merge_tasks(tasks, {}, job.match_on).duplicates if job.match_on else {}
    questions = collect(tasks, checked.config, checked.rules).questions
    data = ((task.id, task.data) for task in tasks)
    return checked.gold_file.read(questions).answers(questions, data, duplicates)
