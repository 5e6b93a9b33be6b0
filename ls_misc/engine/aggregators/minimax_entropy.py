"""Minimax conditional entropy: both the annotator and the task have a confusion matrix.

Zhou, Liu, Platt, Meek and Shah, "Regularized minimax conditional entropy for crowdsourcing", 2015.

The probability of vote k given true class c is the softmax over k of ``annotator[c, k] +
task[c, k]``. Each round fits those scores by penalised maximum likelihood, and then updates the
probability of each true class. In the ordinal form, an annotator's matrix is a sum over the
thresholds of the scale, with a parameter for each side that truth and vote can fall on.

Scores have the axes ``(annotators or tasks, true class, voted class)``. The softmax's denominator
is a dot product of the two exponentiated rows, so no array has a matrix for every vote.

The defaults are the settings of the MiSC paper. With V votes, T tasks, A annotators and K classes,
a step of L-BFGS costs V K^2, and memory grows with V + (T + A) K^2.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from ls_misc.engine.confusion import confusion_counts, log_likelihood
from ls_misc.engine.data import Consensus, FloatArray, Votes
from ls_misc.engine.memory import blocks, require_memory
from ls_misc.engine.posterior import (
    ClassPrior,
    clamp,
    iterate,
    log_class_prior,
    softmax,
    vote_shares,
)
from ls_misc.errors import InputError

# Each round continues from the last, so its fit need not be exact.
_LBFGS_OPTIONS = {"maxcor": 4, "maxiter": 12, "ftol": 1e-9, "gtol": 0.0}
# Copies of the parameters that L-BFGS and the gradient hold at their peak.
_PARAMETER_COPIES = 32
# From this share of annotator-task pairs with a vote, dense products beat sparse ones.
_DENSE_SHARE = 0.25


@dataclass(frozen=True, kw_only=True)
class MinimaxEntropy:
    """The categorical form.

    Parameters
    ----------
    penalty : float
        The L2 weight on annotators' parameters is ``penalty * n_classes ** 2``. That on tasks' is
        the same, times the votes per annotator over the votes per task.
    """

    class_prior: ClassPrior = "uniform"
    penalty: float = 0.25
    max_iter: int = 50
    tol: float = 5e-3

    def aggregate(self, votes: Votes) -> Consensus:
        n_scores = (votes.n_annotators + votes.n_tasks) * votes.n_classes**2
        require_memory(_PARAMETER_COPIES * n_scores + 12 * len(votes), "Minimax entropy", votes)
        model = _Model(votes, self._basis(votes), self.penalty * votes.n_classes**2)

        def update(probabilities: FloatArray) -> FloatArray:
            model.fit(probabilities)
            log_prior = log_class_prior(votes, probabilities, self.class_prior)
            return clamp(votes, softmax(model.log_likelihood(), log_prior))

        result = iterate(
            update, clamp(votes, vote_shares(votes)), max_iter=self.max_iter, tol=self.tol
        )
        return Consensus(result.probabilities, result.n_iter, result.converged)

    def _basis(self, votes: Votes) -> Any:
        """Maps an annotator's parameters to their flattened matrix."""
        return sparse.eye_array(votes.n_classes**2, format="csr")


@dataclass(frozen=True, kw_only=True)
class OrdinalMinimaxEntropy(MinimaxEntropy):
    """The ordinal form. With two classes, it is the categorical one."""

    def _basis(self, votes: Votes) -> Any:
        if votes.n_classes <= 2:
            return super()._basis(votes)
        if not votes.ordered:
            raise InputError(
                "mmce-o needs labels that form a scale. Give their order with --class-order, from "
                "lowest to highest, or use mmce-c.",
                option="--method",
            )
        require_memory(8 * votes.n_classes**3, "Minimax entropy", votes)
        return threshold_basis(votes.n_classes)


def threshold_basis(n_classes: int) -> FloatArray:
    """For each threshold and each side of it for truth and vote, the cells that lie there."""
    above = np.arange(n_classes) >= np.arange(1, n_classes)[:, None]
    sides = np.stack([above, ~above], axis=1).astype(float)
    cells: FloatArray = np.einsum("sic,sjk->sijck", sides, sides)
    return cells.reshape(-1, n_classes**2)


