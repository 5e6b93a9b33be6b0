"""Simulate a JSON export for each kind of question, with three annotators on every task."""

import json
import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

N_ANNOTATORS, VOTES_PER_TASK = 8, 3
WIDTH, HEIGHT = 1280, 720
LABELS = ("Car", "Bus", "Bicycle", "Person")
OPTIONS = [f"Option {number}" for number in range(30)]
LEAVES = [[f"Branch {a}", f"Leaf {a}.{b}"] for a in range(10) for b in range(8)]
ENTRIES = [f"entry-{letter}" for letter in "abcdefghij"]
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_WORDS = [first + second for first in _SYLLABLES for second in _SYLLABLES]
_TEXT, _IMAGE = '<Text name="thing" value="$thing"/>', '<Image name="thing" value="$thing"/>'
_SIZE = {"original_width": WIDTH, "original_height": HEIGHT, "image_rotation": 0}

Item = dict[str, Any]
# Given an annotator's rate of mistakes, it returns their result on one task.
Annotate = Callable[[float], list[Item]]


@dataclass(frozen=True)
class Kind:
    """``new_task`` returns the value of a task's one data field, and the way to annotate it."""

    tags: str
    new_task: Callable[[random.Random], tuple[Any, Annotate]]
    n_tasks: int = 10_000

    @property
    def config(self) -> str:
        return f"<View>{self.tags}</View>"

    def tasks(self, n_tasks: int, seed: int, n_votes: int = VOTES_PER_TASK) -> Iterator[Item]:
        """Yield tasks with the fields that Label Studio 1.23 exports."""
        draw = random.Random(seed)
        errors = [draw.uniform(0.05, 0.3) for _ in range(N_ANNOTATORS)]
        for task in range(1, n_tasks + 1):
            content, annotate = self.new_task(draw)
            moment = f"{datetime(2026, 1, 1) + timedelta(minutes=task):%Y-%m-%dT%H:%M:%S.%fZ}"
            times = {"created_at": moment, "updated_at": moment}
            annotations = [
                {
                    "id": task * N_ANNOTATORS + annotator,
                    "completed_by": annotator + 1,
                    "result": annotate(errors[annotator]),
                    "was_cancelled": False,
                    "ground_truth": False,
                    "lead_time": round(draw.uniform(10, 60), 3),
                    "task": task,
                    "project": 1,
                    **times,
                }
                for annotator in draw.sample(range(N_ANNOTATORS), n_votes)
            ]
            data = {"thing": content}
            yield {"id": task, "annotations": annotations, "predictions": [], "data": data, **times}

    def write(self, path: Path, n_tasks: int, seed: int = 0) -> None:
        """Write an export task by task, since all of it may not fit in memory."""
        with path.open("w", encoding="utf-8") as export:
            for task in self.tasks(n_tasks, seed):
                export.write("[" if task["id"] == 1 else ",")
                export.write(json.dumps(task, separators=(",", ":")))
            export.write("]")


def _item(draw: random.Random, kind: str, value: Item, **fields: Any) -> Item:
    head = {"id": f"{draw.getrandbits(40):010x}", "from_name": "label", "to_name": "thing"}
    return {**head, "type": kind, "origin": "manual", "value": value, **fields}


def _slip(draw: random.Random, error: float, right: Any, others: Any) -> Any:
    return draw.choice(others) if draw.random() < error else right


def _sentence(draw: random.Random, n_words: int = 25) -> list[str]:
    return [_WORDS[int(len(_WORDS) ** draw.random()) - 1] for _ in range(n_words)]


def _picture(draw: random.Random) -> str:
    return f"/data/upload/1/{draw.getrandbits(32):08x}-photo.jpg"


def _choice(draw: random.Random) -> tuple[str, Annotate]:
    truth = draw.choice(LABELS)

    def annotate(error: float) -> list[Item]:
        return [_item(draw, "choices", {"choices": [_slip(draw, error, truth, LABELS)]})]

    return " ".join(_sentence(draw)), annotate


