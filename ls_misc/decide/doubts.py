"""The tasks that need a second look, by the score that their predictions carry."""

from collections.abc import Iterable
from itertools import compress
from typing import NamedTuple

import numpy as np

from ls_misc.decide.decision import SCORE_DECIMALS, Decision
from ls_misc.records.tasks import TaskId
from ls_misc.settings import DOUBTFUL

# To reach a gap between scores, the doubt at the limit may change by this factor.
_LEEWAY = 1.25
# A tab keeps its limit. Above this score, a few more votes can move every task below the limit.
_HIGHEST_LIMIT = 0.95


class Doubt(NamedTuple):
    """A task's score, and the question that it is least sure of."""

    task: TaskId
    score: float
    question: str


def limit_for(decision: Decision) -> float:
    """Return the score below which a decision's tasks are in doubt, unless the user sets one.

    Where no vote can be compared, every lone drawing has a middling score that tells nothing of it.
    If some tasks then have a suspect span or an outdated answer, the limit lies just above those.
    """
    scores = decision.scores()
    suspects = {span.task for _, outcome in decision for span in outcome.suspect_spans}
    for _, outcome in decision:
        if outcome.outdated:
            suspects.update(compress(outcome.poll.tasks, outcome.outdated.items.tolist()))
    disputed = [scores[task] for task in suspects if task in scores]
    if disputed and not any(outcome.is_compared for _, outcome in decision):
        return round(max(disputed) + 0.01, 2)
    return choose_limit(scores.values())


def choose_limit(scores: Iterable[float]) -> float:
    """Return the score below which tasks are more likely to be wrong than the average task.

    Each such task holds more than its share of the expected errors, so reviewing it beats reviewing
    at random. Settled tasks, whose score is 1, are left out of the average.

    Many tasks share a score, and stored scores lag, so the limit lies in the widest gap near the
    average that has at most half of the tasks below it. It is never under ``DOUBTFUL``, nor over
    ``_HIGHEST_LIMIT``.
    """
    rounded = np.fromiter(scores, float).round(SCORE_DECIMALS)
    unsettled = rounded[rounded < 1]
    levels, counts = np.unique(unsettled.round(3), return_counts=True)
    n_gaps = int((counts.cumsum() <= len(unsettled) / 2).sum())
    if not n_gaps:
        return DOUBTFUL
    lows, highs = levels[:n_gaps], levels[1 : n_gaps + 1]
    doubt = 1 - min(unsettled.mean(), highs[-1])
    is_near = (highs >= 1 - doubt * _LEEWAY) & (lows <= 1 - doubt / _LEEWAY)
    widest = np.argmax((highs - lows) * is_near)
    low, high = float(lows[widest]), float(highs[widest])
    decimals = 2 if high - low >= 0.02 else SCORE_DECIMALS
    return min(max(round((low + high) / 2, decimals), DOUBTFUL), _HIGHEST_LIMIT)


def doubts(decision: Decision, limit: float) -> list[Doubt]:
    """The tasks whose score is below ``limit``, the least certain first."""
    by_question = {q.name: q.scores(outcome, decision.backed(outcome)) for q, outcome in decision}
    scores = ((t, round(score, SCORE_DECIMALS)) for t, score in decision.scores().items())
    found = [
        Doubt(task, score, min(by_question, key=lambda name: by_question[name].get(task, 2.0)))
        for task, score in scores
        if score < limit
    ]
    return sorted(found, key=lambda doubt: doubt.score)
