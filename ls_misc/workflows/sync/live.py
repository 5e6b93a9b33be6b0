"""Keep a project's predictions current as votes arrive, without a whole fit for each vote.

A check reads the server as any sync does. If only a few tasks have changed, those alone are
decided and written, by the estimates of the last whole fit (``engine/project_wide.py``). The next
whole fit can meanwhile run on another thread, and a later check writes what that fit changes.
"""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence, Set
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ls_misc.engine.project_wide import Estimates, NeedsWholeFitError
from ls_misc.errors import InputError
from ls_misc.polls.fitter import Fitter, StoredFit
from ls_misc.run import ProjectRun
from ls_misc.settings import Job, StoppingRule
from ls_misc.state.snapshot import Snapshot
from ls_misc.state.tables import State
from ls_misc.studio.client import Studio
from ls_misc.workflows.analyse import CheckedJob
from ls_misc.workflows.sync.plan_cache import PlanCache
from ls_misc.workflows.sync.run import GiveWay, Syncer, Written, proposals_for
from ls_misc.workflows.sync.summary import SyncSummary

logger = logging.getLogger(__name__)

# If more than this share of the annotated tasks change at once, they move the estimates too much.
MOST_CHANGED = 0.01


class _WholeFit(NamedTuple):
    """A decision on all tasks, with what was learnt, and the ``snapshot`` that it was made from.

    One that ``is_cold`` began from no earlier fit, as that of ``sync --full`` does.
    """

    analysis: ProjectRun
    fits: Mapping[str, StoredFit]
    estimates: Estimates
    snapshot: Snapshot
    plan_cache: PlanCache
    is_cold: bool


