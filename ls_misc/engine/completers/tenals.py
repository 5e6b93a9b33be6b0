"""TenALS: a CP model of the observed entries, by alternating least squares.

Jain and Oh, "Provable tensor factorization with missing data", 2014.

Two things differ from the paper. The power method starts from the votes and not at random, so the
result does not depend on how anything is numbered. And the factors carry a small ridge penalty,
since a task with two votes does not determine its row.

Missing votes are masked, so the model extrapolates to annotators who have few votes. An aggregator
that weighs annotators discounts those rows, but a majority vote cannot. With V votes, T tasks and
rank R, a sweep costs V R^2 + T R^3.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ls_misc.engine.completers.masked import (
    check_single_rank,
    observed_pairs,
    outer_products,
    solve_ridge,
    sum_over,
)
from ls_misc.engine.data import FloatArray, IntArray, Votes
from ls_misc.engine.memory import blocks, require_memory
from ls_misc.engine.tensor import Completion, VoteTensor
from ls_misc.errors import InputError

Factors = tuple[FloatArray, FloatArray, FloatArray]

_POWER_STEPS = 10
_NEGLIGIBLE = 1e-6


@dataclass(frozen=True, eq=False)
class CPFit:
    """A sum of rank-one tensors: a column of each factor, for annotators, tasks and classes."""

    factors: Factors
    n_iter: int
    converged: bool

    def block(self, annotators: IntArray, tasks: slice) -> FloatArray:
        """The entries for these annotators and tasks, ``(annotators, tasks, n_classes)``."""
        by_annotator, by_task, by_class = self.factors
        return by_task[tasks] @ (by_annotator[annotators, :, None] * by_class.T)


@dataclass(frozen=True)
class TenALS:
    """The CP model that best fits the votes that were cast.

    Parameters
    ----------
    ranks : (rank,), optional
        The number of components. One for each class when left out.
    tol : float
        Stop when a sweep lowers the loss by less than this share of the data's squared norm.
    """

    ranks: tuple[int, ...] | None = None
    ridge: float = 1.0
    max_iter: int = 100
    tol: float = 1e-4

    def __post_init__(self) -> None:
        check_single_rank("tenals", self.ranks)

    def check(self, votes: Votes) -> None:
        rank, n_slices = self._rank(votes), votes.n_annotators + 1
        if self.ranks and rank > _highest_rank(votes):
            raise InputError(
                f"--ranks {rank} is too high for {votes.n_annotators} annotators, {votes.n_tasks} "
                f"tasks and {votes.n_classes} classes. Use at most {_highest_rank(votes)}, or "
                "leave --ranks out.",
                option="--ranks",
            )
        per_task = 8 * votes.n_classes + 4 * rank
        floats = votes.n_tasks * per_task + 5 * n_slices * rank**2 + 8 * len(votes)
        require_memory(floats, "tenals", votes)

    def variants(self, votes: Votes) -> dict[tuple[int, ...], TenALS]:
        """A component for each class, and one more. Higher ranks are slow, and fit noise."""
        tried = range(votes.n_classes, min(votes.n_classes + 1, _highest_rank(votes)) + 1)
        return {(rank,): replace(self, ranks=(rank,)) for rank in tried}

    def complete(self, tensor: VoteTensor, start: Completion | None = None) -> CPFit:
        self.check(tensor.votes)
        factors = (
            start.factors
            if isinstance(start, CPFit)
            else power_method(tensor, self._rank(tensor.votes))
        )
        pairs = observed_pairs(tensor)
        loss, n_iter, converged = np.inf, 0, False
        while n_iter < self.max_iter and not converged:
            previous = loss
            factors, loss = _sweep(tensor, pairs, _balanced(factors), self.ridge)
            converged = bool(previous - loss < self.tol * tensor.squared_norm)
            n_iter += 1
        return CPFit(factors, n_iter, converged)

    def _rank(self, votes: Votes) -> int:
        return self.ranks[0] if self.ranks else votes.n_classes


def _highest_rank(votes: Votes) -> int:
    """No tensor has a higher CP rank than the product of its two shorter sides."""
    short, middle, _ = sorted((votes.n_annotators + 1, votes.n_tasks, votes.n_classes))
    return short * middle


def power_method(tensor: VoteTensor, rank: int) -> Factors:
    """Up to ``rank`` strongest components, by the tensor power method. Missing votes are zeros."""
    annotators, tasks, classes = (np.zeros((size, rank)) for size in tensor.shape)
    for found in range(rank):
        components = annotators[:, :found], tasks[:, :found], classes[:, :found]
        component = _strongest_component(tensor, components)
        if component is None:
            return components
        annotators[:, found], tasks[:, found], classes[:, found] = component
    return annotators, tasks, classes


def _strongest_component(tensor: VoteTensor, components: Factors) -> Factors | None:
    """The strongest rank-one part of the tensor less ``components``, or None if nothing is left."""
    annotators, tasks, classes = components

    def residual_along(annotator: FloatArray) -> FloatArray:
        mixed = tensor.mix(annotator[:, None])[:, :, 0]
        return mixed - tasks @ (classes * (annotator @ annotators)).T

    # Start from the busy annotators, and from the class of theirs that is least explained.
    volumes = np.append(tensor.votes.per_annotator, np.count_nonzero(tensor.votes.per_task))
    residual = residual_along(_unit(np.sqrt(volumes)))
    strengths = np.linalg.norm(residual, axis=0)
    if strengths.max() < _NEGLIGIBLE:
        return None
    label = (np.arange(len(strengths)) == strengths.argmax()).astype(float)
    for _ in range(_POWER_STEPS):
        task = _unit(residual @ label)
        label = _unit(task @ residual)
        annotator = tensor.match(np.outer(task, label)[:, :, None])[:, 0]
        annotator -= annotators @ ((task @ tasks) * (label @ classes))
        residual = residual_along(_unit(annotator))
    return annotator, task, label


def _unit(vector: FloatArray) -> FloatArray:
    return vector / np.linalg.norm(vector)


def _balanced(factors: Factors) -> Factors:
    """The same tensor at the lowest penalty: a component's three columns get equal norms."""
    norms = np.array([np.linalg.norm(factor, axis=0) for factor in factors])
    scales = np.cbrt(norms.prod(axis=0)) / np.maximum(norms, np.finfo(float).tiny)
    return factors[0] * scales[0], factors[1] * scales[1], factors[2] * scales[2]


