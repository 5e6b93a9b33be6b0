"""What the review tab holds by default, and how many errors reviews should catch."""

import json
import random
import re

import pytest

from tests.questions.drawn import BOXES, box, on_image
from tests.workflows.test_regions import drawn
from tests.workflows.test_review import listed, review

PETS = ("cat", "dog", "bird")


def careful_votes(n_tasks, accuracy=0.96):
    """Simulated votes of three people who slip independently."""
    rng = random.Random(0)
    return [
        " ".join(
            pet if rng.random() < accuracy else PETS[PETS.index(pet) - rng.choice((1, 2))]
            for _ in range(3)
        )
        for pet in rng.choices(PETS, k=n_tasks)
    ]


def synced(live, votes, *options):
    project, tasks = live.pets(*votes, maximum_annotations=3, show_collab_predictions=False)
    live.run("sync", "--project", project, *options)
    return project, tasks


def doubtful(live, project, folder):
    live.run("report", "--project", project, "--output", folder / "report.json")
    report = json.loads((folder / "report.json").read_text())
    return {row["task"] for row in report["doubtful"]["rows"]}


def test_a_careful_teams_disputes_are_in_the_tab_and_in_the_report_before_it(live, tmp_path):
    votes = careful_votes(150)
    project, tasks = synced(live, votes)
    disputed = {task for task, own in zip(tasks, votes, strict=True) if len({*own.split()}) > 1}
    assert doubtful(live, project, tmp_path) == disputed
    made = review(live, project)
    assert {*listed(live, made)} == doubtful(live, project, tmp_path) == disputed
    assert made["warnings"] == []
    summary = live.json("sync", "--project", project)
    assert summary["updated"] == 0
    assert made["expected_wrong"] == summary["expected_wrong"]["wrong_answers"]
    caught = sum(1 - one["confidence"] for one in made["tasks"])
    assert made["expected_caught"] == pytest.approx(caught, abs=0.02)
    assert made["expected_caught"] > made["expected_wrong"] / 2


def test_a_limit_lists_that_many_tasks_and_the_forecast_has_units(live):
    project, _ = synced(live, careful_votes(120, accuracy=0.8))
    made = review(live, project, "--limit", 7)
    scores = {p["task"]: p["score"] for p in live.predictions(project)}
    assert [scores[task] for task in listed(live, made)] == sorted(scores.values())[:7]
    assert {one["task"] for one in made["tasks"]} == {*listed(live, made)}
    forecast = made["forecast"]["least_certain"]
    assert [one["tasks"] for one in forecast] == [20, 50, 100]
    first = sum(1 - score for score in sorted(scores.values())[:20])
    assert forecast[0]["expected"]["wrong_answers"] == pytest.approx(first, abs=0.02)
    said = live.run("review", "--project", project).stdout
    assert f"20 reviews should catch about {first:.0f} wrong answers\n" in said
    assert "from 1 to 300" in live.run("review", "--project", 1, "--limit", 0, ok=False).stderr


@pytest.mark.parametrize("told", [(), ("--method", "mv")])
def test_a_named_method_gets_no_forecast(live, told):
    project, _ = synced(live, careful_votes(40), "--method", "mv")
    made = review(live, project, *told)
    assert (made["expected_wrong"], made["is_current"]) == (None, bool(told))
    assert listed(live, made)
    said = live.run("review", "--project", project, *told).stdout
    assert "catch" not in said
    assert "Expected" not in said


def test_votes_that_nothing_checks_get_no_forecast(live):
    project, _ = live.pets("cat", "dog", "cat")
    live.run("sync", "--project", project)
    found = review(live, project)
    assert found["expected_wrong"] is None
    assert "the scores do not tell which labels are wrong" in found["warnings"][0]


def test_where_no_task_stands_out_some_are_listed(live):
    project, tasks = live.pets("cat cat", "cat cat", *["cat"] * 98)
    live.run("sync", "--project", project)
    made = review(live, project)
    assert (made["expected_wrong"] > 1, made["live"]) == (True, False)
    assert sorted(listed(live, made)) == tasks[2:22]


@pytest.mark.parametrize("n_unanimous", [6, 12, 30])
def test_settling_two_doubtful_tasks_leaves_the_unanimous_ones_out_of_the_tab(live, n_unanimous):
    unanimous = ["cat cat cat", "dog dog dog", "bird bird bird"] * (n_unanimous // 3)
    project, tasks = synced(live, ["cat cat dog", "dog bird bird", *unanimous])
    made = review(live, project)
    assert {*listed(live, made)} == {*tasks[:2]}
    for task in tasks[:2]:
        live.annotate(task, 4, "dog")
    live.run("sync", "--project", project, "--reviewer", live.annotator(4))
    assert listed(live, made) == []
    assert len(listed(live, review(live, project))) <= n_unanimous / 2


def test_the_forecast_counts_wrong_and_missing_regions(live):
    agreed = [[box(10, 10), box(60, 60, "dog")]] * 3
    disputed = [[box(10, 10), box(60, 60, "dog")], [box(10, 10)], [box(10, 10), box(60, 60)]]
    project, _ = drawn(live, *[agreed] * 6, disputed, config=on_image(BOXES))
    live.run("sync", "--project", project)
    said = live.run("review", "--project", project).stdout
    assert re.search(r"7 reviews should catch .* wrong regions?, .* missing regions?\n", said)
    assert "wrong answer" not in said
