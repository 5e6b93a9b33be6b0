"""The answers as a table to train on: a row for each task, and typed columns for each question."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, islice
from typing import Any

from ls_misc.decide.decision import SCORE_DECIMALS
from ls_misc.engine.data import BoolArray
from ls_misc.errors import InputError
from ls_misc.output.examples import examples_of, tasks_by_reason
from ls_misc.output.selection import Selection
from ls_misc.output.tokens import Tagged, check_tags, tagged, why_untaggable
from ls_misc.polls.classes import MAX_CLASSES
from ls_misc.polls.columns import natural_key, natural_order
from ls_misc.polls.outcome import Outcome
from ls_misc.questions.base import Question
from ls_misc.questions.regions.question import Regions, drawn_among
from ls_misc.questions.regions.shapes.text import TextSpan
from ls_misc.records import Json
from ls_misc.records.tasks import TaskId

Columns = dict[str, list[Any]]


@dataclass(frozen=True)
class Dataset:
    """Columns of plain values, by heading. ``None`` is a value that is not known.

    Attributes
    ----------
    soft_labels
        The headings of the questions whose probabilities are lists in one order on every row.
    warnings
        Why some texts have no BIO tags.
    """

    columns: Columns
    soft_labels: Collection[str]
    warnings: Sequence[str]

    @classmethod
    def of(cls, selection: Selection, data: Mapping[TaskId, Json], markup: str = "") -> Dataset:
        """The tasks that keep an answer, in order of id, each with its ``data``.

        ``markup`` is the labeling config, which says what text the spans are on.
        """
        unsorted = list(selection.tasks)
        tasks = [unsorted[index] for index in natural_order(unsorted).tolist()]
        columns: Columns = {"task": list(tasks)}
        soft_labels = []
        for question, outcome, kept in selection.written:
            classes = _classes(question, outcome)
            own, name = _columns(selection, question, outcome, kept, classes, tasks), question.name
            while any(_heading(name, key) in columns for key in own):
                name += "_"
            columns |= {_heading(name, key): values for key, values in own.items()}
            soft_labels += [name] if classes and "probabilities" in own else []
        warnings: list[str] = []
        for prefix, questions in _spans_by_text(selection).items():
            own = _tag_columns(selection, questions, data, markup, tasks, warnings)
            while any(prefix + key in columns for key in own):
                prefix += "_"
            columns |= {prefix + key: values for key, values in own.items()}
        fields = sorted({field for task in tasks for field in data.get(task, ())})
        for field, heading in zip(fields, data_headings(fields, list(columns)), strict=True):
            columns[heading] = [data.get(task, {}).get(field) for task in tasks]
        return cls(columns, soft_labels, warnings)

    def with_a_column_for_each_class(self) -> Columns:
        """Return the columns with each list of probabilities split up, for CSV."""
        columns: Columns = {}
        for heading, values in self.columns.items():
            name, _, key = heading.rpartition("_")
            if name not in self.soft_labels or key not in ("probabilities", "classes"):
                columns[heading] = values
            elif key == "probabilities":
                for at, label in enumerate(self.columns[f"{name}_classes"][0]):
                    columns[f"{heading}.{label}"] = [row and row[at] for row in values]
        return columns


def data_headings(fields: Sequence[str], ours: Sequence[str]) -> Iterator[str]:
    """Yield each field's own name, or ``data.label`` for one that clashes with a column of ours."""
    taken = {*ours, *fields}
    # Databases take Label and label for one column.
    folded = set(map(str.casefold, ours))
    for field in fields:
        heading = field
        if field.casefold() in folded:
            heading = f"data.{field}"
            while heading in taken:
                heading = f"data.{heading}"
        yield heading


def _heading(name: str, key: str) -> str:
    return name if key == "value" else f"{name}_{key}"


def _classes(question: Question, outcome: Outcome) -> list[Any] | None:
    """Return the classes on offer and then any others, or ``None`` if there are too many."""
    if question.is_drawn:
        rows = question.rows(outcome, outcome.visible)
        found = {label for row in rows for label in row.probabilities}
    elif outcome.probabilities is None:
        return []
    else:
        found = set(outcome.probabilities.labels.names)
    offered = {str(label): label for label in question.classes(outcome.poll)}
    classes = [*offered.values(), *sorted(found - offered.keys(), key=natural_key)]
    return classes if len(classes) <= MAX_CLASSES else None


