"""The statistics of an audit: which tasks it draws, what it measures, and what it corrects.

A verdict gives an answer *credit*: 1 if it was right, 0 if it was wrong, or a drawing's F1.

The sample is the tasks whose ids have the lowest hashes. The interval is Clopper and Pearson's,
with one trial for each task, so it is wider than it need be for regions and for tasks with several
items.

A correction shifts the log odds of every confidence, and then takes away a share for mistakes that
everybody makes. The result is the posterior mean over a grid of the two, under a prior that favours
no correction at all.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy

from ls_misc.engine.data import BoolArray, FloatArray, IntArray

# A sample counts as a whole once this share of it has verdicts.
COMPLETE = 0.9
_SHORTEST_RUN = 10
_TAIL = 0.025

# A correction moves the log odds of every answer by a shift, and then takes from each a share for
# the mistakes that all annotators make together. No shift could bring down a unanimous answer.
# The shares lie closer together where they are small, and so those are the more likely.
_SHIFTS, _SHARED = (
    grid.ravel() for grid in np.meshgrid(np.linspace(-4, 4, 33), np.linspace(0, 1, 41)[:-1] ** 2)
)
# Before any verdict: the chance that no correction is needed, and the usual size of one that is.
_ALREADY_RIGHT, _USUAL_SHIFT, _USUAL_SHARED = 0.7, 1.0, 0.1
# The correction is worked out at these log odds, and is straight between them.
_KNOTS = np.linspace(-12, 12, 97)


class Accuracy(NamedTuple):
    """The mean credit, and its 95 % interval."""

    value: float
    low: float
    high: float


def sampling_hashes(tasks: IntArray, seed: int) -> IntArray:
    """A hash of each task id, never the same for two. The lowest hashes are drawn first.

    This is SplitMix64. Samples on users' servers were drawn by it, so it must never change.
    """
    mixed = (tasks.astype(np.uint64) + np.uint64(seed << 32)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed.view(np.int64)


def usable(judged: BoolArray) -> int:
    """How many tasks are a fair sample, given which have a verdict, in the order of the draw.

    Tasks that a reviewer picked are no fair sample. So all tasks count once the share ``COMPLETE``
    has verdicts, and until then only an unbroken run of ``_SHORTEST_RUN`` or more from the first. A
    finished sample thus keeps its figure while it is enlarged.
    """
    if judged.sum() >= COMPLETE * len(judged):
        return len(judged)
    run = int(judged.argmin())
    return run if run >= _SHORTEST_RUN else 0


def accuracy(credit: FloatArray, n_missing: int = 0) -> Accuracy:
    """The mean credit, with an interval that holds however the ``n_missing`` verdicts would go."""
    right, n = float(credit.sum()), len(credit) + n_missing
    wrong = len(credit) - right
    low, miss = (
        float(scipy.special.betaincinv(seen, n - seen + 1, _TAIL)) if seen > 0 else 0.0
        for seen in (right, wrong)
    )
    return Accuracy(right / len(credit), low, 1 - miss)


def corrected(
    confidence: FloatArray, stated: FloatArray, credit: FloatArray, weights: FloatArray
) -> FloatArray:
    """The ``confidence``, given the ``credit`` of audited answers that had the ``stated`` one.

    It is the mean of all corrections, each by how probable the verdicts make it. So a small audit
    changes little, and the order of the answers never changes. A task's ``weights`` sum to 1.
    """
    knots = scipy.special.expit(_KNOTS)
    chances = _chances(scipy.special.logit(stated.clip(knots[0], knots[-1])))
    log_likelihood = np.log(chances) @ (weights * credit) + np.log1p(-chances) @ (
        weights * (1 - credit)
    )
    posterior = scipy.special.softmax(log_likelihood + np.log(_prior()))
    found: FloatArray = np.interp(confidence, knots, posterior @ _chances(_KNOTS))
    return found


def _chances(log_odds: FloatArray) -> FloatArray:
    """The chance of being right under each correction: ``(n_corrections, n_answers)``."""
    chances: FloatArray = (1 - _SHARED[:, None]) * scipy.special.expit(log_odds + _SHIFTS[:, None])
    return chances


def _prior() -> FloatArray:
    """The prior probability of each correction: ``(n_corrections,)``."""
    needed = np.exp(-np.abs(_SHIFTS) / _USUAL_SHIFT - _SHARED / _USUAL_SHARED)
    none = (_SHIFTS == 0) & (_SHARED == 0)
    prior: FloatArray = _ALREADY_RIGHT * none + (1 - _ALREADY_RIGHT) * needed / needed.sum()
    return prior
