"""Keep a project's published copy current, on a thread that no prediction waits for."""

import logging
import time
import weakref

from ls_misc.errors import ServerError, TooFewVotesError
from ls_misc.listener.follower import Follower
from ls_misc.run import ProjectRun
from ls_misc.settings import Watch
from ls_misc.studio.changes import latest_stamps
from ls_misc.studio.client import Studio

logger = logging.getLogger(__name__)

# A pass that took minutes was busy writing, and says little of how long the next will take.
_LONGEST_REST = 120.0


class Publisher(Follower):
    """Publishes whenever the analysis, a task of the source or a task of the copy has changed.

    Each pass reads both projects, so its rests keep it to a third of the time.
    """

    verb, rest_factor, longest_rest = "publish", 2, _LONGEST_REST

    def __init__(self, name: str, watch: Watch) -> None:
        super().__init__(name, watch)
        self._copy: int | None = None
        self._published: weakref.ref[ProjectRun] | None = None
        self._stamps: tuple[object, object] | None = None
        self._problem: str | None = None

    @property
    def trouble(self) -> str | None:
        """Why the copy is not current."""
        return self.error or self._problem

    def clock(self) -> float:
        return time.monotonic()

    def work(self, studio: Studio, analysis: ProjectRun) -> None:
        from ls_misc.workflows.publish import publish_run  # Few listeners need to import it.

        source_stamps = latest_stamps(studio, analysis.project.id, 1)
        is_same_run = self._published is not None and self._published() is analysis
        if is_same_run and self._stamps == (source_stamps, self._copy_stamps(studio)):
            return
        self._published, watch = None, self._watch
        try:
            summary = publish_run(studio, analysis, watch.min_confidence, state_dir=watch.state_dir)
        except TooFewVotesError as reason:
            problem = str(reason)
        else:
            self._copy, problem = summary.copy, " ".join(summary.problems)
            if summary.created or summary.updated or summary.removed or summary.config_changed:
                logger.info("%s", summary.outcome)
        if problem and problem != self._problem:
            logger.warning("Warning: %s", problem)
        self._problem = problem or None
        self._stamps = source_stamps, self._copy_stamps(studio)
        self._published = weakref.ref(analysis)

    def _copy_stamps(self, studio: Studio) -> object:
        """The copy's number of tasks and its latest change, or ``None`` if there is no copy."""
        try:
            return latest_stamps(studio, self._copy, 1) if self._copy else None
        except ServerError as error:
            if error.status != 404:
                raise
            return None
