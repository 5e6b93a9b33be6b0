"""What every kind of question can do."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple

import numpy as np
from typing_extensions import TypeVar

from ls_misc.engine.data import BoolArray, Scale
from ls_misc.polls.columns import Column
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome, ResultRow
from ls_misc.polls.poll import Answer, Poll
from ls_misc.questions.similarity import Similarity, Title, swapped
from ls_misc.records import Json
from ls_misc.records.tasks import TaskId

if TYPE_CHECKING:
    from ls_misc.questions.kinds.option_question import OptionQuestion

Q = TypeVar("Q", bound="Question")
# The types of a vote and of a consensus, which differ only for regions. A bare ``Question`` is of
# any kind.
V = TypeVar("V", bound=Answer, default=Any)
A = TypeVar("A", bound=Answer, default=Any)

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
    parts
        The error of each part that is unusable, such as each of several regions.
    """

    def __init__(
        self, reason: str, labels: Sequence[str] = (), remainder: Answer | None = None
    ) -> None:
        super().__init__(reason)
        self.reason, self.labels, self.remainder = reason, labels, remainder
        self.parts: Sequence[UnusableAnswerError] = ()

    @classmethod
    def in_parts(
        cls, parts: Sequence[UnusableAnswerError], remainder: Answer | None
    ) -> UnusableAnswerError:
        """One error for several unusable parts, such as some of a drawing's marks."""
        error = cls(parts[0].reason, remainder=remainder)
        # A traceback would hold the frame that holds the parts, which makes a cycle.
        error.parts = [part.with_traceback(None) for part in parts]
        return error

    @classmethod
    def not_offered(
        cls, labels: Sequence[str], remainder: Answer | None = None
    ) -> UnusableAnswerError:
        """The error for labels that the question does not offer."""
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
        """Whether the condition holds, given all that is ticked in its parents."""
        return bool(ticked & self.values if self.values else ticked) != self.negated


class NumericScale(NamedTuple):
    """The ends of a scale, which may be infinite, and the number of each class if it has any."""

    lowest: float
    highest: float
    values: Mapping[str, float] | None = None


