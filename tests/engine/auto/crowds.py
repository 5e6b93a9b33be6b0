"""Simulated votes with the structures that auto has to tell apart."""

import numpy as np

from benchmarks.common.datasets import Dataset
from ls_misc.engine.data import Votes


def weights(consensus):
    return {each["name"]: each["weight"] for each in consensus.explanation.details["candidates"]}


def dense(labels, truth):
    """Every annotator votes on every task. ``labels`` is annotators x tasks."""
    annotators, tasks = np.indices(np.shape(labels))
    return Dataset("simulated", Votes(annotators.ravel(), tasks.ravel(), np.ravel(labels)), truth)


def noisy(rng, truth, accuracy, n_classes=2):
    wrong = (truth + rng.integers(1, n_classes, truth.shape)) % n_classes
    return np.where(rng.random(truth.shape) < accuracy, truth, wrong)


def clique(n_tasks=600, *, shared_accuracy, others, size=3, seed=0):
    """The first ``size`` annotators nearly copy one opinion. The others err on their own."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=n_tasks)
    opinion = noisy(rng, truth, shared_accuracy)
    rows = [noisy(rng, opinion, 0.97) for _ in range(size)]
    return dense(rows + [noisy(rng, truth, accuracy) for accuracy in others], truth)


def core_and_crowd(core_accuracy, crowd_accuracy, misleading, n_tasks=1200, seed=0):
    """Three of 8 busy annotators and four of 120 casual ones vote on each task.

    On the ``misleading`` share of the tasks, the casual ones have the same wrong impression.
    """
    rng = np.random.default_rng(seed)
    truth = rng.integers(4, size=n_tasks)
    impression = noisy(rng, truth, 1 - misleading, 4)
    busy = rng.random((n_tasks, 8)).argsort(axis=1)[:, :3]
    casual = 8 + rng.random((n_tasks, 120)).argsort(axis=1)[:, :4]
    labels = [noisy(rng, truth, core_accuracy, 4) for _ in range(3)]
    labels += [noisy(rng, impression, crowd_accuracy, 4) for _ in range(4)]
    tasks = np.arange(n_tasks).repeat(7)
    votes = Votes(np.hstack([busy, casual]).ravel(), tasks, np.transpose(labels).ravel())
    return Dataset("simulated", votes, truth)
