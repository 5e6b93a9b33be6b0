"""When a task has had enough votes."""

from ls_misc.engine.data import BoolArray, FloatArray, IntArray

# A lone vote agrees with itself, so many methods are certain of it.
FEWEST_VOTES = 2


def in_doubt(confidence: FloatArray, n_votes: IntArray, target: float) -> BoolArray:
    """Which tasks should have another vote, if the budget allows one."""
    return (confidence < target) | (n_votes < FEWEST_VOTES)
