"""Build the listener's settings again whenever the file of options changes."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import click

from ls_misc.cli.config.command import Invocation
from ls_misc.cli.config.file import NAME, RawFile
from ls_misc.errors import InputError
from ls_misc.settings import Watch
from ls_misc.studio.connection import server_root

logger = logging.getLogger(__name__)


class Reloader:
    """Checks the file for edits. ``build`` makes a ``Watch`` from a project's id and options."""

    def __init__(self, run: Invocation, build: Callable[[int, dict[str, Any]], Watch]) -> None:
        self._run, self._build = run, build
        self._shared = _shared(run.values(run.projects[0]))
        self._seen: RawFile | str | None = run.file.source if run.file else None
        self._used: RawFile | str | None = self._seen
        self._had_file, self._logged = bool(run.file), set(run.describe())

    def watches(self) -> list[Watch]:
        return list(map(self._watch, self._run.projects))

    def changed(self) -> list[Watch] | None:
        """Return new watches if the file has changed. Raises ``InputError`` once for a bad edit.

        A change counts when two calls in a row have seen it, since an editor may empty or move a
        file before it writes.
        """
        before, self._seen = self._seen, self._read()
        if self._seen != before or self._seen == self._used:
            return None
        self._used = self._seen
        if isinstance(self._seen, str):
            raise InputError(self._seen)
        self._run.use(self._seen)
        try:
            watches = self.watches()
        except click.UsageError as error:
            raise InputError(error.format_message()) from None
        self._had_file = self._seen is not None
        lines = list(self._run.describe())
        for line in lines:
            if line not in self._logged:
                logger.info("%s", line)
        self._logged = set(lines)
        return watches

    def _read(self) -> RawFile | str | None:
        """Return the file, or a message on why it cannot be read."""
        try:
            found = self._run.find()
        except InputError as error:
            return str(error)
        if self._had_file and not found:
            return f"{NAME} is gone. Put it back, or start the listener again to do without it."
        return found

    def _watch(self, project: int) -> Watch:
        values = self._run.values(project)
        with self._run.locating_errors(project):
            for key, value in _shared(values).items():
                if value != self._shared[key]:
                    raise InputError(
                        f"The listener has --{key} {self._shared[key]}, and project {project} asks "
                        f"for {value}. All its projects share one, which only a restart changes.",
                        option=f"--{key}",
                    )
            return self._build(project, values)


def _shared(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that all projects share. The listener has one token, so one server."""
    return {"url": server_root(values["url"]), "host": values["host"], "port": values["port"]}
