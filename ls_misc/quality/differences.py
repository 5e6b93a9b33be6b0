"""Where one person's answers differ from those that are settled without them.

An answer is settled by somebody else's ground truth, or by a confident consensus that leads by two
of the *other* votes. The person's own vote can then neither have made it nor break it.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.quality.figures import Sketch
from ls_misc.quality.scene import Scene
from ls_misc.settings import DOUBTFUL

_LEAD = 2
# Where all the others agree, only the person's own vote can have lowered the confidence so far.
_TOSS_UP = 0.6

# The names of the two lines of a sketch.
RIGHT, OWN = "Right answer", "Your answer"


class Difference(NamedTuple):
    """A mistake of one ``kind`` on an item, and the two answers as text.

    ``kind`` follows "your answer" in a sentence. Texts have a ``sketch`` of their words. Regions
    have a ``scene``, which is made only for the mistakes that are shown.
    """

    item: int
    kind: str
    given: str
    right: str
    sketch: Sketch | None = None
    scene: Callable[[], Scene] | None = None


class Checked(NamedTuple):
    """For each settled answer or region: its item, and whether the person has it right."""

    items: IntArray
    is_right: BoolArray
    differences: Sequence[Difference]


def is_settled(n_for: IntArray, n_others: IntArray, confidence: FloatArray) -> BoolArray:
    """Which answers the other people's votes settle, given how many of those are for each."""
    needed = np.where(n_for == n_others, _TOSS_UP, DOUBTFUL)
    return (2 * n_for - n_others >= _LEAD) & (confidence.round(9) >= needed)
