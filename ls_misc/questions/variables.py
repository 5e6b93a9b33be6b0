"""Variables such as ``$options`` or ``$item.tags[0]``, by which a config refers to task data."""

import re
from typing import Any

from ls_misc.records import Json

_VARIABLE = re.compile(r"\$[\w\[\].{}]+", re.ASCII)
_STEP = re.compile(r"\w+", re.ASCII)


def variables_in(text: str) -> list[str]:
    return _VARIABLE.findall(text)


def field_of(variable: str) -> str:
    """The top-level field of task data that a variable reads."""
    return next(iter(_STEP.findall(variable)), "")


def look_up(variable: str, data: Json) -> Any:
    """A variable's value, or ``None`` if the task has none."""
    value: Any = data
    for step in _STEP.findall(variable) or [""]:
        if isinstance(value, list):
            value = {str(index): entry for index, entry in enumerate(value)}
        value = value.get(step) if isinstance(value, dict) else None
    return value


def fill_in(text: str, data: Json) -> str:
    """The text as the editor fills it in, even where ``Under $10`` was meant as no variable."""

    def value_of(match: re.Match[str]) -> str:
        value = look_up(match[0], data)
        if value is None:
            return text if match[0] == text else "undefined"
        return str(value)

    return _VARIABLE.sub(value_of, text)