@dataclass(frozen=True, kw_only=True)
class Question(ABC, Generic[V, A]):
    """One control of a labeling config, or the label column of a table.

    Code outside this package asks a question what it needs to know, and never tests its class.
    What the answers are like (``result_type``, ``has_classes``, ``choices``, ``labels_of`` and
    ``texts_of``) is asked of its ``inner`` question.

    To add a kind of question:

    1. Write a subclass in ``kinds/``, usually of :class:`ValueQuestion`, with the type of a vote
       as its parameter. It must read a vote (``read_value``) and ``decide`` a poll. The other
       members have defaults that suit one class out of several. Answers that are near or far,
       such as texts, subclass ``FusedQuestion``.
    2. Build it from its tag in ``config/parse.py``, and from its results in ``config/infer.py``.
    3. Add its result type to ``ANSWER_KEYS`` in ``records/items.py``, or its items are not kept.
       If a CSV export can hold it, teach ``files/exports/flat_cells.py`` its cells.
    4. If ``decide`` does not fit classes, give it a ``Quality`` in ``quality/kinds.py``.
    5. Add it to ``tests/questions/every_kind.py``.

    A new shape of region is no new kind of question: see ``regions/shapes/base.py``.

    Attributes
    ----------
    result_type
        Label Studio's ``type`` of the result items that answer it, such as ``"choices"``.
    has_classes
        Whether answers are made of classes, unlike numbers, texts, rankings and dates.
    is_drawn
        Whether it is answered by drawing regions.
    is_detection
        Whether an answer lists regions or relations that were found, which count one by one.
    per_item
        Whether it is asked once for each of a task's images.
    item_list
        The variable that lists those images, such as ``$pages``, if it is known.
    conditions
        The question is shown only while all of these hold.
    drawn_by
        If it is asked about regions, the questions that draw those regions.
    """

    result_type = ""
    has_classes: ClassVar[bool] = True
    is_drawn: ClassVar[bool] = False
    is_detection: ClassVar[bool] = False

    name: str
    to_name: str = ""
    per_item: bool = False
    item_list: str = ""
    conditions: Sequence[Condition] = ()
    drawn_by: Sequence[str] = ()

    @property
    def needs_regions(self) -> bool:
        """Whether it draws regions or is asked about them."""
        return self.is_drawn or bool(self.drawn_by)

    @property
    def is_plain(self) -> bool:
        """Whether answers are classes or numbers, which is what a column of labels suggests."""
        return not self.needs_regions and (self.has_classes or self.scale == "interval")

    @property
    def inner(self) -> Question:
        """What a per-region question asks of each region. Any other question is its own."""
        return self

    @property
    def choices(self) -> OptionQuestion | None:
        """The question as a list of options, if it is answered by ticking some."""
        return None

    @property
    def label_sets(self) -> Sequence[OptionQuestion]:
        """Every list of options in the question, such as the labels of regions."""
        return [choices] if (choices := self.inner.choices) else []

    @property
    def scale(self) -> Scale:
        """Whether answers are unordered, ordered or measured."""
        return "nominal"

    @property
    def parents(self) -> set[str]:
        """The questions whose answers decide whether this one is shown."""
        ticked = (parent for condition in self.conditions for parent in condition.parents)
        return {*ticked, *self.drawn_by}

    @property
    def variables(self) -> Sequence[str]:
        """The variables through which a task's data changes what can be answered."""
        return ()

    def on_task(self: Q, data: Json) -> Q:
        """The question as a task with this data asks it."""
        return self

    @property
    def controls(self) -> Sequence[str | None]:
        """The controls whose result items the question reads."""
        return (self.name,)

    @abstractmethod
    def read(self, items: Sequence[Json]) -> V | None:
        """The vote in an annotation's items of those controls, or ``None`` for an abstention.

        There are no items when the annotator saw the question and stored nothing for it.
        """

    def attach(self, poll: Poll[V], decided: Mapping[str, Outcome]) -> Poll | None:
        """The poll to decide, given the outcomes of the questions that it is ``drawn_by``.

        It is ``None`` if no vote is about a region of the consensus.
        """
        return poll

    def too_large(self, poll: Poll[V]) -> dict[TaskId, str]:
        """The tasks whose votes are too many to decide, each with what it has too much of."""
        return {}

    @abstractmethod
    def decide(self, poll: Poll[V], fitter: Fitter) -> Outcome[A]:
        """Infer an answer for every item, from as many polls and fits as that takes."""

    @abstractmethod
    def write(self, answer: A, part: Any) -> list[Json]:
        """The result items that the editor would store for an answer on this part of a task."""

    def show(self, answer: A) -> str:
        """The answer as text, for a table."""
        return str(answer)

    def value(self, answer: A) -> Any:
        """The answer as JSON data to train on. All of a question's answers have one type."""
        return self.show(answer)

    def classes(self, poll: Poll[V]) -> Sequence[str | int]:
        """The classes on offer, voted for or not, in the order of the soft labels."""
        return ()

    def labels_of(self, answer: A) -> Sequence[str]:
        """The classes that an answer counts toward, as text. ``""`` stands for no label."""
        return [self.show(answer)]

    def texts_of(self, answer: A, title: Title) -> Sequence[str]:
        """Each text that a report may make of an answer's options, with ``title`` for each."""
        return ()

    def numeric_scale(self, outcome: Outcome) -> NumericScale | None:
        """The scale, if answers stand for numbers whose mean makes sense."""
        return None

    def part_fields(self, part: Any) -> Json:
        """The fields by which a data set's record names the part of a task that it is about."""
        return {"item": part}

    def rows(self, outcome: Outcome, wanted: BoolArray) -> Iterator[ResultRow]:
        """The ``wanted`` items of the outcome, as rows of a table."""
        poll, confidence = outcome.poll, outcome.confidence.tolist()
        for index in np.flatnonzero(wanted).tolist():
            (task, part), answer = poll.items.names[index], outcome.answers[index]
            label = "" if answer is None else self.show(answer)
            votes, status = int(poll.people_per_item[index]), outcome.status[index]
            odds = outcome.probabilities_on(index, self.certainty)
            yield ResultRow(task, self.name, label, confidence[index], votes, status, part, odds)

    def n_rows(self, outcome: Outcome, wanted: BoolArray) -> int:
        """How many :meth:`rows` there are."""
        return int(wanted.sum())

    def scores(self, outcome: Outcome, wanted: BoolArray) -> dict[TaskId, float]:
        """Each task's confidence in its ``wanted`` items, which is that of the least certain."""
        tasks = list(compress(outcome.poll.tasks, wanted.tolist()))
        confidence = outcome.confidence[wanted].tolist()
        scores = dict(zip(tasks, confidence, strict=True))
        if len(scores) < len(tasks):
            for task, own in zip(tasks, confidence, strict=True):
                scores[task] = min(own, scores[task])
        return scores

    def compare(self, outcome: Outcome, given: Sequence[A], true: Sequence[A]) -> Similarity:
        """How alike each given answer and the true one beside it are.

        The outcome says how near is near enough, where that is learnt from the votes.
        """
        return Similarity.right_or_wrong([a == b for a, b in zip(given, true, strict=True)])

    def describe_score(self, outcome: Outcome) -> str:
        """What the share of hits among the trials of :meth:`compare` is, for a reader."""
        return "the share of answers that are the same"

    def mistakes(
        self, outcome: Outcome, given: Sequence[A], true: Sequence[A], title: Title
    ) -> Iterator[str]:
        """What is wrong with the given answers, none of which is right, as phrases to count."""
        for one, truth in zip(given, true, strict=True):
            yield swapped(title(self.show(one)), title(self.show(truth)))

    def parse(self, text: str) -> V | None:
        """The vote in a table's cell, which is written as :meth:`show` writes."""
        raise UnusableAnswerError(MALFORMED)

    def certainty(self, answer: A) -> Mapping[str, float]:
        """An item's probabilities when this answer is known to be right."""
        return {self.show(answer): 1.0}

    def ticked(self, answer: A) -> Set[str]:
        """The names by which another question's condition can refer to this answer."""
        return frozenset()


