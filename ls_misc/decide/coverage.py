"""Which questions a task's prediction leaves unanswered, and what that does to its score."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from ls_misc.collect.polls import Polls
from ls_misc.engine.data import NO_GOLD
from ls_misc.polls.outcome import Outcome
from ls_misc.records.tasks import TaskId


def unanswered_questions(polls: Polls, outcomes: Mapping[str, Outcome]) -> dict[TaskId, set[str]]:
    """Return, by task, the questions that it shows and that have too few votes for an answer."""
    unanswered: dict[TaskId, set[str]] = defaultdict(set)
    for name, outcome in _not_on_regions(polls, outcomes).items():
        tasks = outcome.poll.tasks
        for at in np.flatnonzero(outcome.visible & ~polls.votes_needed.are_met(outcome)).tolist():
            unanswered[tasks[at]].add(name)
        # A reviewer's annotation is no vote on the questions that the reviewer passed over.
        if polls.reviews and name in polls.always_shown:
            for task in polls.reviews.keys() - tasks:
                unanswered[task].add(name)
    return unanswered


def score_limits(polls: Polls, outcomes: Mapping[str, Outcome]) -> dict[TaskId, float]:
    """Return the highest score of each reviewed task whose other questions still lack votes.

    The limit is the share of the votes it needs that the task has. A task that has them all has
    no limit, since a question that its annotators left empty is then optional.
    """
    reviewed = {task for task, found in polls.reviews.items() if any(r.decides for r in found)}
    if not reviewed or len(outcomes) < 2:
        return {}
    n_votes = dict.fromkeys(reviewed & unanswered_questions(polls, outcomes).keys(), 0)
    if not n_votes:
        return {}
    for outcome in _not_on_regions(polls, outcomes).values():
        poll = outcome.poll
        counts = poll.people_per_item - (poll.gold != NO_GOLD)
        for task, count in zip(poll.tasks, counts.tolist(), strict=True):
            if task in n_votes:
                n_votes[task] = max(n_votes[task], count)
    shares = {task: count / polls.votes_needed.on(task) for task, count in n_votes.items()}
    return {task: share for task, share in shares.items() if share < 1}


def _not_on_regions(polls: Polls, outcomes: Mapping[str, Outcome]) -> dict[str, Outcome]:
    names = (q.name for q in polls.questions if not q.drawn_by)
    return {name: outcomes[name] for name in names if name in outcomes}
