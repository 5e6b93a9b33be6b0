"""Free wordings beside other questions, such as the answers to "explain why".

No wording is the right one, so such a box is never scored. Its text may argue for its author's
other answers, so it is taken only from those who gave the consensus.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ls_misc.collect.polls import Polls
from ls_misc.decide.decision import Decision
from ls_misc.engine.data import BoolArray
from ls_misc.engine.project_wide import project_wide, section
from ls_misc.polls.columns import Column
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Item, Poll
from ls_misc.questions.base import Question, compare_columns
from ls_misc.questions.notes import is_freely_worded, is_text_box
from ls_misc.questions.regions.answers import drawings_in
from ls_misc.records.tasks import AnnotatorId, TaskId

# A box is an explanation if another question has at least this share of its votes. A caption
# beside a flag that is seldom ticked is the main question.
_ACCOMPANIED = 0.75


class _Stance(NamedTuple):
    """Whether an annotator gave the consensus on one question of an item."""

    item: Item
    annotator: AnnotatorId
    agrees: bool


_Stances = Mapping[TaskId, Sequence[_Stance]]


def without_explanations(polls: Polls) -> Polls:
    """The polls to score: all but the free wordings that come with another answer."""
    voted = [(q, poll) for q in polls.questions if (poll := polls.by_question.get(q.name))]
    free = {question.name for question, poll in voted if is_freely_worded(question, poll)}
    n_answers = max((len(poll) for question, poll in voted if question.name not in free), default=0)
    accompanied = {x for x in free if n_answers >= _ACCOMPANIED * len(polls.by_question[x])}
    unscored = project_wide("explanations", accompanied)
    scored = {name: poll for name, poll in polls.by_question.items() if name not in unscored}
    return replace(polls, by_question=scored) if unscored else polls


def add_explanations(decision: Decision, polls: Polls, fitter: Fitter) -> Decision:
    """Choose a text in each box of ``polls`` that the decision has left out.

    An item has no explanation if nobody who wrote one gave the consensus.
    """
    names = polls.by_question.keys() - decision.polls.by_question.keys()
    if not names:
        return decision
    stances, scores, explanations = _stances(decision), decision.needing(1).scores(), {}
    for question in (question for question in polls.questions if question.name in names):
        poll = question.attach(polls.by_question[question.name], decision.outcomes)
        if poll and (is_usable := _explains_consensus(poll, stances)).any():
            with section("explanation", question.name):
                usable = poll.setting_aside(~is_usable).with_known_annotators()
                outcome = _most_typical(question, usable, fitter)
            # An explanation is as doubtful as the answers that it explains.
            confidence = np.array([scores.get(task, 0.0) for task in outcome.poll.tasks])
            explanations[question.name] = outcome.with_confidence(confidence)
    return replace(decision, polls=polls, explanations=explanations, unscored=sorted(names))


def _stances(decision: Decision) -> _Stances:
    """Who gave the consensus and who did not, by task."""
    found = [
        stance
        for question, outcome in decision
        if not is_text_box(question)  # Nobody argues for a transcript.
        for stance in (_on_labels(outcome) if question.is_drawn else _on_answers(question, outcome))
    ]
    stances: dict[TaskId, list[_Stance]] = defaultdict(list)
    for stance in found:
        stances[stance.item.task].append(stance)
    return stances


def _on_answers(question: Question, outcome: Outcome) -> Iterator[_Stance]:
    """Compare each vote with the consensus. An answer to a question that is hidden disagrees."""
    poll = outcome.cast
    items, agrees = poll.items.codes, np.zeros(len(poll), bool)
    shown = np.flatnonzero(outcome.visible[items])
    consensus = Column.of(outcome.answers).take(items[shown])
    agrees[shown] = (
        compare_columns(question, outcome, poll.answers.take(shown), consensus).credit == 1
    )
    for (item, annotator), one in zip(_voters(poll), agrees.tolist(), strict=True):
        yield _Stance(item, annotator, one)


def _on_labels(outcome: Outcome) -> Iterator[_Stance]:
    """Compare the label of each mark with that of its region."""
    voters = _voters(outcome.poll)
    for task, drawing in zip(outcome.poll.tasks, drawings_in(outcome), strict=True):
        for region in drawing:
            for row, mark in region.marks.items():
                _, annotator = voters[row]
                yield _Stance(Item(task, region), annotator, mark.label == region.label)


def _voters(poll: Poll) -> list[tuple[Item, AnnotatorId]]:
    """The item and the annotator of each vote."""
    codes = zip(poll.items.codes.tolist(), poll.annotators.codes.tolist(), strict=True)
    return [(poll.items.names[item], poll.annotators.names[who]) for item, who in codes]


def _explains_consensus(poll: Poll, stances: _Stances) -> BoolArray:
    """Which texts were written by somebody who gave the consensus, and for that answer."""
    supporters = {item: _supporters(item, stances.get(item.task, ())) for item in poll.items.names}
    agreeing = poll.is_gold | [
        (people := supporters[item]) is None or annotator in people
        for item, annotator in _voters(poll)
    ]
    # Whoever corrects a pre-label, our prediction or a colleague may leave the old text standing.
    texts = poll.items.codes * len(poll.answers.names) + poll.answers.codes
    is_borrowed = (poll.accepted & poll.edited) | poll.duplicated
    is_borrowed |= poll.is_review & np.isin(texts, texts[~agreeing])
    usable: BoolArray = agreeing & ~is_borrowed
    return usable


def _supporters(item: Item, on_task: Sequence[_Stance]) -> set[AnnotatorId] | None:
    """Who gave the consensus and nothing else, or ``None`` if there is no consensus to explain.

    The questions that count are those on the item and on its whole task. If there are none, they
    are those on the task's regions and images.
    """
    stances = [one for one in on_task if one.item.part in (None, item.part)] or on_task
    if not stances:
        return None
    return {one.annotator for one in stances} - {one.annotator for one in stances if not one.agrees}


def _most_typical(question: Question, poll: Poll, fitter: Fitter) -> Outcome:
    """On each item, the ground truth, or else the text nearest to the others, as it was written."""
    fused, items = question.decide(poll, fitter), poll.items.codes
    consensus = Column.of(fused.answers).take(items)
    distance = compare_columns(question, fused, poll.answers, consensus).distance
    nearest = np.lexsort((distance, items))[poll.votes_per_item.cumsum() - poll.votes_per_item]
    answers = [poll.answers.names[code] for code in poll.answers.codes[nearest].tolist()]
    return replace(fused, answers=answers, tied=np.zeros_like(fused.tied)).with_ground_truth()
