"""Write a project's finished data set: its task data beside the consensus."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from ls_misc.engine.data import BoolArray
from ls_misc.errors import TooFewVotesError
from ls_misc.files import training, write
from ls_misc.files.atomic import atomic_write
from ls_misc.polls.outcome import ResultRow
from ls_misc.questions.kinds.on_regions import OnRegions
from ls_misc.questions.kinds.regions import Regions
from ls_misc.records import Json
from ls_misc.records.tasks import Task, TaskId
from ls_misc.settings import Job
from ls_misc.studio.client import Studio
from ls_misc.tally.accuracy import ExpectedWrong
from ls_misc.tally.summary import Summary
from ls_misc.wording import plural
from ls_misc.workflows.analyse import ProjectDecision, analyse

_BY_EXTENSION = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "label-studio", ".conll": "conll"}
_UNSURE_TASK = "on a task with an answer below --min-confidence"
_LOW_SCORE = "on the regions of a task whose score is below --min-confidence"
_UNFIT = "on a task that the format cannot hold"


@dataclass(frozen=True, kw_only=True)
class ExportSummary(Summary):
    """A summary, and what went into the file. ``not_exported`` counts answers, by reason.

    Each region is an answer, and so is "nothing here". ``doubtful_tasks`` counts the tasks whose
    regions were left out for their score. ``exported_wrong`` is ``expected_wrong`` for the file.
    """

    project: int
    output: str
    format: str
    exported_tasks: int
    exported_answers: int
    exported_regions: int
    not_exported: Mapping[str, int]
    doubtful_tasks: int
    exported_wrong: ExpectedWrong | None

    def lines(self) -> Iterable[str]:
        yield from super().lines()
        if self.not_exported:
            yield f"Not exported: {_reasons(self.not_exported)}"
        if self.doubtful_tasks:
            yield f"Too doubtful to export: the regions of {plural(self.doubtful_tasks, 'task')}"
        regions = f" ({plural(self.exported_regions, 'region')})" if self.exported_regions else ""
        yield (
            f"Exported {plural(self.exported_answers, 'answer')}{regions} on "
            f"{plural(self.exported_tasks, 'task')} to "
            f"{'standard output' if self.output == '-' else self.output}"
        )
        if self.exported_wrong:
            yield f"Expected wrong among those: {self.exported_wrong}"


class _Entry(NamedTuple):
    task: Task
    rows: Sequence[ResultRow]


def export(
    studio: Studio,
    job: Job,
    output: str | Path,
    *,
    file_format: str | None = None,
    min_confidence: float = 0.0,
) -> ExportSummary:
    """Pull, decide and write rows, tasks or a training format. The server is only read."""
    file_format = file_format or write.choose_format(output, _BY_EXTENSION)
    training.check_output(file_format, output)
    analysis = analyse(studio, job, data_fields=None)
    if for_training := file_format in training.FORMATS:
        training.check_shapes(file_format, analysis.decision)
    doubtful = _doubtful(analysis, min_confidence)
    # In an annotation a missing answer reads as "nothing ticked", so a task goes whole or not.
    whole = file_format == "label-studio"
    entries, left_out = _select(
        analysis, min_confidence, doubtful, whole=whole, only_regions=for_training
    )
    if not entries:
        raise TooFewVotesError(_why_empty(job.project, left_out))

    if for_training:
        written = training.write(
            file_format,
            output,
            analysis.decision,
            ((task.id, task.data) for task, _ in entries),
            markup=analysis.project.label_config,
            min_votes=job.min_votes,
        )
        left_out[_UNFIT] = sum(len(rows) for task, rows in entries if task.id not in written)
        entries = [entry for entry in entries if entry.task.id in written]
    else:
        with atomic_write(output) as stream:
            _write(stream, file_format, entries, analysis)
    return ExportSummary(
        **vars(Summary.of(analysis.decision, job.method.name)),
        project=job.project,
        output=str(output),
        format=file_format,
        exported_tasks=len(entries),
        exported_answers=sum(len(entry.rows) for entry in entries),
        exported_regions=sum(row.place is not None for entry in entries for row in entry.rows),
        not_exported=dict(+left_out),
        doubtful_tasks=len(doubtful),
        exported_wrong=ExpectedWrong.of(
            analysis.decision, job.method.name, _written(analysis, entries)
        ),
    )


def _written(analysis: ProjectDecision, entries: Sequence[_Entry]) -> dict[str, BoolArray]:
    """For each question, the items that have a row among the entries."""
    rows = [row for entry in entries for row in entry.rows]
    items = {(row.question, row.task, row.item) for row in rows}
    tasks = {(row.question, row.task) for row in rows}
    written = {}
    for question, outcome in analysis.decision:
        name, asked = question.name, outcome.poll.items.names
        if isinstance(question, OnRegions):  # The answers on a task's regions go together.
            found = [(name, item.task) in tasks for item in asked]
        else:
            found = [(name, *item) in items for item in asked]
        written[name] = np.array(found) & outcome.backed(analysis.job.min_votes)
    return written


def _doubtful(analysis: ProjectDecision, min_confidence: float) -> set[TaskId]:
    """The tasks whose regions are left out.

    They go together, by the task's score: without one doubtful region, the rest would claim that
    nothing is there.
    """
    decision, min_votes = analysis.decision, analysis.job.min_votes
    drawn = {
        task
        for question, outcome in decision
        if isinstance(question, Regions)
        for task in compress(outcome.poll.tasks, outcome.backed(min_votes))
    }
    scores = decision.scores(min_votes) if drawn else {}
    return {task for task in drawn if _is_below(scores[task], min_confidence)}


def _is_below(confidence: float, limit: float) -> bool:
    # Compare what the file shows, so that a row that reads 0.9 passes 0.9.
    return round(confidence, write.DECIMALS) < limit


def _select(
    analysis: ProjectDecision,
    min_confidence: float,
    doubtful: Set[TaskId],
    *,
    whole: bool,
    only_regions: bool,
) -> tuple[list[_Entry], Counter[str]]:
    kept: dict[TaskId, list[ResultRow]] = defaultdict(list)
    unsure, left_out = set(doubtful), Counter[str]()
    for question, outcome in analysis.decision:
        if only_regions and not isinstance(question, Regions):
            continue
        backed = outcome.backed(analysis.job.min_votes)
        left_out["hidden by another answer"] += int((~outcome.visible).sum())
        short = question.rows(outcome, outcome.visible & ~backed)
        left_out["below --min-votes"] += sum(1 for _ in short)
        by_score = isinstance(question, Regions | OnRegions)
        for row in question.rows(outcome, backed):
            if by_score and row.task in doubtful:
                left_out[_LOW_SCORE] += 1
            elif not by_score and _is_below(row.confidence, min_confidence):
                left_out["below --min-confidence"] += 1
                unsure.add(row.task)
            else:
                kept[row.task].append(row)
    if whole:
        left_out[_UNSURE_TASK] = sum(len(kept.pop(task, ())) for task in unsure)
    return [_Entry(task, kept[task.id]) for task in analysis.tasks if task.id in kept], +left_out


def _why_empty(project: int, left_out: Mapping[str, int]) -> str:
    if not left_out:
        return f"Project {project} has no votes yet, so there is nothing to export."
    return (
        f"No answer in project {project} is left to export: {_reasons(left_out)}. "
        "Lower that option, or collect more votes."
    )


def _reasons(counts: Mapping[str, int]) -> str:
    return "; ".join(f"{plural(n, 'answer')} {why}" for why, n in counts.items())


def _write(
    stream: TextIO, file_format: str, entries: Sequence[_Entry], analysis: ProjectDecision
) -> None:
    if file_format == "csv":
        _write_csv(stream, entries, write.row_columns(analysis.decision))
    elif file_format == "jsonl":
        write.write_json_lines(stream, _records(entries))
    else:
        write.write_json(stream, _labelled_tasks(entries, analysis))


def _write_csv(stream: TextIO, entries: Sequence[_Entry], row_columns: Sequence[str]) -> None:
    ours = [*row_columns, "probabilities"]
    fields = sorted({field for entry in entries for field in entry.task.data})
    stream.write(write.csv_line([*ours, *_headings(fields, ours)]))
    for task, rows in entries:
        data = [write.as_text(task.data.get(field)) for field in fields]
        for row in rows:
            answer = write.as_json(row)
            cells = (write.as_text(answer.get(column)) for column in ours)
            stream.write(write.csv_line([*cells, *data]))


def _headings(fields: Sequence[str], ours: Sequence[str]) -> Iterator[str]:
    """Each field's own name, or ``data.label`` for one that clashes with a column of ours."""
    taken = {*ours, *fields}
    for field in fields:
        heading = field
        # Databases take Label and label for one column.
        if field.casefold() in ours:
            heading = f"data.{field}"
            while heading in taken:
                heading = f"data.{heading}"
        yield heading


def _records(entries: Sequence[_Entry]) -> Iterator[Json]:
    for task, rows in entries:
        for row in rows:
            yield {**write.as_json(row), "data": task.data}


def _labelled_tasks(entries: Sequence[_Entry], analysis: ProjectDecision) -> Iterator[Json]:
    """Converters and training scripts read annotations; only a prediction has a score."""
    proposals = analysis.decision.proposals(analysis.job.min_votes)
    for task, rows in entries:
        proposal = proposals[task.id]
        yield {
            "id": task.id,
            "data": task.data,
            "annotations": [write.annotation(proposal)],
            "predictions": [write.prediction(proposal)],
            "meta": {"consensus": [write.as_json(row) for row in rows]},
        }
