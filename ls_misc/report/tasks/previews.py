"""A task's data as annotators saw it: texts, dialogues, tables, pictures and other files."""

import base64
import json
import mimetypes
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any
from urllib.parse import unquote

from ls_misc.quality.figures import Listing
from ls_misc.questions.config.markup import Tag, parse_markup
from ls_misc.questions.config.repeater import unfold
from ls_misc.questions.html_text import HtmlText
from ls_misc.questions.variables import fill_in, look_up, variables_in
from ls_misc.records import Json
from ls_misc.report.tasks.panels import Preview
from ls_misc.wording import shortened

LONGEST_TEXT = 400
_MOST_ROWS, _LONGEST_ROW, _DEEPEST = 6, 200, 4
_PICTURES = ("image", "img")
# What to call a file, by its tag in Label Studio or HTML, or by a part of its media type.
_FILES = {
    **dict.fromkeys(_PICTURES, "Image"),
    **dict.fromkeys(["audio", "audioplus"], "Audio"),
    "video": "Video",
    "pdf": "PDF",
    "timeseries": "Time series",
}
_LINKED = {"text": "Text", "hypertext": "Web page", "paragraphs": "Dialogue", "table": "Table"}
_NAME_KEYS = ("author", "role", "speaker", "name", "id")
_TEXT_KEYS = ("text", "content", "title", "body", "html")
_ADDRESS = re.compile(
    r"data:[\w.+-]+/[\w.+-]+[;,]|(/data/|upload/\d).*$|[a-z][\w-]+://\S+$|/[^\s?]+\.\w+(\?\S*)?$"
)
_ENCODED = re.compile(r"(?=.*\d)(?=.*[a-z])[A-Za-z0-9+/]{200,}={0,2}")
_HTML = re.compile(
    r"\s*<(!doctype|html|body|div|p|h\d|table|[ou]l|span|a|b)\b.*</\w+>\s*", re.I | re.S
)


def objects_in(config: str, controls: Collection[str]) -> list[Tag]:
    """Return the tags that show task data. A Repeater is unfolded as far as the ``controls``."""

    def walk(tag: Tag) -> Iterator[Tag]:
        if tag.get("toname") and tag.kind != "textarea":
            return
        if variables_in(_source(tag)):
            yield tag
        for child in tag.children:
            yield from walk(child)

    return list(walk(unfold(parse_markup(config), controls)))


def previews_of(data: Json, objects: Sequence[Tag] | None) -> list[Preview]:
    """Return a preview of each of the config's ``objects``, or without a config, of each field."""
    if objects is not None:
        shown = {(tag.get("name"), _source(tag)): tag for tag in objects}.values()
        return [preview for tag in shown for preview in _shown_by(tag, data)]
    found = [
        replace(preview, name=field, title=field)
        for field, value in data.items()
        for preview in _read(value, Tag("", {}))
    ]
    # Regions can only be on the one field that has pictures, whatever its tag is called.
    is_sole = len({preview.name for preview in found if preview.address}) == 1
    return [replace(one, name=None) if is_sole and one.address else one for one in found]


def _source(tag: Tag) -> str:
    return tag.get("valuelist") or tag.get("value") or tag.text


def _shown_by(tag: Tag, data: Json) -> Iterator[Preview]:
    variables = variables_in(source := _source(tag))
    values = [look_up(variable, data) for variable in variables]
    if any(value is not None for value in values):
        value = values[0] if variables == [source] else fill_in(source, data)
        title = variables[0].removeprefix("$")
        for preview in _read(value, tag):
            yield replace(preview, name=tag.get("name"), title=title)


def _read(value: Any, tag: Tag, depth: int = 0) -> Iterator[Preview]:
    if isinstance(value, str):
        yield from _read_text(value, tag, depth)
    elif tag.kind == "timeseries" or (not tag.kind and _is_series(value)):
        yield Preview(medium="Time series")
    elif isinstance(value, list) and (tag.kind == "image" or all(map(_is_address, value))):
        for index, entry in enumerate(value):
            yield from (replace(one, item=index) for one in _read(entry, tag, depth))
    elif isinstance(value, dict) or (isinstance(value, list) and isinstance(value[0], dict)):
        if isinstance(value, dict):
            entries = ((str(name), _words(entry, depth)) for name, entry in value.items())
        else:
            entries = (_row(entry, tag, depth) for entry in value)
        first = islice(entries, _MOST_ROWS)
        rows = [(shortened(name), shortened(said, _LONGEST_ROW)) for name, said in first]
        yield Preview(rows=Listing(len(value), rows))
    elif isinstance(value, list):
        words = (_words(entry, depth) for entry in value[:LONGEST_TEXT])
        yield Preview(text=shortened(", ".join(words), LONGEST_TEXT))
    elif value is not None:
        yield Preview(text=str(value))


