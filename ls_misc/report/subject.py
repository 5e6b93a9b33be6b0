"""One question's votes in the forms that the quality figures need."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ls_misc.engine.data import NO_GOLD, BoolArray, FloatArray, IntArray, Votes
from ls_misc.engine.quality.accuracy import Marks
from ls_misc.engine.quality.evidence import Evidence, judge
from ls_misc.polls.fitter import Fit
from ls_misc.polls.outcome import Outcome
from ls_misc.questions.base import Question, Scale
from ls_misc.records.tasks import AnnotatorId


@dataclass(frozen=True, eq=False)
class Part:
    """One of a question's fits.

    Attributes
    ----------
    option
        The option that the fit is about, where a multiple choice has a fit for each.
    is_literal
        Whether a class means the same on every task. Not so where a question has so many answers
        or options that the rare ones share classes.
    rows
        The poll's vote that each of the fit's votes comes from.
    """

    fit: Fit
    option: str | None
    is_literal: bool
    rows: IntArray

    @property
    def votes(self) -> Votes:
        return self.fit.problem.votes

    @property
    def classes(self) -> Sequence[str]:
        return self.fit.problem.classes

    @cached_property
    def labels(self) -> IntArray:
        """The class of each of the fit's tasks, with ground truth winning."""
        gold = self.votes.gold
        return np.where(gold == NO_GOLD, self.fit.consensus.labels, gold)


class Subject:
    """A question, its outcome, and the evidence on each of its votes."""

    def __init__(
        self, question: Question, outcome: Outcome, names: Mapping[AnnotatorId, str]
    ) -> None:
        self.question, self.outcome, self.poll = question, outcome, outcome.poll
        self.names = [names.get(key) or _default_name(key) for key in self.poll.annotators.names]
        poll = self.poll
        # Each distinct answer as a class, whatever the kind of question.
        self.answers = Votes(
            poll.annotators.codes, poll.items.codes, poll.answers.codes, gold=poll.gold
        )
        self.parts = [self._part(fit) for fit in outcome.fits]

    def _part(self, fit: Fit) -> Part:
        problem, name, width = fit.problem, self.question.name, len(self.names)
        option = None if problem.name == name else problem.name.removeprefix(f"{name}: ")
        cells = problem.item_codes[problem.votes.tasks] * width + problem.votes.annotators
        rows = np.searchsorted(self.answers.tasks * width + self.answers.annotators, cells)
        return Part(fit, option, option is not None or set(problem.classes) == self.labels, rows)

    @cached_property
    def labels(self) -> set[str]:
        """The answers that got a vote, as text."""
        return set(map(self.question.show, self.poll.answers.names))

    @property
    def is_literal(self) -> bool:
        return bool(self.parts) and all(part.is_literal for part in self.parts)

    @property
    def scale(self) -> Scale:
        """The question's own, unless its classes have lost their order by being shared."""
        return self.question.scale if self.is_literal or self.is_numeric else "nominal"

    @property
    def is_numeric(self) -> bool:
        return self.question.scale == "interval"

    @property
    def has_options(self) -> bool:
        return any(part.option is not None for part in self.parts)

    @cached_property
    def numbers(self) -> FloatArray:
        return np.array(self.poll.answers.names, float)

    def show(self, code: int) -> str:
        """One of the poll's distinct answers, as text."""
        return self.question.show(self.poll.answers.names[code])

    @cached_property
    def is_disputed(self) -> BoolArray:
        """Which items got more than one answer."""
        tasks, labels = self.answers.tasks, self.answers.labels
        changes = (np.diff(tasks) == 0) & (np.diff(labels) != 0)
        return np.bincount(tasks[1:][changes], minlength=self.answers.n_tasks) > 0

    @cached_property
    def evidence(self) -> dict[Part, Evidence]:
        """The evidence on every vote but those that are themselves the ground truth."""
        return {
            part: judge(part.votes.select(keep), part.fit.consensus.probabilities)
            for part in self.parts
            if (keep := ~self.poll.is_gold[part.rows]).any()
        }

    def marks(self) -> tuple[Marks, IntArray]:
        """Marks for whole answers, and their rows. A multiple choice needs every option right."""
        judged = np.zeros(len(self.poll), bool)
        agreement, corrected = np.ones((2, len(self.poll)))
        for part, evidence in self.evidence.items():
            rows = part.rows[~self.poll.is_gold[part.rows]][evidence.judged]
            judged[rows] = True
            np.multiply.at(agreement, rows, evidence.agreement[evidence.judged])
            np.multiply.at(corrected, rows, evidence.corrected[evidence.judged])
        rows = np.flatnonzero(judged)
        is_duel = any(evidence.is_duel for evidence in self.evidence.values())
        annotators = self.answers.annotators[rows]
        return Marks(annotators, agreement[rows], corrected[rows], len(self.names), is_duel), rows


def _default_name(key: AnnotatorId) -> str:
    """A bare number would read as a count at the start of a sentence."""
    return f"Annotator {key}" if str(key).isdecimal() else str(key)
