"""Warnings on the input, with the facts that code needs to know about them."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["warning", "lost-votes", "no-overlap"]


@dataclass(frozen=True)
class Notice:
    """A warning. Code goes by its ``kind``, and never by its ``text``.

    Attributes
    ----------
    names_people
        Whether the text may hold anything that a user wrote, such as a login, a label, a task's id
        or a file's name. An anonymous report then leaves it out. Counts and the names of questions
        are safe.
    """

    text: str
    kind: Kind = "warning"
    names_people: bool = True

    def __str__(self) -> str:
        return self.text
