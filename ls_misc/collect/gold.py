"""Match the rows of a gold file with tasks, and add their answers to the polls."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ls_misc.collect.matching import TaskIndex, comparable, find_named, fingerprint
from ls_misc.collect.polls import Polls
from ls_misc.collect.readings import item_indices
from ls_misc.collect.rows.cells import parse_label, respelled_labels
from ls_misc.errors import InputError
from ls_misc.polls.poll import Answer, Item, Poll
from ls_misc.questions.base import Question, UnusableAnswerError
from ls_misc.questions.form import Form, Slot
from ls_misc.questions.options import show_label
from ls_misc.questions.spelling import id_spellings
from ls_misc.records import Json
from ls_misc.records.tasks import Task, TaskId
from ls_misc.wording import listing, plural, shortened

_ENOUGH_TO_DOUBT = 5
# A task's id and data, by the key that the file has for it.
_Found = Mapping[str, tuple[TaskId, Json]]


class GoldRow(NamedTuple):
    """A table's row, with its ``labels`` by question, or an export's task."""

    where: str
    task: Task
    labels: Mapping[str, str | tuple[str, ...]]


class GoldAnswers(NamedTuple):
    """The answers by question and item, and the warnings about the file."""

    answers: Mapping[str, Mapping[Item, Answer]]
    warnings: Sequence[str] = ()

    @property
    def tasks(self) -> set[TaskId]:
        return {item.task for answers in self.answers.values() for item in answers}

    def on(self, tasks: Set[TaskId]) -> GoldAnswers:
        """Only the answers on these tasks."""
        answers = {
            name: {item: answer for item, answer in own.items() if item.task in tasks}
            for name, own in self.answers.items()
        }
        return self._replace(answers=answers)


@dataclass(frozen=True)
class Gold:
    """A gold file. Its tasks are matched by ``match_on`` where they have it, or else by id."""

    name: str
    rows: Sequence[GoldRow]
    match_on: str | None
    warnings: Sequence[str] = ()

    def answers(
        self,
        questions: Sequence[Question],
        tasks: Iterable[tuple[TaskId, Json]],
        duplicates: Mapping[TaskId, Sequence[TaskId]] | None = None,
    ) -> GoldAnswers:
        """The file's answers on these tasks. An answer on a duplicate goes to its first task.

        Raises ``InputError`` if no task matches, or for an unusable or conflicting answer.
        """
        found, mistaken = self._find(tasks)
        firsts = {task: first for first, rest in (duplicates or {}).items() for task in rest}
        answers: dict[str, dict[Item, Answer]] = defaultdict(dict)
        sources: dict[tuple[TaskId, Slot], str] = {}
        for row in (row for row in self.rows if self._key(row) in found):
            task, data = found[self._key(row)]
            for (name, part), answer in self._read(row, questions, data):
                item = Item(firsts.get(task, task), part)
                earlier = sources.setdefault((item.task, (name, part)), row.where)
                if answers[name].setdefault(item, answer) != answer:
                    raise self._conflict(earlier, row.where, name)
        if self.rows[0].task.annotations:
            # An export that never answers a question was made without it, and is silent on it.
            answers = {name: own for name, own in answers.items() if {*own.values()} != {()}}
        if not answers:
            raise InputError(
                f"{self.name} answers none of the questions, which are "
                f"{listing(question.name for question in questions)}. Use their names in it.",
                option="--gold",
            )
        warnings = list(self.warnings)
        for question in questions:
            cells = Counter(row.labels.get(question.name, ()) for row in self.rows)
            warnings += respelled_labels(question, cells.items(), "the gold labels")
        if unmatched := [row for row in self.rows if self._key(row) not in found]:
            hint = " A task with the same id but other data is no match: try --match-on."
            warnings.append(
                f"{self.name} has {plural(len(unmatched), 'row')} that no task matches: "
                f"{self._quote(unmatched, 10)}.{hint if mistaken else ''}"
            )
        return GoldAnswers(answers, warnings)

    def _key(self, row: GoldRow) -> str:
        """What the row names its task by: the field to match on, or else the id."""
        return comparable(row.task.data.get(self.match_on or "", row.task.id))

    def _quote(self, rows: Sequence[GoldRow], limit: int) -> str:
        return listing(dict.fromkeys(repr(shortened(self._key(e))) for e in rows), limit)

    def _find(self, tasks: Iterable[tuple[TaskId, Json]]) -> tuple[_Found, set[str]]:
        """The first task with each key, and the file's ids whose tasks have other data here."""
        keys, field = set(map(self._key, self.rows)), self.match_on or ""
        by_id, by_field = TaskIndex[TaskId](), TaskIndex[TaskId]([field])
        data_of: dict[TaskId, Json] = {}
        has_field, wanted = False, {text for key in keys for text in id_spellings(key)}
        for task, data in tasks:
            has_field |= field in data
            if task not in data_of and not wanted.isdisjoint(
                [str(task), comparable(data.get(field))]
            ):
                data_of[task] = data
                by_id.add(task, {}, task)
                by_field.add(task, fingerprint(data, [field]), task)
        # Under --match-on, the tasks of a table of votes go by that column and have no data.
        is_by_field = has_field and any(field in row.task.data for row in self.rows)
        indexes = [by_field] if is_by_field else [by_field, by_id]
        index, named = find_named(self.name, keys, indexes, f"Give it a column headed {field}.")
        matched = {key: (first, data_of[first]) for key, (first, *_) in named.items()}
        mistaken = self._with_other_data(matched) if index is by_id else set()
        if not (found := {key: task for key, task in matched.items() if key not in mistaken}):
            raise InputError(
                f"No task matches {self.name}, which names {self._quote(self.rows, 3)}. Give it "
                "the tasks' own ids, or name a data field that both have with --match-on.",
                option="--gold",
            )
        return found, mistaken

    def _with_other_data(self, found: _Found) -> set[str]:
        """The ids whose task has other data in the file, as in an export from another server.

        Only the fields that best tell its tasks apart are compared, since unrelated tasks may
        well share a language or a source.
        """
        pairs = [(key, e.task.data) for e in self.rows if (key := self._key(e)) in found]
        values = defaultdict(set)
        for key, ours in pairs:
            for name in ours.keys() & found[key][1].keys():
                values[name].add(comparable(ours[name]))
        most = max(map(len, values.values()), default=0)
        most_varied = {name for name, own in values.items() if len(own) == most}
        return {
            key
            for key, ours in pairs
            if (shared := most_varied & ours.keys() & (theirs := found[key][1]).keys())
            and all(comparable(ours[name]) != comparable(theirs[name]) for name in shared)
        }

    def _read(
        self, row: GoldRow, questions: Sequence[Question], data: Json
    ) -> Iterable[tuple[Slot, Answer]]:
        """The answers in a row's cells or annotations, on a task with this data."""
        task = row.task._replace(data={**row.task.data, **data})
        asked = {question.name: question.on_task(task.data) for question in questions}
        for name in asked.keys() & row.labels.keys():
            try:
                if (answer := parse_label(asked[name], row.labels[name])) is not None:
                    yield (name, None), answer
            except UnusableAnswerError as error:
                labels = error.labels or [str(row.labels[name])]
                raise self._unusable(row, asked[name], labels, error.reason) from None
        form = Form(asked, {q.name: item_indices(q, task) for q in questions if q.per_item})
        for annotation in task.annotations:
            answers, faults = form.read(annotation.result)
            for fault in faults:
                raise self._unusable(row, asked[fault.question], fault.labels, fault.reason)
            yield from answers.items()

    def _unusable(
        self, row: GoldRow, question: Question, labels: Sequence[str], reason: str
    ) -> InputError:
        what = listing(repr(shortened(label)) for label in labels) or "this answer"
        if question.choices:
            reason = f"it has {listing(map(show_label, question.choices.options), 20)}"
        is_label = bool(question.choices) or question.is_drawn
        hint = (
            " A renamed label needs --map-label. In files, one with no vote needs --label-config."
        )
        return InputError(
            f"{self.name}, {row.where}: question {question.name!r} does not take {what} "
            f"({reason}). Correct it.{hint if is_label else ''}",
            option="--gold",
        )

    def _conflict(self, one: str, other: str, question: str) -> InputError:
        places = f"the annotations of {one}" if one == other else f"{one} and {other}"
        fix = "Keep one, or flag it as ground truth" if one == other else "Keep one"
        return InputError(
            f"{self.name}: {places} answer {question!r} differently. {fix}.", option="--gold"
        )


