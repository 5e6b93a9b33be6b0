"""The demo's regions: generated texts and pictures, and simulated annotators who mark them."""

import base64
import random
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ls_misc.demo.sample import PRODUCTS
from ls_misc.records import Json

N_TASKS = 40
MARKERS_PER_TASK = 3

_SENTENCES = (
    "Please send the {Product} to {Place} before {Date}.",
    "On {Date} I left the {Product} at the depot in {Place}.",
    "The {Product} from your shop in {Place} broke on {Date}.",
    "Can I swap it for the {Product} on {Date}?",
    "I have moved to {Place} and still need the {Product}.",
)
_WORDS = {
    "Product": PRODUCTS,
    "Place": ("Lisbon", "New York", "Cape Town", "Osaka", "São Paulo", "Kraków"),
    "Date": ("Monday", "3 May", "14 October", "Friday evening", "1 March"),
}
_WIDTH, _HEIGHT = 480, 320
# Each fills the unit square.
_FIGURES = {
    "Circle": '<circle cx=".5" cy=".5" r=".5"/>',
    "Square": '<rect width="1" height="1"/>',
    "Triangle": '<path d="M0 1H1L.5 0Z"/>',
}
_COLOURS = ("#4c78a8", "#e1913b", "#54a24b", "#b279a2", "#72b7b2")


class Marker(NamedTuple):
    """How often an annotator makes each mistake, and how loosely they mark."""

    misses: float
    invents: float
    mislabels: float
    looseness: float


MARKERS = {
    "1": Marker(misses=0.05, invents=0.05, mislabels=0.03, looseness=0.05),
    "2": Marker(misses=0.10, invents=0.10, mislabels=0.05, looseness=0.08),
    "3": Marker(misses=0.40, invents=0.05, mislabels=0.05, looseness=0.08),
    "4": Marker(misses=0.10, invents=0.70, mislabels=0.10, looseness=0.10),
    "5": Marker(misses=0.10, invents=0.10, mislabels=0.25, looseness=0.20),
}

Region = tuple[str, Json]


class Scene(NamedTuple):
    """A text or a picture, its true regions, and places where there is nothing to mark."""

    content: str
    truth: Sequence[Region]
    empty_places: Sequence[Json]


class Simulation(NamedTuple):
    """A simulated project with regions.

    ``loosen`` returns a region's place as an imprecise annotator marks it, and ``match`` tells
    whether two places count as the same.
    """

    title: str
    object_tag: str
    control_tag: str
    labels: Sequence[str]
    size: Json
    scene: Callable[[random.Random], Scene]
    loosen: Callable[[Json, Scene, float, random.Random], Json]
    match: Callable[[Json, Json], bool]

    @property
    def config(self) -> str:
        options = "".join(f'<Label value="{label}"/>' for label in self.labels)
        tag = self.control_tag
        control = f'<{tag} name="label" toName="content">{options}</{tag}>'
        return f'<View>{control}<{self.object_tag} name="content" value="$content"/></View>'

    def tasks(self, seed: int = 0) -> Iterator[tuple[Scene, Mapping[str, Sequence[Region]]]]:
        """Each scene, and what some of the annotators marked on it."""
        rng = random.Random(seed)
        for _ in range(N_TASKS):
            scene, names = self.scene(rng), rng.sample(list(MARKERS), MARKERS_PER_TASK)
            yield scene, {name: self._marked(scene, MARKERS[name], rng) for name in names}

    def _marked(self, scene: Scene, marker: Marker, rng: random.Random) -> list[Region]:
        regions = []
        for label, place in scene.truth:
            if rng.random() >= marker.misses:
                if rng.random() < marker.mislabels:
                    label = rng.choice([other for other in self.labels if other != label])
                regions.append((label, self.loosen(place, scene, marker.looseness, rng)))
        if rng.random() < marker.invents:
            regions.append((rng.choice(self.labels), rng.choice(scene.empty_places)))
        return regions

    def result(self, regions: Sequence[Region]) -> list[Json]:
        kind = self.control_tag.lower()
        head = {"from_name": "label", "to_name": "content", "type": kind, **self.size}
        return [
            {"id": f"mark{number}", **head, "value": {**place, kind: [label]}}
            for number, (label, place) in enumerate(regions)
        ]

    def regions(self, result: Sequence[Json]) -> list[Region]:
        return [(item["value"][item["type"]][0], item["value"]) for item in result]

    def error(self, pairs: Iterable[tuple[Scene, Sequence[Region]]]) -> float:
        """100 % less the F1 of these regions. True ones lie apart, so no mark matches two."""
        n_found = n_regions = 0
        for scene, regions in pairs:
            n_regions += len(scene.truth) + len(regions)
            n_found += sum(
                any(given == label and self.match(marked, place) for given, marked in regions)
                for label, place in scene.truth
            )
        return 100 * (1 - 2 * n_found / n_regions)


