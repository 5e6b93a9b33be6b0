"""Merged video tracks against single annotators and per-frame fusion, on simulated people.

python -m benchmarks video-tracks [--videos N] [--only accuracy|speed]

The score is IDF1 at an IoU of 0.5 (Ristani and others, 2016), over all frames and without labels.
Weighted boxes fusion gives boxes and no identities. Those that two people drew are linked from
frame to frame by their IoU, and are also scored with the best identities that the truth can give.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.common import simulate_tracks as simulated
from benchmarks.common.measure import print_table, run_python
from benchmarks.common.simulate_tracks import TEAM, Person, iou, simulate

SIDES = ("x", "y", "width", "height")
CAREFUL = {"misses": 0, "invents": 0, "hides": 0, "breaks": 0, "leaves_open": 0, "swaps": 0}
CARELESS = {"misses": 0.1, "hides": 0.3, "breaks": 0.4, "swaps": 0.4}
TEAMS = {
    "Three who only draw loosely": tuple(replace(one, **CAREFUL) for one in TEAM),
    "Three": TEAM,
    "Three careless": tuple(replace(one, noise=1.5 * one.noise, **CARELESS) for one in TEAM),
    "Two": TEAM[:2],
    "Five": (*TEAM, *TEAM[1:]),
}
N_FRAMES, HOUR = 750, 3600 * simulated.RATE
# The fusion's default threshold, and a stricter one, which keeps crossing objects apart.
FUSION_IOUS = (0.55, 0.65)
# A linked track may go unseen for this many frames.
PATIENCE = 30


def played(items: Sequence[dict]) -> np.ndarray:
    """Each track's box on each frame or NaN, as the editor shows it: (tracks, frames, 4)."""
    boxes = np.full((len(items), N_FRAMES, 4), np.nan)
    for track, item in zip(boxes, items, strict=True):
        keys = item["value"]["sequence"]
        for key, after in zip(keys, [*keys[1:], {**keys[-1], "frame": N_FRAMES}], strict=True):
            end = after if key["enabled"] else key
            ends = ([one[side] for side in SIDES] for one in (key, end))
            n = end["frame"] - key["frame"] + 1
            track[key["frame"] - 1 : end["frame"]] = np.linspace(*ends, n)
    return boxes


def true_boxes(objects: Sequence[simulated.Path]) -> np.ndarray:
    boxes = np.full((len(objects), N_FRAMES, 4), np.nan)
    for track, path in zip(boxes, objects, strict=True):
        track[path.frames - 1] = path.boxes
    return boxes


def n_boxes(*tracks: np.ndarray) -> int:
    return sum(int(np.isfinite(each[..., 0]).sum()) for each in tracks)


def id_counts(found: np.ndarray, true: np.ndarray) -> tuple[int, int]:
    """The numerator and the denominator of IDF1."""
    hits = (iou(found[:, None], true[None]) >= 0.5).sum(axis=-1)
    return 2 * hits[linear_sum_assignment(hits, maximize=True)].sum(), n_boxes(found, true)


def fused_frames(people: Sequence[np.ndarray], threshold: float) -> Iterator[np.ndarray]:
    """Each frame's boxes by weighted boxes fusion, as far as half of the people drew them."""
    from ensemble_boxes import weighted_boxes_fusion

    for frame in range(N_FRAMES):
        shown = (tracks[np.isfinite(tracks[:, frame, 0]), frame] for tracks in people)
        corners = [np.hstack([b[:, :2], b[:, :2] + b[:, 2:]]).clip(0, 100) / 100 for b in shown]
        ones = [np.ones(len(each)) for each in corners]
        boxes, scores, _ = weighted_boxes_fusion(corners, ones, ones, iou_thr=threshold)
        boxes = 100 * boxes[scores >= 0.5]
        yield np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])


