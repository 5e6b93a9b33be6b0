"""The consensus on dates and times.

A date is mostly read off something, so the mean of two is neither's meaning. The consensus is the
one that most weight gives or, where all differ, their weighted median.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ls_misc.engine.fusion.method import Ballot, Fused, chance, plurality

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
        return cls(moments, max(times, default=0) - min(times, default=0) or 1.0)

    def distance(self, one: str, other: str) -> float:
        if one == other:
            return 0.0
        if one not in self.moments or other not in self.moments:
            return 1.0
        return _MISS + (1 - _MISS) * abs(self.moments[one] - self.moments[other]) / self.span

    def fuse(self, ballot: Ballot[str]) -> Fused[str]:
        dates, found = ballot.answers, plurality(ballot.answers, ballot, is_open=True)
        if not 2 < len(dates) == len(self.moments.keys() & set(dates)):
            return found
        order = np.argsort([self.moments[date] for date in dates])
        behind = np.cumsum(np.take(ballot.weights, order))
        middle = int(order[behind.searchsorted(behind[-1] / 2)])
        rivals = [odds for at, odds in enumerate(ballot.evidence) if at != middle]
        return Fused(dates[middle], chance(ballot.evidence[middle], rivals))
