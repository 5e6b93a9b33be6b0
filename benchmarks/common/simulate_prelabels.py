"""Simulated teams who work from a model's pre-labels, copy each other or rush."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ls_misc.engine.data import IntArray
from ls_misc.polls.columns import Column
from ls_misc.polls.poll import Item, Poll


class Person(NamedTuple):
    """Somebody who is right this often when they do the work, which takes about ``seconds``.

    On these shares of the tasks they ``stamp`` the pre-label, ``copy`` the first person or
    ``guess`` instead, in about ``hurried`` seconds.
    """

    accuracy: float = 0.97
    stamp: float = 0.0
    copy: float = 0.0
    guess: float = 0.0
    seconds: float = 12.0
    hurried: float = 1.0


class Team(NamedTuple):
    """``labels`` and ``seconds`` have a row for each person. A label of -1 is no vote."""

    truth: IntArray
    shown: IntArray | None
    labels: IntArray
    seconds: np.ndarray

    def poll(self) -> Poll:
        who, tasks = np.nonzero(self.labels >= 0)
        labels = self.labels[who, tasks]
        return Poll.build(
            Column(list(map(Item, range(len(self.truth)))), tasks),
            Column(range(len(self.labels)), who),
            Column(list(map(str, range(labels.max() + 1))), labels),
            lead_time=self.seconds[who, tasks],
            prelabel=None if self.shown is None else Column(["model"], np.zeros_like(who)),
            accepted=None if self.shown is None else labels == self.shown[tasks],
            edited=None if self.shown is None else labels != self.shown[tasks],
        )


def simulate_team(
    people: Sequence[Person],
    model: float | None = None,
    *,
    n_tasks: int = 300,
    n_classes: int = 3,
    overlap: int | None = None,
    timed: bool = True,
    hard: float = 0.0,
    seed: int = 0,
) -> Team:
    """``model`` is how often the pre-label is right, if there is one.

    Everybody, the model too, makes the share ``hard`` of their mistakes on one fifth of the tasks.
    """
    rng = np.random.default_rng(seed)
    truth = rng.integers(n_classes, size=n_tasks)
    difficulty = 1 - hard + 5 * hard * (rng.random(n_tasks) < 0.2)

    def answers(accuracy: float) -> IntArray:
        wrong = rng.random(n_tasks) < (1 - accuracy) * difficulty
        return (truth + wrong * rng.integers(1, n_classes, n_tasks)) % n_classes

    shown = None if model is None else answers(model)
    labels, seconds = np.zeros((len(people), n_tasks), int), np.zeros((len(people), n_tasks))
    for row, person in enumerate(people):
        ways = [truth if shown is None else shown, labels[0], rng.integers(n_classes, size=n_tasks)]
        way = np.cumsum([person.stamp, person.copy, person.guess]).searchsorted(rng.random(n_tasks))
        labels[row] = np.choose(way, [*ways, answers(person.accuracy)])
        pace = np.where(way < len(ways), person.hurried, person.seconds)
        seconds[row] = pace * rng.lognormal(0, 0.4, n_tasks) if timed else np.nan
    if overlap:
        labels[rng.random(labels.shape).argsort(axis=0) >= overlap] = -1
    return Team(truth, shown, labels, seconds)
