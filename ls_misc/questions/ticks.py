"""Estimate each option's probability in a poll whose votes tick any number of options."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy

from ls_misc.engine.data import NO_GOLD, FloatArray, IntArray, Votes
from ls_misc.engine.project_wide import project_wide
from ls_misc.polls.columns import Column, join
from ls_misc.polls.fitter import Fit, Fitter, Problem
from ls_misc.polls.outcome import Probabilities
from ls_misc.polls.poll import Poll
from ls_misc.questions.options import Label, as_path, show_label

# With more options than this, each is too rare for a fit of its own, and all share one.
_MOST_SEPARATE_FITS = 30
# Two classes are always a scale, so ordinal methods can fit them too.
_CLASSES = ("no", "yes")


@dataclass(frozen=True, eq=False)
class Ticks:
    """How probable each option is on each item where somebody ticked it.

    Attributes
    ----------
    items, options, probabilities
        An entry for each such pair, sorted. ``options`` are indices into ``labels``.
    rest
        For each item, the probability that no option was missed by everybody.
    """

    labels: Sequence[Label]
    items: IntArray
    options: IntArray
    probabilities: FloatArray
    rest: FloatArray
    fits: Sequence[Fit]

    def by_option(self) -> Probabilities:
        starts = self.items.searchsorted(np.arange(len(self.rest) + 1))
        return Probabilities(starts, Column(self.labels, self.options), self.probabilities)


class TickTable(NamedTuple):
    """What was ticked.

    Attributes
    ----------
    table : sparse array, shape (n_answers, n_labels + 1)
        What each answer ticks. The last column is empty, and stands for all other options.
    pairs, n_votes
        Each item and option that is ticked, as ``item * (n_labels + 1) + option``, sorted, and how
        many votes tick it.
    """

    labels: Sequence[Label]
    table: scipy.sparse.csr_array
    pairs: IntArray
    n_votes: IntArray


def weigh_ticks(name: str, poll: Poll, fitter: Fitter, ticks: TickTable) -> Ticks:
    """Fit each option as a yes-or-no question."""
    if len(ticks.labels) <= _MOST_SEPARATE_FITS and not poll.offered:
        return _weigh_separately(name, poll, fitter, ticks)
    return _weigh_together(name, poll, fitter, ticks)


def tick_table(poll: Poll, labels_of: Callable[[Any], Sequence[Label]]) -> TickTable:
    """What the poll's votes tick. ``labels_of`` gives that for an answer."""
    ticked = [labels_of(answer) for answer in poll.answers.names]
    used = {label for answer in ticked for label in answer}
    labels = sorted(used | project_wide("options", used), key=as_path)
    index = {label: option for option, label in enumerate(labels)}
    columns = np.array([index[label] for answer in ticked for label in answer], np.int64)
    starts, width = np.cumsum([0, *map(len, ticked)]), len(labels) + 1
    ones = np.ones(len(columns), np.int8)
    table = scipy.sparse.csr_array((ones, columns, starts), (len(ticked), width))
    votes, options = table[poll.answers.codes].nonzero()
    pairs, n_votes = np.unique(poll.items.codes[votes] * width + options, return_counts=True)
    return TickTable(labels, table, pairs, n_votes)


def _weigh_separately(name: str, poll: Poll, fitter: Fitter, ticks: TickTable) -> Ticks:
    """Make a fit for each option, since an annotator may be good at one and miss another."""
    labels, table, pairs, _ = ticks
    names, fits = poll.items.names, []
    yes = np.empty((len(names), len(labels)))
    for option, label in enumerate(labels):
        is_ticked = table[:, [option]].toarray().ravel()
        votes = Votes(
            poll.annotators.codes,
            poll.items.codes,
            is_ticked[poll.answers.codes],
            shape=(len(poll.annotators.names), len(names), 2),
            gold=np.where(poll.gold == NO_GOLD, NO_GOLD, is_ticked[poll.gold]),
            ordered=True,
        )
        title, axes = show_label(label), (names, poll.annotators.names, _CLASSES)
        problem = Problem(f"{name}: {title}", votes, *axes, np.arange(len(names)), option=title)
        fits.append(fitter.fit(problem))
        yes[:, option] = fits[-1].probabilities[:, 1]
    items, options = np.divmod(pairs, table.shape[1])
    no = 1 - yes
    no[items, options] = 1
    return Ticks(labels, items, options, yes[items, options], no.prod(axis=1), fits)


def _weigh_together(name: str, poll: Poll, fitter: Fitter, ticks: TickTable) -> Ticks:
    """Make one fit, whose tasks are the pairs of an item and an option ticked on it."""
    labels, table, pairs, _ = ticks
    names, width = poll.items.names, table.shape[1]
    # Each item also gets a task for the rest, where all say no. Without those, annotators would
    # never be seen to agree on a no.
    items, options = np.divmod(np.union1d(pairs, np.arange(1, len(names) + 1) * width - 1), width)
    tasks, rows = join(items, poll.items.codes)
    is_ticked = table[poll.answers.codes[rows], options[tasks]]
    gold = np.full(len(items), NO_GOLD)
    gold[tasks[poll.is_ground_truth[rows]]] = is_ticked[poll.is_ground_truth[rows]]
    shape = (len(poll.annotators.names), len(items), 2)
    votes = Votes(
        poll.annotators.codes[rows], tasks, is_ticked, shape=shape, gold=gold, ordered=True
    )
    titles = [*labels, None]
    keys = [(names[i], titles[o]) for i, o in zip(items.tolist(), options.tolist(), strict=True)]
    fit = fitter.fit(
        Problem(name, votes, keys, poll.annotators.names, _CLASSES, items, is_literal=False)
    )
    yes, is_option = fit.probabilities[:, 1], options < len(labels)
    return Ticks(
        labels, items[is_option], options[is_option], yes[is_option], 1 - yes[~is_option], [fit]
    )
