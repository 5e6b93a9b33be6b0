"""Simulated videos of moving objects, and the tracks that fallible people would draw on them."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ls_misc.engine.data import FloatArray

RATE = 25
LABELS = ("Car", "Person")
CONFIG = (
    f'<View><Video name="video" value="$video" frameRate="{RATE}"/>'
    '<VideoRectangle name="box" toName="video"/><Labels name="label" toName="video">'
    + "".join(f'<Label value="{label}"/>' for label in LABELS)
    + "</Labels></View>"
)


class Path(NamedTuple):
    """An object's ``boxes`` (x, y, width, height) on each frame from its ``first`` on."""

    first: int
    boxes: FloatArray
    label: str

    @property
    def frames(self) -> np.ndarray:
        return self.first + np.arange(len(self.boxes))


@dataclass(frozen=True)
class Person:
    """How somebody draws. ``noise`` is a share of the box, and the rest are chances for a track."""

    frames_between_keys: int = 15
    noise: float = 0.06
    misses: float = 0.05
    invents: float = 0.03
    hides: float = 0.15
    breaks: float = 0.15
    leaves_open: float = 0.02
    mislabels: float = 0.05
    # For each two objects that cross.
    swaps: float = 0.25


TEAM = (Person(10, 0.05), Person(15, 0.06), Person(25, 0.08))


def moving_object(rng: np.random.Generator, n_frames: int, usual_length: int) -> Path:
    """An object that drifts across the picture on a curve, and grows or shrinks."""
    length = min(int(usual_length * rng.uniform(0.5, 1.5)), n_frames)
    # In units of the usual length, so that a longer track is a slower one.
    time = np.arange(length)[:, None] / usual_length
    sides = rng.uniform((5, 10), (12, 25)) * (1 + rng.uniform(-0.2, 0.3) * time)
    start, end = rng.uniform((5, 20), (80, 50), (2, 2))
    sway = 3 * np.sin(rng.uniform(3, 12, 2) * time + rng.uniform(0, 6, 2))
    corners = np.linspace(start, end, length) + sway
    first = int(rng.integers(1, n_frames - length + 2))
    return Path(first, np.hstack([corners, sides]), str(rng.choice(LABELS)))


def iou(first: FloatArray, second: FloatArray) -> FloatArray:
    low = np.maximum(first[..., :2], second[..., :2])
    high = np.minimum(first[..., :2] + first[..., 2:], second[..., :2] + second[..., 2:])
    shared = np.maximum(high - low, 0).prod(axis=-1)
    return shared / (first[..., 2:].prod(axis=-1) + second[..., 2:].prod(axis=-1) - shared)


def common_part(one: Path, other: Path) -> tuple[int, FloatArray, FloatArray]:
    """The first frame that two paths have in common, and the boxes of each from there on."""
    first = max(one.first, other.first)
    n = max(min(one.first + len(one.boxes), other.first + len(other.boxes)) - first, 0)
    return first, one.boxes[first - one.first :][:n], other.boxes[first - other.first :][:n]


def crossings(objects: list[Path]) -> list[tuple[int, int, int]]:
    """Each ``(frame, object, object)`` at which two objects cover each other, in order."""
    found = []
    for a, b in combinations(range(len(objects)), 2):
        first, one, other = common_part(objects[a], objects[b])
        step = 1 + len(one) // 500
        ious = iou(one[::step], other[::step])
        if len(ious) and ious.max() > 0.4 and 0 < ious.argmax() < len(ious) - 1:
            found.append((first + step * int(ious.argmax()), a, b))
    return sorted(found)


def _swapped(
    rng: np.random.Generator,
    objects: list[Path],
    crossed: list[tuple[int, int, int]],
    chance: float,
) -> list[Path]:
    paths, follower = list(objects), list(range(len(objects)))
    for frame, a, b in crossed:
        if rng.random() < chance:
            one, other = paths[follower[a]], paths[follower[b]]
            for at, head, tail in ((follower[a], one, other), (follower[b], other, one)):
                parts = head.boxes[: frame - head.first], tail.boxes[frame - tail.first :]
                paths[at] = head._replace(boxes=np.vstack(parts))
            follower[a], follower[b] = follower[b], follower[a]
    return paths


