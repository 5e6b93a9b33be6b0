"""Decide a poll in which every vote is one of several classes."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ls_misc.engine.data import NO_GOLD, BoolArray, Consensus, FloatArray, IntArray, Votes
from ls_misc.engine.project_wide import project_wide
from ls_misc.polls.columns import Column
from ls_misc.polls.fitter import Fit, Fitter, Problem
from ls_misc.polls.outcome import IMPOSSIBLE, Outcome, Probabilities
from ls_misc.polls.poll import A, Answer, Poll

# The most labels in a column of a table. More than that is free text or ids.
MAX_CLASSES = 1000

# Methods learn a table of classes by classes for each annotator, which takes time and many votes
# on each class. Past these numbers of different answers, the rare ones share classes.
_MOST_CLASSES = 200
_MOST_CLASSES_FROM_TASKS = 20
# An answer then keeps a class of its own if it is among the commonest, and on this many items.
_COMMON_CLASSES = 20
_COMMON_ITEMS = 10

Show = Callable[[Any], str]
Labels = Callable[[Any], Iterable[Answer]]


@dataclass(frozen=True, eq=False)
class Beliefs:
    """How probable each answer is on each item.

    Attributes
    ----------
    answers : array, shape (n_items, n_classes)
        The answer that a class stands for on an item, as an index into ``poll.answers.names``.
    probabilities : array, shape (n_items, n_classes)
        Zero where the answer is not possible on the item.
    """

    poll: Poll
    answers: IntArray
    probabilities: FloatArray
    fit: Fit

    def among_votes(self) -> Beliefs:
        """Where the method prefers an answer that nobody gave, its choice among those given."""
        given = self.fit.problem.votes.counts > 0
        overruled = (Consensus(self.probabilities).leaders & ~given).any(axis=1, keepdims=True)
        chosen = _among(self.fit, given)
        return replace(self, probabilities=np.where(overruled, chosen, self.probabilities))

    def reweighed(self, chances: FloatArray) -> Beliefs:
        """Share out the probability of the answers given on each item anew, by other evidence.

        ``chances`` has the shape ``(n_items, n_answers)``. A NaN for a given answer keeps its item.
        """
        given = self.fit.problem.votes.counts > 0
        old = self.probabilities * given
        new = np.where(given, old * np.take_along_axis(chances, self.answers, axis=1), 0)
        totals = new.sum(axis=1, keepdims=True)
        is_known = totals > 0
        new *= old.sum(axis=1, keepdims=True) / np.where(is_known, totals, 1)
        return replace(self, probabilities=np.where(given & is_known, new, self.probabilities))

    def by_answer(self) -> Probabilities:
        names, (n_items, width) = self.poll.answers.names, self.answers.shape
        codes = self.answers.astype(np.min_scalar_type(-len(names))).ravel()
        starts = np.arange(n_items + 1) * width
        return Probabilities(starts, Column(names, codes), self.probabilities.ravel())


def decide_classes(
    name: str,
    poll: Poll[A],
    fitter: Fitter,
    *,
    order: Sequence[Answer] | None = None,
    show: Show = str,
    labels: Labels = lambda answer: [answer],
    among_votes: bool = False,
    chances: FloatArray | None = None,
) -> Outcome[A]:
    """Give each item its most probable answer. See :func:`weigh_classes` for the arguments.

    With ``among_votes``, it is always an answer that somebody gave on the item. For
    ``chances``, see :meth:`Beliefs.reweighed`.
    """
    beliefs = weigh_classes(name, poll, fitter, order=order, show=show, labels=labels)
    if among_votes:
        beliefs = beliefs.among_votes()
    if chances is not None:
        beliefs = beliefs.reweighed(chances)
    ranking = Consensus(beliefs.probabilities)
    classes = ranking.labels if order is None else _middle(ranking.leaders)
    codes = beliefs.answers[np.arange(len(classes)), classes]
    return Outcome(
        poll,
        answers=[beliefs.poll.answers.names[code] for code in codes.tolist()],
        confidence=ranking.confidence,
        tied=ranking.tied,
        probabilities=beliefs.by_answer().shown(show),
        fits=[beliefs.fit],
    )


def _middle(leaders: BoolArray) -> IntArray:
    """The median of each item's leading classes: a tie of 1, 3 and 5 stars goes to 3."""
    seen = leaders.cumsum(axis=1, dtype=np.int32)
    middle: IntArray = (2 * seen >= seen[:, -1:]).argmax(axis=1)
    return middle