def _sweep(
    tensor: VoteTensor, pairs: sparse.csr_array, factors: Factors, ridge: float
) -> tuple[Factors, float]:
    """Refit the task, class and annotator factors in turn. Returns them and the penalised loss."""
    annotators, tasks, classes = factors[0], np.empty_like(factors[1]), factors[2]
    (n_slices, n_tasks, n_classes), rank = tensor.shape, tasks.shape[1]
    products, class_gram = outer_products(annotators), classes.T @ classes
    task_grams, class_targets = np.zeros((n_slices, rank, rank)), np.zeros_like(classes)
    for part in blocks(n_tasks, rank * max(rank, n_classes)):
        mixed, seen = tensor.mix(annotators, part), pairs[part]
        targets = np.einsum("tkr,kr->tr", mixed, classes)[:, None]
        tasks[part] = solve_ridge(sum_over(seen, products) * class_gram, targets, ridge)[:, 0]
        task_grams += sum_over(seen.T, outer_products(tasks[part]))
        class_targets += np.einsum("tkr,tr->kr", mixed, tasks[part])

    gram = np.einsum("ars,ars->rs", products, task_grams)
    classes = solve_ridge(gram[None], class_targets[None], ridge)[0]

    along_tasks = (tensor.unfolded.T @ tasks).reshape(n_slices, n_classes, rank)
    targets = np.einsum("akr,kr->ar", along_tasks, classes)
    annotators = solve_ridge(task_grams * (classes.T @ classes), targets[:, None], ridge)[:, 0]
    # At a ridge solution, the squared error and that factor's penalty add up to this difference.
    loss = tensor.squared_norm - np.vdot(annotators, targets)
    loss += ridge * (np.vdot(tasks, tasks) + np.vdot(classes, classes))
    return (annotators, tasks, classes), float(loss)
