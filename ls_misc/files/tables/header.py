"""Recognise a table by its header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ls_misc.errors import InputError
from ls_misc.settings import FileOptions
from ls_misc.wording import listing

Layout = Literal["export", "long", "wide"]

EXPORT_COLUMNS = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time")

# For each role, groups of names: a later group counts only when no earlier one is in the header.
# A name may end in "id" or "name", as in worker_id.
_NAMES = {
    "task": ("task", "item", "id", "example sample instance document doc image file", "question"),
    "annotator": ("annotator worker rater coder labeler labeller", "completedby user judge email"),
    "label": ("label answer", "response choice class category rating vote annotation value"),
    "question": ("question", "fromname"),
}


@dataclass(frozen=True)
class Header:
    """A table's layout, its column names, and the position of each role that it has."""

    layout: Layout
    names: Sequence[str]
    task: int = 0
    annotator: int = 0
    label: int = 0
    question: int | None = None

    def describe(self) -> str:
        if self.layout == "export":
            return "a CSV export"
        if self.layout == "wide":
            return f"a wide table, with tasks in {self.names[self.task]!r}"
        columns = (self.task, self.annotator, self.label, self.question)
        return f"a long table of {listing(self.names[at] for at in columns if at is not None)}"


def fold(name: str) -> str:
    """A column name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold()) or name.strip()


def is_export(names: Sequence[str]) -> bool:
    return {fold(name) for name in names} >= {fold(name) for name in EXPORT_COLUMNS[:3]}


def likeness(cells: Sequence[str], options: FileOptions) -> int:
    """How much a row looks like a header: 2 if it names every role, 1 if some, 0 if none."""
    names = _trimmed(cells)
    if options.layout == "wide":
        return int(bool(options.task_column and _candidates("task", names, options)))
    found = [_candidates(role, names, options) for role in ("task", "annotator", "label")]
    if is_export(names) or all(found):
        return 2
    return int(len(names) > 1 and (any(found) or _has_row_names(names)))


def read_header(cells: Sequence[str], options: FileOptions, where: str) -> Header:
    """Raises ``InputError`` if a column is missing or could be one of several."""
    names = _trimmed(cells)
    as_long = options.layout == "long" or options.annotator_column or options.label_column
    if is_export(names) and not (as_long or options.layout or options.task_column):
        return Header("export", names)

    def find(role: str, *taken: int | None) -> int | None:
        found = [at for at in _candidates(role, names, options) if at not in taken]
        if len(found) > 1:
            fix = "Rename one" if role == "question" else f"Choose one with --{role}-column"
            several = listing(repr(names[at]) for at in found)
            raise InputError(f"{where}: several columns could hold the {role}: {several}. {fix}.")
        return found[0] if found else None

    task = find("task")
    if task is None and not options.task_column:
        task = 0 if options.layout == "wide" or _has_row_names(names) else None
    if task is None:
        raise _missing("task", names, options, where)
    if options.layout != "wide":
        annotator = find("annotator", task)
        label = find("label", task, annotator)
        if annotator is not None and label is not None:
            question = find("question", task, annotator, label)
            return Header("long", names, task, annotator, label, question)
        if as_long or len(names) < 3 or (annotator, label) != (None, None):
            raise _missing("annotator" if annotator is None else "label", names, options, where)
    return Header("wide", names, task, question=find("question", task))


def _trimmed(cells: Sequence[str]) -> list[str]:
    names = [cell.strip() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def _has_row_names(names: Sequence[str]) -> bool:
    """pandas and R leave the first heading empty."""
    return len(names) > 2 and not names[0] and all(names[1:])


def _candidates(role: str, names: Sequence[str], options: FileOptions) -> list[int]:
    folded = [fold(name) for name in names]
    if stated := getattr(options, f"{role}_column", None):
        exact = [at for at, name in enumerate(names) if name == stated]
        return exact or [at for at, name in enumerate(folded) if name == fold(stated)]
    for words in map(str.split, _NAMES[role]):
        for ending in ("", "id", "name"):
            wanted = {word + ending for word in words}
            if found := [at for at, name in enumerate(folded) if name in wanted]:
                return found
    return []


def _missing(role: str, names: Sequence[str], options: FileOptions, where: str) -> InputError:
    stated = getattr(options, f"{role}_column")
    wanted = f"column {stated!r}" if stated else f"{role} column"
    is_long = _candidates("annotator", names, options)
    wide = "" if is_long else ", or pass --layout wide if each annotator has a column"
    return InputError(
        f"{where}: there is no {wanted} among {listing(repr(name[:40]) for name in names)}. "
        f"A table needs a header such as task,annotator,label. Name the column with "
        f"--{role}-column{wide}."
    )
