"""The consensus on dates and times.

The consensus is the date with the most weight or, where three or more all differ, their weighted
median. A date is mostly copied from a source, so the mean of two dates would match neither.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ls_misc.engine.fusion.method import Fused, WeightedAnswers, fused_from
from ls_misc.engine.fusion.tally import Tally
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

    def line_up(self, answers: Sequence[str]) -> Sequence[str]:
        return answers

    def size(self, lineup: Sequence[str]) -> int:
        return 1

    def fuse(self, votes: WeightedAnswers[Sequence[str]]) -> list[Fused[str]]:
        tally = Tally(np.array(votes.lineups, object).T, votes.weights)
        times = np.array([[self.moments.get(d, np.nan) for d in own] for own in votes.lineups]).T
        order = np.argsort(times, axis=0, kind="stable")
        cumulative = np.take_along_axis(votes.weights, order, axis=0).cumsum(axis=0)
        medians = order[(cumulative >= cumulative[-1] / 2).argmax(axis=0), tally.parts]
        all_differ = ((tally.counts == 1) & ~np.isnan(times)).all(axis=0) & (len(times) > 2)
        winners = np.where(all_differ, medians, tally.unless_outvoted(tally.leaders()))
        chances = tally.chances(winners, votes.evidence)
        return fused_from(tally.of(winners).tolist(), chances, tally.tied(winners) & ~all_differ)
