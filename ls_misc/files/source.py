"""One input, which can be read more than once even if it came through a pipe."""

import codecs
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO, Literal, TextIO

from ls_misc.errors import InputError, TooLargeError
from ls_misc.files.limits import MAX_FILE_BYTES, MB
from ls_misc.settings import STANDARD_STREAM

WINDOWS = "cp1252"

_UNICODE = ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_BEYOND_ASCII = bytes(range(128, 256))
_WORD = re.compile(rb"[A-Za-z\x80-\xff]+")
# A capital in either Windows code page, and no part of a UTF-8 character.
_CAPITAL = re.compile(rb"[\xc0-\xde](?![\x80-\xbf])")
_UTF8_ACCENT = re.compile(rb"[a-z]\xc3[\xa0-\xbf]|\xe2\x80[\x90-\xa6]")
_WORKBOOK, _PARQUET = b"PK\x03\x04", b"PAR1"
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "is an .xls workbook, or has a password. Save it as plain .xlsx or CSV.",
    b"\x1f\x8b": "is compressed with gzip. Unpack it first, or pipe it in from zcat.",
}
# A table's title may open with a bracket too, but not with these.
_JSON_START = re.compile(r'\s*(\[\s*([\[\]{"]|$)|\{\s*(["}]|$))')


@dataclass(frozen=True)
class Source:
    """A file whose kind comes from its content, whatever its extension says."""

    name: str
    path: Path
    kind: Literal["workbook", "parquet", "json", "delimited"]
    encoding: str = ""

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        try:
            with self.path.open(encoding=self.encoding, newline="") as stream:
                yield stream
        except UnicodeError:
            line = 1
            stream = self.path.open(encoding=self.encoding, errors="replace")
            with stream, suppress(UnicodeError):
                line = next((n for n, text in enumerate(stream, 1) if "\ufffd" in text), 1)
            raise InputError(
                f"{self.name}, line {line:,}: the text is not valid "
                f"{self.encoding.removesuffix('-sig')}. Save the file as UTF-8, or name its "
                "encoding with --encoding."
            ) from None


def open_source(given: str | Path, encoding: str | None, cleanup: ExitStack) -> Source:
    """Look at a file, or at standard input for ``-``. A pipe is copied until ``cleanup``."""
    name, path = str(given), Path(given)
    if name == STANDARD_STREAM:
        name, path = "standard input", _copy(sys.stdin.buffer, "standard input", cleanup)
    elif not path.is_file():
        with path.open("rb") as pipe:
            path = _copy(pipe, name, cleanup)
    _check_size(path.stat().st_size, name)

    with path.open("rb") as stream:
        start = stream.read(4)
    for mark, problem in _UNREADABLE.items():
        if start.startswith(mark):
            raise InputError(f"{name} {problem}")
    if start == _WORKBOOK:
        return Source(name, path, "workbook")
    if start == _PARQUET:
        return Source(name, path, "parquet")

    encoding = _text_codec(encoding) if encoding else _detected(path)
    with Source(name, path, "delimited", encoding).text() as text:
        opening = text.read(4096)
    if len(opening) < 4096 and not opening.strip():
        raise InputError(f"{name} is empty. Export or save it again.")
    is_json = _JSON_START.match(opening) or path.suffix.lower() == ".json"
    return Source(name, path, "json" if is_json else "delimited", encoding)


def _text_codec(stated: str) -> str:
    try:
        "a".encode(stated)
    except (LookupError, ValueError):
        raise InputError(
            f"{stated!r} is not a text encoding. Give --encoding one such as cp1251 or shift_jis."
        ) from None
    encoding = codecs.lookup(stated).name
    return "utf-8-sig" if encoding == "utf-8" else encoding


def _detected(path: Path) -> str:
    """Unicode or Windows-1252. Other text is taken for UTF-8, and fails with the right advice."""
    sample = _sample(path)
    # ASCII needs no guess, and Windows-1252 would garble UTF-8 that has a damaged part.
    if (sample.isascii() and b"\0" not in sample) or _UTF8_ACCENT.search(sample):
        return "utf-8-sig"
    import chardet  # Slow to import.

    # Cyrillic is on offer so that it is not taken for accents.
    offered = [*_UNICODE, "utf-8", WINDOWS, "cp1251"]
    found = chardet.detect(sample, include_encodings=offered, compat_names=False)["encoding"]
    return found if found in (*_UNICODE, WINDOWS) else "utf-8-sig"


def _sample(path: Path) -> bytes:
    """The file's start, and each word beyond ASCII once: a table's ids would drown the words."""
    with path.open("rb") as stream:
        start = stream.read(32)
        if b"\0" in start[:2] or start.startswith((codecs.BOM_LE, codecs.BOM_BE)):
            return start
        stream.seek(0)
        blocks = iter(lambda: stream.read(MB // 16), b"")
        text = b"".join(islice((block for block in blocks if not block.isascii()), 8))
        if stream.peek(1):
            text = text.rstrip(_BEYOND_ASCII)  # The cut may have split a character.
    words = b"".join(w + b"," for w in dict.fromkeys(_WORD.findall(text)) if not w.isascii())
    # chardet knows languages by their small letters.
    words = _CAPITAL.sub(lambda capital: bytes([capital[0][0] + 32]), words)
    return start.partition(b"\n")[0].replace(b"\0", b"").rstrip(_BEYOND_ASCII) + b"\n" + words


def _copy(pipe: BinaryIO, name: str, cleanup: ExitStack) -> Path:
    path = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="ls-misc-")), "input")
    with path.open("wb") as copy:
        while block := pipe.read(MB):
            copy.write(block)
            _check_size(copy.tell(), name)
    return path


def _check_size(n_bytes: int, name: str) -> None:
    if n_bytes > MAX_FILE_BYTES:
        raise TooLargeError(
            f"{name} is larger than the limit of {MAX_FILE_BYTES // MB:,} MiB. "
            "Split it, and pass all the parts."
        )
