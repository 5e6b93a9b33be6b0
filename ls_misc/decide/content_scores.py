"""Score each class of each item by the task's content, and keep those scores until they are stale.

A sync stores the scores under the hash of each content, for tasks that still wait for a vote too.
So most runs read no text and fit nothing, and one more vote moves no other task's score.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ls_misc.engine.content.features import Features
from ls_misc.engine.content.scores import out_of_fold_scores
from ls_misc.engine.data import Consensus, FloatArray, IntArray, WarmStart
from ls_misc.engine.posterior import clamp, vote_shares
from ls_misc.engine.project_wide import project_wide_call
from ls_misc.engine.sources import sums_by
from ls_misc.polls.content import NO_CONTENT, Content
from ls_misc.polls.fitter import Fitter, StoredFit
from ls_misc.polls.outcome import Outcome

# With fewer different contents than this, nothing is learnt.
FEWEST_TASKS = 40
# The scores are stale once this share of the contents has other votes, or has a vote and no score.
_MOST_CHANGED, _MOST_UNSCORED = 0.1, 0.01
# So many tasks without a vote are scored ahead, or as many as have one if that is more.
_SCORED_AHEAD = 5000
# Goes before the question's name in the names of stored fits. State files hold this value.
_STORED = "content\n"


class Scores(NamedTuple):
    """For each of an outcome's fits, the score of each class on each item, or NaN.

    ``version`` changes whenever the scores are learnt again.
    """

    by_fit: Sequence[FloatArray]
    version: str

    def filled_from(self, other: Scores) -> Scores:
        """These scores, and the other's on the items that have none."""
        pairs = zip(self.by_fit, other.by_fit, strict=True)
        by_fit = [np.where(np.isnan(own), theirs, own) for own, theirs in pairs]
        return Scores(by_fit, self.version + other.version)


def scores_for(name: str, outcome: Outcome, content: Content, fitter: Fitter) -> Scores | None:
    """Score the items of a literal outcome, or return ``None`` if too few have content."""
    item_keys = content.keys_of(outcome.poll.tasks)
    stored = project_wide_call("scores", _current, name, outcome, content, item_keys, fitter)
    if stored is None:
        return None
    at = _positions(_part(stored, "keys"), item_keys)
    found = np.where(at[:, None] < 0, np.nan, stored.consensus.probabilities[at])
    widths = [len(fit.problem.classes) - 1 for fit in outcome.fits]
    by_fit = np.split(found, np.cumsum(widths)[:-1], axis=1)
    return Scores([np.c_[-own.sum(axis=1), own] for own in by_fit], stored.votes)


def _current(
    name: str, outcome: Outcome, content: Content, item_keys: IntArray, fitter: Fitter
) -> StoredFit | None:
    """The stored scores, or new ones if those are stale."""
    has_content = item_keys != NO_CONTENT
    keys, rows = np.unique(item_keys[has_content], return_inverse=True)
    if len(keys) < FEWEST_TASKS:
        return None
    # Shares sum to one, so the first class of each fit needs no target of its own.
    problems = [fit.problem for fit in outcome.fits]
    shares = [clamp(problem.votes, vote_shares(problem.votes))[:, 1:] for problem in problems]
    by_item = np.column_stack([outcome.poll.votes_per_item, *shares])[has_content]
    tallies = (sums_by(rows, by_item, len(keys)) / np.bincount(rows)[:, None]).astype(np.float32)

    classes = ascii([fitter.settings, [(one.name, list(one.classes)) for one in problems]])
    stored = fitter.stored(_STORED + name)
    if not stored or stored.settings != classes or _is_stale(stored, keys, tallies):
        stored = _learn(content, keys, tallies, classes)
    fitter.store(_STORED + name, stored)
    return stored


def _learn(content: Content, keys: IntArray, tallies: FloatArray, classes: str) -> StoredFit:
    """``tallies`` has, for each of the ``keys``, its number of votes and then its targets."""
    values = {key: content.values[task] for task, key in content.keys.items()}
    voted = set(keys.tolist())
    waiting = (key for key in values if key not in voted)
    ahead = islice(waiting, max(_SCORED_AHEAD, len(keys)))
    all_keys = np.array(sorted([*voted, *ahead]))
    known = np.zeros((len(all_keys), tallies.shape[1]), np.float32)
    known[all_keys.searchsorted(keys)] = tallies
    n_votes, targets = known[:, 0], known[:, 1:]
    features = Features.of([values[key] for key in all_keys.tolist()])
    scores = out_of_fold_scores(features, all_keys, targets, n_votes > 0)
    parts = WarmStart(by_task={"keys": all_keys, "tallies": known})
    version = hashlib.sha256(scores.tobytes()).hexdigest()
    return StoredFit(classes, version, Consensus(scores, warm_start=parts))


def _is_stale(stored: StoredFit, keys: IntArray, tallies: FloatArray) -> bool:
    old, at = _part(stored, "tallies"), _positions(_part(stored, "keys"), keys)
    n_learnt = np.count_nonzero(old.any(axis=1))
    n_same = np.count_nonzero((at >= 0) & (old[at] == tallies).all(axis=1))
    n_changed = max(n_learnt, len(keys)) - n_same
    n_unscored = np.count_nonzero(at < 0)
    return bool(n_changed > _MOST_CHANGED * n_learnt or n_unscored > _MOST_UNSCORED * n_learnt)


def _part(stored: StoredFit, name: str) -> NDArray[Any]:
    return (stored.consensus.warm_start or WarmStart()).by_task[name]


def _positions(sorted_keys: IntArray, keys: IntArray) -> IntArray:
    """Where each key is among the sorted ones, or -1."""
    at = sorted_keys.searchsorted(keys).clip(max=len(sorted_keys) - 1)
    return np.where(sorted_keys[at] == keys, at, -1)
