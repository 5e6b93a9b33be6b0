"""Tell a table's layout, and the role of each column, from its header."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Literal

from ls_misc.errors import InputError
from ls_misc.files.tables.headings import (
    fold,
    in_series,
    names_a_person,
    names_a_task,
    option,
    survey_questions,
)
from ls_misc.files.tables.nested import RESHAPE
from ls_misc.settings import FileOptions
from ls_misc.wording import listing

Layout = Literal["export", "long", "wide", "personal"]

EXPORT_COLUMNS = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time")
_OUTPUT_COLUMNS = {"label", "confidence", "votes", "status"}

_THINGS = "example sample instance document doc image file"
# For each role, groups of names: a later group counts only when no earlier one is in the header.
# A name may end in "id" or "name", as in worker_id.
_NAMES = {
    "task": ("task", "item", "unitid", "id", _THINGS, "question", "hit"),
    "annotator": ("annotator worker rater coder labeler labeller", "completedby user judge email"),
    "label": ("label answer", "response choice class category rating vote annotation value"),
    "question": ("question", "fromname"),
}
# Mechanical Turk and Toloka put these before the names of their columns.
_PLATFORM = {
    "task": ("input:",),
    "annotator": ("assignment:worker_id",),
    "label": ("answer.", "output:"),
}


@dataclass(frozen=True)
class Header:
    """A table's layout, its column names, and the position of each role that it has.

    Attributes
    ----------
    layout
        A ``personal`` table names no annotator, and is the work of the file's owner.
    label
        In a long table. ``None`` if no heading says which column it is.
    label_columns
        In a personal table, or in a wide one if ``--annotator-columns`` names them.
    class_columns
        The columns of 0 and 1 that ``--label-column`` matches, if it matches several.
    has_question_columns
        Whether each column of labels in a personal table is headed with its question.
    """

    layout: Layout
    names: Sequence[str]
    task: int = 0
    annotator: int = 0
    label: int | None = None
    question: int | None = None
    label_columns: Sequence[int] = ()
    has_question_columns: bool = False
    class_columns: Sequence[int] = ()

    def describe(self, owner: str) -> str:
        if self.layout == "export":
            return "a CSV export"
        if self.layout == "personal":
            return f"the labels of {owner}"
        if self.layout == "wide":
            return f"a wide table, with tasks in {self.names[self.task]!r}"
        columns = (self.task, self.annotator, self.label, self.question)
        return f"a long table of {listing(self.names[at] for at in columns if at is not None)}"


def is_export(names: Sequence[str]) -> bool:
    return {fold(name) for name in names} >= {fold(name) for name in EXPORT_COLUMNS[:3]}


def header_score(cells: Sequence[str], options: FileOptions) -> int:
    """How much a row looks like a header: 2 if it names every role, 1 if some, 0 if none."""
    names = trimmed(cells)
    if options.annotator_columns:
        return 2 * all(_matching(wanted, names) for wanted in options.annotator_columns)
    if options.layout == "wide":
        return int(bool(options.task_column and columns_for("task", names, options)))
    found = [columns_for(role, names, options) for role in ("task", "annotator", "label")]
    if is_export(names) or all(found):
        return 2
    return int(len(names) > 1 and (any(found) or _starts_with_tasks(names)))


def read_header(
    cells: Sequence[str],
    options: FileOptions,
    where: str,
    *,
    is_one_of_several: bool = False,
    questions: Collection[str] = (),
) -> Header:
    """Raises ``InputError`` if a column is missing or could be one of several.

    A table without annotators is personal if it ``is_one_of_several`` files, or if an option says
    so. ``questions`` are the names that the config or ``--question`` gives.
    """
    names = trimmed(cells)
    as_long = options.layout == "long" or options.annotator_column or options.label_column
    as_wide = options.layout == "wide" or options.annotator_columns
    if as_long and options.annotator_columns:
        raise InputError(
            "--annotator-columns reads a wide table, and --annotator-column, --label-column and "
            "--layout long read a long one. Give one or the other.",
            option="--annotator-columns",
        )
    if is_export(names) and not (as_long or as_wide or options.task_column):
        return Header("export", names)

    looks_wide = as_wide or (
        not as_long
        and len(names) > 2
        and (not columns_for("label", names, options) or _has_people(names))
    )
    has_annotators = (
        options.annotator_column
        or options.annotator_columns
        or (not as_wide and columns_for("annotator", names, options))
    )
    looks_personal = is_one_of_several and (not looks_wide or set(questions) & set(names))
    if not has_annotators and (options.annotator_per_file or looks_personal):
        return _personal_header(names, options, where, questions)

    find = partial(_find, names, options, where)
    voting = _annotator_columns(names, options, where)
    asked = find("question") if options.question_column else None
    task = find("task", asked, *voting)
    if task is None and (as_wide or _starts_with_tasks(names)):
        if names and (0 in voting or names[0] in in_series(names) or names_a_person(names[0])):
            raise InputError(
                f"{where}: the first column, {names[0]!r}, is about an annotator, and no column "
                "is headed task. Add one with the tasks' ids, or name it with --task-column.",
                option="--task-column",
            )
        task = 0
    if task is None:
        raise missing_column("task", names, options, where)
    if not as_wide:
        annotator = find("annotator", task, asked)
        classes = _class_columns(names, options, task, annotator, asked)
        label = None if classes else find("label", task, annotator, asked)
        if annotator is not None and (label is not None or len(names) > 2):
            question = find("question", task, annotator, label)
            return Header("long", names, task, annotator, label, question, class_columns=classes)
        if annotator is not None or not looks_wide:
            role = "annotator" if annotator is None else "label"
            raise missing_column(role, names, options, where)
    question = find("question", task, *voting)
    return Header("wide", names, task, question=question, label_columns=voting)


def _personal_header(
    names: Sequence[str], options: FileOptions, where: str, questions: Collection[str]
) -> Header:
    if _OUTPUT_COLUMNS.issubset(names):
        raise InputError(f"{where} holds a consensus, and no votes. Leave it out.")
    find = partial(_find, names, options, where)
    task = find("task", find("question") if options.question_column else None)
    if task is None and not (names and (not names[0] or names_a_task(names[0]))):
        raise missing_column("task", names, options, where)
    task = task or 0
    question = find("question", task)
    others = [at for at in range(len(names)) if at not in (task, question)]
    named = [at for at in others if names[at] in questions and not options.label_column]
    if classes := _class_columns(names, options, task, question):
        return Header("personal", names, task, question=question, class_columns=classes)
    label = None if named else find("label", task, question)
    labels = named or (others if label is None else [label])
    if not named and len(labels) > 1 and options.annotator_per_file:
        labels = []  # The cells may show that there is a column for each class.
    elif not named and len(labels) != 1:
        raise missing_column("label", names, options, where, [names[at] for at in others])
    header = Header("personal", names, task, question=question, label_columns=labels)
    return replace(header, has_question_columns=bool(named))


def _class_columns(names: Sequence[str], options: FileOptions, *taken: int | None) -> list[int]:
    """The columns that a ``--label-column`` with ``*`` matches, if it matches several."""
    if "*" not in (options.label_column or ""):
        return []
    found = [at for at in columns_for("label", names, options) if at not in taken]
    are_distinct = len({names[at] for at in found} - {""}) == len(found)
    return found if len(found) > 1 and are_distinct else []


def _find(
    names: Sequence[str], options: FileOptions, where: str, role: str, *taken: int | None
) -> int | None:
    """The one column for a role, among those that are not ``taken``."""
    found = [at for at in columns_for(role, names, options) if at not in taken]
    if len(found) > 1:
        several = listing(repr(names[at]) for at in found)
        choices = " or ".join(option(f"{role}-column", names[at]) for at in found[:10])
        is_twice = len({names[at] for at in found}) < len(found)
        raise InputError(
            f"{where}: several columns could hold the {role}: {several}.",
            hint="Rename one." if is_twice else f"Choose one, with {choices}",
            option=f"--{role}-column",
        )
    if not found and getattr(options, f"{role}_column"):
        raise missing_column(role, names, options, where)
    return found[0] if found else None


def trimmed(cells: Sequence[str]) -> list[str]:
    """The headings without stray spaces, and without the empty ones at the end."""
    names = [cell.strip() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def _starts_with_tasks(names: Sequence[str]) -> bool:
    """Whether the first column is worth trying as the tasks. pandas and R give it no heading."""
    if len(names) < 3 or not all(names[1:]):
        return False
    return not names[0] or names_a_task(names[0]) or _has_people(names)


def _has_people(names: Sequence[str]) -> bool:
    return any(map(names_a_person, in_series(names)))


def _annotator_columns(names: Sequence[str], options: FileOptions, where: str) -> list[int]:
    found = {wanted: _matching(wanted, names) for wanted in options.annotator_columns}
    if absent := [wanted for wanted, positions in found.items() if not positions]:
        raise InputError(
            f"{where}: --annotator-columns names {absent[0]!r}, and the columns are "
            f"{listing((repr(name[:40]) for name in names), 50)}.",
            option="--annotator-columns",
        )
    return sorted({at for positions in found.values() for at in positions})


def _matching(wanted: str, names: Sequence[str]) -> list[int]:
    """The columns with this heading, or else with one like it."""
    exact = [at for at, name in enumerate(names) if name == wanted]
    if exact or "*" not in wanted:
        return exact or [at for at, name in enumerate(names) if fold(name) == fold(wanted)]
    shape = wanted.casefold().replace("[", "[[]").replace("?", "[?]")
    return [at for at, name in enumerate(names) if fnmatchcase(name.casefold(), shape)]


def columns_for(role: str, names: Sequence[str], options: FileOptions) -> list[int]:
    """The columns that an option, or else their heading, gives this role."""
    if stated := getattr(options, f"{role}_column"):
        return _matching(stated, names)
    if role == "task" and options.match_on and (found := _matching(options.match_on, names)):
        return found
    folded = [fold(name) for name in names]
    for words in map(str.split, _NAMES[role]):
        for ending in ("", "id", "name"):
            wanted = {word + ending for word in words}
            if found := [at for at, name in enumerate(folded) if name in wanted]:
                return found
    return [at for at, name in enumerate(names) if name.lower().startswith(_PLATFORM.get(role, ()))]


def missing_column(
    role: str, names: Sequence[str], options: FileOptions, where: str, likely: Sequence[str] = ()
) -> InputError:
    stated = getattr(options, f"{role}_column")
    wanted = f"column {stated!r}" if stated else f"{role} column"
    choices = " or ".join(option(f"{role}-column", name) for name in likely[:10])
    if choices:
        hint = f"Name the column with {choices}"
    elif role == "annotator":
        hint = (
            "Name the column with --annotator-column, or with --annotator-columns if each "
            "annotator has one. If the file is one person's work, pass --annotator-per-file"
        )
    else:
        hint = f"Name the column with --{role}-column."
    if not stated and 2 * len(survey_questions(names)) > len(names) > 3:
        hint = (
            f"It looks like a survey, with a row for each person. {RESHAPE}\nIf it is not: {hint}"
        )
    return InputError(
        f"{where}: there is no {wanted} among {listing(repr(name[:40]) for name in names)}. "
        "A table needs a header such as task,annotator,label.",
        hint=hint,
        option=f"--{role}-column",
    )
