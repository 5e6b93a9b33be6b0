"""MiSC's Tucker loop as a candidate.

With only the annotator mode compressed, the completed consensus slice is a weighted sum of the
slices. So the whole loop comes down to one weight for each annotator, which can be scored with a
vote left out and applied to new votes. Reading those weights through the crowd's confusion matrix
takes the place of the paper's last step, which aggregates a label for every annotator and task.
"""

from dataclasses import replace

import numpy as np

from ls_misc.engine.auto.tuning import Tuning
from ls_misc.engine.auto.weighted_vote import WeightedVote
from ls_misc.engine.data import TIE_TOLERANCE, BoolArray, FloatArray, Votes
from ls_misc.engine.spectral import leading_annotators
from ls_misc.engine.tensor import VoteTensor


def tucker_votes(
    votes: Votes, consensus: FloatArray, by_skill: WeightedVote, tuning: Tuning
) -> dict[int, WeightedVote]:
    """For each annotator rank that compresses the tensor, ``by_skill`` with Tucker's weights."""
    # The leading factors lie with the busiest annotators, so the others need not enter the tensor.
    seats = 4 * tuning.most_rank
    merit = votes.per_annotator + by_skill.weights / (1 + by_skill.weights)
    cut = np.sort(merit)[-seats - 1] + TIE_TOLERANCE if len(merit) > seats else 0
    seated = (merit > cut) & (votes.per_annotator > 0)
    if not seated.any():
        return {}
    tensor = VoteTensor(_panel_votes(votes, seated), consensus * (votes.per_task > 0)[:, None])
    candidates = {}
    for rank in (
        2**power for power in range(min(tuning.most_rank, tensor.shape[0] // 2).bit_length())
    ):
        weights = np.zeros(votes.n_annotators)
        weights[seated] = np.maximum(loop_weights(tensor, rank, tuning.tucker_rounds), 0)
        # Tucker's weights have no unit. Bring them as close as possible to the weights by skill.
        cast = weights * votes.per_annotator
        scale = cast @ by_skill.weights / (cast @ weights + TIE_TOLERANCE)
        candidates[rank] = replace(by_skill, weights=scale * weights)
    return candidates


def _panel_votes(votes: Votes, seated: BoolArray) -> Votes:
    if seated.all():
        return votes
    keep, seats = seated[votes.annotators], np.cumsum(seated) - 1
    shape = int(seated.sum()), votes.n_tasks, votes.n_classes
    return Votes(seats[votes.annotators[keep]], votes.tasks[keep], votes.labels[keep], shape=shape)


def loop_weights(tensor: VoteTensor, rank: int, rounds: int) -> FloatArray:
    """Each annotator's weight in the consensus slice after ``rounds`` of completion."""
    weights: FloatArray = np.zeros(tensor.votes.n_annotators)
    for _ in range(rounds):
        factor = leading_annotators(tensor, rank)
        mixture = factor @ factor[-1]
        weights = mixture[:-1] + mixture[-1] * weights
        tensor = VoteTensor(tensor.votes, tensor.mix(mixture[:, None])[:, :, 0])
    return weights


def effective_annotators(votes: Votes) -> float:
    """How many equally busy annotators would share the votes as evenly as these do."""
    return float(len(votes) ** 2 / (votes.per_annotator**2).sum())


def volume_tracks_skill(votes: Votes, by_skill: WeightedVote, tuning: Tuning) -> float:
    """A lower bound on the correlation, over votes, between an annotator's volume and skill.

    Missing votes are zeros to Tucker, so it follows the busiest annotators. This is the evidence
    that they deserve it. The bound is one standard error down on Fisher's scale.
    """
    spare = effective_annotators(votes) - 3
    if spare <= 0:
        return 0.0
    volumes = votes.per_annotator * len(votes) / np.vdot(votes.per_annotator, votes.per_annotator)
    spread = np.cov(volumes, by_skill.weights, fweights=votes.per_annotator, ddof=0)
    correlation = spread[0, 1] / np.sqrt(np.prod(spread.diagonal() + tuning.negligible**2))
    return max(float(np.tanh(np.arctanh(correlation) - 1 / np.sqrt(spare))), 0.0)
