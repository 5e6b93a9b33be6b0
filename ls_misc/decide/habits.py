"""Find the votes that are not a person's own judgement, and discount them.

Every method takes votes for independent evidence, which a rubber-stamped pre-label, a copy and a
rushed guess are not. Such votes are set aside where they could mislead. No item loses all its
votes, and a vote that is set aside still counts toward ``--min-votes``.

To add a habit, name it in ``polls/habits.py``, put its test in ``engine/habits/``, write a function
here from ``Habits`` to ``Habits``, call that in ``pipeline.py``, and word its flag in
``report/habits.py`` and its finding in ``report/attention.py``.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.habits import rubber_stamping
from ls_misc.engine.habits.copying import DUPLICATED, NO_SIGN, RUSHED, Copying, find_copying
from ls_misc.engine.habits.rushing import find_rushing, rushed
from ls_misc.engine.project_wide import project_wide, project_wide_call
from ls_misc.engine.quality.numeric import median_by
from ls_misc.polls.columns import Column, join
from ls_misc.polls.habits import AnnotatorHabit, Habits
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.questions.base import Question
from ls_misc.questions.regions.answers import drawn_votes
from ls_misc.records.tasks import SAME_MOMENT

# An acceptance is quick if it is rushed, or takes under this share of the time of an edit: the
# person's own, or the team's, or these seconds where there are too few edits to go by.
_QUICK, _FEWEST_EDITS, _EDIT_SECONDS = 1 / 3, 3, 9.0
# Whoever votes after their partner this often is the one who copies.
_FOLLOWS = 0.9


def discount_rubber_stamps(habits: Habits, question: Question) -> Habits:
    """Set aside unchecked acceptances of pre-labels that are probably wrong.

    An item with an unchecked acceptance is capped at the chance that its answer is right.
    """
    poll = habits.cast
    if not poll.prelabelled.any():
        return habits
    items, annotators = poll.items.codes, poll.annotators.codes
    prelabels, rows = _prelabels_in(poll, _answer_codes(question, poll))
    found = rubber_stamping.find_rubber_stamping(prelabels)
    habits = replace(habits, let_through=found.let_through)
    if not found.suspected.any():
        return habits

    # An accepted vote bears on its own pre-label, and on any other that has the same answer.
    chance_right = np.zeros(len(poll))
    np.maximum.at(chance_right, rows, found.right[prelabels.cases])
    probably_wrong = chance_right < 0.5
    doubtful = habits.is_independent & poll.prelabelled & found.discounted[annotators]
    if doubtful.any():
        habits = habits.setting_aside("rubber-stamps", doubtful & poll.accepted & probably_wrong)

    lead = np.bincount(items, habits.is_counted * np.where(poll.accepted, 1, -1))[items]
    limits = np.where(probably_wrong & (lead <= 0), 1 - chance_right, chance_right)
    unchecked = habits.is_independent & poll.accepted & found.suspected[annotators]
    habits = habits.capping(unchecked, limits)

    def stamper(annotator: int) -> AnnotatorHabit:
        accepted = poll.accepted[doubtful & (annotators == annotator)]
        return AnnotatorHabit("rubber-stamps", annotator, len(accepted), accepted.mean())

    named = np.flatnonzero(found.named).tolist()
    stampers = project_wide_call("stampers", lambda: list(map(stamper, named)))
    habits = habits.naming(stampers, suspect=doubtful & found.named[annotators])
    return replace(habits, is_independent=habits.is_independent & ~doubtful)


def _prelabels_in(poll: Poll, answers: IntArray) -> tuple[rubber_stamping.Prelabels, IntArray]:
    """Each version's pre-label on each item, and the poll's row of each vote that bears on one."""
    seen, n_versions = poll.prelabelled, len(poll.prelabel.names)
    cells = poll.items.codes[seen] * n_versions + poll.prelabel.codes[seen]
    keys, case_of_vote = np.unique(cells, return_inverse=True)
    items, versions = np.divmod(keys, n_versions)
    shown = np.full(len(keys), -1)
    shown[case_of_vote[poll.accepted[seen]]] = answers[poll.accepted]
    cases, rows = join(items, poll.items.codes)
    saw = poll.prelabel.codes[rows] == versions[cases]
    agrees = (answers[rows] == shown[cases]) | (saw & poll.accepted[rows])
    known, is_ground_truth = np.full(len(keys), np.nan), poll.is_ground_truth[rows]
    known[cases[is_ground_truth]] = agrees[is_ground_truth]
    acts = np.select(
        [~agrees, ~(saw | poll.accepted[rows]), _is_quick(poll)[rows]],
        [rubber_stamping.DIFFERS, rubber_stamping.BLIND, rubber_stamping.QUICK],
        rubber_stamping.SLOW,
    )
    # To accept another version's answer is no check of this one.
    relevant = ~is_ground_truth & (agrees | ~poll.accepted[rows])
    prelabels = rubber_stamping.Prelabels(
        cases=cases[relevant],
        annotators=poll.annotators.codes[rows[relevant]],
        acts=acts[relevant],
        models=Column(poll.prelabel.names, versions)
        .compact()
        .with_only_known_names("models")
        .codes,
        known=known,
        n_annotators=len(poll.annotators.names),
        chance=project_wide("chance", 1 / max(answers.max(), 1)),
    )
    return prelabels, rows[relevant]


def _is_quick(poll: Poll) -> BoolArray:
    """Which votes took too little time for a check of the pre-label."""
    seconds = np.where(poll.lead_time > 0, poll.lead_time, np.nan)
    usual = project_wide_call("edit seconds", _edit_seconds, poll, seconds)
    quick: BoolArray = seconds < _QUICK * usual[poll.annotators.codes]
    return quick | rushed(poll.lead_time)


def _edit_seconds(poll: Poll, seconds: FloatArray) -> FloatArray:
    """How long each annotator usually takes to edit a pre-label."""
    annotators, n_annotators = poll.annotators.codes, len(poll.annotators.names)
    edits = poll.edited & (seconds > 0)
    team = np.median(seconds[edits]) if edits.sum() >= _FEWEST_EDITS else _EDIT_SECONDS
    own = median_by(annotators[edits], seconds[edits], n_annotators)
    has_own = np.bincount(annotators[edits], minlength=n_annotators) >= _FEWEST_EDITS
    return np.where(has_own, own, team)


def discount_copies(habits: Habits, question: Question) -> Habits:
    """Of the equal votes in a group of copiers, count one: the original, if that is known."""
    poll = habits.cast
    items, annotators = poll.items.codes, poll.annotators.codes
    answers = _answer_codes(question, poll)
    is_rushed = rushed(poll.lead_time) & ~poll.prelabelled
    signs = np.where(poll.duplicated, DUPLICATED, np.where(is_rushed, RUSHED, NO_SIGN))
    # To accept the same pre-label is not to copy.
    tested = habits.is_independent & ~poll.accepted
    columns = (column[tested] for column in (annotators, items, answers, signs))
    freehand = question.is_drawn and _is_freehand(poll)
    pairs = project_wide_call("copying", lambda: find_copying(*columns, freehand=freehand))
    if not pairs:
        return habits

    groups = np.arange(len(poll.annotators.names))
    involved, may_be_copy, plain_copy = np.zeros((3, len(poll)), bool)
    for pair in pairs:
        copies, originals, copiers = _copies_of(pair, habits, signs)
        involved[copies] = involved[originals] = may_be_copy[copies] = True
        if pair.sign:
            plain_copy[copies] |= answers[copies] == answers[originals]
        groups[groups == groups[pair.second]] = groups[pair.first]
        named = {one.annotator for one in habits.annotators}
        habits = habits.naming([one for one in copiers if one.annotator not in named], may_be_copy)

    rows = np.flatnonzero(involved)
    rows = rows[np.argsort(may_be_copy[rows], kind="stable")]
    votes = np.column_stack([items[rows], groups[annotators[rows]], answers[rows]])
    repeated = involved.copy()
    repeated[rows[np.unique(votes, axis=0, return_index=True)[1]]] = False
    habits = habits.setting_aside("copies", repeated)
    # Where a whole group shows signs of copying, the original is elsewhere, as with a pre-label.
    habits = habits.setting_aside("copies", plain_copy)
    return replace(habits, is_independent=habits.is_independent & ~may_be_copy)


def _copies_of(
    pair: Copying, habits: Habits, signs: IntArray
) -> tuple[IntArray, IntArray, list[AnnotatorHabit]]:
    """The rows that may be copies, their originals, and who copies: both, if nothing tells."""
    poll = habits.cast
    first, second = (
        np.flatnonzero(habits.is_independent & (poll.annotators.codes == annotator))
        for annotator in (pair.first, pair.second)
    )
    left, right = join(poll.items.codes[first], poll.items.codes[second])
    first, second = first[left], second[right]

    def copier(annotator: int, partner: int) -> AnnotatorHabit:
        share = pair.alike / pair.shared
        return AnnotatorHabit("copies", annotator, pair.shared, share, partner=partner)

    first_copies, second_copies = copier(pair.first, pair.second), copier(pair.second, pair.first)
    if pair.sign:
        has_sign = signs[first] == pair.sign
        return first[has_sign], second[has_sign], [first_copies]
    lag = poll.cast_at[first] - poll.cast_at[second]
    first_is_later, second_is_later = project_wide_call(
        ("order", pair), lambda: (np.mean(lag > SAME_MOMENT), np.mean(lag < -SAME_MOMENT))
    )
    if first_is_later > _FOLLOWS:
        return first, second, [first_copies]
    if second_is_later > _FOLLOWS:
        return second, first, [second_copies]
    return first, second, [first_copies, second_copies]


def discount_rushed_guesses(habits: Habits, question: Question, outcome: Outcome) -> Habits:
    """Set aside the rushed votes of those who guess when rushed.

    An item that has no other vote is capped at how often such guesses match a colleague's vote.
    The ``outcome`` of a first fit tells how near two answers must be to match.
    """
    poll = habits.cast
    is_rushed = rushed(poll.lead_time) & habits.is_independent
    if not is_rushed.any():
        return habits
    annotators, rows = poll.annotators.codes, np.flatnonzero(habits.is_independent)
    given = poll.answers.take(rows)

    def likeness(one: IntArray, other: IntArray) -> FloatArray:
        sides = ([given.names[code] for code in given.codes[at]] for at in (one, other))
        return question.compare(outcome, *sides).credit

    found = project_wide_call(
        "rushing", find_rushing, annotators[rows], poll.items.codes[rows], is_rushed[rows], likeness
    )
    if not found:
        return habits
    guessers = np.flatnonzero(found.guesses).tolist()
    guesses = is_rushed & np.isin(annotators, guessers)
    limits = np.ones(len(poll))
    limits[guesses] = found.match[annotators[guesses]]
    items = poll.items.codes
    has_other = np.bincount(items, habits.is_counted & ~guesses)[items] > 0
    habits = habits.setting_aside("rushes", guesses).capping(guesses & ~has_other, limits)
    n_guesses = np.bincount(annotators[guesses], minlength=len(found.guesses)).tolist()
    named = [
        AnnotatorHabit("rushes", one, n_guesses[one], found.match[one], found.usual)
        for one in guessers
    ]
    return habits.naming(named, suspect=guesses)


def _is_freehand(poll: Poll) -> bool:
    """Whether marks lie between whole numbers, as a dragged box does and a span of text cannot."""
    places = (mark.place for vote in drawn_votes(poll) for mark in vote)
    return _has_fraction(place.stored for place in places if place.words is None)


def _has_fraction(parts: Iterable[object]) -> bool:
    for part in parts:
        if isinstance(part, float) and not part.is_integer():
            return True
        if isinstance(part, tuple) and _has_fraction(part):
            return True
    return False


def _answer_codes(question: Question, poll: Poll) -> IntArray:
    """A number for each vote, equal for equal answers. The ids of a drawing's marks are ignored."""
    if not question.is_drawn:
        return poll.answers.codes
    votes = [frozenset((mark.place, mark.label) for mark in vote) for vote in drawn_votes(poll)]
    return Column.of(votes).codes
