"""The texts that a labeling config shows to annotators."""

from __future__ import annotations

import base64
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ls_misc.questions.config.markup import Tag
from ls_misc.questions.html_text import HtmlText
from ls_misc.questions.variables import field_of, fill_in, is_fetched, look_up, variables_in
from ls_misc.records import Json

_TEXT_TAGS = ("text", "hypertext", "paragraphs", "header")
# A page is read no further than this many visible characters.
_ENOUGH_HTML = 20_000


@dataclass(frozen=True)
class ShownText:
    """A tag that shows text from a task's data.

    Attributes
    ----------
    kind
        The tag, in lower case.
    source
        Its value, with at least one variable, such as ``$text``.
    text_key
        Where each entry of a dialogue has its words.
    """

    name: str
    kind: str
    source: str
    text_key: str = "text"
    is_base64: bool = False

    @property
    def fields(self) -> list[str]:
        """The top-level fields of a task's data that it reads."""
        return list(map(field_of, variables_in(self.source)))

    def read(self, data: Json) -> str:
        """The text that annotators saw on a task, or ``""``."""
        value = look_up(self.source, data) if self.source.startswith("$") else None
        if value is None:
            has_any = any(look_up(one, data) is not None for one in variables_in(self.source))
            value = fill_in(self.source, data) if has_any else ""
        if self.kind == "paragraphs":
            return "\n".join(_lines_of(value, self.text_key))
        text = str(value)
        if self.is_base64:
            with suppress(ValueError):
                text = base64.b64decode(text).decode()
        return str(HtmlText(text, _ENOUGH_HTML)) if self.kind == "hypertext" else text


@dataclass(frozen=True)
class Shown:
    """The ``texts`` of a config, and whether it shows other data too, such as an image."""

    texts: Sequence[ShownText] = ()
    has_more: bool = False

    @classmethod
    def by(cls, tags: Iterable[Tag]) -> Shown:
        texts, has_more = [], False
        for tag in tags:
            source = tag.get("valuelist") or tag.get("value") or tag.text
            if tag.get("toname") or tag.kind == "style" or not variables_in(source):
                continue
            if tag.kind in _TEXT_TAGS and not is_fetched(tag.attributes):
                text_key, is_base64 = tag.get("textkey") or "text", "base64" in tag.get("encoding")
                texts.append(ShownText(tag.get("name"), tag.kind, source, text_key, is_base64))
            else:
                has_more = True
        # A heading beside an image is a title or an id, and seldom what is judged.
        if has_more and all(text.kind == "header" for text in texts):
            texts = []
        return cls(tuple(texts), has_more)


def _lines_of(dialogue: Any, text_key: str) -> list[str]:
    entries = dialogue if isinstance(dialogue, list) else []
    return [str(entry.get(text_key) or "") for entry in entries if isinstance(entry, dict)]
