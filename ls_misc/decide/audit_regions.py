"""Correct the expected numbers of wrong and of missing regions by an audit, each by itself."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ls_misc.engine.data import NO_GOLD, FloatArray, IntArray
from ls_misc.engine.project_wide import project_wide_call
from ls_misc.engine.regions.counts import CountUncertainty, power_for
from ls_misc.questions.regions.answers import Drawing, RegionOutcome, drawings_in, expected_right


class _Correction(NamedTuple):
    """The power of each region's confidence, the factor on missing regions, and both beliefs."""

    power: float
    missing_factor: float
    wrong: CountUncertainty
    missing: CountUncertainty


def corrected_drawings(
    blind: RegionOutcome, outcome: RegionOutcome, rows: IntArray, judged: IntArray, hits: FloatArray
) -> RegionOutcome:
    """The ``outcome``, with the confidences and the missing regions that the verdicts imply.

    Parameters
    ----------
    rows
        The position in ``outcome`` of each item of the ``blind`` outcome.
    judged, hits
        The blind outcome's items that have a verdict, and the number of right regions on each.
    """
    found = project_wide_call("correction", _correction, blind, outcome, rows, judged, hits)
    drawings = [
        Drawing(region.with_confidence(region.confidence**found.power) for region in drawing)
        for drawing in drawings_in(outcome)
    ]
    n_true = expected_right(drawings) + outcome.missing * found.missing_factor
    revised = outcome.with_drawings(drawings, n_true).with_ground_truth()
    return replace(revised, wrong_uncertainty=found.wrong, missing_uncertainty=found.missing)


def _correction(
    blind: RegionOutcome, outcome: RegionOutcome, rows: IntArray, judged: IntArray, hits: FloatArray
) -> _Correction:
    blind_sizes, sizes = (np.fromiter(map(len, drawings_in(o)), int) for o in (blind, outcome))
    wrong = blind.wrong_uncertainty.given(blind.wrong[judged], blind_sizes[judged] - hits)
    missing = blind.missing_uncertainty.given(blind.missing[judged], sizes[rows[judged]] - hits)

    # The merge has learned from the verdicts too. So that they count once, the factors apply to the
    # blind outcome's numbers, on the items where both outcomes keep as many regions.
    is_open = outcome.poll.gold == NO_GOLD
    alike = np.flatnonzero(is_open[rows] & (sizes[rows] == blind_sizes))

    def scale(counts: FloatArray, blind_counts: FloatArray, factor: float) -> float:
        learned = (counts[rows[alike]].sum() + 1e-9) / (blind_counts[alike].sum() + 1e-9)
        return float(factor / learned)

    power = power_for(
        np.array([region.confidence for drawing in drawings_in(outcome) for region in drawing]),
        outcome.wrong.sum() * scale(outcome.wrong, blind.wrong, wrong.factor),
    )
    return _Correction(power, scale(outcome.missing, blind.missing, missing.factor), wrong, missing)
