"""Turn tasks into a poll for each question."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ls_misc.errors import InputError
from ls_misc.polls.poll import Column, Item, Poll
from ls_misc.questions.base import Question, UnusableAnswerError
from ls_misc.questions.config import LabelConfig
from ls_misc.questions.ledger import Ledger
from ls_misc.records import Annotation, Task
from ls_misc.settings import Rules


@dataclass(frozen=True)
class Collection:
    """Questions and their polls. A question that nobody has answered has no poll."""

    questions: Sequence[Question]
    polls: Mapping[str, Poll]
    ledger: Ledger


def collect(tasks: Iterable[Task], config: LabelConfig, rules: Rules) -> Collection:
    """Gather the votes. Raises ``InputError`` if the config has no question to aggregate."""
    if not config.questions:
        raise InputError("The labeling config has no question that can be aggregated.")
    ledger = Ledger(not_aggregated=dict(config.not_aggregated))
    rows: dict[str, list[tuple[Item, object, object]]] = {q.name: [] for q in config.questions}
    for task in tasks:
        ledger.tasks += 1
        ledger.unlabelled_tasks += not task.annotations
        ledger.annotations += len(task.annotations)
        for annotation in _voting(task, ledger):
            values = {item.get("from_name"): item.get("value") for item in annotation.result}
            for question in config.questions:
                try:
                    answer = question.read(values.get(question.name), task.data)
                except UnusableAnswerError as reason:
                    ledger.left_out[str(reason)] += 1
                    continue
                if answer is not None:
                    rows[question.name].append((Item(task.id), annotation.annotator, answer))
    polls = {
        name: Poll.build(*map(Column.of, zip(*votes, strict=True)))
        for name, votes in rows.items()
        if votes
    }
    ledger.votes = sum(map(len, polls.values()))
    ledger.annotators = len({name for poll in polls.values() for name in poll.annotators.names})
    return Collection(config.questions, polls, ledger)


def _voting(task: Task, ledger: Ledger) -> Iterable[Annotation]:
    latest = {}
    for annotation in sorted(task.annotations, key=lambda a: (a.updated_at, a.id)):
        if annotation.cancelled:
            ledger.left_out["skipped"] += 1
        elif annotation.annotator is None:
            ledger.left_out["no annotator"] += 1
        elif annotation.unedited:
            ledger.left_out["our own prediction, unchanged"] += 1
        else:
            if annotation.annotator in latest:
                ledger.left_out["replaced by the annotator's later annotation"] += 1
            latest[annotation.annotator] = annotation
    return latest.values()
