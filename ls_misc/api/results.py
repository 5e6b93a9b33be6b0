"""What the calls return. pandas is imported only when a frame is asked for."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ls_misc.decide.decision import Decision
from ls_misc.decide.summary import Summary
from ls_misc.errors import InputError
from ls_misc.output.dataset import Dataset
from ls_misc.output.selection import Selection
from ls_misc.polls.outcome import Status
from ls_misc.records import Json
from ls_misc.records.tasks import AnnotatorId, TaskId
from ls_misc.settings import Server

if TYPE_CHECKING:
    from pandas import DataFrame

    from ls_misc.quality.figures import Estimate
    from ls_misc.report import Origin, Report


@dataclass(kw_only=True)
class Basis:
    """What a result's frames and report are made from.

    Attributes
    ----------
    labels
        The caller's label behind each text, if the votes came as Python values.
    inputs
        The files that were read, which a report must not overwrite.
    project
        What the server told of it, if the votes are a project's.
    server
        Where the report's pictures are.
    """

    decision: Decision
    method: str
    title: str = "Votes"
    data: Mapping[TaskId, Json] = field(default_factory=dict)
    names: Mapping[AnnotatorId, str] = field(default_factory=dict)
    labels: Mapping[str, Any] = field(default_factory=dict)
    inputs: Sequence[str | Path] = ()
    project: Origin | None = None
    report: Report | None = None
    label_config: str = ""
    server: Server | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A pickle must not hold the token."""
        return {**vars(self), "server": None}

    def origin(self) -> Origin:
        from ls_misc.report import Origin

        own = self.project or Origin(self.title, self.names, label_config=self.label_config)
        return replace(own, task_data=self._data_of)

    def reported(self) -> Report:
        from ls_misc.report import build_report

        self.report = self.report or build_report(self.decision, self.method, self.origin())
        return self.report

    def as_given(self, value: Any) -> Any:
        """A label, or a list of them."""
        if isinstance(value, list):
            return list(map(self.as_given, value))
        return self.labels.get(value, value)

    def _data_of(self, tasks: Collection[TaskId]) -> dict[TaskId, Json]:
        return {task: self.data[task] for task in tasks if task in self.data}


class Analysis:
    """The consensus on every question, with the figures on annotators and agreement."""

    summary: Summary

    def __init__(self, summary: Summary, basis: Basis) -> None:
        self.summary, self._basis = summary, basis

    def __repr__(self) -> str:
        return "\n".join(self.summary.lines())

    @cached_property
    def _basis(self) -> Basis:
        raise InputError("Only a result of ls_misc.aggregate or ls_misc.read has its votes.")

    def to_frame(self, *, min_votes: int = 1, min_confidence: float = 0.0) -> DataFrame:
        """A row for each task, as ``--per-task`` writes them."""
        if min_votes < 1 or not 0 <= min_confidence <= 1:
            raise InputError("min_votes is at least 1, and min_confidence runs from 0 to 1.")
        basis = self._basis
        cut = Selection.whole(basis.decision).limited(min_votes, min_confidence)
        columns = Dataset.of(cut, basis.data).columns
        for heading in columns.keys() & {"label", "label_classes"} if basis.labels else ():
            columns[heading] = list(map(basis.as_given, columns[heading]))
        return _frame(columns)

    def annotator_frame(self) -> DataFrame:
        """A row for each question and annotator, with the report's figures."""
        return _frame(
            {
                "question": question.name,
                "annotator": one.id,
                "name": one.name,
                "votes": one.votes,
                "judged": one.judged,
                **_estimate("accuracy", one.accuracy),
                **_estimate("ground_truth_accuracy", one.ground_truth_accuracy),
                **_estimate("f1", one.f1),
                **_estimate("ground_truth_f1", one.ground_truth_f1),
                **_numbers(one, "offset", "distance", "median_seconds"),
                "flags": [flag.kind for flag in one.flags],
            }
            for question in self._basis.reported().questions
            for one in question.annotators
        )

    def agreement_frame(self) -> DataFrame:
        """A row for each question, with the report's figures."""
        return _frame(
            {
                "question": question.name,
                "scale": question.scale,
                "items": question.items,
                "votes": question.votes,
                "compared": found.compared,
                "unanimous": found.unanimous,
                **_estimate("alpha", found.alpha),
                **_estimate("f1", found.marks.f1 if found.marks else None),
                **_numbers(found, "raw", "fleiss_kappa", "gwet_ac1"),
            }
            for question in self._basis.reported().questions
            for found in [question.agreement]
        )

    def model_frame(self) -> DataFrame:
        """A row for each question and version of another model, with the report's figures."""
        return _frame(
            {
                "question": one.question,
                **{key: getattr(model, key) for key in ("version", "tasks", "votes", "seen")},
                **_scores("", model.scores),
                **_scores("blind_", model.blind or model.scores),
                "verdict": model.verdict.answer,
                **_numbers(model.verdict, "winning_rate", "advantage_probability", "epsilon"),
            }
            for one in self._basis.reported().models.questions
            for model in one.versions.rows
        )

    def write_report(
        self, path: str | Path, *, images: bool = True, anonymise: bool = False
    ) -> dict[str, str] | None:
        """Write the page of ``ls-misc report``, or its JSON if the name ends in ``.json``.

        With ``images``, the listed tasks' pictures are fetched from the server and embedded.
        With ``anonymise``, stand-ins replace people's names, and it returns who each one is.
        """
        from ls_misc.report.stand_ins import build_anonymously
        from ls_misc.workflows import report
        from ls_misc.workflows.pictures import Album

        basis = self._basis
        report.check_destination(path, basis.inputs)
        album = Album(basis.server) if images else None
        hidden = (
            build_anonymously(basis.decision, basis.method, basis.origin()) if anonymise else None
        )
        report.write_report(hidden.report if hidden else basis.reported(), path, album)
        return hidden.who_is_who if hidden else None


