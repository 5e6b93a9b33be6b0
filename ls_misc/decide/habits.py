"""Decide a question by the votes that are people's own.

A stamped pre-label, a copy and a rushed guess are not independent evidence, and every method takes
votes for that. So they are set aside wherever they could mislead, and the rest are decided as
usual. No item loses all its votes, and those set aside still count as cast.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.habits import stamping
from ls_misc.engine.habits.copying import DUPLICATED, RUSHED, Copying, find_copying
from ls_misc.engine.habits.haste import find_haste, rushed
from ls_misc.engine.quality.intervals import Estimates
from ls_misc.engine.quality.numeric import median_by
from ls_misc.polls.columns import Column, join
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.habits import Charge, Habit, Worth
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.polls.regions import Drawing
from ls_misc.questions.base import Question
from ls_misc.records.tasks import SAME_MOMENT

# An acceptance is quick if it is rushed, or takes under this share of the time of an edit: the
# person's own, or the team's, or these seconds where there are too few edits to go by.
_QUICK, _FEWEST_EDITS, _EDIT_SECONDS = 1 / 3, 3, 9.0
# Whoever votes after their partner this often is the one who copies.
_FOLLOWS = 0.9


def decide_by_worth(question: Question, poll: Poll, fitter: Fitter) -> Outcome:
    """The question's outcome. If no habit is found, it is just what the question decides."""
    sieve = _Sieve(poll)
    if poll.prelabelled.any():
        sieve.sift_stamps()
    sieve.sift_copies()
    outcome = question.decide(sieve.counted(), fitter)
    if sieve.sift_guesses(question, outcome):
        outcome = question.decide(sieve.counted(), replace(fitter, scope=fitter.scope + "calm\n"))
    if sieve.set_aside or sieve.let_through:
        found = sieve.set_aside, sieve.tainted, sieve.charges, sieve.let_through
        worth = Worth(poll, sieve.ceiling, *found)
        outcome = replace(outcome.no_surer_than(sieve.ceiling), worth=worth)
    return outcome.with_ground_truth()


