"""Find a step in how a whole team labels, and what a known step has moved.

A *case* is something that a vote gives a *label* in a *context*, such as one word of a text. A
guideline has changed if the same people give the same contexts another label from some time on.

For each context and label, a Bayes factor compares two rates, before and after a time, with one
rate throughout. The factors of a label are pooled over its contexts, of which few are expected to
move. The step must then hold without the person who shows it most, and stand out from how the rate
varies at other times. The thresholds were chosen on the benchmark's simulated teams.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy

from ls_misc.engine.data import BoolArray, FloatArray, IntArray

# The log likelihood ratios that must be reached:
_EVIDENCE_OF_MOVING = 6.0  # for some contexts having moved, against none
_EVIDENCE_OF_STEP = 11.0  # for the step in those contexts, given the variation at other times
_EVIDENCE_OF_KEEPING = 6.0  # for one person's keeping to the earlier rate, against following
_STANDARD_ERRORS = 3.0
# The least change of a label's share in the only context, and in one of many.
_LEAST_SHIFT, _LEAST_FLIP = 0.05, 0.4
# Before the votes are seen, about so many contexts are expected to move, and none is likelier.
_MOVING_CONTEXTS, _HIGHEST_PRIOR = 5, 0.1
# A step is looked for between so many periods, and each side's variation is measured in blocks.
_N_PERIODS, _BLOCKS_A_SIDE = 32, 5
_FEWEST_CASES, _FEWEST_ITEMS_ON_BOTH_SIDES = 4, 8
# A rate starts as the team's earlier one, with the weight of this many cases.
_TEAM_WEIGHT = 10
# No rate is taken to be nearer than this to 0 or 1, so that a few slips decide nothing.
_RAREST = 0.03
# More than any label's code, so that a context and a label make one key.
_STRIDE = 2**32


class Cases(NamedTuple):
    """For each case: its vote's row, item, annotator and time, and its context and label."""

    votes: IntArray
    items: IntArray
    annotators: IntArray
    times: FloatArray
    contexts: IntArray
    labels: IntArray

    def select(self, rows: BoolArray | IntArray) -> Cases:
        return Cases._make(column[rows] for column in self)

    @property
    def have_one_context(self) -> bool:
        return bool((self.contexts == self.contexts[0]).all())

    @property
    def keys(self) -> IntArray:
        """A number for each case, which is equal where the context and the label are."""
        return self.contexts * _STRIDE + self.labels


class Step(NamedTuple):
    """From the time ``since``, the ``label`` has another share in some ``contexts``.

    Attributes
    ----------
    contexts
        The clearest first.
    before, after
        The label's share there.
    evidence
        The log likelihood ratio of the step to one rate throughout.
    keepers
        The annotators who keep to the earlier share, each with their own share since.
    on_same_items
        Whether the items with votes on both sides show the step too, or ``None`` if too few do.
    """

    since: float
    label: int
    contexts: IntArray
    before: float
    after: float
    evidence: float
    keepers: dict[int, float]
    on_same_items: bool | None


class _Shares(NamedTuple):
    """The share of each label in each context (rows), before and after each of some times."""

    keys: IntArray
    before: FloatArray
    after: FloatArray
    log_odds: FloatArray  # That the two differ.

    @classmethod
    def around(cls, cases: Cases, times: FloatArray) -> _Shares:
        """Return a row for each key whose context has enough cases and more than one label."""
        weights, periods = _once_each(cases.items, cases.contexts), len(times) + 1
        period = times.searchsorted(cases.times, side="right")

        def running(groups: IntArray) -> FloatArray:
            """For each group (rows), the weight of its cases up to the end of each period."""
            sums = np.bincount(groups * periods + period, weights, (groups.max() + 1) * periods)
            return sums.reshape(-1, periods).cumsum(axis=1)

        keys, first, pairs = np.unique(cases.keys, return_index=True, return_inverse=True)
        _, contexts = np.unique(cases.contexts, return_inverse=True)
        hits, n = running(pairs), running(contexts)[contexts[first]]
        varies = (n[:, -1] >= _FEWEST_CASES) & (hits[:, -1] < n[:, -1] - 1e-6)
        hits, n = hits[varies], n[varies]
        hits_before, all_hits = hits[:, :-1], hits[:, -1:]
        n_before, n_all = n[:, :-1], n[:, -1:]
        hits_after, n_after = all_hits - hits_before, n_all - n_before
        log_factor = _log_marginal(hits_before, n_before) + _log_marginal(hits_after, n_after)
        log_factor -= _log_marginal(all_hits, n_all)
        before, after = hits_before / n_before.clip(1e-6), hits_after / n_after.clip(1e-6)
        least = _LEAST_SHIFT if cases.have_one_context else _LEAST_FLIP
        is_large = np.abs(after - before) >= least
        prior = min(_MOVING_CONTEXTS / max(len(hits), 1), _HIGHEST_PRIOR)
        log_odds = np.where(is_large, log_factor + scipy.special.logit(prior), -np.inf)
        return cls(keys[varies], before, after, log_odds)


