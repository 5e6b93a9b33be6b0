"""Lower the confidence of the answers that have no vote since the guideline changed.

How likely the change is to touch such an answer is learnt from the later votes: first from the
words whose labels have flipped, then from the labels that have become rarer on the other tasks,
and last from how much more than that the redone tasks have changed.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import repeat
from typing import NamedTuple

import numpy as np

from ls_misc.decide.cases import CaseReader
from ls_misc.decide.decision import Decision
from ls_misc.engine.data import FloatArray, IntArray
from ls_misc.engine.fusion.comparison import pairs_within
from ls_misc.engine.project_wide import require
from ls_misc.engine.quality.steps import Cases, moved_shares
from ls_misc.polls.columns import positions
from ls_misc.polls.outcome import Outcome, Outdated
from ls_misc.questions.base import compare_columns

# The share of an answer that is taken to be wrong for no known reason, until redone tasks tell:
# while nothing shows what has changed, and once something does.
_UNKNOWN_CHANGE, _KNOWN_CHANGE = 0.25, 0.01
# That share has the weight of this many redone tasks.
_PRIOR_TASKS = 10
_MOST_PAIRS = 5000
_SUREST = 0.99


class _Touched(NamedTuple):
    """For each vote: the chance that the change touches it, and the credit that it should lose."""

    chance: FloatArray
    loss: FloatArray


def discount_outdated(decision: Decision) -> Decision:
    """Mark the outdated answers, and take from their confidence what the change may have cost."""
    if (changed_at := decision.polls.guideline_changed_at) is None:
        return decision
    readers = {
        question.name: CaseReader.of(question, outcome, decision.polls)
        for question, outcome in decision
        if (outcome.poll.saved_at < changed_at).any()
    }
    require(not readers, "a task is outdated")
    touched = {name: _by_moved_labels(reader, changed_at) for name, reader in readers.items()}
    is_known = any(one.chance.max() > _UNKNOWN_CHANGE for one in touched.values())
    prior = _KNOWN_CHANGE if is_known else _UNKNOWN_CHANGE
    outcomes = dict(decision.outcomes)
    for name, reader in readers.items():
        outcome, (chance, loss) = outcomes[name], touched[name]
        unexplained = _unexplained_loss(reader, outcome, loss, changed_at, prior)
        items = positions(reader.poll.items.names, outcome.poll.items.names)
        has_later = np.bincount(outcome.poll.items.codes, ~(outcome.poll.saved_at < changed_at))
        is_outdated = has_later == 0
        chance, loss = (
            _mean_by(reader.poll.items.codes, (own + unexplained).clip(0, _SUREST))[items]
            * is_outdated
            for own in (chance, loss)
        )
        outcome = outcome.with_confidence(outcome.confidence * (1 - loss))
        outcomes[name] = replace(outcome, outdated=Outdated(is_outdated, chance))
    return replace(decision, outcomes=outcomes)


def _by_moved_labels(reader: CaseReader, changed_at: float) -> _Touched:
    """Judge the earlier votes by their words, and those that no word touches by their labels."""
    poll = reader.poll
    is_earlier, is_later = poll.saved_at < changed_at, poll.saved_at >= changed_at
    chance, n_moved = np.zeros((2, len(poll)))
    sample = np.r_[reader.sample(is_earlier), reader.sample(is_later)]
    in_words = reader.by_word(sample)
    by_word = moved_shares(in_words, changed_at)

    def add(cases: Cases, moved: dict[int, float]) -> None:
        shares = np.fromiter(map(moved.get, cases.keys.tolist(), repeat(0.0)), float)
        np.maximum.at(chance, cases.votes, shares)
        np.add.at(n_moved, cases.votes, shares)

    earlier = np.flatnonzero(is_earlier)
    for rows in np.array_split(earlier, reader.n_parts(is_earlier)) if by_word else ():
        add(reader.by_word(rows), by_word)
    flipped = in_words.contexts[np.isin(in_words.keys, list(by_word))]
    others = np.setdiff1d(sample, in_words.votes[np.isin(in_words.contexts, flipped)])
    add(
        reader.overall(earlier[chance[earlier] == 0]),
        moved_shares(reader.overall(others), changed_at),
    )
    if not reader.question.is_drawn:
        return _Touched(chance, chance)
    n_regions = np.fromiter(map(len, poll.answers.names), int)[poll.answers.codes]
    return _Touched(chance, np.minimum(n_moved / n_regions.clip(1), chance))


def _unexplained_loss(
    reader: CaseReader, outcome: Outcome, loss: FloatArray, changed_at: float, prior: float
) -> FloatArray:
    """For each vote: how much more than ``loss`` its answer has lost on the tasks that were redone.

    People also differ under one guideline, so that much is taken off.
    """
    poll = reader.poll
    is_earlier = poll.saved_at < changed_at
    one, other = pairs_within(poll.items.codes)
    one, other = np.where(is_earlier[one], [one, other], [other, one])

    def differences(pairs: IntArray) -> tuple[IntArray, FloatArray]:
        pairs = pairs[:: 1 + len(pairs) // _MOST_PAIRS]
        answers = poll.answers.take(one[pairs]), poll.answers.take(other[pairs])
        return one[pairs], 1 - compare_columns(reader.question, outcome, *answers).credit

    is_across = is_earlier[one] & ~is_earlier[other]
    if not is_across.any():
        return np.full(len(poll), prior)
    _, usual = differences(np.flatnonzero(~is_across))
    votes, found = differences(np.flatnonzero(is_across))
    excess = found - usual.sum() / max(len(usual), 1) - loss[votes]
    # A task counts once, and says little of the others if the change was known to touch it.
    items, answers = poll.items.codes[votes], poll.answers.codes[votes]
    weights = (1 - loss[votes]) / np.bincount(items)[items]
    overall = (weights @ excess + _PRIOR_TASKS * prior) / (weights.sum() + _PRIOR_TASKS)
    sums, n = (
        np.bincount(answers, x, len(poll.answers.names)) for x in (weights * excess, weights)
    )
    by_answer: FloatArray = (sums + _PRIOR_TASKS * overall) / (n + _PRIOR_TASKS)
    return by_answer[poll.answers.codes]


def _mean_by(groups: IntArray, values: FloatArray) -> FloatArray:
    return np.bincount(groups, values) / np.bincount(groups)
