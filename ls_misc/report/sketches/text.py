"""Spans highlighted in their context."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import get_args

import numpy as np

from ls_misc.quality.figures import Piece, Sketch, Standing
from ls_misc.quality.scene import Scene, Stroke
from ls_misc.questions.regions.shapes.span import UNSEEN, Document

# A longer text is shown only around the ends of its most disputed spans.
_WHOLE, _CONTEXT, _SPANS_IN_FOCUS = 300, 50, 3
_GAP = " … "

Window = tuple[int, int]


def sketch_text(scene: Scene, candidates: Iterable[Document]) -> Sketch:
    """The text is the first candidate that has the marked words in the right places.

    Without one, as when a task only links to its text, the marked words stand alone.
    """
    marked = {place.shape: place.words for place in scene.places if place.words}
    fitting = (
        one
        for one in candidates
        if marked and all(_seen(one.text[slice(*span)]) == _seen(marked[span]) for span in marked)
    )
    text, paragraphs = next(fitting, Document(""))
    starts, ends = (bound[:, 0].astype(np.int64) for bound in scene.bounds)
    length = len(text) if text else max(place.shape[1] for place in scene.places)
    windows = _windows(np.r_[starts[:_SPANS_IN_FOCUS], ends[:_SPANS_IN_FOCUS]].tolist(), length)
    seen = np.any([(starts < high) & (ends > low) for low, high in windows], axis=0)
    scene = scene.only(np.flatnonzero(seen))

    def passage(low: int, high: int) -> str:
        return _seen(text[low:high]) if text else _pieced_together(marked, low, high)

    def pieces(strokes: Sequence[Stroke]) -> list[Piece]:
        found: list[Piece] = []
        opened = None
        for low, high in windows:
            # A window that starts within a paragraph still needs its speaker.
            first = max((at for at in paragraphs if at <= low), default=None)
            if low and first != low and (first != opened or not found):
                found.append(Piece(_GAP, opens=None if first is None else paragraphs[first]))
            found += [
                Piece(passage(start, end), standing, labels, paragraphs.get(start))
                for start, end, standing, labels in _cut(scene, strokes, low, high, paragraphs)
            ]
            opened = max((at for at in paragraphs if at < high), default=None)
            found += [Piece(_GAP)] if high < length else []
        return [piece for piece in found if piece.text]

    note = "" if text else "The text around the spans is not at hand."
    return Sketch("text", scene.lines(pieces), scene.caption(note), has_context=bool(text))


def _seen(text: str) -> str:
    return text.replace(UNSEEN, "")


def _windows(points: Sequence[int], length: int) -> list[Window]:
    if length <= _WHOLE:
        return [(0, length)]
    windows: list[Window] = []
    for point in sorted(points):
        low, high = max(point - _CONTEXT, 0), min(point + _CONTEXT, length)
        if windows and low <= windows[-1][1]:
            low = windows.pop()[0]
        windows.append((low, high))
    return windows


def _cut(
    scene: Scene, strokes: Sequence[Stroke], low: int, high: int, breaks: Iterable[int]
) -> Iterator[tuple[int, int, Standing | None, list[str]]]:
    """A window, cut wherever a span starts or ends. Where spans overlap, a difference shows."""
    spans = [(max(int(s.shape[0]), low), min(int(s.shape[1]), high), s) for s in strokes]
    spans = [span for span in spans if span[0] < span[1]]
    cuts = {low, high, *(end for span in spans for end in span[:2])}
    for start, end in pairwise(sorted(cuts | {at for at in breaks if low < at < high})):
        over = [(last, stroke) for first, last, stroke in spans if first <= start < last]
        drawn = [(last, stroke) for last, stroke in over if stroke.standing != "missed"]
        standings = (stroke.standing for _, stroke in drawn or over)
        labels = [scene.label(stroke) for last, stroke in drawn if last == end]
        standing = max(standings, key=get_args(Standing).index, default=None)
        yield start, end, standing, list(filter(None, labels))


def _pieced_together(marked: dict[Window, str], low: int, high: int) -> str:
    letters = {
        at: letter
        for (start, end), words in marked.items()
        if start < high and end > low
        for at, letter in enumerate(words[max(low - start, 0) : high - start], max(start, low))
    }
    runs = groupby(range(low, high), letters.__contains__)
    return "".join("".join(map(letters.__getitem__, run)) if known else _GAP for known, run in runs)
