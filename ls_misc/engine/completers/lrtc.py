"""LRTC: fill in the missing votes so that the annotators' unfolding has a low trace norm.

Liu, Musialski, Wonka and Ye, "Tensor completion for estimating missing values in visual data",
2013. Missing votes are masked, and observed entries stay as they are. The consensus slice is
observed, so MiSC runs only one round.

With all the weight on the annotator mode, the minimum that ``dense_lrtc`` seeks has a low-rank
form: the trace norm of M is the least (|U|^2 + |B|^2) / 2 with M = U B' (Srebro, Rennie and
Jaakkola, 2004). Alternating ridge regressions find U and B from the votes, with no dense tensor.

We thus differ from the paper, which thresholds singular values, and we cap the rank. Below the cap,
both have the same minimum. With V votes, T tasks, K classes and rank R, a sweep costs V R^2 + T R^2
(R + K).
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ls_misc.engine.completers.masked import (
    check_single_rank,
    observed_pairs,
    outer_products,
    solve_ridge,
    sum_over,
)
from ls_misc.engine.data import FloatArray, IntArray, Votes
from ls_misc.engine.memory import blocks, require_memory
from ls_misc.engine.spectral import leading_annotators
from ls_misc.engine.tensor import Completion, VoteTensor
from ls_misc.errors import InputError

# The same for all data. Chosen by its mean error on public vote sets.
DEFAULT_RANK = 8


@dataclass(frozen=True, eq=False)
class LowRankFit:
    """The observed entries as they are, and ``annotators`` times ``slices`` in the gaps.

    Attributes
    ----------
    annotators : array, shape (n_annotators + 1, rank)
    slices : array, shape (n_tasks, n_classes, rank)
    """

    tensor: VoteTensor
    annotators: FloatArray
    slices: FloatArray
    n_iter: int
    converged: bool

    def block(self, annotators: IntArray, tasks: slice) -> FloatArray:
        """The entries for these annotators and tasks, ``(annotators, tasks, n_classes)``."""
        given = self.tensor.block(annotators, tasks)
        estimates = np.tensordot(self.annotators[annotators], self.slices[tasks], axes=(1, 2))
        return np.where(given.any(axis=2, keepdims=True), given, estimates)


@dataclass(frozen=True)
class LRTC:
    """Trace-norm completion. Observed entries, the consensus slice among them, stay as they are.

    Parameters
    ----------
    ranks : (rank,), optional
        A cap on the annotator rank.
    shrinkage : float
        How far singular values are lowered, as a share of the consensus slice's norm.
    tol : float
        Stop when a sweep lowers the loss by less than this share of the data's squared norm.
    """

    ranks: tuple[int, ...] | None = None
    shrinkage: float = 0.3
    max_iter: int = 100
    tol: float = 1e-4

    def __post_init__(self) -> None:
        check_single_rank("lrtc", self.ranks)

    def check(self, votes: Votes) -> None:
        n_slices, slice_size = votes.n_annotators + 1, votes.n_tasks * votes.n_classes
        if self.ranks and self.ranks[0] > n_slices:
            raise InputError(
                f"--ranks {self.ranks[0]} is too high for {votes.n_annotators} annotators and "
                f"their consensus. Use at most {n_slices}, or leave --ranks out.",
                option="--ranks",
            )
        rank = self._rank(votes)
        floats = (rank + 8) * slice_size + 4 * n_slices * rank**2 + 8 * len(votes)
        require_memory(floats, "lrtc", votes)

    def variants(self, votes: Votes) -> dict[tuple[int, ...], LRTC]:
        """Only one: below its cap, the trace norm finds the rank."""
        ranks = (self._rank(votes),)
        return {ranks: replace(self, ranks=ranks)}

    def _rank(self, votes: Votes) -> int:
        return self.ranks[0] if self.ranks else min(DEFAULT_RANK, votes.n_annotators + 1)

    def complete(self, tensor: VoteTensor, start: Completion | None = None) -> LowRankFit:
        self.check(tensor.votes)
        threshold = self.shrinkage * np.sqrt(np.count_nonzero(tensor.votes.per_task))
        pairs = observed_pairs(tensor)
        annotators = leading_annotators(tensor, self._rank(tensor.votes))
        slices = tensor.mix(annotators)
        loss, n_iter, converged = np.inf, 0, False
        while n_iter < self.max_iter and not converged:
            previous = loss
            annotators, loss = _sweep(
                tensor, pairs, _balanced(annotators, slices), slices, threshold
            )
            converged = bool(previous - loss < self.tol * tensor.squared_norm)
            n_iter += 1
        return LowRankFit(tensor, annotators, slices, n_iter, converged)


def _balanced(annotators: FloatArray, slices: FloatArray) -> FloatArray:
    """The U for which the same U B' has the lowest penalty: its SVD's U times sqrt(S)."""
    basis, triangle = np.linalg.qr(annotators)
    flat = slices.reshape(len(slices) * slices.shape[1], slices.shape[2])
    values, vectors = np.linalg.eigh(triangle @ (flat.T @ flat) @ triangle.T)
    balanced: FloatArray = basis @ vectors * np.maximum(values, 0) ** 0.25
    return balanced


def _sweep(
    tensor: VoteTensor,
    pairs: sparse.csr_array,
    annotators: FloatArray,
    slices: FloatArray,
    ridge: float,
) -> tuple[FloatArray, float]:
    """Refit ``slices`` in place, and then the annotators. Returns those and the penalised loss."""
    n_tasks, n_classes, rank = slices.shape
    products = outer_products(annotators)
    grams = np.zeros_like(products)
    for part in blocks(n_tasks, rank * max(rank, n_classes)):
        seen = pairs[part]
        slices[part] = solve_ridge(sum_over(seen, products), tensor.mix(annotators, part), ridge)
        grams += sum_over(seen.T, slices[part].transpose(0, 2, 1) @ slices[part])
    targets = tensor.match(slices)
    annotators = solve_ridge(grams, targets[:, None], ridge)[:, 0]
    # At a ridge solution, the squared error and that factor's penalty add up to this difference.
    loss = tensor.squared_norm - np.vdot(annotators, targets) + ridge * np.vdot(slices, slices)
    return annotators, float(loss)
