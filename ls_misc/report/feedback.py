"""Feedback for one annotator, as plain data.

The person may read all of it. So it is built from their own votes and the settled answers alone,
and takes nothing from the team's report. A withheld task is in no list and in no count.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Literal, NamedTuple

import numpy as np

from ls_misc.engine.data import NO_GOLD, BoolArray, FloatArray, IntArray
from ls_misc.polls.suspect_spans import SuspectSpan
from ls_misc.progress import step
from ls_misc.quality.base import Quality
from ls_misc.quality.differences import OWN, Difference
from ls_misc.quality.figures import Line, Listing, Piece, Sketch, Standing
from ls_misc.quality.kinds import quality_of
from ls_misc.quality.names import Names
from ls_misc.questions.similarity import Title, swapped
from ls_misc.records import Json
from ls_misc.records.tasks import AnnotatorId, TaskId
from ls_misc.report.figures import PAGE_ONLY, TaskContent
from ls_misc.report.sketches import sketch
from ls_misc.report.suspect_spans import excerpt_of
from ls_misc.report.tasks.content import Row, contents_of, texts_of
from ls_misc.report.titles import TaskData, class_names
from ls_misc.run import ProjectRun, Run
from ls_misc.settings import DOUBTFUL
from ls_misc.wording import quoted

_MOST_KINDS, _EXAMPLES, _FEWEST_EXAMPLES = 60, 300, 3
_MOST_PERIODS, _ANSWERS_PER_PERIOD = 6, 10
# A task whose id is taken in another export has its file's name after the id, and that may
# be a colleague's.
_IN_FILE = re.compile(r"(?<=\d) in .*", re.DOTALL)

_Source = Literal["ground-truth", "consensus", "content"]


@dataclass(frozen=True, kw_only=True)
class Example:
    """The person's answer beside the right one. ``content`` is its key in ``Feedback.tasks``."""

    task: TaskId
    url: str | None
    item: str | None
    about: str | None
    source: _Source
    given: str
    right: str
    sketch: Sketch | None = field(metadata=PAGE_ONLY)
    content: str = field(metadata=PAGE_ONLY)


@dataclass(frozen=True)
class Mistake:
    """One ``kind`` of mistake on a question, made ``count`` times. The latest example is first."""

    question: str
    kind: str
    count: int
    examples: Listing[Example]


@dataclass(frozen=True)
class Period:
    """Of the answers from ``start`` to ``end`` that could be ``checked``, this many ``match``."""

    start: str
    end: str
    checked: int
    match: int


@dataclass(frozen=True)
class Record:
    """How many answers to a question, or regions, could be ``checked``, and how many ``match``."""

    question: str
    checked: int
    match: int
    periods: Sequence[Period]


@dataclass(frozen=True, kw_only=True)
class Feedback:
    """One person's ``mistakes``, the commonest first, and their ``records`` by question.

    Attributes
    ----------
    suspects
        The answers that only the tasks' content disputes. They count in no record.
    edited
        The tasks on which somebody else has saved over the person's answer, each with its address.
    """

    annotator: str
    project: int | None
    created_at: str
    records: Sequence[Record]
    mistakes: Listing[Mistake]
    suspects: Listing[Mistake]
    edited: Listing[tuple[TaskId, str | None]]
    guideline_changed: str | None
    tasks: Mapping[str, TaskContent] = field(metadata=PAGE_ONLY)


class _Kind(NamedTuple):
    """The differences of one kind on a question, the latest first."""

    quality: Quality
    differences: Sequence[Difference]
    is_suspect: bool


