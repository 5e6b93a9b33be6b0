"""Read a gold file: a table without annotators, or an export."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from ls_misc.collect.gold import Gold, GoldRow
from ls_misc.collect.rows.config import likely_questions
from ls_misc.errors import InputError
from ls_misc.files.exports.flat_export import ProjectHints
from ls_misc.files.exports.json_export import is_task_record
from ls_misc.files.exports.json_stream import json_objects
from ls_misc.files.inputs import Input
from ls_misc.files.pooling.lost_ids import check_ids
from ls_misc.files.recognise import open_all
from ls_misc.files.source import Source, open_source
from ls_misc.files.tables.header import Header, columns_for, is_export, trimmed
from ls_misc.files.tables.headings import fold
from ls_misc.files.tables.labels import MISSING_MARKS, as_label
from ls_misc.files.tables.table import Table, open_table
from ls_misc.files.tables.workbook import sheet_names
from ls_misc.questions.base import Question
from ls_misc.questions.config.label_config import LabelConfig
from ls_misc.records.tasks import Task
from ls_misc.settings import FileOptions
from ls_misc.wording import listing

_TRUTH = re.compile(r"(gold(en)?|(ground)?truth|true|correct|expected)(label|answer|class)?")
_SHEET = "gold"
# These options apply only to the files of votes, so a hint that names one is of no use here.
_HINTS: dict[str | None, str] = {
    "--encoding": "Save the file as UTF-8.",
    "--sheet": f"Name the right one {_SHEET}.",
}


def read_gold(path: str, questions: Sequence[Question], options: FileOptions) -> Gold:
    """Read a gold file. Of the ``options``, only those on tasks and labels apply to it."""
    name, warnings = Path(path).name, list[str]()
    try:
        with ExitStack() as cleanup:
            source = open_source(path, None, cleanup)
            warnings += source.encoding_warnings("save the file as UTF-8")
            if table := _table(source, options):
                check_ids(table)
                rows = list(_rows(table, questions, options, warnings))
            else:
                rows = list(_tasks(source, questions))
    except OSError as error:
        raise InputError(f"Cannot read --gold {path}: {error.strerror}.", option="--gold") from None
    except RecursionError:
        raise InputError(f"{path}: a value is nested too deeply.") from None
    except InputError as error:
        hint = _HINTS.get(error.option, error.hint)
        raise InputError(f"--gold {error.problem}", hint=hint, option="--gold") from None
    if not rows:
        raise InputError(
            f"--gold {path} holds no answer. Check that it is the right file.", option="--gold"
        )
    return Gold(name, rows, options.match_on, warnings)


def _table(source: Source, options: FileOptions) -> Table | None:
    """The file as a table, or ``None`` if it is an export."""
    if source.kind == "json":
        with closing(json_objects(source)) as records:
            if is_task_record(next(records, {"data": {}})):
                return None
    sheets = sheet_names(source) if source.kind == "workbook" else ()
    own = FileOptions(sheet=_SHEET if _SHEET in map(str.casefold, sheets) else None)
    table = open_table(source, "", own, partial(_header, [options.match_on, options.task_column]))
    return None if is_export(table.header.names) else table


def _header(
    stated: Sequence[str | None], cells: Sequence[str], options: FileOptions, where: str
) -> Header:
    """Find the column of tasks: a ``stated`` one, one with a usual heading, or the first."""
    names = trimmed(cells)
    if len(names) < 2:
        raise InputError(f"{where}: it needs a header, such as task,label.")
    named = [
        at for one in stated if one for at, name in enumerate(names) if fold(name) == fold(one)
    ]
    found = named[:1] or columns_for("task", names, options) or [0]
    if len(found) > 1:
        raise InputError(f"{where}: {listing(names[at] for at in found)} could name the task.")
    return Header("wide", names, found[0])


def _rows(
    table: Table, questions: Sequence[Question], options: FileOptions, warnings: list[str]
) -> Iterator[GoldRow]:
    """The table's rows that hold an answer."""
    header, by_name = table.header, {question.name: question for question in questions}
    rows = [list(map(str.strip, row)) for chunk in table.chunks() for row in chunk]
    asked, unknown = _answer_columns(table, rows, questions), set()
    field = options.match_on or ""
    is_field = field and fold(field) == fold(header.names[header.task])
    for index, row in enumerate(rows):
        task, labels = row[header.task], {}
        for at, names in asked.items():
            text, question = row[at], by_name.get(names[index])
            if text and not question:
                unknown.add(repr(names[index]))
            elif question and not _is_blank(text, question, options.no_votes):
                if question.needs_regions or question.per_item:
                    raise InputError(f"{table.name}: only an export can answer {question.name!r}.")
                labels[question.name] = as_label(text, options.label_separator)
        if labels and not task:
            raise InputError(f"{table.where(index)} has an answer but no task. Fill it in.")
        if labels:
            data = {field: task} if is_field else {}
            yield GoldRow(table.row_name(index), Task(task, (), data), labels)
    if unknown:
        warnings.append(f"--gold answers {listing(sorted(unknown))}, which is not aggregated.")


