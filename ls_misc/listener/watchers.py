"""All the watched projects."""

import threading
import time
import weakref
from collections.abc import Sequence

from ls_misc.errors import LsMiscError
from ls_misc.listener.status import ProjectStatus
from ls_misc.listener.watcher import Watcher
from ls_misc.settings import Listening
from ls_misc.studio.client import Studio
from ls_misc.workflows.analyse import ProjectDecision

# How long runs get to end by themselves. Docker and Kubernetes wait 10 s or more before a kill.
STOP_SECONDS = 5.0


class Watchers:
    """Runs a watcher for each job, for the length of a ``with`` block."""

    def __init__(self, settings: Listening) -> None:
        self._server, self._link_url = settings.server, settings.link_url
        self._watchers = {job.project: Watcher(job, settings) for job in settings.jobs}
        self._pages: dict[int, tuple[weakref.ref[ProjectDecision], str]] = {}
        self._rendering = threading.Lock()

    def __enter__(self) -> "Watchers":
        for watcher in self._watchers.values():
            watcher.start()
        return self

    def __exit__(self, *exception: object) -> None:
        for watcher in self._watchers.values():
            watcher.stop()
        deadline = time.monotonic() + STOP_SECONDS
        for watcher in self._watchers.values():
            watcher.join(max(deadline - time.monotonic(), 0))

    def notify(self, project: int) -> None:
        for watcher in self._watchers.values():
            if project in watcher.job.projects_read:
                watcher.notify()

    def status(self) -> Sequence[ProjectStatus]:
        return [watcher.status() for watcher in self._watchers.values()]

    def report(self, project: int) -> str:
        """Rendered when asked for, and kept until the project's next run."""
        from ls_misc.report import render_html
        from ls_misc.workflows.report import report_on_project

        watcher = self._watchers[project]
        with self._rendering:
            if (analysis := watcher.syncer.analysis) is None:
                why = watcher.status().detail or "Try again once its first run has ended."
                raise LsMiscError(f"Project {project} has no report yet. {why}")
            if project not in self._pages or self._pages[project][0]() is not analysis:
                with Studio(self._server) as studio:
                    page = render_html(report_on_project(studio, analysis, url=self._link_url))
                self._pages[project] = weakref.ref(analysis), page
            return self._pages[project][1]
