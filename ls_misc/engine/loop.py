"""MiSC: tensor completion looped with label aggregation.

Ko, Lin, Li and Wong, "MiSC: Mixed Strategies Crowdsourcing", IJCAI 2019.

1. Aggregate the votes. The one-hot result is the consensus slice.
2. Append that slice to the vote tensor as one more annotator.
3. Complete the tensor.
4. Take the real-valued last slice of the result as the new consensus slice, and go to 2.
5. Take the arg max over classes for every annotator and task, and aggregate those labels.

Step 5 counts the completed annotators as independent. They are not, so its confidences are too
high.

Where we differ from the paper:

- Step 5 is tasks x annotators in size. So that it stays linear in the votes, a large problem fills
  in only a panel: the consensus, and annotators sampled in proportion to their votes.
- A tie is shared between the classes in step 1, and is no vote in step 5. Taking the first class
  would depend on how classes are numbered. A task left with no vote keeps its first consensus.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ls_misc.engine.data import (
    TIE_TOLERANCE,
    Aggregator,
    Consensus,
    FloatArray,
    IntArray,
    Votes,
)
from ls_misc.engine.memory import blocks
from ls_misc.engine.posterior import clamp
from ls_misc.engine.tensor import Checkable, Completer, Completion, VoteTensor, consensus_slice
from ls_misc.errors import InputError

# The panel is as large as fits in this many labels, and never smaller than MIN_PANEL.
PANEL_LABELS = 1_000_000
MIN_PANEL = 16
_NO_VOTE = -1


@dataclass(frozen=True)
class MiSC:
    """An aggregator that runs ``aggregator`` before and after ``rounds`` of completion.

    ``rounds`` is a setting of the model and not a cap, since Tucker's consensus slice drifts for
    as long as it is fed back. The result has converged when the last completion and the last
    aggregation have.
    """

    aggregator: Aggregator
    completer: Completer
    rounds: int = 5

    def __post_init__(self) -> None:
        check_rounds(self.rounds)

    def aggregate(self, votes: Votes) -> Consensus:
        if isinstance(self.completer, Checkable):
            self.completer.check(votes)
        first = self.aggregator.aggregate(votes)
        tensor = VoteTensor(votes, consensus_slice(votes, first))
        completion, n_rounds = refine(tensor, self.completer, self.rounds)
        return replace(conclude(self.aggregator, tensor, first, completion), n_iter=n_rounds)


def check_rounds(rounds: int) -> None:
    if rounds < 1:
        raise InputError(f"--rounds must be at least 1, not {rounds}.", option="--rounds")


def completions(tensor: VoteTensor, completer: Completer) -> Iterator[Completion]:
    """Steps 2 to 4: the completion of each round, until the consensus slice settles."""
    completion = completer.complete(tensor)
    while True:
        yield completion
        consensus = completed_consensus(tensor.votes, completion)
        if np.allclose(consensus, tensor.consensus, rtol=0, atol=TIE_TOLERANCE):
            return
        tensor = VoteTensor(tensor.votes, consensus)
        completion = completer.complete(tensor, completion)


def refine(tensor: VoteTensor, completer: Completer, rounds: int) -> tuple[Completion, int]:
    """The last completion and the rounds run, fewer than ``rounds`` if the slice settles."""
    numbered = zip(range(1, rounds + 1), completions(tensor, completer), strict=False)
    n_rounds, completion = deque(numbered, maxlen=1).pop()
    return completion, n_rounds


def conclude(
    aggregator: Aggregator, tensor: VoteTensor, first: Consensus, completion: Completion
) -> Consensus:
    """Step 5. A task that the low-rank model says nothing about keeps its ``first`` consensus."""
    filled = fill(tensor.votes, completion, choose_panel(tensor))
    if filled is None:
        return Consensus(first.probabilities, converged=first.converged)
    last = aggregator.aggregate(filled)
    probabilities = np.where(filled.per_task[:, None] > 0, last.probabilities, first.probabilities)
    return Consensus(probabilities, converged=completion.converged and last.converged)


def completed_consensus(votes: Votes, completion: Completion) -> FloatArray:
    """The real-valued last slice, zero where nobody voted and one-hot where gold is known."""
    last = np.array([votes.n_annotators])
    consensus = np.empty((votes.n_tasks, votes.n_classes))
    for tasks in blocks(votes.n_tasks, votes.n_classes):
        consensus[tasks] = completion.block(last, tasks)[0]
    clamp(votes, consensus)
    consensus[votes.per_task == 0] = 0
    return consensus


def choose_panel(tensor: VoteTensor) -> IntArray:
    """The slices that step 5 fills in: all who voted or a sample, and last the consensus."""
    votes = tensor.votes
    panel_size = max(MIN_PANEL, PANEL_LABELS // int(np.count_nonzero(votes.per_task))) - 1
    members = np.flatnonzero(votes.per_annotator)
    if len(members) > panel_size:
        # Line up the votes by annotator, and pick whoever cast every n-th. The equally busy go in
        # order of how much support their votes have, so that no index decides.
        support = votes.stacked.T @ (votes.stacked @ np.sqrt(votes.per_annotator))
        order = np.lexsort((support, votes.per_annotator))
        picks = (np.arange(panel_size) + 0.5) * len(votes) / panel_size
        members = np.unique(order[np.searchsorted(np.cumsum(votes.per_annotator[order]), picks)])
    return np.append(members, votes.n_annotators)


def fill(votes: Votes, completion: Completion, panel: IntArray) -> Votes | None:
    """The panel's completed labels as votes, or None if there are none. A tie is no vote."""
    labels = np.empty((votes.n_tasks, len(panel)), np.min_scalar_type(-votes.n_classes))
    for tasks in blocks(votes.n_tasks, len(panel) * votes.n_classes):
        scores = np.moveaxis(completion.block(panel, tasks), 2, 0).copy()
        # An unused class scores zero, which would beat negative scores.
        scores[~votes.used_classes] = -np.inf
        labels[tasks] = _clear_winners(scores).T
    labels[votes.per_task == 0] = _NO_VOTE
    has_vote = labels != _NO_VOTE
    if not has_vote.any():
        return None
    shape = (len(panel), votes.n_tasks, votes.n_classes)
    voted, members = np.nonzero(has_vote)
    return Votes(
        members, voted, labels[has_vote], shape=shape, gold=votes.gold, ordered=votes.ordered
    )


def _clear_winners(by_class: FloatArray) -> IntArray:
    """The class with the highest score along axis 0, or ``_NO_VOTE`` for a tie."""
    leaders = by_class >= by_class.max(axis=0) - TIE_TOLERANCE
    return np.where(leaders.sum(axis=0) == 1, leaders.argmax(axis=0), _NO_VOTE)
