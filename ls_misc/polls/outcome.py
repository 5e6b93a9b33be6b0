"""The consensus on one question."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ls_misc.engine.data import NO_GOLD, BoolArray, FloatArray
from ls_misc.polls.fitter import Fit
from ls_misc.polls.poll import Answer, Poll

Status = Literal["consensus", "tie", "single-vote", "ground-truth", "hidden"]


@dataclass(frozen=True, eq=False)
class Outcome:
    """An answer for each of the poll's items, in the order of ``poll.items.names``.

    Attributes
    ----------
    answers
        ``None`` where the consensus on another question hides this one.
    probabilities
        Given an item's index, the probability of each class or option, by name.
    fits
        The engine runs behind the answers. A numeric question has none.
    """

    poll: Poll
    answers: Sequence[Answer | None]
    confidence: FloatArray
    tied: BoolArray
    probabilities: Callable[[int], Mapping[str, float]]
    fits: Sequence[Fit] = ()

    @cached_property
    def status(self) -> list[Status]:
        cases: dict[Status, BoolArray] = {
            "hidden": np.array([answer is None for answer in self.answers]),
            "ground-truth": self.poll.gold != NO_GOLD,
            "single-vote": self.poll.votes_per_item == 1,
            "tie": self.tied,
            "consensus": np.ones(len(self.answers), bool),
        }
        names = list(cases)
        return [names[first] for first in np.argmax(list(cases.values()), axis=0).tolist()]
