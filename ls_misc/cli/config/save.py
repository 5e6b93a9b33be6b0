"""Write a run's flags into its project's section, and leave the rest of the file as it is."""

from typing import Any

import tomlkit
from tomlkit.items import InlineTable, Table

from ls_misc.cli.config import keys
from ls_misc.cli.config.command import Invocation
from ls_misc.cli.config.file import OptionsFile, RawFile, Section
from ls_misc.errors import InputError
from ls_misc.output.atomic import atomic_write


class Edit:
    """A planned change to the file. ``changes`` describes it, and ``write`` makes it.

    ``url`` ties the section to its server, unless the file already names one for it.
    """

    def __init__(self, run: Invocation, project: int, url: str) -> None:
        if (file := run.file) is None:
            raise InputError("--save needs a file to write. Name one with --config.")
        self._run, self._source, self._project = run, file.source, project
        self._values = run.shareable_flags()
        self._values.pop("url", None)
        if "url" not in file.settings(run.command, project):
            self._values = {"url": url, **self._values}
        # With --unset url the run says that its server is the file's, under another address.
        self._unset = [key for key in run.unset if key not in ("url", *self._values)]
        text, self.changes = self._edited(self._source)
        after = run.read(RawFile(file.path, text.encode(), file.source.in_working_folder))
        self._check_unset(after)

    def write(self) -> None:
        # The checks on the server took a while, in which someone may have edited the file.
        source = self._run.find() or self._source
        text, changes = self._edited(source)
        if changes:
            source.path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(source.path) as stream:
                stream.write(text)

    def _edited(self, source: RawFile) -> tuple[str, list[str]]:
        number, where = str(self._project), f"{Section(self._project)} of {source.path}"
        document: Any = source.document()
        expected, changes = document.unwrap(), []
        if number not in expected.setdefault("project", {}):
            changes.append(f"a section for project {number} in {source.path}")
            document = _with_section(document, number)
        section, values = document["project"][number], expected["project"].setdefault(number, {})
        for key, value in self._values.items():
            if values.get(key) != value:
                _put(section, key, value)
                values[key] = value
                changes.append(f"{key} = {tomlkit.item(value).as_string()} {where}")
        for key in self._unset:
            if key in values:
                del section[key], values[key]
                changes.append(f"no more {key} {where}")
        text = tomlkit.dumps(document)
        # In some layouts tomlkit drops a key, or moves one to another table.
        if tomlkit.parse(text).unwrap() != expected:
            raise InputError(
                f"Cannot edit {source.path} without disturbing it. Keep project {number}'s options "
                f"in one place, under a line [project.{number}]."
            )
        return text.replace("\n", "\r\n") if "\r\n" in source.text() else text, changes

    def _check_unset(self, after: OptionsFile) -> None:
        settings = after.settings(self._run.command, self._project)
        for key in settings.keys() & self._unset:
            fix = "Remove it there"
            if keys.keys_of(self._run.command)[key].multiple:
                fix += f", or write {key} = [] {Section(self._project)}"
            raise after.error_at(
                key, settings[key].section, f"It is not this project's own. {fix}."
            )


def _with_section(document: Any, number: str) -> Any:
    if isinstance(projects := document.get("project"), InlineTable):
        projects[number] = tomlkit.inline_table()
        return document
    # The heading goes last, since any keys after it would become part of its section.
    return tomlkit.parse(f"{document.as_string().rstrip()}\n\n[project.{number}]\n".lstrip())


def _put(section: Any, key: str, value: Any) -> None:
    """Set a key, before the comments at the section's end, which are about the next section."""
    body, comments = section.value.body if isinstance(section, Table) else [], []
    while body and body[-1][0] is None:
        comments.append(body.pop())
    section[key] = value
    body.extend(reversed(comments))
