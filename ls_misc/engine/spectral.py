"""Leading eigenvectors and singular vectors, as the completers need them.

Vectors come strongest first. Any whose value is zero, or equal to the first value left out, is
left out too: rounding error would decide which of those came back. So there may be fewer than
``rank`` of them, and their span never depends on how the rows are numbered.
"""

from collections.abc import Callable

import numpy as np

from ls_misc.engine.data import FloatArray, Votes
from ls_misc.engine.tensor import VoteTensor

_RELATIVE_GAP = 1e-10
# Up to this many slices, the exact decomposition of their Gram matrix is quicker than Lanczos.
_EXACT_SLICES = 600
_PAIRS_PER_VOTE = 5
_KRYLOV_BLOCKS = 3


def leading_eigenpairs(gram: FloatArray, rank: int) -> tuple[FloatArray, FloatArray]:
    """The top eigenvalues and eigenvectors of a symmetric matrix with no negative eigenvalue."""
    return _distinct(*np.linalg.eigh(gram), rank)


def leading_vectors(matrix: FloatArray, rank: int) -> FloatArray:
    """The top left singular vectors, through the smaller of the two Gram matrices."""
    if matrix.shape[0] <= matrix.shape[1]:
        return leading_eigenpairs(matrix @ matrix.T, rank)[1]
    values, right = leading_eigenpairs(matrix.T @ matrix, rank)
    left: FloatArray = matrix @ (right / np.sqrt(values))
    return left


def improved_vectors(matrix: FloatArray, rank: int, start: FloatArray) -> FloatArray:
    """Nearly the top left singular vectors, from vectors near them, and never worse than those.

    These are the best vectors in a small Krylov space around ``start``.
    """
    if min(matrix.shape) <= _KRYLOV_BLOCKS * start.shape[1] or start.shape[1] < rank:
        return leading_vectors(matrix, rank)
    powers = [start]
    while len(powers) < _KRYLOV_BLOCKS:
        powers.append(matrix @ (matrix.T @ powers[-1]))
    space = np.linalg.qr(np.hstack(powers))[0]
    vectors: FloatArray = space @ leading_vectors(space.T @ matrix, rank)
    return vectors


def leading_annotators(tensor: VoteTensor, rank: int) -> FloatArray:
    """The top left singular vectors of the annotator unfolding: ``(n_annotators + 1, rank)``."""
    n_slices = tensor.shape[0]
    if n_slices <= max(_EXACT_SLICES, 4 * rank):
        return leading_eigenpairs(tensor.gram, rank)[1]

    from scipy.sparse.linalg import LinearOperator, eigsh

    # The last row of the slices' Gram matrix. The rest is the same in every round of MiSC.
    border = tensor.match(tensor.consensus[:, :, None])[:, 0]
    times_agreements = _agreement_product(tensor.votes)

    def times_gram(vector: FloatArray) -> FloatArray:
        return np.append(times_agreements(vector[:-1]) + border[:-1] * vector[-1], border @ vector)

    # Lanczos runs until it converges, so the start shows only in the last digits.
    start = np.random.default_rng(0).random(n_slices)
    operator = LinearOperator((n_slices, n_slices), times_gram, dtype=float)
    values, vectors = eigsh(operator, rank + 1, v0=start, tol=1e-9)
    return _distinct(values, vectors, rank)[1]


def _agreement_product(votes: Votes) -> Callable[[FloatArray], FloatArray]:
    """Multiplies by ``votes.agreements``, without forming it where it would dwarf the votes."""
    if np.vdot(votes.counts, votes.counts) <= _PAIRS_PER_VOTE * len(votes):
        return lambda vector: votes.agreements @ vector
    return lambda vector: votes.stacked.T @ (votes.stacked @ vector)


def _distinct(values: FloatArray, vectors: FloatArray, rank: int) -> tuple[FloatArray, FloatArray]:
    order = np.argsort(-values)
    first_left_out = values[order[rank]] if rank < len(values) else 0.0
    kept = order[values[order] > max(first_left_out, 0) + _RELATIVE_GAP * values.max(initial=0)]
    return values[kept], vectors[:, kept]
