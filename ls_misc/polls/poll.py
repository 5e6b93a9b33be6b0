"""The votes on one question."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import itemgetter
from typing import Any, Generic, NamedTuple, cast

import numpy as np
from typing_extensions import TypeVar

from ls_misc.engine.data import NO_GOLD, BoolArray, FloatArray, IntArray
from ls_misc.polls.columns import Column, natural_order
from ls_misc.records.tasks import AnnotatorId, TaskId

# A label, a number, or a sorted tuple of labels or paths. The question gives it its meaning.
Answer = Hashable
# ``Poll[int]`` holds ratings. A bare ``Poll`` holds answers of any kind, and can only compare them.
A = TypeVar("A", bound=Answer)
A_co = TypeVar("A_co", bound=Answer, covariant=True, default=Answer)

# A --gold answer stands in a poll as ground truth under this name, so that every kind of question
# can compare the votes with it. It is nobody's vote: see ``Poll.is_gold``.
GOLD = "(gold)"

_VOTE_COLUMNS = (
    *("items", "annotators", "answers", "is_ground_truth", "lead_time", "cast_at", "saved_at"),
    *("score", "prelabel", "accepted", "edited", "duplicated", "is_model", "n_set_aside"),
)


class Item(NamedTuple):
    """What is voted on: a task, or a part of one, such as one of its images."""

    task: TaskId
    part: Hashable = None


def _item_order(items: Sequence[Item]) -> IntArray:
    tasks, parts = (list(map(itemgetter(field), items)) for field in (0, 1))
    if parts.count(None) == len(parts):
        return natural_order(tasks)
    by_part = natural_order(parts)
    return by_part[natural_order([tasks[index] for index in by_part])]


@dataclass(frozen=True, eq=False)
class Poll(Generic[A_co]):
    """The votes on one question, in an order that does not depend on how they arrived.

    Make one with :meth:`build`. Every array has an entry for each vote.

    Attributes
    ----------
    is_ground_truth
        Whether the vote is its item's ground truth.
    lead_time, cast_at
        Seconds spent and Unix time, NaN where unknown.
    saved_at
        When the vote was last saved, which an edit makes later than ``cast_at``.
    score
        How sure a model says that it is, NaN for a person and where it does not say.
    prelabel
        The version of the other model whose prediction the vote began as: ``None`` if it began as
        none, and ``""`` if the version is unknown.
    accepted
        Whether it is still that prediction's answer.
    edited
        Whether its author changed anything in that prediction, on this question or on another.
    duplicated
        Whether it began as a colleague's annotation.
    is_model
        Whether it is a model's answer among people's votes, as :meth:`with_models` adds them.
    n_set_aside
        How many other votes on its item were set aside for a habit, and are not in this poll.
    offered
        For a question whose options come from the tasks: options that each task showed, which its
        consensus may be even if nobody voted for them.
    """

    items: Column[Item]
    annotators: Column[AnnotatorId]
    answers: Column[A_co]
    is_ground_truth: BoolArray
    lead_time: FloatArray
    cast_at: FloatArray
    saved_at: FloatArray
    score: FloatArray
    prelabel: Column[str | None]
    accepted: BoolArray
    edited: BoolArray
    duplicated: BoolArray
    is_model: BoolArray
    n_set_aside: IntArray
    offered: Mapping[TaskId, Sequence[Answer]] = field(default_factory=dict)

    @staticmethod
    def build(
        items: Column[Item],
        annotators: Column[AnnotatorId],
        answers: Column[A],
        *,
        is_ground_truth: BoolArray | None = None,
        lead_time: FloatArray | None = None,
        cast_at: FloatArray | None = None,
        saved_at: FloatArray | None = None,
        score: FloatArray | None = None,
        prelabel: Column[str | None] | None = None,
        accepted: BoolArray | None = None,
        edited: BoolArray | None = None,
        duplicated: BoolArray | None = None,
        is_model: BoolArray | None = None,
        n_set_aside: IntArray | None = None,
        offered: Mapping[TaskId, Sequence[Answer]] | None = None,
        in_order: bool = False,
    ) -> Poll[A]:
        """Sort the votes. Where an annotator votes on an item twice, the later row stands.

        ``in_order`` says that the names of the items are sorted already.
        """
        items = items.compact() if in_order else items.sorted(_item_order)
        annotators = annotators.sorted()
        cells = items.codes * len(annotators.names) + annotators.codes
        by_cell = np.argsort(cells, kind="stable")
        is_last = np.diff(cells[by_cell], append=-1) != 0
        rows = by_cell[is_last]
        unknown, never, zeros = (np.broadcast_to(x, len(rows)) for x in (np.nan, False, 0))
        return Poll(
            items.take(rows),
            annotators.take(rows),
            answers.take(rows).sorted(),
            np.zeros(len(rows), bool) if is_ground_truth is None else is_ground_truth[rows],
            unknown if lead_time is None else lead_time[rows],
            unknown if cast_at is None else cast_at[rows],
            unknown if saved_at is None else saved_at[rows],
            unknown if score is None else score[rows],
            Column([None], zeros) if prelabel is None else prelabel.take(rows),
            never if accepted is None else accepted[rows],
            never if edited is None else edited[rows],
            never if duplicated is None else duplicated[rows],
            never if is_model is None else is_model[rows],
            zeros if n_set_aside is None else n_set_aside[rows],
            offered or {},
        )

    def on_parts(self, votes: Sequence[tuple[Item, int, A]]) -> Poll[A] | None:
        """A poll on parts of the tasks, or ``None`` if there are no votes.

        A vote is its item, the row of this poll that it was cast with, and its answer.
        """
        if not votes:
            return None
        items, rows, answers = zip(*votes, strict=True)
        return self.on_items(Column.of(items), rows, answers)

    def on_items(self, items: Column[Item], rows: Sequence[int], answers: Sequence[A]) -> Poll[A]:
        """A poll on other items, whose votes were cast with these rows of this poll."""
        new: dict[str, Any] = {"items": items, "answers": Column.of(answers), "n_set_aside": None}
        return Poll.build(**self._at(np.array(rows)) | new)

    def _each_vote(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _VOTE_COLUMNS}

    def _at(self, rows: IntArray) -> dict[str, Any]:
        return {name: column.take(rows) for name, column in self._each_vote().items()}

    def followed_by(self, other: Poll) -> Poll:
        """The votes of both. Of two by one annotator on one item, that in ``other`` stands."""
        more = other._each_vote()
        both: dict[str, Any] = {
            name: own.followed_by(more[name]) if isinstance(own, Column) else np.r_[own, more[name]]
            for name, own in self._each_vote().items()
        }
        return replace(self, **Poll.build(**both)._each_vote())

    def take(self, rows: IntArray) -> Poll[A_co]:
        """The poll that only these votes would make."""
        return Poll.build(**self._at(rows), offered=self.offered, in_order=True)

    def with_known_annotators(self) -> Poll[A_co]:
        """The same poll. In a subset its annotators have their codes in the whole project."""
        annotators = self.annotators.with_only_known_names("annotators")
        return self if annotators is self.annotators else replace(self, annotators=annotators)

    def with_known_answers(self) -> Poll[A_co]:
        """The same poll. In a subset it has all the whole project's answers, to choose from."""
        answers = self.answers.with_known_names("answers")
        return self if answers is self.answers else replace(self, answers=answers)

    def __len__(self) -> int:
        return len(self.items.codes)

    @cached_property
    def tasks(self) -> list[TaskId]:
        """The task of each item."""
        return list(map(itemgetter(0), self.items.names))

    def votes(self) -> list[A_co]:
        """The answer of each vote."""
        return [self.answers.names[code] for code in self.answers.codes.tolist()]

    def parts(self, kind: type[A]) -> list[A]:
        """The part of each item, in a poll on parts of this ``kind``, such as regions."""
        return cast("list[A]", [item.part for item in self.items.names])

    def on_tasks(self, tasks: Collection[TaskId]) -> BoolArray:
        """Which items belong to these tasks."""
        return np.fromiter(map(tasks.__contains__, self.tasks), bool, len(self.tasks))

    @cached_property
    def votes_per_item(self) -> IntArray:
        return np.bincount(self.items.codes)

    @cached_property
    def n_cast(self) -> IntArray:
        """How many votes each item got: with those set aside, and without the models' answers."""
        return self.votes_per_item + self.set_aside_per_item - self.models_per_item

    @cached_property
    def set_aside_per_item(self) -> IntArray:
        counts = np.zeros(len(self.items.names), np.int64)
        rows = np.flatnonzero(self.n_set_aside)
        counts[self.items.codes[rows]] = self.n_set_aside[rows]
        return counts

    @cached_property
    def models_per_item(self) -> IntArray:
        return np.bincount(self.items.codes[self.is_model], minlength=len(self.items.names))

    @cached_property
    def is_gold(self) -> BoolArray:
        """Which rows are gold answers. Whatever counts or names people must skip them."""
        return self.annotators.holds([GOLD])

    @property
    def is_review(self) -> BoolArray:
        """Which rows are ground truth that a person gave, by a review or a flag, and not gold."""
        return self.is_ground_truth & ~self.is_gold

    @cached_property
    def people_per_item(self) -> IntArray:
        """How many people voted on each item: ``n_cast`` without the gold answer."""
        n_gold = np.bincount(self.items.codes[self.is_gold], minlength=len(self.items.names))
        return self.n_cast - n_gold

    def with_gold(self, gold: Mapping[Item, Answer]) -> Poll:
        """The poll with these gold answers. Other ground truth on their items becomes a vote."""
        truth = Poll.build(
            Column.of(list(gold)),
            Column.of([GOLD] * len(gold)),
            Column.of(list(gold.values())),
            is_ground_truth=np.ones(len(gold), bool),
        )
        return replace(
            self, is_ground_truth=self.is_ground_truth & ~self.items.holds(gold)
        ).followed_by(truth)

    def with_models(self, other: Poll) -> Poll:
        """The poll with models' answers as more votes. Such a poll is only for deciding."""
        return self.followed_by(replace(other, is_model=np.ones(len(other), bool)))

    def setting_aside(self, votes: BoolArray) -> Poll[A_co]:
        """The poll without these votes, which still count in ``n_cast``."""
        counts = self.n_set_aside + np.bincount(self.items.codes, votes)[self.items.codes]
        return replace(self, n_set_aside=counts.astype(np.int64)).take(np.flatnonzero(~votes))

    def without_gold(self) -> Poll[A_co]:
        return self.take(np.flatnonzero(~self.is_gold)) if self.is_gold.any() else self

    @cached_property
    def prelabelled(self) -> BoolArray:
        """Which votes were cast with another model's answer in sight."""
        return ~self.prelabel.holds([None])

    @cached_property
    def gold(self) -> IntArray:
        """Each item's ground truth of any kind: an index into ``answers.names``, or ``NO_GOLD``."""
        gold = np.full(len(self.items.names), NO_GOLD)
        gold[self.items.codes[self.is_ground_truth]] = self.answers.codes[self.is_ground_truth]
        return gold
