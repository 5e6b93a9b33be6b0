"""The text of a piece of HTML, without its tags."""

from contextlib import suppress
from html.parser import HTMLParser
from typing import NamedTuple

_BLOCKS = {
    *("p", "div", "br", "hr", "li", "dt", "dd", "tr", "blockquote", "pre", "section", "article"),
    *(f"h{level}" for level in range(1, 7)),
}
_UNSEEN = {"script", "style", "title", "template"}
_EMBEDS = {"img", "audio", "video", "source", "embed", "iframe"}


class Run(NamedTuple):
    """A text node. ``gap`` is the white space that the layout puts before it."""

    text: str
    gap: str
    is_seen: bool


class _EnoughError(Exception):
    pass


class HtmlText(HTMLParser):
    """Reads until it has ``enough`` visible characters.

    Attributes
    ----------
    embeds
        The tag and the address of each picture, recording or frame.
    """

    def __init__(self, markup: str, enough: float = float("inf")) -> None:
        super().__init__()
        self.runs: list[Run] = []
        self.embeds: list[tuple[str, str]] = []
        self._wanted, self._gap, self._is_seen = enough, "", True
        # The parser asserts on a malformed declaration, and holds text back until a tag follows.
        with suppress(_EnoughError, AssertionError):
            self.feed(markup + "<br>")

    def __str__(self) -> str:
        seen = (run.gap + run.text.replace("\n", " ") for run in self.runs if run.is_seen)
        lines = (" ".join(line.split()) for line in "".join(seen).split("\n"))
        return "\n".join(filter(None, lines))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_endtag(tag)
        self._is_seen &= tag not in _UNSEEN
        if tag in _EMBEDS and (address := dict(attrs).get("src")):
            self.embeds.append((tag, address))

    def handle_endtag(self, tag: str) -> None:
        self._is_seen |= tag in _UNSEEN
        if tag in _BLOCKS:
            self._gap = "\n"
        elif tag in ("td", "th") and not self._gap:
            self._gap = " "

    def handle_data(self, data: str) -> None:
        has_words = self._is_seen and not data.isspace()
        self.runs.append(Run(data, self._gap if has_words else "", self._is_seen))
        if has_words:
            self._gap, self._wanted = "", self._wanted - len(data.strip())
        if self._wanted < 0:
            raise _EnoughError
