"""The consensus on dates and times.

The consensus is the date with the most weight or, where three or more all differ, their weighted
median. A date is mostly copied from a source, so the mean of two dates would match neither.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ls_misc.engine.fusion.method import Fused, WeightedAnswers, chance, plurality
from ls_misc.engine.project_wide import project_wide

# Any two dates that differ are at least this far apart, since a near miss is still a miss.
_MISS = 0.9


@dataclass(frozen=True)
class Dates:
    """``moments`` has the time of each date that can be read, and ``span`` their range."""

    moments: Mapping[str, float]
    span: float

    @classmethod
    def at(cls, moments: Mapping[str, float]) -> Dates:
        times = moments.values()
        span = max(times, default=0) - min(times, default=0)
        return cls(moments, max(span, project_wide("span", span)) or 1.0)

    def distance(self, one: str, other: str) -> float:
        if one == other:
            return 0.0
        if one not in self.moments or other not in self.moments:
            return 1.0
        return _MISS + (1 - _MISS) * abs(self.moments[one] - self.moments[other]) / self.span

    def fuse(self, votes: WeightedAnswers[str]) -> Fused[str]:
        dates, found = votes.answers, plurality(votes.answers, votes, is_open=True)
        all_differ_and_are_valid = len(dates) == len(self.moments.keys() & set(dates))
        if len(dates) <= 2 or not all_differ_and_are_valid:
            return found
        order = np.argsort([self.moments[date] for date in dates])
        cumulative = np.cumsum(np.take(votes.weights, order))
        middle = int(order[cumulative.searchsorted(cumulative[-1] / 2)])
        rivals = [odds for at, odds in enumerate(votes.evidence) if at != middle]
        return Fused(dates[middle], chance(votes.evidence[middle], rivals))
