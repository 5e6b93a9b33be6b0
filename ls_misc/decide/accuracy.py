"""How many labels are wrong: as their confidences imply, and as an audit has measured."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from ls_misc.engine.audit import COMPLETE
from ls_misc.engine.data import BoolArray, FloatArray
from ls_misc.engine.methods import AUTO
from ls_misc.engine.uncertainty import Uncertainty
from ls_misc.polls.outcome import Outcome
from ls_misc.questions.base import Question
from ls_misc.questions.regions.answers import as_region_outcome, drawings_in
from ls_misc.wording import about, listing, percent, plural, span

Measure = Literal["accuracy", "f1"]


class Count(NamedTuple):
    """An expected count, and its range."""

    expected: float = 0.0
    low: float = 0.0
    high: float = 0.0

    @classmethod
    def of(cls, doubts: FloatArray, uncertainty: Uncertainty, error: float = 0.0) -> Count:
        """The number of wrong answers. See :meth:`Uncertainty.count_range`."""
        return cls(float(doubts.sum()), *uncertainty.count_range(doubts, error))

    @classmethod
    def total(cls, counts: Iterable[Count]) -> Count:
        """The rounded sum. The ends add up too, since one team gave all the answers."""
        return cls(*(round(sum(column), 2) for column in zip(cls(), *counts, strict=True)))

    def likely(self) -> str:
        """``likely 12 to 140``."""
        return f"likely {span(self.low, self.high)}"


@dataclass(frozen=True)
class ExpectedWrong:
    """Sums of the chances that answers and regions are wrong, each with a range.

    A range, from ``_low`` to ``_high``, is a 90 % interval. A region in the wrong place or with the
    wrong label also leaves a true one missing.

    Attributes
    ----------
    not_compared
        The questions that are left out, because none of their votes can be checked.
    """

    answers: int = 0
    wrong_answers: float = 0.0
    regions: int = 0
    wrong_regions: float = 0.0
    missing_regions: float = 0.0
    wrong_answers_low: float = 0.0
    wrong_answers_high: float = 0.0
    wrong_regions_low: float = 0.0
    wrong_regions_high: float = 0.0
    missing_regions_low: float = 0.0
    missing_regions_high: float = 0.0
    not_compared: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        decided: Iterable[tuple[Question, Outcome]],
        method: str,
        among: Mapping[str, BoolArray] | None = None,
    ) -> ExpectedWrong | None:
        """Sum over all answers, or ``among`` some items.

        Returns ``None`` if ``method`` is uncalibrated, or if nothing can be compared.
        """
        decided = list(decided)
        not_compared = tuple(q.name for q, outcome in decided if not outcome.is_compared)
        # Other methods give a share of the votes, or assume that annotators never err together.
        if method != AUTO or len(not_compared) == len(decided):
            return None
        n_answers, n_regions = 0, 0
        wrong_answers, wrong_regions, missing_regions = [], [], []
        for question, outcome in decided:
            if not outcome.is_compared:
                continue
            wanted = outcome.visible & (True if among is None else among.get(question.name, False))
            if question.is_drawn:
                n_drawn, wrong, missing = _in_drawings(outcome, wanted)
                n_regions += n_drawn
                wrong_regions.append(wrong)
                missing_regions.append(missing)
                continue
            if question.is_detection:
                # A pair of regions that is not linked gets no answer.
                wanted &= np.fromiter(map(bool, outcome.answers), bool)
            n_answers += int(wanted.sum())
            wrong_answers.append(_in_answers(outcome, wanted))
        answers, regions, missing = map(
            Count.total, (wrong_answers, wrong_regions, missing_regions)
        )
        return cls(
            answers=n_answers,
            wrong_answers=answers.expected,
            wrong_answers_low=answers.low,
            wrong_answers_high=answers.high,
            regions=n_regions,
            wrong_regions=regions.expected,
            wrong_regions_low=regions.low,
            wrong_regions_high=regions.high,
            missing_regions=missing.expected,
            missing_regions_low=missing.low,
            missing_regions_high=missing.high,
            not_compared=not_compared,
        )

    @property
    def labels(self) -> int:
        """The number of answers and regions."""
        return self.answers + self.regions

    @property
    def wrong_labels(self) -> Count:
        """The wrong answers and regions together."""
        return Count(
            self.wrong_answers + self.wrong_regions,
            self.wrong_answers_low + self.wrong_regions_low,
            self.wrong_answers_high + self.wrong_regions_high,
        )

    def __str__(self) -> str:
        parts = []
        if self.answers:
            wrong = Count(self.wrong_answers, self.wrong_answers_low, self.wrong_answers_high)
            parts.append(_some_of(wrong, self.answers, "answer"))
        if self.regions or self.missing_regions:
            wrong = Count(self.wrong_regions, self.wrong_regions_low, self.wrong_regions_high)
            missing = Count(
                self.missing_regions, self.missing_regions_low, self.missing_regions_high
            )
            parts.append(
                f"{_some_of(wrong, self.regions, 'region')}, "
                f"with {about(missing.expected)} missing ({missing.likely()})"
            )
        if self.not_compared:
            parts.append(f"unknown for {listing(self.not_compared)}, with nothing to compare")
        return "; ".join(parts) or "none"


@dataclass(frozen=True)
class Measured:
    """How right the consensus on a question was, before the verdicts on some random ``tasks``.

    ``low`` and ``high`` are a 95 % interval, and ``stated`` is the mean confidence that it had.
    """

    question: str
    measure: Measure
    value: float
    low: float
    high: float
    stated: float
    tasks: int

    def __str__(self) -> str:
        value = percent(self.value)
        return (
            f"{f'an F1 of {value}' if self.measure == 'f1' else f'{value} right'} (95% interval "
            f"{percent(self.low)} to {percent(self.high)}) on {plural(self.tasks, 'random task')} "
            f"before review, where the confidence said {percent(self.stated)}"
        )


@dataclass(frozen=True, kw_only=True)
class Audit:
    """How many ``tasks`` the sample has, how many of those are ``reviewed``, and what they show.

    Attributes
    ----------
    waiting
        The questions that have too few verdicts for a figure.
    not_audited
        The questions on regions, which a reviewer answers for other regions than the consensus has.
    """

    tasks: int
    reviewed: int
    measured: Sequence[Measured]
    waiting: Sequence[str]
    not_audited: Sequence[str]

    def lines(self) -> Iterator[str]:
        for one in self.measured:
            yield f"Audit of {one.question}: {one}"
        if self.reviewed < self.tasks or self.waiting:
            wait = (
                f". No figure for {listing(self.waiting)} until a --reviewer has answered it on "
                f"{percent(COMPLETE)} of them"
            )
            done = f"{self.reviewed:,} of {plural(self.tasks, 'task')} reviewed"
            yield f"Audit: {done}{wait if self.waiting else ''}"
        if self.not_audited:
            yield f"Not audited: {listing(self.not_audited)} (on regions)"


def uncertainty_of(outcome: Outcome) -> Uncertainty:
    """How far the confidence of each item may be off.

    An item's doubt grows with the hard share at the same relative rate as the doubts of its tasks
    in the fits. That holds whatever the question has made of the fits, such as a product.
    """
    doubts, n_items = 1 - outcome.confidence, len(outcome.answers)
    if outcome.uncertainty:
        return Uncertainty(outcome.uncertainty.slopes * (doubts > 0), outcome.uncertainty.belief)
    fitted = [(fit, own) for fit in outcome.fits if (own := fit.consensus.uncertainty)]
    if not fitted:
        return Uncertainty.usual(doubts)
    slopes, fitted_doubts = np.zeros(n_items), np.zeros(n_items)
    for fit, own in fitted:
        slopes += np.bincount(fit.problem.item_codes, own.slopes, n_items)
        fitted_doubts += np.bincount(fit.problem.item_codes, 1 - fit.consensus.confidence, n_items)
    rates = np.divide(slopes, fitted_doubts, out=np.zeros(n_items), where=fitted_doubts > 0)
    return Uncertainty(rates * doubts, np.mean([own.belief for _, own in fitted], axis=0))


def _in_answers(outcome: Outcome, wanted: BoolArray) -> Count:
    """The number of wrong answers among the ``wanted`` ones."""
    doubts, is_lone = 1 - outcome.confidence, outcome.poll.n_cast == 1
    lone, error = doubts[wanted & is_lone].sum(), 0.0
    is_by_content_unaudited = outcome.content_check and not outcome.uncertainty
    if lone and not outcome.is_checked:
        # The doubt of lone votes is only as exact as the count of errors where votes were compared.
        seen = doubts[is_lone].mean() * outcome.poll.n_cast[~is_lone].sum() / 2
        error = lone / np.sqrt(seen + 1)
    elif is_by_content_unaudited:
        # Until an audit measures them, the doubts from content may be off together.
        error = (doubts * (1 - doubts))[wanted & is_lone].sum() / 2
    count = Count.of(doubts[wanted], uncertainty_of(outcome).take(wanted), error)
    if is_by_content_unaudited and not outcome.has_overlap:
        # Right labels on vague texts look just like wrong ones, so there may be no error at all.
        return count._replace(low=0.0)
    return count


def _in_drawings(outcome: Outcome, wanted: BoolArray) -> tuple[int, Count, Count]:
    """The number of regions in the ``wanted`` drawings, and the numbers of wrong and missing."""
    drawn = as_region_outcome(outcome)
    n_regions = sum(map(len, compress(drawings_in(drawn), wanted)))
    wrong, missing = float(drawn.wrong[wanted].sum()), float(drawn.missing[wanted].sum())
    low, high = drawn.wrong_uncertainty.count_range(wrong)
    return (
        n_regions,
        Count(wrong, low, min(high, n_regions)),
        Count(missing, *drawn.missing_uncertainty.count_range(missing)),
    )


def _some_of(wrong: Count, total: int, noun: str) -> str:
    return f"{about(wrong.expected)} of {plural(total, noun)} ({wrong.likely()})"