def moved_shares(cases: Cases, changed_at: float) -> dict[int, float]:
    """For the ``keys`` that have probably become rarer: the share of their cases that moved."""
    if not len(cases.votes):
        return {}
    keys, *columns = _Shares.around(cases, np.array([changed_at]))
    before, after, log_odds = (column[:, 0] for column in columns)
    if cases.have_one_context:
        # Something is known to have changed, so weak signs count too, unless the items are few.
        n_later = len(np.unique(cases.items[cases.times >= changed_at]))
        chances = scipy.special.expit(log_odds - scipy.special.logit(_HIGHEST_PRIOR))
        chances *= n_later / (n_later + _TEAM_WEIGHT)
    else:
        chances = np.where(log_odds > 0, scipy.special.expit(log_odds), 0.0)
    fell = (after < before) & (chances > 0)
    shares = (1 - after[fell] / before[fell]) * chances[fell]
    return dict(zip(keys[fell].tolist(), shares.tolist(), strict=True))


def find_step(cases: Cases, changed_at: float | None = None) -> Step | None:
    """Return the clearest step that most of the team has made, at any time or at the given one."""
    if not len(cases.votes):
        return None
    if changed_at is None:
        times = np.unique(np.quantile(cases.times, np.arange(1, _N_PERIODS) / _N_PERIODS))
    else:
        times = np.array([changed_at])
    candidate = _likeliest_move(cases, times)
    return _confirmed_step(cases, candidate, changed_at) if candidate else None


class _Move(NamedTuple):
    """A ``label`` whose share ``rises``, or else falls, in some contexts, the clearest first."""

    label: int
    contexts: IntArray
    rises: bool


def _likeliest_move(cases: Cases, times: FloatArray) -> _Move | None:
    """Return the label that has most clearly moved at one of these times, if any has."""
    shares = _Shares.around(cases, times)
    contexts, labels = np.divmod(shares.keys, _STRIDE)
    # Contexts are pooled by the label that they gain. Alone, a label's loss may be the clearer.
    rose = shares.after > shares.before
    log_odds = np.where(rose | cases.have_one_context, shares.log_odds, -np.inf)
    pooled = np.zeros((cases.labels.max() + 1, len(times)))
    np.add.at(pooled, labels, np.logaddexp(0, log_odds))
    label, period = map(int, np.unravel_index(pooled.argmax(), pooled.shape))
    rows = np.flatnonzero((labels == label) & (log_odds[:, period] > 0))
    if pooled[label, period] < _EVIDENCE_OF_MOVING or not len(rows):
        return None
    return _Move(label, contexts[rows[np.argsort(-log_odds[rows, period])]], rose[rows[0], period])


def _confirmed_step(cases: Cases, move: _Move, changed_at: float | None) -> Step | None:
    """Date a move, and return it as a step unless batches or a few people explain it."""
    label, moved, rises = move
    own = cases.select(np.isin(cases.contexts, moved))
    own = own.select(np.argsort(own.times, kind="stable"))
    # The tests below look for a rise. For a label that falls, they test the lack of the label.
    has_label, weights = (own.labels == label) == rises, _once_each(own.items)
    since = _likeliest_time(own.times, has_label, weights) if changed_at is None else changed_at
    is_later = own.times >= since
    hits, n = _totals(is_later, has_label, weights, 2)
    before, after = (hits / n).tolist()
    evidence = float(_log_likelihood(hits, n).sum() - _log_likelihood(hits.sum(), n.sum()))
    if after <= before or evidence < _EVIDENCE_OF_STEP * _dispersion(has_label, weights, is_later):
        return None
    people = _People.of(own, has_label, is_later)
    if not people.have_moved(after - before):
        return None
    keepers = people.keepers(own, has_label, is_later)
    on_same_items = _on_same_items(own.items, has_label, is_later, after - before)
    if not rises:
        before, after = 1 - before, 1 - after
        keepers = {code: 1 - share for code, share in keepers.items()}
    return Step(since, label, moved, before, after, evidence, keepers, on_same_items)


