"""The polls of a run: one for each question, with all else that deciding them needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from ls_misc.collect.ledger import Ledger
from ls_misc.collect.notices import Notice
from ls_misc.collect.votes_needed import VotesNeeded
from ls_misc.engine.data import BoolArray
from ls_misc.polls.content import Content
from ls_misc.polls.poll import GOLD, Poll
from ls_misc.questions.base import Question
from ls_misc.questions.form import Form, with_parents
from ls_misc.records.review_notes import Review
from ls_misc.records.tasks import AnnotatorId, TaskId
from ls_misc.wording import listing

_NO_OVERLAP = Notice(
    "No task has two votes, so there is nothing to compare. A task needs the same id for every "
    "annotator: in a table, name that column with --task-column. If each has a copy of the task, "
    "name the data field that they share with --match-on.",
    kind="no-overlap",
    names_people=False,
)


@dataclass(frozen=True)
class Polls:
    """Questions and their polls. A question that nobody has answered has no poll.

    ``forms`` has the questions as each task asks them, where conditions depend on that.
    ``duplicates`` has the tasks whose votes were counted on another, by that task.
    ``gold_tasks`` are those with a gold answer, even to a question that has no poll.
    ``models`` has the polls of other models' answers, whose annotators are their versions, and
    ``model_faults`` every version, with how many of its predictions hold an unusable answer.
    ``with_models`` are the versions whose answers count as evidence.
    ``content`` has what the tasks hold, for each question that may use it as evidence.
    ``too_large`` has the tasks that are past a limit, each with what it has too much of.
    ``may_be_empty`` are the config's questions, chosen or not, that "nothing" is an answer to.
    ``always_shown`` are the chosen questions that no condition or Repeater takes off a task.
    ``votes_needed`` says which answers get a prediction, a row in a data set and a score.
    ``superseded`` has the votes from before ``guideline_changed_at`` on tasks with later ones.
    ``edited`` has the annotator and task of each ordinary vote that somebody else saved last.
    """

    questions: Sequence[Question]
    by_question: Mapping[str, Poll]
    ledger: Ledger
    forms: Mapping[TaskId, Form] = field(default_factory=dict)
    reviews: Mapping[TaskId, Sequence[Review]] = field(default_factory=dict)
    duplicates: Mapping[TaskId, Sequence[TaskId]] = field(default_factory=dict)
    models: Mapping[str, Poll] = field(default_factory=dict)
    model_faults: Mapping[str, int] = field(default_factory=dict)
    gold_tasks: Set[TaskId] = frozenset()
    with_models: Sequence[str] = ()
    content: Mapping[str, Content] = field(default_factory=dict)
    too_large: Mapping[TaskId, str] = field(default_factory=dict)
    may_be_empty: Set[str] = frozenset()
    always_shown: Set[str] = frozenset()
    votes_needed: VotesNeeded = field(default_factory=lambda: VotesNeeded(min_votes=1))
    guideline_changed_at: float | None = None
    superseded: Mapping[str, Poll] = field(default_factory=dict)
    edited: Sequence[tuple[AnnotatorId, TaskId]] = ()

    def content_by_guideline(self, name: str) -> list[Content]:
        """A question's content in two parts to learn from, the current and the outdated."""
        content, poll = self.content.get(name), self.by_question.get(name)
        if not (content and poll) or self.guideline_changed_at is None:
            return [content] if content else []
        earlier = poll.items.codes[poll.saved_at < self.guideline_changed_at]
        outdated = {poll.tasks[item] for item in earlier.tolist()}
        return [content.on(content.keys.keys() - outdated), content.on(outdated)]

    def with_duplicates(self, duplicates: Mapping[TaskId, Sequence[TaskId]]) -> Polls:
        """Record the duplicates, and stop counting them as tasks without annotations."""
        n_duplicates = sum(map(len, duplicates.values()))
        self.ledger.tasks -= n_duplicates
        self.ledger.unlabelled_tasks -= n_duplicates
        return replace(self, duplicates=duplicates)

    def verdicts_in(self, poll: Poll, tasks: Set[TaskId]) -> BoolArray:
        """Which votes are ground truth, or are reviews of ``tasks`` that later ones replaced."""
        found = poll.is_ground_truth.copy()
        if not tasks:
            return found
        for row in np.flatnonzero(poll.on_tasks(tasks)[poll.items.codes]).tolist():
            reviews = self.reviews.get(poll.tasks[poll.items.codes[row]], ())
            voter = poll.annotators.names[poll.annotators.codes[row]]
            found[row] |= any(review.decides and review.reviewer == voter for review in reviews)
        return found

    def split_by_overlap(self) -> tuple[set[TaskId], set[TaskId]]:
        """Return the tasks on which no question has two votes, and the other tasks with votes.

        Verdicts do not count, so that a review of one question takes no other answer away.
        """
        with_one, with_more = set[TaskId](), set[TaskId]()
        for poll in self.by_question.values():
            is_vote = ~self.verdicts_in(poll, self.reviews.keys())
            has_more = np.bincount(poll.items.codes, is_vote) > 1
            with_one.update(compress(poll.tasks, (~has_more).tolist()))
            with_more.update(compress(poll.tasks, has_more.tolist()))
        return with_one - with_more, with_more

    def shares(self, name: str | None = None) -> dict[TaskId, float]:
        """The least share of votes counted on a question and those it depends on, or on all."""
        questions = {question.name: question for question in self.questions}
        least: dict[TaskId, float] = {}
        for one in questions if name is None else with_parents([name], questions):
            for task, share in self.ledger.shares.get(one, {}).items():
                least[task] = min(share, least.get(task, 1.0))
        return least

    @classmethod
    def counted(
        cls,
        questions: Sequence[Question],
        found: Mapping[str, Poll | None],
        ledger: Ledger,
        forms: Mapping[TaskId, Form] | None = None,
        reviews: Mapping[TaskId, Sequence[Review]] | None = None,
    ) -> Polls:
        """Build the polls, count votes and annotators, and warn if nothing can be compared."""
        polls = {name: poll for name, poll in found.items() if poll}
        voters = {name for poll in polls.values() for name in poll.annotators.names} - {GOLD}
        # An answer about a region is counted with the vote that draws the region.
        own = (q.name for q in questions if q.name in polls and not q.drawn_by)
        ledger.votes = sum(int(polls[name].people_per_item.sum()) for name in own)
        ledger.annotators = len(voters)
        if len(voters) == 1:
            text = (
                f"Every vote is by one annotator, {listing(voters)}, so there is nothing to "
                "compare. If several people share a login, or annotations were imported without "
                "completed_by, give each person a user of their own."
            )
            ledger.notices.append(Notice(text, kind="no-overlap"))
        elif polls and all(len(poll) == len(poll.items.names) for poll in polls.values()):
            ledger.notices.append(_NO_OVERLAP)
        return cls(questions, polls, ledger, forms or {}, reviews or {})
