"""Warnings on the input, with the facts that code needs to know about them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

Kind = Literal["warning", "lost-votes", "no-overlap"]


class Notice(str):
    """The text of a warning, with its ``kind`` and whether it ``names_people``.

    Code goes by these attributes, and never by the text. A warning that is a plain string has the
    defaults. So an anonymous report leaves a warning out unless its author has vouched for it, as
    a template escapes a string unless it is marked safe.

    Attributes
    ----------
    names_people
        Whether the text may hold anything that a user wrote, such as a login, a label, a task's id
        or a file's name. Counts and the names of questions are safe.
    """

    kind: Kind
    names_people: bool

    def __new__(cls, text: str, *, kind: Kind = "warning", names_people: bool = True) -> Notice:
        notice = super().__new__(cls, text)
        notice.kind, notice.names_people = kind, names_people
        return notice


def as_notices(warnings: Iterable[str]) -> list[Notice]:
    return [one if isinstance(one, Notice) else Notice(one) for one in warnings]
