"""What a user of the fastest peer would write to get from a JSON export to a file of labels.

python -m benchmarks.common.peer_jobs KIND EXPORT OUTPUT

The peers do less than ls-misc: they give no calibrated confidence, merge no relations, and do not
tell two masks or polygons of one class apart.
"""

import json
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

Task = dict[str, Any]


def _items(tasks: list[Task]) -> Iterator[tuple[int, int, dict[str, Any]]]:
    for task in tasks:
        for annotation in task["annotations"]:
            for item in annotation["result"]:
                yield task["id"], annotation["completed_by"], item["value"]


def _dawid_skene(rows: Any) -> Any:
    import pandas as pd
    from crowdkit.aggregation import DawidSkene

    return DawidSkene().fit_predict(pd.DataFrame(rows, columns=["task", "worker", "label"]))


def choice(tasks: list[Task]) -> Any:
    rows = [(task, who, value["choices"][0]) for task, who, value in _items(tasks)]
    return _dawid_skene(rows).to_dict()


def one_path(tasks: list[Task]) -> Any:
    rows = [(task, who, " > ".join(value["taxonomy"][0])) for task, who, value in _items(tasks)]
    return _dawid_skene(rows).to_dict()


def ticks(tasks: list[Task]) -> Any:
    """Fit Dawid-Skene for each option or leaf."""
    votes = [
        (task, who, set(map(str, value.get("choices") or value["taxonomy"])))
        for task, who, value in _items(tasks)
    ]
    found = {}
    for option in set().union(*(ticked for _, _, ticked in votes)):
        is_ticked = _dawid_skene(
            [(task, who, int(option in ticked)) for task, who, ticked in votes]
        )
        found[option] = is_ticked.index[is_ticked == 1].tolist()
    return found


def ranking(tasks: list[Task]) -> Any:
    """Take the Borda count."""
    import pandas as pd

    rows = [
        (task, entry, place)
        for task, _, value in _items(tasks)
        for place, entry in enumerate(value["ranker"]["label"])
    ]
    places = pd.DataFrame(rows, columns=["task", "entry", "place"])
    means = places.groupby(["task", "entry"], as_index=False).mean().sort_values("place")
    return means.groupby("task")["entry"].agg(list).to_dict()


def transcript(tasks: list[Task]) -> Any:
    import pandas as pd
    from crowdkit.aggregation import ROVER

    rows = [(task, who, value["text"][0]) for task, who, value in _items(tasks)]
    texts = pd.DataFrame(rows, columns=["task", "worker", "text"])
    return ROVER(str.split, " ".join).fit_predict(texts).to_dict()


def spans(tasks: list[Task]) -> Any:
    """Fit Dawid-Skene on each token's BIO tag."""
    rows, n_tokens = [], 0
    for task in tasks:
        starts = [token.start() for token in re.finditer(r"\S+", task["data"]["thing"])]
        for annotation in task["annotations"]:
            tags = dict.fromkeys(starts, "O")
            for span in (item["value"] for item in annotation["result"] if "value" in item):
                for start in starts:
                    if span["start"] <= start < span["end"]:
                        tags[start] = ("B-" if start == span["start"] else "I-") + span["labels"][0]
            who = annotation["completed_by"]
            rows += [(token, who, tag) for token, tag in enumerate(tags.values(), n_tokens)]
        n_tokens += len(starts)
    return _dawid_skene(rows).tolist()


def boxes(tasks: list[Task]) -> Any:
    from ensemble_boxes import weighted_boxes_fusion

    found, codes = {}, {}
    for task in tasks:
        drawn = [[item["value"] for item in one["result"]] for one in task["annotations"]]
        corners = [
            [np.array([v["x"], v["y"], v["x"] + v["width"], v["y"] + v["height"]]) / 100 for v in a]
            for a in drawn
        ]
        labels = [[codes.setdefault(v["rectanglelabels"][0], len(codes)) for v in a] for a in drawn]
        fused = weighted_boxes_fusion(corners, [[1] * len(a) for a in drawn], labels)
        found[task["id"]] = [column.tolist() for column in fused]
    return found


def _by_pixels(tasks: list[Task], paint: Callable[..., Any], write: Callable[..., Any]) -> Any:
    """Take crowd-kit's majority of the pixels, for each class of each image."""
    import pandas as pd
    from crowdkit.aggregation import SegmentationMajorityVote

    found = {}
    for task in tasks:
        layers: dict[tuple[str, int], Any] = {}
        for annotation in task["annotations"]:
            for item in annotation["result"]:
                key = item["value"][item["type"]][0], annotation["completed_by"]
                size = item["original_height"], item["original_width"]
                layers[key] = layers.get(key, False) | paint(item["value"], size)
        if layers:
            rows = [(*key, layer) for key, layer in layers.items()]
            votes = pd.DataFrame(rows, columns=["task", "worker", "segmentation"])
            merged = SegmentationMajorityVote().fit_predict(votes)
            found[task["id"]] = {label: write(np.uint8(mask)) for label, mask in merged.items()}
    return found


def polygons(tasks: list[Task]) -> Any:
    """Paint the polygons at a quarter of the image's width and height, which favours the peer."""
    import cv2

    def paint(value: dict[str, Any], size: tuple[int, int]) -> Any:
        height, width = size[0] // 4, size[1] // 4
        points = np.int32(np.array(value["points"]) * (width, height) / 100)
        return cv2.fillPoly(np.zeros((height, width), np.uint8), [points], 1) > 0

    def write(mask: Any) -> Any:
        outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        return [outline.tolist() for outline in outlines]

    return _by_pixels(tasks, paint, write)


def masks(tasks: list[Task]) -> Any:
    from label_studio_sdk.converter.brush import decode_rle, mask2rle

    def paint(value: dict[str, Any], size: tuple[int, int]) -> Any:
        return decode_rle(value["rle"])[3::4].reshape(size) > 0

    return _by_pixels(tasks, paint, lambda mask: mask2rle(mask * 255))


# Each kind's peer, and the job that uses it.
PEERS = {
    "choice": ("crowd-kit's Dawid-Skene", choice),
    "multiple-choice": ("crowd-kit's Dawid-Skene", ticks),
    "one-path": ("crowd-kit's Dawid-Skene", one_path),
    "taxonomy": ("crowd-kit's Dawid-Skene", ticks),
    "ranking": ("a Borda count in pandas", ranking),
    "transcript": ("crowd-kit's ROVER", transcript),
    "spans": ("crowd-kit's Dawid-Skene", spans),
    "boxes": ("ensemble-boxes", boxes),
    "polygons": ("crowd-kit's pixel majority", polygons),
    "masks": ("crowd-kit's pixel majority", masks),
}

if __name__ == "__main__":
    kind, export, output = sys.argv[1:]
    _, job = PEERS[kind]
    Path(output).write_text(json.dumps(job(json.loads(Path(export).read_bytes()))))
