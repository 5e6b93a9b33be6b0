"""Texts as words, and the words of several texts lined up in columns."""

from __future__ import annotations

import sys
import unicodedata
from collections.abc import Iterator, Sequence, Set
from functools import lru_cache
from operator import add

import regex
from rapidfuzz.distance import Indel, Levenshtein

# Each symbol is a word, and so is each character of a script that is written without spaces.
_ALONE = r"[\p{Ideographic}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}\p{Symbol}]"
_LETTERS = rf"[\w--{_ALONE}]++"
# An apostrophe does not end a word, and a number keeps its sign and its separators.
_SPELT = rf"(?:(?<!\w)-(?=\d))?{_LETTERS}(?:(?:['\u2019]|(?<=\d)[.,:](?=\d)){_LETTERS})*+"
# Looking up a character's properties is slow, and neither a space nor a plain word needs it.
_WORD = regex.compile(rf"(?! )([a-zA-Z]++(?= )|{_SPELT}|(?={_ALONE})\X)", regex.VERSION1)
# Longer stretches in which no word is the same are not worth matching by spelling.
_MOST_CELLS = 100
# Two words that have no letter in common still share a column rather than take one each.
_PAIRING = 0.3
NOTHING = -1

_Strings = tuple[str, ...]


class Words:
    """A text, cut on first use so that nothing of it is lost."""

    __slots__ = ("_keys", "_pieces", "text")

    def __init__(self, text: str, keys: _Strings | None = None, pieces: _Strings = ()) -> None:
        self.text, self._keys, self._pieces = text, keys, pieces

    @property
    def pieces(self) -> _Strings:
        """What stands before the first word, that word as written, what follows it, and so on."""
        if not self._pieces:
            self._pieces = tuple(map(sys.intern, _WORD.split(self.text)))
        return self._pieces

    @property
    def keys(self) -> _Strings:
        """The words, without regard to case or to the way in which a character was typed."""
        if self._keys is None:
            self._keys = tuple(map(_key, self.pieces[1::2]))
        return self._keys


@lru_cache(maxsize=1 << 16)
def _key(word: str) -> str:
    return sys.intern(unicodedata.normalize("NFKC", word).casefold().replace("\u2019", "'"))


def letter_distance(one: Words, other: Words) -> float:
    """The share of the letters that differ, by which a misspelt word is nearly right."""
    # With a hint, the cost follows the number of differences, and not the square of the length.
    letters = "".join(one.keys), "".join(other.keys)
    return Levenshtein.normalized_distance(*letters, score_hint=0.05)


def likeness(word: str, other: str) -> float:
    """The similarity of two words' letters, from 0 to 1."""
    return Indel.normalized_similarity(word, other)


def with_compounds(texts: Sequence[Words]) -> list[Words]:
    """The texts, in which two words are one wherever another text has them as one."""
    known = set[str]().union(*(text.keys for text in texts))
    return [text if known.isdisjoint(_joins(text)) else _joined(text, known) for text in texts]


def _joins(text: Words) -> Iterator[str]:
    """Each two neighbouring words, written as one."""
    return map(add, text.keys, text.keys[1:])


def _joined(text: Words, known: Set[str]) -> Words:
    """``text`` with each two neighbouring words joined if they make a ``known`` word."""
    keys, pieces = list(text.keys), list(text.pieces)
    for at in reversed(range(len(keys) - 1)):
        if (compound := keys[at] + keys[at + 1]) in known:
            keys[at : at + 2] = [compound]
            pieces[2 * at + 1 : 2 * at + 4] = ["".join(pieces[2 * at + 1 : 2 * at + 4])]
    return Words(text.text, tuple(keys), tuple(pieces))


def align(texts: Sequence[Words]) -> list[list[int]]:
    """A row for each text, with the position of its word in each column, or ``NOTHING``.

    Each text is lined up with the columns of those before it, so the best should come first.
    """
    heads = list(texts[0].keys)
    rows = [list(range(len(heads)))]
    for text in texts[1:]:
        keys, row, position = text.keys, [NOTHING] * len(heads), 0
        added: list[tuple[int, int]] = []
        for at, own, length in _matches(heads, keys):
            if position < own:
                added += [(at, unmatched) for unmatched in range(position, own)]
            position = own + length
            row[at : at + length] = range(own, position)
        for at, own in reversed(added):
            for earlier in rows:
                earlier.insert(at, NOTHING)
            row.insert(at, own)
            heads.insert(at, keys[own])
        rows.append(row)
    for row, text in zip(rows, texts, strict=True):
        if len(text.keys) < len(heads):
            _close_up(row, heads, text.keys)
    return rows


def _close_up(row: list[int], heads: Sequence[str], keys: Sequence[str]) -> None:
    """Move the words of a row to the earliest columns that they match, in place.

    Where words repeat, a text fits in several ways. All texts must take the same way for their
    votes to fall in one column.
    """
    free = row.index(NOTHING)
    for at, position in enumerate(row[free:], free):
        if position == NOTHING:
            continue
        if free < at and heads[free] == keys[position]:
            row[free], row[at] = position, NOTHING
            free += 1
        else:
            free = at + 1


def _matches(one: Sequence[str], other: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    """The start in either, and the length, of each run that corresponds. The last is empty."""
    i = j = 0
    for a, b, length in Levenshtein.editops(one, other).as_matching_blocks():
        if 1 < (a - i) * (b - j) <= _MOST_CELLS:
            yield from ((i + x, j + y, 1) for x, y in _by_spelling(one[i:a], other[j:b]))
        elif a > i and b > j:
            yield i, j, min(a - i, b - j)
        yield a, b, length
        i, j = a + length, b + length


def _by_spelling(one: Sequence[str], other: Sequence[str]) -> list[tuple[int, int]]:
    """The pairs of words that are most alike in all, without crossing."""
    best = [[0.0] * (len(other) + 1)]
    for word in one:
        above, row = best[-1], [0.0]
        for j, rival in enumerate(other):
            row.append(max(above[j] + _PAIRING + likeness(word, rival), above[j + 1], row[j]))
        best.append(row)
    pairs, i, j = [], len(one), len(other)
    while i and j:
        if best[i][j] == best[i - 1][j]:
            i -= 1
        elif best[i][j] == best[i][j - 1]:
            j -= 1
        else:
            i, j = i - 1, j - 1
            pairs.append((i, j))
    return pairs[::-1]