def _multiple_choice(draw: random.Random) -> tuple[str, Annotate]:
    truth = draw.sample(OPTIONS, draw.randint(1, 5))

    def annotate(error: float) -> list[Item]:
        ticked = dict.fromkeys(_slip(draw, error, option, OPTIONS) for option in truth)
        return [_item(draw, "choices", {"choices": list(ticked)})]

    return " ".join(_sentence(draw)), annotate


def _taxonomy(n_paths: list[int], draw: random.Random) -> tuple[str, Annotate]:
    truth = draw.sample(LEAVES, draw.choice(n_paths))

    def annotate(error: float) -> list[Item]:
        paths = dict.fromkeys(tuple(_slip(draw, error, leaf, LEAVES)) for leaf in truth)
        return [_item(draw, "taxonomy", {"taxonomy": list(map(list, paths))})]

    return " ".join(_sentence(draw)), annotate


def _ranking(draw: random.Random) -> tuple[list[Item], Annotate]:
    places = dict(zip(ENTRIES, draw.sample(range(len(ENTRIES)), len(ENTRIES)), strict=True))

    def annotate(error: float) -> list[Item]:
        order = sorted(ENTRIES, key=lambda entry: draw.gauss(places[entry], 6 * error))
        return [_item(draw, "ranker", {"ranker": {"label": order}})]

    return [{"id": entry, "title": entry} for entry in ENTRIES], annotate


def _transcript(draw: random.Random) -> tuple[str, Annotate]:
    truth = _sentence(draw)

    def annotate(error: float) -> list[Item]:
        heard = [word for word in truth if draw.random() > error / 5]
        text = " ".join(_slip(draw, error / 3, word, _WORDS) for word in heard)
        return [_item(draw, "textarea", {"text": [text.capitalize() + "."]})]

    return f"/data/upload/1/{draw.getrandbits(32):08x}-call.wav", annotate


def _spans(draw: random.Random) -> tuple[str, Annotate]:
    words = _sentence(draw, 40)
    text = " ".join(words)
    truth = [(first, draw.choice(LABELS)) for first in sorted(draw.sample(range(0, 36, 4), 4))]

    def annotate(error: float) -> list[Item]:
        spans = []
        for first, label in truth:
            if draw.random() > error / 2:
                # Every word has four letters.
                start, end = 5 * first, 5 * (first + _slip(draw, error, 2, (1, 3))) - 1
                place = {"start": start, "end": end, "text": text[start:end]}
                labels = [_slip(draw, error, label, LABELS)]
                spans.append(_item(draw, "labels", {**place, "labels": labels}))
        pairs = [pair for pair in (spans[:2], spans[2:]) if len(pair) == 2]
        link = {"type": "relation", "direction": "right", "labels": ["near"]}
        return spans + [{**link, "from_id": a["id"], "to_id": b["id"]} for a, b in pairs]

    return text, annotate


def _on_image(
    kind: str, n_objects: int, place: Callable[[random.Random, float, float, float], Item]
) -> Callable[[random.Random], tuple[str, Annotate]]:
    """Return a ``new_task`` whose objects are drawn by ``place``, from a centre and a radius."""

    def new_task(draw: random.Random) -> tuple[str, Annotate]:
        truth = [
            (draw.uniform(20, 80), draw.uniform(20, 80), draw.uniform(5, 12), draw.choice(LABELS))
            for _ in range(n_objects)
        ]

        def annotate(error: float) -> list[Item]:
            items = []
            for x, y, radius, label in truth:
                if draw.random() > error / 2:
                    seen = (draw.gauss(true, error * radius / 4) for true in (x, y, radius))
                    value = {**place(draw, *seen), kind: [_slip(draw, error, label, LABELS)]}
                    items.append(_item(draw, kind, value, **_SIZE))
            return items

        return _picture(draw), annotate

    return new_task


