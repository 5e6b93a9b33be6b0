"""LRTC: fill in the missing votes so that the unfoldings have a low trace norm.

Liu, Musialski, Wonka and Ye, "Tensor completion for estimating missing values in visual data",
2013. This is their SiLRTC: shrink each unfolding's singular values, average the results, put the
observed entries back, and repeat.

That needs the dense tensor. With all the weight on the annotator mode, the default, the same
minimum has a low-rank form: the trace norm of M is the least (|U|^2 + |B|^2) / 2 with M = U B'
(Srebro, Rennie and Jaakkola, 2004). Alternating ridge regressions find U and B from the votes.
"""

from __future__ import annotations

from dataclasses import dataclass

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
from ls_misc.engine.spectral import leading_annotators, leading_eigenpairs
from ls_misc.engine.tensor import Completion, VoteTensor
from ls_misc.errors import InputError

DEFAULT_RANK = 8
_DENSE_COPIES = 8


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
class LRTC:
    """Trace-norm completion. Observed entries, the consensus slice among them, stay as they are.

    Parameters
    ----------
    ranks : (rank,), optional
        A cap on the annotator rank of the low-rank form.
    weights : (annotators, tasks, classes)
        The share of each unfolding. Weight on tasks or classes needs the dense tensor.
    shrinkage : float
        How far singular values are lowered, as a share of the consensus slice's norm.
    tol : float
        Stop when a sweep lowers the loss by less than this share of the data's squared norm.
    """

    ranks: tuple[int, ...] | None = None
    weights: tuple[float, float, float] = (1.0, 0.0, 0.0)
    shrinkage: float = 0.3
    max_iter: int = 100
    tol: float = 1e-4

    def __post_init__(self) -> None:
        check_single_rank("lrtc", self.ranks)
        if min(self.weights) < 0 or not any(self.weights) or self.shrinkage <= 0:
            raise InputError("lrtc needs a positive shrinkage and weight, and no negative weight.")

    def check(self, votes: Votes) -> None:
        n_slices, slice_size = votes.n_annotators + 1, votes.n_tasks * votes.n_classes
        if self.ranks and self.ranks[0] > n_slices:
            raise InputError(
                f"--ranks {self.ranks[0]} is too high for {votes.n_annotators} annotators and "
                f"their consensus. Use at most {n_slices}, or leave --ranks out."
            )
        rank = self._rank(votes)
        low_rank = (rank + 8) * slice_size + 4 * n_slices * rank**2 + 8 * len(votes)
        dense = _DENSE_COPIES * n_slices * slice_size
        require_memory(dense if any(self.weights[1:]) else low_rank, "lrtc", votes)

    def complete(
        self, tensor: VoteTensor, start: Completion | None = None
    ) -> LowRankFit | DenseFit:
        self.check(tensor.votes)
        threshold = self.shrinkage * np.sqrt(np.count_nonzero(tensor.votes.per_task))
        if any(self.weights[1:]):
            return self._complete_dense(tensor, threshold)
        return self._complete_low_rank(tensor, threshold)

    def _rank(self, votes: Votes) -> int:
        return self.ranks[0] if self.ranks else min(DEFAULT_RANK, votes.n_annotators + 1)

    def _complete_low_rank(self, tensor: VoteTensor, threshold: float) -> LowRankFit:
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

    def _complete_dense(self, tensor: VoteTensor, threshold: float) -> DenseFit:
        missing = (observed_pairs(tensor).T.toarray() == 0)[:, :, None]
        entries = tensor.to_dense()
        shares = np.divide(self.weights, sum(self.weights))
        loss, n_iter, converged = np.inf, 0, False
        while n_iter < self.max_iter and not converged:
            previous, loss, estimate = loss, 0.0, np.zeros_like(entries)
            for mode in np.flatnonzero(shares):
                shrunk, mode_loss = _shrink(entries, int(mode), threshold)
                estimate += shares[mode] * shrunk
                loss += shares[mode] * mode_loss
            np.copyto(entries, estimate, where=missing)
            converged = bool(previous - loss < self.tol * tensor.squared_norm)
            n_iter += 1
        return DenseFit(entries, n_iter, converged)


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


def _shrink(entries: FloatArray, mode: int, threshold: float) -> tuple[FloatArray, float]:
    """Lower one unfolding's singular values. Returns the tensor and its penalised distance."""
    from tensorly import fold, unfold  # Slow to import, and only the dense form needs it.

    unfolded = unfold(entries, mode)
    tall = unfolded.shape[0] > unfolded.shape[1]
    wide = unfolded.T if tall else unfolded
    squares, vectors = leading_eigenpairs(wide @ wide.T, len(wide))
    values = np.sqrt(squares)
    kept = np.maximum(values - threshold, 0)
    shrunk = (vectors * (kept / values)) @ vectors.T @ wide
    loss = np.sum((values - kept) ** 2 + 2 * threshold * kept)
    return fold(shrunk.T if tall else shrunk, mode, entries.shape), float(loss)
