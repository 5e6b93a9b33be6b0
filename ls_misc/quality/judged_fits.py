"""Judge each vote by the other votes, in one of a question's fits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ls_misc.engine.data import NO_GOLD, Consensus, IntArray, Votes
from ls_misc.engine.quality.accuracy import VoteScores
from ls_misc.engine.quality.leave_one_out import Judgements, judge
from ls_misc.polls.fitter import Problem
from ls_misc.polls.poll import Poll


@dataclass(frozen=True, eq=False)
class JudgedFit:
    """A fit, beside the poll that it came from."""

    problem: Problem
    consensus: Consensus
    poll: Poll

    @property
    def votes(self) -> Votes:
        return self.problem.votes

    @cached_property
    def labels(self) -> IntArray:
        """The class of each of the fit's tasks, with ground truth winning."""
        gold = self.votes.gold
        return np.where(gold == NO_GOLD, self.consensus.labels, gold)

    @cached_property
    def rows(self) -> IntArray:
        """The poll's vote that each of the fit's votes comes from."""
        poll, votes, width = self.poll, self.votes, len(self.poll.annotators.names)
        cells = self.problem.item_codes[votes.tasks] * width + votes.annotators
        return np.searchsorted(poll.items.codes * width + poll.annotators.codes, cells)

    @cached_property
    def judgements(self) -> Judgements:
        """The judgement of each vote that is not itself ground truth. There must be one."""
        ordinary = self.votes.select(~self.poll.is_ground_truth[self.rows])
        return judge(ordinary, self.consensus.probabilities)


def whole_answers(poll: Poll, fits: Sequence[JudgedFit]) -> tuple[VoteScores, IntArray]:
    """The score of each judged vote, and its row. A multiple choice needs every option right."""
    judged = np.zeros(len(poll), bool)
    agreement, corrected = np.ones((2, len(poll)))
    for fit in fits:
        judgements = fit.judgements
        rows = fit.rows[~poll.is_ground_truth[fit.rows]][judgements.judged]
        judged[rows] = True
        np.multiply.at(agreement, rows, judgements.agreement[judgements.judged])
        np.multiply.at(corrected, rows, judgements.corrected[judgements.judged])
    # These are all the votes on their items, but for the ground truth.
    rows = np.flatnonzero(judged)
    items, answers = poll.items.codes[rows], poll.answers.codes[rows]
    _, same, counts = np.unique(
        items * len(poll.answers.names) + answers, return_inverse=True, return_counts=True
    )
    gold, others = poll.gold[items], np.bincount(items)[items] - 1
    return VoteScores(
        poll.annotators.codes[rows],
        agreement[rows],
        corrected[rows],
        right=np.where(gold == NO_GOLD, np.nan, gold == answers),
        others=others,
        alike=counts[same] > others,
        n_annotators=len(poll.annotators.names),
        has_two_annotators=any(fit.judgements.has_two_annotators for fit in fits),
    ), rows
