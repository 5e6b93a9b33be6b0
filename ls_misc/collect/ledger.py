"""A ledger of what was read and what was left out, so that nothing is dropped silently."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from ls_misc.collect.lost_votes import Loss, LostVote, counted_shares
from ls_misc.collect.notices import Kind, Notice
from ls_misc.polls.poll import Poll
from ls_misc.questions.base import Question
from ls_misc.records.tasks import TaskId
from ls_misc.wording import listing


@dataclass
class Ledger:
    """What was read, what was left out and why, and what the admin should know.

    ``lost`` has each question's votes for labels that it does not offer.
    ``shares`` has, for each question and each task that lost votes on it, the share that counted.
    ``gold_answers`` has how many gold answers each question was given.
    """

    tasks: int = 0
    unlabelled_tasks: int = 0
    annotations: int = 0
    votes: int = 0
    annotators: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    not_aggregated: dict[str, str] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    lost: dict[str, Sequence[LostVote]] = field(default_factory=dict)
    losses: list[Loss] = field(default_factory=list)
    shares: dict[str, dict[TaskId, float]] = field(default_factory=dict)
    gold_answers: dict[str, int] = field(default_factory=dict)
    _loss_notices: dict[str, Notice] = field(default_factory=dict)

    @property
    def warnings(self) -> Sequence[str]:
        """The notices' texts. Add one with :meth:`warn`."""
        return [notice.text for notice in self.notices]

    def warn(self, *texts: str, names_people: bool = True) -> None:
        """Add a warning for each text. See :class:`Notice` for ``names_people``."""
        self.notices += [Notice(text, names_people=names_people) for text in texts]

    def withdraw(self, kind: Kind) -> None:
        """Remove the warnings of a kind that no longer holds."""
        self.notices = [notice for notice in self.notices if notice.kind != kind]

    def leave_out(self, reason: str, count: int) -> None:
        if count:
            self.left_out[reason] += count

    def note_lost_votes(
        self, question: Question, poll: Poll | None, lost: Sequence[LostVote]
    ) -> None:
        """Note the votes for labels that a question does not offer, in place of any noted before.

        Their warnings come first.
        """
        name = question.name
        if name in self.lost:
            del self.lost[name], self.shares[name]
            self.notices.remove(self._loss_notices.pop(name))
            self.losses = [loss for loss in self.losses if loss.question != name]
        if lost:
            self.lost[name] = lost
            shares = self.shares[name] = counted_shares(poll, lost)
            loss = Loss.of(question, poll, lost, len(shares))
            kind: Kind = "lost-votes" if shares else "warning"
            self._loss_notices[name] = Notice(str(loss), kind=kind)
            self.notices.insert(len(self.losses), self._loss_notices[name])
            if shares:
                self.losses.append(loss)

    def describe_left_out(self) -> str:
        """A sentence for an error message, or nothing if all was counted."""
        reasons = listing(f"{why} ({n:,})" for why, n in self.left_out.items())
        return f"Left out: {reasons}." if reasons else ""
