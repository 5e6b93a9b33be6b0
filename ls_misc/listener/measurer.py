"""Measure a project's figures after its runs, on a thread that no prediction waits for."""

import time
import weakref
from collections.abc import Callable

from ls_misc.listener.anonymous import stand_ins_for
from ls_misc.listener.figures import Figures
from ls_misc.listener.follower import Follower
from ls_misc.quality.names import Names
from ls_misc.run import ProjectRun
from ls_misc.settings import Watch
from ls_misc.studio.client import Studio
from ls_misc.workflows.report_project import report_on_project


class Measurer(Follower):
    """Measures each new analysis. Its rests keep it to 2 % of a core."""

    verb, rest_factor = "measure", 49

    def __init__(self, name: str, watch: Watch, on_figures: Callable[[Figures], None]) -> None:
        super().__init__(name, watch)
        self._on_figures = on_figures
        self._measured: weakref.ref[ProjectRun] | None = None

    def clock(self) -> float:
        return time.thread_time()

    def offer(self, analysis: ProjectRun | None) -> None:
        if analysis is not self._latest:
            super().offer(analysis)

    def has_measured(self, analysis: ProjectRun) -> bool:
        """Whether the latest figures are those of this run."""
        return self._measured is not None and self._measured() is analysis

    def work(self, studio: Studio, analysis: ProjectRun) -> None:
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
