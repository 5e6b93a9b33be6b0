"""What a run read and how it decided, as data and as lines for a person."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ls_misc.collect.lost_votes import Loss
from ls_misc.collect.too_large import describe_too_large
from ls_misc.decide.accuracy import Audit, ExpectedWrong
from ls_misc.decide.decision import Decision
from ls_misc.engine.methods import AUTO
from ls_misc.polls.evidence import ContentEffect, ModelEffect
from ls_misc.polls.fitter import Fit
from ls_misc.polls.habits import HABITS, Habit
from ls_misc.records.tasks import TaskId
from ls_misc.wording import listing, plural

# A multiple choice has a fit for each option; the rest are in --json.
_FITS_SHOWN = 3


@dataclass(frozen=True, kw_only=True)
class Summary:
    """What was read, what was left out and why, and what the method did.

    Attributes
    ----------
    left_out
        How many annotations or answers did not vote, by reason.
    not_aggregated
        The controls that were passed over: name -> what it is.
    statuses
        How many answers have each status.
    fits
        For each run of the method: ``question``, ``rounds``, ``converged``, and for ``auto``
        what it ``chose`` and the ``details`` behind that.
    warnings
        First one for each of the ``lost_votes``, and then the others.
    lost_votes
        The questions on which tasks lost votes to labels that are no longer offered.
    expected_wrong
        What the confidences imply, or ``None`` if the method's are not chances of being right, or
        if no vote can be compared with anything.
    audit
        What the verdicts on the project's random sample show, if it has one.
    known_answers
        How many ``--gold`` gave, by question.
    with_models
        What the models of ``--with-model`` did for each question.
    content
        What the tasks' content did for each question that has any.
    discounted
        For each habit that was found, how many votes were set aside. Only ``auto`` sets any aside.
    too_large
        The tasks that were left out for being past a limit, each with what it has too much of.
    explanations
        The text boxes that hold free wordings beside other questions, and are not scored.
    """

    method: str
    tasks: int
    unlabelled_tasks: int
    annotations: int
    votes: int
    annotators: int
    left_out: Mapping[str, int]
    not_aggregated: Mapping[str, str]
    statuses: Mapping[str, int]
    fits: list[Mapping[str, Any]]
    warnings: list[str]
    lost_votes: Sequence[Loss] = ()
    expected_wrong: ExpectedWrong | None = None
    audit: Audit | None = None
    known_answers: Mapping[str, int] = field(default_factory=dict)
    with_models: Sequence[ModelEffect] = ()
    content: Sequence[ContentEffect] = ()
    discounted: Mapping[Habit, int] = field(default_factory=dict)
    too_large: Mapping[TaskId, str] = field(default_factory=dict)
    explanations: Sequence[str] = ()

    @classmethod
    def of(cls, decision: Decision) -> Summary:
        ledger, method = decision.polls.ledger, decision.method
        too_large = decision.polls.too_large
        others = [str(notice) for notice in ledger.notices if notice.kind != "lost-votes"]
        others += filter(None, [describe_too_large(too_large)])
        statuses = Counter(status for _, outcome in decision for status in outcome.status)
        discounted = Counter[Habit]()
        for _, outcome in decision:
            discounted.update(outcome.habits.set_aside if outcome.habits else {})
        return cls(
            method=method,
            tasks=ledger.tasks,
            unlabelled_tasks=ledger.unlabelled_tasks,
            annotations=ledger.annotations,
            votes=ledger.votes,
            annotators=ledger.annotators,
            left_out=_by_count(ledger.left_out),
            not_aggregated=ledger.not_aggregated,
            statuses=_by_count(statuses),
            fits=[_describe(fit) for fit in decision.fits],
            warnings=[*map(str, ledger.losses), *others],
            lost_votes=list(ledger.losses),
            expected_wrong=ExpectedWrong.of(decision, method),
            audit=decision.audit,
            known_answers=ledger.gold_answers,
            with_models=decision.model_effects,
            content=decision.content_effects,
            discounted=dict(discounted),
            too_large=too_large,
            explanations=decision.unscored,
        )

    @property
    def other_warnings(self) -> list[str]:
        """The warnings that are not on lost votes, each once."""
        return list(dict.fromkeys(self.warnings[len(self.lost_votes) :]))

    @property
    def habits_counted(self) -> str:
        """The habits that were found, for a method that sets no vote aside."""
        habits = "; ".join(HABITS[habit] for habit in self.discounted)
        return f"{habits}. The method {self.method} counts these votes; only {AUTO} discounts them."

    def accuracy_lines(self) -> Iterable[str]:
        if self.audit:
            yield from self.audit.lines()
        if self.expected_wrong:
            basis = ", allowing for the audit" if self.audit and self.audit.measured else ""
            yield f"Expected wrong{basis}: {self.expected_wrong}"
        elif self.method == AUTO:
            yield (
                "Expected wrong: unknown, as no vote can be compared with another or with gold. "
                "Give some tasks to two people, or run an audit."
            )
        else:
            yield (
                f"Expected wrong: unknown, as the confidence of {self.method} only ranks tasks. "
                f"That of {AUTO} is a chance of being right."
            )

    def lines(self) -> Iterable[str]:
        for loss in self.lost_votes:
            yield f"Warning: {loss}"
        unlabelled = f" ({self.unlabelled_tasks:,} unlabelled)" if self.unlabelled_tasks else ""
        yield (
            f"Read: {plural(self.tasks, 'task')}{unlabelled}, "
            f"{plural(self.annotations, 'annotation')}; "
            f"{plural(self.votes, 'vote')} by {plural(self.annotators, 'annotator')}"
        )
        if self.known_answers:
            counts = (f"{n:,} on {name}" for name, n in self.known_answers.items())
            yield f"Known answers: {listing(counts)}"
        if self.left_out:
            yield "Left out: " + "; ".join(f"{why} ({n:,})" for why, n in self.left_out.items())
        if self.discounted and self.method == AUTO:
            found = (f"{HABITS[habit]} ({n:,} set aside)" for habit, n in self.discounted.items())
            yield f"Discounted: {'; '.join(found)}. The report shows whose."
        elif self.discounted:
            yield f"Habits: {self.habits_counted} The report shows whose."
        if self.not_aggregated:
            controls = (f"{name} ({kind})" for name, kind in self.not_aggregated.items())
            has_notes = "textarea" in map(str.lower, self.not_aggregated.values())
            hint = ". To merge a text box, name it with --question." if has_notes else ""
            yield "Not aggregated: " + ", ".join(controls) + hint
        if self.explanations:
            yield (
                f"Not scored: {listing(self.explanations)} (free wordings, taken from those who "
                "gave the consensus)"
            )
        for fit in self.fits[:_FITS_SHOWN]:
            yield f"Method for {fit['question']}: {self.method}{_how_it_went(fit)}"
        if len(self.fits) > _FITS_SHOWN:
            yield f"Method for {len(self.fits) - _FITS_SHOWN:,} more: see --json"
        yield from map(str, self.with_models)
        for effect in self.content:
            yield from effect.lines()
        if self.statuses:
            yield "Answers: " + ", ".join(f"{n:,} {status}" for status, n in self.statuses.items())
            yield from self.accuracy_lines()
        for warning in self.other_warnings:
            yield f"Warning: {warning}"


def _by_count(counts: Mapping[Any, int]) -> dict[str, int]:
    return {name: n for name, n in sorted(counts.items(), key=lambda e: (-e[1], e[0])) if n}


def _describe(fit: Fit) -> dict[str, Any]:
    consensus = fit.consensus
    facts = {
        "question": fit.problem.name,
        "rounds": int(consensus.n_iter),
        "converged": bool(consensus.converged),
    }
    if explanation := consensus.explanation:
        return {**facts, "chose": explanation.summary, "details": explanation.details}
    return facts


def _how_it_went(fit: Mapping[str, Any]) -> str:
    if "chose" in fit:
        return f": {fit['chose']}"
    if not fit["rounds"]:
        return ""
    ending = "converged" if fit["converged"] else "stopped without converging"
    return f", {ending} after {plural(fit['rounds'], 'round')}"
