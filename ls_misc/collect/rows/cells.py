"""Read the cell of a label as a question's answer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from ls_misc.polls.poll import Answer
from ls_misc.questions.base import Question
from ls_misc.questions.kinds.option_question import OptionQuestion
from ls_misc.questions.spelling import respelling_warnings

# One label, or the ticks of a multiple choice.
Cell = str | tuple[str, ...]


def parse_label(question: Question, label: Cell) -> Answer | None:
    """The vote in a cell. Raises ``UnusableAnswerError`` if the question does not take it."""
    if isinstance(label, str):
        return question.parse(label)
    if (choices := question.choices) and choices.is_multiple and not choices.nested:
        return choices.read_value(list(map(choices.as_offered, label)))
    return question.parse("; ".join(label))


def respelled_labels(question: Question, cells: Iterable[tuple[Cell, int]], what: str) -> list[str]:
    """A warning that counts the labels, in cells with their counts, that spell an option anew."""
    counts = Counter[tuple[str, str]]()
    if choices := question.choices:
        for cell, count in cells:
            for text in _texts_in(choices, cell):
                if (option := choices.as_offered(text)).strip() != text.strip():
                    counts[text, option] += count
    return respelling_warnings(f"{what} for {question.name!r}", counts)


def unknown_labels(question: OptionQuestion, cell: Cell) -> list[str]:
    """The labels in a cell that the question does not offer."""
    texts = (question.as_offered(text) for text in _texts_in(question, cell) if text)
    return [text for text in texts if question.stored_form(question.label_for(text)) is None]


def _texts_in(question: OptionQuestion, cell: Cell) -> Sequence[str]:
    """The labels in a cell, as they were typed."""
    if isinstance(cell, tuple):
        return cell
    is_one = question.stored_form(question.as_offered(cell)) is not None
    if is_one or not (question.nested or question.is_multiple):
        return [cell]
    return [text.strip() for text in cell.split(";")]
