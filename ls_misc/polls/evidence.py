"""What evidence other than people's votes did to an outcome, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass

from ls_misc.wording import listing, plural


@dataclass(frozen=True)
class ModelEffect:
    """What the models of ``--with-model`` did for one question. ``--json`` prints these fields.

    Attributes
    ----------
    heard
        The versions that were used, by falling weight. ``why_not`` explains if there are none.
    worth
        Their weight in votes of one person, or ``None`` where they count as one more annotator.
    changed
        How many of the ``answers`` differ from those of the people alone.
    """

    question: str
    heard: Sequence[str] = ()
    worth: float | None = None
    answers: int = 0
    changed: int = 0
    why_not: str | None = None

    def __str__(self) -> str:
        if not self.heard:
            return f"Models for {self.question}: not used, as {self.why_not}"
        weight = (
            "one more annotator" if self.worth is None else f"about {self.worth:.2f} human votes"
        )
        return (
            f"Models for {self.question}: {listing(self.heard, 6)} counted as {weight} a task, and "
            f"changed {self.changed:,} of {plural(self.answers, 'label')}"
        )
