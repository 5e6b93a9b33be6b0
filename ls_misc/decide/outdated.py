"""Lower the confidence of the answers that have no vote since the guideline changed.

How likely the change is to touch such an answer is learnt from the later votes: first from the
words whose labels have flipped, then from the labels that have become rarer on the other tasks,
and last from how much more than that the redone tasks have changed.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import compress, repeat
from typing import NamedTuple

import numpy as np

from ls_misc.decide.cases import CaseReader
from ls_misc.decide.decision import Decision
from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.fusion.comparison import pairs_within
from ls_misc.engine.project_wide import project_wide_call, require
from ls_misc.engine.quality.steps import Cases, moved_shares
from ls_misc.polls.outcome import Outcome, Outdated
from ls_misc.polls.poll import Poll
from ls_misc.questions.base import compare_columns

# The share of an answer that is taken to be wrong for no known reason, until redone tasks tell:
# while nothing shows what has changed, and once something does.
_UNKNOWN_CHANGE, _KNOWN_CHANGE = 0.25, 0.01
# That share has the weight of this many redone tasks.
_PRIOR_TASKS = 10
_MOST_PAIRS = 5000
_HIGHEST_RISK = 0.99


class _Risk(NamedTuple):
    """For each vote: the chance that the change touches it, and the share of it that is wrong.

    The two differ for regions, where a change may touch only some of a task's.
    """

    chance: FloatArray
    loss: FloatArray


def discount_outdated(decision: Decision) -> Decision:
    """Mark the outdated answers, and take from their confidence what the change may have cost."""
    if (changed_at := decision.polls.guideline_changed_at) is None:
        return decision
    risks = project_wide_call("risks of outdated answers", _risks_by_item, decision, changed_at)
    outcomes = dict(decision.outcomes)
    for name, outcome in decision.outcomes.items():
        is_outdated = _outdated_items(outcome.poll, changed_at)
        if not is_outdated.any():
            continue
        items = list(map(repr, compress(outcome.poll.items.names, is_outdated)))
        known = risks.get(name, {})
        require(known.keys() >= set(items), "an answer is newly outdated")
        chance, loss = np.zeros((2, len(is_outdated)))
        chance[is_outdated], loss[is_outdated] = np.transpose([known[item] for item in items])
        outcome = outcome.with_confidence(outcome.confidence * (1 - loss))
        outcomes[name] = replace(outcome, outdated=Outdated(is_outdated, chance))
    return replace(decision, outcomes=outcomes)


def _outdated_items(poll: Poll, changed_at: float) -> BoolArray:
    """Which items have only earlier votes. A gold answer has no time, and is not earlier."""
    is_current = ~(poll.saved_at < changed_at)
    found: BoolArray = np.bincount(poll.items.codes, is_current) == 0
    return found


def _risks_by_item(
    decision: Decision, changed_at: float
) -> dict[str, dict[str, tuple[float, float]]]:
    """For each question and item, the mean ``chance`` and ``loss`` of the item's votes.

    Items go by their ``repr``, by which a region is the same in a subset of the tasks.
    """
    readers = {
        question.name: CaseReader.of(question, outcome, decision.polls)
        for question, outcome in decision
        if (outcome.poll.saved_at < changed_at).any()
    }
    explained = {name: _by_moved_labels(reader, changed_at) for name, reader in readers.items()}
    is_known = any(risk.chance.max() > _UNKNOWN_CHANGE for risk in explained.values())
    prior = _KNOWN_CHANGE if is_known else _UNKNOWN_CHANGE
    risks = {}
    for name, reader in readers.items():
        risk, items = explained[name], reader.poll.items
        rest = _unexplained_loss(reader, decision.outcomes[name], risk.loss, changed_at, prior)
        chances = _mean_by(items.codes, (risk.chance + rest).clip(0, _HIGHEST_RISK))
        losses = _mean_by(items.codes, (risk.loss + rest).clip(0, _HIGHEST_RISK))
        pairs = zip(chances.tolist(), losses.tolist(), strict=True)
        risks[name] = dict(zip(map(repr, items.names), pairs, strict=True))
    return risks


def _by_moved_labels(reader: CaseReader, changed_at: float) -> _Risk:
    """Judge the earlier votes by their words, and those that no word touches by their labels."""
    poll = reader.poll
    is_earlier, is_later = poll.saved_at < changed_at, poll.saved_at >= changed_at
    earlier = np.flatnonzero(is_earlier)
    chance, n_moved = np.zeros((2, len(poll)))

    def add(cases: Cases, moved: dict[int, float]) -> None:
        """Charge each of the cases' votes with the share of such cases that have ``moved``."""
        shares = np.fromiter(map(moved.get, cases.keys.tolist(), repeat(0.0)), float)
        np.maximum.at(chance, cases.votes, shares)
        np.add.at(n_moved, cases.votes, shares)

    sample = np.r_[reader.sample(is_earlier), reader.sample(is_later)]
    words = reader.by_word(sample)
    if moved_by_word := moved_shares(words, changed_at):
        for rows in np.array_split(earlier, reader.n_parts(is_earlier)):
            add(reader.by_word(rows), moved_by_word)

    moved_words = words.contexts[np.isin(words.keys, list(moved_by_word))]
    without_such_words = np.setdiff1d(sample, words.votes[np.isin(words.contexts, moved_words)])
    moved_by_label = moved_shares(reader.overall(without_such_words), changed_at)
    add(reader.overall(earlier[chance[earlier] == 0]), moved_by_label)

    if not reader.question.is_drawn:
        return _Risk(chance, chance)
    n_regions = np.fromiter(map(len, poll.answers.names), int)[poll.answers.codes]
    return _Risk(chance, np.minimum(n_moved / n_regions.clip(1), chance))


