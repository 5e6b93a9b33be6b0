"""Read the columns of a plain CSV file with NumPy, without making a string for every cell.

Plain means no quotes, short cells, and the same number of them on every line, as programs write
large tables. On anything else this module gives up, and the general reader decides.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ls_misc.engine.data import IntArray
from ls_misc.files.encoding import WINDOWS
from ls_misc.files.limits import MB
from ls_misc.files.source import Source
from ls_misc.polls.poll import Column

# The bytes of each cell as 64-bit words, last word first, padded in front with zeros.
_Words = NDArray[np.uint64]

_BLOCK = MB
_MAX_WORDS = 12
_FEW_VALUES = 4096
_LAST_BYTES = np.array([2 ** (8 * n) - 1 for n in range(9)], np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
# In these, a byte below 128 always stands for its ASCII character.
_CODECS = {"utf-8": "utf-8", "utf-8-sig": "utf-8", WINDOWS: WINDOWS}


class _NotPlainError(Exception):
    pass


def plain_columns(
    source: Source, delimiter: str, width: int, positions: Sequence[int]
) -> list[Column[str]] | None:
    """The columns at these positions, below a header on the first line. ``None`` if not plain."""
    if source.encoding not in _CODECS:
        return None
    parts: list[list[_Words]] = [[] for _ in positions]
    try:
        for block in _blocks(source):
            starts, ends = _cell_bounds(block, delimiter, width)
            for column, at in zip(parts, positions, strict=True):
                column.append(_words(block, starts[:, at], ends[:, at]))
        return [_column(_stacked(parts.pop(0)), _CODECS[source.encoding]) for _ in positions]
    except _NotPlainError:
        return None


def _blocks(source: Source) -> Iterator[bytes]:
    """Whole lines below the header, each ending in a bare line feed."""
    with source.path.open("rb") as stream:
        header = stream.readline(_BLOCK)
        if not header.endswith(b"\n") or b"\r" in header[:-2] or header.count(b'"') % 2:
            raise _NotPlainError
        while block := stream.read(_BLOCK) + stream.readline(_BLOCK):
            if not stream.peek(1):
                block = block.rstrip(b"\r\n") + b"\n"
            block = block.replace(b"\r\n", b"\n")
            if not block.endswith(b"\n") or any(byte in block for byte in b'"\r\0'):
                raise _NotPlainError
            yield block


def _cell_bounds(block: bytes, delimiter: str, width: int) -> tuple[IntArray, IntArray]:
    """Where each cell starts and ends, shape ``(n_rows, width)``."""
    text = np.frombuffer(block, np.uint8)
    breaks = text == ord("\n")
    ends = np.flatnonzero(breaks | (text == ord(delimiter)))
    if len(ends) != np.count_nonzero(breaks) * width or not breaks[ends[width - 1 :: width]].all():
        raise _NotPlainError
    return np.append(0, ends[:-1] + 1).reshape(-1, width), ends.reshape(-1, width)


def _words(block: bytes, starts: IntArray, ends: IntArray) -> _Words:
    lengths = ends - starts
    n_words = max(-(-int(lengths.max()) // 8), 1)
    if n_words > _MAX_WORDS:
        raise _NotPlainError
    # Entry i is the eight bytes that end at position i of the block.
    ending_at: _Words = np.ndarray(len(block) + 1, ">u8", bytes(8) + block, strides=(1,))
    skipped = 8 * np.arange(n_words)[:, None]
    masks = _LAST_BYTES[np.clip(lengths - skipped, 0, 8)]
    words: _Words = ending_at[np.maximum(ends - skipped, 0)] & masks
    return words


def _stacked(parts: Sequence[_Words]) -> _Words:
    if not parts:
        raise _NotPlainError
    n_words = max(map(len, parts))
    return np.hstack([np.pad(part, [(0, n_words - len(part)), (0, 0)]) for part in parts])


def _column(words: _Words, codec: str) -> Column[str]:
    # A cell of one word is its own key, and ids then come out in the order that a poll wants.
    keys = words[0]
    for word in words[1:]:
        keys = keys * _MIXER
        keys = (keys ^ keys >> np.uint64(32)) + word
    distinct, codes = _numbered(keys)
    examples = np.empty((len(words), len(distinct)), np.uint64)
    examples[:, codes] = words
    if len(words) > 1 and (examples[:, codes] != words).any():
        raise _NotPlainError  # Two cells share a key.
    lines = np.vstack([examples[::-1], np.full(len(distinct), ord("\n"), np.uint64)])
    text = lines.T.astype(">u8").tobytes().replace(b"\0", b"").decode(codec)
    return Column(text.split("\n")[:-1], codes)


def _numbered(keys: _Words) -> tuple[_Words, IntArray]:
    """``np.unique`` and its inverse. For few values, sorting and searching beats its argsort."""
    ordered = np.sort(keys)
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    # Searching a long list is quick only while the keys come in runs, as a table's tasks often do.
    if len(distinct) <= _FEW_VALUES or np.count_nonzero(np.diff(keys)) < 2 * len(distinct):
        return distinct, distinct.searchsorted(keys)
    return np.unique(keys, return_inverse=True)
