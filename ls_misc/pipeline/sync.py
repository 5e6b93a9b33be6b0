"""Make a project's predictions match its consensus."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ls_misc.errors import TooFewVotesError
from ls_misc.pipeline.analyse import Analysis, analyse
from ls_misc.records import MODEL_VERSION
from ls_misc.settings import Job
from ls_misc.studio.client import Project, Studio
from ls_misc.studio.plan import Plan, make_plan
from ls_misc.studio.push import Pushed, push
from ls_misc.summary import Summary
from ls_misc.text import listing, plural


@dataclass(frozen=True, kw_only=True)
class SyncSummary(Summary):
    """A summary, and what became of the predictions. In a dry run, what would have.

    Attributes
    ----------
    too_few_votes
        The tasks that have votes, but not enough for a prediction.
    refused
        The server's reason, for each task whose prediction it refused.
    """

    project: int
    dry_run: bool
    created: int
    updated: int
    removed: int
    unchanged: int
    too_few_votes: int
    refused: Mapping[int, str]
    where_to_look: str

    def lines(self) -> Iterable[str]:
        yield from super().lines()
        if self.too_few_votes:
            yield f"No prediction yet: {plural(self.too_few_votes, 'task')} below --min-votes"
        yield (
            f"Predictions{' (dry run, nothing written)' if self.dry_run else ''}: "
            f"{self.created:,} created, {self.updated:,} updated, {self.removed:,} removed, "
            f"{self.unchanged:,} unchanged"
        )
        if self.refused:
            reason = next(iter(self.refused.values()))
            yield f"Refused: the predictions for tasks {listing(self.refused)}. {reason}"
        yield self.where_to_look


def sync(studio: Studio, job: Job, *, dry_run: bool = False) -> SyncSummary:
    """Read everything, then plan, then write: a pull that fails part-way writes nothing."""
    return publish(studio, analyse(studio, job), dry_run=dry_run)


def publish(studio: Studio, analysis: Analysis, *, dry_run: bool = False) -> SyncSummary:
    """Write an analysis to its project."""
    project, decision = analysis.project, analysis.decision
    proposals = {int(task): p for task, p in decision.proposals(analysis.job.min_votes).items()}
    plan = make_plan(proposals, (p for task in analysis.tasks for p in task.predictions))
    if not proposals and not plan.remove:
        raise TooFewVotesError(_why_no_predictions(analysis))
    pushed = _as_planned(plan) if dry_run else push(studio, project.id, plan, len(analysis.tasks))

    summary = Summary.of(decision, analysis.job.method.name)
    summary.warnings.extend(_warnings(project, pushed))
    voted = {item.task for _, outcome in decision for item in outcome.poll.items.names}
    return SyncSummary(
        **vars(summary),
        project=project.id,
        dry_run=dry_run,
        created=pushed.created,
        updated=pushed.updated,
        removed=pushed.removed,
        unchanged=len(plan.unchanged),
        too_few_votes=len(voted) - len(proposals),
        refused=pushed.refused,
        where_to_look=_where_to_look(studio.url, project),
    )


def _as_planned(plan: Plan) -> Pushed:
    return Pushed(len(plan.create), len(plan.relabel) + len(plan.rescore), len(plan.remove))


def _why_no_predictions(analysis: Analysis) -> str:
    project, collection = analysis.project.id, analysis.decision.collection
    most = max((int(poll.votes_per_item.max()) for poll in collection.polls.values()), default=0)
    left_out = listing(f"{why} ({n:,})" for why, n in collection.ledger.left_out.items())
    aside = f" Left out: {left_out}." if left_out else ""
    if most == 0:
        return (
            f"Project {project} has no votes yet on its {plural(len(analysis.tasks), 'task')}."
            f"{aside} Run this again once annotators have submitted some."
        )
    if most > 1:
        return (
            f"No task in project {project} has {analysis.job.min_votes} votes; the most is {most}."
            f"{aside} Lower --min-votes, or collect more votes."
        )
    fix = (
        f"Its overlap is {analysis.project.overlap}, so wait for a second annotator"
        if analysis.project.overlap > 1
        else f"Turn overlap on with `ls-misc setup --project {project} --overlap 3`"
    )
    return (
        f"Project {project} has no overlap: no task has votes from two annotators.{aside} {fix}, "
        "pool other projects with --merge-project, or accept lone votes with --min-votes 1."
    )


def _warnings(project: Project, pushed: Pushed) -> Iterable[str]:
    if pushed.deleted_tasks:
        yield f"These tasks were deleted during the run: {listing(pushed.deleted_tasks)}."
    if project.prefills_consensus:
        yield (
            "The project pre-fills the label stream with the consensus, which sways later votes. "
            'Turn off "Use predictions to prelabel tasks" under Settings > Annotation.'
        )


def _where_to_look(url: str, project: Project) -> str:
    where = f'Open a task at {url}/projects/{project.id}/data to see its "{MODEL_VERSION}" tab.'
    if project.model_version == MODEL_VERSION:
        return where
    return f"{where} To sort tasks by confidence, run `ls-misc review --project {project.id}`."
