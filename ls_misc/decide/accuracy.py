"""How many labels are wrong: as their confidences imply, and as an audit has measured."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal

import numpy as np

from ls_misc.engine.audit import COMPLETE
from ls_misc.engine.data import BoolArray
from ls_misc.engine.methods import AUTO
from ls_misc.polls.outcome import Outcome
from ls_misc.questions.base import Question
from ls_misc.questions.regions.answers import Drawing, Region, drawings_in
from ls_misc.wording import about, listing, percent, plural

# An empty drawing that has no chance of being right would imply endless missing regions.
_LEAST_SCORE = 0.01

Measure = Literal["accuracy", "f1"]


@dataclass(frozen=True)
class ExpectedWrong:
    """Sums of the chances that answers and regions are wrong.

    A region in the wrong place or with the wrong label also leaves a true one missing.
    """

    answers: int = 0
    wrong_answers: float = 0.0
    regions: int = 0
    wrong_regions: float = 0.0
    missing_regions: float = 0.0

    @classmethod
    def of(
        cls,
        decided: Iterable[tuple[Question, Outcome]],
        method: str,
        among: Mapping[str, BoolArray] | None = None,
    ) -> ExpectedWrong | None:
        """Sum over all answers, or ``among`` some items. ``None`` if ``method`` is uncalibrated."""
        # Other methods give a share of the votes, or assume that annotators never err together.
        if method != AUTO:
            return None
        answers, regions = np.zeros(2), np.zeros(3)
        for question, outcome in decided:
            wanted = outcome.visible & (True if among is None else among.get(question.name, False))
            if question.is_detection and not question.is_drawn:
                # A pair of regions that is not linked gets no answer.
                wanted &= np.fromiter(map(bool, outcome.answers), bool)
            scores = outcome.confidence[wanted]
            if question.is_drawn:
                regions += _in_drawings(compress(drawings_in(outcome), wanted), scores.tolist())
            else:
                answers += len(scores), (1 - scores).sum()
        n_answers, wrong, n_regions, *faults = np.r_[answers, regions].round(2).tolist()
        return cls(int(n_answers), wrong, int(n_regions), *faults)

    def __str__(self) -> str:
        parts = []
        if self.answers:
            parts.append(_some_of(self.wrong_answers, self.answers, "answer"))
        if self.regions or self.missing_regions:
            wrong = _some_of(self.wrong_regions, self.regions, "region")
            parts.append(f"{wrong}, with {about(self.missing_regions)} missing")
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


def _in_drawings(
    drawings: Iterable[Drawing[Region]], scores: Iterable[float]
) -> tuple[int, float, float]:
    """The number of regions in the drawings, and the expected numbers of wrong and missing."""
    n_regions, wrong, missing = 0, 0.0, 0.0
    for drawing, score in zip(drawings, scores, strict=True):
        right, known = sum(region.confidence for region in drawing), max(score, _LEAST_SCORE)
        # The score is the expected F1, or the chance that there is nothing to find.
        true = 2 * right / known - len(drawing) if drawing else -math.log(known)
        n_regions += len(drawing)
        wrong += len(drawing) - right
        missing += max(true - right, 0.0)
    return n_regions, wrong, missing


def _some_of(expected: float, total: int, noun: str) -> str:
    return f"{about(expected)} of {plural(total, noun)}"
