"""``HyperTextLabels``, ``Labels`` and a labelling ``Taxonomy`` on ``HyperText``.

Each end is stored twice: as an XPath with an offset in UTF-16 units, and in ``globalOffsets``, as
code points over the document's text. Spans are compared by the latter. Making an XPath takes a
browser's view of the HTML, so only an annotator's own are written.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from msgspec import structs

from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.regions.shapes.base import MALFORMED, Place, check_order, index, value_of
from ls_misc.questions.regions.shapes.span import (
    UNSEEN,
    Document,
    Span,
    copy_of,
    covered,
    text_of,
    trim,
)
from ls_misc.records import Json
from ls_misc.records.places import SHAPE_KEYS


class _Stored(NamedTuple):
    first: str
    last: str
    start: int
    end: int
    overall: tuple[int, int] | None
    text: str | None


@dataclass(frozen=True)
class HyperTextSpan(Span):
    objects = ("hypertext",)
    tools = ("hypertextlabels",)
    keys = SHAPE_KEYS["hypertext"]

    def read(self, item: Json, source: object) -> Place:
        value = value_of(item)
        first, last, text = value.get("start"), value.get("end"), text_of(value)
        if not (isinstance(first, str) and isinstance(last, str)):
            raise UnusableAnswerError(MALFORMED)
        start, end = index(value.get("startOffset")), index(value.get("endOffset"))
        overall = _global_offsets(value)
        # Without global offsets, the shape is only a length until common_frame has placed it.
        length = end - start if first == last else max(len(text or ""), end, 1)
        low, high = overall or (start, start + length)
        check_order(low, high)
        words = covered(text, high - low, utf16=not overall)
        if words is None:
            stored = _Stored(first, last, start, end, overall, text)
            return Place(self, (low, high), stored, words=(text or "").strip() or None)
        before, words, after = trim(words)
        shape = (low + before, high - after)
        # Across nodes the white space may be in a neighbour, whose XPath is unknown.
        if first == last and end - start > before + after:
            start, end, text = start + before, end - after, copy_of(words, text)
            overall = shape if overall else None
        return Place(self, shape, _Stored(first, last, start, end, overall, text), words=words)

    def common_frame(self, places: Sequence[Place]) -> Sequence[Place]:
        """Place the spans that lack global offsets, as imported ones may, by their XPaths."""
        marks = [_Stored(*place.stored) for place in places]
        if all(mark.overall for mark in marks):
            return places
        twins: dict[tuple[str, str, int, int], tuple[int, int]] = {}
        origins: dict[str, int] = {}
        anchors = [
            (mark[:4], mark.overall, place.shape)
            for mark, place in zip(marks, places, strict=True)
            if mark.overall
        ]
        for (first, last, start, end), (low, high), shape in sorted(anchors):
            twins.setdefault((first, last, start, end), shape)
            origins.setdefault(first, max(low - start, 0))
            origins.setdefault(last, max(high - end, 0))
        # Nodes of which nothing is known are laid out after the rest, too far apart to overlap.
        room = 1 + max(max(place.shape[1], place.stored[2]) for place in places)
        unknown = sorted({mark.first for mark in marks} - origins.keys())
        origins |= {node: room * rank for rank, node in enumerate(unknown, 2)}

        def placed(place: Place, mark: _Stored) -> Place:
            # Read again, so that a place which is already in a frame is not moved twice.
            low, high = self.read(place.fields, None).shape
            origin = origins[mark.first]
            return structs.replace(place, shape=twins.get(mark[:4], (origin + low, origin + high)))

        return [
            place if mark.overall else placed(place, mark)
            for place, mark in zip(places, marks, strict=True)
        ]

    def documents(self, value: object) -> Iterator[Document]:
        """The page's text with and without its styles and scripts, which offsets may count."""
        from ls_misc.questions.html_text import HtmlText

        if not isinstance(value, str):
            yield from super().documents(value)
            return
        every = HtmlText(value).runs
        for runs in (every, [run for run in every if run.is_seen]):
            texts = [run.text if run.is_seen else UNSEEN * len(run.text) for run in runs]
            starts = zip(accumulate(map(len, texts), initial=0), runs, strict=False)
            yield Document("".join(texts), {at: "" for at, run in starts if run.gap})

    def _where(self, place: Place) -> str:
        mark = _Stored(*place.stored)
        return super()._where(place) if mark.overall else f"{mark.first}:{mark.start}"

    def _fields(self, place: Place) -> Json:
        value = super()._fields(place)["value"]
        if overall := value.get("globalOffsets"):
            value["globalOffsets"] = {"start": overall[0], "end": overall[1]}
        return {"value": value}


def _global_offsets(value: Json) -> tuple[int, int] | None:
    offsets = value.get("globalOffsets")
    if not isinstance(offsets, dict):
        return None
    return index(offsets.get("start")), index(offsets.get("end"))