@dataclass(frozen=True, kw_only=True)
class ValueQuestion(Question[V, V]):
    """A question whose answer is the ``value`` of one result item, under ``value_key``."""

    value_key: ClassVar[str]

    @abstractmethod
    def read_value(self, raw: object) -> V | None:
        """The vote in what is stored under the key, which is ``None`` if there is no item."""

    def write_value(self, answer: V) -> object:
        """What to store under the key, or ``None`` if the editor stores no item."""
        return answer

    def read(self, items: Sequence[Json]) -> V | None:
        value, *repeats = [item.get("value") for item in items] or [{self.value_key: None}]
        if not isinstance(value, dict) or self.value_key not in value:
            raise UnusableAnswerError(MALFORMED)
        if any(repeat != value for repeat in repeats):
            raise UnusableAnswerError(MALFORMED)
        return self.read_value(value[self.value_key])

    def write(self, answer: V, part: object) -> list[Json]:
        if (raw := self.write_value(answer)) is None:
            return []
        head = {"from_name": self.name, "to_name": self.to_name, "type": self.result_type}
        where = {} if part is None else {"item_index": part}
        return [{**head, "value": {self.value_key: raw}, **where}]

    def parse(self, text: str) -> V | None:
        return self.read_value(text)


def compare_columns(
    question: Question, outcome: Outcome, given: Column[Any], true: Column[Any]
) -> Similarity:
    """Compare two columns of answers row by row, and each distinct pair of answers only once."""
    pairs, rows = np.unique(given.codes * len(true.names) + true.codes, return_inverse=True)
    if not len(pairs):
        return Similarity.right_or_wrong([])
    first, second = (codes.tolist() for codes in divmod(pairs, len(true.names)))
    found = question.compare(
        outcome, [given.names[code] for code in first], [true.names[code] for code in second]
    )
    return Similarity(*(values[rows] for values in found))
