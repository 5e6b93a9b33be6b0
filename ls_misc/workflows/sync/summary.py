"""What a sync did, or why it had nothing to do."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from ls_misc.collect.too_large import describe_too_large
from ls_misc.decide.decision import Decision
from ls_misc.decide.summary import Summary
from ls_misc.records.tasks import MODEL_VERSION, TaskId
from ls_misc.run import ProjectRun
from ls_misc.studio.client import PREFILL_WARNING, Project
from ls_misc.studio.plan import Plan
from ls_misc.studio.push import Pushed
from ls_misc.wording import listing, plural
from ls_misc.workflows.analyse import no_overlap_advice
from ls_misc.workflows.sync.more_votes import MoreVotes


@dataclass(frozen=True, kw_only=True)
class SyncSummary(Summary):
    """A summary, and what became of the predictions. In a dry run, what would have.

    Attributes
    ----------
    too_few_votes
        The tasks that have votes, but not enough for a prediction.
    refused
        The reason, for each task whose prediction could not be written.
    unconfirmed
        The tasks that may yet get a second prediction, from a write that was never answered.
    more_votes
        What became of the tasks in doubt, if a target confidence was given.
    withheld
        The tasks that get no prediction because it would give away a gold answer.
    waiting
        The other tasks that have enough votes, and get no prediction until they are finished.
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
    more_votes: MoreVotes | None = None
    unconfirmed: Sequence[int] = ()
    withheld: int = 0
    waiting: int = 0

    def lines(self) -> Iterable[str]:
        yield from super().lines()
        if self.too_few_votes:
            yield f"No prediction yet: {plural(self.too_few_votes, 'task')} below --min-votes"
        if self.waiting:
            yield (
                f"No prediction yet: {plural(self.waiting, 'task')} still in the label stream, "
                "where annotators could be shown it"
            )
        if self.withheld:
            yield f"No prediction, to keep the answer hidden: {plural(self.withheld, 'gold task')}"
        yield (
            f"Predictions{' (dry run, nothing written)' if self.dry_run else ''}: "
            f"{self.created:,} created, {self.updated:,} updated, {self.removed:,} removed, "
            f"{self.unchanged:,} unchanged"
        )
        if self.refused:
            yield describe_refusals(self.refused)
        if self.unconfirmed:
            yield (
                f"Unconfirmed: a write on tasks {listing(self.unconfirmed)} was never answered, "
                "and may still land. Run this again in a few minutes, to remove any duplicates."
            )
        if self.more_votes:
            yield from self.more_votes.lines()
        yield self.where_to_look


def summarise(
    url: str,
    analysis: ProjectRun,
    plan: Plan,
    pushed: Pushed | None,
    more_votes: MoreVotes | None = None,
) -> SyncSummary:
    """Count what a run wrote and what it left out. ``pushed`` is ``None`` in a dry run."""
    project, decision = analysis.project, analysis.decision
    n_updates = len(plan.relabel) + len(plan.rescore)
    done = pushed or Pushed(len(plan.create), n_updates, len(plan.remove))
    summary = Summary.of(decision)
    summary.warnings.extend(_warnings(project, done))
    unchanged = len(plan.unchanged) + len(plan.deferred)
    answered = _with_duplicates(decision, decision.scores())
    voted = _with_duplicates(decision, chain(*(outcome.poll.tasks for _, outcome in decision)))
    return SyncSummary(
        **vars(summary),
        project=project.id,
        dry_run=pushed is None,
        created=done.created,
        updated=done.updated,
        removed=done.removed,
        unchanged=unchanged,
        too_few_votes=len(voted.difference(answered, analysis.withheld_gold)),
        refused=done.refused,
        where_to_look=_where_to_look(url, project),
        more_votes=more_votes,
        unconfirmed=done.unconfirmed,
        withheld=len(analysis.withheld_gold),
        waiting=len(answered.intersection(analysis.withheld).difference(analysis.withheld_gold)),
    )


def _with_duplicates(decision: Decision, tasks: Iterable[TaskId]) -> set[TaskId]:
    """Return the tasks and their duplicates, since each duplicate gets a prediction too."""
    found = set(tasks)
    return found.union(*(rest for task, rest in decision.polls.duplicates.items() if task in found))


def describe_refusals(refused: Mapping[int, str]) -> str:
    tasks = f"{'task' if len(refused) == 1 else 'tasks'} {listing(refused)}"
    return f"Refused: the write to {tasks}. {next(iter(refused.values()))} A later run tries again."


def why_no_predictions(analysis: ProjectRun) -> str:
    """Explain why no task has a prediction, and what would give it one."""
    project, polls = analysis.project.id, analysis.decision.polls
    if too_large := describe_too_large(polls.too_large):
        return f"No task in project {project} gets a prediction. {too_large}"
    if losses := " ".join(map(str, polls.ledger.losses)):
        return f"No task in project {project} has enough votes left. {losses}"
    most = max((int(poll.people_per_item.max()) for poll in polls.by_question.values()), default=0)
    needed = polls.votes_needed.usual
    left_out = polls.ledger.describe_left_out()
    aside = f" {left_out}" if left_out else ""
    if most == 0:
        return (
            f"Project {project} has no votes yet on its {plural(len(analysis.tasks), 'task')}."
            f"{aside} Run this again once annotators have submitted some."
        )
    if most >= needed and analysis.withheld_gold:
        return (
            f"In project {project}, only gold tasks have enough votes so far, and a prediction "
            "would give their answers away. Collect more votes, or lower --min-votes."
        )
    if most > 1:
        return (
            f"No task in project {project} has {needed} votes; the most is {most}."
            f"{aside} Lower --min-votes, or collect more votes."
        )
    return f"{no_overlap_advice(analysis.project)}{aside} To accept lone votes, give --min-votes 1."


def _warnings(project: Project, pushed: Pushed) -> Iterable[str]:
    if pushed.deleted_tasks:
        yield f"These tasks were deleted during the run: {listing(pushed.deleted_tasks)}."
    if project.prefills_consensus:
        yield PREFILL_WARNING


def _where_to_look(url: str, project: Project) -> str:
    where = f'Open a task at {url}/projects/{project.id}/data to see its "{MODEL_VERSION}" tab.'
    if project.model_version == MODEL_VERSION:
        return where
    return f"{where} To sort tasks by confidence, run `ls-misc review --project {project.id}`."
