"""Rank contestants by comparisons of two at a time, with the model of Bradley and Terry (1952).

The log-odds that the left one wins are its strength, less the right one's, plus an advantage for
being on the left.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy
from scipy import sparse, special

from ls_misc.engine.data import FloatArray, IntArray
from ls_misc.engine.quality.intervals import Z_95, Estimates, ratio
from ls_misc.engine.quality.scores import Attenuation, Scores, shares_by

# A wide prior on each strength, in log-odds. Without it, never losing means infinite strength.
_PRIOR_DEVIATION = 3.0


class _Fit(NamedTuple):
    """Each contestant's strength and then the left side's advantage, with their covariance."""

    values: FloatArray
    covariance: FloatArray


@dataclass(frozen=True, eq=False)
class BradleyTerry:
    """The model, fitted to one comparison for each task.

    Attributes
    ----------
    left, right : array, shape (n_tasks,)
        The two contestants, numbered from 0 to ``size - 1``.
    left_wins
        1 where the left one wins, and a half for a tie.
    """

    left: IntArray
    right: IntArray
    left_wins: Scores
    size: int

    @cached_property
    def _tables(self) -> tuple[FloatArray, FloatArray]:
        """Two tables ``(left, right)``: how often the pair met, and how often the left one won."""
        cells, size = self.left * self.size + self.right, self.size
        met, won = (
            np.bincount(cells, weights, size**2).reshape(size, size).astype(float)
            for weights in (np.ones(len(cells)), self.left_wins.given)
        )
        return met, won

    def head_to_head(self) -> tuple[FloatArray, IntArray]:
        """The share of their meetings that each row won against each column, and those meetings."""
        met, won = self._tables
        meetings = (met + met.T).astype(np.int64)
        np.fill_diagonal(meetings, 0)
        return ratio(won + (met - won).T, meetings), meetings

    @cached_property
    def _wins(self) -> Scores:
        """The left ones' scores, and then the right ones'."""
        given, expected = (
            np.concatenate([wins, 1 - wins])
            for wins in (self.left_wins.given, self.left_wins.expected)
        )
        return Scores.of_class(given, expected)

    def win_rates(self) -> Estimates:
        """Each contestant's share of wins. One more, last entry is for meetings with oneself."""
        who = np.where(self.left == self.right, self.size, [self.left, self.right]).ravel()
        return shares_by(who, np.tile(np.arange(len(self.left)), 2), self._wins, self.size + 1)

    @cached_property
    def components(self) -> IntArray:
        """Each contestant's connected component in the graph of comparisons.

        Only contestants of one component can be compared.
        """
        labels: IntArray = sparse.csgraph.connected_components(self._tables[0], directed=False)[1]
        return labels

    def strengths(self) -> Estimates:
        """Each contestant's strength, with a mean of 0 in each component.

        One more, last entry is the left side's advantage. It is NaN if the comparisons cannot tell
        it from strength.
        """
        attenuation, uncorrected = self._wins.attenuation, self._uncorrected_fit
        values = np.array([uncorrected.values, self._fit(attenuation).values])
        # Undoing the attenuation stretches the margins. The second fit's own are of no use, as they
        # grow without end on both sides once it finds that somebody all but always wins.
        margins = (
            Z_95 * np.sqrt(uncorrected.covariance.diagonal().clip(0)) / [[1], [attenuation.slope]]
        )
        value = values[0]
        low, high = (values - margins).min(axis=0), (values + margins).max(axis=0)
        if not self._sides_vary:
            value[-1] = low[-1] = high[-1] = np.nan
        n = np.append(self.head_to_head()[1].sum(axis=1), len(self.left))
        return Estimates(value, low, high, n)

    def ranks(self) -> tuple[IntArray, IntArray]:
        """Each contestant's best and worst rank in its component, at 95 % confidence."""
        values, covariance = (
            self._uncorrected_fit.values[:-1],
            self._uncorrected_fit.covariance[:-1, :-1],
        )
        variances = covariance.diagonal()[:, None] + covariance.diagonal() - 2 * covariance
        comparable = self.components[:, None] == self.components
        beats = comparable & (values[:, None] - values > Z_95 * np.sqrt(variances.clip(0)))
        return 1 + beats.sum(axis=0), comparable.sum(axis=1) - beats.sum(axis=1)

    @cached_property
    def _design(self) -> sparse.csr_array:
        """A row for each two who met, with 1 for the left, -1 for the right, and 1 for the side."""
        left, right = self._tables[0].nonzero()
        columns = np.column_stack([left, right, np.full_like(left, self.size)]).ravel()
        cells = np.repeat(np.arange(len(left)), 3), columns
        values = np.tile([1.0, -1.0, 1.0], len(left))
        return sparse.csr_array((values, cells), (len(left), self.size + 1))

    @cached_property
    def _sides_vary(self) -> bool:
        """Whether the side explains anything that no strengths could."""
        rank = np.linalg.matrix_rank((self._design.T @ self._design).toarray(), hermitian=True)
        return bool(rank > self.size - len(np.unique(self.components)))

    @cached_property
    def _uncorrected_fit(self) -> _Fit:
        return self._fit(Attenuation())

    def _fit(self, attenuation: Attenuation) -> _Fit:
        """The most probable strengths, given the consensus's ``attenuation`` of true wins."""
        design = self._design @ sparse.diags_array([1.0] * self.size + [float(self._sides_vary)])
        met, won = (table[self._tables[0] > 0] for table in self._tables)
        precision = _PRIOR_DEVIATION**-2

        def chances(values: FloatArray) -> tuple[FloatArray, FloatArray]:
            """The chance that the consensus says left, and its derivative by the log-odds."""
            true = special.expit(design @ values)
            seen = (attenuation.offset + attenuation.slope * true).clip(1e-12, 1 - 1e-12)
            return seen, attenuation.slope * true * (1 - true)

        def cost(values: FloatArray) -> tuple[float, FloatArray]:
            seen, derivative = chances(values)
            likelihood = won @ np.log(seen) + (met - won) @ np.log1p(-seen)
            gradient = design.T @ ((won - met * seen) * derivative / (seen * (1 - seen)))
            return precision * values @ values / 2 - likelihood, precision * values - gradient

        start, options = np.zeros(self.size + 1), {"ftol": 1e-14}
        values = scipy.optimize.minimize(
            cost, start, jac=True, method="L-BFGS-B", options=options
        ).x
        seen, derivative = chances(values)
        information = (
            design.T @ sparse.diags_array(met * derivative**2 / (seen * (1 - seen))) @ design
        )
        covariance = np.linalg.inv(information.toarray() + precision * np.eye(len(values)))
        # The comparisons say nothing of a component's mean, so that variance is left out.
        comparable = self.components[:, None] == self.components
        centring = np.eye(len(values)) - np.pad(comparable / comparable.sum(axis=1), (0, 1))
        return _Fit(centring @ values, centring @ covariance @ centring)
