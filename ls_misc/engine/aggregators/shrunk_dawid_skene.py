"""Dawid-Skene with each annotator's confusion matrix pulled toward the crowd's.

An empirical-Bayes form of Dawid and Skene, "Maximum likelihood estimation of observer error-rates
using the EM algorithm", 1979. An annotator with few votes is taken to be like everyone else, and
not to be perfect or hopeless.
"""

from dataclasses import dataclass

from ls_misc.engine.aggregators.dawid_skene import ConfusionModel
from ls_misc.engine.confusion import log_confusion
from ls_misc.engine.data import FloatArray
from ls_misc.engine.posterior import ClassPrior
from ls_misc.engine.subtypes import shrink


@dataclass(frozen=True, kw_only=True)
class ShrunkDawidSkene(ConfusionModel):
    """``strength`` is the crowd's weight in an annotator's matrix, in votes for each true class."""

    strength: float = 3.0
    class_prior: ClassPrior = "learned"

    def _log_rates(self, counts: FloatArray) -> FloatArray:
        return log_confusion(shrink(counts, self.strength))
