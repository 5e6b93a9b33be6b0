"""What evidence other than people's votes did to an outcome, as plain data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ls_misc.engine.data import BoolArray, FloatArray
from ls_misc.polls.poll import Answer
from ls_misc.records.tasks import TaskId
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


@dataclass(frozen=True)
class ContentEffect:
    """What the tasks' content did for one question. ``--json`` prints these fields.

    Attributes
    ----------
    fields
        The data fields, or the column, that it came from.
    worth
        Its weight in votes of one person. ``why_not`` explains if it earned none.
    changed, corrected
        How many of the ``answers`` differ from those of the people alone, and how many of those
        nobody gave on the task.
    suspects
        How many answers stand although another is likelier.
    suspect_spans
        For spans, how many of the ``suspects`` are missed, stray and mislabelled.
    conflicts
        The groups of tasks with the same content and different answers, whatever was learnt.
    """

    question: str
    fields: Sequence[str] = ()
    worth: float = 0.0
    answers: int = 0
    changed: int = 0
    corrected: int = 0
    suspects: int = 0
    suspect_spans: Mapping[str, int] | None = None
    conflicts: Sequence[Sequence[TaskId]] = ()
    why_not: str | None = None

    def lines(self) -> Iterator[str]:
        source = f"Content for {self.question}"
        if self.fields:
            source += f" ({listing(self.fields, 3)})"
        if self.why_not:
            yield f"{source}: not used, as {self.why_not}"
        elif self.suspect_spans is not None:
            did = f"disputes {plural(self.suspects, 'span')}"
            if kinds := ", ".join(f"{n:,} {kind}" for kind, n in self.suspect_spans.items()):
                did += f" ({kinds}), which the report lists"
            if self.changed:
                did += f"; chose among the marked spans on {plural(self.changed, 'task')}"
            yield f"{source}: {did}"
        else:
            labels = plural(self.answers, "label")
            if self.corrected:
                did = f"changed {self.changed:,} of {labels}, {self.corrected:,} against every vote"
            else:
                did = f"disputes {self.suspects:,} of {labels}"
                did += f", and chose another vote for {self.changed:,}" if self.changed else ""
            yield f"{source}: counted as about {self.worth:.2f} human votes a task; {did}"
        if self.conflicts:
            examples = "; ".join(listing(group, 4) for group in self.conflicts[:3])
            yield (
                f"Same content, different labels for {self.question}: "
                f"{plural(len(self.conflicts), 'group')} of tasks, such as {examples}"
            )


@dataclass(frozen=True, eq=False)
class ContentCheck:
    """What content that has earned its weight says of each item and vote of a poll.

    Attributes
    ----------
    suggested
        The suspects: for each item whose answer stands although another is likelier, that other.
    suggested_confidence : array, shape (n_items,)
        The chance that the likeliest answer is right.
    corrected : array, shape (n_items,)
        Which answers nobody gave on the item, under ``--content correct``.
    vote_confidence : array, shape (n_votes,)
        The chance that each vote is right.
    """

    suggested: Mapping[int, Answer]
    suggested_confidence: FloatArray
    corrected: BoolArray
    vote_confidence: FloatArray
