"""Tell a text box that asks a question from one that only takes notes.

A question has an answer, which different people give alike. The config settles it where it can: a
box that is required, or is all that is asked, is a question, and any other that is called a note is
one. The rest are judged by how they are used. So is whether a box holds free wordings.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, combinations, islice, product
from statistics import fmean
from typing import Any, cast

import numpy as np

from ls_misc.engine.data import BoolArray
from ls_misc.polls.poll import Poll
from ls_misc.questions.base import Question
from ls_misc.questions.kinds.text import Role, Text
from ls_misc.questions.regions.per_region import PerRegion
from ls_misc.records.items import is_called_a_note

# A box becomes a question once this share of the tasks on which it is used have an answer, and
# stays one down to the lower share, so that no single vote can turn it back and forth.
_BECOMES, _STAYS = 2 / 3, 1 / 3
# A box holds free wordings once the share of texts that another annotator's text nearly equals is
# under the first of these, and until it is over the second.
_FREE_BELOW, _FREE_UP_TO = 0.35, 0.5
_ASKS_WHY = re.compile("why|explain", re.IGNORECASE)
_MOST_TASKS, _MOST_VOTES, _MOST_TEXTS = 500, 5, 50
_MOST_COMPARED = 2000
_OPENING = 1000
# A vote in a text box: a text, or one for each of the annotator's marks.
_Written = str | tuple[tuple[str, str | None], ...]


def role_of(question: Question) -> Role:
    """Whether the question is surely one, or is a text box that is optional or for notes."""
    box = _box(question)
    return box.role if box else "question"


def with_role(question: Question, role: Role) -> Question:
    """The question with this role, if it is a text box."""
    if isinstance(question, PerRegion) and isinstance(question.asked, Text):
        return replace(question, asked=replace(question.asked, role=role))
    return replace(question, role=role) if isinstance(question, Text) else question


def with_roles(questions: Sequence[Question], others: Collection[str]) -> list[Question]:
    """Give each optional text box its role. ``others`` are the controls that are not aggregated."""
    optional = {q.name for q in questions if (box := _box(q)) and not box.is_required}
    notes = set(filter(is_called_a_note, optional))
    if not others and len(optional) == len(questions):
        optional = notes = notes if notes < optional else set()
    return [
        with_role(q, "note" if q.name in notes else "optional") if q.name in optional else q
        for q in questions
    ]


def _box(question: Question) -> Text | None:
    return question.inner if isinstance(question.inner, Text) else None


def is_text_box(question: Question) -> bool:
    return _box(question) is not None


def is_freely_worded(question: Question, poll: Poll) -> bool:
    """Whether the question is a text box that people fill in each in their own words.

    The tasks that were finished first settle it. Until two people have written on one task, only
    the box's name can tell.
    """
    if not is_text_box(question):
        return False
    is_free = is_called_a_note(question.name) or bool(_ASKS_WHY.search(question.name))
    # An accepted pre-label or a duplicate is nobody's own wording.
    own = _written_in_turn(poll, ~poll.accepted & ~poll.duplicated)
    shares = (_share_alike(written) for _, written in own if len(written) > 1)
    for n_tasks, alike in enumerate(accumulate(islice(shares, _MOST_TASKS)), 1):
        is_free = alike < n_tasks * (_FREE_UP_TO if is_free else _FREE_BELOW)
    return is_free


def is_used_as_question(poll: Poll, n_annotations: Sequence[int]) -> bool:
    """Whether people mostly fill the box in alike, given how many annotated each of its items.

    The tasks are gone through as they were finished, so a run needs no memory of the last.
    """
    is_question, used, answered = False, 0, 0
    for item, written in _written_in_turn(poll, np.ones(len(poll), bool)):
        if written and n_annotations[item] > 1:
            used += 1
            answered += 2 * len(written) > n_annotations[item] and _any_alike(written)
            is_question = answered >= used * (_STAYS if is_question else _BECOMES)
    return is_question


def _written_in_turn(poll: Poll, wanted: BoolArray) -> Iterator[tuple[int, list[list[str]]]]:
    """Yield each item with the texts of its ``wanted`` votes, the first to be finished first."""
    texts = [_texts(answer) for answer in cast("Poll[_Written]", poll).answers.names]
    ends = poll.votes_per_item.cumsum()
    starts = ends - poll.votes_per_item
    finished = np.maximum.reduceat(np.nan_to_num(poll.cast_at), starts)
    for item in np.argsort(finished, kind="stable").tolist():
        rows = slice(starts[item], ends[item])
        yield item, [texts[code] for code in poll.answers.codes[rows][wanted[rows]] if texts[code]]


def _texts(answer: _Written) -> list[str]:
    """How each text of a vote begins. One on regions has a text for each, with the region's id."""
    texts = [answer] if isinstance(answer, str) else [text for _, text in answer]
    return [text[:_OPENING] for text in texts if text]


def _any_alike(written: Sequence[Sequence[str]]) -> bool:
    """Whether two of the votes have texts that are nearly equal."""
    from ls_misc.engine.fusion.text import nearly_equal

    pairs: Iterator[Any] = (p for two in combinations(written, 2) for p in product(*two))
    return any(nearly_equal(*pair) for pair in islice(pairs, _MOST_COMPARED))


def _share_alike(written: Sequence[Sequence[str]]) -> float:
    """The share of one vote's texts that another vote has nearly alike, over pairs of votes."""
    from ls_misc.engine.fusion.text import nearly_equal

    return fmean(
        any(nearly_equal(text, other) for other in longer)
        for shorter, longer in combinations(sorted(written[:_MOST_VOTES], key=len), 2)
        for text in shorter[:_MOST_TEXTS]
    )
