"""A task that is past a limit is left out and named, and the rest are decided."""

import csv
import json

import numpy as np
import pytest

import ls_misc
from tests.live import run
from tests.questions.drawn import BOXES, box, on_image
from tests.questions.helpers import ticks
from tests.workflows.test_regions import drawn, team

OVERLAPS = "more than 3,000,000 pairs of regions that overlap"


def pile(n, seed):
    """Boxes that all overlap."""
    corners = np.random.default_rng(seed).uniform(10, 12, (n, 2)).round(4).tolist()
    return [box(x, y) for x, y in corners]


def export_of(folder, tasks, predictions=()):
    """A JSON export with a task for each list of results. The last task has the predictions."""
    records = [
        {
            "id": number,
            "data": {"image": f"/{number}.png"},
            "annotations": [
                {"id": 10 * number + who, "completed_by": who, "result": result}
                for who, result in enumerate(results, 1)
            ],
        }
        for number, results in enumerate(tasks, 1)
    ]
    records[-1]["predictions"] = [{"model_version": "v1", "result": one} for one in predictions]
    path = folder / "export.json"
    path.write_text(json.dumps(records))
    return path


def tasks_in(result):
    return {row["task"] for row in csv.DictReader(result.stdout.splitlines())}


def test_files_give_the_rest_and_exit_with_1(tmp_path):
    path = export_of(tmp_path, [team(5), [pile(1_300, 0), pile(1_300, 1)], team(20)])
    result = run("aggregate", path, "--output", "-", ok=False)
    assert (result.exit_code, tasks_in(result)) == (1, {"1", "3"})
    assert f"left out: task 2 has {OVERLAPS}" in result.stderr

    page = tmp_path / "report.html"
    result = run("report", path, "--output", page, "--json", ok=False)
    assert json.loads(result.stdout)["too_large"] == {"2": OVERLAPS}
    assert f"task 2 has {OVERLAPS}" in page.read_text(encoding="utf-8")

    run("report", path, "--output", page, "--anonymise", ok=False)
    assert f"task 2 has {OVERLAPS}" in page.read_text(encoding="utf-8")

    with pytest.warns(UserWarning, match="left out: task 2 has"):
        assert list(map(str, ls_misc.read(path).summary.too_large)) == ["2"]


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_the_only_task_is_named_too(tmp_path, ending):
    path = export_of(tmp_path, [[pile(1_300, 0), pile(1_300, 1)]])
    result = run("aggregate", path, "--output", tmp_path / f"labels.{ending}", ok=False)
    assert f"task 1 has {OVERLAPS}" in result.output


def test_a_task_that_can_be_decided_can_be_measured(tmp_path):
    path = export_of(tmp_path, [team(5), [pile(1_300, 0)] * 2])
    result = run("report", path, "--output", tmp_path / "report.json", "--json")
    assert json.loads(result.stdout)["too_large"] == {}


def test_the_marks_of_a_model_count_only_if_it_is_used(tmp_path):
    path = export_of(tmp_path, [team(5), team(20)], predictions=[pile(2_600, 0)])
    assert tasks_in(run("aggregate", path, "--output", "-")) == {"1", "2"}
    result = run("aggregate", path, "--output", "-", "--with-model", "v1", ok=False)
    assert tasks_in(result) == {"1"}


def test_a_task_that_answers_too_many_controls_does_not_stop_the_config_being_inferred(tmp_path):
    long, short = (ticks(**{f"ok_{index}": "yes" for index in range(n)}) for n in (1001, 2))
    path = export_of(tmp_path, [[short, short], [long, short]])
    result = run("aggregate", path, "--output", "-", ok=False)
    assert tasks_in(result) == {"1"}
    assert "task 2 has answers to more than 1,000 controls" in result.stderr


def test_a_sync_withdraws_the_prediction_and_the_review_holds_once_the_task_is_mended(live):
    project, tasks = drawn(live, team(5), team(20), config=on_image(BOXES))
    options = "--project", project, "--reviewer", "annotator-9@example.com"
    live.annotator(9)
    live.run("sync", *options)
    accepted = live.predictions(project)[1]
    live.annotate(tasks[1], 9, accepted["result"], parent_prediction=accepted["id"])
    assert live.json("sync", *options)["statuses"]["ground-truth"] == 1

    live.annotate(tasks[1], 4, pile(2_600, 0))
    for _ in range(2):
        summary = live.json("sync", *options, ok=False)
        assert (summary["too_large"], summary["too_few_votes"]) == ({str(tasks[1]): OVERLAPS}, 0)
        assert [one["task"] for one in live.predictions(project)] == tasks[:1]
    exported = live.run("export", *options, "--output", "-", ok=False)
    assert tasks_in(exported) == {str(tasks[0])}

    annotations = live.api("GET", f"tasks/{tasks[1]}/annotations/")
    live.api("DELETE", f"annotations/{max(one['id'] for one in annotations)}/")
    assert live.json("sync", *options, "--full")["statuses"]["ground-truth"] == 1
    assert live.predictions(project)[1]["score"] == 1
