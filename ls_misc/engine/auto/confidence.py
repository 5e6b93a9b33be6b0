"""Turn blended probabilities into ones that can be read as the chance of being right.

Every candidate takes the votes as independent evidence and the crowd as right on the whole, so all
are too sure of real annotators, who share their blind spots. No step changes a label or a tie.
"""

import numpy as np

from ls_misc.engine.data import FloatArray, IntArray

# The power on the odds of a label.
_TEMPERING = 0.8
# Models explain dissent away as an annotator's habit. This much of it is taken for a hard task.
_HARD_TASKS = 0.3
# The share of tasks on which the votes say nothing about the truth, and that belief's weight in
# gold tasks. The cap is for gold that was marked mostly where the consensus was wrong.
USUAL_DOUBT = 0.02
_USUAL_TASKS = 10
_MOST_DOUBT = 0.5
_DOUBT_ROUNDS = 20


def calibrate(probabilities: FloatArray, counts: IntArray, doubt: float) -> FloatArray:
    """Temper the odds, then give chance a share that is ``doubt`` where the votes are unanimous.

    ``counts`` holds each task's votes for each class.
    """
    # The share of the strongest rival: votes that scatter are slips, and cast little doubt.
    dissent = ((1 - probabilities) * counts).max(axis=1) / np.maximum(counts.sum(axis=1), 1)
    kept = ((1 - doubt) * (1 - _HARD_TASKS * dissent))[:, None]
    calibrated: FloatArray = kept * _temper(probabilities) + (1 - kept) / counts.shape[1]
    return calibrated


def _temper(probabilities: FloatArray) -> FloatArray:
    """Lower the odds of each label that is likelier than not."""
    leads = probabilities > 0.5
    # The sum of the rest is more exact than one minus the top, which rounds to zero.
    rest = np.where(leads, 0, probabilities) @ np.ones(probabilities.shape[1])
    rest = np.clip(rest, np.finfo(float).tiny, 0.5)[:, None]
    tempered = 1 / (1 + ((1 - rest) / rest) ** _TEMPERING)
    return np.where(leads, 1 - tempered, probabilities * (tempered / rest))


def learn_doubt(chances: FloatArray, n_classes: int) -> float:
    """The doubt that best explains the chances that were given to the gold classes, by EM."""
    doubt = USUAL_DOUBT
    for _ in range(_DOUBT_ROUNDS if len(chances) else 0):
        by_chance = doubt / n_classes
        blamed = by_chance / (by_chance + (1 - doubt) * chances)
        doubt = (blamed.sum() + USUAL_DOUBT * _USUAL_TASKS) / (len(chances) + _USUAL_TASKS)
    return min(float(doubt), _MOST_DOUBT)
