"""The votes in a table with a column for each annotator, or in one person's table."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from ls_misc.collect.ledger import Ledger
from ls_misc.collect.rows.table import DEFAULT_QUESTION, VoteRows
from ls_misc.errors import InputError
from ls_misc.files.tables import repeats, role_checks, ticks
from ls_misc.files.tables.annotator_checks import to_number
from ls_misc.files.tables.annotator_columns import AnnotatorColumns
from ls_misc.files.tables.columns import emptied, joined, read_columns
from ls_misc.files.tables.header import columns_for, missing_column
from ls_misc.files.tables.headings import (
    in_series,
    names_a_summary,
    names_a_task,
    names_an_id,
    option,
)
from ls_misc.files.tables.labels import blanked
from ls_misc.files.tables.nested import RESHAPE, cannot_hold, nested_columns
from ls_misc.files.tables.statuses import void_rows
from ls_misc.files.tables.table import Table
from ls_misc.polls.columns import Column
from ls_misc.settings import FileOptions
from ls_misc.wording import listing, plural

logger = logging.getLogger(__name__)


def wide_votes(table: Table, options: FileOptions, ledger: Ledger) -> VoteRows:
    """A vote for each filled cell in the columns of labels."""
    header = table.header
    others = [at for at in range(len(header.names)) if at not in (header.task, header.question)]
    tasks, questions, *cells = read_columns(table, [header.task, header.question, *others])
    if header.layout == "personal":
        is_void = void_rows(table, ~tasks.holds([""]), ledger)
        cells = [emptied(column, is_void) for column in cells]
    filled = [
        (header.names[at], blanked(column, options.no_votes))
        for at, column in zip(others, cells, strict=True)
        if not column.holds(["", *options.no_votes]).all()
    ]
    columns, n_uses = dict(filled), Counter(name for name, _ in filled)
    _check_last_row(table, tasks, columns)

    stated = [header.names[at] for at in header.label_columns if header.names[at] in columns]
    if not (stated if header.label_columns else columns):
        raise InputError(f"{table.name} has no votes: no annotator's column holds a label.")
    if header.layout == "personal" and not stated:
        _check_distinct(table, columns, n_uses)
        columns = {DEFAULT_QUESTION: _ticked(table, columns, options, ledger)}
        stated = [DEFAULT_QUESTION]
    guess = None if stated else AnnotatorColumns(columns, options)
    voting = [name for group in guess.groups for name in group] if guess else stated

    # A task may come again for another question, or now and then as a correction.
    has_task = np.flatnonzero(~tasks.holds([""]))
    is_repeated = repeats.n_distinct(tasks.take(has_task), questions.take(has_task)) < len(has_task)
    asked_in = None
    if is_repeated and voting and header.question is None:
        rest = {name: c.take(has_task) for name, c in columns.items() if name not in voting}
        if asked_in := repeats.question_column(rest, tasks.take(has_task)):
            ledger.warn(repeats.question_warning(table.name, asked_in))
            questions, is_repeated = columns.pop(asked_in), False
    if is_repeated and voting and _repeats_data(table, tasks.take(has_task), options):
        tasks, is_repeated = _numbered(table, tasks, ledger), False
    if is_repeated and not (stated or options.layout == "wide"):
        raise _repeated_task(table, tasks, questions, columns)

    names = guess.choose(table.name, asked_in) if guess else stated
    _check_distinct(table, names, n_uses)
    votes = _stacked(table, tasks, questions, {name: columns[name] for name in names})
    rest = {name: column for name, column in columns.items() if name not in names}
    if header.layout == "personal" and len(names) == 1:
        rows = np.flatnonzero(~columns[names[0]].holds([""]))
        beside = {name: column.take(rows) for name, column in rest.items()}
        role_checks.check_no_regions(table, votes, lambda: beside)
        if not header.has_question_columns:
            role_checks.check_labels(table, names[0], votes, lambda: beside, options)
    if is_repeated and not repeats.are_corrections(votes):
        raise _repeated_task(table, tasks, questions, columns)

    if header.layout == "personal":
        if not (options.annotator_per_file or header.has_question_columns):
            _check_one_person(table, votes.labels, rest, options)
        owner = Column([table.owner], np.zeros(len(votes.tasks.codes), np.int64))
        asked = votes.annotators if header.has_question_columns else votes.questions
        return votes._replace(annotators=owner, questions=asked)
    if guess and rest:
        ledger.warn(
            f"{table.name}: these columns do not look like annotators, and were left out: "
            f"{listing(map(repr, rest))}. If one is, name all who vote with --annotator-columns."
        )
    logger.info("%s: the annotators are %s", table.name, listing(names, 20))
    return votes


def _check_distinct(table: Table, names: Iterable[str], n_uses: Counter[str]) -> None:
    if twice := [name for name in names if n_uses[name] > 1]:
        raise InputError(f"{table.name} has several columns named {twice[0]!r}. Rename one.")


def _ticked(
    table: Table, columns: Mapping[str, Column[str]], options: FileOptions, ledger: Ledger
) -> Column[str]:
    """The labels of one person's table that has a column for each class, or ``InputError``."""
    header = table.header
    if classes := [header.names[at] for at in header.class_columns]:
        if boxes := {name: columns[name] for name in classes if name in columns}:
            return ticks.named_group(table.name, boxes)
        raise InputError(f"{table.name} has no votes: no class's column is filled in.")
    nested, n_rows = nested_columns(columns), len(next(iter(columns.values())).codes)
    boxes = {name: column for name, column in columns.items() if ticks.holds_ticks(column)}
    rest = [name for name in columns if name not in boxes and name not in nested]
    likely = [
        name
        for name in rest
        if not names_a_task(name) and 1 < repeats.n_distinct(columns[name]) <= max(n_rows / 2, 5)
    ]
    if len(boxes) > 1 and not (likely or nested):
        ticks.check_one_group(table.name, boxes)
        ledger.warn(ticks.one_choice_warning(table.name, boxes))
        return ticks.as_lists(boxes)
    ticks.check_stray_cells(table, columns)
    likely += [name for name, column in boxes.items() if repeats.n_distinct(column) > 1]
    if nested and not likely:
        raise InputError(f"{table.name}: {cannot_hold(nested)}", hint=RESHAPE)
    raise missing_column("label", header.names, options, table.name, likely or [*rest, *boxes])