class _People(NamedTuple):
    """Each annotator's cases with the label, and all their cases. The rows are before and after."""

    hits: FloatArray
    n: FloatArray

    @classmethod
    def of(cls, cases: Cases, has_label: BoolArray, is_later: BoolArray) -> _People:
        size, weights = cases.annotators.max() + 1, _once_each(cases.votes)
        cells = is_later * size + cases.annotators
        return cls(*_totals(cells, has_label, weights, 2 * size).reshape(2, 2, size))

    def have_moved(self, rise: float) -> bool:
        """Whether most people's own shares rose, so that no newcomer or one person explains it.

        This is the Cochran-Mantel-Haenszel test, with a stratum for each person.
        """
        on_both_sides = (self.n > 0).all(axis=0)
        if not on_both_sides.any():
            return False
        hits, n = self.hits[:, on_both_sides], self.n[:, on_both_sides]
        (before, after), overall = hits / n, hits.sum(axis=0) / n.sum(axis=0)
        weights = n.prod(axis=0) / n.sum(axis=0)
        excess, variance = weights * (after - before), weights * overall * (1 - overall)
        # In a team, the rise must be clear even without the person who shows it most.
        is_counted = np.ones(len(excess), bool)
        if np.count_nonzero(self.n.sum(axis=0)) > 1:
            is_counted[excess.argmax()] = False
        is_clear = excess[is_counted].sum() > _STANDARD_ERRORS * np.sqrt(variance[is_counted].sum())
        share_who_moved = np.average(after - before > rise / 2, weights=weights)
        return bool(is_clear and share_who_moved > 0.5)

    def keepers(self, cases: Cases, has_label: BoolArray, is_later: BoolArray) -> dict[int, float]:
        """Who has clearly not followed the others, even in the latest third of their cases."""
        (hits_before, hits), (n_before, n) = self.hits, self.n
        usual = hits_before.sum() / n_before.sum()
        # For each person: the others' rise, and the rates to expect under the old and new rule.
        rise = (hits.sum() - hits) / (n.sum() - n).clip(1) - usual
        kept = (hits_before + _TEAM_WEIGHT * usual) / (n_before + _TEAM_WEIGHT)
        kept, followed = np.clip([kept, kept + rise], _RAREST, 1 - _RAREST)
        evidence = _log_likelihood(hits, n, kept) - _log_likelihood(hits, n, followed)
        found = {}
        for code in np.flatnonzero((evidence >= _EVIDENCE_OF_KEEPING) & (rise > 0)).tolist():
            own = has_label[is_later & (cases.annotators == code)]
            if own[len(own) * 2 // 3 :].mean() < (kept[code] + followed[code]) / 2:
                found[code] = float(hits[code] / n[code])
        return found


def _likeliest_time(times: FloatArray, has_label: BoolArray, weights: FloatArray) -> float:
    """The time of the first case after the likeliest step. Equal times stay on one side."""
    hits, n = (weights * has_label).cumsum(), weights.cumsum()
    ends = np.flatnonzero(np.diff(times) > 0)
    fit = _log_likelihood(hits[ends], n[ends])
    fit += _log_likelihood(hits[-1] - hits[ends], n[-1] - n[ends])
    return float(times[ends[fit.argmax()] + 1])


def _dispersion(has_label: BoolArray, weights: FloatArray, is_later: BoolArray) -> float:
    """How many times more than chance the share varies within each side, as batches make it do."""
    deviance = 0.0
    for side in (~is_later, is_later):
        blocks = np.arange(side.sum()) * _BLOCKS_A_SIDE // side.sum()
        hits, n = _totals(blocks, has_label[side], weights[side], _BLOCKS_A_SIDE)
        deviance += 2 * (_log_likelihood(hits, n).sum() - _log_likelihood(hits.sum(), n.sum()))
    return max(deviance / (2 * (_BLOCKS_A_SIDE - 1)), 1.0)


def _on_same_items(
    items: IntArray, has_label: BoolArray, is_later: BoolArray, rise: float
) -> bool | None:
    """Whether the items with cases on both sides show the rise, or ``None`` if they cannot tell."""
    cells, size = 2 * items + is_later, 2 * (items.max() + 1)
    hits = np.bincount(cells, has_label, size).reshape(-1, 2)  # The columns are before and after.
    n = np.bincount(cells, minlength=size).reshape(-1, 2)
    on_both_sides = n.all(axis=1)
    rises = np.diff(hits[on_both_sides] / n[on_both_sides]).ravel()
    if len(rises) < _FEWEST_ITEMS_ON_BOTH_SIDES:
        return None
    margin = _STANDARD_ERRORS * np.sqrt(rises.var() * len(rises) + 1) / len(rises)
    if rises.mean() > margin:
        return True
    return False if rises.mean() + margin < rise else None


def _totals(
    groups: IntArray | BoolArray, has_label: BoolArray, weights: FloatArray, size: int
) -> FloatArray:
    """Two rows: the weight of each group's cases with the label, and that of all its cases."""
    return np.array([np.bincount(groups, x, size) for x in (weights * has_label, weights)])


def _once_each(groups: IntArray, contexts: IntArray | int = 0) -> FloatArray:
    """Weights by which each group counts once in each context, since its cases are alike."""
    _, rows, counts = np.unique(
        groups + contexts * _STRIDE, return_inverse=True, return_counts=True
    )
    weights: FloatArray = 1 / counts[rows]
    return weights


def _log_marginal(hits: FloatArray, n: FloatArray) -> FloatArray:
    """The log likelihood of the cases, averaged over all rates by Jeffreys' prior."""
    found: FloatArray = scipy.special.betaln(hits + 0.5, n - hits + 0.5) - np.log(np.pi)
    return found


def _log_likelihood(hits: FloatArray, n: FloatArray, rate: FloatArray | None = None) -> FloatArray:
    """The log likelihood of the cases at this rate, or else at their own."""
    if rate is None:
        rate = np.clip(hits / np.maximum(n, 1e-9), 1e-9, 1 - 1e-9)
    found: FloatArray = hits * np.log(rate) + (n - hits) * np.log1p(-rate)
    return found
