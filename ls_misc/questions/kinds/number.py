"""``Number``: a measurement or a count."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from ls_misc.engine.data import NO_GOLD, Scale
from ls_misc.engine.numeric import estimate
from ls_misc.engine.project_wide import project_wide
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.questions.base import MALFORMED, NumericScale, UnusableAnswerError, ValueQuestion
from ls_misc.questions.similarity import (
    Similarity,
    Title,
)
from ls_misc.records.parse import parse_number

# Squares of larger numbers, and of their ratios to the smallest step, would overflow.
_LARGEST = 1e50
_MOST_DECIMALS = 20
# Adding this turns -0.0 into 0.0.
_PLAIN_ZERO = 0.0


@dataclass(frozen=True, kw_only=True)
class Number(ValueQuestion[float]):
    """An answer is a float. The consensus is one that the editor would let an annotator give.

    The editor stores the ``default`` in every annotation that has no number, even if it is hidden.
    """

    result_type = value_key = "number"
    has_classes = False

    lowest: float | None = None
    highest: float | None = None
    step: float | None = None
    default: float | None = None

    @property
    def scale(self) -> Scale:
        return "interval"

    def read_value(self, raw: object) -> float | None:
        number = read_number(raw)
        low, high = self._range
        if number is not None and not low <= number <= high:
            raise UnusableAnswerError("number outside the labeling config's range")
        return number

    def decide(self, poll: Poll[float], fitter: Fitter) -> Outcome[float]:
        numbers = np.array(poll.answers.names, float)
        origin, step = self._grid(numbers.tolist())
        found = estimate(
            poll.annotators.codes,
            poll.items.codes,
            numbers[poll.answers.codes],
            gold=np.where(poll.gold == NO_GOLD, np.nan, numbers[poll.gold]),
            resolution=step,
        )
        steps = np.round((found.values - origin) / step)
        if self.highest is not None:
            steps = np.minimum(steps, np.floor((self.highest - origin) / step + 1e-9))
        decimals = max(_decimals(origin), _decimals(step))
        # Where the steps are finer than a float, there is nothing to round.
        values = np.where(np.abs(steps) < 1e14, origin + steps * step, found.values)
        answers = [round(value, decimals) + _PLAIN_ZERO for value in values.tolist()]
        return Outcome(
            poll,
            answers,
            found.confidence,
            found.tied,
            tolerance=found.tolerance,
            uncertainty=found.uncertainty,
        )

    def compare(
        self, outcome: Outcome, given: Sequence[float], true: Sequence[float]
    ) -> Similarity:
        is_near = np.abs(np.subtract(given, true)) <= outcome.tolerance
        return Similarity.right_or_wrong(is_near).on_scale(given, true)

    def describe_score(self, outcome: Outcome) -> str:
        return f"the share of answers that are within {outcome.tolerance:.3g} of each other"

    def mistakes(
        self, outcome: Outcome, given: Sequence[float], true: Sequence[float], title: Title
    ) -> Iterator[str]:
        for one, truth in zip(given, true, strict=True):
            yield "is too high" if one > truth else "is too low"

    def numeric_scale(self, outcome: Outcome) -> NumericScale:
        return NumericScale(*self._range)

    @property
    def _range(self) -> tuple[float, float]:
        lowest = -math.inf if self.lowest is None else self.lowest
        return lowest, math.inf if self.highest is None else self.highest

    def _grid(self, votes: Sequence[float]) -> tuple[float, float]:
        """The origin and step of possible answers. Without a step, counts still stay whole."""
        if self.step and self.step >= 10.0**-_MOST_DECIMALS:
            return self.lowest or 0.0, self.step
        decimals = max(map(_decimals, votes))
        return 0.0, float(f"1e-{max(decimals, project_wide('decimals', decimals))}")

    def write_value(self, answer: float) -> float:
        return int(answer) if answer.is_integer() else answer

    def value(self, answer: float) -> float:
        return answer

    def show(self, answer: float) -> str:
        return show_number(answer)


def read_number(raw: object) -> float | None:
    """The number that is stored, or ``None`` if there is none. Anything else is refused."""
    if raw is None:
        return None
    if (number := usable_number(raw)) is None:
        raise UnusableAnswerError(MALFORMED)
    return number


def usable_number(raw: object) -> float | None:
    """The number, or ``None`` if it is no number or too large to compute with."""
    number = parse_number(raw)
    return None if number is None or abs(number) > _LARGEST else number + _PLAIN_ZERO


def show_number(number: float) -> str:
    return repr(number).removesuffix(".0")


def _decimals(number: float) -> int:
    exponent = int(Decimal(show_number(number)).as_tuple().exponent)
    return min(max(-exponent, 0), _MOST_DECIMALS)