def _unexplained_loss(
    reader: CaseReader, outcome: Outcome, loss: FloatArray, changed_at: float, prior: float
) -> FloatArray:
    """For each vote: how much more than ``loss`` its answer has lost on the tasks that were redone.

    People also differ under one guideline, so that much is taken off. Each answer's figure is
    shrunk toward that of all answers, and that toward the ``prior``.
    """
    poll = reader.poll
    is_earlier = poll.saved_at < changed_at
    # In a pair of votes from both sides of the change, the earlier vote comes first.
    first, second = pairs_within(poll.items.codes)
    first, second = np.where(is_earlier[first], [first, second], [second, first])
    is_across = is_earlier[first] & ~is_earlier[second]
    if not is_across.any():
        return np.full(len(poll), prior)

    def disagreement(chosen: BoolArray) -> tuple[IntArray, FloatArray]:
        """For a sample of these pairs: the first vote, and how far the second differs from it."""
        pairs = np.flatnonzero(chosen)
        pairs = pairs[:: 1 + len(pairs) // _MOST_PAIRS]
        answers = poll.answers.take(first[pairs]), poll.answers.take(second[pairs])
        return first[pairs], 1 - compare_columns(reader.question, outcome, *answers).credit

    _, on_one_side = disagreement(~is_across)
    votes, across = disagreement(is_across)
    excess = across - on_one_side.sum() / max(len(on_one_side), 1) - loss[votes]
    # A task counts once, and says little of the others if the change was known to touch it.
    items, answers = poll.items.codes[votes], poll.answers.codes[votes]
    weights = (1 - loss[votes]) / np.bincount(items)[items]
    overall = (weights @ excess + _PRIOR_TASKS * prior) / (weights.sum() + _PRIOR_TASKS)
    sums = np.bincount(answers, weights * excess, len(poll.answers.names))
    n_tasks = np.bincount(answers, weights, len(poll.answers.names))
    by_answer: FloatArray = (sums + _PRIOR_TASKS * overall) / (n_tasks + _PRIOR_TASKS)
    return by_answer[poll.answers.codes]


def _mean_by(groups: IntArray, values: FloatArray) -> FloatArray:
    return np.bincount(groups, values) / np.bincount(groups)
