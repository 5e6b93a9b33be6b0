"""The habits found in a poll: rubber-stamping, copying and rushing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray
from ls_misc.engine.quality.intervals import Estimates
from ls_misc.polls.poll import Poll

Habit = Literal["rubber-stamps", "copies", "rushes"]
HABITS: Mapping[Habit, str] = {
    "rubber-stamps": "pre-labels accepted without checking",
    "copies": "votes copied from a colleague",
    "rushes": "rushed guesses",
}


class AnnotatorHabit(NamedTuple):
    """An annotator has a habit, as this many ``votes`` show.

    Of those votes, the ``share`` were accepted, or equal the ``partner``'s, or match a colleague's
    where the ``usual`` share do. Annotators are indices into the poll as it was cast.
    """

    habit: Habit
    annotator: int
    votes: int
    share: float
    usual: float | None = None
    partner: int | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Habits:
    """The habits found in a poll so far, and what follows for its votes.

    Attributes
    ----------
    cast
        The poll with all its votes.
    discounts
        Whether a habit sets votes aside and caps confidence. If not, it is only reported.
    is_counted : array, shape (n_votes,)
        The votes that the method is given.
    is_independent : array, shape (n_votes,)
        The votes, other than ground truth, among which to look for the next habit.
    is_suspect : array, shape (n_votes,)
        The votes that may be due to a habit of one of the ``annotators``, whatever their answers.
        The other votes are a fair sample to measure agreement on.
    ceiling : array, shape (n_items,)
        The highest confidence that each item may have.
    set_aside
        For each habit that was found, how many votes the method is not given.
    annotators
        Who clearly has a habit.
    let_through
        Of the wrong pre-labels that each annotator met, the share that they accepted.
    """

    cast: Poll
    discounts: bool
    is_counted: BoolArray
    is_independent: BoolArray
    is_suspect: BoolArray
    ceiling: FloatArray
    set_aside: Mapping[Habit, int] = field(default_factory=dict)
    annotators: Sequence[AnnotatorHabit] = ()
    let_through: Estimates | None = None

    @classmethod
    def none_in(cls, poll: Poll, *, discounts: bool) -> Habits:
        """The state before any habit is looked for."""
        return cls(
            cast=poll,
            discounts=discounts,
            is_counted=np.ones(len(poll), bool),
            is_independent=~poll.is_ground_truth,
            is_suspect=np.zeros(len(poll), bool),
            ceiling=np.ones(len(poll.items.names)),
        )

    def counted_votes(self) -> Poll:
        """The poll that the method is given. It has all the items of ``cast``."""
        return self.cast if self.is_counted.all() else self.cast.setting_aside(~self.is_counted)

    def setting_aside(self, habit: Habit, votes: BoolArray) -> Habits:
        """Record the habit, and stop counting these votes where their item has another vote."""
        dropped = np.zeros_like(votes)
        if self.discounts:
            items = self.cast.items.codes
            has_other = np.bincount(items, self.is_counted & ~votes)[items] > 0
            dropped = self.is_counted & votes & has_other
        total = self.set_aside.get(habit, 0) + int(np.count_nonzero(dropped))
        set_aside = {**self.set_aside, habit: total}
        return replace(self, is_counted=self.is_counted & ~dropped, set_aside=set_aside)

    def capping(self, votes: BoolArray, limits: FloatArray) -> Habits:
        """Lower the ceiling of each of these votes' items to the vote's entry in ``limits``."""
        if not self.discounts:
            return self
        ceiling = self.ceiling.copy()
        np.minimum.at(ceiling, self.cast.items.codes[votes], limits[votes])
        return replace(self, ceiling=ceiling)

    def naming(self, annotators: Sequence[AnnotatorHabit], suspect: BoolArray) -> Habits:
        """Add these annotators' habits, and the votes that may be due to them."""
        named = [*self.annotators, *annotators]
        return replace(self, annotators=named, is_suspect=self.is_suspect | suspect)
