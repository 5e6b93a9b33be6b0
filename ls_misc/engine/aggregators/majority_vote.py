"""Majority vote."""

from dataclasses import dataclass

from ls_misc.engine.data import Consensus, Votes
from ls_misc.engine.memory import require_memory, vote_floats
from ls_misc.engine.posterior import vote_shares


@dataclass(frozen=True)
class MajorityVote:
    """Each class is as probable as its share of the task's votes. Gold plays no part."""

    decides_subsets = True

    def aggregate(self, votes: Votes) -> Consensus:
        require_memory(vote_floats(votes), "mv", votes)
        return Consensus(vote_shares(votes))
