"""Fleiss' kappa for a whole team, and Cohen's for each pair of annotators.

Both take several sets of votes where a multiple choice has one for each option, and pool them by
summing the observed and the expected disagreement.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ls_misc.engine.data import FloatArray, IntArray, Votes
from ls_misc.engine.quality.alpha import unequal_pairs
from ls_misc.engine.quality.intervals import ratio


def fleiss_kappa(parts: Sequence[Votes]) -> float:
    """Fleiss (1971). Tasks may differ in their number of votes: each with two or more is one."""
    observed = expected = 0.0
    for votes in parts:
        paired = votes.per_task[votes.tasks] > 1
        tasks, labels = votes.tasks[paired], votes.labels[paired]
        if np.count_nonzero(np.bincount(labels)) > 1:
            sizes, n_tasks = np.bincount(tasks), np.count_nonzero(votes.per_task > 1)
            unequal = ratio(unequal_pairs(tasks, labels, sizes), sizes * (sizes - 1))
            observed += float(np.nansum(unequal))
            shares = np.bincount(labels, 1 / sizes[tasks]) / n_tasks
            expected += n_tasks * float(1 - shares @ shares)
    return float(1 - observed / expected) if expected else math.nan


def cohen_kappas(parts: Sequence[Votes], annotators: IntArray) -> tuple[FloatArray, IntArray]:
    """Cohen's unweighted kappa between each two of ``annotators``, on the tasks that they share.

    Returns
    -------
    kappas, shared : arrays, shape (len(annotators), len(annotators))
        The kappas and the number of tasks behind each.
    """
    size = len(annotators)
    observed, expected = np.zeros((2, size, size))
    shared = np.zeros((size, size), np.int64)
    for votes in parts:
        tables = _cross_tables(votes, annotators)
        first, first_label = np.divmod(tables.row, votes.n_classes)
        second, second_label = np.divmod(tables.col, votes.n_classes)
        # margins[a, b, k]: how often a gave class k on the tasks shared with b.
        margins = np.zeros((size, size, votes.n_classes))
        np.add.at(margins, (first, second, first_label), tables.data)
        np.add.at(observed, (first, second), tables.data * (first_label != second_label))
        n = margins.sum(axis=2)
        expected += n - np.einsum("abk,bak->ab", margins, margins) / np.maximum(n, 1)
        shared = np.maximum(shared, n.astype(np.int64))
    return 1 - ratio(observed, expected), shared


def _cross_tables(votes: Votes, annotators: IntArray) -> sparse.coo_array:
    """How often each (annotator, class) met each other on a task."""
    places = np.full(votes.n_annotators, -1)
    places[annotators] = np.arange(len(annotators))
    keep = places[votes.annotators] >= 0
    columns = places[votes.annotators[keep]] * votes.n_classes + votes.labels[keep]
    shape = votes.n_tasks, len(annotators) * votes.n_classes
    chosen = sparse.csr_array((np.ones(len(columns)), (votes.tasks[keep], columns)), shape)
    return (chosen.T @ chosen).tocoo()
