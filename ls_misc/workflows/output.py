"""Write a decision to a file, in any format, for ``aggregate`` and ``export`` alike."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

from ls_misc.collect.too_large import describe_too_large
from ls_misc.decide.accuracy import ExpectedWrong
from ls_misc.decide.decision import Decision
from ls_misc.decide.summary import Summary
from ls_misc.errors import InputError, TooFewVotesError, TooLargeError
from ls_misc.output.atomic import atomic_write
from ls_misc.output.dataset import Dataset
from ls_misc.output.formats import importable, per_answer, training
from ls_misc.output.selection import Selection, ThinnedClass
from ls_misc.records import Json
from ls_misc.records.tasks import Proposal, TaskId
from ls_misc.run import Run
from ls_misc.settings import STANDARD_STREAM, Job
from ls_misc.wording import listing, percent, plural, quoted

FOR_IMPORT = ("predictions", "label-studio")

_TABLES = ("csv", "json", "jsonl", "parquet")
_BY_ENDING = {
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".conll": "conll",
}
_CLASSES_SHOWN = 3


@dataclass(frozen=True)
class Output:
    """What to write, and where. Without a ``format``, the ending of the name chooses one."""

    path: str | Path
    format: str = ""
    per_task: bool = False
    min_confidence: float = 0.0

    def checked(self, inputs: Iterable[str | Path] = (), *, json: str = "json") -> Output:
        """With its format settled, before the work starts. ``json`` is what that ending means."""
        endings = _BY_ENDING if self.per_task else {**_BY_ENDING, ".json": json}
        file_format = self.format or per_answer.choose_format(self.path, endings)
        if self.per_task and file_format not in _TABLES:
            raise InputError(
                f"--per-task makes a table, which {file_format} is not. Leave it out, or give "
                f"--format one of {listing(_TABLES)}."
            )
        training.check_output(file_format, self.path, inputs)
        return replace(self, format=file_format, per_task=self.per_task or file_format == "parquet")


@dataclass(frozen=True, kw_only=True)
class OutputSummary(Summary):
    """A summary, and what went into the file.

    Attributes
    ----------
    not_exported
        How many answers did not, by reason. Each region is an answer, and so is "nothing here".
    incomplete_tasks, dropped_tasks, doubtful_tasks
        The tasks that the confidence limit left with only some of their answers, with none, and
        without their regions.
    thinned_classes
        The classes that lost answers to that limit, those that lost the largest share first.
    too_few_votes, min_votes
        The tasks that were left out for having fewer votes than that.
    exported_wrong
        ``expected_wrong`` for the file.
    """

    output: str
    format: str
    exported_tasks: int
    exported_answers: int
    exported_regions: int
    not_exported: Mapping[str, int]
    incomplete_tasks: int
    dropped_tasks: int
    doubtful_tasks: int
    thinned_classes: Sequence[ThinnedClass]
    exported_wrong: ExpectedWrong | None
    too_few_votes: int
    min_votes: int

    def lines(self) -> Iterable[str]:
        yield from super().lines()
        if self.not_exported:
            yield f"Not exported: {_reasons(self.not_exported)}"
        if self.too_few_votes:
            yield (
                f"The file lacks {plural(self.too_few_votes, 'task')} with fewer than "
                f"{self.min_votes} votes. To keep them, pass --min-votes 1."
            )
        if self.doubtful_tasks:
            yield f"Too doubtful to export: the regions of {plural(self.doubtful_tasks, 'task')}"
        if self.incomplete_tasks or self.dropped_tasks:
            yield (
                f"--min-confidence leaves {plural(self.incomplete_tasks, 'task')} incomplete, "
                f"and {self.dropped_tasks:,} out altogether"
            )
        if self.thinned_classes:
            yield "Thinned most: " + "; ".join(
                f"{quoted(one.label)} in {one.question} loses {one.left_out:,} of {one.total:,} "
                f"({percent(one.left_out / one.total)})"
                for one in self.thinned_classes[:_CLASSES_SHOWN]
            )
        regions = f" ({plural(self.exported_regions, 'region')})" if self.exported_regions else ""
        yield (
            f"Exported {plural(self.exported_answers, 'answer')}{regions} on "
            f"{plural(self.exported_tasks, 'task')} to "
            f"{'standard output' if self.output == STANDARD_STREAM else self.output}"
        )
        if self.exported_wrong and self.exported_wrong != self.expected_wrong:
            yield f"Expected wrong among those: {self.exported_wrong}"


def write_output(
    output: Output, run: Run, min_votes: int | None, *, is_data_set: bool
) -> OutputSummary:
    """Write a ``checked`` output. Without ``min_votes``, a row for each answer needs no votes.

    In a data set each answer comes with its task's data, and only answered tasks are written.
    """
    decision = run.decision
    is_listing = output.format in _TABLES and not output.per_task
    unlimited = is_listing and min_votes is None and not output.min_confidence
    min_votes = min_votes or (1 if is_listing else Job.min_votes)
    cut = Selection.whole(decision) if unlimited else _cut(output, decision, min_votes)
    too_few = 0 if min_votes == 1 else decision.n_voted_tasks - len(cut.tasks | cut.unsure)
    if output.format == "predictions":
        cut = cut.without_tasks("on a task that annotators can still be given", run.withheld)

    if output.format in training.FORMATS:
        tasks = (pair for pair in run.task_data() if pair[0] in cut.tasks)
        written = training.write(
            output.format,
            output.path,
            decision,
            tasks,
            markup=run.label_config,
            min_votes=min_votes,
        )
        cut = cut.without_tasks("on a task that the format cannot hold", cut.tasks - written)
    else:
        with atomic_write(output.path) as stream:
            if output.format in FOR_IMPORT:
                per_answer.write_json(
                    stream, _for_import(output.format, run, cut, min_votes, is_data_set)
                )
            else:
                _write_table(stream, output, run, cut, is_data_set)
    return OutputSummary(
        **vars(Summary.of(decision)),
        output=str(output.path),
        format=output.format,
        exported_tasks=len(cut.tasks),
        exported_answers=cut.n_answers,
        exported_regions=cut.n_regions,
        not_exported=dict(cut.left_out),
        incomplete_tasks=len(cut.unsure & cut.tasks),
        dropped_tasks=len(cut.unsure - cut.tasks),
        doubtful_tasks=len(cut.doubtful),
        thinned_classes=cut.thinned,
        exported_wrong=ExpectedWrong.of(decision, decision.method, cut.kept),
        too_few_votes=too_few,
        min_votes=min_votes,
    )


def _cut(output: Output, decision: Decision, min_votes: int) -> Selection:
    if for_training := output.format in training.FORMATS:
        training.check_shapes(output.format, decision)
    # In an annotation a missing answer reads as "nothing ticked", so a task goes whole or not.
    cut = Selection.whole(decision, only_drawn=for_training).limited(
        min_votes, output.min_confidence, whole_tasks=output.format in FOR_IMPORT
    )
    if decision.polls.too_large and not decision.outcomes:
        raise TooLargeError(
            f"There is nothing to write. {describe_too_large(decision.polls.too_large)}"
        )
    if not cut.tasks:
        cause = "No answer is sure enough" if cut.unsure else f"No task has {min_votes} votes"
        raise TooFewVotesError(
            f"{cause}, so there is nothing to write: {_reasons(cut.left_out)}. Lower that option, "
            "or collect more votes."
        )
    return cut


def _reasons(counts: Mapping[str, int]) -> str:
    return "; ".join(f"{plural(n, 'answer')} {why}" for why, n in counts.items())


def _write_table(
    stream: TextIO, output: Output, run: Run, cut: Selection, is_data_set: bool
) -> None:
    as_json = per_answer.write_json if output.format == "json" else per_answer.write_json_lines
    if output.per_task:
        from ls_misc.output.formats.per_task import write_dataset

        write_dataset(stream, output.format, Dataset.of(cut, dict(run.task_data())))
    elif not is_data_set:
        if output.format == "csv":
            per_answer.write_rows(stream, cut)
        else:
            as_json(stream, map(per_answer.as_json, cut.rows()))
    elif output.format == "csv":
        per_answer.write_rows_with_data(
            stream, _entries(run, cut), per_answer.row_columns(cut.decision)
        )
    else:
        entries = _entries(run, cut)
        as_json(
            stream, ({**per_answer.as_json(r), "data": e.data} for e in entries for r in e.rows)
        )


def _for_import(
    file_format: str, run: Run, cut: Selection, min_votes: int, is_data_set: bool
) -> Iterable[Json]:
    decision = run.decision
    proposals: Mapping[TaskId, Proposal] = decision.proposals(min_votes, cut.tasks)
    if file_format == "label-studio" and is_data_set:
        entries = _entries(run, cut)
        return (importable.labelled_task(t, data, proposals[t], rows) for t, data, rows in entries)
    questions = [question for question, _ in decision]
    decision.polls.ledger.warn(*importable.import_warnings(questions))
    if file_format == "predictions":
        ids = run.project_ids(proposals)
        return importable.predictions({one: proposals[task] for task in ids for one in ids[task]})
    drawn = any(question.is_drawn for question in questions)
    return importable.predicted_tasks(run.task_data(), proposals, annotated=drawn)


def _entries(run: Run, cut: Selection) -> list[per_answer.Entry]:
    rows = defaultdict(list)
    for row in cut.rows():
        rows[row.task].append(row)
    return [
        per_answer.Entry(task, data, rows[task]) for task, data in run.task_data() if task in rows
    ]
