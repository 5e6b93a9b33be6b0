"""What the calls return. pandas is imported only when a frame is asked for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ls_misc.decide.summary import Summary
from ls_misc.errors import InputError
from ls_misc.output.dataset import Dataset
from ls_misc.output.selection import Selection
from ls_misc.polls.outcome import Status
from ls_misc.run import Run
from ls_misc.settings import Job, Server

if TYPE_CHECKING:
    from pandas import DataFrame

    from ls_misc.quality.figures import Estimate
    from ls_misc.report import Report


class Analysis:
    """The consensus on every question, with the figures on annotators and agreement.

    :func:`ls_misc.read` makes one. ``inputs`` are the files that a report must not overwrite, and
    ``server`` is where the report's pictures are, and the project of the ``job``.
    """

    summary: Summary

    def __init__(
        self,
        run: Run,
        *,
        inputs: Sequence[str | Path] = (),
        server: Server | None = None,
        job: Job | None = None,
    ) -> None:
        self.summary = Summary.of(run.decision)
        self._run, self._inputs, self._server, self._job = run, inputs, server, job

    def __repr__(self) -> str:
        return "\n".join(self.summary.lines())

    def __getstate__(self) -> dict[str, Any]:
        """Leave the server out of a pickle, because it holds the token."""
        return {**vars(self), "_server": None}

    @cached_property
    def _report(self) -> Report:
        from ls_misc.report import build_report

        return build_report(self._run)

    def to_frame(self, *, min_votes: int = 1, min_confidence: float = 0.0) -> DataFrame:
        """A row for each task, as ``--per-task`` writes them."""
        if min_votes < 1 or not 0 <= min_confidence <= 1:
            raise InputError("min_votes is at least 1, and min_confidence runs from 0 to 1.")
        selection = Selection.whole(self._run.decision.needing(min_votes)).limited(min_confidence)
        return _frame(self._columns(selection))

    def _columns(self, selection: Selection) -> dict[str, list[Any]]:
        return Dataset.of(selection, dict(self._run.task_data()), self._run.label_config).columns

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
                **_numbers(one, "offset", "distance", "bias", "median_seconds"),
                "flags": [flag.kind for flag in one.flags],
            }
            for question in self._report.questions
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
            for question in self._report.questions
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
            for one in self._report.models.questions
            for model in one.versions.rows
        )

    def write_report(
        self,
        path: str | Path,
        *,
        images: bool = True,
        anonymise: bool = False,
        annotator: int | str | None = None,
    ) -> dict[str, str] | None:
        """Write the page of ``ls-misc report``, or its JSON if the name ends in ``.json``.

        With ``images``, the listed tasks' pictures are fetched from the server and embedded.
        With ``anonymise``, the report holds no name, free text or picture, and the call returns
        who each annotator's stand-in is. With ``annotator``, it is feedback for that person. A
        project is read again for that, to see which tasks can still be handed out.
        """
        from ls_misc.report import build_report
        from ls_misc.workflows import feedback, report
        from ls_misc.workflows.pictures import PictureLoader

        report.check_destination(path, self._inputs)
        pictures = PictureLoader(self._server) if images else None
        if annotator is not None:
            if anonymise:
                raise InputError("Give either anonymise or annotator: feedback names no colleague.")
            if self._server and self._job:
                from ls_misc.workflows.feedback_project import feedback_on_project

                page = feedback_on_project(self._server, self._job, str(annotator))
            else:
                page = feedback.feedback_on_run(self._run, str(annotator))
            feedback.write_feedback(page, path, pictures)
            return None
        if not anonymise:
            report.write_report(self._report, path, pictures)
            return None
        stand_ins = report.load_stand_ins()
        anonymous = build_report(self._run, stand_ins=stand_ins)
        report.log_omitted_warnings(self._run)
        report.write_report(anonymous, path)
        return {person.name: stand_ins.who_is_who[person.name] for person in anonymous.people}


@dataclass(frozen=True)
class TaskResult:
    """One task's label, and how sure it is.

    ``status`` is ``consensus``, ``split``, ``tie``, ``single-vote``, ``corrected``,
    ``ground-truth`` or ``outdated``. ``suggested`` is the label that the task's content makes
    likelier, if any.
    """

    label: Any
    confidence: float
    votes: int
    status: Status
    probabilities: Mapping[Any, float]
    suggested: Any = None


class Aggregation(Analysis):
    """The result for every task that has a vote, by task id, and what the method did.

    :func:`ls_misc.aggregate` makes one, from a run on one question and the caller's label behind
    each text.
    """

    tasks: Mapping[Any, TaskResult]

    def __init__(self, run: Run, label_of: Mapping[str, Any]) -> None:
        super().__init__(run)
        self._label_of = label_of
        ((question, outcome),) = run.decision
        rows = zip(run.decision.rows(), outcome.answers, strict=True)
        suggested = outcome.content_check.suggested if outcome.content_check else {}
        self.tasks = {
            row.task: TaskResult(
                self._as_given(question.value(answer)),
                row.confidence,
                row.votes,
                row.status,
                {label_of[text]: p for text, p in row.probabilities.items()},
                self._as_given(question.value(suggested[item])) if item in suggested else None,
            )
            for item, (row, answer) in enumerate(rows)
        }

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Aggregation):
            return NotImplemented
        return self.tasks == other.tasks and self.summary == other.summary

    @property
    def labels(self) -> dict[Any, Any]:
        return {task: result.label for task, result in self.tasks.items()}

    def _columns(self, selection: Selection) -> dict[str, list[Any]]:
        columns = super()._columns(selection)
        for heading in columns.keys() & {"label", "label_classes"}:
            columns[heading] = list(map(self._as_given, columns[heading]))
        return columns

    def _as_given(self, value: Any) -> Any:
        """Return the caller's label for a text, or a list of labels for a list."""
        if isinstance(value, list):
            return list(map(self._as_given, value))
        return self._label_of.get(value, value)


def _frame(data: Any) -> DataFrame:
    import pandas as pd

    return pd.DataFrame(data)


def _numbers(figures: object, *names: str) -> dict[str, float]:
    """Return the named figures, with NaN for an undefined one, so that columns stay numeric."""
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
