"""The consensus on one question, as plain data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, Literal, NamedTuple, cast

import numpy as np

from ls_misc.engine.data import NO_GOLD, BoolArray, FloatArray, IntArray, row_maxima
from ls_misc.engine.uncertainty import Uncertainty
from ls_misc.polls.columns import Column
from ls_misc.polls.evidence import ContentCheck, ContentEffect, ModelEffect
from ls_misc.polls.fitter import Fit
from ls_misc.polls.habits import Habits
from ls_misc.polls.poll import A_co, Poll
from ls_misc.polls.suspect_spans import SuspectSpan
from ls_misc.records import Json
from ls_misc.records.tasks import TaskId

Status = Literal[
    "consensus",
    "split",
    "tie",
    "single-vote",
    "corrected",
    "ground-truth",
    "outdated",
    "lost-votes",
    "hidden",
]

IMPOSSIBLE = -1


class ResultRow(NamedTuple):
    """The consensus on one question of one task, or on one of its regions.

    Attributes
    ----------
    item
        The index of the image, where a task has several.
    region
        Names the region within its task, or the two that a relation links.
    marks, place
        How many annotators marked the region, and where it is, in Label Studio's own terms.
    """

    task: TaskId
    question: str
    label: str
    confidence: float
    votes: int
    status: Status
    item: Any
    probabilities: Mapping[str, float]
    region: str | None = None
    marks: int | None = None
    place: Json | None = None


class Outdated(NamedTuple):
    """Which ``items`` have no vote since the guideline changed, and the chance that it matters."""

    items: BoolArray
    touched: FloatArray


@dataclass(frozen=True, eq=False)
class Probabilities:
    """How probable some labels are on each item.

    Item ``i`` has the entries from ``starts[i]`` to ``starts[i + 1]``. An entry whose label has
    the code ``IMPOSSIBLE`` is only padding.
    """

    starts: IntArray
    labels: Column[Any]
    values: FloatArray

    def on_item(self, item: int) -> dict[Any, float]:
        rows, names = slice(self.starts[item], self.starts[item + 1]), self.labels.names
        pairs = zip(self.labels.codes[rows].tolist(), self.values[rows].tolist(), strict=True)
        return {names[code]: value for code, value in pairs if code != IMPOSSIBLE}

    def flattened(self, ceiling: FloatArray) -> Probabilities:
        """Move each item toward the uniform distribution, until no label is over its ceiling.

        An item whose probabilities do not sum to 1, as in a multiple choice, stays as it is.
        """
        items = np.repeat(np.arange(len(ceiling)), np.diff(self.starts))
        possible, top = self.labels.codes != IMPOSSIBLE, np.zeros(len(ceiling))
        np.maximum.at(top, items, self.values)
        uniform = 1 / np.bincount(items, possible, len(top)).clip(1)
        exclusive = np.isclose(np.bincount(items, self.values, len(top)), 1) & (top > uniform)
        # A little of the lead is kept, so that the most probable label stays the same.
        kept = np.divide(ceiling - uniform, top - uniform, out=np.ones_like(top), where=exclusive)
        pull = (1 - kept.clip(1e-3, 1))[items] * possible
        return replace(self, values=self.values + pull * (uniform[items] - self.values))

    def shown(self, show: Callable[[Any], str]) -> Probabilities:
        """The same probabilities, with each label as text."""
        return replace(self, labels=Column(list(map(show, self.labels.names)), self.labels.codes))


@dataclass(frozen=True, eq=False)
class Outcome(Generic[A_co]):
    """An answer for each of the poll's items, in the order of ``poll.items.names``.

    Attributes
    ----------
    answers
        ``None`` where the consensus on another question hides this one.
    probabilities
        Of each class or option, by its name. A number has none.
    fits
        The engine runs behind the answers.
    split_votes
        Which items are ``split``, if the fits cannot tell because their classes are not answers.
    support
        The votes that count toward ``--min-votes`` on each item, if not just its own.
    counted
        The share of the votes on each item's task that were counted, if any task lost some.
    tolerance
        How far from the truth a number may be, and still be right.
    habits
        What was learnt of the votes, if any began as a pre-label or a habit was found.
    model_effect
        What the models of ``--with-model`` did.
    content_effect, content_check
        What the tasks' content did, if they have any, and its findings if it earned its weight.
    suspect_spans
        The spans that the tasks' texts dispute, the most suspect first.
    changed_by_evidence
        Which answers differ from those of the people alone, if other evidence was used.
    is_checked
        Whether an audit or other evidence has measured how often lone votes are right.
    uncertainty
        How far the confidences may be off, if that does not follow from the fits.
    outdated
        The answers from before a change of guideline, if there are any.
    """

    poll: Poll
    answers: Sequence[A_co | None]
    confidence: FloatArray
    tied: BoolArray
    probabilities: Probabilities | None = None
    fits: Sequence[Fit] = ()
    split_votes: BoolArray | None = None
    support: FloatArray | None = None
    counted: FloatArray | None = None
    tolerance: float = 0.0
    habits: Habits | None = None
    model_effect: ModelEffect | None = None
    content_effect: ContentEffect | None = None
    content_check: ContentCheck | None = None
    suspect_spans: Sequence[SuspectSpan] = ()
    changed_by_evidence: BoolArray | None = None
    is_checked: bool = False
    uncertainty: Uncertainty | None = None
    outdated: Outdated | None = None

    @property
    def cast(self) -> Poll:
        """The poll with the votes that were set aside too. It has the same items."""
        return self.habits.cast if self.habits else self.poll

    @property
    def is_compared(self) -> bool:
        """Whether some vote can be held against another, against gold, or against other evidence.

        If not, the confidences rest on no measurement, and no number of errors follows from them.
        """
        return self.is_checked or self.has_overlap

    @property
    def has_overlap(self) -> bool:
        """Whether some item has two votes, or a vote and a gold answer.

        Reviews do not count, because they go to the tasks that look wrong.
        """
        poll = self.poll
        n_reviews = np.bincount(poll.items.codes, poll.is_review)
        return bool((poll.n_cast - n_reviews > 1).any())

    @cached_property
    def visible(self) -> BoolArray:
        return np.array([answer is not None for answer in self.answers], bool)

    @cached_property
    def split(self) -> BoolArray:
        """On which items no class or no side of an option has more votes than every other."""
        if self.split_votes is not None:
            return self.split_votes
        found = np.zeros(len(self.answers), bool)
        for fit in self.fits:
            counts = fit.problem.votes.counts
            most = np.maximum(row_maxima(counts), 1)[:, None]
            found[fit.problem.item_codes[(counts == most).sum(axis=1) > 1]] = True
        return found

    @cached_property
    def status(self) -> list[Status]:
        check = self.content_check
        cases: dict[Status, BoolArray] = {
            "hidden": ~self.visible,
            "lost-votes": np.zeros_like(self.visible) if self.counted is None else self.counted < 1,
            "outdated": self.outdated.items if self.outdated else np.zeros_like(self.visible),
            "ground-truth": self.poll.gold != NO_GOLD,
            "corrected": check.corrected if check else np.zeros_like(self.visible),
            "single-vote": self.poll.n_cast == 1,
            "tie": self.tied,
            "split": self.split,
            "consensus": np.ones(len(self.answers), bool),
        }
        names = list(cases)
        return [names[first] for first in np.argmax(list(cases.values()), axis=0).tolist()]

    @property
    def is_literal(self) -> bool:
        """Whether it was fitted, with classes that mean the same on every item."""
        return bool(self.fits) and all(fit.problem.is_literal for fit in self.fits)

    def probabilities_on(
        self, item: int, certainty: Callable[[Any], Mapping[str, float]]
    ) -> Mapping[str, float]:
        """An item's probabilities. Its ground truth has those that ``certainty`` gives for it."""
        if self.probabilities is None:
            return {}
        found, gold = self.probabilities.on_item(item), self.poll.gold[item]
        if gold == NO_GOLD:
            return found
        return {**dict.fromkeys(found, 0.0), **certainty(self.poll.answers.names[gold])}

    def backed(self, min_votes: int) -> BoolArray:
        """Which answers are shown, and have ``min_votes`` or ground truth behind them."""
        support = self.poll.n_cast if self.support is None else self.support
        enough = (support >= min_votes) | (self.poll.gold != NO_GOLD)
        backed: BoolArray = self.visible & enough
        return backed

    def capped_for_lost_votes(self, shares: Mapping[TaskId, float]) -> Outcome[A_co]:
        """Cap the confidence on these tasks at the share of their votes that were counted."""
        if not shares:
            return self
        counted = np.array([shares.get(item.task, 1.0) for item in self.poll.items.names])
        return replace(self, confidence=np.minimum(self.confidence, counted), counted=counted)

    def with_confidence(self, confidence: FloatArray) -> Outcome[A_co]:
        """The same answers with this confidence. The probabilities stay the method's own."""
        return replace(self, confidence=confidence)

    def capped_for_habits(self) -> Outcome[A_co]:
        """Hold the confidence and the probabilities under the ceiling that habits set."""
        if not self.habits or (self.confidence <= self.habits.ceiling).all():
            return self
        ceiling = self.habits.ceiling
        lowered = self.with_confidence(np.minimum(self.confidence, ceiling))
        if self.probabilities is None:
            return lowered
        return replace(lowered, probabilities=self.probabilities.flattened(ceiling))

    def with_ground_truth(self) -> Outcome[A_co]:
        """Answer each item that has ground truth with it, at a confidence of 1."""
        gold, answers = self.poll.gold, list(self.answers)
        for index in np.flatnonzero(gold != NO_GOLD).tolist():
            answers[index] = cast(A_co, self.poll.answers.names[gold[index]])
        confidence = np.where(gold != NO_GOLD, 1.0, self.confidence)
        return replace(self, answers=answers, confidence=confidence)
