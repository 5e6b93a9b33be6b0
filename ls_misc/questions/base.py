"""What every kind of question can do."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Answer, Poll
from ls_misc.records import Json

Scale = Literal["nominal", "ordinal", "interval"]

MALFORMED = "malformed answer"


class UnusableAnswerError(Exception):
    """An answer, or a part of one, that cannot be a vote.

    Attributes
    ----------
    reason
        Why, as the summary gives it.
    labels
        The labels at fault, if the question does not offer them.
    remainder
        What is left of the answer without them, if that is still a vote.
    """

    def __init__(
        self, reason: str, labels: Sequence[str] = (), remainder: Answer | None = None
    ) -> None:
        super().__init__(reason)
        self.reason, self.labels, self.remainder = reason, labels, remainder

    @classmethod
    def not_offered(
        cls, labels: Sequence[str], remainder: Answer | None = None
    ) -> UnusableAnswerError:
        return cls("label not in the labeling config", labels, remainder)


@dataclass(frozen=True)
class Condition:
    """``visibleWhen``: one of the ``parents`` has one of the ``values`` ticked.

    Without ``values`` any tick will do. ``negated`` turns the condition around.
    """

    parents: Sequence[str]
    values: Set[str] = frozenset()
    negated: bool = False

    def holds(self, ticked: Set[str]) -> bool:
        """Whether it holds, given all that is ticked in its parents."""
        return bool(ticked & self.values if self.values else ticked) != self.negated


@dataclass(frozen=True, kw_only=True)
class Question(ABC):
    """One control of a labeling config, or the label column of a table.

    Attributes
    ----------
    per_item
        Whether it is asked once for each of a task's images.
    item_list
        The variable that lists those images, such as ``$pages``, if it is known.
    conditions
        The question is shown only while all of these hold.
    """

    result_type: ClassVar[str]

    name: str
    to_name: str = ""
    per_item: bool = False
    item_list: str = ""
    conditions: Sequence[Condition] = ()

    @property
    def scale(self) -> Scale:
        """How answers compare, for agreement figures."""
        return "nominal"

    @property
    def parents(self) -> set[str]:
        """The questions whose answers decide whether this one is shown."""
        return {parent for condition in self.conditions for parent in condition.parents}

    @property
    def variables(self) -> Sequence[str]:
        """The variables through which a task's data changes what can be answered."""
        return ()

    def on_task(self, data: Json) -> Question:
        """The question as a task with this data asks it."""
        return self

    @abstractmethod
    def read(self, value: Json | None) -> Answer | None:
        """The vote in a result item's ``value``, or ``None`` for an abstention.

        ``value`` is ``None`` when the annotator saw the question and stored no item for it.
        """

    @abstractmethod
    def decide(self, poll: Poll, fitter: Fitter) -> Outcome:
        """Infer an answer for every item."""

    @abstractmethod
    def write(self, answer: Any) -> Json | None:
        """The ``value`` of a result item, or ``None`` if the editor stores no item for it."""

    def show(self, answer: Any) -> str:
        """The answer as text, for a table."""
        return str(answer)

    def certainty(self, answer: Any) -> Mapping[str, float]:
        """An item's probabilities when this answer is known to be right."""
        return {self.show(answer): 1.0}

    def ticked(self, answer: Any) -> Set[str]:
        """The names by which another question's condition can refer to this answer."""
        return frozenset()
