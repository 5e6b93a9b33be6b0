"""One project's state file. If it cannot be read or saved, a run warns and reads the server."""

import logging
import secrets
import sqlite3
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path

from ls_misc.state import format_1, tables
from ls_misc.state.folder import PRIVATE_FILE, make_private_folder
from ls_misc.state.tables import APPLICATION_ID, FORMAT, State

logger = logging.getLogger(__name__)


class StateFile:
    """Loads and saves the state, and holds it in memory in between. Save under the lock."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._state = State()
        # Names the last save that we read or made. After a failed save, ``_state`` is newer.
        self._revision: str | None = None
        # Whether the file holds ``_state``, so that a save need write only the differences.
        self._in_file = False
        self._warn_once = cache(logger.warning)

    def load(self, *, read_only: bool = False) -> State:
        """Return the file's state if another run has saved since, or else the state in memory."""
        try:
            if 1 <= (found := self._format()) <= FORMAT:
                self._read(found, read_only)
        except Exception as error:  # Damaged bytes can fail in any of the parsers.
            self._in_file = False
            self._warn_once(f"Cannot use {self.path} ({error}), so it is rebuilt from the server.")
        return self._state

    def _read(self, found: int, read_only: bool) -> None:
        address = f"{self.path.absolute().as_uri()}?mode={'ro' if read_only else 'rw'}"
        with closing(sqlite3.connect(address, uri=True)) as db:
            db.execute("BEGIN")
            ((revision, *fields),) = db.execute("SELECT * FROM revision")
            if revision != self._revision:
                if found == 1:
                    self._state = format_1.read(db)
                else:
                    self._state = replace(tables.read(db, fields), options=tables.read_options(db))
                self._revision, self._in_file = revision, tuple(fields) == tables.FIELDS

    def save(self, state: State) -> None:
        """Write what has changed since the load. Without a good load, write a new file."""
        stored = self._state if self._in_file else None
        self._state, self._in_file = state, False
        try:
            if (found := self._format()) > FORMAT:
                self._warn_once(
                    f"{self.path} is from a newer ls-misc, and is left as it is. Upgrade, or "
                    "give --state-dir another folder, so that runs can be incremental."
                )
            else:
                self._write(stored if found == FORMAT else None, state)
        except (OSError, sqlite3.Error) as error:
            self._warn_once(
                f"Cannot save {self.path} ({error}), so the next start reads the whole project "
                "again. Give --state-dir a folder that this user can write to."
            )

    def _write(self, stored: State | None, state: State) -> None:
        if stored is None:
            make_private_folder(self.path.parent)
            Path(f"{self.path}-journal").unlink(missing_ok=True)
            self.path.unlink(missing_ok=True)
            self.path.touch(PRIVATE_FILE)
        revision = secrets.token_hex(8)
        with closing(sqlite3.connect(self.path)) as db, db:
            db.execute("PRAGMA page_size = 32768")  # A fit takes megabytes, after every vote.
            db.execute("BEGIN IMMEDIATE")
            if stored is None:
                for statement in tables.SCHEMA:
                    db.execute(statement)
            tables.write(db, stored or State(), state)
            db.execute("UPDATE revision SET token = ?", [revision])
        self._revision, self._in_file = revision, True

    def _format(self) -> int:
        """Return the version in the file's header, or 0 if there is no state file of ours.

        Read as bytes, because SQLite may write to a file that it merely opens.
        """
        if not self.path.is_file():
            return 0
        with self.path.open("rb") as file:
            header = file.read(72)
        version, application = (int.from_bytes(header[at : at + 4], "big") for at in (60, 68))
        return version if application == APPLICATION_ID else 0
