"""Simulated people who rubber-stamp a simulated model, on a real server."""

import json

import numpy as np

from benchmarks.annotators.habits import TWO_STAMP
from benchmarks.common.simulate_prelabels import simulate_team
from tests.decide.prelabelled import PETS, config_of, raw_tasks
from tests.live import choice, run

TEAM = simulate_team(TWO_STAMP, 0.72, n_tasks=40, seed=1)


def prelabelled(label, question="pet"):
    result = choice(label, question)
    return {"data": {"text": "A pet"}, "predictions": [{"model_version": "v1", "result": result}]}


def test_two_stampers_do_not_outvote_one_careful_person(live, tmp_path):
    # An import is quick, but loses the parent prediction. So one of the stampers posts instead.
    project, tasks = live.project(config_of("choice")), raw_tasks(TEAM, signs=["origins", "times"])
    for task, label in zip(tasks, TEAM.shown, strict=True):
        task |= prelabelled(PETS[label], "q")
        task["annotations"] = [
            live.annotation(one["completed_by"], one["result"], lead_time=one["lead_time"])
            for one in task["annotations"][:2]
        ]
    live.add_tasks(project, tasks)
    for shown in live.predictions(project, "v1"):
        live.annotate(shown["task"], 3, shown["result"], parent_prediction=shown["id"], lead_time=1)

    checks = {check["name"]: check for check in live.json("setup", "--project", project)["checks"]}
    assert checks["pre-fill"]["status"] == "warning"
    assert "v1" in checks["pre-fill"]["message"]

    assert "Discounted: pre-labels accepted" in live.run("sync", "--project", project).output
    labels = list(live.labels(project).values())
    assert np.mean(np.array(labels) == np.array(PETS)[TEAM.truth]) >= 0.9
    assert "Reading project" not in live.run("sync", "--project", project).output
    assert list(live.labels(project).values()) == labels

    export, report = tmp_path / "export.json", tmp_path / "report.json"
    export.write_text(json.dumps(live.api("GET", f"projects/{project}/export", exportType="JSON")))
    for source in (["--project", project], [export]):
        run("report", *source, "--output", report, env=live.env)
        findings = json.loads(report.read_text())["attention"]
        blamed = {(one["kind"], who) for one in findings for who in one["annotators"]}
        assert blamed == {("rubber-stamps", live.annotator(n)) for n in (2, 3)}


def test_the_editor_shows_what_was_accepted_even_once_the_prediction_is_gone(live, page, tmp_path):
    project = live.project()
    live.add_tasks(project, [prelabelled("cat"), prelabelled("dog")])
    page.goto(f"/projects/{project}/data?labeling=1")
    for label in ("cat", "dog"):
        page.wait_for_selector(f'input[name="{label}"]:checked', state="attached")
        if label == "dog":
            page.locator('input[name="bird"]').click()
        with page.expect_response(lambda r: "/annotations" in r.url and r.request.method == "POST"):
            page.get_by_role("button", name="submit").first.click()
    for prediction in live.predictions(project, "v1"):
        live.api("DELETE", f"predictions/{prediction['id']}/")
    live.run("report", "--project", project, "--output", report := tmp_path / "report.json")
    (rates,) = json.loads(report.read_text())["questions"][0]["prelabels"]
    assert (rates["accepted"], rates["edited"]) == (1, 1)
