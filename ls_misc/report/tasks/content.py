"""What a listed task holds, and the part of it that each row of the page shows."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from ls_misc.polls.content import Content
from ls_misc.quality.base import Quality
from ls_misc.quality.figures import Listing, Sketch
from ls_misc.quality.names import Names
from ls_misc.quality.regions import place_of
from ls_misc.quality.scene import Layer, Scene, Stroke
from ls_misc.questions.base import Question
from ls_misc.questions.regions.question import show_naming
from ls_misc.questions.variables import field_of, variables_in
from ls_misc.records import Json
from ls_misc.records.tasks import TaskId
from ls_misc.report.figures import DoubtfulTask, QuestionReport, TaskContent
from ls_misc.report.models.figures import ModelReport
from ls_misc.report.sketches import sketch
from ls_misc.report.tasks.panels import Panel, Preview
from ls_misc.report.tasks.previews import LONGEST_TEXT, objects_in, previews_of
from ls_misc.wording import shortened

_FIELDS_SHOWN = 4
_BYTES = re.compile(r"""(data:[\w.+-]+/[\w.+;=-]+,)[^"']+""")


class Row(NamedTuple):
    question: str
    task: TaskId
    item: str | None = None
    sketch: Sketch | None = None


class _Focus(NamedTuple):
    """What a row is about: an object tag by ``name``, one of its images, and a sketch of it."""

    name: str
    item: int | None
    marks: Sketch | None


def listed_rows(
    questions: Sequence[QuestionReport], doubtful: Listing[DoubtfulTask], models: ModelReport
) -> list[Row]:
    """Return the rows of all lists of tasks: every list's first row, then the second, and so on.

    Pictures are fetched in this order. A doubtful task that is also disputed comes once. The
    tasks that a row only points to come last.
    """
    lists = [
        [Row(question.name, row.task, row.item, row.sketch) for row in listing.rows]
        for question in questions
        for listing in (question.disputed, question.differs_from_majority)
        if listing
    ]
    lists += [
        [Row(question.name, group.rows[0].task) for group in question.same_content.rows]
        for question in questions
    ]
    known = {(row.question, row.task) for rows in lists for row in rows}
    doubts = ((row.question, row.task) for row in doubtful.rows)
    lists.append([Row(*doubt) for doubt in doubts if doubt not in known])
    lists += [
        [Row(one.question, row.task, row.item) for row in one.challenges.rows]
        for one in models.questions
    ]
    ranked = (pair for rows in lists for pair in enumerate(rows))
    rows = [row for _, row in sorted(ranked, key=lambda pair: pair[0])]
    for question in questions:
        suggestions = (row.suggestion for row in question.disputed.rows if row.suggestion)
        rows += [Row(question.name, task) for one in suggestions for task in one.similar]
        groups = question.same_content.rows
        rows += [Row(question.name, row.task) for group in groups for row in group.rows[1:]]
    return rows


def contents_of(
    rows: Iterable[Row],
    data: Mapping[TaskId, Json],
    asked: Mapping[str, Question],
    qualities: Mapping[str, Quality],
    config: str,
    url_of: Callable[[TaskId], str | None],
) -> dict[str, TaskContent]:
    """Return the content of each row's task, by its id as text.

    With a ``config``, only the fields that annotators were shown: the rest may be confidential.
    """
    objects = objects_in(config, asked) if config and data else None
    shown = set(map(field_of, variables_in(config)))

    @cache
    def parts_of(question: str) -> dict[tuple[TaskId, str | None], Any]:
        if not ((quality := qualities.get(question)) and quality.parts):
            return {}
        return {(task, quality.parts.name(part)): part for task, part in quality.poll.items.names}

    def focus(row: Row) -> _Focus:
        if (part := parts_of(row.question).get((row.task, row.item))) is None:
            index = int(row.item) if row.item and row.item.isdecimal() else None
            return _Focus(asked[row.question].to_name, index, row.sketch)
        regions = part if isinstance(part, tuple) else [part]
        where = [(region.question, region.fields.get("item_index")) for region in regions]
        names = qualities[row.question].names
        marks = _sketched(regions[: where.count(where[0])], data.get(row.task, {}), names)
        return _Focus(asked[where[0][0]].to_name, where[0][1], marks)

    def content(task: TaskId, rows: Iterable[Row]) -> TaskContent:
        own = {k: v for k, v in data.get(task, {}).items() if k in shown or not config}
        filled = [(name, value) for name, value in own.items() if value not in (None, "")]
        previews = previews_of(own, objects)
        return TaskContent(
            Listing(len(filled), [(name, _text(value)) for name, value in filled[:_FIELDS_SHOWN]]),
            url_of(task),
            {(row.question, row.item): _panels(previews, focus(row)) for row in rows},
        )

    by_task = defaultdict(list)
    for row in rows:
        by_task[row.task].append(row)
    return {str(task): content(task, found) for task, found in by_task.items()}


def texts_of(tasks: Collection[TaskId], contents: Iterable[Content]) -> dict[TaskId, Json]:
    """Return these tasks' texts as their data. A table of votes has no other."""
    return {
        task: {content.fields[0]: text}
        for content in contents
        for task in tasks
        if isinstance(text := content.values.get(task), str)
    }


def _text(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return shortened(_BYTES.sub(r"\1…", text), LONGEST_TEXT)


def _sketched(regions: Sequence[Any], data: Json, names: Names) -> Sketch:
    """Sketch regions of the consensus."""
    places = [place_of(region) for region in regions]
    kind = places[0].kind
    shapes = kind.geometry.pack([place.shape for place in places])
    strokes = [
        Stroke(
            rank,
            "agreed",
            names.classes_of(region.question).title(show_naming(region.label)),
            shapes[rank],
        )
        for rank, region in enumerate(regions)
    ]
    scene = Scene(
        layers=Listing(1, [Layer("", "", strokes)]),
        places=places,
        bounds=kind.geometry.bounds(shapes),
        n_objects=len(regions),
        is_labelled=True,
    )
    return sketch(scene, data)


def _panels(previews: Sequence[Preview], focus: _Focus) -> Listing[Panel]:
    """Return a row's panels, starting with the object that the row is about.

    Marks are drawn on a preview only if they can belong to no other.
    """
    own = [one for one in previews if one.name in (focus.name, None)]
    others = [one for one in previews if one.name not in (focus.name, None)]
    own = [one for one in own if focus.item is None or (one.item or 0) == focus.item]
    marks, marked = focus.marks, []
    if marks and marks.medium == "image":
        marked = [one for one in own if one.address]
    elif marks and marks.has_context:
        marked = [one for one in own if not one.medium] or [one for one in others if not one.medium]
    shown = [Panel(one, marks if marked == [one] else None) for one in own + others]
    return Listing(len(shown), shown[:_FIELDS_SHOWN])
