"""``Choices`` with one answer, and the label column of a table."""

from collections.abc import Sequence
from dataclasses import dataclass

from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.questions.base import Question, Scale, UnusableAnswerError
from ls_misc.questions.categorical import decide_classes
from ls_misc.records import Json


@dataclass(frozen=True, kw_only=True)
class SingleChoice(Question):
    """One of ``options``, which are the stored forms: the alias where a choice has one."""

    result_type = "choices"

    options: Sequence[str]
    ordered: bool = False

    @property
    def scale(self) -> Scale:
        return "ordinal" if self.ordered else "nominal"

    def read(self, value: Json | None, data: Json) -> str | None:
        ticked = value.get("choices") if value else None
        if not ticked:
            return None
        if not isinstance(ticked, list) or len(ticked) > 1:
            raise UnusableAnswerError("several answers to a single choice")
        if ticked[0] not in self.options:
            raise UnusableAnswerError(f"label {ticked[0]!r} is not in the labeling config")
        return str(ticked[0])

    def decide(self, poll: Poll, fitter: Fitter) -> Outcome:
        return decide_classes(self.name, poll, fitter, order=self.options if self.ordered else None)

    def write(self, answer: str) -> Json:
        return {"choices": [answer]}
