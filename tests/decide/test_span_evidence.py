"""The text points at simulated mistakes in spans, and changes no lone annotation."""

import json
import random
import subprocess
import sys

import pytest

from benchmarks.common.simulate_spans import CONFIG, result_of, simulate_texts, with_mistake
from ls_misc.engine.content.tagger import Tagger
from tests.live import run

MISTAKES = {3: "missed", 14: "stray", 25: "mislabelled"}


def lone_tasks(simulated):
    """An export with one annotation for each task, whose ids count from 1."""
    tasks = []
    for number, one in enumerate(simulated):
        spans = with_mistake(one, MISTAKES[number]) if number in MISTAKES else one.spans
        annotation = {"completed_by": 1 + number % 2, "result": result_of(one.text, spans)}
        tasks.append({"id": number + 1, "data": {"text": one.text}, "annotations": [annotation]})
    return tasks


@pytest.fixture
def on_file(tmp_path):
    """Run a command on an export of these tasks, and return what it wrote and what it said."""

    def run_on(command, tasks, *options):
        export, config = tmp_path / "tasks.json", tmp_path / "config.xml"
        output = tmp_path / ("out.html" if command == "report" else "out.json")
        output.unlink(missing_ok=True)
        export.write_text(json.dumps(tasks), encoding="utf-8")
        config.write_text(CONFIG, encoding="utf-8")
        if command == "aggregate":
            options += ("--format", "predictions")
        result = run(command, export, "--label-config", config, "--output", output, *options)
        return output.read_text(encoding="utf-8"), result.stdout + result.stderr

    return run_on


def spans_of(predictions):
    return {
        one["task"]: sorted(
            (value["start"], value["end"], *value["labels"])
            for value in (item["value"] for item in one["result"] if item["type"] == "labels")
        )
        for one in json.loads(predictions)
    }


@pytest.mark.parametrize(("spaced", "mode"), [(True, "check"), (False, "correct")])
def test_suspects_get_the_lowest_scores_and_no_span_changes(on_file, spaced, mode):
    tasks = lone_tasks(simulate_texts(100, spaced=spaced))
    checked, said = on_file("aggregate", tasks, "--content", mode)
    assert "disputes 3 spans (1 mislabelled, 1 missed, 1 stray)" in said
    assert "nothing to compare" not in said
    lowest = sorted(json.loads(checked), key=lambda one: one["score"])[:3]
    assert {one["task"] - 1 for one in lowest} == MISTAKES.keys()
    assert spans_of(checked) == spans_of(on_file("aggregate", tasks, "--content", "off")[0])


@pytest.mark.parametrize(
    ("n_tasks", "why"), [(26, "it takes 30 different texts"), (200, "it does not help to predict")]
)
def test_text_that_tells_nothing_leaves_the_votes_alone(on_file, n_tasks, why):
    tasks, draw = lone_tasks(simulate_texts(n_tasks, spaced=False)), random.Random(0)
    for task in tasks:
        text = task["data"]["text"]
        text = task["data"]["text"] = "".join(draw.sample(text, len(text)))
        for span in (item["value"] for item in task["annotations"][0]["result"]):
            span["text"] = text[span["start"] : span["end"]]
    checked, said = on_file("aggregate", tasks)
    assert f"not used, as {why}" in said
    assert checked == on_file("aggregate", tasks, "--content", "off")[0]


def test_without_overlap_only_the_tasks_with_suspects_are_in_doubt(on_file):
    _, said = on_file("report", lone_tasks(simulate_texts(100)))
    assert "Attention: 3 tasks could do with a second look" in said
    assert "only one vote" not in said


def test_ground_truth_is_never_suspect(on_file):
    tasks = lone_tasks(simulate_texts(100))
    tasks[3]["annotations"][0]["ground_truth"] = True
    assert "disputes 2 spans (1 mislabelled, 1 stray)" in on_file("aggregate", tasks)[1]


def test_the_report_shows_a_suspects_words_unless_it_is_anonymous(on_file):
    simulated = simulate_texts(100)
    start, end, _ = simulated[3].spans[0]
    words = simulated[3].text[start:end]
    assert f"<mark>{words}</mark>" in on_file("report", lone_tasks(simulated))[0]
    page, _ = on_file("report", lone_tasks(simulated), "--anonymise")
    assert "3 spans may be missed, stray or mislabelled" in page
    assert words not in page


def test_a_project_reviews_its_suspects_first_and_seldom_refits(live, tmp_path, monkeypatch):
    simulated, project = simulate_texts(101), live.project(CONFIG)
    tasks = [
        {
            "data": task["data"],
            "annotations": [live.annotation(1, task["annotations"][0]["result"])],
        }
        for task in lone_tasks(simulated[:100])
    ]
    *ids, waiting = live.add_tasks(project, [*tasks, {"data": {"text": simulated[100].text}}])
    options = ["--project", str(project), "--state-dir", str(tmp_path)]
    live.run("sync", *options)
    listed = live.json("review", *options, "--limit", 3)["tasks"]
    found = {ids.index(one["task"]): [x["kind"] for x in one["suspect_spans"]] for one in listed}
    assert found == {number: [kind] for number, kind in MISTAKES.items()}

    script = "import sys; from ls_misc.cli import main; main(standalone_mode=False); "
    script += "assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, "sync", *options], env=live.env, check=True)

    before = {one["task"]: one["score"] for one in live.predictions(project)}
    monkeypatch.setattr(Tagger, "fit", lambda *_: pytest.fail("One annotation caused a refit."))
    live.annotate(waiting, 1, result_of(simulated[100].text, simulated[100].spans[1:]))
    said = live.run("sync", *options)
    assert "2 missed" in said.stdout + said.stderr
    after = {one["task"]: one["score"] for one in live.predictions(project)}
    assert after.pop(waiting) < 0.5
    assert after == before


def test_the_text_settles_the_ends_and_labels_that_two_people_dispute(on_file):
    simulated, tasks = simulate_texts(100), []
    for number, (text, spans) in enumerate(simulated):
        (start, end, label), *rest = spans
        votes = [spans, spans]
        if number < 12:
            votes[number % 2] = [(start, text.index(" ", end + 1), label), *rest]
        elif number < 24:
            votes[number % 2] = with_mistake(simulated[number], "mislabelled")
        annotations = [
            {"completed_by": who, "result": result_of(text, own)}
            for who, own in enumerate(votes, 1)
        ]
        tasks.append({"id": number + 1, "data": {"text": text}, "annotations": annotations})
    true = {number: one.spans for number, one in enumerate(simulated, 1)}
    by_votes = spans_of(on_file("aggregate", tasks, "--content", "off")[0])
    n_wrong = sum(by_votes[task] != true[task] for task in true)
    checked, said = on_file("aggregate", tasks)
    assert n_wrong >= 5
    assert spans_of(checked) == true
    assert f"chose among the marked spans on {n_wrong} tasks" in said
