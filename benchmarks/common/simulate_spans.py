"""Simulated texts that name people and places, and annotations of them with known mistakes."""

import random
from typing import NamedTuple

LABELS = ("Person", "Place")
CONFIG = (
    '<View><Text name="text" value="$text"/><Labels name="entity" toName="text">'
    '<Label value="Person"/><Label value="Place"/></Labels></View>'
)
# A start, an end and a label.
Span = tuple[int, int, str]
_FILLERS, _NAMES = 60, 12


class Text(NamedTuple):
    text: str
    spans: list[Span]


def simulate_texts(n_texts: int, *, spaced: bool = True, seed: int = 0) -> list[Text]:
    """Texts of common words with two names each. Without spaces, they are in Chinese characters."""
    draw, gap = random.Random(seed), " " if spaced else ""
    characters = [chr(code) for code in range(0x4E00, 0x5000)]

    def word() -> str:
        if spaced:
            return "".join(draw.choices("abcdefghijklmnopqrstuvwxyz", k=draw.randint(3, 7)))
        return characters.pop() + characters.pop()

    fillers = [word() for _ in range(_FILLERS)]
    names = [(word().title() + gap + word().title(), x) for x in LABELS for _ in range(_NAMES)]
    texts = []
    for _ in range(n_texts):
        text, spans = "", []
        for name, label in draw.sample(names, 2):
            text += gap.join(draw.choices(fillers, k=draw.randint(3, 9))) + gap
            spans.append((len(text), len(text) + len(name), label))
            text += name + gap
        texts.append(Text(text + gap.join(draw.choices(fillers, k=3)), spans))
    return texts


def with_mistake(text: Text, kind: str) -> list[Span]:
    """The text's spans with the first ``missed`` or ``mislabelled``, or with a ``stray`` one."""
    (start, end, label), *rest = text.spans
    if kind == "missed":
        return rest
    if kind == "mislabelled":
        return [(start, end, LABELS[1 - LABELS.index(label)]), *rest]
    return [(0, text.text.find(" ") if " " in text.text else 2, label), *text.spans]


def result_of(text: str, spans: list[Span]) -> list[dict]:
    """The spans as an annotation's result."""
    head = {"from_name": "entity", "to_name": "text", "type": "labels"}
    values = ({"start": a, "end": b, "text": text[a:b], "labels": [x]} for a, b, x in spans)
    return [{"id": f"s{number}", **head, "value": value} for number, value in enumerate(values)]