@step("Making the feedback")
def build_feedback(
    run: Run, annotator: AnnotatorId, task_data: TaskData, corrected: Collection[TaskId] = ()
) -> Feedback:
    """Compare an annotator's votes with the settled answers, on all but the withheld tasks.

    On the ``corrected`` tasks, a review has replaced their vote.
    """
    edited = [*corrected, *(task for who, task in run.decision.polls.edited if who == annotator)]
    names = Names(run.names, classes=class_names(run.decision, task_data))
    changed_at = run.decision.polls.guideline_changed_at
    min_votes, left_out = run.decision.polls.votes_needed.min_votes or 1, {*run.withheld, *edited}
    records, mistakes, suspects = [], list[_Kind](), list[_Kind]()
    for question, outcome in run.decision:
        poll, quality = outcome.cast, quality_of(question, outcome, names)
        is_shown = outcome.backed(min_votes) & ~poll.on_tasks(left_out)
        is_own = poll.annotators.holds([annotator]) & ~poll.is_ground_truth
        is_earlier = poll.saved_at < (changed_at or 0)
        votes = np.flatnonzero(is_own & is_shown[poll.items.codes] & ~is_earlier)
        if not len(votes):
            continue
        times = np.full(len(outcome.answers), np.nan)
        times[poll.items.codes[votes]] = np.fmin(poll.cast_at, poll.saved_at)[votes]
        items, is_right, differences = quality.check(votes)
        if len(items):
            periods = list(_periods(times[items], is_right))
            records.append(Record(question.name, len(items), int(is_right.sum()), periods))
        mistakes += _by_kind(quality, differences, times, is_suspect=False)
        unchecked = votes[~np.isin(poll.items.codes[votes], items)]
        suspects += _by_kind(quality, [*_suspects(run, quality, unchecked)], times, is_suspect=True)

    contents: dict[str, TaskContent] = {}
    shown = [task for task in dict.fromkeys(edited) if task not in run.withheld]
    return Feedback(
        annotator=names.person(annotator),
        project=run.project.id if isinstance(run, ProjectRun) else None,
        created_at=_iso(datetime.now(timezone.utc).timestamp()),
        records=records,
        mistakes=_listed(run, mistakes, task_data, contents),
        suspects=_listed(run, suspects, task_data, contents),
        edited=Listing(
            len(shown), [(_task_name(task), run.url_of(task)) for task in shown[:_EXAMPLES]]
        ),
        guideline_changed=_iso(changed_at) if changed_at else None,
        tasks=contents,
    )


