"""What a report asks of every kind of question."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ls_misc.decide.same_content import similar_tasks
from ls_misc.engine.data import (
    NO_GOLD,
    TIE_TOLERANCE,
    BoolArray,
    FloatArray,
    IntArray,
    Scale,
    Votes,
)
from ls_misc.engine.fusion.comparison import Comparison, pairs_within
from ls_misc.engine.quality.accuracy import MIN_JUDGED
from ls_misc.engine.quality.intervals import Estimates, mean_by
from ls_misc.engine.quality.numeric import median_by
from ls_misc.polls.columns import Column
from ls_misc.polls.content import Content
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import GOLD, Answer, Poll
from ls_misc.quality.bias import with_biases
from ls_misc.quality.class_names import ClassNames
from ls_misc.quality.differences import Checked, Difference, is_settled
from ls_misc.quality.figures import (
    Agreement,
    Annotator,
    Confidence,
    ConfusedPair,
    Confusion,
    Dispute,
    Estimate,
    Listing,
    Measure,
    Suggestion,
    Tally,
    Unit,
    figure,
)
from ls_misc.quality.guessing import guessers
from ls_misc.quality.names import Names
from ls_misc.quality.scene import Scene
from ls_misc.questions.base import Question, compare_columns
from ls_misc.records.tasks import TaskId
from ls_misc.settings import DOUBTFUL

IN_HEAT_MAP = 16
LISTED = 100
_TASKS_PER_GROUP = 8


class Parts(NamedTuple):
    """How to name items that annotators found themselves: regions, or pairs of regions.

    ``describe`` puts a part into words, which may quote the task.
    """

    unit: Unit
    name: Callable[[Any], str]
    describe: Callable[[Any, Names], str]


@dataclass(frozen=True, eq=False)
class Quality(ABC):
    """The figures on an outcome. Every person, task and class in them is named by ``names``."""

    measure: ClassVar[Measure] = "accuracy"

    question: Question
    outcome: Outcome
    names: Names
    parts: Parts | None = None

    @abstractmethod
    def agreement(self) -> Agreement:
        """How far the annotators agree with each other."""

    @abstractmethod
    def _records(self) -> list[dict[str, Any]]:
        """For each annotator, ``judged`` and the fields of ``Annotator`` that vary by kind."""

    def _distance(self, left: IntArray, right: IntArray) -> FloatArray:
        """How far apart the votes in each pair of the poll's rows are, on one item or on two."""
        one, other = self.poll.answers.take(left), self.poll.answers.take(right)
        return compare_columns(self.question, self.outcome, one, other).distance

    def _comparison(self) -> Comparison:
        """The distances between the votes on each item."""
        pairs = pairs_within(self.poll.items.codes)
        return Comparison(self.poll.items.codes, *pairs, self._distance(*pairs))

    def _confusion(self, annotator: int) -> Confusion | None:
        """An annotator's confusion matrix, if the answers are classes."""
        return None

    def confused(self) -> Listing[ConfusedPair] | None:
        """The pairs of classes that are most often given for one another."""
        return None

    def differing(self, majority: Callable[[], Outcome], limit: int) -> Listing[Dispute] | None:
        """Items to which majority vote gives another answer. Breaking a tie does not count."""
        return None

    def scene(self, row: Dispute) -> Scene | None:
        """Everybody's marks on a disputed item, if the question is answered by drawing."""
        return None

    def check(self, votes: IntArray) -> Checked:
        """Hold one person's votes, which are rows of ``outcome.cast``, against settled answers."""
        outcome, poll, own = self.outcome, self.poll, self.outcome.cast.take(votes)
        items, n_items = outcome.cast.items.codes[votes], len(outcome.answers)
        is_other = np.isin(poll.items.codes, items) & ~poll.annotators.holds(own.annotators.names)
        shared, right = poll.items.codes[is_other], Column.of(outcome.answers)
        given = own.answers.followed_by(poll.answers.take(np.flatnonzero(is_other)))
        found = compare_columns(self.question, outcome, given, right.take(np.r_[items, shared]))
        n_others, has_truth = np.bincount(shared, minlength=n_items), poll.gold[items] != NO_GOLD
        settled, is_right = np.zeros((2, len(items)), bool)
        # A text or a ranking need only be near, unless the others agree on every word or place.
        for agrees in (found.credit == 1, found.hits >= found.trials):
            n_for = np.bincount(shared[agrees[len(items) :]], minlength=n_items)
            settles = has_truth | is_settled(n_for, n_others, outcome.confidence)[items]
            settled, is_right = settled | settles, np.where(settles, agrees[: len(items)], is_right)
        wrong = compress(zip(items.tolist(), own.votes(), strict=True), settled & ~is_right)
        differences = [
            difference
            for item, answer in wrong
            for difference in self.differences(item, answer, outcome.answers[item])
        ]
        return Checked(items[settled], is_right[settled], differences)

    def differences(self, item: int, given: Any, right: Any) -> Iterator[Difference]:
        """Each kind of mistake in an answer that is not right."""
        own, true = (self.classes.title(self.show(answer)) for answer in (given, right))
        kinds = self.question.mistakes(self.outcome, [given], [right], self.classes.title)
        return (Difference(item, kind, own, true) for kind in dict.fromkeys(kinds))

    def show(self, answer: Any) -> str:
        """Return an answer as the figures give it."""
        self.classes.add(self.question, [answer])
        return self.classes.label(self.question.show(answer))

    @cached_property
    def classes(self) -> ClassNames:
        return self.names.classes_of(self.question.name)

    @cached_property
    def people(self) -> list[str]:
        """The annotators' names, by their code."""
        return self.names.people_in(self.poll)

    def in_order(self, annotators: Iterable[int]) -> list[int]:
        """Return annotators' codes in the order in which to list them."""
        return self.names.in_order(annotators, self.people)

    def _in_heat_map(self, shared: IntArray) -> IntArray:
        """Return the codes of those who have the most work ``shared`` with others, in order."""
        sharing = np.array(self.in_order(np.flatnonzero(shared).tolist()), np.int64)
        return sharing[np.sort(np.argsort(-shared[sharing], kind="stable")[:IN_HEAT_MAP])]

    @property
    def scale(self) -> Scale:
        return self.question.scale

    @property
    def unit(self) -> Unit:
        """What the question's items are called."""
        if self.parts:
            return self.parts.unit
        return "task" if self.poll.items.names[0].part is None else "item"

    @property
    def poll(self) -> Poll:
        return self.outcome.poll

    @cached_property
    def answers(self) -> Votes:
        """The votes, with each distinct answer as a class."""
        poll = self.poll
        return Votes(poll.annotators.codes, poll.items.codes, poll.answers.codes, gold=poll.gold)

    @cached_property
    def is_disputed(self) -> BoolArray:
        """Which items got more than one answer."""
        tasks, labels = self.answers.tasks, self.answers.labels
        changes = (np.diff(tasks) == 0) & (np.diff(labels) != 0)
        return np.bincount(tasks[1:][changes], minlength=self.answers.n_tasks) > 0

    def _unanimity(self) -> tuple[int, int]:
        """How many items have several votes, and how many of those have one answer."""
        compared = int((self.poll.votes_per_item > 1).sum())
        return compared, compared - int(self.is_disputed.sum())

    @cached_property
    def annotators(self) -> list[Annotator]:
        """Every annotator's figures, in the poll's order."""
        poll, votes = self.poll, self.answers
        seconds = median_by(votes.annotators, poll.lead_time, votes.n_annotators).tolist()
        given = np.bincount(votes.annotators[poll.is_ground_truth], minlength=votes.n_annotators)
        records = self._records()
        if np.isfinite(poll.cast_at).any():
            found = guessers(poll, self.names, self._comparison(), self._distance)
            for code, flag in found.items():
                # Guesses would raise most other flags too, and this one says since when.
                records[code]["flags"] = [flag]
        annotators = [
            Annotator(
                id=self.names.person_id(poll.annotators.names[code]),
                name=self.people[code],
                votes=int(votes.per_annotator[code]),
                too_little_data=record["judged"] < MIN_JUDGED,
                median_seconds=figure(seconds[code]),
                ground_truth_given=int(given[code]),
                ground_truth_votes=int(self._on_ground_truth.n[code]),
                **record,
            )
            for code, record in enumerate(records)
        ]
        return with_biases(annotators, self.question, self.outcome, self.classes.title)

    @cached_property
    def _on_ground_truth(self) -> Estimates:
        """Each annotator's share of right votes on items with somebody else's ground truth."""
        votes = self.answers
        gold = votes.gold[votes.tasks]
        scored = (gold != NO_GOLD) & ~self.poll.is_ground_truth
        return mean_by(votes.annotators[scored], (votes.labels == gold)[scored], votes.n_annotators)

    def ranked(self, listed: int) -> list[Annotator]:
        """Every annotator, led by the ``listed`` ones who are flagged or busiest.

        Those come weakest first, and have their confusion matrices.
        """
        everybody = [
            (code, self.annotators[code]) for code in self.in_order(range(len(self.people)))
        ]
        people = (entry for entry in everybody if entry[1].id != GOLD)
        order = sorted(people, key=lambda e: (not e[1].flags, -e[1].votes))
        shown = [
            replace(one, confusion=self._confusion(code))
            if one.accuracy and not one.judged_by_content
            else one
            for code, one in order[:listed]
        ]
        shown.sort(key=lambda a: (not a.flags, s.value if (s := a.accuracy or a.f1) else np.inf))
        return shown + [annotator for _, annotator in order[listed:]]

    def confidence(self) -> Confidence:
        """The distribution of the confidence, over the answers with several votes."""
        values = self.outcome.confidence[self.outcome.visible & (self.poll.people_per_item > 1)]
        values = values + TIE_TOLERANCE  # So that four votes of five count as 80 %, not just under.
        return Confidence(
            np.bincount(np.minimum(values * 10, 9).astype(np.int64), minlength=10).tolist(),
            figure(float(np.median(values))) if len(values) else None,
            int((values < DOUBTFUL).sum()),
        )

    @cached_property
    def suggested(self) -> Mapping[int, Answer]:
        """The answer that the content speaks for, on each item that it disputes or corrected."""
        outcome, check = self.outcome, self.outcome.content_check
        if not check:
            return {}
        corrected = np.flatnonzero(check.corrected).tolist()
        found = {**{item: outcome.answers[item] for item in corrected}, **check.suggested}
        return {item: answer for item, answer in found.items() if outcome.visible[item]}

    def disputed(self, limit: int, content: Content | None = None) -> Listing[Dispute]:
        """The items that their votes or their content dispute, the least certain first.

        Those with ground truth are settled. Given the ``content``, similar tasks are found for
        each listed suggestion.
        """
        is_disputed = self.is_disputed.copy()
        is_disputed[list(self.suggested)] = True
        items = np.flatnonzero(is_disputed & self.outcome.visible & (self.poll.gold == NO_GOLD))
        listed = self._least_certain(items, limit)
        wanted = {item: self.suggested[item] for item in listed if item in self.suggested}
        similar = similar_tasks(self.outcome, content, wanted) if content and wanted else {}
        rows = [
            replace(self._dispute(item), suggestion=self._suggestion(item, similar.get(item, [])))
            for item in listed
        ]
        return Listing(len(items), rows)

    def _suggestion(self, item: int, similar: Iterable[TaskId]) -> Suggestion | None:
        check = self.outcome.content_check
        if not check or item not in self.suggested:
            return None
        return Suggestion(
            self.show(self.suggested[item]),
            figure(check.suggested_confidence[item]),
            list(map(self.names.task, similar)),
        )

    def same_content(self, limit: int) -> Listing[Listing[Dispute]]:
        """The groups of tasks that have the same content and different labels, largest first."""
        effect = self.outcome.content_effect
        if not (effect and effect.conflicts):
            return Listing(0, [])
        item_of = {task: item for item, task in enumerate(self.poll.tasks)}
        groups = []
        for tasks in effect.conflicts[:limit]:
            items = np.array([item_of[task] for task in tasks])
            listed = self._least_certain(items, _TASKS_PER_GROUP)
            groups.append(Listing(len(items), list(map(self._dispute, listed))))
        return Listing(len(effect.conflicts), groups)

    def overruling(self, majority: Outcome, items: IntArray, limit: int) -> Listing[Dispute]:
        """List these items, each with the other answer that ``majority`` gives it."""
        rows = [
            replace(self._dispute(item), majority=self.show(majority.answers[item]))
            for item in self._least_certain(items, limit)
        ]
        return Listing(len(items), rows)

    def _least_certain(self, items: IntArray, limit: int) -> list[int]:
        order = np.argsort(self.outcome.confidence[items].round(9), kind="stable")
        chosen: list[int] = items[order[:limit]].tolist()
        return chosen

    def _rows_of(self, item: int) -> range:
        """The poll's rows of the votes on an item."""
        return range(*np.searchsorted(self.poll.items.codes, [item, item + 1]))

    def _describe_vote(self, row: int) -> tuple[int, str]:
        """A key that orders a vote among equally common ones, and the vote as text."""
        code = int(self.poll.answers.codes[row])
        return 0 if self.names.is_anonymous else code, self.show(self.poll.answers.names[code])

    def _dispute(self, item: int) -> Dispute:
        """An item's consensus, and who gave which answer."""
        outcome, voters = self.outcome, defaultdict(list)
        for row in (row for row in self._rows_of(item) if not self.poll.is_gold[row]):
            voters[self._describe_vote(row)].append(int(self.poll.annotators.codes[row]))
        tallies = [
            Tally(text, Listing(len(codes), [self.people[code] for code in self.in_order(codes)]))
            for (_, text), codes in sorted(voters.items(), key=lambda e: (-len(e[1]), e[0]))
        ]
        name = self.parts.name if self.parts else str
        task, part = self.poll.items.names[item]
        about = None
        if self.parts and not self.names.is_anonymous:
            about = self.parts.describe(part, self.names)
        return Dispute(
            task=self.names.task(task),
            item=None if part is None else name(part),
            about=about,
            label=self.show(outcome.answers[item]),
            confidence=figure(outcome.confidence[item]),
            status=outcome.status[item],
            votes=Listing(len(tallies), tallies),
        )


def estimate_of(estimates: Estimates, code: int) -> Estimate | None:
    """One group's estimate as the report holds it, or ``None`` if it is undefined."""
    return Estimate.of(estimates.value[code], estimates.low[code], estimates.high[code])
