"""Judge the consensus by the verdicts on a random sample, and correct the confidence of the rest.

A consensus that has seen a verdict agrees with it. So the votes are decided a second time, without
the sample's verdicts, and it is that *blind* consensus which is judged and corrected. The
verdicts narrow the same belief that gold does (``engine/uncertainty.py``), and so the range too.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ls_misc.collect.guideline import after_guideline_change
from ls_misc.collect.ledger import Ledger
from ls_misc.collect.polls import Polls
from ls_misc.decide.accuracy import Audit, Measure, Measured, uncertainty_of
from ls_misc.decide.audit_regions import corrected_drawings
from ls_misc.decide.decision import Decision
from ls_misc.engine.audit import accuracy, sampling_hashes, usable
from ls_misc.engine.data import NO_GOLD, FloatArray, IntArray
from ls_misc.engine.project_wide import project_wide, project_wide_call, section
from ls_misc.engine.uncertainty import Uncertainty
from ls_misc.polls.columns import positions
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.questions.base import Question
from ls_misc.questions.regions.answers import as_region_outcome
from ls_misc.records.tasks import Task, TaskId
from ls_misc.wording import listing, plural


@dataclass(frozen=True)
class Sample:
    """Some of a project's tasks, in the order of the draw."""

    project: int
    tasks: Sequence[int]

    @classmethod
    def draw(cls, project: int, among: Iterable[TaskId], size: int | None = None) -> Sample:
        """Draw in an order that the ids alone give, so a larger sample extends a smaller one."""
        ids = np.unique(np.fromiter(among, np.int64))
        return cls(project, ids[np.argsort(sampling_hashes(ids, project))[:size]].tolist())

    def passed_over(self, among: Iterable[TaskId]) -> int:
        """How many of these tasks it lacks, though a draw would come to them before its last."""
        ids, own = np.fromiter(among, np.int64), np.array(self.tasks)
        earlier = sampling_hashes(ids, self.project) < sampling_hashes(own, self.project).max()
        return len(np.setdiff1d(ids[earlier], own))


class _Judged(NamedTuple):
    """Items of the blind outcome that have a verdict, and the number of each one's task."""

    items: IntArray
    tasks: IntArray
    n_missing: int


class _Measurement(NamedTuple):
    """The audit's figures on a question, and what corrects its confidences.

    Attributes
    ----------
    belief
        About the hard share and the misled share, given the verdicts. Regions have none.
    items, hits
        The judged items that are shown, and how many right regions each has.
    """

    figures: Measured
    belief: FloatArray | None
    items: IntArray
    hits: FloatArray


def correct_by_audit(
    decision: Decision,
    sample: Sample,
    withheld: Set[TaskId],
    decide_again: Callable[[Polls], Decision],
) -> Decision:
    """Add the audit's figures to the decision, and correct its confidences by them.

    A sample is drawn from the tasks with a prediction, which the ``withheld`` ones lack.
    """
    polls, scores = decision.polls, decision.scores()
    drawn = [task for task in sample.tasks if task in scores]
    if lacking := sample.passed_over(scores.keys() - withheld):
        polls.ledger.warn(
            f"The audit's sample lacks {plural(lacking, 'task')} that a draw would now include, "
            "because the project has grown or the tab was edited. It speaks only for the tasks "
            f"that it was drawn from. Run `ls-misc review --project {sample.project} --audit "
            f"{len(sample.tasks) + lacking}`.",
            names_people=False,
        )
    asked = {q.name: polls.by_question[q.name] for q, _ in decision if not q.drawn_by}
    reviewed = {task for poll in asked.values() for task in _with_ground_truth(polls, poll)}
    reviewed &= set(drawn)
    outcomes, measured = dict(decision.outcomes), []
    has_verdicts = project_wide("verdicts", bool(reviewed))
    with section("without verdicts"):
        blind = decide_again(_without_verdicts(polls, asked, reviewed)) if has_verdicts else ()
    for question, before in blind:
        after = outcomes[question.name]
        rows = positions(after.poll.items.names, before.poll.items.names)
        with section("audit", question.name):
            sampled = project_wide_call(
                "judged", _judged_items, before, after, rows, drawn, reviewed
            )
            if sampled:
                found = project_wide_call(
                    "measured", _measure, question, before, after, rows, sampled
                )
                outcomes[question.name] = _corrected(before, after, rows, found)
                measured.append(found.figures)
    audit = Audit(
        tasks=len(drawn),
        reviewed=len(reviewed),
        measured=measured,
        waiting=[name for name in asked if all(one.question != name for one in measured)],
        not_audited=[name for name in outcomes if name not in asked],
    )
    return replace(decision, outcomes=outcomes, audit=audit)


