"""Write a file or a folder whole or not at all."""

import io
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TextIO

from ls_misc.errors import InputError
from ls_misc.settings import STANDARD_STREAM

# Label Studio stores half an emoji where a text was cut short, and UTF-8 has no form for that.
_TEXT: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}


def atomic_write(path: str | Path) -> AbstractContextManager[TextIO]:
    """Open a UTF-8 stream that replaces ``path`` unless its block raises. ``-`` is stdout."""
    if str(path) == STANDARD_STREAM:
        return _standard_output()
    target = Path(path)
    if target.exists() and not target.is_file():
        # A pipe or a device, such as /dev/null, must be written to and never replaced.
        return io.TextIOWrapper(target.open("wb"), **_TEXT)
    return _replacing(target)


def check_output(path: str | Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse, before the work starts, an output that has no folder or is one of the inputs."""
    if str(path) == STANDARD_STREAM:
        return
    target = Path(path)
    if not target.parent.is_dir():
        raise InputError(
            f"Cannot write {path}: there is no folder {target.parent}.",
            hint="Create it.",
            option="--output",
        )
    if target.is_dir():
        raise InputError(
            f"Cannot write {path}: it is a directory.",
            hint="Give --output a file's name.",
            option="--output",
        )
    if target.is_file() and any(_is_same_file(target, source) for source in inputs):
        raise InputError(
            f"{path} is an input, and would be overwritten.",
            hint="Choose another --output.",
            option="--output",
        )


def check_folder(path: str | Path) -> None:
    """Refuse an output that is not a new or an empty folder. One in use may hold the images."""
    target = Path(path)
    if str(path) == STANDARD_STREAM:
        raise InputError(
            "This format is a folder of files.",
            hint="Name a new one with --output.",
            option="--output",
        )
    if not target.exists():
        check_output(target)
    elif not target.is_dir() or any(target.iterdir()):
        raise InputError(
            f"{path} is already in use.",
            hint="Give --output a new or an empty folder.",
            option="--output",
        )


@contextmanager
def atomic_folder(path: str | Path) -> Iterator[Path]:
    """Yield a folder to fill, which becomes ``path`` unless the block raises."""
    target = Path(path).resolve()
    temporary = _temporary_path(target)
    temporary.mkdir()
    try:
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
            target.rmdir()
        temporary.rename(target)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def _temporary_path(target: Path) -> Path:
    return target.with_name(f".ls-misc-{secrets.token_hex(4)}.tmp")


def _is_same_file(target: Path, source: str | Path) -> bool:
    if Path(source).is_dir():
        # Every file in a folder of votes is an input, except an HTML report.
        return target.suffix != ".html" and Path(source).resolve() in target.resolve().parents
    try:
        found = os.fstat(sys.stdin.fileno()) if source == STANDARD_STREAM else Path(source).stat()
    except OSError:
        return False
    return os.path.samestat(target.stat(), found)


@contextmanager
def _replacing(path: Path) -> Iterator[TextIO]:
    target = path.resolve()
    temporary = _temporary_path(target)
    try:
        with temporary.open("x", **_TEXT) as stream:
            if target.exists():
                shutil.copymode(target, temporary)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(target)
    except OSError as error:
        if error.filename in (None, str(temporary)):
            error.filename = str(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def _standard_output() -> Iterator[TextIO]:
    stream = io.TextIOWrapper(sys.stdout.buffer, **_TEXT)
    try:
        yield stream
    finally:
        stream.detach()
