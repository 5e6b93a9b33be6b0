"""``Pairwise``: the left one or the right one."""

from dataclasses import dataclass

from ls_misc.polls.classes import decide_classes
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.questions.base import MALFORMED, Question, UnusableAnswerError
from ls_misc.records import Json

# Two classes are always a scale, so ordinal methods can fit them too.
_SIDES = ("left", "right")


@dataclass(frozen=True, kw_only=True)
class Pairwise(Question):
    """An answer is ``"left"`` or ``"right"``."""

    result_type = "pairwise"

    def read(self, value: Json | None) -> str | None:
        side = "none" if value is None else value.get("selected")
        if side not in (*_SIDES, "none"):
            raise UnusableAnswerError(MALFORMED)
        return None if side == "none" else str(side)

    def decide(self, poll: Poll, fitter: Fitter) -> Outcome:
        return decide_classes(self.name, poll, fitter, order=_SIDES)

    def write(self, answer: str) -> Json:
        return {"selected": answer}
