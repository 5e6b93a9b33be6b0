"""``Pairwise``: the left one or the right one."""

from collections.abc import Sequence
from dataclasses import dataclass

from ls_misc.polls.classes import decide_classes
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.questions.base import MALFORMED, UnusableAnswerError, ValueQuestion

# Two classes are always a scale, so ordinal methods can fit them too.
_SIDES = ("left", "right")


@dataclass(frozen=True, kw_only=True)
class Pairwise(ValueQuestion[str]):
    """An answer is ``"left"`` or ``"right"``."""

    result_type, value_key = "pairwise", "selected"

    def read_value(self, raw: object) -> str | None:
        if raw not in (*_SIDES, "none", None):
            raise UnusableAnswerError(MALFORMED)
        return str(raw) if raw in _SIDES else None

    def classes(self, poll: Poll[str]) -> Sequence[str]:
        return _SIDES

    def decide(self, poll: Poll[str], fitter: Fitter) -> Outcome[str]:
        return decide_classes(self.name, poll, fitter, order=_SIDES)
