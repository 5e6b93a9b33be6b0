"""Dawid-Skene with each annotator's confusion matrix pulled toward the crowd's.

An empirical-Bayes form of Dawid and Skene, "Maximum likelihood estimation of observer error-rates
using the EM algorithm", 1979. An annotator with few votes is taken to be like everyone else, and
not to be perfect or hopeless.
"""

from dataclasses import dataclass

import numpy as np

from ls_misc.engine.aggregators.dawid_skene import _ConfusionModel
from ls_misc.engine.confusion import log_confusion
from ls_misc.engine.data import FloatArray
from ls_misc.engine.posterior import ClassPrior


@dataclass(frozen=True, kw_only=True)
class ShrunkDawidSkene(_ConfusionModel):
    """``strength`` is the crowd's weight in an annotator's matrix, in votes for each true class."""

    strength: float = 3.0
    class_prior: ClassPrior = "learned"

    def _log_rates(self, counts: FloatArray) -> FloatArray:
        n_classes = counts.shape[1]
        # One right vote and one at random keep the crowd's rates positive for an unused class.
        crowd = counts.sum(axis=0) + np.eye(n_classes) + 1 / n_classes
        counts += self.strength * crowd / crowd.sum(axis=0)
        return log_confusion(counts)
