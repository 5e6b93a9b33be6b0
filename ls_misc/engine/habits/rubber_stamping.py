"""Find people who rubber-stamp pre-labels, and estimate which pre-labels are right.

A pre-label is right or wrong. A person either skips the check, and accepts the pre-label whatever
it is, or checks it, and then errs now and then. So whoever skips checks changes too few of the
pre-labels that the others change, and tends to be quick. EM finds each person's rates and each
model's accuracy. Only "the same" and "not the same" are used, so it suits every kind of answer.

Two people who skip checks and a careful one cast the same votes as two flawless people and a sloppy
one who check a flawless model. The priors tell these apart, as nobody is flawless.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.posterior import normalised
from ls_misc.engine.project_wide import project_wide_call
from ls_misc.engine.quality.intervals import Estimates, share

# What a vote does with a pre-label. The first three agree with it, the last without seeing it.
QUICK, SLOW, BLIND, DIFFERS = range(4)
_N_ACTS = 4
# Priors, as pseudo-counts for and against. Somebody who checks errs on one vote in twenty, but
# for an outlier who errs on far more. A model is right two times in three.
_SLIPS, _CORRECT, _CORRECT_IF_OUTLIER, _OUTLIER_SHARE = 1.0, 19.0, 1.0, 0.25
_MODEL_RIGHT, _MODEL_WRONG = 2.0, 1.0
# By act. A check is seldom quick, and only a pre-label that was seen can be accepted unchecked.
_CHECK_ACTS, _SKIP_ACTS = np.array([0.01, 1.0, 0.01]), np.array([0.01, 0.01, 0.0, 0.0])
# Whoever hurries may also change a pre-label unseen, by a slip or to look busy.
_HASTY_ACTS = np.array([0.01, 0.01, 0.0, 0.01])
# Whoever is taken to skip checks must make the votes this much likelier, in nats: 400 times.
_LEAST_LOG_RATIO = 6.0
_FEWEST_WRONG = 5
_LEAST_SKIP_RATE = 0.1
# To be discounted, and to be named, somebody surely accepts this much more of the wrong pre-labels
# than the most careful colleague does. It is also enough to accept most, or this much in haste.
_STANDS_OUT, _MOST, _IN_HASTE = (0.15, 0.25), 0.7, 0.15
# Setting a careful person's votes aside costs accuracy, so it takes more: 5,000 times, in nats.
_LOG_RATIO_TO_DISCOUNT = 8.5
# Careful people who err on the same hard tasks as the model seem to skip some of their checks, and
# that false evidence grows with the project. So somebody who skips less than this share of the
# checks needs this many nats more for each wrong pre-label that they met.
_NEARLY_ALWAYS, _LOG_RATIO_PER_WRONG = 0.8, 0.4
_MAX_ITER, _TOLERANCE, _TOLERANCE_PER_CASE = 300, 1e-3, 1e-6


@dataclass(frozen=True, eq=False)
class Prelabels:
    """Pre-labels, each of which is a *case*, and the votes that bear on them.

    Attributes
    ----------
    cases, annotators, acts : array, shape (n_votes,)
    models, known : array, shape (n_cases,)
        Whose pre-label it is, and 1 or 0 if ground truth says that it is right or wrong, else NaN.
    chance
        How often a wrong answer is the same as another wrong answer.
    """

    cases: IntArray
    annotators: IntArray
    acts: IntArray
    models: IntArray
    known: FloatArray
    n_annotators: int
    chance: float


class _Patterns(NamedTuple):
    """The distinct cases, of which a small team has few, and the ``times`` that each occurs.

    ``table`` is one-hot, with a column for each annotator and act.
    """

    table: scipy.sparse.csr_array
    times: IntArray
    models: IntArray
    known: FloatArray
    chance: float

    @classmethod
    def of(cls, cases: Prelabels) -> tuple[_Patterns, IntArray]:
        """The distinct patterns, and the pattern of each case."""
        cells = cases.cases, cases.annotators * _N_ACTS + cases.acts
        shape = len(cases.models), cases.n_annotators * _N_ACTS
        table = scipy.sparse.csr_array((np.ones(len(cases.acts)), cells), shape)
        # Sums of random numbers differ unless their terms are the same.
        hashes = table @ np.random.default_rng(0).random(shape[1])
        hashes += 3 * cases.models + np.nan_to_num(cases.known, nan=2)
        _, first, codes = np.unique(hashes, return_index=True, return_inverse=True)
        own = np.bincount(codes), cases.models[first], cases.known[first]
        return cls(table[first], *own, cases.chance), codes

    def counts(self, weights: FloatArray | float = 1.0) -> FloatArray:
        """Each annotator's acts, with these weights on the patterns: ``(n_annotators, 4)``."""
        counts: FloatArray = (self.table.T @ (weights * self.times)).reshape(-1, _N_ACTS)
        return counts


