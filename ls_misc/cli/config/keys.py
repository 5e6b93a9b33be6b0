"""The file's keys are the commands' flags, and its values pass through the flags' own checks."""

import csv
import io
import re
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Any

import click

from ls_misc.errors import InputError

# These choose the file, its section, and what becomes of it. The last two are secrets.
_NOT_KEYS = {"config", "unset", "save", "project", "api-key", "notify-url"}
# Like switches, these mean something else in each command, so they need the command's section.
_NOT_SHARED = {"output", "annotator", "format", "overlap", "overlap-share", "demo port"}
_WHAT_A_KEY_IS = "The keys are the flags that --help lists, without their dashes."
SECRET = re.compile(r"api.?key|token|secret|password|notify", re.IGNORECASE)


def keys_of(command: click.Command) -> dict[str, click.Option]:
    options = (param for param in command.params if isinstance(param, click.Option))
    named = {max(option.opts, key=len).removeprefix("--"): option for option in options}
    return {key: option for key, option in named.items() if key not in _NOT_KEYS}


def shared_keys_of(command: click.Command) -> dict[str, click.Option]:
    """Return the keys that may stand outside the command's own section."""
    return {
        key: option
        for key, option in keys_of(command).items()
        if not option.is_flag and not {key, f"{command.name} {key}"} & _NOT_SHARED
    }


def project_option_of(command: click.Command) -> click.Parameter | None:
    return next((param for param in command.params if "--project" in param.opts), None)


def suggestion(name: str, known: Iterable[str], otherwise: str = _WHAT_A_KEY_IS) -> str:
    from difflib import get_close_matches

    close = get_close_matches(name.lower().replace("_", "-"), list(known), n=1)
    return f"Did you mean {close[0]}?" if close else otherwise


def as_typed(option: click.Option, value: Any, folder: Path) -> Any:
    """Check a file's value, and return it as typed after a flag. Paths start from ``folder``."""
    if option.is_flag:
        if not isinstance(value, bool):
            raise InputError("Give true or false, without quotes.")
        return value
    typed: Any
    if option.multiple:
        if isinstance(value, dict) and "=" in (option.metavar or ""):
            value = [f"{name}={_as_text(entry)}" for name, entry in value.items()]
        typed = list(map(_as_text, value if isinstance(value, list) else [value]))
    elif isinstance(value, list) and _takes_commas(option):
        csv.writer(line := io.StringIO(), lineterminator="").writerow(map(_as_text, value))
        typed = line.getvalue() or None
    else:
        typed = _as_text(value)
    if isinstance(option.type, click.Path) and typed != "-":
        typed = _path(typed, folder)
    try:
        option.process_value(click.Context(click.Command(None)), typed)
    except click.BadParameter as error:
        reason = error.message or "It needs a value."
        raise InputError(reason[0].upper() + reason[1:]) from None
    return typed


def as_saved(option: click.Option, typed: Any) -> Any:
    """Return the file's value for what was typed after the flag."""

    def value(word: str) -> Any:
        converted = option.type(word)
        if isinstance(option.type, click.Path):
            return _path(word, Path.cwd())
        return converted if isinstance(converted, int | float | str) else word

    return list(map(value, typed)) if option.multiple else value(typed)


def _takes_commas(option: click.Option) -> bool:
    return "," in (option.metavar or "")


def _as_text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float | date):
        raise InputError("Give a number, or text in quotes.")
    return str(value)


def _path(text: str, folder: Path) -> str:
    if not text.isprintable():
        raise InputError(r"Put a path with backslashes in single quotes, such as 'C:\temp'.")
    try:
        return str(folder / Path(text).expanduser())
    except RuntimeError:
        raise InputError(f"Cannot find the home folder in {text}. Give a full path.") from None