def _columns(
    selection: Selection,
    question: Question,
    outcome: Outcome,
    kept: BoolArray,
    classes: list[Any] | None,
    tasks: Sequence[TaskId],
) -> Columns:
    """Return a question's columns. One on parts of a task has one, with lists of records."""
    records = list(_records(question, outcome, kept, classes))
    if question.name in selection.decision.explanations:
        pairs = zip(records, _every_vote(question, outcome), strict=True)
        records = [{**record, "all": texts if record["value"] else None} for record, texts in pairs]
    if question.per_item or question.drawn_by:
        parts: dict[TaskId, list[Json]] = defaultdict(list)
        parts |= {task: [] for task in _with_regions(selection, question)}
        items = zip(outcome.poll.items.names, records, strict=True)
        for (task, part), record in compress(items, kept):
            if record["value"] or question.is_drawn or not question.is_detection:
                parts[task].append({**question.part_fields(part), **record})
        columns: Columns = {"value": list(map(parts.get, tasks))}
    else:
        by_task = dict(zip(outcome.poll.tasks, records, strict=True))
        columns = {key: [by_task.get(task, {}).get(key) for task in tasks] for key in records[0]}
    return {**columns, "classes": [classes] * len(tasks)} if classes else columns


def _spans_by_text(selection: Selection) -> dict[str, list[Regions]]:
    """Return the questions on each plain text, by the prefix of its columns. One needs none."""
    by_text = defaultdict(list)
    for question in drawn_among(question for question, _, _ in selection):
        if question.shape == TextSpan():
            by_text[question.to_name].append(question)
    return {f"{name}_" if len(by_text) > 1 else "": found for name, found in by_text.items()}


def _tag_columns(
    selection: Selection,
    questions: Sequence[Regions],
    data: Mapping[TaskId, Json],
    markup: str,
    tasks: Sequence[TaskId],
    warnings: list[str],
) -> Columns:
    """Return a text's tokens and BIO tags, under the headings that Hugging Face's scripts use."""
    try:
        examples = examples_of(selection, questions, data, markup)
        check_tags({label for one in examples for span in one.regions for label in span.labels})
    except InputError as error:
        warnings.append(f"The rows have no BIO tags. {error}")
        return {}
    unfit = {example.task: why for example in examples if (why := why_untaggable(example))}
    warnings += [f"The BIO tags are empty on {reason}." for reason in tasks_by_reason(unfit)]
    found = {example.task: tagged(example) for example in examples if example.task not in unfit}
    # A tokeniser fails on a null, and a trainer learns nothing from an empty list.
    rows = [found.get(task, Tagged([], [])) for task in tasks]
    return {"tokens": [row.tokens for row in rows], "ner_tags": [row.tags for row in rows]}


def _every_vote(question: Question, outcome: Outcome) -> Iterator[list[Any]]:
    """Yield the values of the votes on each item."""
    values = map(question.value, outcome.poll.votes())
    for n_votes in outcome.poll.votes_per_item.tolist():
        yield list(islice(values, n_votes))


def _with_regions(selection: Selection, question: Question) -> Iterator[TaskId]:
    """The tasks that keep the regions that a question is about, even if there are none."""
    for name in question.drawn_by:
        if name in selection.kept:
            yield from compress(selection.decision.outcomes[name].poll.tasks, selection.kept[name])


def _records(
    question: Question, outcome: Outcome, kept: BoolArray, classes: list[Any] | None
) -> Iterator[Json]:
    """Yield a record for each item. One that is left out has all its fields but the value."""
    names = list(map(str, classes or ()))

    def soft_label(probabilities: Mapping[str, float] | None) -> Json:
        if classes is None:
            return {
                "probabilities": None if probabilities is None else list(probabilities.values()),
                "classes": None if probabilities is None else list(probabilities),
            }
        spread = None if probabilities is None else [probabilities.get(name, 0.0) for name in names]
        return {"probabilities": spread} if classes else {}

    drawn = question.is_drawn
    rows = question.rows(outcome, kept) if drawn else ()
    on_region = {(row.task, row.region): row.probabilities for row in rows}
    facts = outcome.confidence.tolist(), outcome.poll.people_per_item.tolist(), outcome.status
    items = zip(outcome.poll.tasks, outcome.answers, kept.tolist(), *facts, strict=True)
    for index, (task, answer, is_kept, confidence, votes, status) in enumerate(items):
        value = question.value(answer) if is_kept else None
        confidence = None if answer is None else round(confidence, SCORE_DECIMALS)
        record = {"value": value, "confidence": confidence, "votes": votes, "status": status}
        if drawn:
            for region in value or ():
                region |= soft_label(on_region[task, region["id"]])
        else:
            probabilities = outcome.probabilities_on(index, question.certainty) if is_kept else None
            record |= soft_label(probabilities)
        yield record
