"""The mark by which our prediction names the reviews of its task.

It lives on the server, so a run that is told of no reviewer and has no state finds them too. Marks
are stored on users' servers: their form must never change.
"""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ls_misc.records import Json

_KEY = "ls-misc"
_CACHED_MARKS = 16384


class Review(NamedTuple):
    """An annotation that a reviewer has made or touched.

    Attributes
    ----------
    digest
        Stands for what the annotation said.
    decides
        False where the reviewer changed no answer in a colleague's annotation, as by flagging it.
    filled
        The controls that the reviewer is known to have had filled in, at any time.
    project
        The project that it was pooled from, or 0 for the task's own.
    """

    annotation: int
    reviewer: int | str
    digest: str = ""
    decides: bool = True
    filled: Sequence[str] = ()
    project: int = 0


def mark_of(reviews: Iterable[Review]) -> str:
    """The reviews as text, which is equal for equal reviews, and empty for none."""
    entries = [review._asdict() for review in sorted(reviews, key=lambda r: r.annotation)]
    return json.dumps(entries) if entries else ""


@lru_cache(maxsize=_CACHED_MARKS)
def reviews_in(mark: str) -> Sequence[Review]:
    return [Review(**entry) for entry in json.loads(mark)] if mark else []


def with_mark(items: Sequence[Json], mark: str) -> Sequence[Json]:
    """A result with the mark in its first item. An empty one gets an item that the editor skips."""
    if not mark:
        return items
    first, *rest = items or [{"type": _KEY}]
    return [{**first, "meta": {_KEY: {"reviews": json.loads(mark)}}}, *rest]


def only_carries_mark(item: Json) -> bool:
    return item.get("type") == _KEY


def read_mark(items: Sequence[Json]) -> str:
    match items:
        case [{"meta": {"ls-misc": {"reviews": [*entries]}}}, *_]:
            return mark_of(parse_reviews(entries))
    return ""


def parse_reviews(entries: Iterable[object]) -> list[Review]:
    """Return the reviews among these JSON values, and skip whatever else there is."""
    return [review for review in map(_review, entries) if review]


def _review(entry: object) -> Review | None:
    match entry:
        case {
            "annotation": int(annotation),
            "reviewer": int(reviewer) | str(reviewer),
            "digest": str(digest),
            "decides": bool(decides),
            "filled": list(filled),
            "project": int(project),
        }:
            return Review(annotation, reviewer, digest, decides, list(map(str, filled)), project)
    return None
