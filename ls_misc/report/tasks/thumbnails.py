"""Small copies of pictures. They are encoded anew, so that only their pixels get into a page."""

import base64
import hashlib
import io
import math
from collections.abc import Iterable

import numpy as np
from PIL import Image

from ls_misc.output.pictures import opened, turn_as_shown
from ls_misc.quality.figures import Window
from ls_misc.report.tasks.panels import Picture

_SIDE, _QUALITY = 400, 70
# JPEG's blocks would show on a picture so small that the page enlarges it.
_TINY = 100
# The background for transparent pictures, on which both black and white can be seen.
_BACKDROP = "#ddd"


def thumbnails(content: bytes, windows: Iterable[Window]) -> dict[Window, Picture]:
    """Return these parts of a picture. Raises ``InputError``, with a reason for the page."""
    windows = list(windows)
    zoom = 1 / min(right - left for left, _, right, _ in windows)
    with opened(content) as image:
        decoded = _decoded(image, math.ceil(_SIDE * zoom))
        return {window: _thumbnail(decoded, window) for window in windows}


def _decoded(image: Image.Image, side: int) -> Image.Image:
    image.draft(None, (side, side))
    turn_as_shown(image)
    if image.mode.startswith("I"):  # Converting 16 bits would clip them, not scale them.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return image.convert("RGBA" if image.has_transparency_data else "RGB")


def _thumbnail(image: Image.Image, window: Window) -> Picture:
    left, top, right, bottom = (at * side for at, side in zip(window, image.size * 2, strict=True))
    scale = min(_SIDE / max(right - left, bottom - top), 1 / (window[2] - window[0]))
    size = max(round((right - left) * scale), 1), max(round((bottom - top) * scale), 1)
    part = image.resize(size, box=(left, top, right, bottom), reducing_gap=2)
    clean = Image.new("RGB", size, _BACKDROP)
    clean.paste(part, mask=part if part.mode == "RGBA" else None)
    kind = "png" if max(size) <= _TINY else "jpeg"
    clean.save(encoded := io.BytesIO(), kind, quality=_QUALITY, optimize=True)
    source = f"data:image/{kind};base64,{base64.b64encode(encoded.getvalue()).decode()}"
    return Picture(f"picture-{hashlib.sha256(source.encode()).hexdigest()[:12]}", source, size)
