"""How alike pairs of answers are, and the words for what is wrong with an answer."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ls_misc.engine.data import FloatArray
from ls_misc.wording import quoted

# Turns a class as it is stored into what annotators see it as.
Title = Callable[[str], str]
T = TypeVar("T")


class Similarity(NamedTuple):
    """How alike some given answers and the true ones are. Each array has an entry for each pair.

    Attributes
    ----------
    credit
        How right the given answer is, from 0 to 1. An outcome's confidence is its expected credit.
    hits, trials
        A score over many pairs is the sum of the hits, divided by the sum of the trials.
    distance
        Tells near misses from far ones. It is in the scale's units if the question has a scale,
        and else from 0 to 1.
    """

    credit: FloatArray
    hits: FloatArray
    trials: FloatArray
    distance: FloatArray

    @classmethod
    def right_or_wrong(cls, is_right: ArrayLike) -> Similarity:
        """Each pair is one trial."""
        hits = np.asarray(is_right, float)
        return cls(hits, hits, np.ones(len(hits)), 1 - hits)

    @classmethod
    def f1(
        cls,
        given: Sequence[Collection[T]],
        true: Sequence[Collection[T]],
        n_matches: Sequence[int] | None = None,
    ) -> Similarity:
        """Each pair gets its F1. Equal members match, unless ``n_matches`` has the counts."""
        pairs = list(zip(given, true, strict=True))
        if n_matches is None:
            n_matches = [len(set(one) & set(truth)) for one, truth in pairs]
        hits = np.array(n_matches, float)
        trials = np.array([len(one) + len(truth) for one, truth in pairs]) / 2
        credit = np.divide(hits, trials, out=np.ones(len(hits)), where=trials > 0)
        return cls(credit, hits, trials, (trials - hits) / np.maximum(trials, 0.5))

    def on_scale(self, given: Sequence[float], true: Sequence[float]) -> Similarity:
        """The same, with the distances between these positions on a scale."""
        return self._replace(distance=np.abs(np.subtract(given, true, dtype=float)))


def swapped(given: str, true: str) -> str:
    return f"gives {quoted(given)} for {quoted(true)}"


def added_and_missed(added: Sequence[str], missed: Sequence[str]) -> list[str]:
    return [f"adds {quoted(one)}" for one in added] + [f"misses {quoted(one)}" for one in missed]


def mistakes_in_sets(
    given: Sequence[Collection[T]], true: Sequence[Collection[T]], show: Callable[[T], str]
) -> Iterator[str]:
    """The members that each given set adds and misses. One of each is a swap."""
    for one, truth in zip(given, true, strict=True):
        added = [show(member) for member in one if member not in truth]
        missed = [show(member) for member in truth if member not in one]
        if len(added) == len(missed) == 1:
            yield swapped(added[0], missed[0])
        else:
            yield from added_and_missed(added, missed)
