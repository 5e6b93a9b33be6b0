"""Apply ``visibleWhen`` to the consensus."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ls_misc.collect.polls import Polls
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Answer, Item
from ls_misc.questions.form import Form, Slot
from ls_misc.records.tasks import TaskId


def apply_conditions(polls: Polls, outcomes: Mapping[str, Outcome]) -> dict[str, Outcome]:
    """Withdraw the answers to questions that the consensus on another question hides."""
    questions = {question.name: question for question in polls.questions}
    children = [name for name in outcomes if questions[name].conditions]
    parents = {parent for name in children for parent in questions[name].parents}
    answers: dict[TaskId, dict[Slot, Answer | None]] = defaultdict(dict)
    for name in outcomes.keys() & {*children, *parents}:
        for (task, index), answer in _answers(outcomes[name]):
            answers[task][name, index] = answer
    form = Form(questions)
    hidden = {task: polls.forms.get(task, form).hidden(answers[task]) for task in answers}

    def withdrawn(name: str) -> Outcome:
        shown = [
            None if (name, index) in hidden[task] else answer
            for (task, index), answer in _answers(outcomes[name])
        ]
        return replace(outcomes[name], answers=shown)

    return {**outcomes, **{name: withdrawn(name) for name in children}}


def _answers(outcome: Outcome) -> Iterator[tuple[Item, Answer | None]]:
    return zip(outcome.poll.items.names, outcome.answers, strict=True)
