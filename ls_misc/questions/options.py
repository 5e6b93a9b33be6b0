"""The options of ``Choices`` and ``Taxonomy``, from the labeling config and from task data."""

from __future__ import annotations

import html
import json
from collections import Counter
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
    """A ``<Choice>``. Annotators see its ``value``, and its ``alias`` is stored if it has one.

    The editor leaves a value that ``is_markup``, written between the tags, escaped.
    """

    value: str
    alias: str | None = None
    children: Sequence[Option] = ()
    is_markup: bool = False


@dataclass(frozen=True)
class Menu:
    """The options that a control lists, and the variable in which a task lists more.

    A ``literal`` menu, as a taxonomy's is, has no variables in its options.
    """

    listed: Sequence[Option] = ()
    source: str = ""
    literal: bool = False

    @cached_property
    def variables(self) -> list[str]:
        listed = () if self.literal else _walk(self.listed)
        texts = [self.source, *(shown[-1] for _, shown in listed)]
        return list(dict.fromkeys(variable for text in texts for variable in variables_in(text)))

    def labels(self, data: Json, *, nested: bool) -> dict[Label, Label]:
        """What a task with this data offers: each option as it is stored -> as it is shown."""
        options = self._as_stored([*self.listed, *_from_data(look_up(self.source, data))], data)
        if nested:
            return dict(_walk(options))
        return {option.alias or option.value: option.value for option in options}

    def _as_stored(self, options: Sequence[Option], data: Json) -> list[Option]:
        """The options, each with the editor's spelling as its alias if it has no alias.

        An import or a table has the spelling that was meant, so that stays as the value.
        """
        texts = [html.escape(o.value, quote=False) if o.is_markup else o.value for o in options]
        stored = texts if self.literal else [fill_in(text, data) for text in texts]
        # Options that the editor spells alike stay apart, and a vote in that spelling is for none.
        uses = Counter(dict(zip(texts, stored, strict=True)).values())
        return [
            Option(
                form if o.alias and not o.is_markup else o.value,
                o.alias or (form if uses[form] == 1 or "undefined" not in form else None),
                o.children and self._as_stored(o.children, data),
            )
            for o, form in zip(options, stored, strict=True)
        ]


def _walk(
    options: Iterable[Option], stored: Path = (), shown: Path = ()
) -> Iterator[tuple[Path, Path]]:
    """Yield the path to every option, as it is stored and as it is shown."""
    for option in options:
        paths = (*stored, option.alias or option.value), (*shown, option.value)
        yield paths
        yield from _walk(option.children, *paths)


def _from_data(entries: object, depth: int = 0) -> list[Option]:
    """The options in a list from a task's data."""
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
