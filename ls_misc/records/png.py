"""Bitmasks, which are stored as the ``data:`` address of a PNG that is black on transparent."""

import base64
import hashlib
import io
from functools import lru_cache
from typing import Any

from ls_misc.records.rle import MAX_PIXELS

_PREFIX = "data:image/png;base64,"
# Each is held with its address, which takes some tens of kilobytes.
CACHED_BITMASKS = 2_048


def decode(address: str) -> Any:
    """Whether each pixel is painted, shape ``(height, width)``, or a ``ValueError``."""
    import numpy as np
    from PIL.PngImagePlugin import PngImageFile

    try:
        image = PngImageFile(io.BytesIO(base64.b64decode(address.partition(",")[2])))
        fits = image.width * image.height <= MAX_PIXELS
        opacity = np.asarray(image.convert("RGBA").getchannel("A")) if fits else None
    except (OSError, SyntaxError, ValueError):
        raise ValueError("bitmask that is no PNG") from None
    if opacity is None:
        raise ValueError(f"mask on an image of more than {MAX_PIXELS:,} pixels")
    # Strokes have soft edges.
    return opacity > opacity.max() // 2


def encode(painted: Any) -> str:
    from PIL import Image

    # Two blacks, of which the first is transparent.
    image, file = Image.fromarray(painted.astype("uint8")), io.BytesIO()
    image.putpalette(bytes(6))
    image.save(file, "png", transparency=0)
    return _PREFIX + base64.b64encode(file.getvalue()).decode()


@lru_cache(maxsize=CACHED_BITMASKS)
def fingerprint(address: str) -> str | None:
    """A hash of the painted pixels, however the PNG is encoded."""
    import numpy as np

    try:
        return hashlib.sha256(np.packbits(decode(address)).tobytes()).hexdigest()
    except ValueError:
        return None
