"""Small copies of pictures. They are encoded anew, so that only their pixels get into a page."""

import base64
import hashlib
import io
import math
import warnings
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageOps

from ls_misc.errors import InputError, TooLargeError
from ls_misc.quality.figures import Window
from ls_misc.report.tasks.panels import Picture

MAX_PIXELS = 50_000_000
_SIDE, _QUALITY = 400, 70
# JPEG's blocks would show on a picture so small that the page enlarges it.
_TINY = 100
# Pillow knows many more, and hands some of them to other programs.
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
# The background for transparent pictures, on which both black and white can be seen.
_BACKDROP = "#ddd"


def thumbnails(content: bytes, windows: Iterable[Window]) -> dict[Window, Picture]:
    """Return these parts of a picture. Raises ``InputError``, with a reason for the page."""
    windows = list(windows)
    zoom = 1 / min(right - left for left, _, right, _ in windows)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Of odd metadata, and of sizes that we refuse.
            image = _decoded(content, math.ceil(_SIDE * zoom))
            return {window: _thumbnail(image, window) for window in windows}
    except Image.DecompressionBombError:
        raise TooLargeError(f"it has over {MAX_PIXELS // 10**6} million pixels") from None
    except Exception:  # Each decoder has its own ways to fail.
        raise InputError("it is damaged, or of a kind that is not embedded, such as SVG") from None


def _decoded(content: bytes, side: int) -> Image.Image:
    image: Image.Image = Image.open(io.BytesIO(content), formats=_FORMATS)
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    image.draft(None, (side, side))
    # The editor's browser turns a photo upright, and regions are stored as seen there.
    if image.format != "WEBP":  # Chromium leaves these as they are.
        ImageOps.exif_transpose(image, in_place=True)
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
