"""Judge each vote by what the other votes on its task say.

Agreement with the consensus flatters: an annotator who breaks a tie agrees with it by definition.
So each vote gets a verdict of its own, from a Dawid-Skene posterior that leaves the vote out. The
confusion matrices behind that posterior are learnt from the consensus on the *other* tasks, so the
vote cannot reach its verdict through them either. Ground truth, where there is any, is the verdict.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special

from ls_misc.engine.data import (
    NO_GOLD,
    TIE_TOLERANCE,
    BoolArray,
    FloatArray,
    IntArray,
    Votes,
)

NO_VERDICT = -1
# An annotator's confusion matrix starts as the crowd's, with the weight of this many votes.
_CROWD_WEIGHT = 10.0
# The correction has to follow an annotator who is nothing like the crowd, so it leans on it less.
_CORRECTION_CROWD_WEIGHT = 2.0
_CORRECTION_ROUNDS = 12
# A method may hedge its probabilities, and the hedge would be learnt as the annotators' mistakes.
# This power takes it out, and leaves a near tie near a tie.
_SHARPENING = 3
_CELLS_PER_BLOCK = 2**21


@dataclass(frozen=True, eq=False)
class Judgements:
    """What the other votes say of each vote. Every array has an entry for each vote.

    Attributes
    ----------
    judged
        Whether the task has another vote or ground truth. If not, the rest means nothing.
    verdicts, certainty
        The ground truth, or else the class that the others point to (``NO_VERDICT`` for a tie),
        and its probability.
    agreement
        1 if the others point to the vote, else 0; a share of 1 in a tie. This holds their mistakes
        against the annotator, so it runs low.
    corrected
        The chance that the vote is right, once the others' mistakes are allowed for. This takes
        annotators to err independently, so it runs high where they share mistakes. Like
        ``agreement``, it does not look at the task's ground truth, which can therefore check it.
    """

    votes: Votes
    judged: BoolArray
    verdicts: IntArray
    certainty: FloatArray
    agreement: FloatArray
    corrected: FloatArray

    @cached_property
    def has_two_annotators(self) -> bool:
        """Whether just two annotators judge each other, so that a disagreement blames neither."""
        return bool(np.count_nonzero(np.bincount(self.votes.annotators[self.judged])) == 2)

    def confusion(self, annotator: int | None = None) -> IntArray:
        """Votes by verdict (rows) and by answer (columns), of one annotator or of all."""
        rows = self._confusions if annotator is None else self._confusions[[annotator]]
        counts: IntArray = rows.sum(axis=0).reshape(self.votes.n_classes, -1)
        return counts

    @cached_property
    def _confusions(self) -> sparse.csr_array:
        votes, keep = self.votes, self.verdicts != NO_VERDICT
        cells = votes.annotators[keep], self.verdicts[keep] * votes.n_classes + votes.labels[keep]
        shape = votes.n_annotators, votes.n_classes**2
        return sparse.csr_array((np.ones(keep.sum(), np.int64), cells), shape)


def judge(votes: Votes, probabilities: FloatArray) -> Judgements:
    """Judge ``votes``, given their consensus of shape ``(n_tasks, n_classes)``.

    Leave out the votes that *are* the ground truth, or they will be found to agree with it.
    """
    crowd = _Crowd(votes, probabilities)
    blocks = list(_blocks(votes))
    log_joint = crowd.log_prior()
    for block in blocks:
        log_joint += _summing_matrix(block.tasks, votes.n_tasks) @ crowd.log_likelihood(block)

    gold = votes.gold[votes.tasks]
    judged = (votes.per_task[votes.tasks] > 1) | (gold != NO_GOLD)
    verdicts = np.full(len(votes), NO_VERDICT)
    certainty, agreement, corrected = np.zeros((3, len(votes)))
    for block in blocks:
        others = special.softmax(log_joint[block.tasks] - crowd.log_likelihood(block), axis=1)
        rows, own = block.rows, (np.arange(len(others)), block.labels)
        certainty[rows] = others.max(axis=1)
        leaders = others >= certainty[rows, None] - TIE_TOLERANCE
        n_leaders = leaders.sum(axis=1)
        verdicts[rows] = np.where(judged[rows] & (n_leaders == 1), leaders.argmax(1), NO_VERDICT)
        agreement[rows] = leaders[own] / n_leaders
        corrected[rows] = _correct(block, others, crowd.rates(block), judged[rows], gold[rows])[own]
    known = gold != NO_GOLD
    verdicts[known], certainty[known] = gold[known], 1
    return Judgements(votes, judged, verdicts, certainty, agreement, corrected)


class _Block:
    """All the votes of some annotators. Blocks keep memory flat however many classes there are."""

    def __init__(self, votes: Votes, rows: IntArray) -> None:
        self.rows, self.tasks, self.labels = rows, votes.tasks[rows], votes.labels[rows]
        annotators = votes.annotators[rows]
        self._groups = []
        for keys in (annotators * votes.n_classes + self.labels, annotators):
            names, codes = np.unique(keys, return_inverse=True)
            self._groups.append((_summing_matrix(codes, len(names)), codes))

    def rates(self, truth: FloatArray, prior: FloatArray, weight: float) -> FloatArray:
        """P(this answer | each class) for each vote, going by the annotator's other votes.

        ``truth`` and ``prior`` have the result's shape, ``(n_votes, n_classes)``.
        """
        same, every = (
            np.maximum((matrix @ truth)[codes] - truth, 0) for matrix, codes in self._groups
        )
        # One imagined guess, or a mistake that nobody has made yet would seem impossible.
        rates: FloatArray = (same + weight * prior + 1 / truth.shape[1]) / (every + weight + 1)
        return rates


class _Crowd:
    """What the consensus on all other tasks says about a task's classes and votes."""

    def __init__(self, votes: Votes, probabilities: FloatArray) -> None:
        self._votes, self._truth = votes, probabilities.astype(float) ** _SHARPENING
        self._truth /= self._truth.sum(axis=1, keepdims=True)
        _clamp_to_gold(votes.gold, self._truth)
        # A lone vote is its own consensus, and says nothing about who is reliable.
        self._truth[(votes.per_task < 2) & (votes.gold == NO_GOLD)] = 0
        # By (answer, class). Two imagined votes a class lean towards the right answer.
        imagined = np.eye(votes.n_classes) + 1 / votes.n_classes
        self._pooled = votes.counts.T @ self._truth + imagined

    def log_prior(self) -> FloatArray:
        """The log count of each class on all other tasks, ``(n_tasks, n_classes)``."""
        log_counts: FloatArray = np.log(self._truth.sum(axis=0) - self._truth + 1)
        return log_counts

    def rates(self, block: _Block) -> FloatArray:
        """The crowd's P(this answer | each class) on other tasks: ``(n_votes, n_classes)``."""
        truth = self._truth[block.tasks]
        same = self._votes.counts[block.tasks, block.labels, None] * truth
        every = self._votes.per_task[block.tasks, None] * truth
        rates: FloatArray = (self._pooled[block.labels] - same) / (self._pooled.sum(axis=0) - every)
        return rates

    def log_likelihood(self, block: _Block) -> FloatArray:
        """The annotator's log P(this answer | each class): ``(n_votes, n_classes)``."""
        return np.log(block.rates(self._truth[block.tasks], self.rates(block), _CROWD_WEIGHT))


