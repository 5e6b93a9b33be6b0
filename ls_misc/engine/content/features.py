"""Turn texts in any script, or lists of numbers, into features for a linear model."""

from __future__ import annotations

import hashlib
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Any, cast

import mmh3
import numpy as np
import scipy

from ls_misc.engine.data import FloatArray, IntArray
from ls_misc.engine.memory import blocks

# A text, or an embedding. The values of one set of features are all of one kind and length.
Value = str | FloatArray

# Scripts that put no space between words. Each of their characters counts as a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
LETTER = rf"[^\W{_UNSPACED}]"
WORD = rf"{LETTER}+|\S"
# Two words are a pair if they are at most this far apart, as "not" and "good" in "not very good".
_PAIR_DISTANCE = 3
_NGRAM_LENGTHS = (3, 4, 5)
_HASHES = 2**22
# Texts are cut to the same length, so that all of them have about this many characters.
_ALL_CHARACTERS, _SHORTEST_CUT, _LONGEST_CUT = 30_000_000, 150, 4000
# An embedding is described by its likeness to this many others.
_LANDMARKS = 500
_BLOCK_ROWS = 4096


def key_of(value: Value) -> int:
    """Return a 63-bit hash that is equal for texts that differ only in case and white space."""
    if isinstance(value, str):
        raw = " ".join(_folded(value).split()).encode(errors="replace")
    else:
        raw = value.tobytes()
    return int.from_bytes(hashlib.blake2b(raw, digest_size=8).digest(), "big") >> 1


