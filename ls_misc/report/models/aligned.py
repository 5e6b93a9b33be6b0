"""Put the people's answers to a question and the models' on the same items."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
from msgspec import structs

from ls_misc.decide.decision import Decision
from ls_misc.polls.columns import Column, positions
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Answer, Poll
from ls_misc.questions.base import Question
from ls_misc.questions.form import unconditional
from ls_misc.questions.regions.answers import Drawing, Mark, Region, drawings_in, drawn_votes
from ls_misc.questions.regions.question import Regions, drawn_among
from ls_misc.questions.regions.relations import Link


class AlignedAnswers(NamedTuple):
    """The people's and the models' answers to a question, on items that mean the same.

    ``consensus`` has an answer for each of the people's items, or ``None`` if it is hidden.
    """

    people: Poll
    consensus: Sequence[Answer | None]
    models: Poll
    question: Question
    outcome: Outcome


def align(question: Question, decision: Decision) -> AlignedAnswers | None:
    """Align the answers to a question, or return ``None`` if no model answers it.

    An answer about a region counts only where the model has found that region too.
    """
    outcome, models = decision.outcomes[question.name], decision.polls.models.get(question.name)
    if models is None:
        return None
    if not question.drawn_by:
        return AlignedAnswers(outcome.cast, outcome.answers, models, question, outcome)
    drawn = {
        q.name: _as_marked_by(poll, q, decision.outcomes[q.name])
        for q in drawn_among(q for q, _ in decision)
        if q.name in question.drawn_by and (poll := decision.polls.models.get(q.name))
    }
    if not question.is_detection:
        # The people's poll already lacks the regions on which the question is hidden.
        if (attached := unconditional(question).attach(models, drawn)) is None:
            return None
        return AlignedAnswers(outcome.cast, outcome.answers, attached, question, outcome)
    # Relations are compared by task. By pair, a link that no person made would have no item.
    people = decision.polls.by_question[question.name]
    agreed: dict[object, list[Answer]] = defaultdict(list)
    answers = cast("Outcome[tuple[Link, ...]]", outcome).answers
    for (task, pair), links in zip(outcome.poll.items.names, answers, strict=True):
        agreed[task] += [link._replace(pair=str(pair)) for link in links or ()]
    return AlignedAnswers(
        _by_task(people, outcome.cast),
        [tuple(agreed[task]) for task in people.tasks],
        _by_task(models, question.attach(models, drawn)),
        question,
        outcome,
    )


def _as_marked_by(models: Poll, question: Regions, outcome: Outcome) -> Outcome:
    """Return the regions of the consensus, with the models' marks in place of the people's."""
    consensus = drawings_in(outcome)
    items = positions(outcome.poll.items.names, models.items.names).tolist()
    agreed = [consensus[item] if item >= 0 else Drawing[Region]() for item in items]
    true = [agreed[item] for item in models.items.codes.tolist()]
    matches = question.pair_off(outcome, drawn_votes(models), true, by_label=False)
    marks: dict[Region, dict[int, Mark]] = defaultdict(dict)
    for row, pairs in enumerate(matches):
        for mark, region in pairs:
            marks[region][row] = mark
    drawings = [
        Drawing(structs.replace(region, marks=marks[region]) for region in drawing)
        for drawing in agreed
    ]
    return Outcome(models, drawings, np.ones(len(drawings)), np.zeros(len(drawings), bool))


def _by_task(poll: Poll, on_pairs: Poll | None) -> Poll:
    """Return a poll in which each vote is all of the voter's links between merged regions."""
    links: dict[object, list[Answer]] = defaultdict(list)
    for (task, pair), voter, answer in _votes(on_pairs) if on_pairs else ():
        links[task, voter] += [link._replace(pair=str(pair)) for link in answer]
    answers: list[Answer] = [tuple(links[item.task, voter]) for item, voter, _ in _votes(poll)]
    return replace(poll, answers=Column.of(answers))


def _votes(poll: Poll) -> list[tuple[Any, ...]]:
    """Return each vote as its item, annotator and answer."""
    columns: list[Column[Any]] = [poll.items, poll.annotators, poll.answers]
    return list(zip(*(map(c.names.__getitem__, c.codes.tolist()) for c in columns), strict=True))
