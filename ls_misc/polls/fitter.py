"""Run a method on named votes, starting from an earlier fit where there is one."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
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
from ls_misc.engine.project_wide import is_recording, is_reusing, require, require_same, section
from ls_misc.polls.columns import positions
from ls_misc.polls.poll import GOLD
from ls_misc.records.tasks import AnnotatorId

# Enough to break a tie, and too little to show in a confidence.
_TIE_BREAK = 1e-6


@dataclass(frozen=True, eq=False)
class Problem:
    """The input to one run of the engine, with a name for every index.

    A single choice is one problem. A multiple choice is a yes-or-no problem for each option.

    Attributes
    ----------
    name
        Unique in the project, and fit to show: ``"topic"`` or ``"colours: red"``.
    tasks
        What each of the engine's tasks stands for. Its ``repr`` is stored, and must not change.
    item_codes
        The poll's item that each of the engine's tasks belongs to.
    option
        The option that the problem is about, where each has its own.
    is_literal
        Whether a class means the same on every task. Not so where a question has so many answers
        or options that the rare ones share classes.
    """

    name: str
    votes: Votes
    tasks: Sequence[Hashable]
    annotators: Sequence[AnnotatorId]
    classes: Sequence[str]
    item_codes: IntArray
    option: str | None = None
    is_literal: bool = True

    @property
    def cast(self) -> Votes:
        """The votes that a method gets. Gold answers are only its ``gold``, or they count twice."""
        if GOLD not in self.annotators:
            return self.votes
        return self.votes.select(self.votes.annotators != self.annotators.index(GOLD))

    @cached_property
    def digest(self) -> str:
        votes = self.votes
        digest = hashlib.sha256(ascii((votes.shape, votes.ordered, list(self.classes))).encode())
        for column in (votes.annotators, votes.tasks, votes.labels, votes.gold):
            digest.update(column.tobytes())
        return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class Fit:
    """A problem and its solution."""

    problem: Problem
    consensus: Consensus

    @cached_property
    def probabilities(self) -> FloatArray:
        """The method's probabilities, with ties broken toward the class with more votes.

        On thin evidence a method may rate all classes alike, even where the votes are unanimous.
        """
        probabilities, tied = self.consensus.probabilities, self.consensus.tied
        if tied.any():
            votes, probabilities = self.problem.votes, probabilities.copy()
            shares = votes.counts[tied] / votes.per_task[tied, None]
            probabilities[tied] += _TIE_BREAK * (shares - probabilities[tied])
        return probabilities


@dataclass(frozen=True, eq=False)
class StoredFit:
    """A consensus, with the ``settings`` and a digest of the ``votes`` that it came from.

    The names are those of its warm start's rows and classes, and are empty if it has none.
    ``keys`` are what the names of the tasks were made from. They are not saved.
    """

    settings: str
    votes: str
    consensus: Consensus
    tasks: Sequence[str] = ()
    annotators: Sequence[str] = ()
    classes: Sequence[str] = ()
    keys: Sequence[Hashable] = field(default=(), repr=False)


@dataclass(frozen=True)
class Fitter:
    """Runs a method. Given the ``earlier`` fits, it starts from them and gathers the ``latest``.

    Votes that have not changed are not fitted again. A warm start would move their scores a
    little every time, and an unchanged project would never stop getting writes.
    """

    method: Aggregator
    settings: str = ""
    earlier: Mapping[str, StoredFit] | None = None
    latest: dict[str, StoredFit] = field(default_factory=dict)
    # For each question with regions, how its tasks were matched and tagged. A listener keeps these.
    matches: dict[str, dict[bytes, bytes]] | None = None
    # Goes before the names of stored fits, where other votes on the same questions are fitted too.
    scope: str = ""

    def scoped(self, prefix: str) -> Fitter:
        """A fitter for other votes on the same questions, whose fits are stored apart."""
        return replace(self, scope=self.scope + prefix)

    def expecting_hard_share(self, share: float) -> Fitter:
        """A fitter whose method, if it allows for hard tasks, expects this share of them."""
        from ls_misc.engine.auto import Auto

        if not isinstance(self.method, Auto):
            return self
        return replace(self, method=Auto(replace(self.method.tuning, usual_hard_share=share)))

    def fit(self, problem: Problem) -> Fit:
        """Solve the problem: from the start, from an earlier fit, or by the kept estimates."""
        with section("fit", problem.name):
            require(self._decides_subsets, "the method needs all tasks")
            require_same("annotators or classes", (problem.annotators, problem.classes))
            return Fit(problem, self._solve(problem))

    @property
    def _decides_subsets(self) -> bool:
        return getattr(self.method, "decides_subsets", False)

    def _solve(self, problem: Problem) -> Consensus:
        if is_reusing() and isinstance(self.method, Resumable):
            return self.method.resume(problem.cast, WarmStart())
        if self.earlier is None:
            return self.method.aggregate(problem.cast)
        stored = self.earlier.get(self.scope + problem.name)
        if stored and stored.settings != self.settings:
            stored = None
        if stored is None or stored.votes != problem.digest:
            stored = self._fit_again(problem, stored)
        elif is_recording() and self._decides_subsets:
            self._fit_again(problem, stored)  # For its estimates. The stored result stands.
        self.latest[self.scope + problem.name] = stored
        return stored.consensus

    def stored(self, name: str) -> StoredFit | None:
        """What the last run stored under this name, for results that no method fits."""
        return self.earlier.get(self.scope + name) if self.earlier else None

    def store(self, name: str, fit: StoredFit) -> None:
        """Keep this for the next run, if there is one."""
        if self.earlier is not None:
            self.latest[self.scope + name] = fit

    def memo(self, name: str) -> dict[bytes, bytes] | None:
        """A cache under this name that lasts from run to run, if the caller keeps any."""
        return None if self.matches is None else self.matches.setdefault(self.scope + name, {})

    def _fit_again(self, problem: Problem, old: StoredFit | None) -> StoredFit:
        tasks, rows = align(old, problem.tasks)
        annotators = list(map(repr, problem.annotators))
        start = old and list(old.classes) == list(problem.classes) and old.consensus.warm_start
        if old and start and isinstance(self.method, Resumable):
            start = start.reindex(rows, positions(old.annotators, annotators))
            consensus = self.method.resume(problem.cast, start)
        else:
            consensus = self.method.aggregate(problem.cast)
        names = (tasks, annotators, problem.classes, problem.tasks) if consensus.warm_start else ()
        return StoredFit(self.settings, problem.digest, consensus, *names)


def align(old: StoredFit | None, keys: Sequence[Hashable]) -> tuple[Sequence[str], IntArray]:
    """The name of each task, and its row in the old fit. Only a new task is named anew."""
    if not (old and old.keys):
        names = list(map(repr, keys))
        return names, positions(old.tasks if old else (), names)
    rows = positions(old.keys, keys)
    names = list(map(old.tasks.__getitem__, rows.tolist()))
    for new in np.flatnonzero(rows < 0).tolist():
        names[new] = repr(keys[new])
    return names, rows
