"""``Labels`` and a labelling ``Taxonomy`` on ``Text``. Offsets are code points, as in Python."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.regions.shapes.base import Place, check_order, index, value_of
from ls_misc.questions.regions.shapes.saved_text import OUTSIDE, locate
from ls_misc.questions.regions.shapes.span import Span, copy_of, covered, text_of, trim
from ls_misc.questions.variables import is_fetched
from ls_misc.records import Json
from ls_misc.records.places import SHAPE_KEYS


@dataclass(frozen=True)
class TextSpan(Span):
    """``inline`` says that the task's data is the text itself, and not its URL or an encoding."""

    objects = ("text",)
    keys = SHAPE_KEYS["text"]
    needs_source = True

    inline: bool = True

    @classmethod
    def on_object(cls, attributes: Mapping[str, str]) -> TextSpan:
        return cls(
            inline=not is_fetched(attributes) and attributes.get("encoding", "none") == "none"
        )

    def read(self, item: Json, source: object) -> Place:
        value = value_of(item)
        start, end, text = index(value.get("start")), index(value.get("end")), text_of(value)
        check_order(start, end)
        if self.inline and isinstance(source, str):
            if text and source[start:end] != text:
                start, end = locate(source, start, end, text)
            if end > len(source):
                raise UnusableAnswerError(OUTSIDE)
            words: str | None = source[start:end]
        else:
            words = covered(text, end - start)
        if words is not None:
            before, words, after = trim(words)
            start, end, text = start + before, end - after, copy_of(words, text)
        return Place(self, (start, end), (start, end, text), None, words)

    def write(self, shape: Sequence[int], like: Place) -> Json:
        start, end = map(int, shape)
        if (start, end) == like.shape:
            return like.fields
        # The editor fills in the text.
        return self._cleaned({"value": {"start": start, "end": end}}, like)
