"""Leading eigenvectors and singular vectors, as the completers need them.

Vectors come strongest first. Any whose value is zero, or equal to the first value left out, is
left out too: rounding error would decide which of those came back. So there may be fewer than
``rank`` of them, and their span never depends on how the rows are numbered.
"""

import numpy as np

from ls_misc.engine.data import FloatArray
from ls_misc.engine.tensor import VoteTensor

_RELATIVE_GAP = 1e-10
# Up to this many slices, the exact decomposition of their Gram matrix is quicker than Lanczos.
_EXACT_SLICES = 600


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


def leading_annotators(tensor: VoteTensor, rank: int) -> FloatArray:
    """The top left singular vectors of the annotator unfolding: ``(n_annotators + 1, rank)``."""
    n_slices = tensor.shape[0]
    if n_slices <= max(_EXACT_SLICES, 4 * rank):
        return leading_eigenpairs(_slice_gram(tensor), rank)[1]

    from scipy.sparse.linalg import LinearOperator, eigsh

    def times_gram(vector: FloatArray) -> FloatArray:
        return tensor.match(tensor.mix(vector.reshape(-1, 1)))

    gram = LinearOperator((n_slices, n_slices), times_gram, dtype=float)
    # Lanczos runs until it converges, so the start shows only in the last digits.
    start = np.random.default_rng(0).random(n_slices)
    values, vectors = eigsh(gram, rank + 1, v0=start, tol=1e-9)
    return _distinct(values, vectors, rank)[1]


def _slice_gram(tensor: VoteTensor) -> FloatArray:
    stacked = tensor.votes.stacked
    gram = np.empty((tensor.shape[0], tensor.shape[0]))
    gram[:-1, :-1] = (stacked.T @ stacked).toarray()
    gram[-1] = gram[:, -1] = tensor.match(tensor.consensus[:, :, None])[:, 0]
    return gram


def _distinct(values: FloatArray, vectors: FloatArray, rank: int) -> tuple[FloatArray, FloatArray]:
    order = np.argsort(-values)
    first_left_out = values[order[rank]] if rank < len(values) else 0.0
    kept = order[values[order] > max(first_left_out, 0) + _RELATIVE_GAP * values.max(initial=0)]
    return values[kept], vectors[:, kept]
