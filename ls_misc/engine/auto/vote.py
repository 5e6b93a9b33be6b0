"""The candidates that only count votes, each with the log odds that its annotator is right.

Where annotators err on their own and at random, those are the weights that Bayes' rule asks for.
"""

from __future__ import annotations

import numpy as np
import scipy

from ls_misc.engine.auto.tuning import Tuning
from ls_misc.engine.data import NO_GOLD, BoolArray, FloatArray, Votes, row_maxima
from ls_misc.engine.posterior import clamp, softmax


def tallies(votes: Votes, weights: FloatArray) -> scipy.sparse.csr_array:
    """The weight cast for each class, ``(n_tasks, n_classes)``, with an entry for every vote."""
    entries = weights[votes.annotators], votes.labels, votes.unfolded.indptr
    return scipy.sparse.csr_array(entries, (votes.n_tasks, votes.n_classes))


def count(votes: Votes, weights: FloatArray) -> FloatArray:
    """The probabilities ``(n_tasks, n_classes)``, given each annotator's log odds."""
    return softmax(tallies(votes, weights).toarray())


def checked(votes: Votes) -> BoolArray:
    """Which tasks have a vote that can be compared with another vote, or with gold."""
    found: BoolArray = votes.per_task + (votes.gold != NO_GOLD) > 1
    return found


def dissent(votes: Votes) -> float:
    """The chance that two votes on a task differ, by the rule of succession."""
    pairs = np.vdot(votes.per_task, votes.per_task) - len(votes)
    agreeing = np.vdot(votes.counts, votes.counts) - len(votes)
    return float((pairs - agreeing + 1) / (pairs + 2))


def accuracy_by_majority(votes: Votes, tuning: Tuning) -> FloatArray:
    """How often each annotator sides with the majority. A tie is shared."""
    leads = votes.counts == row_maxima(votes.counts)[:, None]
    majority = clamp(votes, leads / leads.sum(axis=1, keepdims=True))
    is_checked = checked(votes)[votes.tasks]
    right, total = (
        _sum_by_annotator(votes, majority[votes.tasks, votes.labels] * is_checked),
        _sum_by_annotator(votes, is_checked),
    )
    # With nothing to go by, a crowd is taken to be halfway from chance to perfect.
    crowd = _shrunk(right.sum(), total.sum(), (1 + 1 / votes.n_classes) / 2, tuning)
    return _shrunk(right, total, crowd, tuning)


def gold_vote(
    votes: Votes, usual: FloatArray, vote: FloatArray, tuning: Tuning
) -> tuple[FloatArray, FloatArray]:
    """The annotators' weights corrected by gold, and their probabilities on the gold tasks.

    The shapes are ``(n_annotators,)`` and ``(n_gold_tasks, n_classes)``. Each gold task is left out
    of the weights that predict it.

    These weights can side with one annotator against several who err together. Annotators gain on
    their ``usual`` accuracy as far as they are right more often than the ``vote`` expected. So it
    counts against nobody that the tasks that get reviewed are the hard ones.
    """
    if votes.n_classes == 1:
        return np.ones_like(usual), vote[votes.gold_tasks]
    gold = votes.gold[votes.tasks]
    known = gold != NO_GOLD
    # Three rows, with a column for each vote on gold: hits, expected hits and trials.
    each = np.array([gold == votes.labels, vote[votes.tasks, votes.labels], known])[:, known]
    who = votes.annotators[known]
    sums = np.array([np.bincount(who, values, votes.n_annotators) for values in each], float)

    def corrected(tally: FloatArray, usual: FloatArray) -> FloatArray:
        hits, expected_hits, trials = tally
        found = _shrunk(hits, trials, usual, tuning)
        expected = _shrunk(expected_hits, trials, usual, tuning)
        logit, expit = scipy.special.logit, scipy.special.expit
        return log_odds(votes, expit(logit(usual) + logit(found) - logit(expected)), tuning)

    scores = np.zeros((len(votes.gold_tasks), votes.n_classes))
    cells = np.searchsorted(votes.gold_tasks, votes.tasks[known]), votes.labels[known]
    np.add.at(scores, cells, corrected(sums[:, who] - each, usual[who]))
    return corrected(sums, usual), softmax(scores)


def log_odds(votes: Votes, accuracy: FloatArray, tuning: Tuning) -> FloatArray:
    """Each annotator's log odds of voting for the right class, against a given wrong one.

    They are always above zero, so gold that was marked only where annotators went wrong cannot turn
    their votes upside down.
    """
    if votes.n_classes == 1:
        return np.ones_like(accuracy)
    odds = (votes.n_classes - 1) * accuracy / (1 - accuracy)
    weights: FloatArray = np.maximum(np.log(odds), tuning.negligible)
    return weights


def _sum_by_annotator(votes: Votes, values: FloatArray | BoolArray) -> FloatArray:
    return np.bincount(votes.annotators, values, votes.n_annotators).astype(float)


def _shrunk(
    right: FloatArray, total: FloatArray, usual: FloatArray | float, tuning: Tuning
) -> FloatArray:
    """The accuracy ``right / total``, pulled toward ``usual`` by ``prior_votes`` votes."""
    accuracy: FloatArray = (right + tuning.prior_votes * usual) / (total + tuning.prior_votes)
    return accuracy
