"""Run a method on named votes, starting warm where an earlier fit allows it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ls_misc.engine.data import (
    Aggregator,
    Consensus,
    FloatArray,
    IntArray,
    Resumable,
    Votes,
    WarmStart,
)
from ls_misc.polls.poll import AnnotatorId

# Enough to break a tie, and too little to show in a confidence.
_TIP = 1e-6


@dataclass(frozen=True, eq=False)
class Problem:
    """One run of the engine, with a name for every index.

    A single choice is one problem. A multiple choice is a yes-or-no problem for each option.

    Attributes
    ----------
    name
        Unique in the project, and fit to show: ``"topic"`` or ``"colours: red"``.
    tasks
        What each of the engine's tasks stands for. Its ``repr`` is the same in every run.
    item_codes
        The poll's item that each of the engine's tasks belongs to.
    """

    name: str
    votes: Votes
    tasks: Sequence[Hashable]
    annotators: Sequence[AnnotatorId]
    classes: Sequence[str]
    item_codes: IntArray


@dataclass(frozen=True, eq=False)
class SavedFit:
    """A warm start, with the names of its rows and classes."""

    tasks: Sequence[str]
    annotators: Sequence[str]
    classes: Sequence[str]
    warm_start: WarmStart

    def aligned_with(self, problem: Problem) -> WarmStart:
        return self.warm_start.reindex(
            _positions(self.tasks, problem.tasks), _positions(self.annotators, problem.annotators)
        )


def _positions(old: Sequence[str], new: Sequence[Hashable]) -> IntArray:
    index = {name: position for position, name in enumerate(old)}
    return np.array([index.get(repr(name), -1) for name in new])


@dataclass(frozen=True, eq=False)
class Fit:
    """A problem and its solution."""

    problem: Problem
    consensus: Consensus

    @cached_property
    def probabilities(self) -> FloatArray:
        """The method's probabilities, with its ties tipped toward the class with more votes.

        On thin evidence a method may rate all classes alike, even where the votes are unanimous.
        """
        probabilities, tied = self.consensus.probabilities, self.consensus.tied
        if tied.any():
            votes, probabilities = self.problem.votes, probabilities.copy()
            shares = votes.counts[tied] / votes.per_task[tied, None]
            probabilities[tied] += _TIP * (shares - probabilities[tied])
        return probabilities

    def save(self) -> SavedFit | None:
        """What the next run can start from, if the method keeps anything."""
        problem, warm_start = self.problem, self.consensus.warm_start
        if warm_start is None:
            return None
        tasks, annotators = list(map(repr, problem.tasks)), list(map(repr, problem.annotators))
        return SavedFit(tasks, annotators, problem.classes, warm_start)


@dataclass(frozen=True)
class Fitter:
    """A method, and the fits that it saved last time, by problem name."""

    method: Aggregator
    saved: Mapping[str, SavedFit] = field(default_factory=dict)

    def fit(self, problem: Problem) -> Fit:
        saved = self.saved.get(problem.name)
        same_classes = saved is not None and list(saved.classes) == list(problem.classes)
        if saved and same_classes and isinstance(self.method, Resumable):
            return Fit(problem, self.method.resume(problem.votes, saved.aligned_with(problem)))
        return Fit(problem, self.method.aggregate(problem.votes))
