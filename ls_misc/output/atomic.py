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
    """A UTF-8 stream that replaces ``path`` if its block ends well. ``-`` is standard output."""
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
        raise InputError(f"Cannot write {path}: there is no folder {target.parent}. Create it.")
    if target.is_dir():
        raise InputError(f"Cannot write {path}: it is a directory. Give --output a file's name.")
    if target.is_file() and any(_is_same_file(target, source) for source in inputs):
        raise InputError(f"{path} is an input, and would be overwritten. Choose another --output.")


def check_folder(path: str | Path) -> None:
    """Refuse an output that is not a new or an empty folder. One in use may hold the images."""
    target = Path(path)
    if str(path) == STANDARD_STREAM:
        raise InputError("This format is a folder of files. Name a new one with --output.")
    if not target.exists():
        check_output(target)
    elif not target.is_dir() or any(target.iterdir()):
        raise InputError(f"{path} is already in use. Give --output a new or an empty folder.")


@contextmanager
def atomic_folder(path: str | Path) -> Iterator[Path]:
    """A folder to fill, which becomes ``path`` if its block ends well."""
    target = Path(path).resolve()
    draft = _draft_of(target)
    draft.mkdir()
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
            target.rmdir()
        draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _draft_of(target: Path) -> Path:
    return target.with_name(f".ls-misc-{secrets.token_hex(4)}.tmp")


def _is_same_file(target: Path, source: str | Path) -> bool:
    if Path(source).is_dir():  # It stands for the votes in it, which a page is not.
        return target.suffix != ".html" and Path(source).resolve() in target.resolve().parents
    try:
        found = os.fstat(sys.stdin.fileno()) if source == STANDARD_STREAM else Path(source).stat()
    except OSError:
        return False
    return os.path.samestat(target.stat(), found)


@contextmanager
def _replacing(path: Path) -> Iterator[TextIO]:
    target = path.resolve()
    draft = _draft_of(target)
    try:
        with draft.open("x", **_TEXT) as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _standard_output() -> Iterator[TextIO]:
    stream = io.TextIOWrapper(sys.stdout.buffer, **_TEXT)
    try:
        yield stream
    finally:
        stream.detach()
