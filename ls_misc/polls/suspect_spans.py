"""A span that the text of its task disputes, as plain data."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from ls_misc.records.tasks import TaskId
from ls_misc.wording import quoted


@dataclass(frozen=True)
class SuspectSpan:
    """A span that is likely to be missed, stray or mislabelled. The consensus is not changed.

    Attributes
    ----------
    start, end, text
        Its offsets in the task's text, and its words.
    given, suggested
        Labels. A missed span was given none, and none is suggested for a stray one.
    score
        The chance that the consensus is right here.
    """

    task: TaskId
    kind: Literal["missed", "stray", "mislabelled"]
    start: int
    end: int
    text: str
    given: str | None
    suggested: str | None
    score: float

    def __str__(self) -> str:
        labels = " → ".join(label for label in (self.given, self.suggested) if label)
        words = "".join(one if one.isprintable() else " " for one in self.text)
        return f"{self.kind} {quoted(words)}" + (f" ({labels})" if labels else "")


def by_task(suspects: Iterable[SuspectSpan]) -> dict[TaskId, list[SuspectSpan]]:
    """Group the suspects by task, the most suspect first."""
    grouped: dict[TaskId, list[SuspectSpan]] = {}
    for suspect in sorted(suspects, key=lambda one: one.score):
        grouped.setdefault(suspect.task, []).append(suspect)
    return grouped
