"""The options of ``Choices`` and ``Taxonomy``, from the labeling config and from task data."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ls_misc.questions.variables import fill_in, look_up, variables_in
from ls_misc.records import Json

Path = tuple[str, ...]
# An option as Label Studio stores it: a name, or a path of names where options are nested.
Label = str | Path

# Deeper than any real taxonomy, and well within Python's recursion limit.
MAX_DEPTH = 100


class Option(NamedTuple):
    """A ``<Choice>``. Annotators see its ``value``, and its ``alias`` is stored if it has one."""

    value: str
    alias: str | None = None
    children: Sequence[Option] = ()


@dataclass(frozen=True)
class Menu:
    """The options that a control lists, and the variable in which a task lists more."""

    listed: Sequence[Option] = ()
    source: str = ""

    @cached_property
    def variables(self) -> list[str]:
        texts = [self.source, *(shown[-1] for _, shown in _walk(self.listed))]
        return list(dict.fromkeys(variable for text in texts for variable in variables_in(text)))

    def labels(self, data: Json, *, nested: bool) -> dict[Label, Label]:
        """What a task with this data offers: each option as it is stored -> as it is shown."""
        options = [*_filled_in(self.listed, data), *_from_data(look_up(self.source, data))]
        if nested:
            return dict(_walk(options))
        return {option.alias or option.value: option.value for option in options}


def _walk(
    options: Iterable[Option], stored: Path = (), shown: Path = ()
) -> Iterator[tuple[Path, Path]]:
    for option in options:
        paths = (*stored, option.alias or option.value), (*shown, option.value)
        yield paths
        yield from _walk(option.children, *paths)


def _filled_in(options: Sequence[Option], data: Json) -> Sequence[Option]:
    if not data:
        return options
    return [Option(fill_in(o.value, data), o.alias, _filled_in(o.children, data)) for o in options]


def _from_data(entries: object, depth: int = 0) -> list[Option]:
    if isinstance(entries, str):  # A CSV export holds the list as JSON text.
        try:
            entries = json.loads(entries)
        except (ValueError, RecursionError):
            return []
    if not isinstance(entries, list) or depth > MAX_DEPTH:
        return []
    return [
        Option(
            str(entry["value"]),
            str(entry["alias"]) if entry.get("alias") else None,
            _from_data(entry.get("children"), depth + 1),
        )
        for entry in entries
        if isinstance(entry, Mapping) and "value" in entry
    ]


def as_path(label: Label) -> Path:
    return (label,) if isinstance(label, str) else label


def show_label(label: Label) -> str:
    return " / ".join(as_path(label))


def is_one_branch(paths: Sequence[Path]) -> bool:
    """Whether one click can give these paths: ticking an option ticks all that is under it."""
    top = min(paths, key=len)
    return all(path[: len(top)] == top for path in paths)
