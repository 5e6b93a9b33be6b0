"""Keep one project current, on a thread of its own."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ls_misc.collect.too_large import describe_too_large
from ls_misc.errors import LsMiscError, ServerError, TooFewVotesError
from ls_misc.listener.anonymous import public_status
from ls_misc.listener.figures import Figures
from ls_misc.listener.hook import WebhookKeeper
from ls_misc.listener.measurer import Measurer
from ls_misc.listener.publisher import Publisher
from ls_misc.listener.refitter import Refitter
from ls_misc.listener.schedule import Schedule
from ls_misc.listener.status import ProjectStatus, explain
from ls_misc.settings import POLL_SECONDS, POLL_SECONDS_WITH_WEBHOOK, Watch
from ls_misc.state.folder import StateFolder
from ls_misc.studio.client import Project, Studio
from ls_misc.wording import plural
from ls_misc.workflows.sync.live import LiveSyncer
from ls_misc.workflows.sync.summary import SyncSummary, describe_refusals

logger = logging.getLogger(__name__)


class Watcher(threading.Thread):
    """Checks a project whenever its schedule says so, and syncs it if it has changed.

    It is a daemon, so that a long run does not hold up the exit. A run may stop at any point.

    Parameters
    ----------
    webhook_projects
        Returns the projects that should have our webhook, for this watcher or another.
    on_figures
        Is called with each new set of the project's figures, on another thread.
    after
        An earlier watcher of the project, which may still be writing by its old options.
    """

    def __init__(
        self,
        watch: Watch,
        secret: str,
        webhook_projects: Callable[[], set[int]],
        on_figures: Callable[[Figures], None],
        after: "Watcher | None",
    ) -> None:
        super().__init__(name=f"project {watch.job.project}", daemon=True)
        self.watch, self._secret, self._webhook_projects, self._after = (
            watch,
            secret,
            webhook_projects,
            after,
        )
        self._on_figures = on_figures
        self._changed = threading.Condition()
        self._stopping = self.is_gone = False
        self._status = ProjectStatus(project=watch.job.project)
        self._warnings: list[str] = []
        self._apply(watch)

    def _apply(self, watch: Watch) -> None:
        self._applied, self._schedule, self._studio = watch, Schedule(), Studio(watch.server)
        self.syncer = LiveSyncer(self._studio, watch.job, watch.state_dir, watch.target)
        self._refitter = Refitter(self.name, self.syncer.refit, self.notify)
        self.measurer = Measurer(self.name, watch, self._on_figures)
        self._publisher = Publisher(self.name, watch)
        self._webhooks = WebhookKeeper(
            self._studio,
            StateFolder(watch.state_dir),
            watch.job.projects_read,
            watch.public_url,
            self._secret,
        )
        if not watch.public_url:
            self._update(webhook="off", webhook_error=None)

    def follow(self, watch: Watch) -> None:
        """Switch to these options, once the check that is under way has ended."""
        with self._changed:
            self.watch = watch
            self._changed.notify()

    def notify(self) -> None:
        with self._changed:
            self._schedule.note_event(time.monotonic())
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()

    def status(self) -> ProjectStatus:
        with self._changed:
            lag = self._schedule.lag(time.monotonic())
            trouble = None if self._status.state == "waiting" else self._publisher.trouble
            status = replace(self._status, lag_seconds=round(lag, 3), publish_error=trouble)
            return public_status(status, self.watch)

    @property
    def is_behind(self) -> bool:
        """Whether the predictions may be missing changes, as during a long run."""
        with self._changed:
            return self._schedule.is_behind(time.monotonic())

    @property
    def has_old_figures(self) -> bool:
        """Whether the latest votes are still to be fitted or measured."""
        awaits_fit, analysis = self.syncer.awaits_fit, self.syncer.analysis
        return awaits_fit or analysis is None or not self.measurer.has_measured(analysis)

    @property
    def project(self) -> Project | None:
        """The project's settings, as last read from the server."""
        return self._studio.projects_read.get(self._status.project)

    def run(self) -> None:
        if self._after:
            self._after.join()
            self._after = None
        while True:
            self._keep_current()
            if self._stopping:
                return
            with self._changed:
                self._apply(self.watch)

    def _keep_current(self) -> None:
        with self._studio, self.measurer, self._publisher, self._refitter:
            while self._wait_until_due():
                is_current = False
                try:
                    self._check()
                    is_current = True
                except Exception as error:  # The next check may succeed, whatever the error.
                    self._note_failure(error)
                self.measurer.offer(self.syncer.analysis)
                if self._applied.publish:
                    # After a failed check, the analysis may be older than what the copy holds.
                    self._publisher.offer(self.syncer.analysis if is_current else None)
            self._webhooks.remove_except(self._webhook_projects())

    @property
    def _is_superseded(self) -> bool:
        """Whether the watcher has been stopped, or given other options."""
        return self._stopping or self.watch != self._applied

    def _wait_until_due(self) -> bool:
        with self._changed:
            while not self._is_superseded and (wait := self._schedule.due - time.monotonic()) > 0:
                self._changed.wait(wait)
            return not self._is_superseded

    def _check(self) -> None:
        with self._changed:
            on_timer = self._schedule.begin(started := time.monotonic())
        if on_timer:
            self._webhooks.repair()
            if self._applied.public_url:
                error = self._webhooks.error
                self._update(webhook="failing" if error else "active", webhook_error=error)
        try:
            if summary := self.syncer.run_if_changed(self._should_interrupt):
                self._note_run(summary, time.monotonic() - started)
                if not self.syncer.is_final:
                    self._refitter.note_change(is_fitted=not self.syncer.awaits_fit)
        except TooFewVotesError as reason:
            if self._status.state != "waiting":
                logger.info("Waiting for votes. %s", reason)
            self._update(state="waiting", detail=str(reason))
        if checked := self.syncer.checked:
            self._update(review_tab_warning=checked.review_tab_warning)
        with self._changed:
            poll, backlog = self._poll_seconds(), self.syncer.has_backlog
            self._schedule.succeed(time.monotonic(), poll, backlog=backlog)
            self.is_gone = False
            self._update(last_check=time.time(), checks=self._status.checks + 1)

    def _should_interrupt(self) -> bool:
        return self._is_superseded or self._schedule.has_event

    def _poll_seconds(self) -> float:
        has_webhook = self._status.webhook == "active"
        return self._applied.poll or (POLL_SECONDS_WITH_WEBHOOK if has_webhook else POLL_SECONDS)

    def _note_run(self, summary: SyncSummary, seconds: float) -> None:
        before = self._status
        # A task that is too large is shown as a refused write is: the rest is up to date.
        refused = {*summary.refused, *map(int, summary.too_large)}
        reasons = [describe_refusals(summary.refused)] if summary.refused else []
        refusals = " ".join(filter(None, [*reasons, describe_too_large(summary.too_large)]))
        losses = list(map(str, summary.lost_votes))
        self._update(
            state="failing" if refusals else "lost-votes" if losses else "ok",
            detail=" ".join(filter(None, [*losses, refusals])) or None,
            refused=sorted(refused),
            awaits_fit=self.syncer.awaits_fit,
            last_run=time.time(),
            last_run_seconds=round(seconds, 3),
            runs=before.runs + 1,
            created=before.created + summary.created,
            updated=before.updated + summary.updated,
            removed=before.removed + summary.removed,
        )
        if before.state not in ("ok", "lost-votes") and not before.refused:
            for line in replace(summary, warnings=[], lost_votes=()).lines():
                logger.info("%s", line)
            for warning in dict.fromkeys(summary.warnings):
                logger.warning("Warning: %s", warning)
        else:
            for warning in summary.warnings:
                if warning not in self._warnings:
                    logger.warning("Warning: %s", warning)
            logger.info(
                "%s, in %.1f s", _one_line_summary(summary, self.syncer.awaits_fit), seconds
            )
            if refused.difference(before.refused):
                logger.error("%s", refusals)
        self._warnings = summary.warnings
        if refusals:
            self._update(last_error=refusals, last_error_at=time.time())

    def _note_failure(self, error: Exception) -> None:
        expected = isinstance(error, LsMiscError)
        missing = isinstance(error, ServerError) and error.status == 404
        message = explain(error)
        if message != self._status.detail:
            logger.error("Failed, and will keep trying. %s", message, exc_info=not expected)
        with self._changed:
            self._schedule.fail(time.monotonic())
            # With merged projects, only the message tells which of them is gone.
            self.is_gone = missing and not self._applied.job.merge_projects
            self._update(
                state="failing",
                detail=message,
                last_error=message,
                last_error_at=time.time(),
                failures=self._status.failures + 1,
            )

    def _update(self, **fields: Any) -> None:
        self._status = replace(self._status, **fields)


def _one_line_summary(summary: SyncSummary, awaits_fit: bool) -> str:
    decided = "Changed tasks" if awaits_fit else plural(summary.votes, "vote")
    text = (
        f"{decided}: {summary.created:,} created, {summary.updated:,} updated, "
        f"{summary.removed:,} removed"
    )
    if summary.more_votes and summary.more_votes.raised:
        text += f", {len(summary.more_votes.raised):,} sent back for another vote"
    if summary.waiting and not awaits_fit:
        text += f", {summary.waiting:,} waiting until finished"
    if summary.refused:
        text += f", {len(summary.refused):,} refused"
    return text
