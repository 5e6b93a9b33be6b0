"""Tucker decomposition by higher-order orthogonal iteration (HOOI), linear in the votes.

De Lathauwer, De Moor and Vandewalle, "On the best rank-1 and rank-(R1, R2, ..., RN) approximation
of higher-order tensors", 2000. As in MiSC, a missing vote is a zero and is not masked.

Let X be the tensor unfolded along tasks, U the annotator factor and C the class factor. The best
task factor is the top left singular vectors of Y = X kron(U, C). Those follow from the small matrix
Y'Y, so the task factor is never formed, and a sweep is two sparse products.

If the class rank is n_classes and the task rank is at least the annotator rank times that, the
optimum is one truncated SVD, no sweep runs, and ``initial_rank`` has no effect. That holds at the
default ranks and at all ranks that are tried.

Where we differ from the papers:

- The start is the annotator SVD alone, since the task factor follows from the other two. Later
  rounds of MiSC start from the round before.
- The annotator update takes the best subspace in a small Krylov space around the last one, which
  reaches the same fit sooner.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ls_misc.engine.data import FloatArray, IntArray, Votes
from ls_misc.engine.memory import blocks, require_memory
from ls_misc.engine.spectral import (
    improved_vectors,
    leading_annotators,
    leading_eigenpairs,
    leading_vectors,
)
from ls_misc.engine.tensor import Completion, VoteTensor
from ls_misc.errors import InputError

Ranks = tuple[int, int, int]

# The same for all data. Chosen by its mean error on public vote sets.
DEFAULT_ANNOTATOR_RANK = 8
# In the order of preference.
TRIED_ANNOTATOR_RANKS = (DEFAULT_ANNOTATOR_RANK, 4, 2, 16)


@dataclass(frozen=True, eq=False)
class TuckerFit:
    """The tensor projected on its factors.

    Attributes
    ----------
    annotators : array, shape (n_annotators + 1, R1)
        The orthonormal annotator factor.
    projection : array, shape (n_classes * R1, n_classes * R1), optional
        What the task and class factors do to a task's row of ``tensor.mix(annotators)``. None
        where their ranks are high enough to leave it as it is.
    """

    tensor: VoteTensor
    annotators: FloatArray
    projection: FloatArray | None = None
    n_iter: int = 0
    converged: bool = True

    def block(self, annotators: IntArray, tasks: slice) -> FloatArray:
        """The entries for these annotators and tasks, ``(annotators, tasks, n_classes)``."""
        rows = self.annotators[annotators]
        if self.projection is None and len(rows) <= rows.shape[1]:
            return np.moveaxis(self.tensor.mix(self.annotators @ rows.T, tasks), 2, 0)
        mixed = self.tensor.mix(self.annotators, tasks)
        if self.projection is not None:
            flat = mixed.reshape(len(mixed), len(self.projection))
            mixed = (flat @ self.projection).reshape(mixed.shape)
        return np.tensordot(rows, mixed, axes=(1, 2))


@dataclass(frozen=True)
class Tucker:
    """The closest tensor of the given multilinear ranks.

    Parameters
    ----------
    ranks : (annotators, tasks, classes), optional
        ``default_ranks`` when left out.
    initial_rank : int, optional
        Where the annotator mode's SVD is cut to start the iteration. Twice the annotator rank when
        left out: a start that is no wider than the result can end in a poorer local optimum.
    tol : float
        Stop when a sweep raises the squared norm of the core by less than this share.
    """

    ranks: tuple[int, ...] | None = None
    initial_rank: int | None = None
    max_iter: int = 100
    tol: float = 1e-6

    def __post_init__(self) -> None:
        if self.ranks is not None and (len(self.ranks) != 3 or min(self.ranks) < 1):
            raise InputError(
                "tucker takes three ranks of at least 1, for annotators, tasks and classes, such "
                f"as --ranks 8,40,5, not {','.join(map(str, self.ranks))}.",
                option="--ranks",
            )
        if self.initial_rank is not None and self.initial_rank < 1:
            raise InputError(
                f"--initial-rank must be at least 1, not {self.initial_rank}.",
                option="--initial-rank",
            )

    def check(self, votes: Votes) -> None:
        shape = (votes.n_annotators + 1, votes.n_tasks, votes.n_classes)
        n_slices, n_tasks, n_classes = shape
        ranks = self._ranks(shape)
        if any(rank > size for rank, size in zip(ranks, shape, strict=True)):
            raise InputError(
                f"--ranks {','.join(map(str, ranks))} is too high for {votes.n_annotators} "
                f"annotators and their consensus, {n_tasks} tasks and {n_classes} classes. Use at "
                f"most {n_slices},{n_tasks},{n_classes}, or leave --ranks out.",
                option="--ranks",
            )
        if (self.initial_rank or 0) > n_slices:
            raise InputError(
                f"--initial-rank {self.initial_rank} is too high for {votes.n_annotators} "
                f"annotators and their consensus. Use at most {n_slices}, or leave --initial-rank "
                "out.",
                option="--initial-rank",
            )
        rank = max(ranks[0], self._initial_rank(shape))
        floats = 8 * n_tasks * n_classes + 4 * len(votes) + 4 * n_slices * min(4 * rank, n_slices)
        if not _compresses_only_annotators(ranks, shape):
            floats += 5 * (n_slices + rank) * rank * n_classes**2
        require_memory(floats, "tucker", votes)

    def variants(self, votes: Votes) -> dict[tuple[int, ...], Tucker]:
        """Annotator ranks of at most half the slices, with the other two modes left whole."""
        n_slices, n_tasks, n_classes = votes.n_annotators + 1, votes.n_tasks, votes.n_classes
        tried = (rank for rank in TRIED_ANNOTATOR_RANKS if 2 * rank <= n_slices)
        grid = ((rank, min(rank * n_classes, n_tasks), n_classes) for rank in tried)
        return {ranks: replace(self, ranks=ranks) for ranks in grid}

    def complete(self, tensor: VoteTensor, start: Completion | None = None) -> TuckerFit:
        self.check(tensor.votes)
        ranks = self._ranks(tensor.shape)
        if _compresses_only_annotators(ranks, tensor.shape):
            # The optimum is then one truncated SVD (Eckart-Young), and no sweep can improve on it.
            return TuckerFit(tensor, leading_annotators(tensor, ranks[0]))
        if isinstance(start, TuckerFit):
            annotators = start.annotators
        else:
            annotators = leading_annotators(tensor, self._initial_rank(tensor.shape))
        return hooi(tensor, ranks, annotators, max_iter=self.max_iter, tol=self.tol)

    def _initial_rank(self, shape: tuple[int, int, int]) -> int:
        return self.initial_rank or min(2 * self._ranks(shape)[0], shape[0])

    def _ranks(self, shape: tuple[int, int, int]) -> Ranks:
        annotators, tasks, classes = self.ranks or default_ranks(shape)
        return annotators, tasks, classes


def default_ranks(shape: tuple[int, int, int]) -> Ranks:
    """Compress the annotators, and leave the other two modes whole.

    A rank just short of the number of slices fills the gaps with noise. So a small team keeps its
    full rank, and a larger one at most half of it. At full rank nothing is filled in, and the
    consensus only joins as one more voter.
    """
    n_slices, n_tasks, n_classes = shape
    small_team = n_slices <= DEFAULT_ANNOTATOR_RANK
    rank = n_slices if small_team else min(DEFAULT_ANNOTATOR_RANK, n_slices // 2)
    return rank, min(rank * n_classes, n_tasks), n_classes


def hooi(
    tensor: VoteTensor, ranks: Ranks, annotators: FloatArray, *, max_iter: int, tol: float
) -> TuckerFit:
    """Sweep over the task, annotator and class factors, from an orthonormal annotator factor."""
    n_slices, _, n_classes = tensor.shape
    annotator_rank, task_rank, class_rank = ranks
    classes: FloatArray = np.eye(n_classes)
    kept, along_tasks, fit = _task_step(tensor, annotators, classes, task_rank)
    n_iter, converged = 0, False
    while n_iter < max_iter and not converged:
        by_annotator = (classes.T @ along_tasks).reshape(n_slices, -1)
        annotators = improved_vectors(by_annotator, annotator_rank, annotators)
        if class_rank < n_classes:
            by_class = np.tensordot(along_tasks, annotators, axes=(0, 0)).reshape(n_classes, -1)
            classes = leading_vectors(by_class, class_rank)
        previous = fit
        kept, along_tasks, fit = _task_step(tensor, annotators, classes, task_rank)
        # The start may have higher ranks than the result, so the first sweep can lose fit.
        converged = abs(fit - previous) <= tol * fit
        n_iter += 1
    rank = annotators.shape[1]
    kept = kept.reshape(rank, classes.shape[1], kept.shape[1])
    basis = np.einsum("kc,rcs->krs", classes, kept).reshape(n_classes * rank, kept.shape[2])
    return TuckerFit(tensor, annotators, basis @ basis.T, n_iter, converged)


def _task_step(
    tensor: VoteTensor, annotators: FloatArray, classes: FloatArray, rank: int
) -> tuple[FloatArray, FloatArray, float]:
    """Find the best task factor V for the other two.

    Returns the right singular vectors of Y that V keeps, X'V as ``(n_annotators + 1, n_classes,
    R2)``, and the squared norm of the core.
    """
    n_slices, n_tasks, n_classes = tensor.shape
    both = np.einsum("ar,kc->akrc", annotators, classes).reshape(n_slices * n_classes, -1)
    back = np.zeros_like(both)
    for tasks in blocks(n_tasks, both.shape[1]):
        rows = tensor.unfolded if tasks == slice(0, n_tasks) else tensor.unfolded[tasks]
        back += rows.T @ (rows @ both)
    values, kept = leading_eigenpairs(both.T @ back, rank)
    along_tasks = back @ (kept / np.sqrt(values))
    return kept, along_tasks.reshape(n_slices, n_classes, len(values)), float(values.sum())


def _compresses_only_annotators(ranks: Ranks, shape: tuple[int, int, int]) -> bool:
    """Whether the task and class ranks are high enough to lose nothing."""
    (annotator_rank, task_rank, class_rank), (_, n_tasks, n_classes) = ranks, shape
    return class_rank == n_classes and task_rank >= min(annotator_rank * class_rank, n_tasks)
