"""Keep a second project in which each finished task has one annotation: the consensus.

The source is only read, and all that a later run needs is in the copy. The copy holds no
confidence, since every new vote would then rewrite every task.
"""

from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from ls_misc.collect.too_large import describe_too_large
from ls_misc.decide.summary import Summary
from ls_misc.errors import InputError, ServerError, TooFewVotesError
from ls_misc.output.selection import Selection
from ls_misc.questions.config.parse import parse_config
from ls_misc.records import Json
from ls_misc.records.parse import parse_own_predictions
from ls_misc.records.published import CopiedTask, FinalTask, content_digest
from ls_misc.records.tasks import MODEL_VERSION, Proposal, TaskId
from ls_misc.run import ProjectRun
from ls_misc.settings import Job
from ls_misc.state.folder import StateFolder
from ls_misc.studio import copy_project
from ls_misc.studio.client import Studio
from ls_misc.studio.copy_project import Copy
from ls_misc.studio.copy_tasks import CopyPlan, CopyWriter, plan_copy, read_copy
from ls_misc.wording import listing, plural
from ls_misc.workflows.analyse import analyse_project
from ls_misc.workflows.output import describe_left_out, describe_outdated
from ls_misc.workflows.sync.steady import steadied
from ls_misc.workflows.sync.summary import describe_refusals
from ls_misc.workflows.withholding import is_open

# A round of writes leaves work if tasks came without their annotations, or another run wrote too.
_ROUNDS = 5


@dataclass(frozen=True, kw_only=True)
class PublishSummary(Summary):
    """A summary, and what became of the copy's tasks, or in a dry run would.

    Attributes
    ----------
    copy, copy_url
        The published project. They are ``None`` in a dry run that would make it.
    edited
        The ids of the copy's tasks that were left alone, because a person changed or added them.
    waiting
        How many tasks have an answer, and are unfinished or honeypots.
    held
        The ids of the source's finished tasks that lost votes. Nothing was written for them.
    outdated
        How many of the tasks that qualify have an answer from before the guideline changed.
    not_published
        How many answers the limits left out, by reason.
    config_changed, config_problem
        Whether the copy got a new labeling config, and why it lacks the source's.
    refused
        Why the server did not take each of these tasks, by their ids in the source.
    """

    project: int
    dry_run: bool
    copy: int | None
    copy_url: str | None
    created: int
    updated: int
    removed: int
    unchanged: int
    edited: Sequence[int]
    waiting: int
    held: Sequence[int]
    outdated: int
    not_published: Mapping[str, int]
    config_changed: bool = False
    config_problem: str | None = None
    refused: Mapping[int, str] = field(default_factory=dict)

    def lines(self) -> Iterable[str]:
        yield from super().lines()
        if self.not_published:
            yield f"Not published: {describe_left_out(self.not_published)}"
        if self.waiting:
            yield f"Waiting: {plural(self.waiting, 'task')} that annotators can still be given"
        if self.edited:
            yield (
                f"Left as people edited them: {plural(len(self.edited), 'task')} of the copy "
                f"({listing(self.edited)}). Delete one there to get its consensus back."
            )
        if self.outdated:
            yield describe_outdated(self.outdated, "copy")
        yield from self.problems
        yield self.outcome

    @property
    def problems(self) -> list[str]:
        problems = [self.config_problem] if self.config_problem else []
        if self.held:
            problems.append(
                f"Not written: {plural(len(self.held), 'task')} that lost votes to a label that is "
                f"no longer offered ({listing(self.held)}). Pass --map-label, or review them."
            )
        if self.refused:
            problems.append(describe_refusals(self.refused))
        return problems

    @property
    def outcome(self) -> str:
        config = ", and a new labeling config" if self.config_changed else ""
        return (
            f"{'Would publish' if self.dry_run else 'Published'} to "
            f"{self.copy_url or 'a new project'}: {plural(self.created, 'task')} created, "
            f"{self.updated:,} updated, {self.removed:,} removed, {self.unchanged:,} unchanged"
            f"{config}"
        )


def publish(
    studio: Studio,
    job: Job,
    min_confidence: float = 0.0,
    *,
    dry_run: bool = False,
    state_dir: str | Path | None = None,
) -> PublishSummary:
    """Read a project, decide every question, and bring the project's copy up to date."""
    if not 0 <= min_confidence <= 1:
        raise InputError(
            f"--min-confidence lies between 0 and 1, not {min_confidence:g}.",
            option="--min-confidence",
        )
    run = analyse_project(studio, job)
    return publish_run(studio, run, min_confidence, dry_run=dry_run, state_dir=state_dir)


