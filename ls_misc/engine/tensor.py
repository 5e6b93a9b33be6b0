"""Votes as a tensor, and the interface of every completer.

The tensor is annotators x tasks x classes: one-hot along the classes, and all zeros where there is
no vote.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np
import scipy

from ls_misc.engine.data import Consensus, FloatArray, IntArray, Votes


def to_tensor(votes: Votes) -> FloatArray:
    """The dense one-hot tensor, for inspection and small problems."""
    tensor = np.zeros(votes.shape)
    tensor[votes.annotators, votes.tasks, votes.labels] = 1
    return tensor


def consensus_slice(votes: Votes, consensus: Consensus) -> FloatArray:
    """A consensus as an annotator's slice: one-hot, shared in a tie, zero where nobody voted."""
    share = (votes.per_task > 0) / consensus.leaders.sum(axis=1)
    one_hot: FloatArray = consensus.leaders * share[:, None]
    return one_hot


@dataclass(frozen=True, eq=False)
class VoteTensor:
    """The sparse one-hot votes, with a real-valued consensus slice as one last annotator.

    Attributes
    ----------
    consensus : array, shape (n_tasks, n_classes)
        It counts as observed on the tasks that have a vote, and is zero on the others.
    """

    votes: Votes
    consensus: FloatArray

    @property
    def shape(self) -> tuple[int, int, int]:
        """``(n_annotators + 1, n_tasks, n_classes)``."""
        return self.votes.n_annotators + 1, self.votes.n_tasks, self.votes.n_classes

    @cached_property
    def unfolded(self) -> scipy.sparse.csr_array:
        """Unfolded along tasks: ``(n_tasks, (n_annotators + 1) * n_classes)``."""
        slices = [self.votes.unfolded, scipy.sparse.csr_array(self.consensus)]
        return scipy.sparse.hstack(slices, format="csr")

    @cached_property
    def squared_norm(self) -> float:
        """The sum of the squares of all entries."""
        return len(self.votes) + float(np.vdot(self.consensus, self.consensus))

    @cached_property
    def gram(self) -> FloatArray:
        """The inner products of the slices: ``(n_annotators + 1, n_annotators + 1)``."""
        gram: FloatArray = np.pad(self.votes.agreements.toarray(), (0, 1))
        gram[-1] = gram[:, -1] = self.match(self.consensus[:, :, None])[:, 0]
        return gram

    def mix(self, weights: FloatArray, tasks: slice = slice(None)) -> FloatArray:
        """Weighted sums of the slices: ``(n_annotators + 1, n) -> (n_tasks, n_classes, n)``."""
        start, stop, _ = tasks.indices(self.votes.n_tasks)
        stacked, n_classes = self.votes.stacked, self.votes.n_classes
        if stop - start < self.votes.n_tasks:
            stacked = stacked[start * n_classes : stop * n_classes]
        mixed: FloatArray = stacked @ weights[:-1]
        mixed += self.consensus[tasks].reshape(-1, 1) * weights[-1]
        return mixed.reshape(stop - start, n_classes, weights.shape[1])

    def match(self, slices: FloatArray) -> FloatArray:
        """The transpose of ``mix``: ``(n_tasks, n_classes, n) -> (n_annotators + 1, n)``."""
        flat = slices.reshape(self.consensus.size, slices.shape[2])
        return np.vstack([self.votes.stacked.T @ flat, self.consensus.ravel() @ flat])

    def block(self, annotators: IntArray, tasks: slice) -> FloatArray:
        """The entries for these annotators and tasks, ``(annotators, tasks, n_classes)``."""
        n_classes = self.votes.n_classes
        columns = (annotators[:, None] * n_classes + np.arange(n_classes)).ravel()
        entries: FloatArray = self.unfolded[tasks][:, columns].toarray()
        return entries.reshape(-1, len(annotators), n_classes).transpose(1, 0, 2)

    def to_dense(self) -> FloatArray:
        """The whole tensor, for inspection and small problems."""
        return np.concatenate([to_tensor(self.votes), self.consensus[None]])


class Completion(Protocol):
    """A completed tensor, kept in a compact form and read a block at a time."""

    @property
    def converged(self) -> bool: ...

    def block(self, annotators: IntArray, tasks: slice) -> FloatArray:
        """The entries for these annotators and tasks, ``(annotators, tasks, n_classes)``."""


class Completer(Protocol):
    """Fits a low-rank model. Settings go in the constructor, and no state is kept."""

    def complete(self, tensor: VoteTensor, start: Completion | None = None) -> Completion:
        """``start`` is this completer's result on the same votes with another consensus slice."""


@runtime_checkable
class Checkable(Protocol):
    """A completer that can refuse votes before any work has been done on them."""

    def check(self, votes: Votes) -> None:
        """Raise ``InputError`` if the ranks are too high for the votes, or memory too small."""
