"""The two halves of a Dawid-Skene round, each one sparse product.

Confusion arrays have the axes ``(n_annotators, voted class, true class)``, so a confusion matrix
sums to one along axis 1.
"""

import numpy as np

from ls_misc.engine.data import FloatArray, Votes
from ls_misc.engine.posterior import clamp, softmax


def confusion_counts(votes: Votes, probabilities: FloatArray) -> FloatArray:
    """How often each annotator is expected to have voted each class, for each true class."""
    counts: FloatArray = votes.unfolded.T @ probabilities
    return counts.reshape(votes.n_annotators, votes.n_classes, votes.n_classes)


def log_confusion(counts: FloatArray) -> FloatArray:
    """The log probability of each vote given the true class, from positive counts."""
    rates: FloatArray = counts / np.einsum("avt->at", counts)[:, None]
    np.log(rates, out=rates)
    return rates


def log_likelihood(votes: Votes, log_rates: FloatArray) -> FloatArray:
    """The log probability of each task's votes under each class, ``(n_tasks, n_classes)``."""
    scores: FloatArray = votes.unfolded @ log_rates.reshape(-1, votes.n_classes)
    return scores


def posterior(
    votes: Votes, log_rates: FloatArray, log_prior: FloatArray | None = None
) -> FloatArray:
    """The probability of each class given a task's votes, or given its gold class."""
    return clamp(votes, softmax(log_likelihood(votes, log_rates), log_prior))
