"""Every project on one page, which keeps itself current."""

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
_LINES = 6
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

    @property
    def name(self) -> str:
        return self.title or f"Project {self.status.project}"

    @property
    def state(self) -> tuple[str, str]:
        """In plain words, and how good that is."""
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
        return self.status.state == "failing" or bool(self.to_act_on or self.measuring_error)


class Chart(NamedTuple):
    """An SVG path for each line, on an axis from ``low`` to ``high``."""

    paths: list[str]
    low: float
    high: float


class Charts:
    """A project's points as steps, since each holds until the next. They span ``seconds``."""

    def __init__(self, points: Sequence[Point], now: float, days: int | None) -> None:
        self.seconds = max(min(now - points[0].time, days * 86_400 if days else math.inf), 1)
        # The last point of each column. What went before the chart is in its first.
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

        return self._chart(0.2, *(on(question) for question, _ in self.questions[:_LINES]))

    def errors(self) -> Chart:
        return self._chart(0.05, error_rate)

    def _chart(self, step: float, *lines: Callable[[Point], float | None]) -> Chart:
        """The axis ends on multiples of ``step``, so that a trifle does not look like a fall."""
        values = [list(map(line, self._columns.values())) for line in lines]
        known = [value for line in values for value in line if value is not None] or [0]
        high = step * max(math.ceil(max(known) / step), 1)
        low = min(step * math.floor(min(known) / step), high - step)
        return Chart([self._path(line, low, high) for line in values], low, high)

    def _path(self, values: Sequence[float | None], low: float, high: float) -> str:
        steps, last = [], None
        for x, value in zip(self._columns, values, strict=True):
            y = None if value is None else round(_HEIGHT * (high - value) / (high - low))
            if y != last:
                steps.append(f"M{x} {y}" if last is None else f"H{x}" + f"V{y}" * (y is not None))
            last = y
        return "".join(steps) + f"H{_WIDTH}" * (last is not None)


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
    """The page. Its links are relative, so that it works under any path that a proxy gives it."""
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