class RubberStamping(NamedTuple):
    """The estimates on each pre-label and each annotator.

    Attributes
    ----------
    right
        The chance that each pre-label is right.
    let_through
        Of the wrong pre-labels that each annotator met, the share that they accepted.
    suspected, discounted, named
        Who accepts more wrong pre-labels than a check would, which of them so surely that
        their votes are set aside, and which stand out enough to be named in the report.
    """

    right: FloatArray
    let_through: Estimates
    suspected: BoolArray
    discounted: BoolArray
    named: BoolArray


class _Model(NamedTuple):
    """The log chance of each annotator's acts, and the log prior of each model's pre-labels.

    The first axis of both is whether the pre-label is right or wrong.
    """

    log_acts: FloatArray
    log_prior: FloatArray

    def posterior(self, patterns: _Patterns) -> tuple[FloatArray, FloatArray]:
        """The chance that each pattern's pre-label is right, and the pattern's log likelihood."""
        ruled_out = np.where([patterns.known == 0, patterns.known == 1], -np.inf, 0.0)
        joint = np.stack([patterns.table @ own.ravel() for own in self.log_acts]) + ruled_out
        joint += self.log_prior[:, patterns.models]
        evidence = np.logaddexp(*joint)
        return np.exp(joint[0] - evidence), evidence


class _Fit(NamedTuple):
    model: _Model
    right: FloatArray
    skip_rate: FloatArray
    log_posterior: float


def find_rubber_stamping(cases: Prelabels) -> RubberStamping:
    """Find who rubber-stamps, and judge each pre-label with that in mind."""
    patterns, codes = _Patterns.of(cases)
    model, found = project_wide_call("rubber stamps", _eliminate, cases, patterns)
    right, _ = model.posterior(patterns)
    return found._replace(right=right[codes])


def _eliminate(cases: Prelabels, patterns: _Patterns) -> tuple[_Model, RubberStamping]:
    """Fit by backward elimination. The result's ``right`` is that of the patterns.

    At first everybody may skip checks. Whoever is not needed to explain the votes is ruled out.
    """
    acts = patterns.counts()
    # If nobody finds fault and nobody hurries, the model may simply be right.
    n_faults = acts[:, DIFFERS].sum() + np.count_nonzero(cases.known == 0)
    suspects = (n_faults >= _FEWEST_WRONG) | _is_hasty(acts)
    fit = _fit(patterns, suspects)
    let_through = _let_through(patterns, fit)
    suspects &= (fit.skip_rate > _LEAST_SKIP_RATE) & (let_through.n >= _FEWEST_WRONG)
    suspects &= let_through.low > _LEAST_SKIP_RATE
    fit = _fit(patterns, suspects)
    for weakest in np.flatnonzero(suspects)[np.argsort(let_through.low[suspects])]:
        others = suspects & (np.arange(cases.n_annotators) != weakest)
        without = _fit(patterns, others)
        if fit.log_posterior - without.log_posterior > _LEAST_LOG_RATIO:
            break
        suspects, fit = others, without
    # A model errs on the hard tasks, where careful people also let some of its mistakes through.
    passed, hastily = _let_through(patterns, fit), _let_through(patterns, fit, slice(SLOW))
    margin = passed.low - np.min(passed.high, initial=1.0, where=passed.n >= _FEWEST_WRONG)
    is_plain = (passed.low > _MOST) | (hastily.low > _IN_HASTE)
    discounted, named = (suspects & (is_plain | (margin > least)) for least in _STANDS_OUT)
    discounted &= passed.n >= _FEWEST_WRONG
    sometimes = fit.skip_rate < _NEARLY_ALWAYS
    for group, per_wrong in ((sometimes, _LOG_RATIO_PER_WRONG), (~sometimes, 0.0)):
        if (tested := discounted & group).any():
            log_ratio = fit.log_posterior - _fit(patterns, suspects & ~tested).log_posterior
            if log_ratio < _LOG_RATIO_TO_DISCOUNT + per_wrong * passed.n[tested].max():
                discounted &= ~tested
    return fit.model, RubberStamping(fit.right, passed, suspects, discounted, named & discounted)


