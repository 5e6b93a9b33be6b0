"""Variables such as ``$options`` or ``$item.tags[0]``, by which a config refers to task data."""

import re
import sys
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ls_misc.records import Json

_VARIABLE = re.compile(r"\$[\w\[\].{}]+", re.ASCII)
_STEP = re.compile(r"\w+", re.ASCII)


def variables_in(text: str) -> list[str]:
    return _VARIABLE.findall(text)


def field_of(variable: str) -> str:
    """The top-level field of task data that a variable reads."""
    return _steps(variable)[0]


@lru_cache
def _steps(variable: str) -> Sequence[str]:
    """The keys and indices by which a variable leads into task data."""
    return _STEP.findall(variable) or [""]


def is_fetched(attributes: Mapping[str, str]) -> bool:
    """Whether the variable of a tag with these attributes is the address of what the tag shows."""
    return attributes.get("valuetype", "").lower() == "url" or bool(attributes.get("resolver"))


def look_up(variable: str, data: Json) -> Any:
    """A variable's value, or ``None`` if the task has none."""
    value: Any = data
    for step in _steps(variable):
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
        return as_in_editor(value)

    return _VARIABLE.sub(value_of, text)


def shown_value(value: str, data: Json) -> Any:
    """What a tag with this ``value`` shows: a field as it is, or a text made up around fields.

    It is ``None`` if the task lacks one of them.
    """
    variables = variables_in(value)
    found = [look_up(variable, data) for variable in variables]
    if not found or None in found:
        return None
    return found[0] if variables == [value] else fill_in(value, data)


def as_in_editor(value: object) -> str:
    """A value of a task's data as JavaScript writes it: ``1`` for ``1.0``, and ``true``."""
    if isinstance(value, str):
        return value
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if not (isinstance(value, int | float) and abs(value) <= sys.float_info.max):
        return str(value)
    number = float(value) + 0.0
    if number == 0 or 1e-6 <= abs(number) < 1e21:
        return np.format_float_positional(number, trim="-")
    return np.format_float_scientific(number, trim="-", exp_digits=1)
