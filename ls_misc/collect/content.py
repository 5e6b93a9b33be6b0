"""Read what each question's tasks hold, from only the fields that annotators saw or were named."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from ls_misc.collect.polls import Polls
from ls_misc.engine.content.features import Value, key_of
from ls_misc.engine.project_wide import project_wide
from ls_misc.errors import InputError
from ls_misc.polls.content import Content
from ls_misc.questions.base import Question
from ls_misc.questions.config.label_config import LabelConfig
from ls_misc.questions.config.shown import ShownText
from ls_misc.questions.variables import field_of, look_up
from ls_misc.records import Json
from ls_misc.records.tasks import TaskId
from ls_misc.settings import ContentMode, Rules

TaskData = Callable[[], Iterable[tuple[TaskId, Json]]]
# For each origin, the data, the value and the key that each task had in the last run.
ContentCache = dict["Origin", dict[TaskId, tuple[Json, Value | None, int]]]

# A file's address or name, which annotators did not see, and which may give the class away.
_ADDRESS = re.compile(
    r"data:\w+/|/data/|upload/|[a-z][\w+-]*://\S*$"
    r"|[^\n]*[^\s.]\.(?!com$|org$|net$)[A-Za-z][A-Za-z\d]{2,3}$"
)
_NUMBERS = re.compile(r"\s*\[?\s*[-+.\d][-+.\deE]*[\s,][-+.\deE\s,]*\]?\s*")
_LARGEST_NUMBER = 1e30
# Without a config, a field is content if most of this many tasks have a text in it.
_EXAMPLES = 50
_NOTHING_TO_CORRECT_BY = (
    "No label can be corrected, as no question with classes has a text to learn from. If a data "
    "field or a column holds a text or an embedding, name it with --content-field."
)


@dataclass(frozen=True)
class Origin:
    """Where a question's content is: in the ``texts`` of a config, or else in one ``field``.

    Attributes
    ----------
    is_named
        Whether the user named the field. Only then may it hold numbers or an address.
    is_all
        Whether annotators saw nothing else of a task.
    """

    texts: tuple[ShownText, ...] = ()
    field: str = ""
    is_named: bool = False
    is_all: bool = True

    @property
    def fields(self) -> list[str]:
        """The top-level fields of a task's data that it reads."""
        if self.field:
            return [self.field, field_of(self.field)] if "." in self.field else [self.field]
        return list(dict.fromkeys(field for text in self.texts for field in text.fields))

    def read(self, data: Json) -> Value | None:
        """A task's content, or ``None`` if it has none."""
        value: Any = "\n".join(text.read(data) for text in self.texts)
        if self.field:
            value = data[self.field] if self.field in data else look_up(self.field, data)
        if self.is_named:
            if (numbers := _numbers_in(value)) is not None:
                return numbers
            if isinstance(value, list) and all(isinstance(one, str) for one in value):
                value = "\n".join(value)
        elif self.field and isinstance(value, str) and _ADDRESS.match(value):
            return None
        return value if isinstance(value, str) and value.strip() else None


def origins_in(
    config: LabelConfig, questions: Sequence[Question], rules: Rules
) -> dict[str, Origin]:
    """Where the content is for each question that can use some, by a project's own config."""
    origins = {}
    for question in filter(takes_content, questions):
        texts = tuple(config.shown.texts)
        target = tuple(text for text in texts if text.name == question.to_name)
        if question.is_drawn:
            origin = Origin(tuple(text for text in target if text.kind == "text"))
        elif rules.content_field:
            origin = Origin(field=rules.content_field, is_named=True)
        elif question.name in config.entries:
            origin = Origin(target, is_all=False)
        else:
            origin = Origin(texts, is_all=not config.shown.has_more)
        if origin.fields:
            origins[question.name] = origin
    return origins


def origins_without_config(
    questions: Sequence[Question], rules: Rules, task_data: TaskData
) -> dict[str, Origin]:
    """Where each question's content is in an export without a config, going by its first tasks.

    Annotators must have seen a task's only field, or the field named like the question's object
    tag. Any other field may have been hidden from them.
    """
    examples = [data for _, data in islice(task_data(), _EXAMPLES)]
    fields = {field for data in examples for field in data}
    origins = {}
    for question in filter(takes_content, questions):
        seen = question.to_name if len(fields) != 1 else next(iter(fields))
        origin = Origin(field=seen, is_all=len(fields) == 1 or seen == "text")
        n_texts = sum(seen in data and origin.read(data) is not None for data in examples)
        if rules.content_field and not question.is_drawn:
            origins[question.name] = Origin(field=rules.content_field, is_named=True)
        elif 2 * n_texts > len(examples):
            origins[question.name] = origin
    return origins


def takes_content(question: Question) -> bool:
    """Whether it asks for classes of a whole task, or for regions, which may be spans."""
    if question.per_item or question.drawn_by:
        return False
    return question.is_drawn or question.has_classes


def with_content(
    polls: Polls,
    origins: Mapping[str, Origin],
    task_data: TaskData,
    mode: ContentMode,
    cache: ContentCache | None = None,
) -> Polls:
    """Add each question's content. Raises ``InputError`` if no task has a field that was named.

    With the ``cache`` of the last run, only the tasks whose data has changed are read again.
    """
    origins = {name: origin for name, origin in origins.items() if name in polls.by_question}
    found = {
        origin: _read(origin, task_data, mode == "correct", cache)
        for origin in set(origins.values())
    }
    content = {name: found[origin] for name, origin in origins.items() if found[origin].values}
    if mode == "correct" and not content:
        polls.ledger.warn(_NOTHING_TO_CORRECT_BY, names_people=False)
    return replace(polls, content=content)


def _read(
    origin: Origin, task_data: TaskData, may_correct: bool, cache: ContentCache | None
) -> Content:
    old, new = cache.get(origin, {}) if cache else {}, {}
    for task, data in task_data():
        if (entry := old.get(task)) is None or entry[0] is not data:
            value = origin.read(data)
            key = 0 if value is None else key_of(value)
            entry = ({} if cache is None else data), value, key
        new[task] = entry
    if cache is not None:
        cache[origin] = new
    values = {task: value for task, (_, value, _) in new.items() if value is not None}
    if origin.is_named:
        values = _of_one_kind(values, origin.field)
    keys = {task: new[task][2] for task in values}
    return Content(
        origin.fields[:1] if origin.field else origin.fields,
        values,
        keys,
        origin.is_all,
        may_correct,
    )


def _of_one_kind(values: Mapping[TaskId, Value], field: str) -> dict[TaskId, Value]:
    """The texts, or the embeddings of one length, whichever are the most."""
    if not values:
        raise InputError(
            f"No task has a text or a list of numbers in {field!r}.",
            hint="Give --content-field the name of a data field or a column that holds one.",
            option="--content-field",
        )
    sizes = {task: 0 if isinstance(value, str) else len(value) for task, value in values.items()}
    ((usual, _),) = project_wide(("size", field), Counter(sizes.values()).most_common(1))
    return {task: value for task, value in values.items() if sizes[task] == usual}


def _numbers_in(value: Any) -> Value | None:
    """A list of numbers, given as one or as text, if all of them can be used."""
    if isinstance(value, str) and _NUMBERS.fullmatch(value):
        value = re.sub(r"[\[\],]", " ", value).split()
    if isinstance(value, list | tuple | np.ndarray):
        with suppress(TypeError, ValueError, OverflowError):
            numbers = np.array(value, float)
            if numbers.ndim == 1 and len(numbers) and (np.abs(numbers) < _LARGEST_NUMBER).all():
                return numbers.astype(np.float32)
    return None
