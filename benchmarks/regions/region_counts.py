"""The expected numbers of wrong and of missing regions beside the real ones, and after an audit.

python -m benchmarks region-counts REGIONS_FOLDER [SET ...]

Regions match by the report's rule. The true regions of random tasks play an audit's verdicts, and
then only the other tasks count. Simulated careful teams follow the real sets.
"""

import argparse
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common.measure import print_table
from benchmarks.regions.region_sets import RegionSet
from ls_misc.collect.tasks import collect
from ls_misc.decide.accuracy import Count, ExpectedWrong
from ls_misc.decide.audit import Sample
from ls_misc.decide.pipeline import decide
from ls_misc.demo.drawings import SIMULATIONS, Marker
from ls_misc.engine.auto import Auto
from ls_misc.polls.fitter import Fitter
from ls_misc.questions.config.parse import parse_config
from ls_misc.records.parse import parse_task
from ls_misc.settings import Rules

AUDITED = 100
REVIEWER = 10**6
SIMULATED_TASKS = 600


class Project(NamedTuple):
    """``truth`` has the result items of the true regions, by task id."""

    name: str
    config: str
    tasks: list[dict]
    truth: dict[int, list[dict]]


class Tally(NamedTuple):
    said: Count
    real: int

    def __str__(self) -> str:
        return "{:.0f} ({:.0f} to {:.0f})".format(*self.said) + f" for {self.real}"


def real_project(regions: RegionSet) -> Project:
    gold = json.loads((regions.folder / "gold.json").read_text(encoding="utf-8"))

    def items_of(tasks: list[dict]) -> Iterator[dict]:
        return (item for task in tasks for one in task["annotations"] for item in one["result"])

    truth = {}
    for task in regions.tasks:
        model = next(items_of([task, *regions.tasks]))
        values = [
            one if isinstance(one, dict) else {"start": one[0], "end": one[1], "labels": one[2:]}
            for one in gold[str(task["id"])]
        ]
        truth[task["id"]] = [{**model, "id": f"g{n}", "value": v} for n, v in enumerate(values)]
    config = (regions.folder / "label_config.xml").read_text(encoding="utf-8")
    return Project(regions.folder.name, config, regions.tasks, truth)


def simulated_projects() -> Iterator[Project]:
    """The demo's messages and pictures, marked by three people who make each mistake as often."""
    for name, simulation in SIMULATIONS.items():
        for rate in (0.03, 0.08):
            rng, marker = random.Random(0), Marker(rate, rate, rate, rate)
            tasks, truth = [], {}
            for number in range(1, SIMULATED_TASKS + 1):
                scene = simulation.scene(rng)
                annotations = [
                    {
                        "id": 3 * number + seat,
                        "completed_by": person,
                        "result": simulation.result(simulation._marked(scene, marker, rng)),
                    }
                    for seat, person in enumerate(rng.sample(range(1, 6), 3))
                ]
                data = {"content": scene.content}
                tasks.append({"id": number, "data": data, "annotations": annotations})
                truth[number] = simulation.result(scene.truth)
            yield Project(f"Simulated {name}, {rate:.0%} slips", simulation.config, tasks, truth)


def tallies(project: Project, n_audited: int) -> tuple[Tally, Tally]:
    """The wrong regions and the missing regions, on the tasks that are not audited."""
    sample = Sample.draw(1, project.truth, n_audited)
    tasks = {task["id"]: task for task in project.tasks}
    for number in sample.tasks:
        verdict = {"id": REVIEWER + number, "completed_by": REVIEWER, "ground_truth": True}
        annotations = [*tasks[number]["annotations"], {**verdict, "result": project.truth[number]}]
        tasks[number] = {**tasks[number], "annotations": annotations}
    polls = collect(map(parse_task, tasks.values()), parse_config(project.config), Rules())
    decision = decide(polls, Fitter(Auto()), sample if n_audited else None)
    ((question, outcome),) = decision
    true = [
        question.on_task(tasks[number]["data"]).read(project.truth[number])
        for number in outcome.poll.tasks
    ]
    hits = int(question.compare(outcome, outcome.answers, true).hits.sum())
    said = ExpectedWrong.of(decision, "auto")
    wrong = Count(said.wrong_regions, said.wrong_regions_low, said.wrong_regions_high)
    missing = Count(said.missing_regions, said.missing_regions_low, said.missing_regions_high)
    return Tally(wrong, said.regions - hits), Tally(missing, sum(map(len, true)) - hits)


def summary(column: tuple[Tally, ...]) -> str:
    """The geometric mean of the factor between the counts, each plus 1, and the coverage."""
    factor = np.exp(np.mean([abs(np.log((t.said.expected + 1) / (t.real + 1))) for t in column]))
    held = sum(round(t.said.low) <= t.real <= round(t.said.high) for t in column)
    return f"off by {factor:.2f}, {held} of {len(column)} in range"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*")
    arguments = parser.parse_args()
    folder = arguments.folder
    names = arguments.sets or sorted(path.parent.name for path in folder.glob("*/gold.json"))
    sets = (RegionSet(folder / name) for name in names)
    for projects in (real_project(one) for one in sets if one.families), simulated_projects():
        rows = {
            project.name: (
                *tallies(project, 0),
                *tallies(project, min(AUDITED, len(project.tasks) // 2)),
            )
            for project in projects
        }
        print_table(
            ["Set", "Wrong", "Missing", "Wrong, audited", "Missing, audited"],
            [
                *([name, *map(str, row)] for name, row in rows.items()),
                ["All", *map(summary, zip(*rows.values(), strict=True))],
            ],
        )


if __name__ == "__main__":
    main()
