"""The Alternative Annotator Test: whether a model could stand in for an annotator.

Calderon, Reichart and Dror, "The Alternative Annotator Test for LLM-as-a-Judge", ACL 2025. Each
annotator is left out in turn, and they and the model are compared with the same remaining votes. On
each task the annotator leads by 1, 0 or -1. The model wins against an annotator if a one-sided
t-test, after the Benjamini-Yekutieli correction, puts their mean lead below an allowance, epsilon,
which stands for the model's lower cost.

Where we differ from the paper:

- Its epsilon is 0.1 to 0.2, by what annotators cost. Ours is 0.1, or a third of the people's lead
  over always giving the commonest answer if that is less. Otherwise a model that never finds a rare
  class would pass.
- The variance is at least epsilon (1 - epsilon), so that a short run of ties proves nothing.
- The images or regions of one task count as one instance.
- Not winning is no loss. The model loses against an annotator only if they lead by more than
  epsilon and by 1.96 standard errors.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.quality.intervals import Z_95
from ls_misc.engine.regions.runs import ranges

MIN_TASKS = 30
# The strictest of the paper's allowances, which it gives for annotators who cost little.
EPSILON = 0.1
# The model may give up this much of the people's lead over the commonest answer.
_SHARE_OF_LEAD = 1 / 3
_FALSE_DISCOVERIES = 0.05
# On a task that a whole crowd has seen, comparing everybody would take too long and add little.
_MOST_REMAINING = 15


class AltTest(NamedTuple):
    """The result among the ``annotators`` who have enough tasks.

    Attributes
    ----------
    won
        Against how many of them the model is shown to be within the allowance.
    lost
        Against how many it is outside the allowance, and behind by more than luck.
    advantage
        How often it is at least as close to the remaining people as the annotator, on average.
    is_trivial
        Whether always giving the commonest answer would win against half of them.
    """

    annotators: int
    won: int
    lost: int
    advantage: float
    epsilon: float
    is_trivial: bool


def remaining(items: IntArray, counted: BoolArray) -> sparse.csr_array:
    """For each ``counted`` vote, a row that averages the others on its item. Items are sorted."""
    rows = np.flatnonzero(counted)
    starts, ends = (items[rows].searchsorted(items[rows], side) for side in ("left", "right"))
    sizes = ends - starts
    counts = np.minimum(sizes - 1, _MOST_REMAINING)
    own, after = ranges(np.arange(len(rows)) - starts + 1, counts)
    others = starts[own] + after % sizes[own]
    return sparse.csr_array((1 / counts[own], (rows[own], rows[others])), (len(items),) * 2)


def alt_test(annotators: IntArray, tasks: IntArray, gaps: FloatArray) -> AltTest | None:
    """Run the test, or return ``None`` if no annotator has ``MIN_TASKS`` tasks.

    Parameters
    ----------
    annotators, tasks : array, shape (n_votes,)
        Of each vote that is left out. Several by one annotator on one task count as one.
    gaps : array, shape (3, n_votes)
        How far from the remaining people are that vote, the model, and the commonest answer.
    """
    width = tasks.max(initial=0) + 1
    cells, cell = np.unique(annotators * width + tasks, return_inverse=True)
    _, owner, n = np.unique(cells // width, return_inverse=True, return_counts=True)
    if not (tested := n >= MIN_TASKS).any():
        return None

    def mean(values: FloatArray | BoolArray) -> tuple[FloatArray, FloatArray]:
        """Each annotator's mean over their tasks, and the variance."""
        by_task = np.bincount(cell, values) / np.bincount(cell)
        means = np.bincount(owner, by_task) / n
        squares = np.bincount(owner, (by_task - means[owner]) ** 2)
        return means[tested], squares[tested] / (n[tested] - 1)

    annotator_gaps, model_gaps, commonest_gaps = gaps
    over_model = _leads(annotator_gaps, model_gaps)
    lead, variance = mean(over_model)
    baseline_lead, baseline_variance = mean(_leads(annotator_gaps, commonest_gaps))
    model_is_as_close, _ = mean(over_model <= 0)
    epsilon = float(np.clip(_SHARE_OF_LEAD * baseline_lead.mean(), 0, EPSILON))
    return AltTest(
        annotators=len(lead),
        won=_wins(lead, variance, n[tested], epsilon),
        lost=int((lead > np.maximum(epsilon, Z_95 * np.sqrt(variance / n[tested]))).sum()),
        advantage=float(model_is_as_close.mean()),
        epsilon=epsilon,
        is_trivial=2 * _wins(baseline_lead, baseline_variance, n[tested], epsilon) >= len(lead),
    )


def _leads(own: FloatArray, other: FloatArray) -> FloatArray:
    """1 where the annotator's ``own`` gap is the smaller, -1 where the ``other`` is, else 0."""
    return np.where(np.isclose(other, own, rtol=1e-9, atol=0), 0.0, np.sign(other - own))


def _wins(lead: FloatArray, variance: FloatArray, n: IntArray, epsilon: float) -> int:
    """How many annotators have a mean ``lead`` that is significantly below ``epsilon``."""
    # Leads of 1, 0 and -1 cannot have a mean of epsilon with less variance than this.
    variance = np.maximum(variance, max(epsilon * (1 - epsilon), 1e-12))
    return discoveries(special.stdtr(n - 1, (lead - epsilon) / np.sqrt(variance / n)))


def discoveries(p_values: FloatArray) -> int:
    """How many hypotheses Benjamini and Yekutieli reject, however the tests are related."""
    ranks = np.arange(1, len(p_values) + 1)
    limits = _FALSE_DISCOVERIES * ranks / (len(ranks) * (1 / ranks).sum())
    return int(ranks[np.sort(p_values) <= limits].max(initial=0))
