"""Majority vote."""

from dataclasses import dataclass

import numpy as np

from ls_misc.engine.data import Consensus, Votes


@dataclass(frozen=True)
class MajorityVote:
    """Each class is as probable as its share of the task's votes."""

    def aggregate(self, votes: Votes) -> Consensus:
        # A task without votes gets one for every class, which leaves it undecided.
        counts = np.where(votes.per_task[:, None] > 0, votes.counts, 1)
        return Consensus(counts / counts.sum(axis=1, keepdims=True))
