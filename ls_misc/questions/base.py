"""What every kind of question can do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Answer, Poll
from ls_misc.records import Json

Scale = Literal["nominal", "ordinal", "interval"]


class UnusableAnswerError(Exception):
    """An answer that cannot be a vote. The message is the reason, as the summary gives it."""


@dataclass(frozen=True, kw_only=True)
class Question(ABC):
    """One control of a labeling config, or the label column of a table."""

    result_type: ClassVar[str]

    name: str
    to_name: str = ""

    @property
    def scale(self) -> Scale:
        """How answers compare, for agreement figures."""
        return "nominal"

    @property
    def data_fields(self) -> Sequence[str]:
        """The fields of a task's data that reading an answer needs."""
        return ()

    @abstractmethod
    def read(self, value: Json | None, data: Json) -> Answer | None:
        """The vote in a result item's ``value``, or ``None`` for an abstention."""

    @abstractmethod
    def decide(self, poll: Poll, fitter: Fitter) -> Outcome:
        """Infer an answer for every item."""

    @abstractmethod
    def write(self, answer: Any) -> Json | None:
        """The ``value`` of a result item, or ``None`` if the editor stores no item for it."""

    def show(self, answer: Any) -> str:
        """The answer as text, for a table."""
        return str(answer)
