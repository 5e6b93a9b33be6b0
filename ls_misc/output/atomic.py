"""Write a file or a folder whole or not at all."""

import io
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from ls_misc.errors import InputError
from ls_misc.progress import step
from ls_misc.settings import STANDARD_STREAM

# Label Studio stores half an emoji where a text was cut short, and UTF-8 has no form for that.
_TEXT: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}
_TEMPORARY = ".ls-misc-{}.tmp"
_ANY_TEMPORARY = _TEMPORARY.format("[0-9a-f]" * 8)
# Another run holds the lock, or the file system has no locks.
_NO_LOCK = (OSError, NotImplementedError)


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
    with step(f"Writing {path}"), _temporary_path(target) as temporary:
        temporary.mkdir()
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
            target.rmdir()
        temporary.rename(target)


@contextmanager
def _temporary_path(target: Path) -> Iterator[Path]:
    """Yield an unused path beside ``target``, and remove what is there in the end.

    Its lock is held meanwhile. The system frees the lock of a run that is killed, which tells the
    next run that it may remove what that run left.
    """
    temporary = target.with_name(_TEMPORARY.format(secrets.token_hex(4)))
    with ExitStack() as cleanup:
        # A temporary folder's own lock covers the files in it.
        if target.parent.is_dir() and not any(
            part.match(_ANY_TEMPORARY) for part in target.parents
        ):
            for abandoned in target.parent.glob(_ANY_TEMPORARY):
                with suppress(*_NO_LOCK), _locked(abandoned):
                    _remove(abandoned)
            with suppress(*_NO_LOCK):
                cleanup.enter_context(_locked(temporary))
        cleanup.callback(_remove, temporary)
        yield temporary


@contextmanager
def _locked(temporary: Path) -> Iterator[None]:
    from filelock import FileLock  # Slow to import, and --help does not need it.

    lock = FileLock(temporary.with_suffix(".lock"), timeout=0)
    lock.acquire()
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            Path(lock.lock_file).unlink()


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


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
    with step(f"Writing {path}"), _temporary_path(target) as temporary:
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


@contextmanager
def _standard_output() -> Iterator[TextIO]:
    stream = io.TextIOWrapper(sys.stdout.buffer, **_TEXT)
    try:
        yield stream
    finally:
        stream.detach()
