"""The consensus on texts.

Their words are lined up, and each column is voted on, as in ROVER (Fiscus, 1997). That suits copies
of one original, such as transcripts. Spliced from different wordings it would be nonsense, so there
the consensus is the answer that comes nearest to it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median, median_low
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from ls_misc.engine.data import IntArray
from ls_misc.engine.fusion.method import (
    AGREEMENT,
    Fused,
    WeightedAnswers,
    chance,
    is_tie,
    unless_outvoted,
    within_tolerance,
)
from ls_misc.engine.fusion.words import (
    NOTHING,
    Words,
    align,
    letter_distance,
    likeness,
    with_compounds,
)

# Copies of one original usually differ in a smaller share of their letters than this.
_NEARLY_EQUAL = 0.3
# Even among transcripts, a task is not spliced if most of its answers are further off than this.
_UNRELATED = 0.5
_TASKS_SAMPLED, _ANSWERS_SAMPLED = 200, 7
# The least central of any more answers to one task could not change a word.
_MOST_VOTERS = 50
# A vote for a word also counts this much for one that is spelt alike.
_SIMILAR_WORD_SHARE = 0.2
# People mishear a word as a simpler one more often than the reverse.
_LENGTH_POWER = 0.3


class _Choice(NamedTuple):
    """The word that wins a column, or none, and those who voted for it."""

    key: str
    voters: Sequence[int]
    chance: float
    tied: bool = False


@dataclass(frozen=True)
class Texts:
    """``are_copies`` says that the answers to a task are attempts at the same words."""

    are_copies: bool

    @classmethod
    def judged_by(cls, tasks: IntArray, answers: Sequence[Words]) -> Texts:
        """The space for these answers: they are copies if nearly equal on a typical disputed task.

        Nearly equal means that the most central answer differs from the others in at most the share
        ``_NEARLY_EQUAL`` of its letters.
        """
        bounds = pairwise([0, *np.bincount(tasks).cumsum().tolist()])
        groups = (answers[start:end][:_ANSWERS_SAMPLED] for start, end in bounds)
        disputed = [group for group in groups if len({answer.keys for answer in group}) > 1]
        spreads = list(map(_spread, disputed[:: len(disputed) // _TASKS_SAMPLED + 1]))
        return cls(not spreads or median(spreads) <= _NEARLY_EQUAL)

    def distance(self, one: Words, other: Words) -> float:
        """The share of the longer text's words that must change to turn one into the other."""
        return Levenshtein.normalized_distance(one.keys, other.keys)

    def fuse(self, votes: WeightedAnswers[Words]) -> Fused[Words]:
        if len(votes.answers) > 1 and len(set(votes.answers)) == 1:
            return Fused(votes.answers[0], chance(sum(votes.evidence), ()))
        answers = with_compounds(votes.answers[:_MOST_VOTERS])
        lined_up = WeightedAnswers(answers, votes.weights, votes.evidence)
        columns = align(answers)
        choices = _vote(columns, lined_up)
        keys = tuple(choice.key for choice in choices if choice.key)
        confidence = within_tolerance([choice.chance for choice in choices], len(keys))
        tied = any(choice.tied for choice in choices)
        if self.are_copies and keys and _are_related(answers):
            return Fused(Words.of(_spell(columns, choices, lined_up)), confidence, tied)
        edits = [Levenshtein.distance(answer.keys, keys) for answer in answers]
        nearest = votes.answers[edits.index(min(edits))]
        if self.are_copies:
            return Fused(nearest, confidence, tied)
        return Fused(nearest, self._mean_similarity(nearest, votes), tied and len(answers) == 2)

    def _mean_similarity(self, wording: Words, votes: WeightedAnswers[Words]) -> float:
        """The weighted mean similarity of the answers to ``wording``.

        This serves as the confidence where no one wording is the right one.
        """
        shared = (1 - self.distance(wording, answer) for answer in votes.answers)
        return float(np.average(list(shared), weights=votes.weights))


def nearly_equal(one: str, other: str) -> bool:
    """Whether two texts could be copies of one original, by a quick look."""
    return (
        Levenshtein.normalized_distance(
            one, other, processor=str.casefold, score_cutoff=_NEARLY_EQUAL
        )
        < 1
    )