def linked(frames: Sequence[np.ndarray]) -> np.ndarray:
    """Tracks from boxes, each of which goes to the track whose last box it overlaps most."""
    tracks: list[np.ndarray] = []
    last_seen: dict[int, int] = {}
    for frame, boxes in enumerate(frames):
        alive = [track for track, seen in last_seen.items() if frame - seen <= PATIENCE]
        latest = np.array([tracks[track][last_seen[track]] for track in alive]).reshape(-1, 4)
        ious = iou(boxes[:, None], latest[None])
        pairs = zip(*linear_sum_assignment(ious, maximize=True), strict=True)
        owners = {box: alive[at] for box, at in pairs if ious[box, at] >= 0.2}
        for number, box in enumerate(boxes):
            if (track := owners.get(number, len(tracks))) == len(tracks):
                tracks.append(np.full((N_FRAMES, 4), np.nan))
            tracks[track][frame], last_seen[track] = box, frame
    return np.array(tracks)


def best_counts(frames: Sequence[np.ndarray], true: np.ndarray) -> tuple[int, int]:
    """The counts of IDF1 if every box had the right identity."""
    close = [iou(boxes[:, None], true[None, :, at]) >= 0.5 for at, boxes in enumerate(frames)]
    hits = sum(each[linear_sum_assignment(each, maximize=True)].sum() for each in close)
    return 2 * hits, sum(map(len, frames)) + n_boxes(true)


def aggregate(tasks: list[dict]) -> tuple[list[list[dict]], float, float]:
    """Each task's merged tracks from the command line, and its seconds and MiB."""
    with tempfile.TemporaryDirectory() as folder:
        export, config = Path(folder, "tasks.json"), Path(folder, "config.xml")
        export.write_text(json.dumps(tasks), encoding="utf-8")
        config.write_text(simulated.CONFIG, encoding="utf-8")
        options = "--label-config", config, "--format", "predictions"
        run = run_python("-m", "ls_misc", "aggregate", export, *options)
    return [one["result"] for one in json.loads(run.result)], run.seconds, run.peak_mib


def n_key_frames(results: Sequence[Sequence[dict]]) -> int:
    return sum(len(item["value"]["sequence"]) for result in results for item in result)


def accuracy(name: str, team: tuple[Person, ...], n_videos: int) -> list[str]:
    tasks, truth = simulate(n_videos, team, n_frames=N_FRAMES, seed=1)
    merged, counts = aggregate(tasks)[0], []
    for task, ours, objects in zip(tasks, merged, truth, strict=True):
        people, true = [played(one["result"]) for one in task["annotations"]], true_boxes(objects)
        usual, strict = (list(fused_frames(people, threshold)) for threshold in FUSION_IOUS)
        found = [played(ours), linked(usual), linked(strict), *people]
        counts.append([best_counts(usual, true), *(id_counts(each, true) for each in found)])
    bound, ours, peer, strict_peer, *alone = 100 * np.divide(*np.sum(counts, axis=0).T)
    drawn = n_key_frames([one["result"] for task in tasks for one in task["annotations"]])
    scores = (f"{score:.1f}" for score in (ours, max(alone), peer, strict_peer, bound))
    return [name, *scores, f"{n_key_frames(merged) / (drawn / len(team)):.2f}"]


def an_hour(person: Person, length: int) -> list[dict]:
    return simulate(1, (person,) * 3, n_objects=200, n_frames=HOUR, usual_length=length)[0]


def speed(name: str, length: int, frames_between_keys: int) -> list[str]:
    # Long tracks cross hundreds of others, so they are swapped at fewer of their crossings.
    person = Person(frames_between_keys, swaps=min(250 / length, Person.swaps))
    tasks = an_hour(person, length)
    drawn = n_key_frames([one["result"] for one in tasks[0]["annotations"]])
    (merged,), seconds, mib = aggregate(tasks)
    return [name, f"{drawn:,}", str(len(merged)), f"{seconds:.1f} s", f"{mib:.0f} MiB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", type=int, default=20)
    parser.add_argument("--only", choices=["accuracy", "speed"])
    options = parser.parse_args()
    if options.only != "accuracy":
        cases = [("30 seconds", 750, 15), ("An hour", HOUR, 250)]
        header = ["Each of 200 objects stays", "Key frames", "Merged tracks", "Time", "Memory"]
        print_table(header, (speed(*case) for case in cases))
    if options.only != "speed":
        header = ["Simulated people", "ls-misc", "Best person", "Fusion", "Fusion, stricter"]
        header += ["Fusion, given the true identities", "Key frames, relative"]
        print_table(header, (accuracy(*team, options.videos) for team in TEAMS.items()))
