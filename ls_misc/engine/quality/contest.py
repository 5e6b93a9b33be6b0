"""Rank contestants by comparisons of two at a time, with the model of Bradley and Terry (1952).

The log-odds that the left one wins are its strength, less the right one's, plus an advantage for
being on the left.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special

from ls_misc.engine.data import FloatArray, IntArray
from ls_misc.engine.quality.intervals import Z_95, Estimates, ratio
from ls_misc.engine.quality.scores import Blur, Scores, shares_by

# A wide prior on each strength, in log-odds. Without one, who never loses has no finite strength.
_PRIOR_DEVIATION = 3.0


class _Fit(NamedTuple):
    """Each strength, and last the left side's advantage."""

    values: FloatArray
    covariance: FloatArray


@dataclass(frozen=True, eq=False)
class Contest:
    """A comparison for each task. ``left_wins`` scores 1 for the left, and a half for a tie."""

    left: IntArray
    right: IntArray
    left_wins: Scores
    size: int

    @cached_property
    def _tables(self) -> tuple[FloatArray, FloatArray]:
        """How often each met each other from the left, and how often it won."""
        cells, size = self.left * self.size + self.right, self.size
        met, won = (
            np.bincount(cells, weights, size**2).reshape(size, size).astype(float)
            for weights in (np.ones(len(cells)), self.left_wins.given)
        )
        return met, won

    def head_to_head(self) -> tuple[FloatArray, IntArray]:
        """How often each row beat each column, as a share of the times that they met."""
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
        """Against whoever they met. Meetings with themselves go to a last group."""
        who = np.where(self.left == self.right, self.size, [self.left, self.right]).ravel()
        return shares_by(who, np.tile(np.arange(len(self.left)), 2), self._wins, self.size + 1)

    @cached_property
    def leagues(self) -> IntArray:
        """A number shared by those whom a chain of comparisons links. Only they can be compared."""
        labels: IntArray = sparse.csgraph.connected_components(self._tables[0], directed=False)[1]
        return labels

    def strengths(self) -> Estimates:
        """Each contestant's strength, where its league's mean is 0, and last the left's advantage.

        The advantage is NaN if the comparisons cannot tell it from strength.
        """
        blur, plain = self._wins.blur, self._plain_fit
        values = np.array([plain.values, self._fit(blur).values])
        # Undoing the blur stretches the margins too. The second fit's own are of no use, as they
        # grow without end on both sides once it finds that somebody all but always wins.
        margins = Z_95 * np.sqrt(plain.covariance.diagonal().clip(0)) / [[1], [blur.slope]]
        figures = np.array([values[0], (values - margins).min(0), (values + margins).max(0)])
        if not self._sides_vary:
            figures[:, -1] = np.nan
        n = np.append(self.head_to_head()[1].sum(axis=1), len(self.left))
        return Estimates(figures[0], figures[1], figures[2], n)

    def ranks(self) -> tuple[IntArray, IntArray]:
        """The best and worst place in its league that each may have, by who is surely stronger."""
        values, covariance = self._plain_fit.values[:-1], self._plain_fit.covariance[:-1, :-1]
        variances = covariance.diagonal()[:, None] + covariance.diagonal() - 2 * covariance
        rivals = self.leagues[:, None] == self.leagues
        beats = rivals & (values[:, None] - values > Z_95 * np.sqrt(variances.clip(0)))
        return 1 + beats.sum(axis=0), rivals.sum(axis=1) - beats.sum(axis=1)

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
        return bool(rank > self.size - len(np.unique(self.leagues)))

    @cached_property
    def _plain_fit(self) -> _Fit:
        return self._fit(Blur())

    def _fit(self, blur: Blur) -> _Fit:
        """The most probable strengths, if the consensus sees the true winners through ``blur``."""
        design = self._design @ sparse.diags_array([1.0] * self.size + [float(self._sides_vary)])
        met, won = (table[self._tables[0] > 0] for table in self._tables)
        precision = _PRIOR_DEVIATION**-2

        def chances(values: FloatArray) -> tuple[FloatArray, FloatArray]:
            """That the consensus says left, and how fast that rises with the log-odds."""
            true = special.expit(design @ values)
            seen = (blur.offset + blur.slope * true).clip(1e-12, 1 - 1e-12)
            return seen, blur.slope * true * (1 - true)

        def cost(values: FloatArray) -> tuple[float, FloatArray]:
            seen, rise = chances(values)
            likelihood = won @ np.log(seen) + (met - won) @ np.log1p(-seen)
            gradient = design.T @ ((won - met * seen) * rise / (seen * (1 - seen)))
            return precision * values @ values / 2 - likelihood, precision * values - gradient

        start, options = np.zeros(self.size + 1), {"ftol": 1e-14}
        values = optimize.minimize(cost, start, jac=True, method="L-BFGS-B", options=options).x
        seen, rise = chances(values)
        information = design.T @ sparse.diags_array(met * rise**2 / (seen * (1 - seen))) @ design
        covariance = np.linalg.inv(information.toarray() + precision * np.eye(len(values)))
        # The comparisons say nothing of a league's own level, so that doubt is left out.
        rivals = self.leagues[:, None] == self.leagues
        centring = np.eye(len(values)) - np.pad(rivals / rivals.sum(axis=1), (0, 1))
        return _Fit(centring @ values, centring @ covariance @ centring)
