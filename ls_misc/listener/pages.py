"""What the listener shows of one project: its card on the overview, its report and its export."""

import logging
import threading
import time
import weakref
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from ls_misc.errors import LsMiscError
from ls_misc.listener.anonymous import public_error, stand_ins_for
from ls_misc.listener.figures import Figures
from ls_misc.listener.overview import Card
from ls_misc.listener.status import explain
from ls_misc.listener.watcher import Watcher
from ls_misc.output.options import EXPORT, Output
from ls_misc.quality.names import Names
from ls_misc.report import Report, render_html
from ls_misc.run import ProjectRun
from ls_misc.settings import Watch
from ls_misc.state.folder import StateFolder
from ls_misc.state.history import History, Point
from ls_misc.studio.client import Studio
from ls_misc.studio.connection import server_root
from ls_misc.wording import ago
from ls_misc.workflows.pictures import PictureLoader
from ls_misc.workflows.report_project import report_on_project

logger = logging.getLogger(__name__)

# With the number of points, this bounds the history of a form of any length.
_QUESTIONS_KEPT = 20
# Without this lock, threads that come at once would each compile every template.
_rendering = threading.Lock()


@dataclass(frozen=True)
class _CachedReport:
    """The latest report, or the ``error`` that came in its place. ``at`` is a monotonic time."""

    analysis: weakref.ref[ProjectRun]
    watch: Watch
    at: float
    report: Report | None = None
    page: str = field(default="", repr=False)
    error: str | None = None

    def is_of(self, analysis: ProjectRun, watch: Watch) -> bool:
        """Whether it was built for this run, and with these options, such as ``anonymise``."""
        return self.analysis() is analysis and self.watch == watch


