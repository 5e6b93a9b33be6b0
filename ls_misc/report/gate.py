"""Limits on agreement and errors, which every question of a report must meet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ls_misc.quality.figures import figure
from ls_misc.report.figures import QuestionReport, Report


@dataclass(frozen=True)
class Failure:
    """A ``figure`` that is past the ``limit`` of an ``option``, or undefined if it has no value.

    There is no ``question`` if nothing at all was answered. ``lost_votes`` says whether those are
    why the figure is undefined.
    """

    question: str | None
    option: str
    limit: float
    figure: str
    value: float | None
    lost_votes: bool = False

    def __str__(self) -> str:
        where = "" if self.question is None else f" on {self.question}"
        value = "undefined" if self.value is None else f"{self.value:g}"
        if self.lost_votes:
            value += " while votes are lost to a label that is no longer offered"
        return f"Failed{where}: {self.figure} is {value}, against {self.option} {self.limit:g}"


@dataclass(frozen=True)
class Gate:
    """The limits that the admin set, and the ``questions`` that the admin named."""

    min_agreement: float | None = None
    max_error: float | None = None
    questions: Sequence[str] = ()

    def failures(self, report: Report) -> list[Failure]:
        """Hold each answered or named question to the limits. An undefined figure fails.

        A question that lost votes has no figures, since the remaining votes lack a whole class.
        """
        answered = {question.name: question for question in report.questions}
        lost = [loss.question for loss in report.summary.lost_votes]
        unanswered = [name for name in (*self.questions, *lost) if name not in answered]
        failures: list[Failure] = []
        for name in dict.fromkeys([*unanswered, *answered]):
            if name in lost:
                undefined = self._failures(name, None)
                failures += [replace(one, lost_votes=True) for one in undefined]
            else:
                failures += self._failures(name, answered.get(name))
        return failures if answered or unanswered else list(self._failures(None, None))

    def _failures(self, name: str | None, question: QuestionReport | None) -> Iterator[Failure]:
        if self.min_agreement is not None:
            what, value = _agreement(question)
            if value is None or not value >= self.min_agreement:
                yield Failure(name, "--min-agreement", self.min_agreement, what, value)
        if self.max_error is not None:
            for what, value in _errors(question).items():
                if value is None or not value <= self.max_error:
                    yield Failure(name, "--max-error", self.max_error, what, value)


def _agreement(question: QuestionReport | None) -> tuple[str, float | None]:
    if question is None:
        return "agreement", None
    return "pairwise F1" if question.agreement.marks else "alpha", question.agreed


def _errors(question: QuestionReport | None) -> dict[str, float | None]:
    """Return the expected share of wrong labels, and for regions that of missing ones too."""
    expected = question.expected_wrong if question else None
    if expected is None:
        return {"the expected error": None}
    if not expected.regions and not expected.missing_regions:
        return {"the expected error": _share(expected.wrong_answers, expected.answers)}
    n_true = expected.regions - expected.wrong_regions + expected.missing_regions
    return {
        "the expected share of wrong regions": _share(expected.wrong_regions, expected.regions),
        "the expected share of missing regions": _share(expected.missing_regions, n_true),
    }


def _share(part: float, whole: float) -> float | None:
    return figure(part / whole) if whole else None
