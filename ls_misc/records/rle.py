"""The codec of brush masks, which works on runs and never expands the image.

A mask is stored as a bit stream that encodes every RGBA value of the image, row by row:

- The header has the number of values (32 bits), the width of a value (5 bits), and four widths
  that a record's length may have (4 bits each). It does not have the size of the image.
- A record says whether it repeats one value (1 bit), and which width its length has (2 bits). Then
  come its length, and either the repeated value or each of its values.

Widths and lengths are stored less one. Decoded, a mask is its *edges*: the pixels, counted row by
row, at which it begins or has just ended.
"""

import hashlib
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

# An 8K image has 33 million.
MAX_PIXELS = 50_000_000
# Each record takes a step of Python. A mask as high as an 8K image has some 40,000 bytes.
MAX_BYTES = 2_000_000
# A listener meets the same masks in every run.
CACHED_MASKS = 16_384
# What is raised for values that are not bytes, and for a stream that ends early or late.
DAMAGED = (TypeError, ValueError)

Integers = NDArray[np.integer]

_CHANNELS = 4
_HEADER_BITS, _TAG_BITS = 53, 3
# In a record's tag. The other two bits choose the width of its length.
_REPEATS = 0b100
# We write with the editor's widths, which the header holds after the number of values.
_VALUE_BITS, _LENGTH_BITS = 8, np.array([3, 4, 8, 16])
_WIDTHS = np.array([int(bit) for bit in f"{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}"], np.uint8)
_LONGEST = 2**16


def n_pixels(rle: bytes) -> float:
    """The number of pixels that the header declares."""
    return int.from_bytes(rle[:4], "big") / _CHANNELS


def decode(rle: bytes) -> Integers:
    """Return the edges of the painted pixels."""
    starts, opacity = _Stream(rle).opacity_runs()
    painted = np.zeros(len(starts) + 2, bool)
    # Strokes have soft edges, and an imported mask may be faint all over.
    painted[1:-1] = opacity > opacity.max() // 2
    edges: Integers = np.append(starts, int(n_pixels(rle)))[painted[1:] != painted[:-1]]
    return edges


