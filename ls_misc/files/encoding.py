"""Work out how a text file is encoded."""

import codecs
import re
from pathlib import Path

from ls_misc.errors import InputError
from ls_misc.files.limits import MB

WINDOWS = "cp1252"

# UTF-32 comes first, because its mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
# In UTF-16 without a mark, every other byte of ASCII text is zero.
_UNMARKED: dict[tuple[int, ...], str] = {(1, 3): "utf-16-le", (0, 2): "utf-16-be"}
_UTF8_CHARACTER = re.compile(
    rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}"
)


def find_encoding(path: Path, name: str, stated: str | None = None) -> str:
    """An encoding in which the whole file can be read, so that no reader fails half-way."""
    encoding = _text_codec(stated) if stated else _marked(path) or "utf-8"
    line, any_utf8 = _first_fault(path, encoding)
    # A file with some good UTF-8 is damaged UTF-8. Windows-1252 would garble those characters.
    if line and encoding == "utf-8" and not any_utf8 and not _first_fault(path, WINDOWS)[0]:
        return WINDOWS
    if line:
        raise InputError(
            f"{name}, line {line:,}: the text is not valid {encoding.removesuffix('-sig')}. "
            "Save the file as UTF-8, or name its encoding with --encoding."
        )
    return encoding


def _text_codec(stated: str) -> str:
    try:
        "a".encode(stated)
    except (LookupError, ValueError):
        raise InputError(
            f"{stated!r} is not a text encoding. Give --encoding one such as cp1251 or shift_jis."
        ) from None
    encoding = codecs.lookup(stated).name
    return "utf-8-sig" if encoding == "utf-8" else encoding


def _marked(path: Path) -> str | None:
    with path.open("rb") as stream:
        start = stream.read(4)
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    zeros = tuple(at for at, byte in enumerate(start) if byte == 0)
    return _UNMARKED.get(zeros)


def _first_fault(path: Path, encoding: str) -> tuple[int | None, bool]:
    """The first line that cannot be decoded, and whether UTF-8 beyond ASCII came before it."""
    decoder = codecs.getincrementaldecoder(encoding)()
    line, any_utf8 = 1, False
    with path.open("rb") as stream:
        while True:
            block = stream.read(MB)
            try:
                text = decoder.decode(block, final=not block)
            except UnicodeError as error:
                good = block[: getattr(error, "start", 0)]
                return line + good.count(b"\n"), any_utf8 or _mostly_utf8(block)
            if not block:
                return None, any_utf8
            line += text.count("\n")
            any_utf8 = any_utf8 or not text.isascii()


def _mostly_utf8(block: bytes) -> bool:
    # Windows-1252 text forms a UTF-8 character by chance now and then, as in "CAFÉ”".
    faults = block.decode(errors="replace").count("\ufffd")
    return 4 * len(_UTF8_CHARACTER.findall(block)) >= faults
