"""Find the file of options, and check all of it, so that a mistake shows in any command."""

import codecs
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import platformdirs

from ls_misc.cli.config import keys
from ls_misc.errors import InputError
from ls_misc.wording import shortened

if TYPE_CHECKING:
    from tomlkit import TOMLDocument

NAME = "ls-misc.toml"
NO_FILE = "none"
_MAX_BYTES = 2**20
_NAME_A_PROJECT = "A project has a section named by its number, such as [project.3]."
_SECTIONS = "A section is for a project, a command or both: [project.3], [sync], [project.3.sync]."
_STAYS_INSIDE = (
    "A file that lies in the working folder may only write inside it. If it is yours, name it with "
    "--config."
)

Commands = Mapping[str, click.Command]


@dataclass(frozen=True)
class RawFile:
    """A file's bytes.

    ``in_working_folder`` says that the user did not name it. Somebody else may have put it there,
    so it cannot choose the server, or an output outside that folder.
    """

    path: Path
    data: bytes = b""
    in_working_folder: bool = False

    def text(self) -> str:
        # Windows PowerShell writes UTF-16, and Notepad may put a byte order mark before UTF-8.
        wide = self.data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        try:
            return self.data.decode("utf-16" if wide else "utf-8-sig")
        except UnicodeError:
            raise InputError(f"{self.path} is not Unicode text. Save it as UTF-8.") from None

    def document(self) -> "TOMLDocument":
        import tomlkit
        from tomlkit.exceptions import TOMLKitError

        try:
            return tomlkit.parse(self.text().replace("\r\n", "\n"))
        except TOMLKitError as error:
            # The parser's own words quote the line, which may hold a token.
            line = f" at line {error.line}" if hasattr(error, "line") else ""
            raise InputError(
                f"{self.path} is not valid TOML{line}. Write key = value, with each key and each "
                "[section] once, text in quotes, and a Windows path in single quotes."
            ) from None


def users_file() -> Path:
    return platformdirs.user_config_path("ls-misc", False) / NAME


def find(config: str | None, *, may_be_new: bool = False) -> RawFile | None:
    """Read the file that was named, or else the working folder's, or else the user's."""
    if config == NO_FILE:
        return None
    if config:
        path = Path(os.path.expanduser(config)).absolute()  # noqa: PTH111 (it never raises)
        if os.path.lexists(path):
            return _read(path)
        if may_be_new:
            return RawFile(path)
        raise InputError(
            f"There is no file {path}. Correct --config or LS_MISC_CONFIG, or make the file with "
            "`ls-misc setup --save`."
        )
    if os.path.lexists(NAME) and (here := Path(NAME).absolute()) != users_file():
        return _read(here, in_working_folder=True)
    if os.path.lexists(users_file()):
        return _read(users_file())
    return RawFile(users_file()) if may_be_new else None


def _read(path: Path, *, in_working_folder: bool = False) -> RawFile:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Name another file with --config."
        ) from None
    if len(data) > _MAX_BYTES:
        raise InputError(f"{path} is above 1 MiB, too large for options. Check --config.")
    return RawFile(path, data, in_working_folder)


@dataclass(frozen=True)
class Section:
    """A section of the file. ``None`` stands for every project, or every command."""

    project: int | None = None
    command: str | None = None

    def __str__(self) -> str:
        project = f"project.{self.project}" if self.project else None
        name = ".".join(filter(None, [project, self.command]))
        return f"in [{name}]" if name else "at the top"


@dataclass(frozen=True)
class Setting:
    """An option's value, as one would type it after the flag, and the section that sets it."""

    section: Section
    value: Any


class OptionsFile:
    """A parsed file of options. Raises ``InputError`` for any key or value that is wrong."""

    def __init__(self, source: RawFile, commands: Commands) -> None:
        self.source, self.path, self._commands = source, source.path, commands
        self._shared = {k: o for c in commands.values() for k, o in keys.shared_keys_of(c).items()}
        self._sections = dict(self._walk(source.document().unwrap(), Section()))

    @property
    def projects(self) -> list[int]:
        return sorted({section.project for section in self._sections if section.project})

    def settings(self, command: click.Command, project: int | None) -> dict[str, Setting]:
        """Return the settings for this command on this project. The narrowest section wins."""
        found: dict[str, Setting] = {}
        for scope in (None, project):
            for section, taken in (
                (Section(scope), keys.shared_keys_of(command)),
                (Section(scope, command.name), keys.keys_of(command)),
            ):
                values = self._sections.get(section, {})
                found |= {key: Setting(section, values[key]) for key in values if key in taken}
        return found

    def error_at(self, key: str, section: Section, reason: object) -> InputError:
        return InputError(f"{self.path}, {shortened(key)} {section}: {reason}")

    def _walk(
        self, table: dict[str, Any], section: Section
    ) -> Iterator[tuple[Section, dict[str, Any]]]:
        options = keys.keys_of(self._commands[section.command]) if section.command else self._shared
        values = {}
        for key, value in table.items():
            if key in options:
                values[key] = self._checked(key, section, options[key], value)
            elif key == "project" and section == Section() and isinstance(value, dict):
                for number, inner in value.items():
                    if not (re.fullmatch("[1-9][0-9]{0,17}", number) and isinstance(inner, dict)):
                        raise self.error_at(f"project.{number}", section, _NAME_A_PROJECT)
                    yield from self._walk(inner, Section(int(number)))
            elif key in self._inner_sections(section) and isinstance(value, dict):
                yield from self._walk(value, Section(section.project, key))
            else:
                raise self.error_at(
                    key, section, self._explain_unknown_key(key, value, section, options)
                )
        yield section, values

    def _inner_sections(self, section: Section) -> list[str]:
        return [
            name
            for name, command in self._commands.items()
            if not section.command and (not section.project or keys.project_option_of(command))
        ]

    def _checked(self, key: str, section: Section, option: click.Option, value: Any) -> Any:
        folder = self.path.parent
        try:
            typed = keys.as_typed(option, value, folder)
        except InputError as error:
            raise self.error_at(key, section, error) from None
        confined = self.source.in_working_folder and key == "output"
        if confined and not Path(typed).resolve().is_relative_to(folder.resolve()):
            raise self.error_at(key, section, _STAYS_INSIDE)
        return typed

    def _explain_unknown_key(
        self, key: str, value: Any, section: Section, options: Mapping[str, Any]
    ) -> str:
        if keys.SECRET.search(key):
            return (
                "Secrets do not belong in this file. Remove it, and set LABEL_STUDIO_API_KEY, "
                "LS_MISC_WEBHOOK_SECRET or LS_MISC_NOTIFY_URLS."
            )
        if re.fullmatch(r"projects?[ _-]?\d*|\d+", key, re.IGNORECASE):
            return _NAME_A_PROJECT
        keys_by_command = {name: keys.keys_of(command) for name, command in self._commands.items()}
        homes = [Section(section.project, n) for n, own in keys_by_command.items() if key in own]
        if homes:
            return f"It is an option of one command. Put it {' or '.join(map(str, homes))}."
        if isinstance(value, dict):
            sections = self._inner_sections(section)
            if section == Section():
                sections.append("project")
            return f"There is no such section. {keys.suggestion(key, sections, _SECTIONS)}"
        return f"There is no such option. {keys.suggestion(key, options)}"
