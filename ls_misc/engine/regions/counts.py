"""How far an expected number of wrong or of missing regions may be off, and what an audit shows.

Marks cannot show what everybody overlooks, nor where a whole team differs from its reviewer. So the
real number is Poisson about the expected one times an unknown factor. A belief gives a probability
to each factor on a grid, and the expected number stands at the belief's geometric mean.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ls_misc.engine.data import FloatArray
from ls_misc.engine.uncertainty import poisson_range, updated

_LOG_FACTORS = np.linspace(-12, 12, 481)
# The log of the factor follows Student's t, with this scale and these degrees of freedom.
_SCALE, _DEGREES = 0.7, 4
# Keeps an expected number of 0 out of divisions and logarithms.
_TINY = 1e-6
_POWERS = np.geomspace(1e-6, 1e6, 121)


def _prior() -> FloatArray:
    density: FloatArray = (1 + (_LOG_FACTORS / _SCALE) ** 2 / _DEGREES) ** (-(_DEGREES + 1) / 2)
    return density / float(density.sum())


@dataclass(frozen=True, eq=False)
class CountUncertainty:
    """A belief about the factor between an expected number of regions and the real number."""

    belief: FloatArray = field(default_factory=_prior)

    @property
    def factor(self) -> float:
        """The geometric mean of the factor. It is 1 before any audit."""
        return float(np.exp(self.belief @ _LOG_FACTORS))

    def given(self, expected: FloatArray, found: FloatArray) -> CountUncertainty:
        """The belief once an audit has ``found`` these numbers on tasks that had the ``expected``.

        Errors that gather on a few tasks say less than as many separate ones, so the likelihood is
        divided by the dispersion, as in a quasi-Poisson model.
        """
        n_expected, n_found = expected.sum() + _TINY, found.sum()
        residuals = found - expected * n_found / n_expected
        dispersion = max(float(residuals @ residuals) / max(n_found, 1), 1.0)
        fit = n_found * _LOG_FACTORS - n_expected * np.exp(_LOG_FACTORS)
        return CountUncertainty(updated(self.belief, fit / dispersion))

    def count_range(self, expected: float) -> tuple[float, float]:
        """The 90 % interval of the real number. ``expected`` includes the ``factor`` already."""
        if expected <= 0:
            return 0.0, 0.0
        low, high = poisson_range(expected * np.exp(_LOG_FACTORS) / self.factor, self.belief)
        return min(low, expected), max(high, expected)


def power_for(confidences: FloatArray, n_wrong: float) -> float:
    """The power to which to raise the confidences, so that they expect ``n_wrong`` errors.

    A power multiplies small doubts alike, and keeps the order and the bounds of the confidences.
    """
    expected = np.array([(1 - confidences**power).sum() for power in _POWERS])
    logs = np.log(expected + _TINY)
    return float(np.exp(np.interp(np.log(n_wrong + _TINY), logs, np.log(_POWERS))))
