"""``Number``: a measurement or a count."""

import math
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from ls_misc.engine.data import NO_GOLD, FloatArray
from ls_misc.engine.numeric import estimate
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.questions.base import MALFORMED, Question, Scale, UnusableAnswerError
from ls_misc.records import Json, parse_number

# Squares of larger numbers, and of their ratios to the smallest step, would overflow.
_LARGEST = 1e50
_MOST_DECIMALS = 12


@dataclass(frozen=True, kw_only=True)
class Number(Question):
    """An answer is a float. The consensus is one that the editor would let an annotator give."""

    result_type = "number"

    lowest: float | None = None
    highest: float | None = None
    step: float | None = None

    @property
    def scale(self) -> Scale:
        return "interval"

    def read(self, value: Json | None) -> float | None:
        number = read_number(value, "number")
        low = -math.inf if self.lowest is None else self.lowest
        high = math.inf if self.highest is None else self.highest
        if number is not None and not low <= number <= high:
            raise UnusableAnswerError("number outside the labeling config's range")
        return number

    def decide(self, poll: Poll, fitter: Fitter) -> Outcome:
        numbers = np.array(poll.answers.names, float)
        # Without a step, the consensus is as fine as the finest vote: counts stay whole.
        step = self.step or 10.0 ** -max(map(_decimals, numbers.tolist()))
        found = estimate(
            poll.annotators.codes,
            poll.items.codes,
            numbers[poll.answers.codes],
            gold=np.where(poll.gold == NO_GOLD, np.nan, numbers[poll.gold]),
            resolution=max(step, 10.0**-_MOST_DECIMALS),
        )
        answers = self._on_grid(found.values, step).tolist()
        return Outcome(poll, answers, found.confidence, found.tied, probabilities=lambda item: {})

    def _on_grid(self, values: FloatArray, step: float) -> FloatArray:
        origin = (self.lowest or 0.0) if self.step else 0.0
        steps = np.round((values - origin) / step)
        if self.highest is not None:
            steps = np.minimum(steps, np.floor((self.highest - origin) / step + 1e-9))
        # Adding zero turns -0.0 into 0.0.
        return np.round(origin + steps * step, max(_decimals(step), _decimals(origin))) + 0.0

    def write(self, answer: float) -> Json:
        return {"number": int(answer) if answer.is_integer() else answer}

    def show(self, answer: float) -> str:
        return show_number(answer)


def read_number(value: Json | None, key: str) -> float | None:
    raw = None if value is None else value.get(key, "")
    if raw is None:
        return None
    number = parse_number(raw)
    if number is None or abs(number) > _LARGEST:
        raise UnusableAnswerError(MALFORMED)
    return number + 0.0


def show_number(number: float) -> str:
    return repr(number).removesuffix(".0")


def _decimals(number: float) -> int:
    exponent = int(Decimal(show_number(number)).as_tuple().exponent)
    return min(max(-exponent, 0), _MOST_DECIMALS)