def _answer_columns(
    table: Table, rows: Sequence[Sequence[str]], questions: Sequence[Question]
) -> dict[int, Sequence[str]]:
    """The columns of answers, each with the question of every row."""
    names, n_rows = table.header.names, len(rows)
    rest = [at for at, name in enumerate(names) if at != table.header.task and name]
    spelt = {fold(q.name): q.name for q in questions} | {q.name: q.name for q in questions}
    headed = {at: q for at in rest if (q := spelt.get(names[at]) or spelt.get(fold(names[at])))}
    truth = [at for at in rest if _TRUTH.fullmatch(fold(names[at])) and at not in headed]
    # A column headed question may instead hold the task's text.
    candidates = (at for at in columns_for("question", names, FileOptions()) if at in rest)
    asked = next((at for at in candidates if any(row[at] in spelt for row in rows)), None)
    if headed and asked is None and not (truth and len(questions) == 1):
        if len(set(headed.values())) < len(headed):
            raise InputError(f"{table.name}: two columns answer one question. Keep one.")
        return {at: [name] * n_rows for at, name in headed.items()}

    rest = [at for at in rest if at != asked]
    labels = (
        truth or [at for at in columns_for("label", names, FileOptions()) if at in rest] or rest
    )
    likely = likely_questions(questions)
    if len(labels) != 1 or (asked is None and len(likely) != 1):
        raise InputError(
            f"{table.name} has the columns {listing(map(repr, names))}. Head each column of "
            f"answers with the name of its question: {listing((q.name for q in questions), 50)}."
        )
    (label,) = labels
    if names[table.header.task].isdecimal() or any(row[label] == names[label] for row in rows):
        raise InputError(f"{table.name} needs a header, such as task,label.")
    if asked is None:
        return {label: [likely[0].name] * n_rows}
    return {label: [spelt.get(row[asked], row[asked]) for row in rows]}


def _is_blank(text: str, question: Question, marks: Collection[str]) -> bool:
    """Whether a cell holds no answer. NA is a label only where the question offers it."""
    is_offered = question.choices and question.choices.stored_form(text) is not None
    return not text or text in marks or (text in MISSING_MARKS and not is_offered)


def _tasks(source: Source, questions: Sequence[Question]) -> Iterator[GoldRow]:
    """The export's annotated tasks. Of a task with ground-truth flags, only the flagged count."""
    hints = ProjectHints(LabelConfig(questions), (), ())
    (export,), _ = open_all([Input(source.name, "", [source])], FileOptions(), hints)
    data = dict(export.data())
    for task in export.tasks(()):
        done = [a for a in task.annotations if not a.cancelled and a.verdict != "rejected"]
        if answers := tuple([one for one in done if one.ground_truth] or done):
            yield GoldRow(f"task {task.id}", Task(task.id, answers, data.get(task.id, {})), {})
