"""Votes as the MiSC paper writes them: annotators x tasks, classes from 1, and 0 for no vote."""

import numpy as np
from numpy.typing import ArrayLike

from ls_misc.engine.data import IntArray, Votes


def from_label_matrix(
    matrix: ArrayLike, n_classes: int | None = None, *, ordered: bool = False
) -> Votes:
    """The votes in a label matrix. ``n_classes`` defaults to the highest label."""
    labels = np.asarray(matrix)
    tasks, annotators = np.nonzero(labels.T)
    shape = (labels.shape[0], labels.shape[1], n_classes or int(labels.max(initial=0)))
    return Votes(annotators, tasks, labels[annotators, tasks] - 1, shape=shape, ordered=ordered)


def to_label_matrix(votes: Votes) -> IntArray:
    """The label matrix of these votes."""
    matrix = np.zeros((votes.n_annotators, votes.n_tasks), dtype=np.int64)
    matrix[votes.annotators, votes.tasks] = votes.labels + 1
    return matrix
