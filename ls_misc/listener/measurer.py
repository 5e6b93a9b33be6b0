"""Measure a project's figures after its runs, on a thread that no prediction waits for."""

import logging
import threading
import time
import weakref
from collections.abc import Callable

from ls_misc.errors import LsMiscError
from ls_misc.listener.anonymous import stand_ins_for
from ls_misc.listener.figures import Figures
from ls_misc.listener.schedule import FIRST_BACKOFF, LONGEST_BACKOFF
from ls_misc.listener.status import explain
from ls_misc.quality.names import Names
from ls_misc.run import ProjectRun
from ls_misc.settings import Watch
from ls_misc.studio.backoff import Backoff
from ls_misc.studio.client import Studio
from ls_misc.workflows.report_project import report_on_project

logger = logging.getLogger(__name__)

# A pause of 49 times the CPU time that measuring took keeps it to 2 % of a core.
_REST, _SHORTEST_REST = 49, 1.0


class Measurer(threading.Thread):
    """Measures the latest analysis that it was offered, for the length of a ``with`` block.

    Of those that come while it works or rests, only the last is measured. ``error`` says why the
    latest attempt failed.
    """

    def __init__(self, name: str, watch: Watch, on_figures: Callable[[Figures], None]) -> None:
        super().__init__(name=name, daemon=True)
        self._watch, self._on_figures = watch, on_figures
        self.error: str | None = None
        self._latest: ProjectRun | None = None
        self._measured: weakref.ref[ProjectRun] | None = None
        self._offered, self._ended = threading.Event(), threading.Event()

    def __enter__(self) -> None:
        self.start()

    def __exit__(self, *exception: object) -> None:
        self._ended.set()
        self._offered.set()

    def offer(self, analysis: ProjectRun | None) -> None:
        if analysis is not self._latest:
            self._latest = analysis
            self._offered.set()

    def has_measured(self, analysis: ProjectRun) -> bool:
        """Whether the latest figures are those of this run."""
        return self._measured is not None and self._measured() is analysis

    def run(self) -> None:
        rest, backoff = 0.0, Backoff(FIRST_BACKOFF, LONGEST_BACKOFF)
        with Studio(self._watch.server) as studio:
            while not self._ended.wait(rest + backoff.seconds) and self._offered.wait():
                self._offered.clear()
                started = time.thread_time()
                try:
                    self._measure(studio)
                    self.error = None
                    backoff.reset()
                except Exception as error:
                    self._note_failure(error)
                    backoff.grow()
                    self._offered.set()
                rest = max(_REST * (time.thread_time() - started), _SHORTEST_REST)

    def _measure(self, studio: Studio) -> None:
        analysis = self._latest
        if analysis is None or self._ended.is_set():
            return
        stand_ins = stand_ins_for(self._watch)
        report = report_on_project(studio, analysis, with_tasks=False, stand_ins=stand_ins)
        real_ids = {}
        if stand_ins:
            names = Names(stand_ins=stand_ins)
            for _, outcome in analysis.decision:
                for annotator in outcome.poll.annotators.names:
                    real_ids[str(names.person_id(annotator))] = str(annotator)
        if not self._ended.is_set():  # Or these figures could replace those of newer options.
            project = analysis.project
            self._on_figures(Figures.of(report, project.id, project.created_at, real_ids))
            self._measured = weakref.ref(analysis)

    def _note_failure(self, error: Exception) -> None:
        message = explain(error)
        if message != self.error:
            unexpected = not isinstance(error, LsMiscError)
            logger.warning("Cannot measure, and will keep trying. %s", message, exc_info=unexpected)
        self.error = message
