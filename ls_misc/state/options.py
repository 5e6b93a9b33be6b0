"""The options of a run as the state keeps them: each flag, with its value in words."""

from collections.abc import Iterable, Mapping
from typing import Any

from ls_misc.settings import Job

# The lists whose order matters. Other lists are sorted.
_ORDERED = ("ranks", "class_order")
_UNSET = "not set"
# Up to release 0.2.0 the default of --min-votes was stored as 2. Later options have this key.
_VERSION = "version"


def as_stored(options: Mapping[str, str]) -> dict[str, str]:
    return {**options, _VERSION: "2"}


def comparable(stored: Mapping[str, str], now: Mapping[str, str]) -> Mapping[str, str]:
    """Return the stored options, in which the old default of ``--min-votes`` equals the new one."""
    if _VERSION not in stored and (stored.get("--min-votes"), now["--min-votes"]) == ("2", _UNSET):
        return {**stored, "--min-votes": _UNSET}
    return stored


def options_of(job: Job) -> dict[str, str]:
    fields = vars(job.method) | vars(job.rules) | vars(job)
    return in_words(
        pair for pair in fields.items() if pair[0] not in ("project", "method", "rules")
    )


def in_words(fields: Iterable[tuple[str, Any]]) -> dict[str, str]:
    """Return each field's flag with its value as text. A list's flag is in the singular."""
    options = {}
    for name, value in fields:
        if isinstance(value, tuple | list):
            if name not in _ORDERED:
                name, value = name.removesuffix("s"), sorted(set(value))
            value = ",".join(map(str, value))
        flag = "--method" if name == "name" else f"--{name.replace('_', '-')}"
        options[flag] = _UNSET if value in (None, "") else str(value)
    return options
