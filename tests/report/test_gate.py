"""``report --min-agreement`` and ``--max-error``, as a pipeline uses them."""

import json
import random

import pytest

from tests.live import run
from tests.questions.drawn import TEXT, on_text, span
from tests.questions.helpers import choices, view


def table(path, errors, n_annotators=3):
    """Simulated votes on 200 tasks, with a rate of random answers for each question."""
    draw, rows = random.Random(0), ["task,annotator,question,label"]
    for task in range(200):
        for question, error in errors.items():
            truth = draw.choice("abc")
            for annotator in range(n_annotators):
                label = draw.choice("abc") if draw.random() < error else truth
                rows.append(f"{task},u{annotator},{question},{label}")
    path.write_text("\n".join(rows))
    return path


def failures(*arguments):
    result = run("report", *arguments, "--json", ok=False)
    assert result.exit_code == 3
    return json.loads(result.stdout)["failed"]


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("limit", [("--min-agreement", 0.7), ("--max-error", 0.1)])
def test_only_the_failing_question_is_named_and_the_report_is_written(tmp_path, limit):
    votes = table(tmp_path / "votes.csv", {"topic": 0.05, "tone": 0.8})
    result = run("report", votes, *limit, ok=False)
    assert result.exit_code == 3
    assert result.stdout.splitlines()[-1].startswith("Failed on tone: ")
    assert "Failed on topic" not in result.stdout
    assert (tmp_path / "report.html").stat().st_size
    assert "Failed" not in run("report", votes, *limit, "--question", "topic").stdout


def test_the_figures_are_those_of_the_report(tmp_path):
    votes = table(tmp_path / "votes.csv", {"tone": 0.8})
    agreement, error = failures(votes, "-o", "r.json", "--min-agreement", 0.7, "--max-error", 0.1)
    (question,) = json.loads((tmp_path / "r.json").read_text())["questions"]
    assert agreement["value"] == question["agreement"]["alpha"]["value"]
    assert error["value"] == pytest.approx(question["expected_wrong"]["wrong_answers"] / 200)
    assert run("report", votes, "--min-agreement", agreement["value"]).exit_code == 0


@pytest.mark.parametrize(
    ("n_annotators", "options"),
    [
        (1, ("--min-agreement", 0)),
        (1, ("--max-error", 1)),
        (3, ("--max-error", 1, "--method", "mv")),
    ],
)
def test_an_undefined_figure_fails(tmp_path, n_annotators, options):
    votes = table(tmp_path / "votes.csv", {"topic": 0.05}, n_annotators)
    (failure,) = failures(votes, *options)
    assert (failure["question"], failure["value"]) == ("topic", None)


def test_a_question_that_lost_a_class_fails_until_it_is_mapped(tmp_path):
    votes = table(tmp_path / "votes.csv", {"topic": 0.05})
    (tmp_path / "config.xml").write_text(view(choices("topic", "a", "b", "renamed")))
    options = votes, "--label-config", "config.xml", "--min-agreement", 0.7
    (failure,) = failures(*options)
    assert (failure["question"], failure["lost_votes"]) == ("topic", True)
    assert run("report", *options, "--map-label", "c=renamed").exit_code == 0


def test_regions_are_held_to_f1_and_to_both_kinds_of_error(tmp_path):
    draw = random.Random(0)
    marks = [span("Ada", "Person"), span("Paris", "Place")]
    tasks = [
        {
            "id": task,
            "data": {"text": f"{TEXT} {task}"},
            "annotations": [
                {"completed_by": n, "result": [mark for mark in marks if draw.random() < 0.5]}
                for n in (1, 2, 3)
            ],
        }
        for task in range(1, 60)
    ]
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    (tmp_path / "config.xml").write_text(on_text())
    limits = ("--min-agreement", 0.8, "--max-error", 0.01)
    found = failures("export.json", "--label-config", "config.xml", *limits)
    assert [failure["figure"] for failure in found] == [
        "pairwise F1",
        "the expected share of wrong regions",
        "the expected share of missing regions",
    ]
    assert found[0]["value"] == pytest.approx(0.5, abs=0.1)


def test_a_project_without_votes_fails_and_so_does_a_named_question_without_any(live):
    project, _ = live.pets("")
    for options, question in (((), None), (("--question", "pet"), "pet")):
        printed = live.json("report", "--project", project, "--max-error", 1, *options, ok=False)
        assert [failure["question"] for failure in printed["failed"]] == [question]
