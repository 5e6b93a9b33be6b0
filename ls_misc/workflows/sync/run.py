"""Make a project's predictions match its consensus."""

import time
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from ls_misc.collect.content import ContentCache
from ls_misc.collect.tabulation import Tabulation
from ls_misc.errors import TooFewVotesError
from ls_misc.polls.fitter import Fitter, StoredFit
from ls_misc.records.review_notes import Review
from ls_misc.records.tasks import Prediction, Proposal, Task, TaskId
from ls_misc.run import ProjectRun
from ls_misc.settings import DOUBTFUL, Job, StoppingRule
from ls_misc.state.file import StateFile
from ls_misc.state.fits import fit_settings
from ls_misc.state.folder import StateFolder
from ls_misc.state.members import save_members
from ls_misc.state.options import as_stored, comparable, options_of
from ls_misc.state.snapshot import Snapshot
from ls_misc.state.tables import State
from ls_misc.studio.client import Studio
from ls_misc.studio.plan import Plan, make_plan
from ls_misc.studio.push import push
from ls_misc.studio.setbacks import Refusals
from ls_misc.workflows.analyse import CheckedJob
from ls_misc.workflows.honeypots import restore_honeypots
from ls_misc.workflows.project_record import record_reviewers, record_reviews
from ls_misc.workflows.sync.changed_options import announce_change, protect_reviews
from ls_misc.workflows.sync.more_votes import MoreVotes, plan_more_votes, reopen
from ls_misc.workflows.sync.plan_cache import PlanCache
from ls_misc.workflows.sync.refresh import refresh
from ls_misc.workflows.sync.steady import steadied
from ls_misc.workflows.sync.summary import SyncSummary, summarise, why_no_predictions

# A run that can be interrupted writes at most this many scores, and then looks for new votes.
SCORES_PER_RUN = 40

# Tells whether newer votes are waiting. A caller that will not run again has none.
GiveWay = Callable[[], bool] | None


class Written(NamedTuple):
    """What writing a decision did.

    Attributes
    ----------
    analysis
        The decision, in which the tasks that were reopened are withheld too.
    has_backlog
        Whether writes are left for another run, as when newer votes interrupted this one.
    is_empty
        Whether no task has a prediction, or waits for one.
    """

    analysis: ProjectRun
    summary: SyncSummary
    has_backlog: bool
    is_empty: bool

    def summary_or_error(self) -> SyncSummary:
        if self.is_empty:
            raise TooFewVotesError(why_no_predictions(self.analysis))
        return self.summary


def sync(
    studio: Studio,
    job: Job,
    *,
    dry_run: bool = False,
    full: bool = False,
    state_dir: str | Path | None = None,
    target: StoppingRule | None = None,
) -> SyncSummary:
    """Read what changed, then plan, then write: a pull that fails part-way writes nothing.

    ``full`` ignores the saved votes and fits. A dry run reads that state, and leaves it as it was.
    """
    return Syncer(studio, job, state_dir, target, dry_run=dry_run).run(full=full)