def _spread(answers: Sequence[Words]) -> float:
    """How far the most central answer typically is from the others."""
    return min(
        median(letter_distance(one, other) for j, other in enumerate(answers) if j != i)
        for i, one in enumerate(answers)
    )


def _are_related(answers: Sequence[Words]) -> bool:
    """Whether at least half of the other answers are near enough to the first to be spliced."""
    central, *others = answers
    return median_low([letter_distance(central, o) for o in others] or [0]) <= _UNRELATED


def _vote(columns: Sequence[Sequence[int]], votes: WeightedAnswers[Words]) -> list[_Choice]:
    """The winner of each column."""
    # The position NOTHING picks the empty word at the end.
    keys = [(*answer.keys, "") for answer in votes.answers]
    everybody, agreed = range(len(keys)), chance(sum(votes.evidence), ())
    return [
        _Choice(options[0], everybody, agreed)
        if len(set(options)) == 1
        else _choose(options, votes)
        for options in (list(map(tuple.__getitem__, keys, column)) for column in columns)
    ]


def _choose(options: Sequence[str], votes: WeightedAnswers[Words]) -> _Choice:
    """The winner of a column in which the votes differ. An empty option stands for no word."""
    voters: dict[str, list[int]] = {}
    for voter, key in enumerate(options):
        voters.setdefault(key, []).append(voter)
    weights, evidence = votes.weights.__getitem__, votes.evidence.__getitem__
    support = {key: sum(map(weights, own)) * len(own) ** AGREEMENT for key, own in voters.items()}
    words = {key: weight for key, weight in support.items() if key}
    # Those who differ on a word still agree that there is one.
    if support.get("", 0) > sum(words.values()):
        winner = ""
    else:
        winner = max(words, key=lambda word: _word_score(word, words))
    winner = unless_outvoted(winner, options)
    rivals = [key for key in voters if key != winner]
    odds = chance(
        sum(map(evidence, voters[winner])), [sum(map(evidence, voters[k])) for k in rivals]
    )
    tied = any(is_tie(support[key], support[winner]) for key in rivals)
    return _Choice(winner, voters[winner], odds, tied)


def _word_score(word: str, support: dict[str, float]) -> float:
    """The weight for ``word`` and for words spelt like it, with a bonus for its length."""
    from_similar = sum(
        weight * likeness(word, other) for other, weight in support.items() if other != word
    )
    return float((support[word] + _SIMILAR_WORD_SHARE * from_similar) * len(word) ** _LENGTH_POWER)


def _spell(
    columns: Sequence[Sequence[int]], choices: Sequence[_Choice], votes: WeightedAnswers[Words]
) -> str:
    """The text of the winning words, each spelt as most of its voters wrote it.

    The spaces and punctuation between two words come from the answers that have both words.
    """
    texts, weights = [answer.pieces for answer in votes.answers], votes.weights

    def commonest(places: Mapping[int, int]) -> str:
        """The piece with the most weight, given the position of a piece in each voter's text."""
        forms = [texts[voter][at] for voter, at in places.items()]
        if len(set(forms)) == 1:
            return forms[0]
        support = dict.fromkeys(forms, 0.0)
        for voter, form in zip(places, forms, strict=True):
            support[form] += weights[voter] * forms.count(form) ** AGREEMENT
        return max(support, key=support.__getitem__, default=" ")

    kept = [(column, choice) for column, choice in zip(columns, choices, strict=True) if choice.key]
    # Where each column's words are among the pieces of their texts.
    words = [{v: 2 * at + 1 for v, at in enumerate(column) if at != NOTHING} for column, _ in kept]
    spelt = [
        commonest({voter: word[voter] for voter in choice.voters})
        for word, (_, choice) in zip(words, kept, strict=True)
    ]
    pieces = [commonest({v: 0 for v, at in words[0].items() if at == 1} or {0: 0})]
    for (word, following), form in zip(pairwise(words), spelt, strict=False):
        gaps = (
            {v: at - 1 for v, at in following.items() if word.get(v) == at - 2}
            or {v: at - 1 for v, at in following.items() if at > 1}
            or {v: at + 1 for v, at in word.items() if at + 2 < len(texts[v])}
        )
        pieces += form, commonest(gaps)
    ends = {v: -1 for v, at in words[-1].items() if at + 2 == len(texts[v])}
    return "".join([*pieces, spelt[-1], commonest(ends or {0: -1})])
