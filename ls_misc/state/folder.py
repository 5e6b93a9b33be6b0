"""The private folder that holds state files, locks and secret keys."""

import hashlib
import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_state_path

from ls_misc.errors import InputError

logger = logging.getLogger(__name__)

PRIVATE_FILE = 0o600
_PRIVATE_FOLDER = 0o700
_KEY_BYTES = 24


class StateFolder:
    """``path``, or else ``LS_MISC_STATE_DIR``, or else the user's own state folder."""

    def __init__(self, path: str | Path | None = None) -> None:
        chosen = path or os.environ.get("LS_MISC_STATE_DIR") or user_state_path("ls-misc", False)
        try:
            self.path = Path(chosen).expanduser()
        except RuntimeError:
            raise InputError(
                f"Cannot find the home folder in {chosen}. Give --state-dir a full path.",
                option="--state-dir",
            ) from None
        self.secret_path = self.path / "webhook-secret"

    def file_for(self, url: str, project: int) -> Path:
        return self.path / f"project-{project}-{_short(url)}.sqlite3"

    def members_of(self, url: str) -> Path:
        return self.path / f"members-{_short(url)}.json"

    def alerts_of(self, url: str, project: int) -> Path:
        return self.path / f"alerts-{project}-{_short(url)}.json"

    def history_of(self, project: int, created_at: str) -> Path:
        """Return a path that depends on the project's id and time of creation, not on the URL."""
        return self.path / f"history-{project}-{_short(created_at)}.json"

    def honeypots_of(self, project: int, created_at: str) -> Path:
        return self.path / f"honeypots-{project}-{_short(created_at)}.json"

    def histories_of(self, project: int) -> Iterator[Path]:
        """Return the history files of all the projects that have had this id."""
        return self.path.glob(f"history-{project}-*.json")

    @contextmanager
    def lock(self, project: int, part: str = "project") -> Iterator[None]:
        """Take turns with other runs on the project. The system frees the lock of a killed run.

        It goes by the project's number alone, because one server may have several addresses. Runs
        that write another ``part``, such as the project's copy, take turns among themselves.
        """
        with ExitStack() as held:
            try:
                lock = self._lock(f"{part}-{project}")
                try:
                    held.enter_context(lock.acquire(blocking=False))
                except Timeout:
                    logger.info("Waiting for another run on project %d to finish", project)
                    held.enter_context(lock.acquire())
            except (OSError, NotImplementedError) as error:
                # A push mends duplicates, so a folder that cannot lock is no reason to stop.
                logger.debug("Going on without a lock: %s", error)
            yield

    def secret(self) -> str:
        """Return the webhook secret, made on first use. Raises ``OSError`` if it cannot be kept."""
        return self._random_key(self.secret_path)

    def stand_in_key(self) -> str:
        """Return the key from which anonymous reports make their stand-ins, made on first use."""
        try:
            return self._random_key(self.path / "stand-in-key")
        except OSError as error:
            logger.warning(
                "Warning: The next run will give people other stand-ins, as their key cannot be "
                "kept: %s. Set LS_MISC_STATE_DIR to a folder that can be written.",
                error,
            )
            return secrets.token_hex(_KEY_BYTES)

    def _random_key(self, path: Path) -> str:
        """Return the key in a file. If there is none, write one while other runs wait."""
        with suppress(FileNotFoundError):
            if kept := _read_key(path):
                return kept
        with self._lock(path.name):
            path.touch(PRIVATE_FILE)
            if not _read_key(path):
                path.write_text(f"{secrets.token_hex(_KEY_BYTES)}\n")
            return _read_key(path)

    def _lock(self, name: str) -> FileLock:
        make_private_folder(self.path)
        return FileLock(self.path / f"{name}.lock", mode=PRIVATE_FILE)


def _read_key(path: Path) -> str:
    text = path.read_bytes().strip()
    return text.decode() if text.isalnum() else ""


def _short(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def make_private_folder(path: Path) -> None:
    path.mkdir(_PRIVATE_FOLDER, parents=True, exist_ok=True)


def write_privately(path: Path, text: str) -> None:
    """Replace a file of the folder, whole or not at all. Raises ``OSError``."""
    make_private_folder(path.parent)
    draft = path.with_suffix(f".{secrets.token_hex(4)}")
    try:
        draft.touch(PRIVATE_FILE)
        with draft.open("w", encoding="utf-8") as stream:
            stream.write(text)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
