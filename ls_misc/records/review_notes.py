"""Review notes, in which a prediction of ours names the reviews of its task.

A note is on the server, so a run that has no state and is told of no reviewer finds the reviews
too. Notes are stored on users' servers: their form must never change.
"""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ls_misc.records import Json

_CACHED_NOTES = 16384


class Review(NamedTuple):
    """An annotation that a reviewer has made or saved.

    Attributes
    ----------
    digest
        A hash of the annotation's answers.
    decides
        False if the reviewer changed no answer in a colleague's annotation, as by flagging it.
    filled
        The controls that the reviewer is known to have had filled in, at any time.
    project
        The project that the annotation was pooled from, or 0 for the task's own.
    """

    annotation: int
    reviewer: int | str
    digest: str = ""
    decides: bool = True
    filled: Sequence[str] = ()
    project: int = 0


def note_of(reviews: Iterable[Review]) -> str:
    """Return the reviews as text, which is equal for equal reviews, and empty for none."""
    entries = [review._asdict() for review in sorted(reviews, key=lambda r: r.annotation)]
    return json.dumps(entries) if entries else ""


@lru_cache(maxsize=_CACHED_NOTES)
def reviews_in(note: str) -> Sequence[Review]:
    return [Review(**entry) for entry in json.loads(note)] if note else []


def with_note(item: Json, note: str) -> Json:
    """Return the first item of a prediction's result, with the note in its ``meta``."""
    return {**item, "meta": {"ls-misc": {"reviews": json.loads(note)}}} if note else item


def read_note(items: Sequence[Json]) -> str:
    """Return the note in a prediction's result, or ``""`` if there is none."""
    match items:
        case [{"meta": {"ls-misc": {"reviews": [*entries]}}}, *_]:
            return note_of(parse_reviews(entries))
    return ""


def parse_reviews(entries: Iterable[object]) -> list[Review]:
    """Return the reviews among these JSON values, and skip whatever else there is."""
    return [review for review in map(_parse_review, entries) if review]


def _parse_review(entry: object) -> Review | None:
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
