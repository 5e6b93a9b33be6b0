import csv
import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from ls_misc.cli import main
from tests.files.samples import LONG, ROWS, TASKS, as_csv
from tests.live import PETS, run
from tests.questions import every_kind

VOTES = "task,annotator,label\n1,a,cat\n1,b,cat\n1,c,dog\n2,a,cat\n2,b,dog\n10,a,dog\n"
LABELS = """\
task,question,label,confidence,votes,status
1,label,cat,0.6667,3,consensus
2,label,cat,0.5000,2,tie
10,label,dog,1.0000,1,single-vote
"""


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def aggregate(content, *options, method="mv", ok=True):
    Path("votes").write_text(content, encoding="utf-8")
    return run("aggregate", "votes", "--method", method, *options, ok=ok)


def test_labels_go_to_the_file_and_the_summary_to_standard_output():
    result = aggregate(VOTES, "--output", "labels.csv", "--json")
    assert Path("labels.csv").read_text() == LABELS
    summary = json.loads(result.stdout)
    assert (summary["tasks"], summary["votes"], summary["annotators"]) == (3, 6, 3)
    assert summary["statuses"] == {"consensus": 1, "single-vote": 1, "tie": 1}
    assert "Reading votes" in result.stderr


@pytest.mark.parametrize("arguments", [[], ["-"], ["-", "--output", "-"]])
def test_it_works_in_a_pipe(arguments):
    piped = VOTES.encode("utf-16")
    result = CliRunner().invoke(main, ["aggregate", "--method", "mv", *arguments], input=piped)
    assert result.stdout == LABELS
    assert "6 votes by 3 annotators" in result.stderr


def test_ids_and_labels_come_back_as_given():
    texts = ["007", "1.50", "1", "1e3", "NA", "None", "null", "nan", "-1", "true", "a, b", "猫"]
    rows = "".join(f'"{text}",{annotator},"{text}"\n' for text in texts for annotator in "ab")
    output = aggregate("task,annotator,label\n" + rows).stdout
    found = {row["task"]: row["label"] for row in csv.DictReader(output.splitlines())}
    assert found == {text: text for text in texts}


def test_users_text_cannot_become_a_formula():
    output = aggregate("task,question,annotator,label\n=A1,@q,a,+cmd\n").stdout
    assert output.splitlines()[1].startswith("'=A1,'@q,'+cmd,")


@pytest.mark.parametrize("method", ["mv", "ds-em", "tucker+ds-em", "auto"])
def test_the_order_of_the_rows_does_not_matter(method):
    rng = random.Random(0)
    rows = [f"{t},{a},{rng.choice('xyz')}" for t in range(40) for a in rng.sample("abcdef", 2)]
    outputs = set()
    for _ in range(2):
        rng.shuffle(rows)
        outputs.add(aggregate("\n".join(["task,annotator,label", *rows]), method=method).stdout)
    assert len(outputs) == 1


def test_json_has_the_probabilities():
    aggregate(VOTES, "--output", "labels.json")
    aggregate(VOTES, "--output", "labels.jsonl")
    answers = json.loads(Path("labels.json").read_text())
    assert answers == list(map(json.loads, Path("labels.jsonl").read_text().splitlines()))
    assert answers[0] == {
        "task": "1",
        "question": "label",
        "label": "cat",
        "confidence": 0.6667,
        "votes": 3,
        "status": "consensus",
        "probabilities": {"cat": 0.6667, "dog": 0.3333},
    }


def test_csv_and_json_agree_on_every_kind_of_question():
    annotations = [{"completed_by": n, "result": r} for n, r in enumerate(every_kind.RESULTS, 1)]
    export = json.dumps([{"id": 1, "data": every_kind.DATA, "annotations": annotations}])
    Path("config.xml").write_text(every_kind.CONFIG)
    options = ["--label-config", "config.xml"]
    rows = list(csv.DictReader(aggregate(export, *options).stdout.splitlines()))
    answers = json.loads(aggregate(export, *options, "--format", "json").stdout)
    keys = ["question", "item", "label", "votes", "status"]
    assert [[r[k] for k in keys] for r in rows] == [
        [str(answer.get(k, "")) for k in keys] for answer in answers
    ]
    labels = {(row["question"], row["item"]): row["label"] for row in rows}
    assert (labels["side", "1"], labels["colours", ""]) == ("Back", "Blue; Red")


def test_predictions_from_a_table_take_their_form_from_the_config():
    Path("config.xml").write_text(PETS)
    result = aggregate(VOTES, "--format", "predictions", "--label-config", "config.xml")
    first, second = json.loads(result.stdout)
    assert (first["task"], first["score"], second["task"]) == (1, 0.6667, 2)
    assert (first["result"][0]["from_name"], first["result"][0]["to_name"]) == ("pet", "text")
    assert "lacks 1 task with fewer than 2 votes. To keep them, pass --min-votes 1" in result.stderr


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (VOTES, ["--output", "./votes"], "is an input, and would be overwritten"),
        (VOTES, ["--output", "missing/labels.csv"], "there is no folder missing"),
        (VOTES, ["--output", "labels.xlsx"], "Cannot write a .xlsx file"),
        (VOTES, ["--question", "pet"], "Choose from: label"),
        (as_csv(ROWS), ["--format", "predictions"], "Pass the project's --label-config"),
        (json.dumps(TASKS), ["--format", "predictions", "--min-votes", "3"], "No task has 3 votes"),
        (LONG + "3,a,b,c\n", ["--output", "labels.csv"], "row 7"),
    ],
)
def test_a_refusal_names_the_cause_and_writes_nothing(content, options, message):
    result = aggregate(content, *options, ok=False)
    assert message in result.stderr
    assert not result.stdout
    assert list(Path().iterdir()) == [Path("votes")]
    assert Path("votes").read_bytes() == content.encode()


@pytest.mark.parametrize("arguments", [["aggregate"], ["report", "--output", "report.html"]])
def test_a_csv_file_loads_no_heavy_library_and_no_client(arguments):
    Path("votes").write_text(VOTES)
    command = ["-X", "importtime", "-m", "ls_misc", *arguments, "votes", "--method", "ds-em"]
    result = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"label_studio_sdk", "openpyxl", "pandas", "tensorly"}
    assert not imported & {"httpx", "ls_misc.studio.client"}


def test_a_table_with_an_annotator_column_is_never_said_to_be_wide(tmp_path):
    votes = tmp_path / "votes.csv"
    votes.write_text("task,annotator,sentiment,stars\n1,a,good,5\n")
    error = run("aggregate", votes, ok=False).stderr
    assert "--label-column" in error
    assert "--layout" not in error