class _Model:
    """The parameters of one run: all annotators' and then all tasks', in one flat vector."""

    def __init__(self, votes: Votes, basis: Any, penalty: float) -> None:
        self.votes, self.basis = votes, basis
        dense = len(votes) >= _DENSE_SHARE * votes.n_annotators * votes.n_tasks
        self.pairs = _DensePairs(votes) if dense else _SparsePairs(votes)
        tasks_per_annotator = np.count_nonzero(votes.per_task) / np.count_nonzero(
            votes.per_annotator
        )
        sizes = [votes.n_annotators * basis.shape[0], votes.n_tasks * votes.n_classes**2]
        self.penalties = np.repeat([penalty, penalty * tasks_per_annotator], sizes)
        self.first_task = sizes[0]
        self.parameters: FloatArray = np.zeros(sum(sizes))

    def fit(self, probabilities: FloatArray) -> None:
        """Raise the penalised likelihood of the votes, given the probability of each true class."""
        by_annotator = confusion_counts(self.votes, probabilities).transpose(0, 2, 1)
        by_task = probabilities[:, :, None] * self.votes.counts[:, None, :]
        observed = self._to_parameters(by_annotator, by_task)
        # One annotator may have a thousand times the votes of another. Measuring each parameter
        # in units of its curvature lets L-BFGS finish in a few steps all the same.
        unit = 1 / np.sqrt(self.penalties + observed / 2)

        def loss(scaled: FloatArray) -> tuple[float, FloatArray]:
            parameters = scaled * unit
            log_norms, expected = self._expectations(parameters, probabilities)
            pull = self.penalties * parameters
            value = log_norms + parameters @ (pull / 2 - observed)
            return float(value), (expected - observed + pull) * unit

        start = self.parameters / unit
        self.parameters = (
            unit * minimize(loss, start, jac=True, method="L-BFGS-B", options=_LBFGS_OPTIONS).x
        )

    def log_likelihood(self) -> FloatArray:
        """The log probability of each task's votes under each class."""
        annotators, tasks = self._to_scores(self.parameters)
        scores = log_likelihood(self.votes, annotators.transpose(0, 2, 1))
        scores += np.einsum("tck,tk->tc", tasks, self.votes.counts)
        for truth in range(self.votes.n_classes):
            odds = np.exp(annotators[:, truth]), np.exp(tasks[:, truth])
            scores[:, truth] -= self.pairs.norms(*odds)[0]
        return scores

    def _expectations(
        self, parameters: FloatArray, probabilities: FloatArray
    ) -> tuple[float, FloatArray]:
        """The expected sum of the votes' log denominators, and its gradient."""
        annotators, tasks = (np.exp(scores) for scores in self._to_scores(parameters))
        total = 0.0
        for truth, weights in enumerate(probabilities.T):
            annotator, task = annotators[:, truth].copy(), tasks[:, truth].copy()
            log_norms, inverse_norms = self.pairs.norms(annotator, task)
            total += weights @ log_norms
            task *= weights[:, None]
            annotators[:, truth] = annotator * (inverse_norms.T @ task)
            tasks[:, truth] = task * (inverse_norms @ annotator)
        return total, self._to_parameters(annotators, tasks)

    def _to_scores(self, parameters: FloatArray) -> tuple[FloatArray, FloatArray]:
        shape = (-1, self.votes.n_classes, self.votes.n_classes)
        annotators = parameters[: self.first_task].reshape(self.votes.n_annotators, -1) @ self.basis
        return annotators.reshape(shape), parameters[self.first_task :].reshape(shape)

    def _to_parameters(self, annotators: FloatArray, tasks: FloatArray) -> FloatArray:
        """The transpose of ``_to_scores``."""
        in_basis = annotators.reshape(len(annotators), -1) @ self.basis.T
        return np.concatenate([in_basis.ravel(), tasks.ravel()])


class _SparsePairs:
    """The annotator-task pairs that have a vote."""

    def __init__(self, votes: Votes) -> None:
        self.votes = votes
        self.columns = votes.annotators.astype(votes.unfolded.indptr.dtype)

    def norms(self, annotators: FloatArray, tasks: FloatArray) -> tuple[FloatArray, Any]:
        """Each pair's dot product, as a sum of logs for each task and a matrix of reciprocals."""
        votes, norms = self.votes, np.empty(len(self.votes))
        for part in blocks(len(votes), 16 * votes.n_classes):
            rows = annotators.take(votes.annotators[part], 0), tasks.take(votes.tasks[part], 0)
            np.einsum("vk,vk->v", *rows, out=norms[part])
        entries = (1 / norms, self.columns, votes.unfolded.indptr)
        inverse = sparse.csr_array(entries, (votes.n_tasks, votes.n_annotators))
        return np.bincount(votes.tasks, np.log(norms), votes.n_tasks).astype(float), inverse


class _DensePairs:
    """``_SparsePairs`` for where many pairs have a vote, as in a small team or after completion."""

    def __init__(self, votes: Votes) -> None:
        self.voted = np.zeros((votes.n_tasks, votes.n_annotators))
        self.voted[votes.tasks, votes.annotators] = 1

    def norms(self, annotators: FloatArray, tasks: FloatArray) -> tuple[FloatArray, Any]:
        norms = tasks @ annotators.T
        inverse = self.voted / norms
        return np.einsum("ta,ta->t", np.log(norms, out=norms), self.voted), inverse
