"""The votes from tasks or from rows, before they are counted, and how to join the two."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from ls_misc.collect.chosen_models import choose_models
from ls_misc.collect.ledger import Ledger
from ls_misc.collect.lost_votes import LostVote
from ls_misc.collect.polls import Polls
from ls_misc.collect.scope import without_notes
from ls_misc.engine.project_wide import project_wide, project_wide_call, require
from ls_misc.polls.poll import Poll
from ls_misc.questions.base import Question
from ls_misc.questions.form import Form
from ls_misc.records.review_notes import Review
from ls_misc.records.tasks import TaskId


@dataclass(frozen=True)
class Gathered:
    """The people's polls, their lost votes and the models' polls, each by question.

    Attributes
    ----------
    model_faults
        For every model's version, how many of its predictions hold an unusable answer.
    n_annotations
        Counts each task's annotations, which is seldom needed.
    """

    polls: Mapping[str, Poll | None]
    lost: Mapping[str, Sequence[LostVote]]
    models: Mapping[str, Poll]
    model_faults: Mapping[str, int]
    n_annotations: Callable[[], Mapping[TaskId, int]]

    def followed_by(self, later: Gathered, ledger: Ledger) -> Gathered:
        """The votes of both. Where both have one for an annotator and item, the later stands."""
        polls, models = dict(later.polls), {**self.models, **later.models}
        for name, poll in self.polls.items():
            if poll and (other := polls.get(name)):
                polls[name] = both = _joined(poll, other)
                n_replaced = len(poll) + len(other) - len(both)
                ledger.leave_out("replaced by the annotator's later annotation", n_replaced)
            elif poll:
                polls[name] = poll
        for name in self.models.keys() & later.models.keys():
            models[name] = _joined(self.models[name], later.models[name])
        faults = Counter(self.model_faults)
        faults.update(later.model_faults)
        return Gathered(
            polls,
            {name: [*self.lost.get(name, ()), *lost] for name, lost in later.lost.items()},
            models,
            dict(faults),
            lambda: Counter(self.n_annotations()) + Counter(later.n_annotations()),
        )

    def count(
        self,
        questions: Sequence[Question],
        with_models: Sequence[str],
        ledger: Ledger,
        forms: Mapping[TaskId, Form] | None = None,
        reviews: Mapping[TaskId, Sequence[Review]] | None = None,
    ) -> Polls:
        """The polls of the questions that are in use, with their votes entered in the ledger."""
        questions = project_wide_call(
            "questions", without_notes, questions, self.polls, ledger, self.n_annotations
        )
        found = {question.name: self.polls[question.name] for question in questions}
        models = {name: poll for name, poll in self.models.items() if name in found}
        for question in questions:
            ledger.note_lost_votes(question, found[question.name], self.lost[question.name])
        # Drop the poll of a drawing tool that nobody has used, if another question has votes.
        unused = {q.name for q in questions if _is_unused(q, found[q.name])}
        has_other = any(found[name] for name in found.keys() - unused)
        dropped = project_wide("unused tools", unused if has_other else set())
        require(dropped <= unused, "a drawing tool has its first region")
        found = {name: poll for name, poll in found.items() if name not in dropped}
        polls = Polls.counted(questions, found, ledger, forms, reviews)
        polls = replace(polls, models=models, model_faults=self.model_faults)
        return choose_models(polls, with_models)


def _joined(earlier: Poll, later: Poll) -> Poll:
    """Both polls as one. An item that has ground truth in the later poll keeps only that."""
    settled = (later.items.names[code] for code in later.items.codes[later.is_ground_truth])
    is_ground_truth = earlier.is_ground_truth & ~earlier.items.holds(settled)
    return replace(earlier, is_ground_truth=is_ground_truth, offered=later.offered).followed_by(
        later
    )


def _is_unused(question: Question, poll: Poll | None) -> bool:
    return question.needs_regions and not (poll and any(poll.answers.names))