def _read_text(text: str, tag: Tag, depth: int) -> Iterator[Preview]:
    kind = tag.kind
    if tag.get("encoding").startswith("base64"):
        with suppress(ValueError):
            text = base64.b64decode(text).decode()
    if not (text := text.strip()):
        return
    is_linked = tag.get("valuetype").lower() == "url" or (kind != "text" and _is_address(text))
    if kind in _FILES or is_linked:
        yield _file(text, kind)
    elif kind == "hypertext" or (not kind and _HTML.fullmatch(text)):
        page = HtmlText(text, LONGEST_TEXT)
        if words := str(page):
            yield Preview(text=shortened(words, LONGEST_TEXT))
        yield from (_file(address, embed) for embed, address in page.embeds)
    elif not kind and _ENCODED.fullmatch(text):
        yield Preview(medium="Encoded data")
    elif kind != "text" and (parsed := _parsed(text)):
        yield from _read(parsed, tag, depth)
    else:
        yield Preview(text=shortened(text, LONGEST_TEXT))


def _file(address: str, kind: str) -> Preview:
    """Preview a file by its name alone: the rest of an address may hold a signature or password."""
    if address.startswith("data:"):
        name, media_type = "", re.split("[;,]", address[5:100])[0]
    else:
        place = unquote(re.sub(r"//[^/]*@|[?#].*", "", re.sub(r"\?(d|filepath)=", "/", address)))
        name = re.split(r"[/\\]", place.rstrip("/"))[-1]
        if "upload/" in place:  # The server puts a random word before the name.
            name = re.sub("^[0-9a-f]{8}-", "", name)
        media_type = "image" if name.endswith(".webp") else mimetypes.guess_type(name)[0] or ""
    file_kind = next((word for word in (kind, *media_type.split("/")) if word in _FILES), "")
    is_linked = kind in _LINKED
    if address.startswith("http") and (kind == "hypertext" or not (is_linked or file_kind)):
        medium, name = _LINKED["hypertext"], re.sub("^https?:/*", "", place)
    else:
        medium = _LINKED.get(kind) or _FILES.get(file_kind, "File")
    if _ENCODED.fullmatch(address) or "\n" in address or address[0] in "[{<":
        name = ""  # The value is the file's content, and no address.
    is_picture = file_kind in _PICTURES and not is_linked
    return Preview(medium=medium, text=shortened(name), address=address if is_picture else "")


def _row(entry: Any, tag: Tag, depth: int) -> tuple[str, str]:
    """Return a speaker and their words, or the id and the text of a list's entry."""
    keys = (tag.get("textkey"), *_TEXT_KEYS) if isinstance(entry, dict) else ()
    key = next((key for key in keys if entry.get(key)), None)
    if key is None or tag.kind == "table":
        return "", _words(entry, depth)
    name = next((entry[key] for key in (tag.get("namekey"), *_NAME_KEYS) if key in entry), "")
    return _words(name, depth), _words(entry[key], depth, "HyperText" if key == "html" else "Text")


def _words(value: Any, depth: int, tag: str = "") -> str:
    """Return any value as one line of text."""
    if depth >= _DEEPEST:
        return "…"
    return "; ".join(map(str, islice(_read(value, Tag(tag, {}), depth + 1), _MOST_ROWS)))


def _parsed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text) if text[0] in "[{" else None
    return None


def _is_address(value: Any) -> bool:
    return isinstance(value, str) and bool(_ADDRESS.match(value))


def _is_series(value: Any) -> bool:
    columns = value.values() if isinstance(value, dict) else ()
    is_long = all(isinstance(one, list) and len(one) > _MOST_ROWS for one in columns)
    return is_long and any(isinstance(one[0], int | float) for one in columns)