def with_gold(polls: Polls, gold: GoldAnswers) -> Polls:
    """The polls, in which each gold answer is its item's ground truth, even against a review.

    A question that nobody has answered yet still has no poll.
    """
    ledger, found = polls.ledger, dict(polls.by_question)
    ledger.withdraw("no-overlap")  # Lone votes can be compared with the gold answers.
    ledger.warn(*gold.warnings)
    for question in polls.questions:
        poll, answers = found.get(question.name), gold.answers.get(question.name)
        if poll and answers:
            ledger.warn(*_contradictions(question, poll, answers))
            found[question.name] = poll.with_gold(answers)
            ledger.gold_answers[question.name] = len(answers)
            settled = {item.task for item in answers}
            lost = [vote for vote in ledger.lost.get(question.name, ()) if vote.task not in settled]
            ledger.note_lost_votes(question, found[question.name], lost)
    return replace(polls, by_question=found, gold_tasks=gold.tasks)


def _contradictions(question: Question, poll: Poll, gold: Mapping[Item, Answer]) -> Iterable[str]:
    """Warnings, where gold differs from a reviewer or often from every annotator."""
    if question.needs_regions or not question.has_classes:
        return  # Two right answers of these kinds are seldom quite the same.
    codes = {answer: code for code, answer in enumerate(poll.answers.names)}
    truth = np.array([codes.get(gold.get(item), -1) for item in poll.items.names])
    items, is_gold = poll.items.codes, np.array([item in gold for item in poll.items.names])
    differs = is_gold[items] & (truth[items] != poll.answers.codes)
    if overruled := [poll.tasks[item] for item in items[differs & poll.is_ground_truth].tolist()]:
        yield (
            f"--gold overrules the reviewer on {question.name!r} in "
            f"{plural(len(overruled), 'task')}: {listing(overruled)}. If the reviewer is right, "
            "correct the file."
        )
    compared = is_gold & (poll.votes_per_item > 1)
    opposed = np.count_nonzero(compared & (np.bincount(items, differs) == poll.votes_per_item))
    if opposed >= max(_ENOUGH_TO_DOUBT, compared.sum() / 3):
        yield (
            f"Nobody gave the known answer to {question.name!r} on {opposed:,} of "
            f"{plural(int(compared.sum()), 'task')}. Check that --gold names the right tasks."
        )
