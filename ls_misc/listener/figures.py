"""The few figures of a project's report that the overview, the metrics and the alerts use."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from ls_misc.report.figures import Finding, QuestionReport, Report


@dataclass(frozen=True)
class AnnotatorFigures:
    """``accuracy`` is F1 on regions and relations, and ``None`` if there are too few votes."""

    id: str
    name: str
    votes: int
    accuracy: float | None


@dataclass(frozen=True)
class QuestionFigures:
    """``measure`` says which ``agreement`` this is. The flagged annotators come first."""

    name: str
    measure: Literal["alpha", "f1"]
    agreement: float | None
    annotators: Sequence[AnnotatorFigures]

    @classmethod
    def of(cls, question: QuestionReport) -> QuestionFigures:
        annotators = []
        for one in question.annotators:
            score = None if one.too_little_data else one.accuracy or one.f1
            accuracy = score.value if score else None
            annotators.append(AnnotatorFigures(str(one.id), one.name, one.votes, accuracy))
        marks = question.agreement.marks
        return cls(question.name, "f1" if marks else "alpha", question.agreed, annotators)


@dataclass(frozen=True, kw_only=True)
class Figures:
    """A project as one of its runs left it.

    Attributes
    ----------
    created_at
        When the project was made, which tells it from another that has had its number.
    finished
        How many of the ``tasks`` need no more annotations.
    expected_errors, expected_errors_low, expected_errors_high
        How many of the ``labels``, which are answers and regions, are likely to be wrong, and the
        range of that number. ``None`` if the method cannot tell, or nothing can be compared.
    doubtful
        How many tasks the review tab lists, or would.
    not_measured
        How many votes the agreement leaves out, as they may be rubber-stamped, copied or rushed.
    real_ids
        In anonymous figures, the annotator's id for each stand-in. It is never shown.
    report
        The report that the figures come from. It has none of the tasks' data.
    """

    project: int
    created_at: str
    title: str
    measured_at: float
    tasks: int
    finished: int
    annotations: int
    labels: int
    expected_errors: float | None
    doubtful: int
    questions: Sequence[QuestionFigures]
    findings: Sequence[Finding]
    expected_errors_low: float | None = None
    expected_errors_high: float | None = None
    not_measured: int = 0
    is_anonymous: bool = False
    real_ids: Mapping[str, str] = field(default_factory=dict, repr=False)
    report: Report | None = field(default=None, repr=False)

    @classmethod
    def of(
        cls, report: Report, project: int, created_at: str, real_ids: Mapping[str, str]
    ) -> Figures:
        progress, wrong = report.progress, report.summary.expected_wrong
        errors, low, high = wrong.wrong_labels if wrong else (None, None, None)
        return cls(
            project=project,
            created_at=created_at,
            title=report.title,
            measured_at=time.time(),
            tasks=progress.tasks,
            finished=progress.finished or 0,
            annotations=progress.annotations,
            labels=wrong.labels if wrong else 0,
            expected_errors=errors,
            expected_errors_low=low,
            expected_errors_high=high,
            doubtful=report.doubtful.total,
            questions=list(map(QuestionFigures.of, report.questions)),
            findings=report.attention,
            not_measured=sum(question.not_measured for question in report.questions),
            is_anonymous=report.is_anonymous,
            real_ids=real_ids,
            report=report,
        )
