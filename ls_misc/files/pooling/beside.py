"""The votes of tables that are read beside exports, as annotations of the exports' tasks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from ls_misc.collect.ledger import Ledger
from ls_misc.collect.matching import comparable
from ls_misc.collect.rows import VoteRows
from ls_misc.collect.scope import is_named
from ls_misc.errors import InputError
from ls_misc.files.exports.json_export import JsonExport
from ls_misc.files.pooling.pool import Pool
from ls_misc.files.pooling.sheets import Sheet, values_of
from ls_misc.questions.base import Question, UnusableAnswerError, ValueQuestion
from ls_misc.questions.kinds.option_question import OptionQuestion
from ls_misc.records import Json
from ls_misc.records.tasks import Annotation, AnnotatorId, ModelPrediction, Task, TaskId
from ls_misc.wording import listing, plural

# A table names a task by a hash of one of its data fields, or of its id, whose field is ``None``.
_Names = Mapping[str | None, Mapping[int, set[TaskId]]]


def table_tasks(
    tables: Sequence[tuple[Sheet, VoteRows]],
    pool: Pool,
    questions: Sequence[Question],
    match_on: str | None,
    models: Sequence[str],
    ledger: Ledger,
) -> list[Task]:
    """``questions`` are those that will be aggregated. The tasks have no data."""
    names, users = _names_of_tasks(pool), {e.casefold(): u for u, e in pool.emails.items()}
    logins = {str(annotator) for annotator in pool.annotators if isinstance(annotator, int)}
    answers: dict[TaskId, dict[AnnotatorId, dict[str, Any]]] = defaultdict(dict)
    for sheet, votes in tables:
        tasks = _find_tasks(sheet.table.name, votes.tasks.compact().names, names, match_on, ledger)
        people = {n: users.get(n.casefold(), n) for n in votes.annotators.compact().names}
        if numbered := sorted(logins & people.keys()):
            people |= {name: f"{name} in {sheet.owner}" for name in numbered}
            ledger.warnings.append(
                f"Annotator {listing(numbered)} of {sheet.table.name} need not be the exports' "
                f"user of that number, and counts apart, as {people[numbered[0]]!r}."
            )
        only = _only_question(sheet.table.name, votes, questions)
        for task, annotator, label, question in zip(*map(values_of, votes), strict=True):
            if label == "" or not annotator:
                ledger.leave_out("no annotator" if label else "no label", 1)
            elif task not in tasks:
                ledger.leave_out("row for a task that no export has", 1)
            else:
                answers[tasks[task]].setdefault(people[annotator], {})[question or only] = label
    return [_predicted_by(models, task) for task in _as_tasks(answers, questions, ledger)]


def _predicted_by(models: Sequence[str], task: Task) -> Task:
    """The task, with the annotations of these annotators as predictions."""
    found = {
        a.annotator: (v, a.result)
        for a in task.annotations
        for v in models
        if is_named(a.annotator, v)
    }
    return task._replace(
        annotations=tuple(one for one in task.annotations if one.annotator not in found),
        model_predictions=tuple(ModelPrediction(0, *said) for said in found.values()),
    )


def _names_of_tasks(pool: Pool) -> _Names:
    names: dict[str | None, dict[int, set[TaskId]]] = defaultdict(lambda: defaultdict(set))
    for holding, tasks in zip(pool.holdings, pool.ids, strict=True):
        for entry, task in zip(holding.entries, tasks, strict=True):
            names[None][hash(str(entry.id))].add(task)
            for field, value in entry.values.items():
                names[field][value].add(task)
    if not any(isinstance(holding.export, JsonExport) for holding in pool.holdings):
        names.setdefault("id", names[None])
    return names


def _find_tasks(
    table: str, listed: Sequence[str], names: _Names, match_on: str | None, ledger: Ledger
) -> dict[str, TaskId]:
    """The task for each name in a table, by the one field that holds most of those names."""
    hashes = {name: hash(comparable(name)) for name in listed}
    ways = {
        field: {name: tasks[key] for name, key in hashes.items() if key in tasks}
        for field, tasks in names.items()
    }
    field = match_on if match_on and ways.get(match_on) else max(ways, key=lambda f: len(ways[f]))
    found, what = ways[field], "id" if field is None else repr(field)
    if 2 * len(found) <= len(listed) and not (found and field == match_on):
        raise InputError(
            f"{table} has tasks such as {listing((repr(n) for n in listed if n not in found), 3)}, "
            "which are neither ids nor data of the exports' tasks. Name the column that holds "
            "either with --task-column, or aggregate the files separately."
        )
    rivals = (f for f, way in ways.items() if len(way) == len(found) and way != found)
    if field != match_on and (fields := [f for f in (field, *rivals) if f != field]):
        raise InputError(
            f"The tasks of {table} could be named by their {what} or by their "
            f"{fields[0]!r}. If it is a data field, name it with --match-on. If it is Label "
            "Studio's id, name a column of their data with --task-column."
        )
    if unclear := [name for name, tasks in found.items() if len(tasks) > 1]:
        raise InputError(
            f"{table} names task {unclear[0]!r} by its {what}, which several tasks of the exports "
            "have. Name a column of data that tells them apart with --task-column."
        )
    ledger.warnings.append(f"The rows of {table} were paired with the exports' tasks by {what}.")
    if missing := [name for name in listed if name not in found]:
        ledger.warnings.append(
            f"{table} has {plural(len(missing), 'task')} that no export has: {listing(missing)}."
        )
    return {name: next(iter(tasks)) for name, tasks in found.items()}


def _only_question(table: str, votes: VoteRows, questions: Sequence[Question]) -> str:
    if len(questions) > 1 and votes.questions.holds([""]).any():
        raise InputError(
            f"{table} does not say which question its labels answer. Add a question column, or "
            f"name one with --question: {listing((question.name for question in questions), 50)}."
        )
    return questions[0].name


def _as_tasks(
    answers: Mapping[TaskId, Mapping[AnnotatorId, Mapping[str, Any]]],
    questions: Sequence[Question],
    ledger: Ledger,
) -> Iterator[Task]:
    by_name = {question.name: question for question in questions}
    silent = {question.name for question in questions if _counts_silence(question)}

    @cache
    def result(said: tuple[tuple[str, Any], ...]) -> tuple[Json, ...]:
        if unsaid := sorted(silent - dict(said).keys()):
            raise InputError(
                f"A table has no answer to {listing(unsaid)}, which beside an export would be a "
                "vote for nothing. Name the questions that the table answers with --question."
            )
        return tuple(item for name, label in said for item in _items(by_name[name], label))

    for task, people in answers.items():
        annotations = []
        for person, labels in people.items():
            said = tuple(pair for pair in labels.items() if pair[0] in by_name)
            ledger.leave_out("row on a question that is not aggregated", len(labels) - len(said))
            annotations += [Annotation(0, person, result(said))] if said else []
        yield Task(task, tuple(annotations), {})


def _counts_silence(question: Question) -> bool:
    with suppress(UnusableAnswerError):
        return question.read([]) is not None
    return False


def _items(question: Question, label: str | tuple[str, ...]) -> list[Json]:
    """A label as the editor would have stored it, even one that the question does not offer."""
    if not isinstance(question, ValueQuestion) or question.per_item:
        raise InputError(
            f"A table cannot answer {question.name!r}, which is about parts of a task. Aggregate "
            "the exports without it."
        )
    text = label if isinstance(label, str) else "; ".join(label)
    with suppress(UnusableAnswerError):
        answer = question.parse(text)
        return [] if answer is None else question.write(answer, None)
    value: object = text
    if isinstance(question, OptionQuestion):
        ticks = text.split(";") if _counts_silence(question) or question.nested else [text]
        found = (question.label_for(tick.strip()) for tick in ticks)
        value = [one if isinstance(one, str) else list(one) for one in found]
    head = {"from_name": question.name, "to_name": question.to_name, "type": question.result_type}
    return [{**head, "value": {question.value_key: value}}]
