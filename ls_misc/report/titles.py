"""Call classes what annotators see them as. Label Studio stores an option's alias, if it has one.

Sentences and sketches are made with the titles. Figures keep the stored values for scripts, and
get their titles on the way to the page.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ls_misc.decide.decision import Decision
from ls_misc.polls.poll import Poll
from ls_misc.quality.base import Quality
from ls_misc.questions.base import Question
from ls_misc.questions.kinds.option_question import OptionQuestion
from ls_misc.questions.options import show_label
from ls_misc.questions.regions.on_regions import OnRegions
from ls_misc.questions.renaming import label_sets
from ls_misc.questions.variables import variables_in
from ls_misc.records import Json
from ls_misc.records.tasks import TaskId
from ls_misc.report.figures import Report
from ls_misc.report.rewrite import Path, rewritten

T = TypeVar("T")
Titles = Mapping[str, str]

_CLASS_FIELDS = {"answer", "classes", "label", "majority", "option"}
_RELATION = re.compile(r"(<->|<-|->) (.+)", re.DOTALL)
_TASKS_ASKED = 100


def titles_in(
    decision: Decision, task_data: Callable[[Collection[TaskId]], Mapping[TaskId, Json]]
) -> dict[str, Titles]:
    """By question, the title of each option that is stored as something else."""
    varying = [o.poll for q, o in decision if any(one.menu for one in _selections(q))]
    asked = dict.fromkeys(task for poll in varying for task in _examples(poll))
    data = list(task_data(asked).values()) if asked else []
    return {q.name: _titles(_selections(q), data) for q in decision.polls.questions}


def _selections(question: Question) -> list[OptionQuestion]:
    return [one for one in label_sets(question) if isinstance(one, OptionQuestion)]


def _examples(poll: Poll) -> list[TaskId]:
    """Where tasks bring their own options: the first and last on which each answer was given."""
    codes, items = poll.answers.codes, poll.items.codes
    ends = [items[::step][np.unique(codes[::step], return_index=True)[1]] for step in (1, -1)]
    return [poll.tasks[item] for item in np.column_stack(ends).ravel()[:_TASKS_ASKED]]


def _titles(selections: Iterable[OptionQuestion], data: Collection[Json]) -> Titles:
    """An alias that stands for different things stays, and one tells equal titles apart."""
    seen = defaultdict(set)
    for selection in selections:
        for stored, title in _offered(selection, data):
            seen[stored].add(title)
    titles = {stored: found.pop() if len(found) == 1 else stored for stored, found in seen.items()}
    uses = Counter(titles.values())
    return {
        stored: title if uses[title] == 1 else f"{title} ({stored})"
        for stored, title in titles.items()
        if title and title != stored
    }


def _offered(selection: OptionQuestion, data: Collection[Json]) -> Iterator[tuple[str, str]]:
    menu = selection.menu
    for form in map(selection.on_task, data) if menu else [selection]:
        for stored, shown in form.titles.items():
            # An option that is written as a variable is stored as annotators saw it.
            if not (menu and set(menu.variables).intersection(variables_in(show_label(shown)))):
                yield show_label(stored), show_label(shown)


def titled(titles: Titles, answer: str) -> str:
    """An answer as text: a class, several of them, or the arrow and labels of a relation."""
    if not titles or answer in titles:
        return titles.get(answer, answer)
    if "; " in answer:
        return "; ".join(titled(titles, part) for part in answer.split("; "))
    if relation := _RELATION.fullmatch(answer):
        arrow, labels = relation.groups()
        words = [labels] if labels in titles else labels.split(" ")
        return " ".join([arrow, *(titles.get(word, word) for word in words)])
    return answer


def entitled(quality: Quality, question: Question, titles: Mapping[str, Titles]) -> Quality:
    drawn_by = question.drawn_by if isinstance(question, OnRegions) else ()
    labels = {stored: title for name in drawn_by for stored, title in titles.get(name, {}).items()}
    own = partial(titled, titles[question.name])
    return replace(quality, title=own, region_title=partial(titled, labels))


def with_titles(report: Report) -> Report:
    """The report as the page shows it."""
    titles = {question.name: question.titles for question in report.questions}
    return replace(
        report,
        questions=[
            # The confusion matrices of a multiple choice have "yes" and "no" for classes.
            _retitled(
                one, one.titles, {"sketch", "confusion"} if one.agreement.options else {"sketch"}
            )
            for one in report.questions
        ],
        results=[_retitled(one, titles[one.question], set()) for one in report.results],
    )


def _retitled(part: T, titles: Titles, spared: set[str]) -> T:
    def change(path: Path, value: Any) -> Any:
        is_class = isinstance(value, str) and path[-1] in _CLASS_FIELDS and spared.isdisjoint(path)
        return titled(titles, value) if is_class else value

    return rewritten(part, change) if titles else part
