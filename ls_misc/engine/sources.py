"""The sources of evidence on a task's class: models' answers, and predictions from content."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray, IntArray, Votes
from ls_misc.engine.posterior import normalised, without_own
from ls_misc.engine.project_wide import project_wide

NO_ANSWER = -1

# An estimate from a few tasks starts as the usual one, with the weight of this many.
_PRIOR_TASKS = 5.0
# The standard deviation that content's scores are given. A weight is about 1 at most, and a text
# that leaves no doubt must be able to outweigh a careful person.
_SPREAD = 3.0
_TINY = np.finfo(float).tiny


class Source(Protocol):
    """Features of each class on each task. The higher a feature, the likelier the class.

    Attributes
    ----------
    chance_gain
        By how many nats the features may make the votes likelier by chance alone.
    n_tested
        How many features, from the first, must beat chance. The others only refine them.
    """

    chance_gain: ClassVar[float]

    @property
    def n_tested(self) -> int: ...

    @property
    def covered(self) -> BoolArray:
        """On which tasks the source says anything. Its features are zero on the others."""

    def on(self, tasks: IntArray | slice) -> Iterator[FloatArray]:
        """Yield each feature on these tasks, in the shape ``(n_tasks, n_classes)``."""


@dataclass(frozen=True, eq=False)
class ModelAnswers:
    """Two features from each model, given the people's ``beliefs`` about the tasks.

    One is whether the model named the class, which takes few tasks to weigh. The other is how much
    likelier the class has been after that answer, which knows the model's confusions and biases.

    Attributes
    ----------
    predicted : array, shape (n_models, n_tasks)
        Each model's class, ``n_classes`` for any other answer, or ``NO_ANSWER``.
    """

    chance_gain: ClassVar[float] = 1.0

    predicted: IntArray
    beliefs: FloatArray

    @property
    def n_tested(self) -> int:
        return 2 * len(self.predicted)

    @property
    def covered(self) -> BoolArray:
        covered: BoolArray = (self.predicted != NO_ANSWER).any(axis=0)
        return covered

    def on(self, tasks: IntArray | slice) -> Iterator[FloatArray]:
        n_classes, own = self.beliefs.shape[1], self.beliefs[tasks]
        # The last two rows are for another answer, and for none.
        named = np.eye(n_classes + 2, n_classes)
        for model, predicted in enumerate(self.predicted):
            answers, answered = predicted[tasks], predicted[tasks, None] != NO_ANSWER
            table = sums_by(predicted % len(named), self.beliefs, len(named))
            table[NO_ANSWER] = 0
            table = project_wide(("classes by answer", model), table)
            base_rates = table.sum(axis=1) @ named / (table.sum() + _TINY)
            yield answered * (named[answers] - base_rates)
            # A task is left out of the counts, so that its own votes do not predict themselves.
            usual = normalised(without_own(table.sum(axis=0), answered * own) + 1)
            after = normalised(without_own(table[answers], answered * own) + _PRIOR_TASKS * usual)
            yield answered * np.log(after / usual)

    @staticmethod
    def by_model(weights: FloatArray) -> FloatArray:
        """Each model's weight, given those of the features."""
        summed: FloatArray = weights.reshape(-1, 2).sum(axis=1)
        return summed


@dataclass(frozen=True, eq=False)
class ContentScores:
    """The scores that the content gives each class, and those of the annotators' other tasks.

    The second feature tells a batch that was sorted by class from an annotator with a bias.

    Attributes
    ----------
    scores : array, shape (n_tasks, n_classes)
        Out of fold, and NaN for a task without content.
    """

    # Two alike tasks predict each other, so one coincidence counts twice.
    chance_gain: ClassVar[float] = 7.0
    n_tested: ClassVar[int] = 1

    scores: FloatArray
    votes: Votes

    @property
    def covered(self) -> BoolArray:
        covered: BoolArray = ~np.isnan(self.scores[:, 0])
        return covered

    def on(self, tasks: IntArray | slice) -> Iterator[FloatArray]:
        return (feature[tasks] for feature in self._features)

    @cached_property
    def _features(self) -> list[FloatArray]:
        votes, scores = self.votes, np.nan_to_num(self.scores).astype(float)
        variance = (scores**2).sum() / (self.covered.sum() * votes.n_classes + 1)
        scores *= _SPREAD / np.sqrt(project_wide("variance", variance) + _TINY)
        own = scores[votes.tasks]
        totals = project_wide("scores", sums_by(votes.annotators, own, votes.n_annotators))
        n_votes = project_wide("votes", votes.per_annotator)
        means = (totals[votes.annotators] - own) / (n_votes[votes.annotators, None] + _PRIOR_TASKS)
        batches = sums_by(votes.tasks, means, votes.n_tasks) / votes.per_task.clip(1)[:, None]
        features = [scores, batches * self.covered[:, None]]
        if votes.ordered and votes.n_classes > 2:
            # On a scale, the scores of a step's neighbours speak for it too.
            steps = np.arange(votes.n_classes)
            nearness = np.exp(-np.abs(steps - steps[:, None]) / 2)
            features.append(scores @ normalised(nearness).T * votes.n_classes / 2)
        return features


def sums_by(groups: IntArray, rows: FloatArray, n_groups: int) -> FloatArray:
    """Sum the rows of each group."""
    return np.column_stack([np.bincount(groups, column, n_groups) for column in rows.T])
