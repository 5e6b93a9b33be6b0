"""The time and memory of merging regions, beside ensemble-boxes.

python -m benchmarks region-speed REGIONS_FOLDER

Both sides start from arrays. Memory is the peak that the merge allocates, in a run of its own.
"""

import argparse
import json
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common.measure import print_table, race, run_call
from benchmarks.common.simulate_regions import Person, simulate
from benchmarks.regions.region_sets import RegionSet
from ls_misc.engine.regions.geometry.base import Geometry
from ls_misc.engine.regions.geometry.boxes import Boxes
from ls_misc.engine.regions.geometry.points import Points
from ls_misc.engine.regions.geometry.spans import Spans
from ls_misc.engine.regions.marks import Marks
from ls_misc.engine.regions.merging import merge
from ls_misc.errors import TooLargeError

TEAM = [Person()] * 5
SIDES = ("x", "y", "width", "height")


def read_boxes(folder: Path) -> tuple[Marks, list[tuple[list, list, list]]]:
    """A set as our marks, and as the corners, scores and labels of each task for the peer."""
    tasks = json.loads((folder / "tasks.json").read_text(encoding="utf-8"))
    views, drawn, inputs = [], [], []
    for scene, task in enumerate(tasks):
        corners = []
        for annotation in sorted(task["annotations"], key=lambda each: each["completed_by"]):
            rows = [[region["value"][side] for side in SIDES] for region in annotation["result"]]
            corner, size = np.hsplit(np.array(rows, dtype=float).reshape(-1, 4), 2)
            views.append((scene, annotation["completed_by"]))
            drawn.append(np.column_stack([corner + size / 2, size, np.zeros(len(size))]))
            corners.append(np.hstack([corner, corner + size]).clip(0, 100) / 100)
        ones = [[1] * len(each) for each in corners]
        inputs.append(([each.tolist() for each in corners], ones, ones))
    scenes, people = np.array(views).T
    marks = Marks(
        scenes=scenes,
        annotators=np.unique(people, return_inverse=True)[1],
        is_ground_truth=np.zeros(len(views), dtype=bool),
        views=np.repeat(np.arange(len(views)), [len(each) for each in drawn]),
        labels=np.zeros(sum(map(len, drawn)), dtype=int),
        shapes=np.vstack(drawn),
    )
    return marks, inputs


def beside_peer(folder: Path) -> list[str]:
    from ensemble_boxes import weighted_boxes_fusion

    marks, inputs = read_boxes(folder)
    warnings.filterwarnings("ignore", "Zero area box")
    ours, peer = race(
        lambda: run_call(partial(merge, Boxes(), marks)),
        lambda: run_call(lambda: [weighted_boxes_fusion(*task) for task in inputs]),
        repeats=7,
    )
    times = (f"{run.seconds:.3g} s" for run in (ours, peer))
    return [folder.name, f"{len(marks.views):,}", *times, f"{peer.seconds / ours.seconds:.1f}"]


def cost(name: str, marks: Marks, work: Callable[[], object]) -> list[str]:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    seconds, n = run_call(work).seconds, len(marks.views)
    totals = f"{n:,}", f"{seconds:.2f} s", f"{peak / 2**20:.0f} MiB"
    return [name, *totals, f"{1e6 * seconds / n:.1f} µs", f"{peak / n:.0f} B"]


def refuse(marks: Marks) -> None:
    try:
        merge(Boxes(), marks)
    except TooLargeError:
        return
    raise AssertionError("The scene was expected to be past the limit.")


def simulated() -> Iterator[list[str]]:
    def row(name: str, geometry: Geometry, memo: dict | None = None, **sizes: int) -> list[str]:
        marks = simulate(geometry, TEAM, **sizes).marks
        return cost(name, marks, partial(merge, geometry, marks, memo))

    for geometry in (Boxes(), Spans(), Points()):
        for n in (10_000, 100_000):
            yield row(f"{type(geometry).__name__}, {n:,} tasks", geometry, n_scenes=n)
    yield row("Boxes, 100,000 tasks, matched before", Boxes(), {}, n_scenes=100_000)
    yield row("One image, 2,000 boxes each", Boxes(), n_scenes=1, regions=2_100)
    yield row("One text, 20,000 spans each", Spans(), n_scenes=1, regions=21_000)
    pile = simulate(Boxes(), TEAM, n_scenes=1, regions=10_000).marks
    pile.shapes[:, :2] /= 1_000
    yield cost("One pile of boxes, refused", pile, partial(refuse, pile))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folders = sorted(path.parent for path in parser.parse_args().folder.glob("*/gold.json"))
    boxes = [folder for folder in folders if "Boxes, mean F1" in RegionSet(folder).families]
    header = ["Set", "Boxes", "ls-misc", "weighted_boxes_fusion", "Times faster"]
    print_table(header, map(beside_peer, boxes))
    header = [
        "Five simulated annotators",
        "Marks",
        "Time",
        "Memory",
        "Time a mark",
        "Memory a mark",
    ]
    print_table(header, simulated())