def encode(edges: Integers, n_pixels: int) -> bytes:
    """Return the stream of a mask that is 255 in all channels, byte for byte as the SDK has it."""
    ends = _CHANNELS * np.concatenate([[0], edges, [n_pixels]])
    run_lengths = ends[1:] - ends[:-1]
    runs, pieces = _numbered(-(-run_lengths // _LONGEST))
    lengths = np.minimum(run_lengths[runs] - pieces * _LONGEST, _LONGEST)
    choices = (2 ** _LENGTH_BITS[:-1]).searchsorted(run_lengths)[runs]
    length_bits = _LENGTH_BITS[choices]
    records = ((_REPEATS | choices) << length_bits | lengths - 1) << _VALUE_BITS | runs % 2 * 255
    # Each record is the end of a row of 32 bits.
    rows = np.unpackbits(records.astype(">u4").view(np.uint8)).reshape(-1, 32)
    used = np.arange(32) >= (32 - _TAG_BITS - _VALUE_BITS - length_bits)[:, None]
    # The SDK pads with at least one bit.
    bits = np.concatenate([_WIDTHS, rows[used], [False]])
    return (_CHANNELS * n_pixels).to_bytes(4, "big") + np.packbits(bits).tobytes()


def fingerprint(rle: object) -> str | None:
    """A hash of the painted pixels. The editor encodes a mask anew when it is submitted."""
    try:
        return _fingerprint(bytes(rle)) if isinstance(rle, list) else None
    except DAMAGED:
        return None


@lru_cache(maxsize=CACHED_MASKS)
def _fingerprint(rle: bytes) -> str | None:
    """Hash a bit for each pixel. Stored digests rest on this, so it must never change."""
    if len(rle) > MAX_BYTES or n_pixels(rle) > MAX_PIXELS:
        return None
    n_bytes = -(-int(n_pixels(rle)) // 8)
    edge_bytes, edge_bits = np.divmod(decode(rle), 8)
    # Each edge flips its whole byte and all later ones, and then flips back the bits before it.
    counts = np.diff(edge_bytes, prepend=0, append=n_bytes + 1)
    packed = np.resize(np.array([0, 255], np.uint8), len(counts)).repeat(counts)
    np.bitwise_xor.at(packed, edge_bytes, (0xFF00 >> edge_bits).astype(np.uint8))
    return hashlib.sha256(packed[:n_bytes].data).hexdigest()


class _Stream:
    """A stream's header, and the numbers at any of its bits."""

    def __init__(self, rle: bytes) -> None:
        self._bytes = rle + bytes(8)
        self._n_bits = 8 * len(rle)
        header = int.from_bytes(self._bytes[:8], "big") >> (64 - _HEADER_BITS)
        self._n_values = header >> 21
        self._value_bits = (header >> 16 & 0b11111) + 1
        self._length_bits = [(header >> shift & 0b1111) + 1 for shift in (12, 8, 4, 0)]

    def opacity_runs(self) -> tuple[Integers, Integers]:
        """Return the first pixel and the opacity of each run of pixels. Neighbours may be equal."""
        bits = self._record_starts()
        tags = self._read(bits, _TAG_BITS)
        length_bits = np.array(2 * self._length_bits)[tags]
        lengths = self._read(bits + _TAG_BITS, length_bits) + 1
        bits = bits + _TAG_BITS + length_bits
        # From each value of a record to the next, in bits.
        strides = np.where(tags & _REPEATS, 0, self._value_bits)
        ends = lengths.cumsum()
        # The padding after the last value looks like further records.
        last = ends.searchsorted(self._n_values)
        if last == len(ends) or bits[last] + strides[last] * (lengths[last] - 1) >= self._n_bits:
            raise ValueError("the stream ends before its last value")
        if strides[last] and ends[last] > self._n_values:
            raise ValueError("the stream has too many values")

        # The opacity is a pixel's last value, so a record has those of the pixels that end in it.
        starts = ends - lengths
        first_pixels = starts // _CHANNELS
        counts = np.minimum(ends, self._n_values) // _CHANNELS - first_pixels
        records, numbers = _numbered(counts.clip(0, np.where(strides, _LONGEST, 1)))
        pixels = first_pixels[records] + numbers
        skipped = _CHANNELS * (pixels + 1) - 1 - starts[records]
        opacity = self._read(bits[records] + strides[records] * skipped, self._value_bits)
        if not len(opacity) or opacity.max() > 255:
            raise ValueError("the stream holds no image")
        return pixels, opacity

    def _record_starts(self) -> Integers:
        """Return the first bit of each record. Each follows from the one before, hence the loop."""
        data, value_bits, length_bits = self._bytes, self._value_bits, self._length_bits
        bits = np.unpackbits(np.frombuffer(data, np.uint8))
        tags = (4 * bits[:-2] + 2 * bits[1:-1] + bits[2:]).tobytes()
        # By tag, the size of a record with one value.
        sizes = [_TAG_BITS + width + value_bits for width in 2 * length_bits]
        starts, bit, end = [], _HEADER_BITS, self._n_bits
        while bit < end:
            starts.append(bit)
            tag = tags[bit]
            if tag < _REPEATS:
                window = int.from_bytes(data[bit // 8 : bit // 8 + 4], "big")
                width = length_bits[tag]
                bit += value_bits * ((window >> (32 - bit % 8 - _TAG_BITS - width)) % (1 << width))
            bit += sizes[tag]
        return np.array(starts, np.int64)

    def _read(self, bits: Integers, widths: Integers | int) -> Integers:
        """Return the numbers of these widths that begin at these bits."""
        # The eight bytes that begin at each byte, and zeros for what lies past the end.
        windows: Integers = np.ndarray(len(self._bytes) - 7, ">i8", self._bytes, strides=1)
        found = windows[np.minimum(bits >> 3, len(windows) - 1)]
        numbers: Integers = found >> (64 - (bits & 7) - widths) & (1 << widths) - 1
        return numbers


def _numbered(counts: Integers) -> tuple[Integers, Integers]:
    """Every ``(i, j)`` with ``0 <= j < counts[i]``."""
    rows = np.arange(len(counts)).repeat(counts)
    return rows, np.arange(len(rows)) - (counts.cumsum() - counts)[rows]