def displaced(tasks: Iterable[Task], polls: Polls, sample: Sample) -> list[str]:
    """A warning, if verdicts on the sample stand where an annotator's vote stood."""
    drawn, found = set(sample.tasks), set[TaskId]()
    for task in (task for task in tasks if task.id in drawn):
        reviewers = {r.annotation: r.reviewer for r in polls.reviews.get(task.id, ()) if r.decides}
        if any(reviewers.get(one.id, one.annotator) != one.annotator for one in task.annotations):
            found.add(task.id)
    for poll in polls.by_question.values():
        votes = np.bincount(poll.annotators.codes, ~polls.verdicts_in(poll, polls.reviews.keys()))
        by_voter = poll.items.codes[poll.is_ground_truth & (votes[poll.annotators.codes] > 0)]
        found |= drawn.intersection(poll.tasks[item] for item in by_voter.tolist())
    warning = (
        f"On {plural(len(found), 'task')} of the audit, the verdict is an annotator's annotation: "
        f"{listing(sorted(found))}. The consensus is judged without that vote, which may skew the "
        "figure. Have a reviewer who does no labelling submit verdicts as new annotations."
    )
    return [warning] if found else []


def _with_ground_truth(polls: Polls, poll: Poll) -> list[TaskId]:
    """The tasks with a verdict. One from before a change of guideline does not count."""
    is_verdict = poll.is_ground_truth & ~(poll.saved_at < (polls.guideline_changed_at or 0))
    return [poll.tasks[item] for item in poll.items.codes[is_verdict].tolist()]


def _without_verdicts(polls: Polls, asked: Mapping[str, Poll], tasks: Set[TaskId]) -> Polls:
    left = {}
    for name, poll in asked.items():
        if earlier := polls.superseded.get(name):  # Some were superseded by a verdict alone.
            poll = earlier.followed_by(poll)
        unseen = polls.verdicts_in(poll, tasks) & poll.on_tasks(tasks)[poll.items.codes]
        if not unseen.all():
            left[name] = poll.take(np.flatnonzero(~unseen))
    blind = replace(polls, by_question=left, ledger=Ledger())
    return replace(after_guideline_change(blind, polls.guideline_changed_at), ledger=polls.ledger)


def _judged_items(
    before: Outcome, after: Outcome, rows: IntArray, drawn: Sequence[int], reviewed: Set[TaskId]
) -> _Judged | None:
    """The items to judge, or ``None`` while the verdicts are no fair sample.

    ``rows`` has the position in ``after`` of each item of the blind outcome, ``before``.
    """
    by_task = defaultdict(list)
    for item in np.flatnonzero(before.poll.on_tasks(set(drawn)) & before.visible).tolist():
        by_task[before.poll.tasks[item]].append(item)
    # A verdict that hides a question has ruled on it too.
    ruled = ((after.poll.gold != NO_GOLD) | ~after.visible)[rows]
    tasks = [task for task in drawn if task in by_task]
    judged = np.array([task in reviewed and ruled[by_task[task]].all() for task in tasks], bool)
    size = usable(judged)
    if not (groups := [by_task[task] for task in compress(tasks[:size], judged)]):
        return None
    numbers = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    return _Judged(np.concatenate(groups), numbers, size - len(groups))


def _answers(outcome: Outcome) -> NDArray[np.object_]:
    return np.fromiter(outcome.answers, object, len(outcome.answers))


def _measure(
    question: Question, before: Outcome, after: Outcome, rows: IntArray, sampled: _Judged
) -> _Measurement:
    """Measure the accuracy of the blind outcome, ``before``."""
    given, final = _answers(before), _answers(after)
    credit, shown = np.zeros(len(sampled.items)), after.visible[rows[sampled.items]]
    items = sampled.items[shown]
    similarity = question.compare(before, given[items].tolist(), final[rows[items]].tolist())
    credit[shown] = similarity.credit
    stated, weights = (
        before.confidence[sampled.items],
        1 / np.bincount(sampled.tasks)[sampled.tasks],
    )
    by_task = np.bincount(sampled.tasks, weights * credit).astype(float)
    is_drawn = question.is_drawn
    mean = float(np.average(stated, weights=weights))
    value, low, high, mean = (round(x, 4) for x in (*accuracy(by_task, sampled.n_missing), mean))
    measure: Measure = "f1" if is_drawn else "accuracy"
    figures = Measured(question.name, measure, value, low, high, mean, len(by_task))
    belief = None
    if not is_drawn:
        belief = uncertainty_of(before).take(sampled.items).given(1 - stated, credit, weights)
    return _Measurement(figures, belief, items, similarity.hits)


def _corrected(before: Outcome, after: Outcome, rows: IntArray, found: _Measurement) -> Outcome:
    """``after``, with its confidence corrected to match the accuracy of the blind outcome."""
    if (belief := found.belief) is None:
        blind, drawn = as_region_outcome(before), as_region_outcome(after)
        return corrected_drawings(blind, drawn, rows, found.items, found.hits)
    # The method has learned from the verdicts too, so its new confidence would be corrected twice.
    # It only limits that of an answer which they changed.
    uncertainty = uncertainty_of(before)
    given, final = _answers(before), _answers(after)
    confidence, slopes = after.confidence.copy(), np.zeros(len(final))
    most = np.where(given != final[rows], confidence[rows], 1.0)
    confidence[rows] = np.minimum(1 - uncertainty.revised(1 - before.confidence, belief), most)
    slopes[rows] = uncertainty.slopes
    after = replace(after, is_checked=True, uncertainty=Uncertainty(slopes, belief))
    return after.with_confidence(np.where(after.poll.gold == NO_GOLD, confidence, after.confidence))
