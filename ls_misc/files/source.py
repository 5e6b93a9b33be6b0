"""One input, which can be read more than once even if it came through a pipe."""

import re
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal, TextIO

from ls_misc.errors import InputError, TooLargeError
from ls_misc.files.atomic import STANDARD_STREAM
from ls_misc.files.encoding import find_encoding
from ls_misc.files.limits import MAX_FILE_BYTES, MB

_WORKBOOK = b"PK\x03\x04"
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "is an .xls workbook, or has a password. Save it as plain .xlsx or CSV.",
    b"\x1f\x8b": "is compressed with gzip. Unpack it first, or pipe it in from zcat.",
    b"PAR1": "is a Parquet file. Save it as CSV.",
}
# A table's title may open with a bracket too, but not with these.
_JSON_START = re.compile(r'\s*(\[\s*([\[\]{"]|$)|\{\s*(["}]|$))')


@dataclass(frozen=True)
class Source:
    """A file whose kind comes from its content, whatever its extension says."""

    name: str
    path: Path
    kind: Literal["workbook", "json", "delimited"]
    encoding: str = ""

    def text(self) -> TextIO:
        return self.path.open(encoding=self.encoding, newline="")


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

    encoding = find_encoding(path, name, encoding)
    with path.open(encoding=encoding) as text:
        opening = text.read(4096)
    if len(opening) < 4096 and not opening.strip():
        raise InputError(f"{name} is empty. Export or save it again.")
    is_json = _JSON_START.match(opening) or path.suffix.lower() == ".json"
    return Source(name, path, "json" if is_json else "delimited", encoding)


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
