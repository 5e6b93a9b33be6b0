"""Render the overview: a card for each project, on a page that renews itself."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import jinja2

from ls_misc import __version__
from ls_misc.listener.status import ProjectStatus
from ls_misc.report.figures import Finding
from ls_misc.report.page import render_page, templates
from ls_misc.state.history import Point

_WIDTH, _HEIGHT = 150, 100
_MAX_CHART_LINES = 6
_STATES = {
    "starting": ("Starting", ""),
    "ok": ("Up to date", "good"),
    "waiting": ("Waiting for votes", ""),
    "lost-votes": ("Votes were lost", "fair"),
    "failing": ("Failing", "low"),
}


@dataclass(frozen=True, kw_only=True)
class Card:
    """One project. ``title`` and ``findings`` are ``None`` for as long as they are unknown."""

    title: str | None
    status: ProjectStatus
    is_gone: bool
    is_behind: bool = False
    has_old_figures: bool = False
    points: Sequence[Point]
    history_problem: str | None
    measuring_error: str | None = None
    findings: Sequence[Finding] | None
    not_measured: int = 0
    tasks_url: str
    review_tab: int | None
    can_export: bool = True

    @property
    def name(self) -> str:
        return self.title or f"Project {self.status.project}"

    @property
    def state(self) -> tuple[str, str]:
        """The state in words, and the CSS class that colours it."""
        if self.is_gone:
            return "Deleted" if self.title else "Not found", "low"
        if self.is_behind and self.status.state in ("ok", "waiting"):
            return "Catching up", "fair"
        if self.has_old_figures and self.status.state == "ok":
            return "Updating the figures", ""
        return _STATES[self.status.state]

    @property
    def to_act_on(self) -> list[Finding]:
        return [finding for finding in self.findings or () if finding.level == "act"]

    @property
    def needs_attention(self) -> bool:
        problem = self.to_act_on or self.measuring_error or self.status.review_tab_warning
        return self.status.state == "failing" or bool(problem or self.status.publish_error)


class Chart(NamedTuple):
    """An SVG path for each line, on an axis from ``low`` to ``high``."""

    paths: list[str]
    low: float
    high: float


class Charts:
    """Step charts of a project's history, which span its last ``seconds``."""

    def __init__(self, points: Sequence[Point], now: float, days: int | None) -> None:
        self.seconds = max(min(now - points[0].time, days * 86_400 if days else math.inf), 1)
        # Keep the last point at each x. Points from before the chart starts fall on x = 0.
        self._columns = {
            round(_WIDTH * min(max(1 - (now - point.time) / self.seconds, 0), 1)): point
            for point in points
        }
        last = points[-1]
        self.questions = sorted({**last.alpha, **last.f1}.items(), key=lambda entry: entry[1])

    def progress(self) -> Chart:
        return self._chart(1, lambda point: point.finished / point.tasks if point.tasks else None)

    def agreement(self) -> Chart:
        def on(question: str) -> Callable[[Point], float | None]:
            return lambda point: point.alpha.get(question, point.f1.get(question))

        return self._chart(
            0.2, *(on(question) for question, _ in self.questions[:_MAX_CHART_LINES])
        )

    def errors(self) -> Chart:
        return self._chart(0.05, error_rate)

    def _chart(self, step: float, *lines: Callable[[Point], float | None]) -> Chart:
        """Draw the lines on an axis that ends on multiples of ``step``, to keep noise small."""
        values = [list(map(line, self._columns.values())) for line in lines]
        known = [value for line in values for value in line if value is not None] or [0]
        high = step * max(math.ceil(max(known) / step), 1)
        low = min(step * math.floor(min(known) / step), high - step)
        return Chart([self._path(line, low, high) for line in values], low, high)

    def _path(self, values: Sequence[float | None], low: float, high: float) -> str:
        """Return an SVG path that holds each value until the next, with gaps for ``None``."""
        commands, last_y = [], None
        for x, value in zip(self._columns, values, strict=True):
            y = None if value is None else round(_HEIGHT * (high - value) / (high - low))
            if y == last_y:
                continue
            if last_y is None:
                commands.append(f"M{x} {y}")
            elif y is None:
                commands.append(f"H{x}")
            else:
                commands.append(f"H{x}V{y}")
            last_y = y
        if last_y is not None:
            commands.append(f"H{_WIDTH}")
        return "".join(commands)


def error_rate(point: Point) -> float | None:
    if point.expected_errors is None or not point.labels:
        return None
    return min(point.expected_errors / point.labels, 1)


def render_overview(
    cards: Sequence[Card],
    *,
    days: int | None = None,
    options_error: str | None = None,
    secret_warning: str | None = None,
    export_error: str | None = None,
    in_place_of_report: bool = False,
) -> str:
    """Return the page. Its links are relative, so that it works under any prefix of a proxy."""
    now = time.time()
    return render_page(
        _templates(),
        "overview",
        "overview.css",
        may_fetch="'self'",
        cards=cards,
        days=days,
        options_error=options_error,
        secret_warning=secret_warning,
        export_error=export_error,
        in_place_of_report=in_place_of_report,
        now=now,
        charts_of=lambda card: Charts(card.points, now, days),
    )


@cache
def _templates() -> jinja2.Environment:
    environment = templates("ls_misc.listener")
    environment.filters.update(error_rate=error_rate)
    environment.globals.update(VERSION=__version__, WIDTH=_WIDTH, HEIGHT=_HEIGHT)
    return environment
