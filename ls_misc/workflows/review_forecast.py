"""How many errors reviews should catch, if the reviewer is always right."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ls_misc.decide.accuracy import ExpectedWrong
from ls_misc.decide.decision import SCORE_DECIMALS, Decision
from ls_misc.records.tasks import TaskId
from ls_misc.studio.plan import SCORE_TOLERANCE
from ls_misc.wording import about, percent, plural

REVIEW_COUNTS = (20, 50, 100)
# Votes since the last sync may have changed this share of the scores.
_MOST_CHANGED = 0.1


@dataclass(frozen=True)
class Catch:
    """The errors that are ``expected`` on this many ``tasks``."""

    tasks: int
    expected: ExpectedWrong

    @classmethod
    def on(cls, decision: Decision, tasks: Sequence[TaskId]) -> Catch | None:
        """Return ``None`` where the decision gives no count of errors."""
        wanted = set(tasks)
        among = {question.name: decision.backed(outcome, wanted) for question, outcome in decision}
        expected = ExpectedWrong.of(decision, decision.method, among)
        return cls(len(tasks), expected) if expected else None

    @property
    def errors(self) -> float:
        """The wrong answers, wrong regions and missing regions together."""
        found = self.expected
        return round(found.wrong_answers + found.wrong_regions + found.missing_regions, 2)

    def __str__(self) -> str:
        found, parts = self.expected, []
        has_regions = found.regions or found.missing_regions
        if found.answers or not has_regions:
            parts.append(_some(found.wrong_answers, "wrong answer"))
        if has_regions:
            parts.append(_some(found.wrong_regions, "wrong region"))
            parts.append(_some(found.missing_regions, "missing region"))
        return ", ".join(parts)


@dataclass(frozen=True)
class Forecast:
    """The errors on all the unsettled tasks, on those in the tab, and on the least certain few."""

    total: Catch
    tab: Catch
    least_certain: Sequence[Catch]

    @classmethod
    def of(
        cls, decision: Decision, ranked: Sequence[TaskId], in_tab: Sequence[TaskId]
    ) -> Forecast | None:
        """``ranked`` has the unsettled tasks, the least certain first."""
        total, tab = Catch.on(decision, ranked), Catch.on(decision, in_tab)
        if not (total and tab and total.errors):
            return None
        counts = sorted({min(count, len(ranked)) for count in REVIEW_COUNTS})
        least_certain = (Catch.on(decision, ranked[:count]) for count in counts)
        return cls(total, tab, list(filter(None, least_certain)))

    def lines(self) -> Iterator[str]:
        yield f"Expected wrong: {self.total.expected}"
        share = percent(self.tab.errors / self.total.errors)
        yield f"The tab should catch {self.tab} ({share} of the errors)."
        yield "Starting with the least certain task:"
        for catch in self.least_certain:
            yield f"  {plural(catch.tasks, 'review'):>11} should catch {catch}"


def current_scores(decision: Decision, stored: Mapping[int, float]) -> dict[TaskId, float] | None:
    """Return the decision's scores, or ``None`` if the ``stored`` ones come from another decision.

    That is so after a sync with other options, or when many votes have come in since.
    """
    scores = {task: round(score, SCORE_DECIMALS) for task, score in decision.scores().items()}
    duplicates = {task for rest in decision.polls.duplicates.values() for task in rest}
    pairs = [(old, scores.get(task)) for task, old in stored.items() if task not in duplicates]
    # Majority vote is certain of votes that agree, which tells it from a score that is only near.
    n_changed = sum(
        new is None or abs(old - new) > SCORE_TOLERANCE or new < old == 1 for old, new in pairs
    )
    return scores if n_changed <= _MOST_CHANGED * len(pairs) else None


def _some(expected: float, noun: str) -> str:
    return f"{about(expected)} {noun}{'s' if expected >= 1.5 else ''}"
