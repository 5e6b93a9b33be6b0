"""Vote on the columns of lined-up texts, and spell out the winning words, on many tasks at once."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.fusion.tally import Tally
from ls_misc.engine.fusion.words import NOTHING, Words, likeness

Strings = NDArray[np.object_]

# A vote for a word also counts this much for one that is spelt alike.
_SIMILAR_WORD_SHARE = 0.2
# People mishear a word as a simpler one more often than the reverse.
_LENGTH_POWER = 0.3


class Columns:
    """The columns of several tasks side by side, with a row for each voter.

    Parameters
    ----------
    texts, positions
        For each task, its voters' texts and their rows from ``align``.
    weights : array, shape (n_voters, n_tasks)

    Attributes
    ----------
    tasks, winners : array, shape (n_columns,)
        Each column's task, and the option of ``tally`` that wins it. An empty one is for no word.
    n_words : array, shape (n_tasks,)
        How many columns a word has won.
    """

    def __init__(
        self, texts: Sequence[Sequence[Words]], positions: Sequence[IntArray], weights: FloatArray
    ) -> None:
        self.tasks = np.repeat(np.arange(len(texts)), [own.shape[1] for own in positions])
        self._positions, self._weights = np.hstack(positions, dtype=np.int64), weights
        every_text = list(chain.from_iterable(texts))
        self._pieces, self._first_pieces, self._last_pieces = _end_to_end(
            [text.pieces for text in every_text], len(texts)
        )
        keys, first_keys, _ = _end_to_end([text.keys for text in every_text], len(texts))
        at = np.where(self._positions == NOTHING, -1, first_keys[:, self.tasks] + self._positions)
        self.tally = Tally(keys[at], weights[:, self.tasks])
        self.winners = _choose(self.tally, self._positions != NOTHING)
        self._kept = np.flatnonzero(self._positions[self.winners, self.tally.parts] != NOTHING)
        self.n_words = np.bincount(self.tasks[self._kept], minlength=len(texts))
        self._bounds = [0, *self.n_words.cumsum().tolist()]

    def keys_on(self, task: int) -> list[str]:
        """The words that won a task's columns."""
        kept = self._kept[self._bounds[task] : self._bounds[task + 1]]
        return list(self.tally.options[self.winners[kept], kept])

    def spell(self) -> list[str]:
        """Each task's winning words, each spelt as most of its voters wrote it.

        The spaces and punctuation between two words come from the answers that have both words.
        """
        kept = self._kept
        tasks, positions = self.tasks[kept], self._positions[:, kept]
        has_word = positions != NOTHING
        # Where each voter's word in each column is among the pieces.
        words = self._first_pieces[:, tasks] + 2 * positions + 1
        is_last = words + 1 == self._last_pieces[:, tasks]
        spelt = self._commonest(words, self.tally.firsts[:, kept] == self.winners[kept], tasks)

        # What follows a word is taken from before the next, or else from after the word itself.
        following = np.roll(words, -1, axis=1)
        has_following = np.roll(positions > 0, -1, axis=1)
        has_both = has_word & has_following & (following == words + 2)
        voters = np.where(has_both.any(axis=0), has_both, has_following)
        gaps = np.where(voters.any(axis=0), following - 1, words + 1)
        voters = np.where(voters.any(axis=0), voters, has_word & ~is_last)
        after = np.where(voters.any(axis=0), self._commonest(gaps, voters, tasks), " ")

        worded = np.flatnonzero(self.n_words)
        starts, ends = tasks.searchsorted(worded), tasks.searchsorted(worded, "right") - 1
        before = np.full(len(self.n_words), "", object)
        begins_there, ends_there = positions[:, starts] == 0, (has_word & is_last)[:, ends]
        before[worded] = self._commonest(self._first_pieces[:, worded], begins_there, worded)
        after[ends] = self._commonest(self._last_pieces[:, worded], ends_there, worded)
        pieces = np.column_stack([spelt, after]).ravel().tolist()
        return [
            opening + "".join(pieces[2 * start : 2 * end])
            for opening, (start, end) in zip(before, pairwise(self._bounds), strict=True)
        ]

    def _commonest(self, places: IntArray, voters: BoolArray, tasks: IntArray) -> Strings:
        """Of the pieces at the ``voters``' places, that with the most weight, or else the first."""
        pieces = self._pieces[np.where(voters, places, -1)]
        found: Strings = self._pieces[places[voters.argmax(axis=0), np.arange(len(tasks))]]
        disputed = np.flatnonzero(((pieces != found) & voters).any(axis=0))
        pieces[~voters] = None
        tally = Tally(pieces[:, disputed], self._weights[:, tasks[disputed]] * voters[:, disputed])
        found[disputed] = tally.of(tally.leaders())
        return found


def _end_to_end(lists: Sequence[Sequence[str]], n_tasks: int) -> tuple[Strings, IntArray, IntArray]:
    """The strings of each task's voters and then an empty one, with each list's first and last.

    The two positions have the shape ``(n_voters, n_tasks)``.
    """
    sizes = np.array(list(map(len, lists)))
    ends = sizes.cumsum()
    strings = np.fromiter(chain(*lists, [""]), object, ends[-1] + 1)
    return strings, (ends - sizes).reshape(n_tasks, -1).T, (ends - 1).reshape(n_tasks, -1).T


def _choose(tally: Tally, has_word: BoolArray) -> IntArray:
    """The winner of each column."""
    support = tally.support * has_word
    winners = support.argmax(axis=0)
    disputed = np.flatnonzero(np.count_nonzero(support, axis=0) > 1)
    winners[disputed] = _scores(tally.options[:, disputed], support[:, disputed]).argmax(axis=0)
    # Those who differ on a word still agree that there is one.
    for_none = tally.support * ~has_word
    is_dropped = for_none.sum(axis=0) > support.sum(axis=0)
    return tally.unless_outvoted(np.where(is_dropped, for_none.argmax(axis=0), winners))


def _scores(words: Strings, support: FloatArray) -> FloatArray:
    """The weight for each word and for words spelt like it, with a bonus for its length."""
    is_option, from_similar = support > 0, np.zeros(support.shape)
    for voter in range(len(words) - 1):
        later, columns = np.nonzero(is_option[voter + 1 :] & is_option[voter])
        rivals = voter + 1 + later, columns
        alike = np.fromiter(map(likeness, words[voter, columns], words[rivals]), float)
        from_similar[rivals] += support[voter, columns] * alike
        np.add.at(from_similar[voter], columns, support[rivals] * alike)
    lengths = np.vectorize(len, [float])(words)
    scores: FloatArray = (support + _SIMILAR_WORD_SHARE * from_similar) * lengths**_LENGTH_POWER
    return scores
