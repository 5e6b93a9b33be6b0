"""Start and stop the projects' watchers, and answer the HTTP process's questions about them."""

import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ls_misc.errors import LsMiscError
from ls_misc.listener.alerts.alerter import Alerter, Watched
from ls_misc.listener.figures import Figures
from ls_misc.listener.overview import render_overview
from ls_misc.listener.pages import Pages
from ls_misc.listener.secret import EXPOSURE_WARNING, was_exposed
from ls_misc.listener.status import ProjectStatus
from ls_misc.listener.watcher import Watcher
from ls_misc.settings import Listening, Watch
from ls_misc.state.folder import StateFolder

# How long runs get to end by themselves. Docker and Kubernetes wait 10 s or more before a kill.
STOP_SECONDS = 5.0


class Watchers:
    """Runs a watcher for each watch, for the length of a ``with`` block."""

    def __init__(self, settings: Listening) -> None:
        self._watches, self._secret = settings.watches, settings.secret
        # Replaced and never changed, since other threads read it.
        self._watchers: dict[int, Watcher] = {}
        self._stopping: dict[int, Watcher] = {}
        self._pages: dict[int, Pages] = {}
        self._exporting = threading.Lock()
        self._alerter = Alerter(settings.notify_urls, self._watched)

    def __enter__(self) -> "Watchers":
        self.follow(self._watches)
        self._alerter.start()
        return self

    def follow(self, watches: Sequence[Watch]) -> None:
        """Watch these from now on. A project whose watch is the same is not disturbed."""
        self._watches, old, new = watches, dict(self._watchers), {}
        for watch in watches:
            project = watch.job.project
            if watcher := old.pop(project, None):
                watcher.follow(watch)
            else:
                earlier = self._stopping.get(project)
                watcher = Watcher(
                    watch, self._secret, self._projects_with_webhook, self._on_figures, earlier
                )
            new[project] = watcher
        added = [watcher for project, watcher in new.items() if project not in self._watchers]
        self._pages = {p: self._pages.get(p) or Pages(watcher) for p, watcher in new.items()}
        self._watchers = new
        for watcher in added:
            watcher.start()
        self._stopping = {p: watcher for p, watcher in self._stopping.items() if watcher.is_alive()}
        for project, watcher in old.items():
            watcher.stop()
            self._stopping[project] = watcher

    def _on_figures(self, figures: Figures) -> None:
        """Record a project's new figures. This runs on the thread that measured them."""
        if pages := self._pages.get(figures.project):
            pages.record(figures)

    def _watched(self) -> Iterator[Watched]:
        for project, watcher in self._watchers.items():
            if pages := self._pages.get(project):
                yield watcher.watch, watcher.status(), pages.figures

    def _projects_with_webhook(self) -> set[int]:
        jobs = (watch.job for watch in self._watches if watch.public_url)
        return {project for job in jobs for project in job.projects_read}

    def __exit__(self, *exception: object) -> None:
        watchers = [*self._watchers.values(), *self._stopping.values()]
        for watcher in watchers:
            watcher.stop()
        self._alerter.stop()
        deadline = time.monotonic() + STOP_SECONDS
        for watcher in watchers:
            watcher.join(max(deadline - time.monotonic(), 0))

    def notify(self, project: int) -> None:
        for watcher in self._watchers.values():
            if project in watcher.watch.job.projects_read:
                watcher.notify()

    def status(self) -> Sequence[ProjectStatus]:
        return [watcher.status() for watcher in self._watchers.values()]

    def figures(self) -> Sequence[Figures]:
        measured = [
            pages.figures
            for project, pages in self._pages.items()
            if (watcher := self._watchers.get(project)) and not watcher.is_gone
        ]
        # To unpickle findings or a report, the HTTP process would have to import the report.
        return [
            replace(figures, findings=(), real_ids={}, report=None)
            for figures in measured
            if figures
        ]

    def overview(
        self, days: int | None, options_error: str | None, export_error: str | None
    ) -> str:
        cards = [pages.card() for pages in self._pages.values()]
        folders = map(StateFolder, {watch.state_dir for watch in self._watches})
        is_exposed = any(was_exposed(folder, self._secret) for folder in folders)
        return render_overview(
            cards,
            days=days,
            options_error=options_error,
            export_error=export_error,
            secret_warning=EXPOSURE_WARNING if is_exposed else None,
        )

    def report(self, project: int, or_overview: bool = False) -> str:
        pages = self._pages_of(project)
        try:
            return pages.report()
        except LsMiscError:
            if not or_overview:
                raise
            return render_overview([pages.card()], in_place_of_report=True)

    def export(self, project: int, path: Path) -> None:
        with self._exporting:  # Each export holds all of a project's data in memory.
            self._pages_of(project).export(path)

    def _pages_of(self, project: int) -> Pages:
        if (pages := self._pages.get(project)) is None:
            raise LsMiscError(f"Project {project} is no longer watched.")
        return pages
