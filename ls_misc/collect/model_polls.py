"""Other models' answers, as polls whose annotators are model versions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from ls_misc.collect.annotations import AnnotationTable
from ls_misc.collect.readings import Readings
from ls_misc.polls.columns import Column
from ls_misc.polls.poll import Poll
from ls_misc.questions.base import Question


def model_polls(
    questions: Sequence[Question], table: AnnotationTable, readings: Readings
) -> tuple[Mapping[str, Poll], Mapping[str, int]]:
    """The polls, and for each version how many of its predictions hold an unusable answer.

    The polls cover the annotated tasks, or all tasks under ``--gold``. Of a version's predictions
    on a task, the latest counts.
    """
    if not table.predicted:
        return {}, {}
    of_task = [len(table.predicted.get(task, ())) for task in table.tasks]
    tasks = np.repeat(np.arange(len(table.tasks)), of_task)
    found = chain.from_iterable(table.predicted.get(task, ()) for task in table.tasks)
    names, numbers, scores = zip(*found, strict=True)
    versions, cast = Column.of(names), np.array(numbers)
    polls = {}
    for question in questions:
        rows, indices, answers = readings.votes(question.name, cast)
        # An empty answer counts only from a model that answers this question on some task.
        by = versions.codes[rows]
        keep = np.flatnonzero(np.isin(by, by[~answers.holds([()])]))
        if len(rows := rows[keep]):
            polls[question.name] = Poll.build(
                table.items_at(tasks[rows], indices[keep] if question.per_item else None),
                versions.take(rows),
                answers.take(keep),
                score=np.array(scores, float)[rows],
                offered=readings.offered.get(question.name),
                in_order=table.in_order,
            )
    faulty = np.isin(cast, list(chain.from_iterable(readings.faults.values())))
    n_faulty = Counter(names[row] for row in np.flatnonzero(faulty).tolist())
    return polls, {version: n_faulty[version] for version in versions.names}
