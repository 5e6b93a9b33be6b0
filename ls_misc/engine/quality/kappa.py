"""Fleiss' kappa and Gwet's AC1 for a whole team, and Cohen's kappa for each pair of annotators.

All take several sets of votes where a multiple choice has one for each option, and pool them by
summing the observed and the expected disagreement.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ls_misc.engine.data import FloatArray, IntArray, Votes
from ls_misc.engine.quality.alpha import unequal_pairs
from ls_misc.engine.quality.intervals import ratio


class TeamAgreement(NamedTuple):
    """How often two votes on a task are equal, and that beyond two notions of chance.

    For Fleiss (1971), chance agreement nears 1 as one class takes over. For Gwet (2008) it nears 0.
    """

    raw: float
    fleiss_kappa: float
    gwet_ac1: float


def team_agreement(parts: Sequence[Votes]) -> TeamAgreement:
    """Tasks may differ in their number of votes: each with two or more counts as one."""
    observed = total = by_fleiss = by_gwet = 0.0
    for votes in parts:
        paired = votes.per_task[votes.tasks] > 1
        tasks, labels = votes.tasks[paired], votes.labels[paired]
        n_tasks, n_used = np.count_nonzero(votes.per_task > 1), len(np.unique(labels))
        total += n_tasks
        if n_used > 1:
            sizes = np.bincount(tasks)
            unequal = ratio(unequal_pairs(tasks, labels, sizes), sizes * (sizes - 1))
            observed += float(np.nansum(unequal))
            shares = np.bincount(labels, 1 / sizes[tasks]) / n_tasks
            spread = float(1 - shares @ shares)
            by_fleiss += n_tasks * spread
            by_gwet += n_tasks * (1 - spread / (n_used - 1))
    return TeamAgreement(
        *(float(1 - observed / each) if each else math.nan for each in (total, by_fleiss, by_gwet))
    )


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
