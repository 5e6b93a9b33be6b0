"""``ParagraphLabels``. An end is a phrase's number, as a string, and an offset in UTF-16 units."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.regions.shapes.base import (
    EMPTY,
    MALFORMED,
    Place,
    check_order,
    index,
    value_of,
)
from ls_misc.questions.regions.shapes.saved_text import CONTRADICTED, OUTSIDE, comparable, locate
from ls_misc.questions.regions.shapes.span import (
    UNSEEN,
    Document,
    Span,
    copy_of,
    covered,
    text_of,
    trim,
    utf16_length,
)
from ls_misc.records import Json
from ls_misc.records.places import SHAPE_KEYS

# Where the phrases are unknown each counts as this long, which is longer than any real one.
_ROOM = 2**20


@dataclass(frozen=True)
class ParagraphSpan(Span):
    """The engine's offsets run over all phrases, end to end. ``text_key`` holds a phrase's text."""

    objects = ("paragraphs",)
    tools = ("paragraphlabels",)
    keys = SHAPE_KEYS["paragraphs"]
    needs_source = True

    text_key: str = "text"
    name_key: str = "author"

    @classmethod
    def on_object(cls, attributes: Mapping[str, str]) -> ParagraphSpan:
        return cls(attributes.get("textkey", "text"), attributes.get("namekey", "author"))

    def read(self, item: Json, source: object) -> Place:
        value = value_of(item)
        first, last = _phrase(value.get("start")), _phrase(value.get("end"))
        start, end = index(value.get("startOffset")), index(value.get("endOffset"))
        if max(first, last, start, end) >= _ROOM:
            raise UnusableAnswerError(OUTSIDE)
        check_order(first * _ROOM + start, last * _ROOM + end)
        text, phrases = text_of(value), self._phrases(source)
        if phrases:
            if text and first == last < len(phrases):
                ends = locate(phrases[first], start, end, text, utf16=True)
                start, end = (utf16_length(phrases[first][:at]) for at in ends)
            is_in_one_phrase = first == last
            first, last, start, end, pieces = _cut(phrases, first, last, start, end)
            if text and not is_in_one_phrase:
                _check_ends(pieces, text)
            words: str | None = "".join(pieces)
            origins = [sum(map(utf16_length, phrases[:phrase])) for phrase in (first, last)]
        else:
            words = covered(text, end - start, utf16=True) if first == last else None
            origins = [first * _ROOM, last * _ROOM]
        if words is not None:
            before, words, after = trim(words)
            start, end = start + before, end - after
            # The editor's own copy of a span over several phrases also has the speakers' names.
            text = copy_of(words, text) if first == last else text
        stored = (str(first), str(last), start, end, text)
        return Place(self, (origins[0] + start, origins[1] + end), stored, words=words or text)

    def _phrases(self, source: object) -> list[str]:
        if not (isinstance(source, list) and all(isinstance(row, dict) for row in source)):
            return []
        phrases = [row.get(self.text_key) for row in source]
        return phrases if all(isinstance(phrase, str) for phrase in phrases) else []

    def documents(self, value: Any) -> Iterator[Document]:

        if phrases := self._phrases(value):
            starts = accumulate(map(utf16_length, phrases), initial=0)
            speakers = (str(row.get(self.name_key) or "") for row in value)
            yield Document(_in_utf16("".join(phrases)), dict(zip(starts, speakers, strict=False)))
        else:
            yield from super().documents(value)

    def _where(self, place: Place) -> str:
        first, last, start, end, _ = place.stored
        return f"{first}:{start}-{last}:{end}"


def _phrase(raw: Any) -> int:
    if not isinstance(raw, str):
        return index(raw)
    if not (raw.isdecimal() and len(raw) < 10):
        raise UnusableAnswerError(MALFORMED)
    return int(raw)


def _cut(
    phrases: list[str], first: int, last: int, start: int, end: int
) -> tuple[int, int, int, int, list[str]]:
    """The span and its piece of each phrase, less the blank pieces at its ends.

    A triple click, for one, ends at the start of the next phrase.
    """
    if last >= len(phrases):
        raise UnusableAnswerError(OUTSIDE)
    if start > utf16_length(phrases[first]) or end > utf16_length(phrases[last]):
        raise UnusableAnswerError(OUTSIDE)
    pieces = {
        phrase: _slice(
            phrases[phrase], start if phrase == first else 0, end if phrase == last else _ROOM
        )
        for phrase in range(first, last + 1)
    }
    filled = [phrase for phrase, piece in pieces.items() if piece.strip()]
    if not filled:
        raise UnusableAnswerError(EMPTY)
    if filled[0] != first:
        first, start = filled[0], 0
    if filled[-1] != last:
        last, end = filled[-1], utf16_length(phrases[filled[-1]])
    return first, last, start, end, [pieces[phrase] for phrase in range(first, last + 1)]


def _check_ends(pieces: list[str], saved: str) -> None:
    """Refuse a span over several phrases whose saved text lacks its first or its last piece."""
    if any(comparable(piece) not in comparable(saved) for piece in (pieces[0], pieces[-1])):
        raise UnusableAnswerError(CONTRADICTED)


def _slice(text: str, start: int, end: int) -> str:
    units = text.encode("utf-16-le", "surrogatepass")
    return units[2 * start : 2 * end].decode("utf-16-le", "replace")


def _in_utf16(text: str) -> str:
    """The text, padded invisibly so that offsets in UTF-16 units index it."""
    return re.sub("[\U00010000-\U0010ffff]", rf"\g<0>{UNSEEN}", text)
