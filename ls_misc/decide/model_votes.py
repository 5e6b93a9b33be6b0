"""Count models as one more voter, on the questions whose answers are not classes.

Models err together, so on each item only the best one votes. The question's own method then
weighs it as it would any annotator.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from msgspec import structs

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.project_wide import section
from ls_misc.polls.columns import join, positions
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.questions.base import Question
from ls_misc.questions.regions.answers import (
    Drawing,
    Region,
    RegionOutcome,
    as_region_outcome,
    drawings_in,
)

# A model may vote if its answer is nearer a person's than a colleague's is this often,
_NEARLY_AS_GOOD = 0.4
# going by at least and at most so many pairs of answers.
FEWEST_PAIRS, _ENOUGH_PAIRS = 20, 2000


def items_in(people: Poll, models: Poll) -> IntArray:
    """The people's item for each of the models' answers, or -1."""
    return positions(people.items.names, models.items.names)[models.items.codes]


def independent_votes(people: Poll) -> BoolArray:
    """Which votes may judge a model: all but accepted pre-labels.

    An accepted pre-label would count in favour of every model that resembles the one behind it.
    """
    return ~people.accepted | people.is_ground_truth


def score_models(question: Question, alone: Outcome, models: Poll) -> FloatArray | None:
    """How often each model is nearer to a person than people are to each other, or 0 if too seldom.

    Returns ``None`` if too few items have two people's votes.
    """
    people = alone.poll
    judges = np.flatnonzero(independent_votes(people))
    items = people.items.codes[judges]

    def distances(poll: Poll, rows: IntArray, others: IntArray) -> FloatArray:
        step = math.ceil(len(rows) / _ENOUGH_PAIRS)
        given = [poll.answers.names[code] for code in poll.answers.codes[rows[::step]]]
        true = [people.answers.names[code] for code in people.answers.codes[others[::step]]]
        return np.sort(question.compare(alone, given, true).distance)

    if len(pairs := np.flatnonzero(items[1:] == items[:-1])) < FEWEST_PAIRS:
        return None
    usual = distances(people, judges[pairs], judges[pairs + 1])
    rows, others = join(items_in(people, models), items)
    versions, scores = models.annotators.codes[rows], np.zeros(len(models.annotators.names))
    for version in np.flatnonzero(np.bincount(versions) >= FEWEST_PAIRS):
        own = distances(models, rows[versions == version], judges[others[versions == version]])
        ranks = usual.searchsorted(own, "left") + usual.searchsorted(own, "right")
        standard_error = np.sqrt((1 / len(own) + 1 / len(usual)) / 12)  # Mann and Whitney's.
        scores[version] = 1 - ranks.mean() / (2 * len(usual)) - standard_error
    return np.where(scores >= _NEARLY_AS_GOOD, scores, 0.0)


def with_best(people: Poll, models: Poll, scores: FloatArray) -> Poll:
    """The people's votes, and on each item the models' answer with the highest score, if any."""
    rows = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
    rows = rows[np.unique(models.items.codes[rows], return_index=True)[1]]
    return people.with_models(models.take(rows)) if len(rows) else people


def decide_pooled(question: Question, alone: Outcome, voters: Poll, fitter: Fitter) -> Outcome:
    """Decide by all the ``voters``, but keep the answer where a model would outvote the people."""
    with section("pooled"):
        found = question.decide(voters.with_known_annotators(), fitter.scoped("pooled\n"))
    answers = alone.answers
    if question.is_drawn:
        found = _without_model_marks(as_region_outcome(found))
        n_people = alone.poll.votes_per_item.tolist()
        held = np.array(
            list(map(_loses_a_region, drawings_in(alone), drawings_in(found), n_people))
        )
    else:
        held = _is_unanimous(alone.poll) | found.tied
    ours, theirs = ([side[at] for at in np.flatnonzero(held)] for side in (answers, found.answers))
    # The confidence was in another answer, and so speaks against ours as far as the two differ.
    same, confidence = question.compare(alone, ours, theirs).credit, found.confidence.copy()
    against = np.minimum(1 - confidence[held], alone.confidence[held])
    confidence[held] = same * confidence[held] + (1 - same) * against
    answers = [a if keep else b for keep, a, b in zip(held, answers, found.answers, strict=True)]
    tied = np.where(held, alone.tied, found.tied)
    return replace(found, answers=answers, confidence=confidence, tied=tied)


def _is_unanimous(poll: Poll) -> BoolArray:
    """On which items two people or more all gave the same answer."""
    items, answers = poll.items.codes, poll.answers.codes
    dissent = np.bincount(items, answers != answers[items.searchsorted(items)])
    unanimous: BoolArray = (dissent == 0) & (poll.votes_per_item > 1)
    return unanimous


def _without_model_marks(found: RegionOutcome) -> RegionOutcome:
    """Set the models' marks apart from the people's, and drop the regions that no person drew."""
    voters, labels = found.poll.annotators, found.labels
    is_person = ~found.poll.is_model
    rows = np.where(is_person, np.cumsum(is_person) - 1, -1).tolist()
    drawings = drawings_in(found)
    regions: dict[Region, Region] = {}
    for region in chain.from_iterable(drawings):
        marks = region.marks.items()
        regions[region] = structs.replace(
            region,
            marks={rows[row]: mark for row, mark in marks if rows[row] >= 0},
            by_models={voters.names[voters.codes[r]]: mark for r, mark in marks if rows[r] < 0},
        )
    if labels:
        split = [_is_split(regions[region]) for region in labels.poll.parts(Region)]
        labels = replace(labels, split_votes=np.array(split))
    answers = [
        Drawing(regions[region] for region in drawing if regions[region].marks)
        for drawing in drawings
    ]
    return replace(found, answers=answers, labels=labels)


def _is_split(region: Region) -> bool:
    counts = Counter(mark.label for mark in region.marks.values()).most_common(2)
    return len(counts) > 1 and counts[0][1] == counts[1][1]


def _loses_a_region(ours: Drawing[Region], theirs: Drawing[Region], n_people: int) -> bool:
    """Whether ``theirs`` lacks a region that all the people, two or more, labelled alike."""

    def agreed(drawing: Sequence[Region]) -> Counter[object]:
        labels = ((r.label, [mark.label for mark in r.marks.values()]) for r in drawing)
        return Counter(label for label, given in labels if given == [label] * n_people)

    return n_people > 1 and bool(agreed(ours) - agreed(theirs))