def publish_run(
    studio: Studio,
    run: ProjectRun,
    min_confidence: float,
    *,
    dry_run: bool = False,
    state_dir: str | Path | None = None,
) -> PublishSummary:
    """Bring the copy up to date with a decision that has been made."""
    source, folder = run.project, StateFolder(state_dir)
    selection = Selection.whole(run.decision).limited(min_confidence, whole_tasks=True)
    with nullcontext() if dry_run else folder.lock(source.id, "copy"):
        copies = copy_project.find_copies(studio, source)
        copy = copies[0] if copies else None
        data = _finished_data(studio, run, copy)
        proposals = run.decision.proposals(among=_with_duplicates(run, selection.tasks))
        # Without a renamed label's votes, a task would get a wrong answer or leave the copy.
        held = _with_duplicates(run, run.decision.polls.shares().keys()) & data.keys()
        final = {task: proposals[task] for task in data if task in proposals and task not in held}
        # The copy is emptied only if every task is known to be open again, never for lack of votes.
        if not final and (data or not copy or not run.decision.outcomes):
            raise TooFewVotesError(_why_nothing(run, selection, held))
        if not dry_run:
            copy = _only_copy(studio, run, copies or copy_project.create_copy(studio, source))
        publisher = _Publisher(studio, run, copy, data, final, held)
        plan = publisher.plan()
        if copy and not dry_run:
            plan = publisher.write(copy, plan)
    return PublishSummary(
        **vars(Summary.of(run.decision)),
        project=source.id,
        dry_run=dry_run,
        copy=copy.id if copy else None,
        copy_url=f"{studio.url}/projects/{copy.id}/data" if copy else None,
        created=len(plan.create),
        updated=len(plan.update),
        removed=len(plan.remove),
        unchanged=len(plan.unchanged),
        edited=sorted(task.id for task in plan.edited),
        waiting=len(proposals.keys() - data.keys()),
        held=[task for task in data if task in held],
        outdated=len(_with_duplicates(run, selection.outdated_tasks) & final.keys()),
        not_published=dict(selection.left_out),
        config_changed=publisher.changes_config,
        config_problem=publisher.config_problem,
        refused=publisher.refused,
    )


def _with_duplicates(run: ProjectRun, tasks: Set[TaskId]) -> set[TaskId]:
    """Return these tasks, and the duplicates that share their answers."""
    duplicates = run.decision.polls.duplicates
    return {*tasks, *(task for first in tasks for task in duplicates.get(first, ()))}


def _finished_data(studio: Studio, run: ProjectRun, copy: Copy | None) -> dict[int, Json]:
    """Return the data of the tasks that are finished, and whose answers annotators may see.

    An address such as ``s3://`` opens only in a project that has its storage. So unless the copy
    has one, it gets the addresses at which the source serves those files.
    """
    resolve = not (copy and copy_project.has_source_storage(studio, copy))
    tasks = studio.list_tasks(run.project.id, ["id", "overlap", "data"], {}, resolve=resolve)
    listed = {raw["id"]: raw for raw in tasks}
    finished = {
        task.id
        for task in run.tasks
        # A task may have been reopened since the votes were read.
        if task.id in listed
        and not is_open(task._replace(overlap=listed[task.id]["overlap"]), run.project)
    }
    shown = _with_duplicates(run, finished) - run.withheld
    return {task: raw["data"] for task, raw in listed.items() if task in shown}


def _why_nothing(run: ProjectRun, selection: Selection, held: Set[TaskId]) -> str:
    polls = run.decision.polls
    if held:
        reason = " ".join(map(str, polls.ledger.losses))
    elif selection.tasks:
        reason = "The tasks that have an answer are unfinished, or are honeypots."
    elif selection.left_out:
        reason = (
            f"Left out: {describe_left_out(selection.left_out)}. Lower that, or wait for votes."
        )
    else:
        causes = [*map(str, polls.ledger.losses), describe_too_large(polls.too_large)]
        reason = " ".join(filter(None, causes)) or polls.ledger.describe_left_out()
    return (
        f"Project {run.project.id} has nothing to publish, so nothing was changed. "
        f"{reason or 'It has no votes yet.'}"
    )


def _only_copy(studio: Studio, run: ProjectRun, copies: Sequence[Copy]) -> Copy:
    """Settle on the first copy, and delete those that other runs made at the same time."""
    first, *spare = copies
    kept = copy_project.confirm(studio, first)
    for copy in spare:
        is_edited = any(task.is_edited for task in read_copy(studio, copy.id))
        if is_edited or copy_project.is_connected(studio, copy):
            run.decision.polls.ledger.warn(
                f"Project {copy.id} is a second copy, which somebody has used. Only project "
                f"{kept.id} is kept current, so delete one of the two."
            )
        else:
            copy_project.delete_copy(studio, copy)
    return kept


