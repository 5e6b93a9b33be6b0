"""Choose the votes that each of a question's figures is measured on.

Without a habit, those are the votes that decided. With one, the votes that were set aside were
chosen by their answers, so the votes that decided are no fair sample. The team is then measured on
the votes that no habit touched, and disputes show every vote.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ls_misc.engine.aggregators.majority_vote import MajorityVote
from ls_misc.engine.data import BoolArray
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.habits import Habits
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.quality.base import Quality
from ls_misc.quality.figures import Agreement, Annotator, ConfusedPair, Dispute, Listing
from ls_misc.quality.kinds import quality_of
from ls_misc.quality.names import Names
from ls_misc.questions.base import Question
from ls_misc.records.tasks import AnnotatorId
from ls_misc.report.habits import annotators_with_habits

_SET_ASIDE = "Votes that were stamped, copied or rushed were set aside."


@dataclass(frozen=True, eq=False)
class Measures:
    """The figures on one question's outcome. Each set of votes is measured once, when needed."""

    question: Question
    outcome: Outcome
    names: Names

    @property
    def _habits(self) -> Habits | None:
        """The outcome's habits, if any was found."""
        habits = self.outcome.habits
        return habits if habits and habits.set_aside else None

    def _majority(self, poll: Poll) -> Outcome:
        return self.question.decide(poll, Fitter(MajorityVote()))

    def _by_majority(self, poll: Poll) -> Quality:
        return quality_of(self.question, self._majority(poll), self.names)

    @cached_property
    def counted(self) -> Quality:
        """The figures on the votes that decided."""
        return quality_of(self.question, self.outcome, self.names)

    @cached_property
    def _cast(self) -> Quality:
        """The figures on every vote, against the plain majority."""
        return self._by_majority(self.outcome.cast)

    @cached_property
    def _team(self) -> Quality | None:
        """The figures on the votes that no habit touched, or ``None`` if there are none."""
        if not (habits := self._habits):
            return self.counted
        if not habits.is_suspect.any():
            return self._cast
        if (habits.is_suspect | habits.cast.is_gold).all():
            return None
        return self._by_majority(habits.cast.take(np.flatnonzero(~habits.is_suspect)))

    @cached_property
    def shown(self) -> Quality:
        """The consensus beside every vote, as the lists of tasks show it."""
        # The regions of a consensus know only the marks that they were merged from.
        if self.outcome.cast is self.outcome.poll or self.question.is_drawn:
            return self.counted
        return replace(self._cast, outcome=replace(self.outcome, poll=self.outcome.cast))

    @property
    def n_not_measured(self) -> int:
        """How many votes the figures on the team leave out, as they may be due to a habit."""
        return int(self._habits.is_suspect.sum()) if self._habits else 0

    @cached_property
    def agreement(self) -> Agreement:
        """The agreement among the annotators, without gold and reviews."""
        if not (team := self._team):
            return Agreement(0, 0, None)
        is_left_out = team.poll.is_gold | _by_reviewers(team.poll)
        if not is_left_out.any():
            return team.agreement()
        if is_left_out.all():
            return Agreement(0, 0, None)
        annotators = self._by_majority(team.poll.take(np.flatnonzero(~is_left_out)))
        if _flagged(annotators) == _flagged(team):
            return annotators.agreement()
        return replace(annotators.agreement(), alpha_without_flagged=None)

    def confused(self) -> Listing[ConfusedPair] | None:
        if not self._team or (self._habits and not self.agreement.compared):
            return None
        return self._team.confused()

    def annotators(self, limit: int) -> tuple[list[Annotator], int]:
        """Everybody, and how many are listed in full: those with a habit, and ``limit`` more."""
        ranked = self._team.ranked(limit) if self._team else []
        if not self._habits:
            return ranked, min(limit, len(ranked))
        named = annotators_with_habits(self._habits, self.outcome, self._cast)
        ids = {one.id for one in named}
        everybody = named + [one for one in ranked if one.id not in ids]
        return everybody, min(len(named) + limit, len(everybody))

    def differing(self, limit: int) -> Listing[Dispute] | None:
        """The items whose answer is not the majority's: by the method, or by a discounted habit."""
        outcome = self.outcome
        listed = self.counted.differing(partial(self._majority, outcome.poll), limit)
        if listed is None or self.shown is self.counted:
            return listed
        majority = self._cast.outcome
        pairs = zip(outcome.answers, majority.answers, strict=True)
        differs = np.array([ours not in (None, theirs) for ours, theirs in pairs])
        items = np.flatnonzero(differs & ~majority.tied & (outcome.poll.set_aside_per_item > 0))
        overruled = self.shown.overruling(majority, items, limit)
        known = {(row.task, row.item) for row in listed.rows}
        new = [
            replace(row, reason=_SET_ASIDE)
            for row in overruled.rows
            if (row.task, row.item) not in known
        ]
        n_repeated = len(overruled.rows) - len(new)
        rows = sorted([*listed.rows, *new], key=lambda row: row.confidence or 0)
        return Listing(listed.total + overruled.total - n_repeated, rows[:limit])


def _by_reviewers(poll: Poll) -> BoolArray:
    """Which votes are by somebody who gave only ground truth, and not on every item.

    Reviews go to the doubtful items, so they would make any team seem to disagree.
    """
    who = poll.annotators.codes
    n_votes, n_settled = np.bincount(who), np.bincount(who, poll.is_ground_truth)
    is_reviewer: BoolArray = (n_settled == n_votes) & (n_votes < len(poll.items.names))
    return is_reviewer[who]


def _flagged(quality: Quality) -> set[AnnotatorId]:
    return {annotator.id for annotator in quality.annotators if annotator.flags}