def _box(draw: random.Random, x: float, y: float, radius: float) -> Item:
    sides = {"width": 2 * radius, "height": 2 * radius}
    return {"x": x - radius, "y": y - radius, **sides, "rotation": 0}


def _polygon(draw: random.Random, x: float, y: float, radius: float) -> Item:
    n_points, points = draw.randint(12, 24), []
    for point in range(n_points):
        angle = 2 * math.pi * (point + draw.uniform(0, 0.5)) / n_points
        reach = radius * (1 + 0.2 * math.sin(3 * angle) + draw.gauss(0, 0.03))
        points.append([x + reach * math.cos(angle), y + reach * math.sin(angle)])
    return {"points": points, "closed": True}


def _mask(draw: random.Random, x: float, y: float, radius: float) -> Item:
    """Return a filled ellipse, in the editor's encoding of RGBA values."""
    edges = [0]
    for row in range(HEIGHT):
        if (squared := radius**2 - (100 * row / HEIGHT - y) ** 2) > 0.1:
            ends = (x - math.sqrt(squared), x + math.sqrt(squared))
            edges += [4 * (row * WIDTH + round(end * WIDTH / 100)) for end in ends]
    edges.append(4 * WIDTH * HEIGHT)
    # The number of values, eight bits for each, and the four sizes that a run's length may have.
    bits = [f"{edges[-1]:032b}", "00111", "0010001101111111"]
    for run, (start, end) in enumerate(pairwise(edges)):
        for piece in range(start, end, 2**16):
            bits.append(f"111{min(end - piece, 2**16) - 1:016b}{255 * (run % 2):08b}")
    stream = "".join(bits)
    stream += "0" * (-len(stream) % 8)
    return {"format": "rle", "rle": list(int(stream, 2).to_bytes(len(stream) // 8, "big"))}


def _control(tag: str, inside: str = "", attributes: str = "") -> str:
    return f'<{tag} name="label" toName="thing" {attributes}>{inside}</{tag}>'


def _options(tag: str, values: Any) -> str:
    return "".join(f'<{tag} value="{value}"/>' for value in values)


def _tree() -> str:
    branches = dict.fromkeys(branch for branch, _ in LEAVES)
    leaves = {name: [leaf for branch, leaf in LEAVES if branch == name] for name in branches}
    return "".join(
        f'<Choice value="{name}">{_options("Choice", leaves[name])}</Choice>' for name in branches
    )


_LABELS = _options("Label", LABELS)
_RELATIONS = '<Relations><Relation value="near"/></Relations>'
KINDS = {
    "choice": Kind(_TEXT + _control("Choices", _options("Choice", LABELS)), _choice),
    "multiple-choice": Kind(
        _TEXT + _control("Choices", _options("Choice", OPTIONS), 'choice="multiple"'),
        _multiple_choice,
    ),
    "one-path": Kind(_TEXT + _control("Taxonomy", _tree()), partial(_taxonomy, [1])),
    "taxonomy": Kind(_TEXT + _control("Taxonomy", _tree()), partial(_taxonomy, [1, 1, 2])),
    "ranking": Kind('<List name="thing" value="$thing"/>' + _control("Ranker"), _ranking),
    "transcript": Kind('<Audio name="thing" value="$thing"/>' + _control("TextArea"), _transcript),
    "spans": Kind(_TEXT + _control("Labels", _LABELS) + _RELATIONS, _spans),
    "boxes": Kind(
        _IMAGE + _control("RectangleLabels", _LABELS), _on_image("rectanglelabels", 5, _box)
    ),
    "polygons": Kind(
        _IMAGE + _control("PolygonLabels", _LABELS), _on_image("polygonlabels", 3, _polygon)
    ),
    "masks": Kind(
        _IMAGE + _control("BrushLabels", _LABELS), _on_image("brushlabels", 2, _mask), n_tasks=1000
    ),
}