def _is_hasty(acts: FloatArray) -> BoolArray:
    hasty: BoolArray = acts[:, QUICK] > acts[:, SLOW]
    return hasty


def _let_through(patterns: _Patterns, fit: _Fit, acts: slice = slice(BLIND)) -> Estimates:
    wrong = patterns.counts(1 - fit.right)
    return share(wrong[:, acts].sum(axis=1), wrong.sum(axis=1) - wrong[:, BLIND])


def _fit(patterns: _Patterns, may_skip: BoolArray) -> _Fit:
    """The mode of the posterior, by EM, if only these annotators ever skip a check."""
    acts = patterns.counts()
    hasty = _is_hasty(acts)[:, None]
    # EM would take long to find out that somebody who changes nothing, or hurries, checks nothing.
    skip_rate = np.where((acts[:, DIFFERS:] == 0) | hasty, 0.99, 0.5) * may_skip[:, None]
    slips = np.full_like(skip_rate, _SLIPS / (_SLIPS + _CORRECT))
    by_check = normalised(acts[:, :DIFFERS] + _CHECK_ACTS)
    skip_acts = np.where(hasty, _HASTY_ACTS, _SKIP_ACTS)
    by_skip = normalised(acts * (skip_acts > 0) + skip_acts)
    n_cases = np.bincount(patterns.models, patterns.times)
    accuracy = np.full(len(n_cases), _MODEL_RIGHT / (_MODEL_RIGHT + _MODEL_WRONG))
    best = -np.inf
    for _ in range(_MAX_ITER):
        # The first axis is whether the pre-label is right or wrong.
        agrees = np.stack([1 - slips, slips * patterns.chance])
        skipped = skip_rate * by_skip
        rates = skipped + (1 - skip_rate) * np.concatenate([agrees * by_check, 1 - agrees], axis=2)
        model = _Model(np.log(rates), np.log([accuracy, 1 - accuracy]))
        right, evidence = model.posterior(patterns)

        usual, outlier = (
            (1 - _OUTLIER_SHARE) * _beta(slips, _CORRECT),
            _OUTLIER_SHARE * _beta(slips, _CORRECT_IF_OUTLIER),
        )
        score = evidence @ patterns.times + np.log(usual + outlier).sum()
        score += (np.log(by_check) @ _CHECK_ACTS).sum()
        score += (_MODEL_RIGHT * np.log(accuracy) + _MODEL_WRONG * np.log(1 - accuracy)).sum()
        if score - best < _TOLERANCE + _TOLERANCE_PER_CASE * n_cases.sum():
            break
        best = score

        on_right = patterns.counts(right)
        counts = np.stack([on_right, np.maximum(acts - on_right, 0)])
        unchecked = counts * skipped / rates
        checked, differing = np.split(counts - unchecked, [DIFFERS], axis=2)
        n_checks = checked.sum(axis=(0, 2))[:, None] + differing.sum(axis=0)
        # To differ from a wrong pre-label is to be right, or to be wrong in another way.
        wrong_otherwise = differing[1] * slips * (1 - patterns.chance) / (1 - agrees[1])
        n_slips = differing[0] + checked[1].sum(axis=1, keepdims=True) + wrong_otherwise
        correct = (usual * _CORRECT + outlier * _CORRECT_IF_OUTLIER) / (usual + outlier)
        slips = (n_slips + _SLIPS) / (n_checks + _SLIPS + correct)
        n_skips = unchecked.sum(axis=(0, 2))[:, None]
        skip_rate = n_skips / (n_skips + n_checks + _LEAST_SKIP_RATE)
        by_check = normalised(checked.sum(axis=0) + _CHECK_ACTS)
        by_skip = normalised(unchecked.sum(axis=0) + skip_acts)
        hits = np.bincount(patterns.models, right * patterns.times)
        accuracy = (hits + _MODEL_RIGHT) / (n_cases + _MODEL_RIGHT + _MODEL_WRONG)
    return _Fit(model, right, skip_rate[:, 0], float(score))


def _beta(slips: FloatArray, correct: float) -> FloatArray:
    """The density of the Beta distribution that these pseudo-counts make."""
    density: FloatArray = slips**_SLIPS * (1 - slips) ** correct
    return density / float(scipy.special.beta(_SLIPS + 1, correct + 1))
