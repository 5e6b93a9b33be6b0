"""Least squares on the observed entries alone, for the completers that mask missing votes.

A vote observes a whole class fibre: one 1, and a 0 for every other class. So the mask is a matrix
of tasks x annotators, and all the classes of a task share one small system of equations.
"""

import numpy as np
from scipy import sparse

from ls_misc.engine.data import FloatArray
from ls_misc.engine.tensor import VoteTensor
from ls_misc.errors import InputError


def observed_pairs(tensor: VoteTensor) -> sparse.csr_array:
    """Ones where a slice is observed on a task, shape ``(n_tasks, n_annotators + 1)``."""
    votes = tensor.votes
    has_consensus = sparse.csr_array(votes.per_task[:, None] > 0)
    return sparse.hstack([votes.presence(), has_consensus], format="csr")


def outer_products(rows: FloatArray) -> FloatArray:
    """Each row times its own transpose: ``(n, rank) -> (n, rank, rank)``."""
    products: FloatArray = np.einsum("nr,ns->nrs", rows, rows)
    return products


def sum_over(pairs: sparse.sparray, matrices: FloatArray) -> FloatArray:
    """For each row of ``pairs``, the sum of the matrices in its observed columns."""
    rank = matrices.shape[1]
    sums: FloatArray = pairs @ matrices.reshape(len(matrices), rank * rank)
    return sums.reshape(len(sums), rank, rank)


def solve_ridge(grams: FloatArray, targets: FloatArray, ridge: float) -> FloatArray:
    """Solve ``x (gram + ridge I) = target`` for targets of shape ``(n, n_targets, rank)``."""
    damped = grams + ridge * np.eye(grams.shape[1])
    return np.linalg.solve(damped, targets.transpose(0, 2, 1)).transpose(0, 2, 1)


def check_single_rank(name: str, ranks: tuple[int, ...] | None) -> None:
    if ranks is not None and (len(ranks) != 1 or ranks[0] < 1):
        raise InputError(
            f"{name} takes one rank of at least 1, such as --ranks 5, not "
            f"{','.join(map(str, ranks))}.",
            option="--ranks",
        )
