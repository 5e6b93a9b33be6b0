"""Read the XML of a labeling config, within limits and without expanding anything."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from defusedxml import DefusedXmlException, ElementTree

from ls_misc.errors import InputError, TooLargeError
from ls_misc.questions.options import MAX_DEPTH

MAX_CHARACTERS = 20_000_000
MAX_TAGS = 200_000
MAX_CONTROLS = 1000


@dataclass
class Tag:
    """An element. ``title`` is its name as written. Attribute names are in lower case."""

    title: str
    attributes: Mapping[str, str]
    text: str = ""
    children: list[Tag] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return self.title.lower()

    def get(self, attribute: str) -> str:
        return self.attributes.get(attribute, "")

    def is_set(self, attribute: str) -> bool:
        return self.get(attribute).lower() == "true"


def parse_markup(xml: str) -> Tag:
    _check(len(xml), MAX_CHARACTERS, "characters")
    parser = ElementTree.XMLParser(target=_Builder(), forbid_dtd=True)
    try:
        parser.feed(xml.lstrip("\ufeff \t\r\n"))
        root: Tag = parser.close()
    except DefusedXmlException:
        raise InputError(
            "The labeling config has a DOCTYPE or declares entities, which are not read. "
            "Remove them."
        ) from None
    except (ElementTree.ParseError, UnicodeError) as error:
        raise InputError(
            f"The labeling config is not valid XML: {error}. Copy it again from the project's "
            "Settings > Labeling Interface > Code."
        ) from None
    return root


class _Builder:
    """The parser's target. It stops the parse at the first tag that is past a limit."""

    def __init__(self) -> None:
        self._open = [Tag("", {})]
        self._text: list[str] = []
        self._tags = self._controls = 0

    def start(self, title: str, attributes: Mapping[str, str]) -> None:
        tag = Tag(title, {name.lower(): value for name, value in attributes.items()})
        self._tags += 1
        self._controls += "toname" in tag.attributes
        _check(self._tags, MAX_TAGS, "tags")
        _check(self._controls, MAX_CONTROLS, "controls")
        _check(len(self._open), MAX_DEPTH, "levels of nesting")
        self._open[-1].children.append(tag)
        self._open.append(tag)
        self._text.clear()

    def data(self, text: str) -> None:
        self._text.append(text)

    def end(self, title: str) -> None:
        tag = self._open.pop()
        if not tag.children:
            tag.text = "".join(self._text).strip()

    def close(self) -> Tag:
        return self._open[0].children[0]


def _check(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise TooLargeError(
            f"The labeling config has more than {limit:,} {what}, which is the limit. "
            "Check that it is the right file, or simplify the config."
        )
