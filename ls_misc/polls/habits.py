"""What was learnt of the votes that are not a person's own judgement, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ls_misc.engine.data import BoolArray, FloatArray
from ls_misc.engine.quality.intervals import Estimates
from ls_misc.polls.poll import Poll

Habit = Literal["rubber-stamps", "copies", "rushes"]
HABITS: Mapping[Habit, str] = {
    "rubber-stamps": "pre-labels accepted without checking",
    "copies": "votes copied from a colleague",
    "rushes": "rushed guesses",
}


class Charge(NamedTuple):
    """An annotator has a habit, by the evidence of this many ``votes``.

    Of those, the ``share`` were accepted, or are the same as the ``partner``'s, or match a
    colleague's where ``usual`` do. Annotators are indices into the poll as it was cast.
    """

    habit: Habit
    annotator: int
    votes: int
    share: float
    usual: float | None = None
    partner: int | None = None


@dataclass(frozen=True, eq=False)
class Worth:
    """What the votes of a poll are worth. ``cast`` is the poll with all of them.

    Attributes
    ----------
    ceiling
        How sure each item can be, given those of its votes that are not somebody's own.
    set_aside
        How many votes the method was not given, for each habit that was found.
    tainted
        The votes that may be due to a habit that was charged, whatever their answers. The
        others are a fair sample to measure agreement on.
    let_through
        Of the wrong pre-labels that each annotator met, the share that they accepted.
    """

    cast: Poll
    ceiling: FloatArray
    set_aside: Mapping[Habit, int]
    tainted: BoolArray
    charges: Sequence[Charge]
    let_through: Estimates | None