def weigh_classes(
    name: str,
    poll: Poll,
    fitter: Fitter,
    *,
    order: Sequence[Answer] | None = None,
    show: Show,
    labels: Labels,
) -> Beliefs:
    """Fit the answers that got a vote.

    Parameters
    ----------
    order
        Every answer, when they form a scale.
    labels
        The options that an answer consists of, all of which a task must offer.
    """
    poll = poll.with_known_answers()
    voted = poll.answers.names
    if len(voted) > (_MOST_CLASSES_FROM_TASKS if poll.offered else _MOST_CLASSES):
        return _weigh_many(name, poll, fitter, show)
    rank = {answer: place for place, answer in enumerate(order or voted)}
    codes = np.argsort([rank[answer] for answer in voted])
    classes = np.argsort(codes)[poll.answers.codes]
    titles = [show(voted[code]) for code in codes]
    fit = _fit(name, poll, fitter, classes, titles, ordered=order is not None)
    probabilities = fit.probabilities
    if len(titles) == 1:
        # With one class every probability is 1, so a second class is added to take the doubt.
        wider = _fit(f"{name} or not", poll, fitter, classes, [*titles, "(other)"], ordered=True)
        probabilities = wider.probabilities[:, :1]
    answers = np.broadcast_to(codes, probabilities.shape)
    if poll.offered and len(titles) > 1:
        possible = _offered(poll, labels)[:, codes]
        # What got a vote was on offer, whether or not the poll lists it.
        possible[poll.items.codes, classes] = True
        answers = np.where(possible, answers, IMPOSSIBLE)
        probabilities = _among(fit, possible)
    return Beliefs(poll, answers, probabilities, fit)


def _offered(poll: Poll, labels: Labels) -> BoolArray:
    """Which answers each item's task offers, shape ``(n_items, n_answers)``."""
    needs = [set(labels(answer)) for answer in poll.answers.names]
    menus = (set(poll.offered[item.task]) for item in poll.items.names)
    return np.array([[needed <= menu for needed in needs] for menu in menus])


def _weigh_many(name: str, poll: Poll, fitter: Fitter, show: Show) -> Beliefs:
    """Fit thousands of answers as a few classes, and choose among those voted for on the item.

    The rare answers on an item take turns in a few spare classes. Equal votes stay equal and
    different ones different, which is all that annotators can be judged by on rare answers.
    """
    voted, names = poll.answers.names, poll.items.names
    pairs, pair_of_vote = np.unique(
        poll.items.codes * len(voted) + poll.answers.codes, return_inverse=True
    )
    items, codes = np.divmod(pairs, len(voted))
    spread = np.bincount(codes)
    commonest = np.argsort(-spread, kind="stable")[:_COMMON_CLASSES]
    common = project_wide("common answers", np.sort(commonest[spread[commonest] >= _COMMON_ITEMS]))

    rare = ~np.isin(codes, common)
    turns = np.arange(rare.sum()) - items[rare].searchsorted(items[rare])
    n_spare = int(turns.max(initial=0)) + 2
    n_spare = max(n_spare, project_wide("spare classes", n_spare))
    # Each item starts at a spare class of its own choosing, so that none is favoured.
    first = np.array([zlib.crc32(ascii(item).encode()) for item in names])
    classes = common.searchsorted(codes)
    classes[rare] = len(common) + (first[items[rare]] + turns) % n_spare

    titles = [show(voted[code]) for code in common]
    titles += [f"(rare answer {number + 1})" for number in range(n_spare)]
    fit = _fit(name, poll, fitter, classes[pair_of_vote], titles, ordered=False, is_literal=False)
    answers = np.full((len(names), len(titles)), IMPOSSIBLE, np.int32)
    answers[items, classes] = codes
    return Beliefs(poll, answers, _restricted(fit, answers != IMPOSSIBLE), fit)


def _among(fit: Fit, possible: BoolArray) -> FloatArray:
    """The probabilities, normalised over the possible classes if there are two or more."""
    probabilities = _restricted(fit, possible)
    rivals = possible.sum(axis=1) > 1
    probabilities[rivals] /= probabilities[rivals].sum(axis=1, keepdims=True)
    return probabilities


def _restricted(fit: Fit, possible: BoolArray) -> FloatArray:
    """The probabilities of the possible classes. The votes decide where the method allows none."""
    votes = fit.problem.votes
    shares = votes.counts / votes.per_task[:, None]
    probabilities: FloatArray = np.where(possible, fit.probabilities, 0.0)
    stranded = probabilities.max(axis=1) < 1e-6
    probabilities[stranded] = shares[stranded]
    return probabilities


def _fit(
    name: str,
    poll: Poll,
    fitter: Fitter,
    classes: IntArray,
    titles: Sequence[str],
    *,
    ordered: bool,
    is_literal: bool = True,
) -> Fit:
    items, annotators = poll.items, poll.annotators
    gold = np.full(len(items.names), NO_GOLD)
    gold[items.codes[poll.is_ground_truth]] = classes[poll.is_ground_truth]
    shape = (len(annotators.names), len(items.names), len(titles))
    votes = Votes(annotators.codes, items.codes, classes, shape=shape, gold=gold, ordered=ordered)
    every_item = np.arange(len(items.names))
    names = items.names, annotators.names, titles
    return fitter.fit(Problem(name, votes, *names, every_item, is_literal=is_literal))
