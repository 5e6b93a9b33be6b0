"""Simulated annotators with known truth. The same arguments give the same votes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import ndtr, ndtri

from benchmarks.common.datasets import Dataset
from ls_misc.engine.data import FloatArray, IntArray, Votes

# The ``difficulty`` at which a team's consensus errs about as often as those of the real teams do.
REALISTIC = 0.6


def simulate(
    n_tasks: int = 200,
    n_annotators: int = 6,
    n_classes: int = 3,
    *,
    votes_per_task: int = 3,
    accuracy: float | Sequence[float] | None = None,
    class_shares: Sequence[float] | None = None,
    ordered: bool = False,
    difficulty: float = 0.0,
    seed: int = 0,
) -> Dataset:
    """Give each task to ``votes_per_task`` annotators at random.

    Parameters
    ----------
    accuracy
        The chance of a right vote, for all annotators or for each. When left out, each is drawn
        from between a fifth and nine tenths of the way from chance to perfect.
    class_shares
        How common each true class is. All alike when left out.
    ordered
        Make the classes a scale, on which a wrong vote is one step off. Otherwise a wrong vote is
        any other class.
    difficulty
        How much tasks differ in difficulty. At 0, annotators err independently. At 1, they all make
        the same mistakes. Each one's accuracy stays the same. ``REALISTIC`` is like a real team.
    """
    rng = np.random.default_rng(seed)
    truth = rng.choice(n_classes, n_tasks, p=class_shares)
    drawn = 1 / n_classes + rng.uniform(0.2, 0.9, n_annotators) * (1 - 1 / n_classes)
    skill = drawn if accuracy is None else np.broadcast_to(accuracy, n_annotators)

    annotators = _assign(rng, n_tasks, n_annotators, votes_per_task).ravel()
    tasks = np.repeat(np.arange(n_tasks), votes_per_task)
    right = luck(rng, tasks, difficulty) < skill[annotators]
    mistakes = _mistakes(rng, truth[tasks], n_classes, ordered)
    if difficulty:
        tempting = _mistakes(rng, truth, n_classes, ordered)[tasks]
        mistakes = np.where(rng.random(len(tasks)) < difficulty, tempting, mistakes)
    labels = np.where(right, truth[tasks], mistakes)
    shape = (n_annotators, n_tasks, n_classes)
    return Dataset(
        "simulated", Votes(annotators, tasks, labels, shape=shape, ordered=ordered), truth
    )


def luck(rng: np.random.Generator, tasks: IntArray, difficulty: float) -> FloatArray:
    """A uniform number for each vote. Those on one task are correlated, by a Gaussian copula."""
    own = rng.random(tasks.shape)
    if not difficulty:
        return own
    shared = rng.normal(size=tasks.max() + 1)[tasks]
    return ndtr(np.sqrt(difficulty) * shared + np.sqrt(1 - difficulty) * ndtri(own))


def write_votes(votes: Votes, path: Path) -> None:
    """Write a ``task,annotator,label`` file, with everything numbered from 1."""
    rows = np.column_stack([votes.tasks, votes.annotators, votes.labels]) + 1
    np.savetxt(path, rows, fmt="%d", delimiter=",", header="task,annotator,label", comments="")


def _assign(rng: np.random.Generator, n_tasks: int, n_annotators: int, size: int) -> IntArray:
    """A uniform sample without replacement for every task at once, by Floyd's algorithm."""
    chosen = np.empty((n_tasks, size), dtype=np.int64)
    for column, highest in enumerate(range(n_annotators - size, n_annotators)):
        drawn = rng.integers(highest + 1, size=n_tasks)
        taken = (chosen[:, :column] == drawn[:, None]).any(axis=1)
        chosen[:, column] = np.where(taken, highest, drawn)
    return np.sort(chosen, axis=1)


def _mistakes(rng: np.random.Generator, truth: IntArray, n_classes: int, ordered: bool) -> IntArray:
    if n_classes == 1:
        return truth
    if not ordered:
        return (truth + rng.integers(1, n_classes, len(truth))) % n_classes
    step = rng.choice([-1, 1], len(truth))
    on_scale = (truth + step >= 0) & (truth + step < n_classes)
    return truth + np.where(on_scale, step, -step)
