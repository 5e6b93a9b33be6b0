"""Cut texts in any script into tokens, and describe each token by itself and its neighbours."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np

from ls_misc.engine.content.features import WORD
from ls_misc.engine.data import FloatArray, IntArray

_HASH_BITS = 18
N_HASHES = 2**_HASH_BITS
# The odd number nearest to 2**64 over the golden ratio, whose multiples are evenly spread.
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_AFFIX = 3
# More than any text's length, so that a text's number and an offset make one sorted key.
_STRIDE = 2**32


class TextSpans(NamedTuple):
    """Stretches of numbered texts, in code points with the end left out, and their label codes."""

    texts: IntArray
    starts: IntArray
    ends: IntArray
    labels: IntArray

    @classmethod
    def of(cls, rows: Sequence[tuple[int, int, int, int]]) -> TextSpans:
        return cls(*np.array(rows, np.int64).reshape(-1, len(cls._fields)).T)


@dataclass(frozen=True, eq=False)
class Tokens:
    """The tokens of numbered texts, in order: each one's text and its offsets there."""

    texts: IntArray
    starts: IntArray
    ends: IntArray

    def __len__(self) -> int:
        return len(self.texts)

    def within(self, spans: TextSpans) -> tuple[IntArray, IntArray]:
        """Return each span's first token and the one after its last, which are equal for none.

        A token is in a span if its middle is.
        """
        middles = self.texts * _STRIDE + (self.starts + self.ends - 1) // 2
        offsets = spans.texts * _STRIDE
        first = middles.searchsorted(offsets + spans.starts)
        return first, middles.searchsorted(offsets + spans.ends)

    def mean_around(self, values: FloatArray, reach: int) -> FloatArray:
        """Return the mean value of the tokens of the same text within ``reach`` of each token."""
        rows, sizes = np.arange(len(self)), np.bincount(self.texts)
        ends = np.cumsum(sizes)
        first = np.maximum(rows - reach, (ends - sizes)[self.texts])
        return mean_between(values, first, np.minimum(rows + reach + 1, ends[self.texts]))


def mean_between(values: FloatArray, first: IntArray, stop: IntArray) -> FloatArray:
    """Return the mean of each range of rows, or 0 for an empty range."""
    totals = np.cumsum(np.insert(values, 0, 0, axis=0), axis=0, dtype=float)
    means: FloatArray = ((totals[stop] - totals[first]).T / np.maximum(stop - first, 1)).T
    return means


def tokenise(texts: Sequence[str], most: int | None = None) -> tuple[Tokens, IntArray]:
    """Return the ``most`` first tokens of each text, and a row of hashed features for each token.

    A hash is the same in every run, so a stored model can read new texts.
    """
    codes: dict[str, int] = {}
    found = (
        (number, *match.span(), codes.setdefault(match[0], len(codes)))
        for number, text in enumerate(texts)
        for match in islice(_pattern().finditer(text), most)
    )
    numbers, starts, ends, words = np.fromiter(found, np.dtype((np.int64, 4))).T
    spellings = np.fromiter(map(_spelling, codes), np.dtype((np.uint64, 4)))
    return Tokens(numbers, starts, ends), _features(numbers, spellings[words])


def count_tokens(text: str) -> int:
    return len(_pattern().findall(text))


@cache
def _pattern() -> Any:
    import regex  # Slow to import.

    return regex.compile(WORD)


def _spelling(word: str) -> list[int]:
    """Hash the word, its shape (such as ``Xx`` or ``d``), its beginning and its ending."""
    folded, shape = word.casefold(), "".join(kind for kind, _ in groupby(word, _kind_of))
    parts = folded, shape, folded[:_AFFIX], folded[-_AFFIX:]
    return [zlib.crc32(part.encode(errors="replace")) for part in parts]


def _kind_of(character: str) -> str:
    if character.isdigit():
        return "d"
    if character.isalpha():
        return "X" if character.isupper() else "x" if character.islower() else "a"
    return character


def _features(texts: IntArray, spellings: IntArray) -> IntArray:
    word, shape, beginning, ending = spellings.T

    def beside(hashes: IntArray, step: int) -> IntArray:
        """The hash of the token that is ``step`` further on, or 0 past an end of the text."""
        rows = np.arange(len(texts)) + step
        nearest = rows.clip(0, len(texts) - 1)
        found: IntArray = hashes[nearest] * ((rows == nearest) & (texts[nearest] == texts))
        return found

    features = [
        *([own] for own in (word, shape, beginning, ending)),
        *([beside(word, step)] for step in (-2, -1, 1, 2)),
        *([beside(shape, step)] for step in (-1, 1)),
        *([word, beside(word, step)] for step in (-1, 1)),
        [beside(shape, -1), shape, beside(shape, 1)],
    ]
    hashed = np.empty((len(texts), len(features)), np.int32)
    for column, parts in enumerate(features):
        mixed = np.full(len(texts), column + 1, np.uint64) * _SPREAD
        for part in parts:
            mixed = (mixed + part) * _SPREAD
        hashed[:, column] = mixed >> np.uint64(64 - _HASH_BITS)
    return hashed.astype(np.int64)