def _key_frames(rng: np.random.Generator, person: Person, path: Path, n_frames: int) -> list[dict]:
    """A path's key frames, with ends that are a few frames off."""
    first, last = np.sort((path.frames[[0, -1]] + rng.integers(-4, 5, 2)).clip(1, n_frames))
    steps = person.frames_between_keys * rng.uniform(0.5, 1.5, 2 + (last - first) // 3)
    frames = np.unique([first, *(first + steps.cumsum().astype(int)).clip(max=last)])
    boxes = path.boxes[(frames - path.first).clip(0, len(path.boxes) - 1)]
    moves = rng.normal(0, person.noise, (2, len(frames), 2)) * boxes[:, 2:]
    boxes = boxes + np.hstack([moves[0], moves[1] - moves[0]])
    return [
        {"frame": frame, "enabled": frame < last.item(), "rotation": 0, "time": frame / RATE}
        | dict(zip(("x", "y", "width", "height"), box, strict=True))
        for frame, box in zip(frames.tolist(), boxes.tolist(), strict=True)
    ]


def draw(
    rng: np.random.Generator,
    person: Person,
    objects: list[Path],
    crossed: list[tuple[int, int, int]],
    n_frames: int,
) -> list[dict]:
    """The result of one person's annotation."""
    paths = _swapped(rng, objects, crossed, person.swaps)
    paths = [path for path in paths if rng.random() >= person.misses]
    n_invented = rng.binomial(len(objects), person.invents)
    paths += [moving_object(rng, n_frames, len(objects[0].boxes) // 3) for _ in range(n_invented)]
    items = []
    for path in paths:
        keys = _key_frames(rng, person, path, n_frames)
        keys[-1]["enabled"] = bool(rng.random() < person.leaves_open)
        if rng.random() < person.hides and len(keys) > 5:
            at = rng.integers(1, len(keys) - 3)
            keys[at]["enabled"] = False
            del keys[at + 1 : min(at + 1 + len(keys) // 8, len(keys) - 1)]
        pieces = [keys]
        if rng.random() < person.breaks and len(keys) > 3:
            at = rng.integers(2, len(keys) - 1)
            pieces = [[*keys[: at - 1], {**keys[at - 1], "enabled": False}], keys[at:]]
        label = LABELS[LABELS.index(path.label) - (rng.random() < person.mislabels)]
        for piece in pieces:
            length = {"framesCount": n_frames, "duration": n_frames / RATE}
            head = {"id": f"t{len(items)}", "from_name": "box", "to_name": "video"}
            value = {**length, "sequence": piece, "labels": [label]}
            items.append({**head, "type": "videorectangle", "value": value})
    return items


def simulate(
    n_videos: int,
    team: tuple[Person, ...] = TEAM,
    *,
    n_objects: int = 10,
    n_frames: int = 750,
    usual_length: int = 350,
    seed: int = 0,
) -> tuple[list[dict], list[list[Path]]]:
    """Label Studio's JSON export of some videos, and the true objects in each."""
    rng, tasks, truth = np.random.default_rng(seed), [], []
    for number in range(1, n_videos + 1):
        objects = [moving_object(rng, n_frames, usual_length) for _ in range(n_objects)]
        crossed = crossings(objects)
        annotations = [
            {"completed_by": who, "result": draw(rng, person, objects, crossed, n_frames)}
            for who, person in enumerate(team, 1)
        ]
        data = {"video": f"/videos/clip-{number}.mp4"}
        tasks.append({"id": number, "data": data, "annotations": annotations})
        truth.append(objects)
    return tasks, truth
