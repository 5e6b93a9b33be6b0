"""Weighted votes on many parts of answers at once, such as the words of many transcripts.

Arrays have the shape ``(n_voters, n_parts)``, with the most central voter first. An option is known
by the first voter who gave it, and its totals stand in that voter's row. So ``argmax`` breaks a tie
in favour of the central vote.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from ls_misc.engine.data import BoolArray, FloatArray, IntArray

# People seldom make the very same mistake, so votes that agree count for more than their sum: by
# this power of their number.
_AGREEMENT = 0.5
# A consensus counts as right if no more than one of this many of its parts is wrong.
TOLERANCE = 20
_TIE = 1e-9


class Tally:
    """The ``options`` that voters gave on each part. A vote of no weight is an abstention.

    Attributes
    ----------
    firsts
        For each vote, the first voter who gave the same option.
    counts, support
        Each option's number of votes, and their weight. Both are 0 in the other rows.
    """

    def __init__(self, options: NDArray[Any], weights: FloatArray) -> None:
        self.options, self.parts = options, np.arange(options.shape[1])
        self.firsts = np.where(options == options[0], 0, -1)
        for voter in range(1, len(options)):
            parts = np.flatnonzero(self.firsts[voter] < 0)
            later, same = np.nonzero(options[voter + 1 :, parts] == options[voter, parts])
            self.firsts[voter, parts] = self.firsts[voter + 1 + later, parts[same]] = voter
        self._cells = (self.firsts * len(self.parts) + self.parts).ravel()
        self.counts = self._totals(weights > 0)
        self.support = self._totals(weights) * self.counts**_AGREEMENT

    def _totals(self, values: FloatArray | BoolArray) -> FloatArray:
        totals = np.bincount(self._cells, values.ravel(), self.options.size)
        return totals.astype(float, copy=False).reshape(self.options.shape)

    def leaders(self) -> IntArray:
        """The option with the most support on each part."""
        voters: IntArray = self.support.argmax(axis=0)
        return voters

    def of(self, winners: IntArray) -> NDArray[Any]:
        """The options of these voters, one for each part."""
        options: NDArray[Any] = self.options[winners, self.parts]
        return options

    def unless_outvoted(self, winners: IntArray) -> IntArray:
        """The ``winners``, except where one has a single vote and a majority agrees on another.

        Where there are many ways to be wrong, votes seldom agree on a wrong one. An empty option
        outvotes nothing.
        """
        commonest = self.counts.argmax(axis=0)
        has_majority = 2 * self.counts[commonest, self.parts] > len(self.options)
        is_alone = self.counts[winners, self.parts] == 1
        return np.where(is_alone & has_majority & (self.of(commonest) != ""), commonest, winners)

    def chances(self, winners: IntArray, evidence: FloatArray) -> FloatArray:
        """The chance that each winner is right, given each vote's log odds. All may be wrong."""
        log_odds = self._totals(evidence)
        top = log_odds.max(axis=0)
        odds = np.exp(log_odds - top) * (self.counts > 0)
        chances: FloatArray = odds[winners, self.parts] / (odds.sum(axis=0) + np.exp(-top))
        return chances

    def tied(self, winners: IntArray) -> BoolArray:
        """On which parts another option has as much support as the winner."""
        own = self.support[winners, self.parts]
        tied: BoolArray = (np.abs(self.support - own) <= _TIE * own).sum(axis=0) > 1
        return tied


def hazards(chances: FloatArray) -> FloatArray:
    """Minus the log of each part's chance, which adds up to the expected number of wrong parts."""
    found: FloatArray = -np.log(np.maximum(chances, _TIE))
    return found


def within_tolerance(hazard: FloatArray, n_parts: IntArray | int) -> FloatArray:
    """The chance that at most one in ``TOLERANCE`` parts is wrong, given their summed hazards."""
    chances: FloatArray = scipy.special.pdtr(n_parts // TOLERANCE, hazard)
    return chances
