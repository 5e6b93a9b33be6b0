"""Choose the answers that go into a data set, and count those that are left out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np

from ls_misc.decide.decision import SCORE_DECIMALS, Decision
from ls_misc.engine.data import NO_GOLD, BoolArray
from ls_misc.polls.outcome import Outcome, ResultRow
from ls_misc.questions.base import Question
from ls_misc.questions.regions.answers import drawings_in
from ls_misc.records.tasks import AnnotatorId, Proposal, TaskId

_LOW_SCORE = "on the regions of a task whose score is below --min-confidence"

_Test = Callable[[Question, Outcome], BoolArray]


@dataclass(frozen=True)
class ThinnedClass:
    """A confidence limit has ``left_out`` some of the ``total`` answers with this label."""

    question: str
    label: str
    left_out: int
    total: int


@dataclass(frozen=True)
class Selection:
    """Which items of a decision are ``kept``, by question.

    Attributes
    ----------
    left_out
        How many answers are not kept, by reason.
        Each region is an answer, and so is "nothing here".
    unsure, doubtful
        The tasks that lost anything to the confidence limit, and those that lost their regions.
    thinned
        The classes that the limit has thinned, by the share that they lost.
    lone_before, lone_after
        By annotator, the tasks that rest on their vote alone, and those that the limit left whole.
    """

    decision: Decision
    kept: Mapping[str, BoolArray]
    left_out: Counter[str] = field(default_factory=Counter)
    unsure: Set[TaskId] = frozenset()
    doubtful: Set[TaskId] = frozenset()
    thinned: Sequence[ThinnedClass] = ()
    lone_before: Counter[AnnotatorId] = field(default_factory=Counter)
    lone_after: Counter[AnnotatorId] = field(default_factory=Counter)

    @classmethod
    def whole(
        cls, decision: Decision, takes: Callable[[Question], bool] = lambda _: True
    ) -> Selection:
        """Select every item of the questions that an output ``takes``."""
        asked = [(question, outcome) for question, outcome in decision if takes(question)]
        return cls(decision, {q.name: np.ones(len(outcome.answers), bool) for q, outcome in asked})

    def __iter__(self) -> Iterator[tuple[Question, Outcome, BoolArray]]:
        return ((q, o, self.kept[q.name]) for q, o in self.decision if q.name in self.kept)

    @cached_property
    def written(self) -> list[tuple[Question, Outcome, BoolArray]]:
        """The kept items, and the explanations of the tasks that keep any."""
        kept = dict(self.kept)
        for question, outcome in self.decision.written:
            if question.name in self.decision.explanations:
                tasks = self.tasks - self.doubtful if question.drawn_by else self.tasks
                kept[question.name] = self.decision.backed(outcome, tasks)
        return [(q, o, kept[q.name]) for q, o in self.decision.written if q.name in kept]

    @cached_property
    def tasks(self) -> set[TaskId]:
        return set().union(*(compress(o.poll.tasks, kept.tolist()) for _, o, kept in self))

    @property
    def outdated_tasks(self) -> set[TaskId]:
        """The tasks that keep an answer from before a change of guideline."""
        found: set[TaskId] = set()
        for _, outcome, kept in self:
            if outcome.outdated:
                found.update(compress(outcome.poll.tasks, kept & outcome.outdated.items))
        return found

    @property
    def n_answers(self) -> int:
        return sum(question.n_rows(outcome, kept) for question, outcome, kept in self)

    @property
    def n_regions(self) -> int:
        drawn = [compress(drawings_in(o), k) for q, o, k in self if q.is_drawn]
        return sum(len(drawing) for drawings in drawn for drawing in drawings)

    def rows(self) -> Iterator[ResultRow]:
        for question, outcome, kept in self.written:
            yield from question.rows(outcome, kept)

    def proposals(self) -> dict[TaskId, Proposal]:
        """Return a prediction for each task that keeps an answer."""
        return self.decision.proposals(among=self.tasks)

    def limited(self, min_confidence: float, *, whole_tasks: bool = False) -> Selection:
        """Return the answers that are shown, and have the votes they need and ``min_confidence``.

        With ``whole_tasks``, a task that has an answer below ``min_confidence`` loses them all.
        """
        shown = self._without("hidden by another answer", lambda _, o: ~o.visible)
        backed = shown._without("below --min-votes", lambda _, o: ~self.decision.backed(o))
        if not min_confidence:
            return backed

        def is_unsure(question: Question, outcome: Outcome) -> BoolArray:
            if question.needs_regions:
                return np.zeros(len(outcome.answers), bool)
            below = [_is_below(value, min_confidence) for value in outcome.confidence.tolist()]
            return np.array(below, bool)

        doubtful = backed._doubtful(min_confidence)
        sure = backed._without("below --min-confidence", is_unsure)._without(
            _LOW_SCORE, lambda q, o: _is_on(doubtful, o) & q.needs_regions
        )
        lost = (compress(o.poll.tasks, kept & ~sure.kept[q.name]) for q, o, kept in backed)
        unsure: set[TaskId] = set().union(*lost)
        if whole_tasks:
            sure = sure.without_tasks("on a task with an answer below --min-confidence", unsure)
        return replace(
            sure,
            unsure=unsure,
            doubtful=doubtful,
            thinned=_thinned(backed, sure),
            lone_before=_lone_tasks(backed),
            lone_after=_lone_tasks(backed, without=unsure),
        )

    def without_tasks(self, reason: str, tasks: Set[TaskId]) -> Selection:
        return self._without(reason, lambda _, outcome: _is_on(tasks, outcome))

    def _without(self, reason: str, is_out: _Test) -> Selection:
        kept, left_out = {}, self.left_out.copy()
        for question, outcome, before in self:
            out = before & is_out(question, outcome)
            kept[question.name] = before & ~out
            left_out[reason] += question.n_rows(outcome, out)
        return replace(self, kept=kept, left_out=+left_out)

    def _doubtful(self, min_confidence: float) -> set[TaskId]:
        """Return the tasks whose regions are left out.

        Regions go together, by the task's score: without one doubtful region, the rest would claim
        that nothing is there.
        """
        drawn = {
            task
            for question, outcome, kept in self
            if question.is_drawn
            for task in compress(outcome.poll.tasks, kept)
        }
        scores = self.decision.scores() if drawn else {}
        return {task for task in drawn if _is_below(scores[task], min_confidence)}


def _is_below(confidence: float, limit: float) -> bool:
    # Compare what a file shows, so that a row that reads 0.9 passes 0.9.
    return round(confidence, SCORE_DECIMALS) < limit


def _is_on(tasks: Set[TaskId], outcome: Outcome) -> BoolArray:
    return np.fromiter(map(tasks.__contains__, outcome.poll.tasks), bool)


def _lone_tasks(selection: Selection, without: Set[TaskId] = frozenset()) -> Counter[AnnotatorId]:
    """Count, by annotator, the tasks on which a kept answer rests on that person's vote alone."""
    found: set[tuple[AnnotatorId, TaskId]] = set()
    for question, outcome, kept in selection:
        if question.drawn_by:
            continue
        poll = outcome.poll
        is_lone = kept & (poll.n_cast == 1) & (poll.gold == NO_GOLD)
        rows = np.flatnonzero(is_lone[poll.items.codes] & ~poll.is_model)
        people = (poll.annotators.names[code] for code in poll.annotators.codes[rows].tolist())
        tasks = (poll.tasks[item] for item in poll.items.codes[rows].tolist())
        found.update(zip(people, tasks, strict=True))
    return Counter(annotator for annotator, task in found if task not in without)


def _thinned(before: Selection, after: Selection) -> list[ThinnedClass]:
    thinned = []
    for question, outcome, kept in before:
        totals = _count_classes(question, outcome, kept)
        lost = totals - _count_classes(question, outcome, after.kept[question.name])
        thinned += [ThinnedClass(question.name, c, n, totals[c]) for c, n in lost.items()]
    return sorted(thinned, key=lambda t: (-t.left_out / t.total, -t.total, t.question, t.label))


def _count_classes(question: Question, outcome: Outcome, items: BoolArray) -> Counter[str]:
    if question.is_drawn:
        return Counter(row.label for row in question.rows(outcome, items) if row.label)
    answers = () if outcome.probabilities is None else compress(outcome.answers, items)
    return Counter(label for answer in answers for label in question.certainty(answer))
