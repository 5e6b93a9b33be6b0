"""Read the images that tasks point to. Their bytes are anybody's, so few decoders may see them."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import unquote

from PIL import ExifTags, Image, ImageOps

from ls_misc.errors import InputError, TooLargeError

MAX_PIXELS = 50_000_000
# Pillow knows many more, and hands some of them to other programs.
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
# The formats that trainers read, each with the ending of its files.
_TRAINABLE = {"JPEG": ".jpg", "MPO": ".jpg", "PNG": ".png", "WEBP": ".webp", "BMP": ".bmp"}
_TRAINABLE |= {"TIFF": ".tif", "AVIF": ".avif"}
IMAGE_ENDINGS = {*_TRAINABLE.values(), ".jpeg", ".tiff"}
_UPRIGHT, _JPEG_QUALITY = 1, 95


class ImageFile(NamedTuple):
    content: bytes
    ending: str
    size: tuple[int, int]


def embedded(uri: str) -> bytes:
    """Return the content of a ``data:`` address, which is empty if it cannot be read."""
    try:
        return base64.b64decode(unquote(uri.partition(";base64,")[2]) + "==")
    except ValueError:
        return b""


@contextmanager
def opened(content: bytes) -> Iterator[Image.Image]:
    """Yield the image. If it cannot be decoded in the block, raise ``InputError`` with why not."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Of odd metadata, and of sizes that we refuse.
            image = Image.open(io.BytesIO(content), formats=_FORMATS)
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise TooLargeError(f"it has over {MAX_PIXELS // 10**6} million pixels") from None
    except Exception:  # Each decoder has its own ways to fail.
        raise InputError("it is damaged, or of a kind that is not read, such as SVG") from None


def turn_as_shown(image: Image.Image) -> None:
    """Turn a photo upright as the editor's browser does, since regions are stored as seen there."""
    if image.format != "WEBP":  # Chromium leaves these as they are.
        ImageOps.exif_transpose(image, in_place=True)


def trainable(content: bytes) -> ImageFile:
    """Return a file that every trainer sees as the annotators did.

    That is the file itself, unless it is a GIF or has an orientation, which some trainers ignore.
    """
    with opened(content) as image:
        ending = _TRAINABLE.get(image.format or "")
        is_upright = image.getexif().get(ExifTags.Base.Orientation, _UPRIGHT) == _UPRIGHT
        image.load()
        if ending and is_upright:
            return ImageFile(content, ending, image.size)
        turn_as_shown(image)
        kind = "JPEG" if ending == ".jpg" else "PNG"
        image.save(encoded := io.BytesIO(), kind, quality=_JPEG_QUALITY, exif=b"")
        return ImageFile(encoded.getvalue(), _TRAINABLE[kind], image.size)
