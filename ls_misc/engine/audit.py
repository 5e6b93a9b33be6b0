"""The statistics of an audit: which tasks it draws, and what it measures.

A verdict gives an answer *credit*: 1 if it was right, 0 if it was wrong, or a drawing's F1.

The sample is the tasks whose ids have the lowest hashes. The interval is Clopper and Pearson's,
with one trial for each task, so it is wider than it need be for regions and for tasks with several
items. ``uncertainty.py`` says how the verdicts correct the confidence of the other answers.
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
