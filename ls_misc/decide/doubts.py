"""The tasks that need a second look, by the score that their predictions carry."""

from typing import NamedTuple

from ls_misc.decide.decision import SCORE_DECIMALS, Decision
from ls_misc.records.tasks import TaskId


class Doubt(NamedTuple):
    """A task's score, and the question that it is least sure of."""

    task: TaskId
    score: float
    question: str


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
