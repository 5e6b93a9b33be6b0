"""Make one annotator's feedback from a project, which is only read."""

import json
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import replace

from ls_misc.polls.fitter import Fitter
from ls_misc.records.tasks import Annotation, AnnotatorId, Task, TaskId
from ls_misc.report.feedback import Feedback, build_feedback
from ls_misc.run import ProjectRun
from ls_misc.settings import Job, Server
from ls_misc.state.file import StateFile
from ls_misc.state.folder import StateFolder
from ls_misc.studio.client import Project, Studio
from ls_misc.workflows.analyse import CheckedJob
from ls_misc.workflows.feedback import find_annotator, log_warnings
from ls_misc.workflows.honeypot_note import HoneypotNote
from ls_misc.workflows.report_project import shown_data, with_names_and_links
from ls_misc.workflows.sync.refresh import refresh
from ls_misc.workflows.withholding import is_open


def feedback_on_project(server: Server, job: Job, who: str, url: str | None = None) -> Feedback:
    """Read the project, and what earlier syncs saw of annotations that were corrected since."""
    folder = StateFolder()
    with Studio(server) as studio:
        checked = CheckedJob.read(studio, job, folder)
        seen = StateFile(folder.file_for(studio.url, job.project)).load(read_only=True).snapshots
        tasks, exposed = {}, list[Task]()
        for project in (checked.project, *checked.sources):
            snapshot, _ = refresh(studio, project, checked.data_fields, seen.get(project.id))
            found = snapshot.tasks.as_list()
            tasks[project.id] = [_with_former_votes(task, checked.reviewers) for task in found]
            exposed += _can_be_handed_out(project, found, folder)
        run = checked.analyse(tasks, Fitter(job.method.build()))
        run = replace(with_names_and_links(studio, run, url), withheld=_withheld(run, exposed))
        log_warnings(run)
        corrected = _corrected(run)
        emails: dict[AnnotatorId, str] = {u.id: u.email for u in studio.users() if not u.is_removed}
        annotator = find_annotator(run, who, emails, corrected)
        task_data = shown_data(studio, checked.project)
        return build_feedback(run, annotator, task_data, corrected.get(annotator, ()))


def _with_former_votes(task: Task, reviewers: Set[int]) -> Task:
    """Give back their own vote to the authors whose annotation a reviewer has saved over."""
    former = [
        Annotation(
            id=-one.id,
            annotator=one.annotator,
            result=tuple(json.loads(one.former)),
            created_at=one.created_at,
            updated_at=one.created_at,
            lead_time=one.lead_time,
        )
        for one in task.annotations
        if one.former and one.editor in reviewers and not one.cancelled
    ]
    return task._replace(annotations=(*task.annotations, *former)) if former else task


def _corrected(run: ProjectRun) -> dict[AnnotatorId, list[TaskId]]:
    """Return, by author, the tasks on which a review has replaced a vote that we never saw."""
    corrected = defaultdict(list)
    for task in run.tasks:
        reviews = run.decision.polls.reviews.get(task.id, ())
        reviewers = {review.annotation: review.reviewer for review in reviews if review.decides}
        known = {one.annotator for one in task.annotations if one.id not in reviewers}
        for one in task.annotations:
            if one.annotator and one.annotator not in {*known, reviewers.get(one.id)}:
                corrected[one.annotator].append(task.id)
    return corrected


def _can_be_handed_out(project: Project, tasks: Sequence[Task], folder: StateFolder) -> list[Task]:
    """Return the open tasks, and the honeypots, also those whose overlap the server has reset."""
    note = HoneypotNote.load(folder.honeypots_of(project.id, project.created_at), project)
    noted = note.overlaps if note else {}
    return [task for task in tasks if is_open(task, project) or task.id in noted]


def _withheld(run: ProjectRun, exposed: Sequence[Task]) -> set[TaskId]:
    """Return the run's tasks that are ``exposed``, or were pooled with one that is."""
    ids = {task.id for task in exposed}
    annotations = {one.id for task in exposed for one in task.annotations}
    duplicates = run.decision.polls.duplicates
    return {
        task.id
        for task in run.tasks
        if task.id in run.withheld
        or not ids.isdisjoint([task.id, *duplicates.get(task.id, ())])
        or any(one.id in annotations for one in task.annotations)
    }