class _Publisher:
    """Plans and writes until a copy has the source's config, and a task for each of ``final``.

    What the copy has for the ``held`` tasks stays as it is.
    """

    def __init__(
        self,
        studio: Studio,
        run: ProjectRun,
        copy: Copy | None,
        data: Mapping[int, Json],
        final: Mapping[int, Proposal],
        held: Set[TaskId],
    ) -> None:
        self._studio, self._run, self._copy = studio, run, copy
        self._data, self._final, self._held = data, final, held
        self.refused: dict[int, str] = {}
        self.changes_config = False
        self.config_problem: str | None = None
        if copy:
            self._compare_configs(copy)

    def _compare_configs(self, copy: Copy) -> None:
        wanted = content_digest(self._run.label_config)
        stored = self._studio.project(copy.id).label_config
        if copy.mark.config != wanted:
            _check_no_control_is_renamed(self._run, copy, stored)
        if content_digest(stored) in (wanted, copy.mark.config):
            self.changes_config = copy.mark.config != wanted
        elif copy.mark.config != wanted:
            self.config_problem = (
                f"The source has a new labeling config, but somebody has edited that of project "
                f"{copy.id}, so it was kept. Paste the source's config there to have it followed."
            )

    def plan(self) -> CopyPlan:
        """Read the copy, and plan the writes that it needs now."""
        stored = read_copy(self._studio, self._copy.id) if self._copy else []
        results = self._results(stored)
        wanted = {task: FinalTask(task, self._data[task], results[task]) for task in results}
        left_alone = {*self._held, *self._run.decision.polls.too_large, *self.refused}
        return plan_copy(wanted, stored, left_alone)

    def _results(self, stored: Sequence[CopiedTask]) -> dict[int, Sequence[Json]]:
        """Return each task's result. One whose regions have barely moved stays, as in a sync."""
        ours = {t.source: t.result for t in reversed(stored) if t.source and not t.is_edited}
        as_predictions = parse_own_predictions(
            [{"task": task, "result": ours[task], "model_version": MODEL_VERSION} for task in ours]
        )
        proposals = steadied(self._final, as_predictions, self._run.decision)
        return {
            task: ours[task] if proposal.near else list(map(_without_score, proposal.result))
            for task, proposal in proposals.items()
        }

    def write(self, copy: Copy, first: CopyPlan) -> CopyPlan:
        """Carry out a plan, read the copy again, and repeat. Return what was done of the plan."""
        writer, plan = CopyWriter(self._studio, copy.id), first
        self.refused = writer.refused
        for number in range(_ROUNDS):
            writer.remove(plan.remove)
            writer.update(plan.update)
            # The server takes a config only once no annotation uses a control that it lacks.
            if self.changes_config and number == 0:
                self._write_config(copy)
            if plan.create:
                # Storages and webhooks miss imported annotations, so the next round posts them.
                annotated = not copy_project.is_connected(self._studio, copy)
                writer.create(plan, annotated=annotated)
            if plan.has_writes:
                plan = self.plan()
            if not plan.has_writes:
                return _done(first, plan, self.refused)
        raise ServerError(
            f"Project {copy.id} keeps changing while it is written. Check that no other run "
            "publishes with other options, and run this again."
        )

    def _write_config(self, copy: Copy) -> None:
        try:
            copy_project.write_config(self._studio, copy, self._run.label_config)
        except ServerError as error:
            if error.status != 400:
                raise
            self.changes_config = False
            self.config_problem = (
                f"Project {copy.id} keeps its old labeling config. {error} Correct or delete the "
                "tasks there that still use it, and run this again."
            )


def _check_no_control_is_renamed(run: ProjectRun, copy: Copy, old_config: str) -> None:
    """Refuse a config in which a control that has votes is gone, and another control is new.

    The votes keep the old name and no longer count, so the copy would lose all their answers.
    """
    old, new = (
        {question.name for question in parse_config(config).questions}
        for config in (old_config, run.label_config)
    )
    results = (annotation.result for task in run.tasks for annotation in task.annotations)
    gone = (old - new) & {item.get("from_name") for result in results for item in result}
    if gone and (added := new - old):
        raise InputError(
            f"Project {run.project.id} has the control {listing(sorted(added))} in place of "
            f"{listing(sorted(gone))}, whose answers the copy would lose, so nothing was changed. "
            "If a control was renamed, give it its old name back. If its answers are no longer "
            f"wanted, remove the ls-misc line from the description of project {copy.id} to get a "
            "new copy."
        )


def _without_score(item: Json) -> Json:
    return {key: value for key, value in item.items() if key != "score"}


def _done(first: CopyPlan, last: CopyPlan, refused: Mapping[int, str]) -> CopyPlan:
    """Return the first plan without the writes that were refused, or that an edit forestalled."""
    edited = {task.id for task in last.edited}
    return CopyPlan(
        create=[new for new in first.create if new.source not in refused],
        update=[(o, n) for o, n in first.update if o.id not in edited and n.source not in refused],
        remove=[old for old in first.remove if old.id not in edited],
        unchanged=[old for old in first.unchanged if old.id not in edited],
        edited=last.edited,
    )
