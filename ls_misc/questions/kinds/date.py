"""``DateTime``: a date, a time of day, or both."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ls_misc.engine.fusion.dates import Dates
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.questions.base import MALFORMED, UnusableAnswerError
from ls_misc.questions.kinds.fused import FusedQuestion
from ls_misc.questions.regions.shapes import time_format
from ls_misc.questions.similarity import (
    Similarity,
    Title,
)


@dataclass(frozen=True, kw_only=True)
class Date(FusedQuestion[str]):
    """An answer is the text that the editor stored, and the consensus is one of the answers.

    ``format`` is the tag's own, if it has one. It serves only to put the dates in order.
    """

    result_type = value_key = "datetime"

    format: str = ""

    def read_value(self, raw: object) -> str | None:
        # The editor stores a year alone as a number.
        if raw is not None and type(raw) not in (str, int):
            raise UnusableAnswerError(MALFORMED)
        return None if raw is None else str(raw).strip() or None

    def parse(self, text: str) -> str | None:
        """Read a cell, and refuse a date in another format, which the editor could not show."""
        if (answer := self.read_value(text)) and self._moment(answer) is None:
            raise UnusableAnswerError("date that is not in the labeling config's format")
        return answer

    def point(self, answer: str) -> str:
        return answer

    def space(self, poll: Poll, points: Sequence[str]) -> Dates:
        return Dates.at({p: time for p in set(points) if (time := self._moment(p)) is not None})

    def _moment(self, text: str) -> float | None:
        """The date in milliseconds, or ``None`` if it fits no known format."""
        formats = filter(None, (self.format, time_format.guess(text), "%Y"))
        times = (time_format.parse(text, one) for one in formats)
        return next((time for time in times if time is not None), None)

    def answer_at(self, point: str, votes: Sequence[str]) -> str:
        return point

    def compare(self, outcome: Outcome, given: Sequence[str], true: Sequence[str]) -> Similarity:
        """Compare for equality: a date that is nearly right is wrong."""
        return Similarity.right_or_wrong([a == b for a, b in zip(given, true, strict=True)])

    def mistakes(
        self, outcome: Outcome, given: Sequence[str], true: Sequence[str], title: Title
    ) -> Iterator[str]:
        moments = self.space(outcome.poll, [*given, *true]).moments
        for one, truth in zip(given, true, strict=True):
            if one not in moments or truth not in moments or moments[one] == moments[truth]:
                yield "writes it otherwise"
            else:
                yield "is too late" if moments[one] > moments[truth] else "is too early"
