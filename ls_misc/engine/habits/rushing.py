"""Find votes that were cast too quickly to be meant.

Speed alone proves nothing, as an expert may be quick. Somebody's quick votes must also match their
colleagues' clearly less often than those match each other.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.project_wide import project_wide
from ls_misc.engine.quality.intervals import mean_by

# A vote is rushed if it takes under this share of the upper quartile, which is the pace of those
# who do the work even where most do not.
_RUSHED, _PACE = 0.2, 0.75
_FEWEST = 10
# A guesser's rushed votes match less than this share as often as other votes do. The test has this
# level of significance, over all annotators.
_WORSE, _RISK = 0.85, 0.005
# Until unhurried votes show how often they match, it is taken to be this, as if on this many
# pairs.
_USUAL_MATCH, _PRIOR_COUNT = 0.75, 5
_MOST_PAIRS = 20_000

# How alike the answers of two arrays of votes are, pair by pair, from 0 to 1.
Likeness = Callable[[IntArray, IntArray], FloatArray]


class Rushing(NamedTuple):
    """Who ``guesses`` when rushed, how often such votes ``match`` another, and what is usual."""

    guesses: BoolArray
    match: FloatArray
    usual: float


def rushed(seconds: FloatArray) -> BoolArray:
    """Which votes took a fraction of the usual time. A time of zero was not measured."""
    timed = seconds > 0
    pace = np.quantile(seconds[timed], _PACE) if timed.any() else 0.0
    return timed & (seconds < _RUSHED * project_wide("pace", pace))


def find_rushing(
    annotators: IntArray, items: IntArray, is_rushed: BoolArray, likeness: Likeness
) -> Rushing | None:
    """Find who guesses when rushed, or return ``None`` if nobody does. Votes are sorted by item."""
    n_annotators = int(annotators.max()) + 1
    hurried, unhurried = np.flatnonzero(is_rushed), np.flatnonzero(~is_rushed)
    hurried = hurried[np.bincount(annotators[hurried])[annotators[hurried]] >= _FEWEST]
    first, last = (
        items[unhurried].searchsorted(items[hurried], side) for side in ("left", "right")
    )
    met = _subsampled(np.flatnonzero(last > first))
    if not len(met):
        return None
    # The unhurried votes on an item take turns, so that no one colleague is the judge.
    judges = unhurried[first[met] + items[hurried[met]] % (last - first)[met]]
    match = mean_by(annotators[hurried[met]], likeness(hurried[met], judges), n_annotators)
    pairs = _subsampled(np.flatnonzero(np.diff(items[unhurried]) == 0))
    matches = likeness(unhurried[pairs], unhurried[pairs + 1]).sum() if len(pairs) else 0.0
    usual = float(matches + _USUAL_MATCH * _PRIOR_COUNT) / (len(pairs) + _PRIOR_COUNT)
    hits, is_tried = np.nan_to_num(match.value) * match.n, match.n >= _FEWEST
    by_luck = scipy.special.betainc(match.n - hits, hits + 1, 1 - _WORSE * usual)
    guesses = is_tried & (by_luck * is_tried.sum() < _RISK)
    return Rushing(guesses, match.value, usual) if guesses.any() else None


def _subsampled(rows: IntArray) -> IntArray:
    return rows[:: len(rows) // _MOST_PAIRS + 1]
