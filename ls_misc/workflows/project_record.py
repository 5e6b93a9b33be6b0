"""Save a run's reviewers, and the reviews that no prediction notes, in the project's record."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ls_misc.records.project_record import ProjectRecord
from ls_misc.records.review_notes import Review, reviews_in
from ls_misc.records.tasks import Task, TaskId
from ls_misc.settings import Job
from ls_misc.state.folder import StateFolder
from ls_misc.studio.client import Studio
from ls_misc.studio.plan import Plan
from ls_misc.studio.project_record import update_record
from ls_misc.wording import listing
from ls_misc.workflows.analyse import CheckedJob


def add_reviewers(studio: Studio, job: Job, folder: StateFolder, *, dry_run: bool) -> list[str]:
    """Add the job's reviewers to the record, remove none, and describe the change, if any."""
    job = replace(job, rules=replace(job.rules, forget_reviews=False))
    checked = CheckedJob.read(studio, job, folder)
    added = sorted(checked.reviewers - checked.records[job.project].reviewers)
    if not dry_run:
        record_reviewers(studio, checked)
    emails = {user: email for email, user in checked.members.items()}
    names = listing(emails.get(user, f"user {user}") for user in added)
    return [f"the project's reviewers, adding {names}"] if added else []


def record_reviewers(studio: Studio, checked: CheckedJob) -> None:
    """Add the job's reviewers to the record. Under ``forget_reviews`` they replace the others."""

    def with_reviewers(record: ProjectRecord) -> ProjectRecord:
        others = () if checked.rules.forget_reviews else record.reviewers
        return replace(record, reviewers={*others, *checked.reviewers})

    if checked.reviewers != checked.records[checked.project.id].reviewers:
        update_record(studio, checked.project.id, with_reviewers)


def record_reviews(
    studio: Studio,
    checked: CheckedJob,
    reviews: Mapping[TaskId, Sequence[Review]],
    plan: Plan,
    tasks: Mapping[int, Task],
) -> None:
    """Leave in the record just those of a run's ``reviews`` that no prediction has a note of.

    Call it after pushing ``plan``, with the ``tasks`` as they then are.
    """
    unnoted = {
        review.annotation: review
        for task, found in reviews.items()
        if not any(prediction.review_note for prediction in tasks[int(task)].predictions)
        for review in found
    }
    recorded = checked.records[checked.project.id].reviews
    withdrawn = {review.annotation for old in plan.remove for review in reviews_in(old.review_note)}
    seen = {*recorded, *withdrawn}

    def with_reviews(record: ProjectRecord) -> ProjectRecord:
        by_other_runs = {key: review for key, review in record.reviews.items() if key not in seen}
        return replace(record, reviews=by_other_runs | unnoted)

    if withdrawn or unnoted != recorded:
        update_record(studio, checked.project.id, with_reviews)
