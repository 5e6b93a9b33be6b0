"""Average the posteriors of aggregators that fail on different votes."""

from dataclasses import dataclass

from ls_misc.engine.aggregators.bwa import BWA
from ls_misc.engine.aggregators.shrunk_dawid_skene import ShrunkDawidSkene
from ls_misc.engine.data import Consensus, Explanation, Votes, WarmStart


@dataclass(frozen=True)
class Auto:
    """The default method."""

    def aggregate(self, votes: Votes) -> Consensus:
        return self.resume(votes, WarmStart())

    def resume(self, votes: Votes, warm_start: WarmStart) -> Consensus:
        first = ShrunkDawidSkene().resume(votes, warm_start)
        second = BWA().aggregate(votes)
        candidates = [{"name": name, "weight": 0.5} for name in ("ds-shrunk", "bwa")]
        return Consensus(
            (first.probabilities + second.probabilities) / 2,
            first.n_iter,
            first.converged and second.converged,
            Explanation("Averaged ds-shrunk and bwa.", {"candidates": candidates}),
            first.warm_start,
        )
