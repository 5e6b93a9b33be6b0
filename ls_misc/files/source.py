"""One input, which can be read more than once even if it came through a pipe."""

import codecs
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal, TextIO

import chardet

from ls_misc.errors import InputError, TooLargeError
from ls_misc.files.limits import MAX_DETECTED_BYTES, MAX_FILE_BYTES, MB
from ls_misc.settings import STANDARD_STREAM
from ls_misc.wording import shortened

_WINDOWS = "cp1252"
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", _WINDOWS)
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
                f"{self.encoding.removesuffix('-sig')}.",
                hint="Save the file as UTF-8, or name its encoding with --encoding.",
                option="--encoding",
            ) from None

    def encoding_warnings(self, hint: str) -> list[str]:
        """Show a word of a file that is read as Windows-1252, which any code page passes for."""
        if self.encoding != _WINDOWS:
            return []
        with self.text() as lines:
            line = next((line for line in lines if not line.isascii()), "")
        word = next((word for word in re.split(r'[ \t,;|"\r\n]', line) if not word.isascii()), "")
        return [
            f"{self.name} is not UTF-8, and was read as Windows-1252, in which it has the word "
            f"{shortened(word)!r}. If that is misspelt, {hint}."
        ]


def open_source(given: str | Path, encoding: str | None, cleanup: ExitStack) -> Source:
    """Find the kind and the encoding of a file, or of standard input for ``-``.

    A pipe is copied to a temporary file, which lasts until ``cleanup``.
    """
    name, path = str(given), Path(given)
    if name == STANDARD_STREAM:
        name, path = "standard input", _copy(sys.stdin.buffer, "standard input", cleanup)
    elif not path.is_file():
        with path.open("rb") as pipe:
            path = _copy(pipe, name, cleanup)
    size = path.stat().st_size
    _check_size(size, name)

    with path.open("rb") as stream:
        # JSON is Unicode, and is read without ever holding much of it.
        is_streamed = stream.peek().startswith((b"[", b"{"))
        start = stream.read(min(size, MB if is_streamed else MAX_DETECTED_BYTES))
    for mark, problem in _UNREADABLE.items():
        if start.startswith(mark):
            raise InputError(f"{name} {problem}")
    if start.startswith(_WORKBOOK):
        return Source(name, path, "workbook")
    if start.startswith(_PARQUET):
        return Source(name, path, "parquet")

    found = (
        encoding
        or chardet.detect(
            start, max_bytes=MAX_DETECTED_BYTES, include_encodings=_ENCODINGS, compat_names=False
        )["encoding"]
    )
    encoding = _codec(found or "utf-8")
    with Source(name, path, "delimited", encoding).text() as text:
        opening = text.read(4096)
    if len(opening) < 4096 and not opening.strip():
        raise InputError(f"{name} is empty. Export or save it again.")
    is_json = _JSON_START.match(opening) or path.suffix.lower() == ".json"
    return Source(name, path, "json" if is_json else "delimited", encoding)


def _codec(encoding: str) -> str:
    """Python's name for a text encoding. A file that starts as ASCII may go on as UTF-8."""
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(
            f"{encoding!r} is not a text encoding.",
            hint="Give --encoding one such as cp1251 or shift_jis.",
            option="--encoding",
        ) from None
    name = codecs.lookup(encoding).name
    return "utf-8-sig" if name in ("ascii", "utf-8") else name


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
