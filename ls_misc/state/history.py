"""A project's figures over time. They cannot be rebuilt, so a file is never simply replaced."""

from __future__ import annotations

import json
import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ls_misc.records import Json
from ls_misc.state.folder import StateFolder, write_privately

logger = logging.getLogger(__name__)

FORMAT = 1
MAX_POINTS = 400
_RANGE = ("expected_errors_low", "expected_errors_high")


@dataclass(frozen=True, kw_only=True)
class Point:
    """The figures from this Unix ``time`` on. Each question's agreement is ``alpha`` or ``f1``.

    Points that release 0.2.0 saved have no range of the ``expected_errors``.
    """

    time: float
    tasks: int
    finished: int
    annotations: int
    labels: int
    expected_errors: float | None
    doubtful: int
    alpha: Mapping[str, float]
    f1: Mapping[str, float]
    expected_errors_low: float | None = None
    expected_errors_high: float | None = None


class History:
    """The points in the file at ``path``. If the file cannot be used, they are kept in memory.

    ``problem`` then says why new points would not outlast a restart.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.server = self.title = ""
        # Replaced and never changed, since other threads read it.
        self.points: Sequence[Point] = ()
        self.problem: str | None = None
        self._is_damaged, self._why_not_saved = False, ""
        try:
            self._read(json.loads(path.read_bytes()))
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            self._why_not_saved = (
                f"Cannot read {path} ({error.strerror}). Mend that, and start again."
            )
        except (
            ArithmeticError,
            AttributeError,
            LookupError,
            RecursionError,
            TypeError,
            ValueError,
        ):
            self._is_damaged = True

    @classmethod
    def last_written(cls, folder: StateFolder, server: str, project: int) -> History | None:
        """Return the newest history of this project id, for when the server cannot be asked."""
        found = (cls(path) for path in folder.histories_of(project))
        ours = (history for history in found if history.server == server and history.points)
        return max(ours, key=lambda history: history.points[-1].time, default=None)

    def _read(self, stored: Json) -> None:
        if stored["format"] > FORMAT:
            self._why_not_saved = (
                f"{self.path} is from a newer ls-misc, and is left as it is. Upgrade."
            )
        else:
            points = sorted(map(_point, stored["points"]), key=lambda point: point.time)
            self.server, self.title, self.points = stored["server"], str(stored["title"]), points

    def add(self, server: str, title: str, point: Point) -> None:
        """Save the point, unless it only repeats the last."""
        before = self.server, self.title, self.points
        self.server, self.title = server, title
        if not self.points:
            self.points = [point]
        elif replace(point, time=(last := self.points[-1].time)) != self.points[-1]:
            self.points = thinned([*self.points, replace(point, time=max(point.time, last))])
        if self.problem or (self.server, self.title, self.points) != before:
            problem = self._why_not_saved or self._save()
            if problem and problem != self.problem:
                logger.warning("Warning: New history is lost when the listener stops. %s", problem)
            self.problem = problem

    def _save(self) -> str | None:
        stored = {"format": FORMAT, "server": self.server, "title": self.title}
        try:
            if self._is_damaged and self.path.exists():
                aside = self.path.replace(self.path.with_suffix(".damaged"))
                logger.warning(
                    "Warning: The history starts anew. Its damaged file is now %s", aside
                )
            self._is_damaged = False
            write_privately(
                self.path, json.dumps(stored | {"points": [*map(_stored, self.points)]})
            )
        except OSError as error:
            return (
                f"Cannot save {self.path} ({error.strerror}). Give --state-dir a folder that this "
                "user can write to."
            )
        return None


def thinned(points: list[Point]) -> list[Point]:
    """Drop points down to ``MAX_POINTS``, so that gaps grow as the square root of their age."""

    def gap_without(at: int) -> float:
        age = points[-1].time - points[at].time
        return (points[at + 1].time - points[at - 1].time) / math.sqrt(age + 1)

    while len(points) > MAX_POINTS:
        del points[min(range(1, len(points) - 1), key=gap_without)]
    return points


def _stored(point: Point) -> Json:
    """The point's fields, without a range that it lacks."""
    lacking = () if point.expected_errors_high is not None else _RANGE
    return {name: value for name, value in vars(point).items() if name not in lacking}


def _point(stored: Json) -> Point:
    errors, low, high = (
        None if stored.get(name) is None else _number(stored[name])
        for name in ("expected_errors", *_RANGE)
    )
    counts = ("tasks", "finished", "annotations", "labels", "doubtful")
    return Point(
        time=_number(stored["time"]),
        alpha={question: _number(value) for question, value in stored["alpha"].items()},
        f1={question: _number(value) for question, value in stored["f1"].items()},
        expected_errors=errors,
        expected_errors_low=low,
        expected_errors_high=high,
        **{name: int(stored[name]) for name in counts},
    )


def _number(value: float) -> float:
    if not math.isfinite(value):
        raise ValueError(value)
    return value
