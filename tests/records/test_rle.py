"""The codec of brush masks, against the SDK's."""

import hashlib

import numpy as np
import pytest
from label_studio_sdk.converter.brush import decode_rle, mask2rle

from ls_misc.records.rle import decode, encode, fingerprint


def edges_of(painted):
    return np.flatnonzero(np.diff(painted.ravel(), prepend=False, append=False))


def random_stream(rng):
    """Records of both kinds that begin in any channel, with any widths in the header."""
    value_bits, widths = int(rng.choice([1, 5, 8, 8, 11])), rng.integers(1, 17, 4).tolist()
    records, n_values = [], 0
    while n_values < 4 or rng.random() < 0.95:
        repeats, choice = int(rng.integers(2)), int(rng.integers(4))
        length = min(int(rng.geometric(rng.choice([0.3, 0.01]))), 2 ** widths[choice])
        records.append(f"{repeats}{choice:02b}{length - 1:0{widths[choice]}b}")
        values = rng.integers(min(2**value_bits, 256), size=1 if repeats else length)
        records += [f"{value:0{value_bits}b}" for value in values]
        n_values += length
    header = f"{n_values:032b}{value_bits - 1:05b}" + "".join(f"{w - 1:04b}" for w in widths)
    return np.packbits(list(map(int, header + "".join(records)))).tobytes()


@pytest.mark.parametrize("seed", range(5))
def test_any_stream_has_the_pixels_and_the_fingerprint_that_the_sdk_gives(seed):
    rng = np.random.default_rng(seed)
    for _ in range(20):
        rle = random_stream(rng)
        opacity = decode_rle(rle)[3::4]
        painted = opacity > opacity.max() // 2
        assert decode(rle).tolist() == edges_of(painted).tolist()
        assert fingerprint(list(rle)) == hashlib.sha256(np.packbits(painted)).hexdigest()


@pytest.mark.parametrize("seed", range(20))
def test_masks_are_written_as_the_sdk_writes_them(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.choice([1, 2, 3, 4, 5, 64, 65, 16_384, 16_385, 40_000], rng.integers(1, 12))
    painted = ((np.arange(len(lengths)) + seed) % 2 == 1).repeat(lengths)
    rle = encode(edges_of(painted), len(painted))
    assert list(rle) == mask2rle(painted[None].astype(np.uint8) * 255)
    assert decode(rle).tolist() == edges_of(painted).tolist()


def test_a_stream_that_is_cut_short_or_has_too_many_values_is_refused():
    rle = random_stream(np.random.default_rng(0))
    for size in range(len(rle) - 2):
        assert fingerprint(list(rle[:size])) is None
    five_for_four = f"{4:032b}00111{0x237F:016b}000100" + 40 * "1"
    with pytest.raises(ValueError, match="too many values"):
        decode(np.packbits(list(map(int, five_for_four))).tobytes())