class _Sieve:
    """Looks for one habit after another, each among the votes that the last left in no doubt."""

    def __init__(self, poll: Poll) -> None:
        self.poll, self.items, self.who = poll, poll.items.codes, poll.annotators.codes
        self.answers = _comparable(poll)
        self.set_aside = Counter[Habit]()
        self.charges: list[Charge] = []
        self.let_through: Estimates | None = None
        self.tainted = np.zeros(len(poll), bool)
        self.ceiling: FloatArray = np.ones(len(poll.items.names))
        self._kept, self._clear = np.ones(len(poll), bool), ~poll.is_ground_truth
        self._rushed = rushed(poll.lead_time)

    def counted(self) -> Poll:
        if self._kept.all():
            return self.poll
        aside = np.bincount(self.items[~self._kept], minlength=len(self.ceiling))
        return replace(self.poll.take(np.flatnonzero(self._kept)), set_aside=aside)

    def _put_aside(self, habit: Habit, votes: BoolArray) -> BoolArray:
        """Set these aside, and return those of them that stay since their item has no other."""
        has_other = np.bincount(self.items, self._kept & ~votes)[self.items] > 0
        self.set_aside[habit] += int(np.count_nonzero(self._kept & votes & has_other))
        self._kept &= ~(votes & has_other)
        alone: BoolArray = votes & ~has_other
        return alone

    def sift_stamps(self) -> None:
        """Stamps go where the pre-label is probably wrong, and leave no answer surer than that."""
        poll, (cases, rows) = self.poll, self._cases()
        found = stamping.find_stamping(cases)
        self.let_through = found.let_through
        if not found.suspected.any():
            return
        # An accepted vote bears on its own pre-label, and on any other that says the same.
        right = np.zeros(len(poll))
        np.maximum.at(right, rows, found.right[cases.cases])
        doubtful = self._clear & poll.prelabelled & found.discounted[self.who]
        if doubtful.any():
            self._put_aside("rubber-stamps", doubtful & poll.accepted & (right < 0.5))
        lead = np.bincount(self.items, self._kept * np.where(poll.accepted, 1, -1))[self.items]
        ceiling = np.where((right < 0.5) & (lead <= 0), 1 - right, right)
        stamps = self._clear & poll.accepted & found.suspected[self.who]
        np.minimum.at(self.ceiling, self.items[stamps], ceiling[stamps])
        self._clear &= ~doubtful
        self.tainted |= doubtful & found.named[self.who]
        for one in np.flatnonzero(found.named).tolist():
            accepted = poll.accepted[doubtful & (self.who == one)]
            self.charges.append(Charge("rubber-stamps", one, len(accepted), accepted.mean()))

    def _cases(self) -> tuple[stamping.Cases, IntArray]:
        """A case for each version that was shown on an item, and the row of each of their votes."""
        poll, seen, n_versions = self.poll, self.poll.prelabelled, len(self.poll.prelabel.names)
        cells = self.items[seen] * n_versions + poll.prelabel.codes[seen]
        keys, own = np.unique(cells, return_inverse=True)
        items, versions = np.divmod(keys, n_versions)
        shown = np.full(len(keys), -1)
        shown[own[poll.accepted[seen]]] = self.answers[poll.accepted]
        cases, rows = join(items, self.items)
        saw = poll.prelabel.codes[rows] == versions[cases]
        agrees = (self.answers[rows] == shown[cases]) | (saw & poll.accepted[rows])
        known, is_ground_truth = np.full(len(keys), np.nan), poll.is_ground_truth[rows]
        known[cases[is_ground_truth]] = agrees[is_ground_truth]
        acts = np.select(
            [~agrees, ~(saw | poll.accepted[rows]), self._quick()[rows]],
            [stamping.DIFFERS, stamping.BLIND, stamping.QUICK],
            stamping.SLOW,
        )
        # To accept another version's answer is no check of this one.
        bears = ~is_ground_truth & (agrees | ~poll.accepted[rows])
        cases, rows, acts = cases[bears], rows[bears], acts[bears]
        models, chance = np.unique(versions, return_inverse=True)[1], 1 / max(self.answers.max(), 1)
        n_people = len(poll.annotators.names)
        return stamping.Cases(cases, self.who[rows], acts, models, known, n_people, chance), rows

    def _quick(self) -> BoolArray:
        poll, n_people = self.poll, len(self.poll.annotators.names)
        seconds = np.where(poll.lead_time > 0, poll.lead_time, np.nan)
        edits = poll.edited & (seconds > 0)
        team = np.median(seconds[edits]) if edits.sum() >= _FEWEST_EDITS else _EDIT_SECONDS
        own = median_by(self.who[edits], seconds[edits], n_people)
        has_own = np.bincount(self.who[edits], minlength=n_people) >= _FEWEST_EDITS
        quick: BoolArray = seconds < _QUICK * np.where(has_own, own, team)[self.who]
        return quick | self._rushed

    def sift_copies(self) -> None:
        """Of the equal votes in a ring of copiers, one stays: the original, if that is known."""
        # To accept the same pre-label is not to copy.
        poll, clear = self.poll, self._clear & ~self.poll.accepted
        signs = np.where(poll.duplicated, DUPLICATED, RUSHED * (self._rushed & ~poll.prelabelled))
        votes = (column[clear] for column in (self.who, self.items, self.answers, signs))
        pairs = find_copying(*votes, freehand=_is_freehand(poll))
        if not pairs:
            return
        rings = np.arange(len(poll.annotators.names))
        involved, follows, shown = np.zeros((3, len(poll)), bool)
        for pair in pairs:
            own, theirs = self._charge_copier(pair, signs)
            involved[own] = involved[theirs] = follows[own] = True
            shown[own] |= bool(pair.sign) & (self.answers[own] == self.answers[theirs])
            rings[rings == rings[pair.second]] = rings[pair.first]
        rows = np.flatnonzero(involved)
        rows = rows[np.argsort(follows[rows], kind="stable")]
        said = np.column_stack([self.items[rows], rings[self.who[rows]], self.answers[rows]])
        involved[rows[np.unique(said, axis=0, return_index=True)[1]]] = False
        self._put_aside("copies", involved)
        # Where all of a ring show the signs, the original is elsewhere, as with a pre-label.
        self._put_aside("copies", shown)
        self.tainted |= follows
        self._clear &= ~follows

    def _charge_copier(self, pair: Copying, signs: IntArray) -> tuple[IntArray, IntArray]:
        """The rows that may be copies, and their originals. If nothing tells, both are charged."""
        ways = [pair[:2], pair[1::-1]]
        first, second = (np.flatnonzero(self._clear & (self.who == one)) for one in ways[0])
        left, right = join(self.items[first], self.items[second])
        own, theirs = first[left], second[right]
        lag = self.poll.cast_at[own] - self.poll.cast_at[theirs]
        if pair.sign:
            marked = signs[own] == pair.sign
            own, theirs, ways = own[marked], theirs[marked], ways[:1]
        elif np.mean(lag > SAME_MOMENT) > _FOLLOWS:
            ways = ways[:1]
        elif np.mean(lag < -SAME_MOMENT) > _FOLLOWS:
            own, theirs, ways = theirs, own, ways[1:]
        charged, share = {charge.annotator for charge in self.charges}, pair.alike / pair.shared
        self.charges += [
            Charge("copies", one, pair.shared, share, partner=other)
            for one, other in ways
            if one not in charged
        ]
        return own, theirs

    def sift_guesses(self, question: Question, outcome: Outcome) -> bool:
        """Whether any were found. The outcome tells how near two answers must be to match."""
        if not (self._rushed & self._clear).any():
            return False
        rows = np.flatnonzero(self._clear)
        given = self.poll.answers.take(rows)

        def likeness(one: IntArray, other: IntArray) -> FloatArray:
            sides = ([given.names[code] for code in given.codes[at]] for at in (one, other))
            return question.credit(outcome, *sides)

        found = find_haste(self.who[rows], self.items[rows], self._rushed[rows], likeness)
        if not found:
            return False
        people = np.flatnonzero(found.guesses).tolist()
        guesses = self._clear & self._rushed & np.isin(self.who, people)
        alone = self._put_aside("rushes", guesses)
        np.minimum.at(self.ceiling, self.items[alone], found.match[self.who[alone]])
        self.tainted |= guesses
        for one, count in zip(people, np.bincount(self.who[guesses])[people].tolist(), strict=True):
            self.charges.append(Charge("rushes", one, count, found.match[one], found.usual))
        return True


def _is_freehand(poll: Poll) -> bool:
    """Whether marks lie between whole numbers, as a dragged box does and a span of text cannot."""
    names: Any = poll.answers.names
    marks = (region for one in names for region in one) if isinstance(names[0], Drawing) else ()
    return any(_has_fraction(mark.place.stored) for mark in marks)


def _has_fraction(stored: object) -> bool:
    if isinstance(stored, tuple):
        return any(map(_has_fraction, stored))
    return isinstance(stored, float) and not stored.is_integer()


def _comparable(poll: Poll) -> IntArray:
    """Equal numbers for equal answers. The ids of regions are no part of a drawing."""
    names: Any = poll.answers.names
    if not isinstance(names[0], Drawing):
        return poll.answers.codes
    drawings = [frozenset((region.place, region.label) for region in one) for one in names]
    return Column.of(drawings).codes[poll.answers.codes]
