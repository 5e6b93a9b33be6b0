"""What spans of text share. The engine takes a start and an end, and picks a marked span."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.regions.shapes.base import EMPTY, Place, Shape
from ls_misc.questions.regions.shapes.saved_text import locate
from ls_misc.records import Json

if TYPE_CHECKING:
    from ls_misc.engine.regions.geometry.spans import Spans

# Stands in a document for each unit that offsets count and that nobody sees.
UNSEEN = "\N{WORD JOINER}"
_MOST_SHOWN = 60


class Document(NamedTuple):
    """A text as its offsets count it, and each paragraph's speaker (or ``""``) by its start."""

    text: str
    paragraphs: Mapping[int, str] = {}


@dataclass(frozen=True)
class Span(Shape):
    noun = "span"
    match = "cover exactly the same text"
    unmoved = 1.0

    @property
    def geometry(self) -> Spans:
        from ls_misc.engine.regions.geometry.spans import Spans

        return Spans()

    def write(self, shape: Sequence[int], like: Place) -> Json:
        return like.fields

    def show(self, place: Place) -> str:
        if place.words is None:
            return self._where(place)
        words = " ".join(place.words.split())
        if len(words) > _MOST_SHOWN:
            words = words[: _MOST_SHOWN - 1] + "…"
        return f'{self._where(place)} "{words}"'

    def documents(self, value: object) -> Iterator[Document]:
        """Each text in a task's data, any of which may be the one that the offsets count in."""

        if isinstance(value, str):
            yield Document(value)
        elif isinstance(value, dict | list):
            for entry in value.values() if isinstance(value, dict) else value:
                yield from self.documents(entry)

    def _where(self, place: Place) -> str:
        return "{}-{}".format(*place.shape)

    def _fields(self, place: Place) -> Json:
        pairs = zip(self.keys, place.stored, strict=True)
        return {"value": {key: part for key, part in pairs if part is not None}}


def text_of(value: Json) -> str | None:
    """The item's copy of the marked text. It is optional, and a TextArea puts a list there."""
    text = value.get("text")
    return text if isinstance(text, str) else None


def covered(text: str | None, length: int, *, utf16: bool = False) -> str | None:
    """What a span of this length covers, if the item's copy of the text can be trusted to say."""
    if text is not None:
        # The editor writes each line break as a backslash and an n.
        for reading in (text, text.replace("\\n", "\n")):
            if (utf16_length(reading) if utf16 else len(reading)) == length:
                return reading
    return None


def contradicts(item: Json, text: str, *, may_move: bool = False) -> bool:
    """Whether a span's saved text is not at its offsets or, if it ``may_move``, by any counting."""
    value = item.get("value", {})
    start, end, saved = value.get("start"), value.get("end"), text_of(value)
    if not (isinstance(start, int) and isinstance(end, int) and saved):
        return False
    try:
        return locate(text, start, end, saved) != (start, end) and not may_move
    except UnusableAnswerError:
        return True


def trim(words: str) -> tuple[int, str, int]:
    """The amount of white space before the words, the words, and the amount after them."""
    core = words.strip()
    if not core:
        raise UnusableAnswerError(EMPTY)
    if core == words:
        return 0, words, 0
    before = len(words) - len(words.lstrip())
    return before, core, len(words) - len(core) - before


def copy_of(words: str, text: str | None) -> str | None:
    """The ``text`` to store. A project that keeps its text out of results gets none from us."""
    if text is None or text == words:
        return text
    return text if text == words.replace("\r", "\\n").replace("\n", "\\n") else words


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
