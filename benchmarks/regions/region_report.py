"""Whom the report flags among simulated annotators of regions, and whether its intervals hold.

python -m benchmarks region-report
"""

from dataclasses import replace
from itertools import product

import numpy as np

from benchmarks.common.simulate_regions import Person, simulate
from ls_misc.engine.quality.drawings import Drawings, pairs_within
from ls_misc.engine.quality.faults import Sightings
from ls_misc.engine.quality.intervals import share_by_task
from ls_misc.engine.regions.geometry.boxes import Boxes
from ls_misc.engine.regions.geometry.intervals import Intervals
from ls_misc.engine.regions.geometry.points import Points
from ls_misc.engine.regions.geometry.spans import Spans
from ls_misc.engine.regions.matching import match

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
    seen = Sightings(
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
    first, second = pairs_within(marks.scenes)
    hits = np.bincount(drawings.matches(first, second)[0], minlength=len(first))
    sizes = drawings.sizes[first] + drawings.sizes[second]
    f1 = share_by_task(np.zeros_like(first), marks.scenes[first], 2 * hits, sizes, 1)
    return np.array([np.ravel(f1[:3]), drawings.alpha(first, second, hits)])


def main():
    print(
        "| Habit | Tasks | Teams | Named for it | Somebody careful is named |\n" + "|---" * 5 + "|"
    )
    for habit, n_tasks in product(HABITS, (30, 200, 1000)):
        cases = list(product(GEOMETRIES, TEAMS, range(5)))
        runs = [
            flagged(geometry, *team, habit, n_tasks, seed)
            for seed, (geometry, team, _) in enumerate(cases)
        ]
        named = sum((0, habit) in run for run in runs) if habit else "-"
        wronged = sum(any(who or not habit for who, _ in run) for run in runs)
        print(f"| {habit or 'none'} | {n_tasks} | {len(runs)} | {named} | {wronged} |", flush=True)

    print("\n| Shape | Tasks | F1's interval holds | Alpha's holds |\n" + "|---" * 4 + "|")
    for geometry in Boxes(), Spans():
        truth = agreement(geometry, 20_000, seed=1000)[:, 0]
        for n_tasks in 10, 100:
            runs = np.array([agreement(geometry, n_tasks, seed) for seed in range(200)])
            f1, alpha = ((runs[..., 1] <= truth) & (truth <= runs[..., 2])).mean(axis=0)
            print(f"| {type(geometry).__name__} | {n_tasks} | {f1:.0%} | {alpha:.0%} |", flush=True)


if __name__ == "__main__":
    main()