def _periods(times: FloatArray, is_right: BoolArray) -> Iterator[Period]:
    """Split the dated answers into periods with about equally many. A minute is never split."""
    is_dated = np.isfinite(times)
    times, is_right = times[is_dated] // 60 * 60, is_right[is_dated]
    n_periods = min(max(len(times) // _ANSWERS_PER_PERIOD, 1), _MOST_PERIODS)
    periods = np.sort(times).searchsorted(times) * n_periods // max(len(times), 1)
    for period in np.unique(periods):
        own, matches = times[periods == period], is_right[periods == period]
        yield Period(_iso(own.min()), _iso(own.max()), len(own), int(matches.sum()))


def _task_name(task: TaskId) -> TaskId:
    return _IN_FILE.sub("", task) if isinstance(task, str) else task


def _iso(time: float) -> str:
    return datetime.fromtimestamp(time, timezone.utc).isoformat(timespec="seconds")


def _suspects(run: Run, quality: Quality, votes: IntArray) -> Iterator[Difference]:
    """Yield what the tasks' content confidently disputes in these votes."""
    outcome, poll, check = quality.outcome, quality.outcome.cast, quality.outcome.content_check
    own = dict(zip(poll.items.codes[votes].tolist(), poll.answers.codes[votes], strict=True))
    for item, suggested in quality.suggested.items():
        is_sure = check and check.suggested_confidence[item] >= DOUBTFUL
        if is_sure and item in own and (given := poll.answers.names[own[item]]) != suggested:
            yield from quality.differences(item, given, suggested)
    # With several votes, a suspect span of the consensus need not be the person's.
    lone = {poll.tasks[item]: item for item in own if poll.votes_per_item[item] == 1}
    for span in outcome.suspect_spans:
        if span.task in lone and 1 - span.score >= DOUBTFUL:
            text = str(run.decision.polls.content[quality.question.name].values[span.task])
            yield _suspect_span(lone[span.task], span, text, quality.classes.title)


def _suspect_span(item: int, span: SuspectSpan, text: str, title: Title) -> Difference:
    excerpt = excerpt_of(text, span)
    given, suggested = title(span.given or ""), title(span.suggested or "")
    cases: dict[str, tuple[str, Standing | None, Standing]] = {
        "missed": (f"misses {quoted(suggested)}", "agreed", "missed"),
        "stray": (f"adds {quoted(given)}", None, "extra"),
        "mislabelled": (swapped(given, suggested), "agreed", "relabelled"),
    }
    kind, as_suggested, as_given = cases[span.kind]

    def line(name: str, standing: Standing | None, label: str) -> Line:
        marked = Piece(excerpt.text, standing, [label] if label else [])
        return Line(name, "", [Piece(excerpt.before), marked, Piece(excerpt.after)])

    lines = [line("Suggested", as_suggested, suggested), line(OWN, as_given, given)]
    drawn = Sketch("text", Listing(2, lines), "Other spans are not drawn.", has_context=True)
    return Difference(item, kind, given, suggested, drawn)


def _by_kind(
    quality: Quality, differences: Sequence[Difference], times: FloatArray, *, is_suspect: bool
) -> list[_Kind]:
    kinds = defaultdict(list)
    for one in sorted(differences, key=lambda one: -np.nan_to_num(times[one.item])):
        kinds[one.kind].append(one)
    return [_Kind(quality, found, is_suspect) for found in kinds.values()]


def _listed(
    run: Run, kinds: Sequence[_Kind], task_data: TaskData, contents: dict[str, TaskContent]
) -> Listing[Mistake]:
    """List the commonest kinds with examples, whose tasks are added to ``contents``."""
    commonest = sorted(kinds, key=lambda kind: -len(kind.differences))[:_MOST_KINDS]
    total = sum(len(kind.differences) for kind in commonest)
    on_items = [list({one.item: one for one in kind.differences}.values()) for kind in commonest]
    chosen = [
        kind._replace(differences=own[: _FEWEST_EXAMPLES + _EXAMPLES * len(own) // total])
        for kind, own in zip(commonest, on_items, strict=True)
    ]
    tasks = {kind.quality.poll.tasks[one.item] for kind in chosen for one in kind.differences}
    data = _shown_data(run, tasks, task_data) if tasks else {}
    rows = [
        Mistake(
            kind.quality.question.name,
            kind.differences[0].kind,
            len(kind.differences),
            Listing(len(own), list(_examples(run, few, data, contents))),
        )
        for kind, own, few in zip(commonest, on_items, chosen, strict=True)
    ]
    return Listing(len(kinds), rows)


def _shown_data(run: Run, tasks: Collection[TaskId], task_data: TaskData) -> dict[TaskId, Json]:
    """Return the tasks' data. Without a config, any other field may hold a name or an answer."""
    polls = run.decision.polls
    data = {**texts_of(tasks, polls.content.values()), **task_data(tasks)}
    if run.label_config:
        return data
    asked = {question.to_name for question in polls.questions}
    asked.update(name for content in polls.content.values() for name in content.fields)
    return {
        task: {name: value for name, value in own.items() if name in asked or len(own) == 1}
        for task, own in data.items()
    }


def _examples(
    run: Run, kind: _Kind, data: Mapping[TaskId, Json], contents: dict[str, TaskContent]
) -> Iterator[Example]:
    """Yield the examples of a kind. Each kind has its own contents, as its sketches differ."""
    quality, parts, name = kind.quality, kind.quality.parts, kind.quality.question.name
    rows = []
    for one in kind.differences:
        task, part = quality.poll.items.names[one.item]
        item = None if part is None else (parts.name if parts else str)(part)
        drawn = sketch(one.scene(), data.get(task, {})) if one.scene else one.sketch
        rows.append(Row(name, task, item, drawn))
    asked = {question.name: question for question in run.decision.polls.questions}
    found = contents_of(rows, data, asked, {name: quality}, run.label_config, run.url_of)
    for one, row in zip(kind.differences, rows, strict=True):
        contents[key := str(len(contents))] = found[str(row.task)]
        settled: _Source = "consensus" if quality.poll.gold[one.item] == NO_GOLD else "ground-truth"
        yield Example(
            task=_task_name(row.task),
            url=run.url_of(row.task),
            item=row.item,
            about=parts and parts.describe(quality.poll.items.names[one.item].part, quality.names),
            source="content" if kind.is_suspect else settled,
            given=one.given,
            right=one.right,
            sketch=row.sketch,
            content=key,
        )