def _span(text: str, start: int, end: int) -> Json:
    return {"start": start, "end": end, "text": text[start:end]}


def _message(rng: random.Random) -> Scene:
    """A generated text, with its true spans."""
    text, truth, empty_places = "", [], []
    for part in re.split("[{}]", " ".join(rng.sample(_SENTENCES, 2))):
        start = len(text)
        text += rng.choice(_WORDS[part]) if part in _WORDS else part
        if part in _WORDS:
            truth.append((part, _span(text, start, len(text))))
        else:
            empty_places += [
                _span(text, *w.span()) for w in re.compile(r"\w{4,}").finditer(text, start)
            ]
    return Scene(text, truth, empty_places)


def _loose_span(place: Json, scene: Scene, looseness: float, rng: random.Random) -> Json:
    """The span, which takes in the word before with the probability ``looseness``."""
    if rng.random() >= looseness:
        return place
    return _span(scene.content, scene.content.rfind(" ", 0, place["start"] - 1) + 1, place["end"])


def _same_span(one: Json, other: Json) -> bool:
    return (one["start"], one["end"]) == (other["start"], other["end"])


def _box(left: float, top: float, right: float, bottom: float) -> Json:
    """From pixels to Label Studio's percent, within the picture."""
    x, y = 100 * max(left, 0) / _WIDTH, 100 * max(top, 0) / _HEIGHT
    width, height = 100 * min(right / _WIDTH, 1) - x, 100 * min(bottom / _HEIGHT, 1) - y
    return {"x": x, "y": y, "width": width, "height": height, "rotation": 0}


def _picture(rng: random.Random) -> Scene:
    """Figures in some cells of a grid, as SVG in the task itself, so that no file is needed."""
    cell = _HEIGHT // 2
    cells = [(x, y) for x in range(0, _WIDTH, cell) for y in range(0, _HEIGHT, cell)]
    rng.shuffle(cells)
    n_figures, drawn, truth, empty_places = rng.randint(2, len(cells) - 1), "", [], []
    for number, corner in enumerate(cells):
        side = rng.randint(50, cell - 30)
        x, y = (edge + rng.randint(10, cell - side - 10) for edge in corner)
        place = _box(x, y, x + side, y + side)
        if number < n_figures:
            label, colour = rng.choice(list(_FIGURES)), rng.choice(_COLOURS)
            moved = f"translate({x} {y}) scale({side})"
            drawn += f'<g fill="{colour}" transform="{moved}">{_FIGURES[label]}</g>'
            truth.append((label, place))
        else:
            empty_places.append(place)
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}">'
        f'<rect width="100%" height="100%" fill="#f4f1ea"/>{drawn}</svg>'
    )
    return Scene(
        f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}", truth, empty_places
    )


def _edges(box: Json) -> tuple[float, float, float, float]:
    """In pixels: left, top, right and bottom."""
    left, top = box["x"] * _WIDTH / 100, box["y"] * _HEIGHT / 100
    return left, top, left + box["width"] * _WIDTH / 100, top + box["height"] * _HEIGHT / 100


def _loose_box(place: Json, scene: Scene, looseness: float, rng: random.Random) -> Json:
    """The box, with each edge moved at random by up to twice ``looseness`` times its width."""
    left, _, right, _ = edges = _edges(place)
    reach = 2 * looseness * (right - left)
    return _box(*(edge + rng.uniform(-reach, reach) for edge in edges))


def _same_box(one: Json, other: Json) -> bool:
    """Whether the boxes have an IoU of at least one half."""
    lefts, tops, rights, bottoms = zip(_edges(one), _edges(other), strict=True)
    shared = max(min(rights) - max(lefts), 0) * max(min(bottoms) - max(tops), 0)
    areas = sum((rights[n] - lefts[n]) * (bottoms[n] - tops[n]) for n in (0, 1))
    return bool(shared >= (areas - shared) / 2)


SIMULATIONS = {
    "spans": Simulation(
        title="Spans in messages (simulated annotators)",
        object_tag="Text",
        control_tag="Labels",
        labels=list(_WORDS),
        size={},
        scene=_message,
        loosen=_loose_span,
        match=_same_span,
    ),
    "boxes": Simulation(
        title="Boxes on pictures (simulated annotators)",
        object_tag="Image",
        control_tag="RectangleLabels",
        labels=list(_FIGURES),
        size={"original_width": _WIDTH, "original_height": _HEIGHT, "image_rotation": 0},
        scene=_picture,
        loosen=_loose_box,
        match=_same_box,
    ),
}