class Syncer:
    """Syncs one project, again and again, each time from where the last run left off.

    Attributes
    ----------
    analysis
        What the latest run decided.
    checked
        The job, as of the latest look at the project.
    """

    def __init__(
        self,
        studio: Studio,
        job: Job,
        state_dir: str | Path | None = None,
        target: StoppingRule | None = None,
        *,
        dry_run: bool = False,
    ) -> None:
        self.analysis: ProjectRun | None = None
        self.checked: CheckedJob | None = None
        self._studio, self._job, self._target, self._dry_run = studio, job, target, dry_run
        self._method = job.method.build()
        self._folder = StateFolder(state_dir)
        self._file = StateFile(self._folder.file_for(studio.url, job.project))
        self._refusals = Refusals(studio.clock)
        self._state = State()
        self._matches: dict[str, dict[bytes, bytes]] = {}
        # What the last run worked out. It holds for as long as the job's cache key stays.
        self._tabulation, self._plan_cache = Tabulation(), PlanCache()
        self._content: ContentCache = {}
        self._cache_key: object = None
        # The tasks whose predictions the server has shown us during this run.
        self._confirmed: set[int] = set()
        self._reviews: Mapping[TaskId, Sequence[Review]] = {}

    def run(self, *, full: bool = False) -> SyncSummary:
        with self._up_to_date(full) as checked:
            self._protect_reviews(checked)
            self.analysis = self._analyse_and_keep_fits(checked)
            written = self._write(checked, self.analysis, self._plan_cache, None)
            self.analysis = written.analysis
            return written.summary_or_error()

    def analyse(self) -> ProjectRun:
        """Read what has changed and decide, without planning any write."""
        with self._up_to_date(full=False) as checked:
            return self._analyse_and_keep_fits(checked)

    @contextmanager
    def _up_to_date(self, full: bool) -> Iterator[CheckedJob]:
        """Hold the project's lock, with the state refreshed. It is saved however the block ends."""
        with nullcontext() if self._dry_run else self._folder.lock(self._job.project):
            self.checked = checked = CheckedJob.read(self._studio, self._job, self._folder)
            if not self._dry_run:
                record_reviewers(self._studio, checked)
                restore_honeypots(self._studio, checked.project, self._folder)
            old = self._file.load(read_only=self._dry_run)
            if full:
                old = State(options=old.options)
            refreshed = {
                p.id: refresh(self._studio, p, checked.data_fields, old.snapshots.get(p.id))
                for p in (checked.project, *checked.sources)
            }
            self._state = replace(old, snapshots={p: new.snapshot for p, new in refreshed.items()})
            self._confirmed = set(refreshed[checked.project.id].confirmed)
            try:
                yield checked
            finally:
                if not self._dry_run:
                    self._file.save(self._state)
                    save_members(self._folder.members_of(self._studio.url), checked.members)

    def _protect_reviews(self, checked: CheckedJob) -> None:
        protect_reviews(self._state.options, checked.rules, self._snapshot.tasks.values())

    def _write(
        self,
        checked: CheckedJob,
        analysis: ProjectRun,
        plan_cache: PlanCache,
        give_way: GiveWay,
        covers: Callable[[TaskId], bool] = lambda task: True,
    ) -> Written:
        """Bring the tasks that it ``covers`` in line with the analysis, and leave all others."""
        studio, dry_run = self._studio, self._dry_run
        due: list[Task] = []
        more: MoreVotes | None = None
        if self._target:
            whole = self.analysis or analysis
            due, more = plan_more_votes(analysis, self._target, whole.decision, dry_run=dry_run)
            due = [task for task in due if covers(task.id)]
        # Remove their answers before reopening them, so that a killed run exposes nothing.
        reopened = {task.id for task in due}
        if not checked.project.prefills:
            reopened &= analysis.decision.polls.votes_needed.finished_with_one
        if reopened:
            analysis = replace(analysis, withheld=analysis.withheld | reopened)
        stale = plan_cache.stale_tasks(analysis)
        tasks = {task for task in stale if covers(task) and task in self._snapshot.tasks}
        proposals = proposals_for(analysis, tasks)
        # Scores that the server refuses must not take every place in a run, time after time.
        max_scores = SCORES_PER_RUN if give_way and not self._refusals.reasons else None
        plan = self._confirmed_plan(analysis, tasks, proposals, max_scores)
        plan_cache.complete(plan)
        options = options_of(replace(self._job, rules=checked.rules))
        last = comparable(self._state.options, options)
        warnings = announce_change(last, options, plan, dry_run=dry_run)
        analysis.decision.polls.ledger.warn(*warnings)
        pushed, outdated = None, False
        if not dry_run:
            known = self._snapshot.tasks
            n_predictions, _ = known.prediction_count()
            pushed = push(
                studio,
                checked.project.id,
                plan,
                len(known),
                give_way,
                self._refusals,
                n_predictions,
            )
            replaced = plan_cache.changed_by_others(pushed.predictions)
            tasks |= {task for task in replaced if covers(task)}
            stored = [pushed.predictions[task] for task in tasks if task in pushed.predictions]
            self._update_predictions(stored, tasks)
            reviews = analysis.decision.polls.reviews
            self._reviews = {
                **{t: kept for t, kept in self._reviews.items() if t in known and not covers(t)},
                **{t: found for t, found in reviews.items() if covers(t)},
            }
            record_reviews(studio, checked, self._reviews, plan, self._snapshot.tasks)
            self._state = replace(self._state, options=as_stored(options))
            if pushed.created:
                # If another run wrote to the same task, its older prediction stayed.
                left = self._plan(analysis, proposals, stored)
                outdated = bool(left.relabel or left.rescore)
            if checked.project.prefills:
                due = [task for task in due if task.id not in pushed.predictions]
        if more:
            reopen(studio, checked.project, due, more)
            if not dry_run:
                self._set_snapshot(self._snapshot.with_overlaps(more.raised))
        summary = summarise(studio.url, analysis, plan, pushed, more)
        if checked.review_tab_warning:
            summary.warnings.append(checked.review_tab_warning)
        will_come = summary.waiting or (more and (more.raised or more.waiting))
        is_empty = plan == Plan() and not will_come
        return Written(analysis, summary, outdated or bool(plan.deferred), is_empty)

    def _analyse_and_keep_fits(self, checked: CheckedJob) -> ProjectRun:
        analysis, fits = self._analyse(checked, self._state)
        self._state = replace(self._state, fits=fits)
        return analysis

    def _analyse(
        self, checked: CheckedJob, state: State
    ) -> tuple[ProjectRun, Mapping[str, StoredFit]]:
        """Decide all tasks of the state, from its fits, and return the new fits too."""
        if (key := checked.cache_key) != self._cache_key:
            self._tabulation, self._plan_cache, self._cache_key = Tabulation(), PlanCache(), key
        settings = fit_settings(self._job.method, checked.rules)
        fitter = Fitter(self._method, settings=settings, earlier=state.fits, matches=self._matches)
        pulled = {p: snapshot.tasks.as_list() for p, snapshot in state.snapshots.items()}
        return checked.analyse(pulled, fitter, self._tabulation, self._content), fitter.latest

    def _confirmed_plan(
        self,
        analysis: ProjectRun,
        tasks: Set[int],
        proposals: Mapping[int, Proposal],
        max_scores: int | None,
    ) -> Plan:
        """Plan for ``tasks``, and first read again each prediction that the plan would write over.

        An id from the saved state might by now be another model's, in a restored database.
        """
        project = analysis.project.id

        def last_voted(update: tuple[Prediction, Proposal]) -> float:
            task = analysis.tasks[bisect_left(analysis.tasks, update[0].task, key=attrgetter("id"))]
            return max((a.updated_at for a in task.annotations), default=0.0)

        while True:
            plan = self._plan(analysis, proposals, self._snapshot.predictions_on(tasks))
            for updates in (plan.relabel, plan.rescore):
                updates.sort(key=last_voted, reverse=True)
            if max_scores is not None:
                plan.defer_scores_after(max_scores)
            if not (unconfirmed := plan.tasks_written - self._confirmed):
                return plan
            self._update_predictions(self._studio.predictions_on(project, unconfirmed), unconfirmed)
            self._confirmed |= unconfirmed

    def _plan(
        self, analysis: ProjectRun, proposals: Mapping[int, Proposal], stored: Sequence[Prediction]
    ) -> Plan:
        """Plan the writes, but none over a review note that another run has made meanwhile."""
        proposals = steadied(proposals, stored, analysis.decision)
        plan = make_plan(proposals, stored, analysis.max_confidence or DOUBTFUL)
        noted = [prediction for prediction in stored if prediction.review_note]
        if noted and not self._job.rules.forget_reviews:
            seen = {p.review_note for task in analysis.tasks for p in task.predictions}
            plan.leave_alone({p.task for p in noted if p.review_note not in seen})
        return plan

    def _update_predictions(self, predictions: Iterable[Prediction], on: Collection[int]) -> None:
        self._set_snapshot(self._snapshot.with_predictions(predictions, on).seen_at(time.time()))

    @property
    def _snapshot(self) -> Snapshot:
        """The snapshot of the project that we write to."""
        return self._state.snapshots[self._job.project]

    def _set_snapshot(self, snapshot: Snapshot) -> None:
        snapshots = {**self._state.snapshots, self._job.project: snapshot}
        self._state = replace(self._state, snapshots=snapshots)


def proposals_for(analysis: ProjectRun, tasks: Set[int]) -> dict[int, Proposal]:
    """Return the predictions that these tasks should have."""
    proposals = analysis.decision.proposals(among=tasks - analysis.withheld)
    return {int(task): proposal for task, proposal in proposals.items()}