@dataclass(frozen=True, eq=False)
class Features:
    """A row for each value, of about unit length, as the product ``rows @ expansion``.

    A text's character n-grams follow from its words. Keeping the two factors apart takes a fifth
    of the time and memory of their product.
    """

    rows: Any
    expansion: Any

    @classmethod
    def of(cls, values: Sequence[Value]) -> Features:
        if isinstance(values[0], str):
            return _of_texts(cast("Sequence[str]", values))
        return _of_embeddings(np.array(values, float))

    def __len__(self) -> int:
        return int(self.rows.shape[0])

    def kernel_times(self, columns: FloatArray) -> FloatArray:
        """Multiply by the ``(n_values, n_values)`` matrix of similarities, without making it."""
        expanded = self.expansion.T @ (self.rows.T @ columns)
        product: FloatArray = self.rows @ (self.expansion @ expanded)
        return product

    def similarities(self, rows: IntArray) -> Iterator[FloatArray]:
        """Yield the similarity of each of these rows to every row."""
        for block in blocks(len(rows), 1, size=32):
            chosen = np.arange(len(self))[:, None] == rows[block]
            yield from self.kernel_times(chosen.astype(np.float32)).T


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _of_texts(texts: Sequence[str]) -> Features:
    """Give a third of the weight each to words and punctuation, pairs of words, and n-grams."""
    import regex  # Slow to import.

    cut = int(np.clip(_ALL_CHARACTERS // len(texts), _SHORTEST_CUT, _LONGEST_CUT))
    pattern = regex.compile(WORD)

    def words_in(text: str) -> list[str]:
        # JSON may hold half of a surrogate pair, which cannot be hashed.
        start = text.strip()[:cut].encode(errors="replace").decode()
        return pattern.findall(_folded(start)) or ["_"]

    def pairs_in(text: str) -> Iterator[str]:
        words = words_in(text)
        pairs = (zip(words, words[gap:], strict=False) for gap in range(1, _PAIR_DISTANCE + 1))
        return map(" ".join, chain.from_iterable(pairs))

    vocabulary: dict[str, int] = defaultdict(count().__next__)
    words = _counts(*_coded(map(words_in, texts), vocabulary.__getitem__)).sign()
    pairs = _hashed_counts(map(pairs_in, texts))
    spelling = _hashed_counts(map(_ngrams_in, vocabulary))
    spelling, shared = _weighted(spelling, spelling.T @ words.sum(axis=0), len(texts))
    lengths = [
        _lengths(words[block] @ spelling) for block in blocks(len(texts), 1, size=_BLOCK_ROWS)
    ]
    spelt = scipy.sparse.diags_array(1 / np.concatenate(lengths)) @ words
    rows = scipy.sparse.hstack([_unit_rows(words), _unit_rows(pairs), spelt], format="csr")
    rows.data /= np.sqrt(3)
    same = scipy.sparse.eye_array(rows.shape[1] - spelt.shape[1], dtype=np.float32)
    return Features(rows, scipy.sparse.block_diag([same, spelling[:, shared]], format="csr"))


def _ngrams_in(word: str) -> list[str]:
    padded = f" {word} "
    return [padded[at : at + n] for n in _NGRAM_LENGTHS for at in range(len(padded) - n + 1)]


def _coded(rows: Iterable[Iterable[str]], code: Callable[[str], int]) -> tuple[IntArray, IntArray]:
    """Return the codes of all the rows' terms, and the bounds of the rows among them."""
    codes, bounds = array("i"), [0]
    for terms in rows:
        codes.extend(map(code, terms))
        bounds.append(len(codes))
    return np.frombuffer(codes, np.int32), np.array(bounds, np.int32)


def _counts(columns: IntArray, bounds: IntArray) -> Any:
    """Count how often each row has each column. scikit-learn would take a second to import."""
    shape = len(bounds) - 1, columns.max(initial=0) + 1
    counts = scipy.sparse.csr_array((np.ones(len(columns), np.float32), columns, bounds), shape)
    counts.sum_duplicates()
    return counts


def _hashed_counts(rows: Iterable[Iterable[str]]) -> Any:
    """Count each row's terms, with a column for each hash that occurs."""
    hashes, bounds = _coded(rows, mmh3.hash)
    return _counts(without_gaps(np.abs(hashes) % _HASHES)[1], bounds)


def without_gaps(hashes: IntArray) -> tuple[IntArray, IntArray]:
    """Return the distinct hashes in order, and each hash's position among them, without sorting."""
    occurs = np.zeros(hashes.max(initial=0) + 1, bool)
    occurs[hashes] = True
    distinct = np.flatnonzero(occurs)
    positions = np.empty(len(occurs), np.int32)
    positions[distinct] = np.arange(len(distinct))
    return distinct, positions[hashes]


def _weighted(present: Any, frequency: FloatArray | IntArray, n_texts: int) -> tuple[Any, IntArray]:
    """Weigh each column by its rarity. Also return the columns that several texts have."""
    rarity = 1 + np.log(n_texts / np.clip(frequency, 1, n_texts))
    weights = np.sqrt(rarity).astype(np.float32)[present.indices]
    weighted = scipy.sparse.csr_array((weights, present.indices, present.indptr), present.shape)
    return weighted, np.flatnonzero(frequency > 1)


def _lengths(rows: Any) -> FloatArray:
    lengths: FloatArray = np.sqrt(rows.power(2).sum(axis=1)).clip(1)
    return lengths


def _unit_rows(present: Any) -> Any:
    """Weigh the columns, scale each row to unit length, and drop what only one text has."""
    n_texts, width = present.shape
    weighted, shared = _weighted(present, np.bincount(present.indices, minlength=width), n_texts)
    weighted.data /= np.repeat(_lengths(weighted), np.diff(weighted.indptr))
    return weighted[:, shared]


def _of_embeddings(numbers: FloatArray) -> Features:
    """Approximate a Gaussian kernel on the standardised numbers, scaled to unit length."""
    # Slow to import.
    from sklearn.kernel_approximation import Nystroem
    from sklearn.preprocessing import normalize, scale

    kernel = Nystroem(gamma=1.0, n_components=min(_LANDMARKS, len(numbers)), random_state=0)
    rows = kernel.fit_transform(normalize(scale(numbers)).astype(np.float32))
    return Features(rows, scipy.sparse.eye_array(rows.shape[1], dtype=np.float32, format="csr"))
