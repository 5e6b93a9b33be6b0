"""LRTC on the dense tensor, with a low trace norm along annotators, tasks and classes alike.

Liu, Musialski, Wonka and Ye, "Tensor completion for estimating missing values in visual data",
2013. This is their SiLRTC: shrink each unfolding's singular values, average the results, put the
observed entries back, and repeat.

Memory grows with annotators x tasks x classes, and a round is an SVD of each unfolding. No other
method calls TensorLy, whose routines need the dense tensor.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from tensorly import fold, unfold
from tensorly.tenalg.proximal import svd_thresholding

from ls_misc.engine.completers.masked import observed_pairs
from ls_misc.engine.data import FloatArray, IntArray, Votes
from ls_misc.engine.memory import require_memory
from ls_misc.engine.tensor import Completion, VoteTensor

# The peak memory, in tensors. Most of it is the singular value decomposition's.
_COPIES = 12


@dataclass(frozen=True, eq=False)
class DenseFit:
    """The completed tensor in full."""

    entries: FloatArray
    n_iter: int
    converged: bool

    def block(self, annotators: IntArray, tasks: slice) -> FloatArray:
        """The entries for these annotators and tasks, ``(annotators, tasks, n_classes)``."""
        return self.entries[annotators, tasks]


@dataclass(frozen=True)
class DenseLRTC:
    """``LRTC`` with ``weights`` for the unfoldings along annotators, tasks and classes."""

    weights: tuple[float, float, float] = (1.0, 1.0, 1.0)
    shrinkage: float = 0.3
    max_iter: int = 100
    tol: float = 1e-4

    def check(self, votes: Votes) -> None:
        shape = (votes.n_annotators + 1, votes.n_tasks, votes.n_classes)
        require_memory(_COPIES * math.prod(shape), "lrtc-dense", votes)

    def variants(self, votes: Votes) -> dict[tuple[int, ...], DenseLRTC]:
        """Only itself: the trace norm finds the ranks."""
        return {(): self}

    def complete(self, tensor: VoteTensor, start: Completion | None = None) -> DenseFit:
        self.check(tensor.votes)
        threshold = self.shrinkage * np.sqrt(np.count_nonzero(tensor.votes.per_task))
        missing = (observed_pairs(tensor).T.toarray() == 0)[:, :, None]
        entries = tensor.to_dense()
        shares = np.divide(self.weights, sum(self.weights))
        loss, n_iter, converged = np.inf, 0, False
        while n_iter < self.max_iter and not converged:
            previous, loss = loss, float(np.vdot(entries, entries))
            estimate = np.zeros_like(entries)
            for mode in np.flatnonzero(shares).tolist():
                shrunk = svd_thresholding(unfold(entries, mode), threshold)
                estimate += shares[mode] * fold(shrunk, mode, entries.shape)
                # The squared error and the penalty add up to the squared norm that is lost.
                loss -= shares[mode] * np.vdot(shrunk, shrunk)
            np.copyto(entries, estimate, where=missing)
            converged = bool(previous - loss < self.tol * tensor.squared_norm)
            n_iter += 1
        return DenseFit(entries, n_iter, converged)
