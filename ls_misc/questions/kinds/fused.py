"""What texts, rankings and dates share: answers that are near or far, and are fused."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ls_misc.engine.data import FloatArray
from ls_misc.engine.fusion.method import Space, merge
from ls_misc.engine.fusion.tally import TOLERANCE
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.questions.base import V, ValueQuestion
from ls_misc.questions.similarity import (
    Similarity,
)


@dataclass(frozen=True, kw_only=True)
class FusedQuestion(ValueQuestion[V]):
    """A question whose answers are points in one of the engine's spaces."""

    has_classes = False

    @abstractmethod
    def point(self, answer: V) -> Any:
        """The answer as a point in the space."""

    @abstractmethod
    def space(self, poll: Poll, points: Sequence[Any]) -> Space[Any, Any]:
        """The space that suits these votes."""

    @abstractmethod
    def answer_at(self, point: Any, votes: Sequence[V]) -> V:
        """The answer that a point stands for, on an item with these votes."""

    def vote_weights(self, poll: Poll[V]) -> FloatArray | None:
        """The weight of each vote, if some votes may not have been meant."""
        return None

    def placed(self, poll: Poll[V]) -> tuple[Space[Any, Any], list[Any]]:
        """The space, and the point of each vote."""
        distinct = list(map(self.point, poll.answers.names))
        points = [distinct[code] for code in poll.answers.codes.tolist()]
        return self.space(poll, points), points

    def decide(self, poll: Poll[V], fitter: Fitter) -> Outcome[V]:
        space, points = self.placed(poll)
        who, items, strength = poll.annotators.codes, poll.items.codes, self.vote_weights(poll)
        fused = merge(
            space, who, items, points, is_ground_truth=poll.is_ground_truth, strength=strength
        )
        given, bounds = poll.votes(), pairwise([0, *poll.votes_per_item.cumsum().tolist()])
        votes = (given[start:end] for start, end in bounds)
        return Outcome(
            poll,
            [self.answer_at(found.answer, own) for found, own in zip(fused, votes, strict=True)],
            np.array([found.confidence for found in fused]),
            np.array([found.tied for found in fused]),
        )

    def compare(self, outcome: Outcome, given: Sequence[V], true: Sequence[V]) -> Similarity:
        """Score each pair by its nearness, and give credit within the tolerance."""
        space = self.space(outcome.poll, ())
        points = map(self.point, given), map(self.point, true)
        distance = np.fromiter(map(space.distance, *points), float)
        credit = (distance <= 1 / TOLERANCE).astype(float)
        return Similarity(credit, 1 - distance, np.ones(len(distance)), distance)