class Pages:
    """One project's pages. They only read the server, and :meth:`record` writes the history."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher, watch = watcher, watcher.watch
        self._project, self._server = watch.job.project, server_root(watch.server.url)
        self._figures: Figures | None = None
        self._history = History.last_written(self._folder, self._server, self._project)
        self._cached: _CachedReport | None = None
        self._pictures = PictureLoader()
        self._opening, self._building = threading.Lock(), threading.Lock()

    @property
    def _folder(self) -> StateFolder:
        return StateFolder(self._watcher.watch.state_dir)

    def _is_current(self, created_at: str) -> bool:
        """Whether this is when the watched project was made. A reset database reuses its number."""
        project = self._watcher.project
        return project is None or project.created_at == created_at

    def _history_of(self, created_at: str) -> History:
        path = self._folder.history_of(self._project, created_at)
        with self._opening:
            if self._history is None or self._history.path != path:
                self._history = History(path)
            return self._history

    def record(self, figures: Figures) -> None:
        self._history_of(figures.created_at).add(self._server, figures.title, _point(figures))
        self._figures = figures

    @property
    def figures(self) -> Figures | None:
        """The latest figures, unless they are another project's or break ``--anonymise``."""
        figures = self._figures
        if figures is None or not self._is_current(figures.created_at):
            return None
        return None if self._watcher.watch.anonymise and not figures.is_anonymous else figures

    def card(self) -> Card:
        watcher = self._watcher
        # Read these before the figures, or newer figures could make the old ones seem current.
        is_behind, has_old_figures = watcher.is_behind, watcher.has_old_figures
        project, figures = watcher.project, self.figures
        history = self._history_of(project.created_at) if project else self._history
        checked, watch = watcher.syncer.checked, watcher.watch
        studio, title = watch.link_url or self._server, None
        if known := project or history:
            title = Names(stand_ins=stand_ins_for(watch)).project(known.title or "", self._project)
        return Card(
            title=title,
            status=watcher.status(),
            is_gone=watcher.is_gone,
            is_behind=is_behind,
            has_old_figures=has_old_figures,
            points=history.points if history else (),
            history_problem=public_error(history.problem, watch) if history else None,
            measuring_error=public_error(watcher.measurer.error, watch),
            # That a project has no votes yet is its state, and nothing to act on.
            findings=[f for f in figures.findings if f.kind != "no-votes"] if figures else None,
            not_measured=figures.not_measured if figures else 0,
            tasks_url=f"{studio.rstrip('/')}/projects/{self._project}/data",
            review_tab=checked.review_tab if checked else None,
            can_export=not watch.anonymise,
        )

    def report(self) -> str:
        """Return the report on the latest run. For a failing project, it says how old it is."""
        status, analysis = self._watcher.status(), self._watcher.syncer.analysis
        trouble = status.detail if status.state == "failing" else None
        report = None
        if analysis and self._is_current(analysis.project.created_at):
            # A server that only refuses writes can be read. Any other would keep readers waiting.
            if status.refused or not trouble:
                cached = self._build(analysis)
                trouble = trouble or public_error(cached.error, self._watcher.watch)
                if not trouble:
                    return cached.page
            if self._cached and self._cached.is_of(analysis, self._watcher.watch):
                report = self._cached.report
        if report is None and (figures := self.figures):
            report = figures.report
        if report is None or not trouble:
            why = trouble or status.detail or "Try again once its first run has ended."
            raise LsMiscError(f"Project {self._project} has no report yet. {why}")
        age = ago(time.time() - datetime.fromisoformat(report.created_at).timestamp())
        what = "has been deleted" if self._watcher.is_gone else "is failing"
        notice = f"This project {what}. Below are its last good figures, measured {age}. {trouble}"
        with _rendering:
            return render_html(report, notice)

    def _build(self, analysis: ProjectRun) -> _CachedReport:
        """Build the run's report, unless it is cached. All who wait meanwhile get the same one."""
        asked = time.monotonic()
        with self._building:
            cached, watch = self._cached, self._watcher.watch
            if cached and cached.report and cached.is_of(analysis, watch):
                return cached
            if cached and cached.at > asked and cached.watch == watch:
                return cached
            try:
                with Studio(watch.server) as studio:
                    report = report_on_project(
                        studio, analysis, url=watch.link_url, stand_ins=stand_ins_for(watch)
                    )
                if (pictures := PictureLoader(watch.server, watch.link_url)) != self._pictures:
                    self._pictures = pictures
                report = report if watch.no_images else self._pictures.embed(report)
                with _rendering:
                    page = render_html(report)
                cached = _CachedReport(weakref.ref(analysis), watch, time.monotonic(), report, page)
            except LsMiscError as error:
                logger.warning("Cannot build the report of project %d. %s", self._project, error)
                self._watcher.notify()  # A check then shows the failure to the next reader.
                cached = _CachedReport(
                    weakref.ref(analysis), watch, time.monotonic(), error=str(error)
                )
            self._cached = cached
            return cached

    def export(self, path: Path) -> None:
        from ls_misc.workflows.export import export

        threading.current_thread().name = "export"  # Each line of the log starts with it.
        watch = self._watcher.watch
        try:
            with Studio(watch.server) as studio:
                export(studio, watch.job, Output(path, EXPORT, **watch.export))
        except OSError as error:
            raise LsMiscError(f"Cannot write the export to {path}: {error.strerror}.") from None
        except LsMiscError:
            raise
        except Exception as error:
            logger.exception("The export of project %d failed.", self._project)
            raise LsMiscError(explain(error)) from None


def _point(figures: Figures) -> Point:
    known = [(q.agreement, q.name, q.measure) for q in figures.questions if q.agreement is not None]
    lowest = sorted(known)[:_QUESTIONS_KEPT]
    return Point(
        time=round(figures.measured_at, 1),
        tasks=figures.tasks,
        finished=figures.finished,
        annotations=figures.annotations,
        labels=figures.labels,
        expected_errors=figures.expected_errors,
        expected_errors_low=figures.expected_errors_low,
        expected_errors_high=figures.expected_errors_high,
        doubtful=figures.doubtful,
        alpha={name: value for value, name, measure in lowest if measure == "alpha"},
        f1={name: value for value, name, measure in lowest if measure == "f1"},
    )
