"""Merged regions of public sets, beside one annotator and the best peer.

python -m benchmarks region-sets REGIONS_FOLDER [SET ...]

Each set goes through ``ls-misc aggregate`` with no options and no gold, and is scored by the
folder's own scorers. Then it goes through again with two annotations of each task, drawn at random.
"""

import argparse
import csv
import json
import random
import runpy
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import mean

from benchmarks.common.measure import print_table

# For each family of sets: a tag of its labeling configs, and its measure.
FAMILIES = {
    "Spans, exact F1": ("<Text ", "span_f1"),
    "Boxes, F1 at IoU 0.5": ("<RectangleLabels", "f1"),
    "Boxes, mean F1": ("<RectangleLabels", "mean_f1"),
    "Polygons, mean F1": ("<PolygonLabels", "mean_f1"),
    "Keypoints, F1": ("<KeyPointLabels", "f1"),
    "Segments, F1": ("<Audio", "f1"),
}
SINGLE = ("single", "single annotator")
BINS = 10
# The result of each task, by its id.
Results = dict[int, list[dict]]


@dataclass
class RegionSet:
    folder: Path

    @cached_property
    def families(self) -> list[str]:
        config = (self.folder / "label_config.xml").read_text(encoding="utf-8")
        return [name for name, (tag, _) in FAMILIES.items() if tag in config and "Labels" in config]

    @cached_property
    def tasks(self) -> list[dict]:
        return json.loads((self.folder / "tasks.json").read_text(encoding="utf-8"))

    def merge(self, tasks: list[dict], *options: str) -> Results:
        with tempfile.TemporaryDirectory() as scratch:
            export = Path(scratch, "tasks.json")
            export.write_text(json.dumps(tasks), encoding="utf-8")
            command = [sys.executable, "-m", "ls_misc", "aggregate", export, "--format"]
            command += ["predictions", "--label-config", self.folder / "label_config.xml"]
            printed = subprocess.run([*command, *options], capture_output=True, check=True).stdout
        return {prediction["task"]: prediction["result"] for prediction in json.loads(printed)}

    def score(self, results: Results) -> dict[str, float]:
        """The scorer's measures in per cent."""
        is_text = "Spans, exact F1" in self.families
        scorer = self.folder.parent / ("score_text.py" if is_text else "score_shapes.py")
        tasks = [{"id": id, "predictions": [{"result": result}]} for id, result in results.items()]
        scores = runpy.run_path(str(scorer))["score"](self.folder, tasks)
        if is_text:
            return {**scores, "precision": scores["span_precision"]}
        return {name: 100 * value for name, value in scores.items()}

    def calibration_error(self, results: Results) -> float:
        """The mean gap between the regions' scores and their share of hits, in ten bins."""
        gold = json.loads((self.folder / "gold.json").read_text(encoding="utf-8"))
        bins = defaultdict(list)
        for id, result in results.items():
            for region in result if str(id) in gold else ():
                bins[min(int(region["score"] * BINS), BINS - 1)].append((id, region))
        # The scorers give totals only, so a bin's hits are those that it adds to the surer bins.
        surer, count, hits, gap = defaultdict(list), 0, 0.0, 0.0
        for _, regions in sorted(bins.items(), reverse=True):
            for id, region in regions:
                surer[id].append(region)
            count += len(regions)
            before, hits = hits, count * self.score(surer)["precision"] / 100
            gap += abs(hits - before - sum(region["score"] for _, region in regions))
        return gap / count


def read_peers(folder: Path) -> dict[tuple[str, str], dict[str, float]]:
    """The scores of other tools and of one annotator, by set and measure."""
    peers = defaultdict(dict)
    with (folder / "peers.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if not row["method"].startswith(("proto", "oracle")):
                peers[row["set"], row["metric"]][row["method"]] = float(row["score"])
    return peers


def measure(regions: RegionSet, peers: dict) -> dict[str, list[float]]:
    """A row of figures for each of the set's measures."""
    results = regions.merge(regions.tasks)
    ours, error = regions.score(results), regions.calibration_error(results)
    draw = random.Random(0)
    pairs = [{**task, "annotations": draw.sample(task["annotations"], 2)} for task in regions.tasks]
    both = regions.score(regions.merge(pairs))
    each = [
        regions.score({task["id"]: task["annotations"][seat]["result"] for task in pairs})
        for seat in (0, 1)
    ]
    rows = {}
    for family in regions.families:
        name = FAMILIES[family][1]
        scores = peers[regions.folder.name, name]
        single = next(scores[method] for method in SINGLE if method in scores)
        best = max(score for method, score in scores.items() if method not in SINGLE)
        rows[family] = [single, best, ours[name], mean(x[name] for x in each), both[name], error]
    return rows


def cells(figures: list[float]) -> list[str]:
    return [*(f"{score:.1f}" for score in figures[:-1]), f"{figures[-1]:.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*")
    arguments = parser.parse_args()
    folder, peers = arguments.folder, read_peers(arguments.folder)
    names = arguments.sets or sorted(path.parent.name for path in folder.glob("*/gold.json"))
    sets = [RegionSet(folder / name) for name in names]
    measured = {each.folder.name: measure(each, peers) for each in sets if each.families}

    columns = ["One annotator", "Best peer", "ls-misc", "One of two", "ls-misc on two"]
    columns.append("Calibration error")
    print_table(
        ["Set", "Measure", *columns],
        ([name, key, *cells(row)] for name, rows in measured.items() for key, row in rows.items()),
    )
    families = {key: [rows[key] for rows in measured.values() if key in rows] for key in FAMILIES}
    print_table(
        ["Mean over the sets", "Sets", *columns],
        (
            [key, len(rows), *cells([mean(column) for column in zip(*rows, strict=True)])]
            for key, rows in families.items()
            if rows
        ),
    )
    error = mean(next(iter(rows.values()))[-1] for rows in measured.values())
    print(f"Calibration error, mean over {len(measured)} sets: {error:.3f}")
    for when, ours, single in (("all annotators", 2, 0), ("two annotators", 4, 3)):
        worse = [
            n for n, rows in measured.items() if any(r[ours] < r[single] for r in rows.values())
        ]
        print(f"Worse than one annotator, with {when}: {', '.join(worse) or 'no set'}")