def _repeats_data(table: Table, tasks: Column[str], options: FileOptions) -> bool:
    """Whether a few tasks repeat in a first column that holds their text, and is not an id."""
    header = table.header
    if header.layout != "wide" or header.question is not None:
        return False
    is_id = columns_for("task", header.names, options) or names_an_id(header.names[header.task])
    return not is_id and repeats.n_distinct(tasks) > 0.75 * len(tasks.codes)


def _numbered(table: Table, tasks: Column[str], ledger: Ledger) -> Column[str]:
    """A task for each row. The second row with a text is named ``text (2)``."""
    n_uses, taken, names = Counter[str](), set(tasks.names), []
    for text in map(tasks.names.__getitem__, tasks.codes.tolist()):
        n_uses[text] += 1
        if not text or n_uses[text] == 1:
            names.append(text)
            continue
        while (name := f"{text} ({n_uses[text]})") in taken:
            n_uses[text] += 1
        names.append(name)
    numbered = Column.of(names)
    ledger.warn(
        f"{table.name} has no ids, so each row is a task. A number was added to the name of "
        f"{plural(len(set(numbered.names) - taken), 'task')} with the same "
        f"{table.header.names[table.header.task]!r} as an earlier row."
    )
    return numbered


def _stacked(
    table: Table, tasks: Column[str], questions: Column[str], columns: Mapping[str, Column[str]]
) -> VoteRows:
    """The filled cells, one column after the other, with the headings as annotators."""
    rows = [np.flatnonzero(~column.holds([""])) for column in columns.values()]
    row = np.concatenate(rows)
    table.check_tasks(tasks.holds([""]) & (np.bincount(row, minlength=len(tasks.codes)) > 0))
    return VoteRows(
        tasks.take(row),
        Column(list(columns), np.repeat(np.arange(len(columns)), [len(r) for r in rows])),
        joined([column.take(r) for column, r in zip(columns.values(), rows, strict=True)]),
        questions.take(row),
    )


def _check_last_row(table: Table, tasks: Column[str], columns: Mapping[str, Column[str]]) -> None:
    """Refuse a total or a mean below the tasks, as spreadsheets often have.

    It is a word among numbered tasks, or a last row with a number that its column has only once.
    """
    words = [name for name in tasks.names if name[:1].isalpha()]
    if not words:
        return
    if len(words) < sum(map(str.isdecimal, tasks.names)) and all(map(names_a_summary, words)):
        row = int(tasks.holds(words).argmax())
    else:
        row = int(np.flatnonzero(~tasks.holds([""]))[-1])
        last = tasks.names[tasks.codes[row]]
        once = (c for c in columns.values() if (c.codes == c.codes[row]).sum() == 1)
        numbers = (np.isfinite(to_number(c.names[c.codes[row]])) for c in once)
        if not (last.isalpha() and names_a_summary(last) and any(numbers)):
            return
    name = tasks.names[tasks.codes[row]]
    raise InputError(f"{table.where(row)}, {name!r}, sums up the tasks above it. Remove it.")


def _check_one_person(
    table: Table, labels: Column[str], rest: Mapping[str, Column[str]], options: FileOptions
) -> None:
    """Refuse to take a table for one person's if another of its columns has the same labels."""
    used = labels.compact().names
    if any(2 * column.holds(used).sum() > (~column.holds([""])).sum() for column in rest.values()):
        raise missing_column("annotator", table.header.names, options, table.name)


def _repeated_task(
    table: Table, tasks: Column[str], questions: Column[str], columns: Mapping[str, Column[str]]
) -> InputError:
    """The error for a task that comes twice. The table may be long, with unusual headings."""
    rows = np.flatnonzero(~tasks.holds([""]))
    tasks, questions = tasks.take(rows), questions.take(rows)
    is_repeat = np.ones(len(rows), bool)
    is_repeat[np.unique(repeats.key_of(tasks, questions), return_index=True)[1]] = False
    first = int(is_repeat.argmax())
    cells = {name: column.take(rows) for name, column in columns.items()}
    keys = repeats.distinguishing_columns(cells, tasks, questions)
    if len(columns) == 2 and len(keys) == 1 and not in_series(columns):
        (label,) = columns.keys() - keys
        roles = f"{option('annotator-column', keys[0])} {option('label-column', label)}"
        hint = f"If {keys[0]!r} names the annotator, pass {roles}"
    else:
        hint = (
            "If each row is one vote, name its columns with --annotator-column and --label-column. "
            "If each annotator has a column, give each row a task of its own, or name what tells "
            "the rows apart with --task-column or --question-column."
        )
        if table.header.layout == "wide" and is_repeat.sum() < max(2, len(rows) / 10):
            hint += "\nOnly if the later row replaces the earlier one, pass --layout wide"
    return InputError(
        f"{table.where(int(rows[first]))} repeats task {tasks.names[tasks.codes[first]]!r}, and "
        f"the header ({listing(table.header.names)}) does not say why.",
        hint=hint,
    )
