"""The values that tasks have in the data fields of ``--by``."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from ls_misc.errors import InputError, TooLargeError
from ls_misc.records import Json
from ls_misc.records.tasks import TaskId
from ls_misc.wording import listing, shortened

MAX_VALUES = 200
_FIELDS_LISTED = 30


@dataclass(frozen=True)
class Grouping:
    """``values`` has a text for each of the ``fields``, for the tasks that have them all."""

    fields: Sequence[str]
    values: Mapping[TaskId, tuple[str, ...]]

    @classmethod
    def of(
        cls,
        fields: Sequence[str],
        tasks: Iterable[tuple[TaskId, Json]],
        elsewhere: Collection[str] = (),
    ) -> Grouping:
        """Read the fields' values from the tasks. Refuse a field with too many values, or none.

        If the tasks are only a sample, ``elsewhere`` names the fields that other tasks may have.
        """
        values, names = {}, dict.fromkeys(elsewhere)
        distinct: dict[str, dict[str, str]] = {field: {} for field in fields}
        for task, data in tasks:
            names |= dict.fromkeys(data)
            row = []
            for field, seen in distinct.items():
                if text := _text(_look_up(field, data)):
                    row.append(seen.setdefault(text, text))
                if len(seen) > MAX_VALUES:
                    raise TooLargeError(
                        f"--by {field} has more than {MAX_VALUES} values, which is the limit. Name "
                        "a field that many tasks share a value of, such as the model.",
                        option="--by",
                    )
            if len(row) == len(fields):
                values[task] = tuple(row)
        for field, seen in distinct.items():
            if not seen and top_fields([field]).isdisjoint(elsewhere):
                raise InputError(
                    f"No task has a value for --by {field}. {_advice(field, names)}", option="--by"
                )
        return cls(fields, values)


def top_fields(fields: Iterable[str]) -> set[str]:
    """Return the top-level fields of a task's data that are needed to look these fields up."""
    return {name for field in fields for name in (field, field.partition(".")[0])}


def _look_up(field: str, data: object) -> object:
    """Return a field's value. ``meta.model`` is a field, or else ``model`` within ``meta``."""
    if not isinstance(data, dict):
        return None
    head, dot, rest = field.partition(".")
    return _look_up(rest, data.get(head)) if dot and field not in data else data.get(field)


def _text(value: object) -> str:
    """Return a value as text. 7, 7.0 and "7" give the same, since imports differ in that."""
    if value is None or isinstance(value, str):
        return (value or "").strip()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)


def _advice(field: str, names: Collection[str]) -> str:
    if not names:
        return "It takes the task data of a project or of a Label Studio export."
    others = [shortened(name) for name in names if name != field]
    return f"The fields are: {listing(others, _FIELDS_LISTED) or 'no others'}."
