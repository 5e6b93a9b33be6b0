"""Dawid-Skene: each annotator has a confusion matrix, and votes are independent given the truth.

Dawid and Skene, "Maximum likelihood estimation of observer error-rates using the EM algorithm",
1979. The mean-field form is from Liu, Peng and Ihler, "Variational inference for crowdsourcing",
2012.

The defaults are the settings of the MiSC paper. With V votes, T tasks, A annotators and K classes,
a round costs V K + A K^2, and memory grows with V + T K + A K^2.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ls_misc.engine.confusion import confusion_counts, log_confusion, posterior
from ls_misc.engine.data import Consensus, FloatArray, Votes, WarmStart
from ls_misc.engine.memory import confusion_floats, require_memory
from ls_misc.engine.posterior import ClassPrior, iterate, log_class_prior, starting_point
from ls_misc.engine.project_wide import project_wide


@dataclass(frozen=True, kw_only=True)
class ConfusionModel(ABC):
    """Alternates between the confusion matrices and the truth, starting from the vote."""

    decides_subsets = True

    class_prior: ClassPrior = "uniform"
    max_iter: int = 100
    tol: float = 1e-3

    def aggregate(self, votes: Votes) -> Consensus:
        return self.resume(votes, WarmStart())

    def resume(self, votes: Votes, warm_start: WarmStart) -> Consensus:
        require_memory(confusion_floats(votes), "Dawid-Skene", votes)

        def update(probabilities: FloatArray) -> FloatArray:
            log_rates = self._log_rates(confusion_counts(votes, probabilities))
            log_prior = log_class_prior(votes, probabilities, self.class_prior)
            return posterior(votes, *project_wide("rates", (log_rates, log_prior)))

        start = starting_point(votes, warm_start)
        return iterate(update, start, max_iter=self.max_iter, tol=self.tol)

    @abstractmethod
    def _log_rates(self, counts: FloatArray) -> FloatArray:
        """The evidence that each vote gives for each class. May overwrite ``counts``."""


@dataclass(frozen=True, kw_only=True)
class DawidSkene(ConfusionModel):
    """Maximum likelihood by EM. ``smoothing`` is added to every count, so that none is zero."""

    smoothing: float = 1e-10

    def _log_rates(self, counts: FloatArray) -> FloatArray:
        counts += self.smoothing
        return log_confusion(counts)


@dataclass(frozen=True, kw_only=True)
class MeanFieldDawidSkene(ConfusionModel):
    """Variational Bayes, with a Dirichlet prior of ``right`` on the diagonal, ``wrong`` off it."""

    right: float = 2.0
    wrong: float = 1.0

    def _log_rates(self, counts: FloatArray) -> FloatArray:
        from scipy.special import digamma

        counts += np.where(np.eye(counts.shape[1], dtype=bool), self.right, self.wrong)
        expected_logs: FloatArray = digamma(counts)
        expected_logs -= digamma(counts.sum(axis=1, keepdims=True))
        return expected_logs
