"""Write a project's finished data set: its task data beside the consensus."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TextIO

from ls_misc.errors import TooFewVotesError
from ls_misc.files import write
from ls_misc.files.atomic import atomic_write, check_output
from ls_misc.files.csv_text import csv_line
from ls_misc.polls.outcome import ResultRow
from ls_misc.records import Json
from ls_misc.records.tasks import Task, TaskId
from ls_misc.settings import Job
from ls_misc.studio.client import Studio
from ls_misc.tally.summary import Summary
from ls_misc.wording import plural
from ls_misc.workflows.analyse import ProjectDecision, analyse

_BY_EXTENSION = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "label-studio"}
_UNSURE_TASK = "on a task with an answer below --min-confidence"


@dataclass(frozen=True, kw_only=True)
class ExportSummary(Summary):
    """A summary, and what went into the file. ``not_exported`` counts answers, by reason."""

    project: int
    output: str
    format: str
    exported_tasks: int
    exported_answers: int
    not_exported: Mapping[str, int]

    def lines(self) -> Iterable[str]:
        yield from super().lines()
        if self.not_exported:
            yield f"Not exported: {_reasons(self.not_exported)}"
        yield (
            f"Exported {plural(self.exported_answers, 'answer')} on "
            f"{plural(self.exported_tasks, 'task')} to "
            f"{'standard output' if self.output == '-' else self.output}"
        )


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
    """Pull, decide and write ``csv``, ``jsonl`` or ``label-studio``. The server is only read."""
    file_format = file_format or write.choose_format(output, _BY_EXTENSION)
    check_output(output)
    analysis = analyse(studio, job, data_fields=None)
    # In an annotation a missing answer reads as "nothing ticked", so a task goes whole or not.
    entries, left_out = _select(analysis, min_confidence, whole=file_format == "label-studio")
    if not entries:
        raise TooFewVotesError(_why_empty(job.project, left_out))

    with atomic_write(output) as stream:
        if file_format == "csv":
            _write_csv(stream, entries, write.row_columns(analysis.decision))
        elif file_format == "jsonl":
            write.write_json_lines(stream, _records(entries))
        else:
            write.write_json(stream, _labelled_tasks(entries, analysis))
    return ExportSummary(
        **vars(Summary.of(analysis.decision, job.method.name)),
        project=job.project,
        output=str(output),
        format=file_format,
        exported_tasks=len(entries),
        exported_answers=sum(len(entry.rows) for entry in entries),
        not_exported=dict(left_out),
    )


def _select(
    analysis: ProjectDecision, min_confidence: float, *, whole: bool
) -> tuple[list[_Entry], Counter[str]]:
    decision = analysis.decision
    kept: dict[TaskId, list[ResultRow]] = defaultdict(list)
    unsure, left_out = set(), Counter[str]()
    for _, outcome in decision:
        left_out["hidden by another answer"] += int((~outcome.visible).sum())
        short = outcome.visible & ~outcome.backed(analysis.job.min_votes)
        left_out["below --min-votes"] += int(short.sum())
    for row in decision.rows(analysis.job.min_votes):
        # Compare what the file shows, so that a row that reads 0.9 passes 0.9.
        if round(row.confidence, write.DECIMALS) < min_confidence:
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


def _write_csv(stream: TextIO, entries: Sequence[_Entry], row_columns: Sequence[str]) -> None:
    ours = [*row_columns, "probabilities"]
    fields = sorted({field for entry in entries for field in entry.task.data})
    stream.write(csv_line([*ours, *_headings(fields, ours)]))
    for task, rows in entries:
        data = [write.as_text(task.data.get(field)) for field in fields]
        for row in rows:
            answer = write.as_json(row)
            stream.write(csv_line([*(write.as_text(answer.get(column)) for column in ours), *data]))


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
            # Without the flag, an import would mark the annotation as ground truth.
            "annotations": [{"result": proposal.result, "ground_truth": False}],
            "predictions": [write.prediction(proposal)],
            "meta": {"consensus": [write.as_json(row) for row in rows]},
        }
