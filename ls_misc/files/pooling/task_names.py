"""Give the rows of a table the task ids and the users of the exports that it is read with."""

from __future__ import annotations

from collections.abc import Collection

from ls_misc.collect.ledger import Ledger
from ls_misc.collect.matching import find_named
from ls_misc.collect.rows.table import VoteRows
from ls_misc.errors import InputError
from ls_misc.files.pooling.exports import PooledExports
from ls_misc.files.tables.table import Table
from ls_misc.polls.columns import Column
from ls_misc.records.tasks import AnnotatorId, TaskId
from ls_misc.wording import listing, plural


def with_export_ids(
    table: Table, rows: VoteRows, exports: PooledExports, match_on: str | None, ledger: Ledger
) -> VoteRows:
    """The rows on tasks that an export has. An annotator with a user's email is that user."""
    ids = _find_tasks(table, rows.tasks.compact().names, exports, match_on, ledger)
    is_found = rows.tasks.holds(ids)
    ledger.leave_out("row for a task that no export has", int((~is_found).sum()))
    rows = rows.select(is_found)

    users = {email.casefold(): user for user, email in exports.emails.items()}
    people: dict[str, AnnotatorId] = {
        name: users.get(name.casefold(), name) for name in rows.annotators.compact().names
    }
    user_ids = {str(user) for user in exports.annotators if isinstance(user, int)}
    if numbered := sorted(user_ids & people.keys()):
        people |= {name: f"{name} in {table.owner}" for name in numbered}
        ledger.warn(
            f"Annotator {listing(numbered)} of {table.name} need not be the exports' user of that "
            f"number, and counts apart, as {people[numbered[0]]!r}."
        )
    tasks, annotators = rows.tasks.compact(), rows.annotators.compact()
    return rows._replace(
        tasks=Column.of([ids[name] for name in tasks.names]).take(tasks.codes),
        annotators=Column.of([people[name] for name in annotators.names]).take(annotators.codes),
    )


def _find_tasks(
    table: Table,
    names: Collection[str],
    exports: PooledExports,
    match_on: str | None,
    ledger: Ledger,
) -> dict[str, TaskId]:
    """The task for each name: by ``match_on``, or else by the id or field that fits most names."""
    indexes, where = exports.task_indexes, table.name
    stated = indexes.get(match_on) if match_on else None
    is_stated = stated is not None and any(map(stated.named, names))
    heading = table.header.names[table.header.task]
    if stated and is_stated:
        choices = [stated]
    elif heading not in indexes and all(map(indexes[None].named, names)):
        choices = [indexes[None]]
    else:
        choices = list(indexes.values())
    hint = (
        "If it is a data field, name it with --match-on. If it is Label Studio's id, head the "
        "column task_id, and leave out rows for other tasks."
    )
    index, found = find_named(where, names, choices, hint)
    missing = [name for name in names if name not in found]
    # What was not asked for may fit a few of the names by chance.
    is_guess = not is_stated and bool(index.fields or match_on)
    if not found or (is_guess and len(missing) >= len(found)):
        raise InputError(
            f"{where} has tasks such as {listing(map(repr, missing), 3)}, which are neither ids "
            "nor data of the exports' tasks. Name the column that holds either with --task-column, "
            "or aggregate the files separately.",
            option="--task-column",
        )
    if unclear := [name for name, tasks in found.items() if len(set(tasks)) > 1]:
        raise InputError(
            f"{where} names task {unclear[0]!r} by its {index.describe()}, which several tasks of "
            "the exports have. Name a column of data that tells them apart with --task-column.",
            option="--task-column",
        )
    ledger.warn(f"The rows of {where} were paired with the exports' tasks by {index.describe()}.")
    if missing:
        ledger.warn(
            f"{where} has {plural(len(missing), 'task')} that no export has: {listing(missing)}."
        )
    return {name: tasks[0] for name, tasks in found.items()}
