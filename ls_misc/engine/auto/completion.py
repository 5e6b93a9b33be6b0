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
from ls_misc.engine.spectral import leading_eigenpairs
from ls_misc.engine.tensor import VoteTensor


def tucker_votes(
    votes: Votes, consensus: FloatArray, by_skill: WeightedVote, tuning: Tuning
) -> dict[int, WeightedVote]:
    """For each annotator rank that compresses the tensor, ``by_skill`` with Tucker's weights.

    The ranks are the powers of two up to ``most_rank``, and up to half of the tensor's slices. The
    tensor holds a panel of the ``4 * most_rank`` busiest annotators, and the others get no weight.
    """
    # The leading factors lie with the busiest annotators, so the others need not enter the tensor.
    panel_size = 4 * tuning.most_rank
    # Skill adds less than 1, so it only breaks ties in the number of votes.
    priority = votes.per_annotator + by_skill.weights / (1 + by_skill.weights)
    cutoff = np.sort(priority)[-panel_size - 1] + TIE_TOLERANCE if len(priority) > panel_size else 0
    in_panel = (priority > cutoff) & (votes.per_annotator > 0)
    if not in_panel.any():
        return {}
    tensor = VoteTensor(_panel_votes(votes, in_panel), consensus * (votes.per_task > 0)[:, None])
    candidates = {}
    highest_rank = min(tuning.most_rank, tensor.shape[0] // 2)
    for power in range(highest_rank.bit_length()):
        rank = 2**power
        weights = np.zeros(votes.n_annotators)
        weights[in_panel] = np.maximum(loop_weights(tensor, rank, tuning.tucker_rounds), 0)
        # Tucker's weights have no unit. Bring them as close as possible to the weights by skill.
        total_weights = weights * votes.per_annotator
        scale = total_weights @ by_skill.weights / (total_weights @ weights + TIE_TOLERANCE)
        candidates[rank] = replace(by_skill, weights=scale * weights)
    return candidates


def _panel_votes(votes: Votes, in_panel: BoolArray) -> Votes:
    """The votes of the annotators ``in_panel``, who are numbered anew from 0."""
    if in_panel.all():
        return votes
    keep, new_index = in_panel[votes.annotators], np.cumsum(in_panel) - 1
    shape = int(in_panel.sum()), votes.n_tasks, votes.n_classes
    return Votes(
        new_index[votes.annotators[keep]], votes.tasks[keep], votes.labels[keep], shape=shape
    )


def loop_weights(tensor: VoteTensor, rank: int, rounds: int) -> FloatArray:
    """Each annotator's weight in the consensus slice after ``rounds`` of completion.

    Each consensus slice is a mixture of the slices before, so their inner products are enough.
    """
    weights: FloatArray = np.zeros(tensor.votes.n_annotators)
    gram = tensor.gram.copy()
    for _ in range(rounds):
        _, factor = leading_eigenpairs(gram, rank)
        mixture = factor @ factor[-1]
        weights = mixture[:-1] + mixture[-1] * weights
        with_slices = gram @ mixture
        gram[-1] = gram[:, -1] = np.append(with_slices[:-1], mixture @ with_slices)
    return weights


def effective_annotators(votes: Votes) -> float:
    """How many equally busy annotators would share the votes as evenly as these do."""
    return float(len(votes) ** 2 / (votes.per_annotator**2).sum())


def volume_tracks_skill(votes: Votes, by_skill: WeightedVote, tuning: Tuning) -> float:
    """A lower bound on the correlation, over votes, between an annotator's volume and skill.

    Missing votes are zeros to Tucker, so it follows the busiest annotators. This is the evidence
    that they deserve it. The bound is one standard error down on Fisher's scale.
    """
    degrees_of_freedom = effective_annotators(votes) - 3
    if degrees_of_freedom <= 0:
        return 0.0
    volumes = votes.per_annotator * len(votes) / np.vdot(votes.per_annotator, votes.per_annotator)
    covariance = np.cov(volumes, by_skill.weights, fweights=votes.per_annotator, ddof=0)
    correlation = covariance[0, 1] / np.sqrt(np.prod(covariance.diagonal() + tuning.negligible**2))
    return max(float(np.tanh(np.arctanh(correlation) - 1 / np.sqrt(degrees_of_freedom))), 0.0)