@dataclass(frozen=True)
class TaskResult:
    """One task's label, and how sure it is.

    ``status`` is ``consensus``, ``split``, ``tie``, ``single-vote`` or ``ground-truth``.
    """

    label: Any
    confidence: float
    votes: int
    status: Status
    probabilities: Mapping[Any, float]


@dataclass(frozen=True)
class Aggregation(Analysis):
    """The result for every task that has a vote, by task id, and what the method did."""

    tasks: Mapping[Any, TaskResult]
    summary: Summary

    @property
    def labels(self) -> dict[Any, Any]:
        return {task: result.label for task, result in self.tasks.items()}


def aggregation_of(basis: Basis) -> Aggregation:
    """The result for a decision on one question."""
    ((question, outcome),) = basis.decision
    tasks = {
        row.task: TaskResult(
            basis.as_given(question.value(answer)),
            row.confidence,
            row.votes,
            row.status,
            {basis.labels[text]: p for text, p in row.probabilities.items()},
        )
        for row, answer in zip(basis.decision.rows(), outcome.answers, strict=True)
    }
    result = Aggregation(tasks, Summary.of(basis.decision, basis.method))
    # Not a field, so that it has no part in comparing, printing or dataclasses.asdict.
    vars(result)["_basis"] = basis
    return result


def _frame(data: Any) -> DataFrame:
    import pandas as pd

    return pd.DataFrame(data)


def _numbers(figures: object, *names: str) -> dict[str, float]:
    """NaN where a figure is undefined, so that its column stays one of numbers."""
    values = {name: getattr(figures, name, None) for name in names}
    return {name: float("nan") if value is None else value for name, value in values.items()}


def _scores(prefix: str, scores: object) -> dict[str, float]:
    columns: dict[str, float] = {}
    for name, score in vars(scores).items():
        columns |= _estimate(prefix + name, score and score.model)
        if name != "consensus":
            columns |= _estimate(f"{prefix}{name}_annotator", score and score.annotator)
    return columns


def _estimate(name: str, estimate: Estimate | None) -> dict[str, float]:
    numbers = _numbers(estimate, "value", "low", "high").values()
    return dict(zip((name, f"{name}_low", f"{name}_high"), numbers, strict=True))