def _correct(
    block: _Block, others: FloatArray, prior: FloatArray, judged: BoolArray, gold: IntArray
) -> FloatArray:
    """The probability of each class for each vote, ``(n_votes, n_classes)``.

    EM fits the confusion matrices that best explain the votes, with ``others`` held fixed.
    """
    truth = others.copy()
    for _ in range(_CORRECTION_ROUNDS):
        _clamp_to_gold(gold, truth)
        truth = others * block.rates(truth * judged[:, None], prior, _CORRECTION_CROWD_WEIGHT)
        truth /= truth.sum(axis=1, keepdims=True)
    return truth


def _clamp_to_gold(gold: IntArray, probabilities: FloatArray) -> None:
    known = np.flatnonzero(gold != NO_GOLD)
    probabilities[known] = 0
    probabilities[known, gold[known]] = 1


def _summing_matrix(codes: IntArray, n_codes: int) -> sparse.csc_array:
    """The matrix that sums the rows of an array by their ``codes``."""
    n = len(codes)
    return sparse.csc_array((np.ones(n), codes, np.arange(n + 1)), (n_codes, n))


def _blocks(votes: Votes) -> Iterator[_Block]:
    order = np.argsort(votes.annotators, kind="stable")
    starts = votes.per_annotator.cumsum() - votes.per_annotator
    numbers = (starts * votes.n_classes // _CELLS_PER_BLOCK)[votes.annotators[order]]
    for rows in np.split(order, np.flatnonzero(np.diff(numbers)) + 1):
        yield _Block(votes, rows)
