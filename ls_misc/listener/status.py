"""A project's status, and the interface between the HTTP process and the worker."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from ls_misc.errors import LsMiscError
from ls_misc.listener.figures import Figures

# Shown in place of an error's message, which may name people.
SEE_THE_LOG = "The details are in the listener's log, because of --anonymise."


@dataclass(frozen=True, kw_only=True)
class ProjectStatus:
    """Times are Unix times, and counts start with the listener. docs/listener.md has each field."""

    project: int
    state: Literal["starting", "ok", "lost-votes", "waiting", "failing"] = "starting"
    detail: str | None = None
    webhook: Literal["off", "active", "failing"] = "off"
    webhook_error: str | None = None
    review_tab_warning: str | None = None
    publish_error: str | None = None
    lag_seconds: float = 0.0
    awaits_fit: bool = False
    last_check: float | None = None
    last_run: float | None = None
    last_run_seconds: float | None = None
    last_error: str | None = None
    last_error_at: float | None = None
    checks: int = 0
    runs: int = 0
    failures: int = 0
    created: int = 0
    updated: int = 0
    removed: int = 0
    refused: Sequence[int] = ()


def explain(error: Exception) -> str:
    """Return an error's text for a status or a page. Only our own are known to hold no secret."""
    if isinstance(error, LsMiscError):
        return str(error)
    return f"Unexpected {type(error).__name__}. See the log."


class Projects(Protocol):
    """The watched projects."""

    def notify(self, project: int) -> None:
        """Note that a project has changed. Never waits."""

    def status(self) -> Sequence[ProjectStatus]: ...

    def figures(self) -> Sequence[Figures]:
        """Return each measured project's latest figures, without findings or report."""

    def overview(
        self, days: int | None, options_error: str | None, export_error: str | None
    ) -> str:
        """Return the overview page, with charts of the last ``days`` or of the whole history."""

    def report(self, project: int, or_overview: bool) -> str:
        """Return the report page. If there is none, raise or return a card that says why."""

    def export(self, project: int, path: Path) -> None:
        """Write the finished data set, in the format that the name ends in."""
