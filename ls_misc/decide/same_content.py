"""Find the tasks whose content is the same, or alike."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from ls_misc.engine.content.features import Features
from ls_misc.engine.sources import NO_ANSWER
from ls_misc.polls.content import NO_CONTENT, Content
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Answer
from ls_misc.records.tasks import TaskId


def conflicting_tasks(outcome: Outcome, content: Content) -> list[list[TaskId]]:
    """The groups of tasks that have the same content and different answers, the largest first."""
    if not content.is_all:
        return []
    keys = content.keys_of(outcome.poll.tasks)
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    members = defaultdict(list)
    for item in np.flatnonzero((sizes[groups] > 1) & (keys != NO_CONTENT)).tolist():
        members[groups[item]].append(item)
    differing = (own for own in members.values() if len({outcome.answers[i] for i in own}) > 1)
    return sorted(
        ([outcome.poll.tasks[i] for i in own] for own in differing), key=len, reverse=True
    )


def similar_tasks(
    outcome: Outcome, content: Content, wanted: Mapping[int, Answer], limit: int = 3
) -> dict[int, list[TaskId]]:
    """For each ``wanted`` item and answer, the most similar tasks where people gave that answer.

    This reads every text again, so ask for all items at once.
    """
    poll = outcome.poll
    items = np.flatnonzero(content.keys_of(poll.tasks) != NO_CONTENT)
    asked = np.intersect1d(items, np.array(list(wanted), int))
    if not len(asked):
        return {}
    features = Features.of([content.values[poll.tasks[item]] for item in items.tolist()])
    codes = {answer: code for code, answer in enumerate(poll.answers.names)}
    agreed = np.array([codes.get(answer, NO_ANSWER) for answer in outcome.answers])
    if check := outcome.content_check:
        agreed[[*check.suggested, *np.flatnonzero(check.corrected)]] = NO_ANSWER
    found = {}
    similarities = features.similarities(items.searchsorted(asked))
    for item, similarity in zip(asked.tolist(), similarities, strict=True):
        has_answer = (agreed[items] == codes.get(wanted[item], len(codes))) & (items != item)
        rows = np.flatnonzero(has_answer & (similarity > 0))
        nearest = rows[np.argsort(-similarity[rows], kind="stable")[:limit]]
        found[item] = [poll.tasks[other] for other in items[nearest].tolist()]
    return found
