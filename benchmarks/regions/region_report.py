"""Whom the report flags on simulated regions, and whether intervals hold.

python -m benchmarks region-report
"""

import argparse
from dataclasses import replace
from itertools import product

import numpy as np

from benchmarks.common.measure import print_table
from benchmarks.common.simulate_regions import Person, simulate
from ls_misc.engine.quality.drawings import Drawings
from ls_misc.engine.quality.intervals import share_by_task
from ls_misc.engine.quality.region_errors import MatchedMarks
from ls_misc.engine.regions.geometry.boxes import Boxes
from ls_misc.engine.regions.geometry.intervals import Intervals
from ls_misc.engine.regions.geometry.points import Points
from ls_misc.engine.regions.geometry.spans import Spans
from ls_misc.engine.regions.matching import match
from ls_misc.engine.regions.runs import pairs_with_next

GEOMETRIES = Boxes(), Points(), Intervals(), Spans()
# How many people there are, and how many of them see each task.
TEAMS = (3, 2), (3, 3), (6, 2), (6, 3)
HABITS = {
    None: {},
    "misses": {"recall": 0.55},
    "invents": {"strays": 0.7},
    "mislabels": {},
    "loose": {"noise": 0.25},
}


def flagged(geometry, size, overlap, habit, n_tasks, seed):
    """The (annotator, fault) pairs that stand out in a careful team whose first has this habit."""
    rng = np.random.default_rng(seed)
    careful = rng.uniform((0.85, 0.02, 0.04), (0.95, 0.08, 0.06), (size, 3))
    people = [Person(*traits) for traits in careful]
    people[0] = replace(people[0], **HABITS[habit])
    marks = simulate(geometry, people, n_scenes=n_tasks, overlap=overlap, seed=seed).marks
    slips = np.where((marks.annotators[marks.views] == 0) & (habit == "mislabels"), 0.35, 0.04)
    marks = replace(marks, labels=(rng.random(len(slips)) < slips).astype(int))
    seen = MatchedMarks(
        scenes=marks.scenes,
        annotators=marks.annotators,
        is_ground_truth=marks.is_ground_truth,
        tasks=marks.scenes,
        views=marks.views,
        objects=match(geometry, marks),
        labels=marks.labels,
    )
    trials = {
        "misses": seen.misses(),
        "invents": seen.inventions(),
        "mislabels": seen.mislabels(),
        "loose": seen.looseness(geometry.fitted(marks), marks.shapes),
    }
    return {
        (who, fault)
        for fault, found in trials.items()
        for who in seen.rates(found).standing_out.tolist()
    }


def agreement(geometry, n_tasks, seed):
    """Pairwise F1 and alpha for three careful people, each as its value and its interval."""
    marks = simulate(geometry, [Person()] * 3, n_scenes=n_tasks, seed=seed).marks
    drawings = Drawings(geometry, marks.scenes, marks.views, marks.labels, marks.shapes)
    first, second = pairs_with_next(marks.scenes)
    hits = np.bincount(drawings.matches(first, second)[0], minlength=len(first))
    sizes = drawings.sizes[first] + drawings.sizes[second]
    f1 = share_by_task(np.zeros_like(first), marks.scenes[first], 2 * hits, sizes, 1)
    return np.array([np.ravel(f1[:3]), drawings.alpha(first, second, hits)])


def habit_rows(seeds):
    cases = list(product(GEOMETRIES, TEAMS, range(seeds)))
    for habit, n_tasks in product(HABITS, (30, 200, 1000)):
        runs = [
            flagged(geometry, *team, habit, n_tasks, seed)
            for seed, (geometry, team, _) in enumerate(cases)
        ]
        named = sum((0, habit) in run for run in runs) if habit else "-"
        wronged = sum(any(who or not habit for who, _ in run) for run in runs)
        yield [habit or "none", n_tasks, len(runs), named, wronged]


def interval_rows(n_runs):
    for geometry in Boxes(), Spans():
        truth = agreement(geometry, 20_000, seed=1000)[:, 0]
        for n_tasks in 10, 100:
            runs = np.array([agreement(geometry, n_tasks, seed) for seed in range(n_runs)])
            f1, alpha = ((runs[..., 1] <= truth) & (truth <= runs[..., 2])).mean(axis=0)
            yield [type(geometry).__name__, n_tasks, f"{f1:.0%}", f"{alpha:.0%}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5, help="teams of each shape and size")
    parser.add_argument("--runs", type=int, default=200, help="projects for each interval")
    arguments = parser.parse_args()
    header = ["Habit", "Tasks", "Teams", "Named for it", "Somebody careful is named"]
    print_table(header, habit_rows(arguments.seeds))
    header = ["Shape", "Tasks", "F1's interval holds", "Alpha's holds"]
    print_table(header, interval_rows(arguments.runs))
