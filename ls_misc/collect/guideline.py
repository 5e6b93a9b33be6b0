"""Apply ``--guideline-changed``: on a task with later votes, the earlier ones are superseded."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Set
from dataclasses import replace

import numpy as np

from ls_misc.collect.polls import Polls
from ls_misc.collect.votes_needed import VotesNeeded
from ls_misc.engine.data import BoolArray
from ls_misc.engine.project_wide import project_wide
from ls_misc.errors import InputError
from ls_misc.polls.poll import Poll
from ls_misc.records.tasks import AnnotatorId, TaskId
from ls_misc.wording import listing


def after_guideline_change(polls: Polls, changed_at: float | None) -> Polls:
    """Move the superseded votes out of the polls. Raises ``InputError`` if a vote has no time.

    A later annotation supersedes all earlier ones of its task, even reviews. A later review, or a
    gold answer, does so only on the questions that it answers.
    """
    if changed_at is None:
        return polls
    redone: set[TaskId] = set()
    for poll in polls.by_question.values():
        _check_times(poll)
        redone |= _tasks_of(poll, (poll.saved_at >= changed_at) & ~poll.is_ground_truth)
    _warn_of_a_date_outside_the_votes(polls, changed_at)

    ledger, counted, superseded = polls.ledger, dict(polls.by_question), {}
    for question in polls.questions:
        name, tasks = question.name, redone
        if name in counted:
            poll = counted.pop(name)
            is_earlier = poll.saved_at < changed_at
            tasks = redone | _tasks_of(poll, ~is_earlier)
            is_superseded = is_earlier & poll.on_tasks(tasks)[poll.items.codes]
            if not is_superseded.all():
                counted[name] = poll.take(np.flatnonzero(~is_superseded))
            if is_superseded.any() and not question.drawn_by:
                superseded[name] = poll.take(np.flatnonzero(is_superseded))
                ledger.leave_out("superseded since the guideline changed", len(superseded[name]))
                ledger.votes -= len(superseded[name])
        # A vote that would be superseded anyway is no loss.
        lost = ledger.lost.get(name, ())
        lost = [vote for vote in lost if vote.saved_at >= changed_at or vote.task not in tasks]
        ledger.note_lost_votes(question, counted.get(name), lost)
    return replace(
        polls, by_question=counted, guideline_changed_at=changed_at, superseded=superseded
    )


def _warn_of_a_date_outside_the_votes(polls: Polls, changed_at: float) -> None:
    """Warn of a date that is most likely wrong, as it is yet to come or no vote is older."""
    first_saved = [np.fmin(poll.cast_at, poll.saved_at) for poll in polls.by_question.values()]
    has_earlier = any((times < changed_at).any() for times in first_saved)
    if changed_at > time.time():
        polls.ledger.warn(
            "The date of --guideline-changed is in the future, so every vote and review until then "
            "is outdated. A date without a time zone is in UTC.",
            names_people=False,
        )
    elif first_saved and not project_wide("earlier votes", has_earlier):
        polls.ledger.warn(
            "No vote is from before the date of --guideline-changed, so it changes nothing. An "
            "imported annotation has the date of its import.",
            names_people=False,
        )


def votes_needed(
    polls: Polls, min_votes: int | None, finished_with_one: Set[TaskId] = frozenset()
) -> VotesNeeded:
    """The votes that each task needs. Superseded ones count, so no redo costs a prediction."""
    usual = VotesNeeded(min_votes).usual
    people: dict[TaskId, set[AnnotatorId]] = defaultdict(set)
    settled: set[TaskId] = set()
    for name, earlier in polls.superseded.items():
        settled |= _tasks_of(earlier, earlier.is_ground_truth)
        for poll in filter(None, [earlier, polls.by_question.get(name)]):
            for item, who in np.c_[poll.items.codes, poll.annotators.codes].tolist():
                people[poll.tasks[item]].add(poll.annotators.names[who])
    redone = {task for poll in polls.superseded.values() for task in poll.tasks}
    had_enough = settled | {task for task in redone if len(people[task]) >= usual}
    return VotesNeeded(min_votes, had_enough.union(finished_with_one))


def _tasks_of(poll: Poll, votes: BoolArray) -> set[TaskId]:
    return {poll.tasks[item] for item in poll.items.codes[votes].tolist()}


def _check_times(poll: Poll) -> None:
    if undated := _tasks_of(poll, np.isnan(poll.saved_at) & ~poll.is_gold):
        raise InputError(
            "--guideline-changed needs to know when each vote was saved, and there are votes "
            f"without a date on these tasks: {listing(sorted(undated, key=str), 3)}.",
            hint="Use a Label Studio export, or a table with a row for each vote and a column "
            "updated_at, with times such as 2026-03-01 or 2026-03-01T14:00+01:00.",
            option="--guideline-changed",
        )
