"""What an anonymous report may say of its input: which labels, and which parts of the summary.

Both are lists of what is allowed. Whatever they do not name is left out, or gets a stand-in.
"""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from ls_misc.collect.too_large import describe_too_large
from ls_misc.decide.decision import Decision
from ls_misc.decide.summary import Summary
from ls_misc.errors import InputError
from ls_misc.polls.poll import Poll
from ls_misc.quality.class_names import ClassNames
from ls_misc.quality.names import Names
from ls_misc.quality.stand_ins import StandIns
from ls_misc.questions.base import Question
from ls_misc.questions.options import show_label
from ls_misc.questions.renaming import labels_in
from ls_misc.records.parse import parse_number
from ls_misc.records.tasks import TaskId
from ls_misc.report.titles import TaskData, option_titles
from ls_misc.wording import shortened

logger = logging.getLogger(__name__)

_WITHHELD = "A remark on the files or the logins is left out of the report, as it may name people."
# The classes of the fit for each option of a multiple choice.
_TICKS = ("no", "yes")
# Without a labeling config, a label is a class if it recurs on this many tasks.
_FEWEST_TASKS = 3
# Of the tasks that have a label, this many are searched for it.
_TASKS_SEARCHED = 20
# A shorter value of a task's data is a part of many labels by chance.
_SHORTEST_VALUE = 3


def public_class_names(
    decision: Decision, stand_ins: StandIns, task_data: TaskData, *, has_config: bool
) -> dict[str, ClassNames]:
    """Return each question's class names, with stand-ins for all that may be free text."""
    if has_config:
        public = {question.name: _configured_labels(question) for question, _ in decision}
    else:
        _check_question_names(decision)
        public = _inferred_labels(decision, task_data)
        logger.info(
            "Labels that are rare, or are in their tasks' data, get stand-ins too. With "
            "--label-config, all of the config's labels are shown."
        )
    found = {}
    for question, _ in decision:
        if question.inner.is_plain and not question.inner.choices:
            found[question.name] = ClassNames()
        else:
            titles = option_titles(question, [{}])
            found[question.name] = ClassNames(titles, stand_ins, [*public[question.name], *_TICKS])
    return found


def _configured_labels(question: Question) -> list[str]:
    """Return the options that the config itself lists, without any that a task's data adds."""
    return [show_label(option) for one in question.label_sets for option in one.options]


def _inferred_labels(decision: Decision, task_data: TaskData) -> dict[str, list[str]]:
    """Return the labels that recur as classes do, and that do not come from the tasks' data."""
    recurring = {
        question.name: _recurring_labels(question, decision.polls.by_question[question.name])
        for question, _ in decision
    }
    tasks = {task for labels in recurring.values() for some in labels.values() for task in some}
    texts = {task: set(_texts_in(data)) for task, data in task_data(tasks).items()}

    def is_in_data(label: str, task: TaskId) -> bool:
        return any(
            label in text or (len(text) >= _SHORTEST_VALUE and text in label)
            for text in texts.get(task, ())
        )

    return {
        question: [
            label
            for label, some in labels.items()
            if not (some and all(is_in_data(label, task) for task in some))
        ]
        for question, labels in recurring.items()
    }


def _recurring_labels(question: Question, poll: Poll) -> dict[str, list[TaskId]]:
    """Return each label that several people gave on several tasks, with some of those tasks.

    If such labels are under half of all that were given, the question takes free text, and has
    none. A number is no text, so it is always returned, without tasks.
    """
    tasks: dict[str, dict[TaskId, None]] = defaultdict(dict)
    people: dict[str, set[int]] = defaultdict(set)
    labels = [labels_in(question, answer) for answer in poll.answers.names]
    columns = poll.answers.codes, poll.items.codes, poll.annotators.codes
    for answer, item, annotator in zip(*(column.tolist() for column in columns), strict=True):
        for label in labels[answer]:
            tasks[label][poll.tasks[item]] = None
            people[label].add(annotator)
    fewest_people = min(2, len(poll.annotators.names))
    recurring = [
        label
        for label in tasks
        if len(tasks[label]) >= _FEWEST_TASKS and len(people[label]) >= fewest_people
    ]
    if 2 * sum(len(tasks[label]) for label in recurring) < sum(map(len, tasks.values())):
        recurring = []
    found = {label: list(islice(tasks[label], _TASKS_SEARCHED)) for label in recurring}
    return found | {label: [] for label in tasks if parse_number(label) is not None}


