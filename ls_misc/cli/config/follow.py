"""The listener's settings, made anew whenever the file changes."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import click

from ls_misc.cli.config.command import Invocation
from ls_misc.cli.config.file import NAME, Source
from ls_misc.errors import InputError
from ls_misc.settings import Watch
from ls_misc.studio.connection import server_root

logger = logging.getLogger(__name__)


class Follower:
    """``build`` makes a project's watch of its number and the values of its options."""

    def __init__(self, run: Invocation, build: Callable[[int, dict[str, Any]], Watch]) -> None:
        self._run, self._build = run, build
        self._fixed = _fixed(run.values(run.projects[0]))
        self._seen: Source | str | None = run.file.source if run.file else None
        self._used: Source | str | None = self._seen
        self._had_file, self._said = bool(run.file), set(run.describe())

    def watches(self) -> list[Watch]:
        return list(map(self._watch, self._run.projects))

    def changed(self) -> list[Watch] | None:
        """The new watches, if the file has changed. Raises ``InputError`` once for a bad edit.

        A change counts when two calls in a row have seen it, since an editor may empty or move a
        file before it writes.
        """
        before, self._seen = self._seen, self._look()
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
            if line not in self._said:
                logger.info("%s", line)
        self._said = set(lines)
        return watches

    def _look(self) -> Source | str | None:
        """The file, or what is wrong with it."""
        try:
            found = self._run.find()
        except InputError as error:
            return str(error)
        if self._had_file and not found:
            return f"{NAME} is gone. Put it back, or start the listener again to do without it."
        return found

    def _watch(self, project: int) -> Watch:
        values = self._run.values(project)
        with self._run.naming_the_file(project):
            for key, value in _fixed(values).items():
                if value != self._fixed[key]:
                    raise InputError(
                        f"The listener has --{key} {self._fixed[key]}, and project {project} asks "
                        f"for {value}. All its projects share one, which only a restart changes."
                    )
            return self._build(project, values)


def _fixed(values: Mapping[str, Any]) -> dict[str, Any]:
    """What belongs to the listener as a whole. It has one token, and so one server."""
    return {"url": server_root(values["url"]), "host": values["host"], "port": values["port"]}
