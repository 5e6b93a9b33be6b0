"""The votes on one question."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from ls_misc.engine.data import NO_GOLD, BoolArray, FloatArray, IntArray
from ls_misc.polls.columns import Column, natural_order
from ls_misc.records.tasks import AnnotatorId, TaskId

# A label, a number, or a sorted tuple of labels or paths. The question gives it its meaning.
Answer = Hashable

# A known answer stands in a poll as ground truth under this name, so that every kind of question
# can hold the votes against it. It is nobody's vote: see ``Poll.is_gold``.
GOLD = "(gold)"

_OF_EACH_VOTE = (
    *("items", "annotators", "answers", "is_ground_truth", "lead_time", "cast_at"),
    *("score", "prelabel", "accepted", "edited", "duplicated"),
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
class Poll:
    """The votes on one question, in an order that does not depend on how they arrived.

    Make one with :meth:`build`. Every array has an entry for each vote.

    Attributes
    ----------
    is_ground_truth
        Whether the vote is its item's ground truth.
    lead_time, cast_at
        Seconds spent and Unix time, NaN where unknown.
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
    offered
        For a question whose options come from the tasks: options that each task showed, which its
        consensus may be even if nobody voted for them.
    set_aside
        How many more votes each item got, which were not their authors' own and are not here.
    by_models
        How many of each item's votes are a model's. Only :meth:`with_models` makes such a poll.
    """

    items: Column[Item]
    annotators: Column[AnnotatorId]
    answers: Column[Answer]
    is_ground_truth: BoolArray
    lead_time: FloatArray
    cast_at: FloatArray
    score: FloatArray
    prelabel: Column[str | None]
    accepted: BoolArray
    edited: BoolArray
    duplicated: BoolArray
    offered: Mapping[TaskId, Sequence[Answer]] = field(default_factory=dict)
    set_aside: IntArray | int = 0
    by_models: IntArray | int = 0

    @classmethod
    def build(
        cls,
        items: Column[Item],
        annotators: Column[AnnotatorId],
        answers: Column[Answer],
        *,
        is_ground_truth: BoolArray | None = None,
        lead_time: FloatArray | None = None,
        cast_at: FloatArray | None = None,
        score: FloatArray | None = None,
        prelabel: Column[str | None] | None = None,
        accepted: BoolArray | None = None,
        edited: BoolArray | None = None,
        duplicated: BoolArray | None = None,
        offered: Mapping[TaskId, Sequence[Answer]] | None = None,
        in_order: bool = False,
    ) -> Poll:
        """Sort the votes. Where an annotator votes on an item twice, the later row stands.

        ``in_order`` says that the names of the items are sorted already.
        """
        items = items.compact() if in_order else items.sorted(_item_order)
        annotators = annotators.sorted()
        cells = items.codes * len(annotators.names) + annotators.codes
        by_cell = np.argsort(cells, kind="stable")
        rows = np.maximum.reduceat(by_cell, np.flatnonzero(np.diff(cells[by_cell], prepend=-1)))
        unknown, never, first = (np.broadcast_to(x, len(rows)) for x in (np.nan, False, 0))
        return cls(
            items.take(rows),
            annotators.take(rows),
            answers.take(rows).sorted(),
            np.zeros(len(rows), bool) if is_ground_truth is None else is_ground_truth[rows],
            unknown if lead_time is None else lead_time[rows],
            unknown if cast_at is None else cast_at[rows],
            unknown if score is None else score[rows],
            Column([None], first) if prelabel is None else prelabel.take(rows),
            never if accepted is None else accepted[rows],
            never if edited is None else edited[rows],
            never if duplicated is None else duplicated[rows],
            offered or {},
        )

    def on_parts(self, votes: Sequence[tuple[Item, int, Answer]]) -> Poll | None:
        """A poll on parts of the tasks, or ``None`` if there are no votes.

        A vote is its item, the row of this poll that it was cast with, and its answer.
        """
        if not votes:
            return None
        items, rows, answers = zip(*votes, strict=True)
        on_parts: dict[str, Any] = {"items": Column.of(items), "answers": Column.of(answers)}
        return Poll.build(**self._at(np.array(rows)) | on_parts)

    def _each_vote(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _OF_EACH_VOTE}

    def _at(self, rows: IntArray) -> dict[str, Any]:
        return {name: column.take(rows) for name, column in self._each_vote().items()}

    def _joined(self, other: Poll) -> Poll:
        more = other._each_vote()
        both: dict[str, Any] = {
            name: own.followed_by(more[name]) if isinstance(own, Column) else np.r_[own, more[name]]
            for name, own in self._each_vote().items()
        }
        return replace(self, **Poll.build(**both)._each_vote())

    def take(self, rows: IntArray) -> Poll:
        """The poll that only these votes would make."""
        return Poll.build(**self._at(rows), offered=self.offered)

    def __len__(self) -> int:
        return len(self.items.codes)

    @cached_property
    def tasks(self) -> list[TaskId]:
        """The task of each item."""
        return list(map(itemgetter(0), self.items.names))

    def on_tasks(self, tasks: Collection[TaskId]) -> BoolArray:
        """Which items belong to these tasks."""
        return np.fromiter(map(tasks.__contains__, self.tasks), bool, len(self.tasks))

    @cached_property
    def votes_per_item(self) -> IntArray:
        return np.bincount(self.items.codes)

    @cached_property
    def turnout(self) -> IntArray:
        """The votes that each item got, whatever they are worth."""
        return self.votes_per_item + self.set_aside - self.by_models

    @cached_property
    def is_gold(self) -> BoolArray:
        """Which rows are known answers. What counts or names people must pass over them."""
        return self.annotators.holds([GOLD])

    @cached_property
    def people_per_item(self) -> IntArray:
        """The votes on each item, without its known answer."""
        known = np.bincount(self.items.codes[self.is_gold], minlength=len(self.items.names))
        return self.turnout - known

    def with_gold(self, known: Mapping[Item, Answer]) -> Poll:
        """With these answers as ground truth. Any other on their items becomes a vote."""
        truth = Poll.build(
            Column.of(list(known)),
            Column.of([GOLD] * len(known)),
            Column.of(list(known.values())),
            is_ground_truth=np.ones(len(known), bool),
        )
        return replace(
            self, is_ground_truth=self.is_ground_truth & ~self.items.holds(known)
        )._joined(truth)

    def with_models(self, other: Poll) -> Poll:
        """With models' answers to some of its items as votes. It is only for deciding."""
        poll = self._joined(other)
        return replace(poll, by_models=poll.votes_per_item - self.votes_per_item)

    def without_gold(self) -> Poll:
        return self.take(np.flatnonzero(~self.is_gold)) if self.is_gold.any() else self

    @cached_property
    def prelabelled(self) -> BoolArray:
        """Which votes were cast with another model's answer in sight."""
        return ~self.prelabel.holds([None])

    @cached_property
    def gold(self) -> IntArray:
        """Each item's ground truth as an index into ``answers.names``, or ``NO_GOLD``."""
        gold = np.full(len(self.items.names), NO_GOLD)
        gold[self.items.codes[self.is_ground_truth]] = self.answers.codes[self.is_ground_truth]
        return gold