def _texts_in(data: object) -> Iterator[str]:
    """Yield every text in a task's data. A CSV export holds a list of options as JSON text."""
    if isinstance(data, str):
        yield data
        if data.startswith(("[", "{")):
            with suppress(ValueError, RecursionError):
                yield from _texts_in(json.loads(data))
    elif isinstance(data, Mapping | Sequence):
        for value in data.values() if isinstance(data, Mapping) else data:
            yield from _texts_in(value)


def _check_question_names(decision: Decision) -> None:
    """Refuse a table with a question that does not recur, since a report names its questions."""
    is_export = any(question.to_name for question, _ in decision)
    if is_export or len(decision.outcomes) < 2:
        return
    fewest_people = min(2, decision.polls.ledger.annotators)
    for question, outcome in decision:
        poll = outcome.cast.without_gold()
        if len(set(poll.tasks)) < _FEWEST_TASKS or len(poll.annotators.names) < fewest_people:
            raise InputError(
                f"Cannot anonymise question {shortened(question.name)!r}. It has votes on fewer "
                f"than {_FEWEST_TASKS} tasks or by one person, so its name may be a task's text or "
                "a person's name. If the question column holds text, rename the column. Otherwise "
                "choose the other questions with --question.",
                option="--question",
            )


def anonymous_summary(decision: Decision, names: Names) -> Summary:
    """Return the summary without the user's text. A field that is not listed here stays empty."""
    assert names.stand_ins
    whole = Summary.of(decision)
    lost_votes = [
        replace(
            loss,
            labels=list(map(names.classes_of(loss.question).label, loss.labels)),
            options="--map-label OLD=NEW" if loss.options else "",
        )
        for loss in whole.lost_votes
    ]
    fit_names = [
        f"{name}: {names.classes_of(name).label(fit.problem.option)}"
        if fit.problem.option
        else name
        for name, outcome in decision.outcomes.items()
        for fit in outcome.fits
    ]
    too_large = {names.task(task): reason for task, reason in whole.too_large.items()}
    notices = [one for one in decision.polls.ledger.notices if one.kind != "lost-votes"]
    warnings = [str(notice) for notice in notices if not notice.names_people]
    if any(notice.names_people for notice in notices):
        warnings.append(_WITHHELD)
    warnings += filter(None, [describe_too_large(too_large)])
    return Summary(
        method=whole.method,
        tasks=whole.tasks,
        unlabelled_tasks=whole.unlabelled_tasks,
        annotations=whole.annotations,
        votes=whole.votes,
        annotators=whole.annotators,
        left_out=whole.left_out,
        not_aggregated={
            names.stand_ins.name("Question", name, name): what
            for name, what in whole.not_aggregated.items()
        },
        statuses=whole.statuses,
        fits=[{**fit, "question": name} for fit, name in zip(whole.fits, fit_names, strict=True)],
        warnings=[*map(str, lost_votes), *warnings],
        lost_votes=lost_votes,
        expected_wrong=whole.expected_wrong,
        audit=whole.audit,
        known_answers=whole.known_answers,
        with_models=[
            replace(one, heard=list(map(names.model, one.heard))) for one in whole.with_models
        ],
        content=[
            replace(one, fields=(), conflicts=[list(map(names.task, g)) for g in one.conflicts])
            for one in whole.content
        ],
        discounted=whole.discounted,
        too_large=too_large,
        explanations=whole.explanations,
    )