class LiveSyncer(Syncer):
    """Syncs one project again and again. Only :meth:`refit` may be called from another thread.

    Its ``analysis`` is that of the latest whole fit.
    """

    def __init__(
        self,
        studio: Studio,
        job: Job,
        state_dir: str | Path | None = None,
        target: StoppingRule | None = None,
    ) -> None:
        super().__init__(studio, job, state_dir, target)
        # What the projects looked like after the last check, unless that failed.
        self._seen: Mapping[int, Snapshot] = {}
        # The latest whole fit, and what its last writes did.
        self._fit: _WholeFit | None = None
        self._written: Written | None = None
        # The tasks that have changed since that fit, and those whose own writes were cut short.
        self._unfitted: Set[int] = frozenset()
        self._unwritten: Set[int] = frozenset()
        # The lock lets one whole fit run at a time, since they share caches.
        self._fitting = threading.Lock()
        self._to_refit: tuple[CheckedJob, State] | None = None
        self._refitted: Future[_WholeFit] | None = None

    @property
    def has_backlog(self) -> bool:
        """Whether the latest check left writes for the next, as when newer votes interrupted it."""
        return bool(self._unwritten or (self._written and self._written.has_backlog))

    @property
    def awaits_fit(self) -> bool:
        """Whether some tasks were decided by a fit that had not seen their latest votes."""
        return bool(self._unfitted)

    @property
    def is_final(self) -> bool:
        """Whether the latest votes have had a cold fit, so that no later fit would differ."""
        return bool(self._fit and self._fit.is_cold and not self._unfitted)

    def run_if_changed(self, give_way: Callable[[], bool]) -> SyncSummary | None:
        """Run, unless the last call ended well and nothing has changed since.

        Scores that are still to be written wait for the next call when ``give_way`` says so.
        A write that failed counts as a change, once it is due for another try. Of the summary,
        only the writes are this call's, and the other counts are those of the latest whole fit.
        """
        seen, self._seen = self._seen, {}
        with self._up_to_date(full=False) as checked:
            try:
                done = self._follow(checked, self._changed_since(seen, checked), give_way)
            except NeedsWholeFitError as reason:
                logger.debug("Fitting the whole project, as %s", reason)
                done = [self._fit_and_write(checked, give_way)]
            self._seen = self._state.snapshots
            self._to_refit = checked, self._state
        if not (done and self._written):
            return None
        return _with_writes(self._written.summary_or_error(), [one.summary for one in done])

    def refit(self, cold: bool = False) -> None:
        """Fit and plan the whole project as of the last check. The next check writes the result."""
        with self._fitting:
            if self._refitted or not (due := self._to_refit):
                return
            (checked, state), refitted = due, Future[_WholeFit]()
            try:
                fit = self._whole_fit(checked, replace(state, fits={}) if cold else state)
                refitted.set_result(fit._replace(plan_cache=self._planned_ahead(fit)))
            except Exception as error:  # The next check raises it.
                refitted.set_exception(error)
            self._refitted = refitted

    def _planned_ahead(self, fit: _WholeFit) -> PlanCache:
        """Find the predictions that a fit leaves as they are, so that no event waits for that."""
        cache = PlanCache()
        tasks = cache.stale_tasks(fit.analysis)
        stored = fit.snapshot.predictions_on(tasks)
        cache.complete(self._plan(fit.analysis, proposals_for(fit.analysis, tasks), stored))
        return cache

    def _changed_since(self, seen: Mapping[int, Snapshot], checked: CheckedJob) -> set[int]:
        """Return the changed tasks. Raises ``NeedsWholeFitError`` if anything else has changed."""
        if not seen or checked.cache_key != self._cache_key:
            raise NeedsWholeFitError("no fit has the present settings")
        for project, snapshot in self._state.snapshots.items():
            if snapshot.source != seen[project].source:
                raise NeedsWholeFitError("a project's settings have changed")
            if project != self._job.project and snapshot.changed_since(seen[project]):
                raise NeedsWholeFitError("a pooled project has changed")
        return self._snapshot.changed_since(seen[self._job.project])

    def _follow(self, checked: CheckedJob, changed: Set[int], give_way: GiveWay) -> list[Written]:
        """Write the changed tasks, and then whatever a whole fit has left to write."""
        assert self._fit
        assert self._written
        if not (changed or self._refitted or self.has_backlog or self._refusals.due):
            return []
        if self._refusals.reasons:
            raise NeedsWholeFitError("some writes were refused")
        tasks, writes_whole = self._unwritten | changed, self._written.has_backlog
        if changed:
            self._check_estimates_suit(checked, changed, self._fit, self._written)
            self._unfitted |= changed
        if self._refitted:
            self._adopt(self._refitted.result())
            self._unfitted |= changed
            tasks, writes_whole = tasks | self._unfitted, True
        done = []
        if tasks:
            done.append(self._decide_subset(checked, tasks, self._fit.estimates, give_way))
            self._unwritten = tasks if done[0].has_backlog else frozenset()
        # A second push would forget the first one's refusals. Retrying them writes the rest too.
        if writes_whole and not self._refusals.reasons:
            done.append(self._write_whole(checked, self._fit, give_way))
        return done

    def _check_estimates_suit(
        self, checked: CheckedJob, changed: Set[int], fit: _WholeFit, written: Written
    ) -> None:
        """Raise ``NeedsWholeFitError`` if the changed tasks cannot be decided by themselves."""
        ledger = fit.analysis.decision.polls.ledger
        if len(changed) > MOST_CHANGED * (ledger.tasks - ledger.unlabelled_tasks):
            raise NeedsWholeFitError("much of the project has changed")
        if written.is_empty:
            raise NeedsWholeFitError("no task had enough votes")
        if self._job.match_on:
            raise NeedsWholeFitError("tasks may share their votes")
        for key in changed if checked.gold_file else ():
            old, new = fit.snapshot.tasks.get(key), self._snapshot.tasks.get(key)
            if new and not (old and old.data == new.data):
                raise NeedsWholeFitError("a task has not been matched with the gold file")

    def _decide_subset(
        self, checked: CheckedJob, keys: Set[int], estimates: Estimates, give_way: GiveWay
    ) -> Written:
        known = self._snapshot.tasks
        tasks = [known[key] for key in sorted(keys) if key in known]
        try:
            with estimates.reusing():
                analysis = checked.analyse({self._job.project: tasks}, Fitter(self._method))
        except InputError as error:  # A whole fit raises it again, unless only a subset has it.
            raise NeedsWholeFitError(str(error)) from None
        if analysis.decision.polls.too_large:
            raise NeedsWholeFitError("a task is too large, which the status must say")
        return self._write(checked, analysis, PlanCache(), give_way, keys.__contains__)

    def _whole_fit(self, checked: CheckedJob, state: State) -> _WholeFit:
        estimates = Estimates()
        with estimates.recording():
            analysis, fits = self._analyse(checked, state)
        snapshot = state.snapshots[self._job.project]
        return _WholeFit(analysis, fits, estimates, snapshot, self._plan_cache, not state.fits)

    def _adopt(self, fit: _WholeFit) -> None:
        self._fit, self.analysis, self._plan_cache = fit, fit.analysis, fit.plan_cache
        self._state = replace(self._state, fits=fit.fits)
        self._unfitted = self._snapshot.changed_since(fit.snapshot)
        # In this order, or the other thread could fit the same votes again.
        self._to_refit = None
        self._refitted = None

    def _fit_and_write(self, checked: CheckedJob, give_way: GiveWay) -> Written:
        with self._fitting:
            self._to_refit = self._refitted = None
            self._protect_reviews(checked)
            fit = self._whole_fit(checked, self._state)
        self._adopt(fit)
        self._unwritten = frozenset()
        return self._write_whole(checked, fit, give_way)

    def _write_whole(self, checked: CheckedJob, fit: _WholeFit, give_way: GiveWay) -> Written:
        """Write a whole fit's predictions, except on the tasks that have changed since."""
        self._written = self._write(
            checked, fit.analysis, self._plan_cache, give_way, lambda t: t not in self._unfitted
        )
        self.analysis = self._written.analysis
        return self._written


def _with_writes(summary: SyncSummary, parts: Sequence[SyncSummary]) -> SyncSummary:
    """Return the summary with the writes of these parts of a check in place of its own."""
    more_votes = summary.more_votes
    if more_votes:
        raised = (part.more_votes.raised for part in parts if part.more_votes)
        more_votes = replace(more_votes, raised={k: v for one in raised for k, v in one.items()})
    return replace(
        summary,
        created=sum(part.created for part in parts),
        updated=sum(part.updated for part in parts),
        removed=sum(part.removed for part in parts),
        refused=parts[-1].refused,
        more_votes=more_votes,
    )
