"""Brush masks, through the SDK's codec.

A mask is stored as the bytes of a bit stream that encodes every RGBA pixel of the image, row by
row. The stream's header has the number of values, but not the image's width.
"""

import hashlib
from functools import lru_cache
from typing import Any

# The codec holds the whole image at four bytes a pixel. An 8K image has 33 million.
MAX_PIXELS = 50_000_000
# It also takes a step of Python for each bit. A mask as high as an 8K image has some 40,000 bytes.
MAX_BYTES = 2_000_000
# A listener meets the same masks in every run, and the codec takes a tenth of a second for each.
CACHED_MASKS = 16_384
# What the codec raises for values that are not bytes, and for a stream that ends early or late.
DAMAGED = (TypeError, ValueError, IndexError, OverflowError)
_CHANNELS = 4


def n_pixels(rle: bytes) -> float:
    """The number of pixels that the header declares. Check it first: the codec allocates them."""
    return int.from_bytes(rle[:4], "big") / _CHANNELS


def decode(rle: bytes) -> Any:
    """Whether each pixel is painted, row after row."""
    from label_studio_sdk.converter.brush import decode_rle

    opacity = decode_rle(rle)[_CHANNELS - 1 :: _CHANNELS]
    # Strokes have soft edges, and an imported mask may be faint all over.
    return opacity > opacity.max() // 2


def encode(painted: Any) -> bytes:
    from label_studio_sdk.converter.brush import mask2rle

    return bytes(mask2rle(painted.astype("uint8") * 255))


def fingerprint(rle: object) -> str | None:
    """A hash of the painted pixels. The editor encodes a mask anew when it is submitted."""
    try:
        return _fingerprint(bytes(rle)) if isinstance(rle, list) else None
    except DAMAGED:
        return None


@lru_cache(maxsize=CACHED_MASKS)
def _fingerprint(rle: bytes) -> str | None:
    import numpy as np

    if len(rle) > MAX_BYTES or n_pixels(rle) > MAX_PIXELS:
        return None
    return hashlib.sha256(np.packbits(decode(rle)).tobytes()).hexdigest()
