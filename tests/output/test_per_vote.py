"""``--per-vote``: a row for each vote, beside the consensus."""

import csv
import io
import json

import pyarrow.parquet as pq
import pytest

from tests.live import run
from tests.questions import every_kind
from tests.questions.helpers import annotation

VOTES = """task,annotator,label,created_at
1,ann,cat,2026-03-01T10:00Z
1,bob,cat,2026-03-01T11:00Z
1,=cy(),=dog(),2026-03-01T12:00Z
2,ann,cat,2026-03-02T10:00Z
"""


@pytest.fixture
def votes(tmp_path):
    (path := tmp_path / "votes.csv").write_text(VOTES)
    return path


def rows_of(*arguments):
    printed = run("aggregate", *arguments, "--per-vote", "--format", "jsonl").stdout
    return list(map(json.loads, printed.splitlines()))


def test_csv_has_each_vote_and_is_safe_in_spreadsheets(votes):
    printed = run("aggregate", votes, "--per-vote", "--method", "mv").stdout
    rows = {(row["task"], row["annotator"]): row for row in csv.DictReader(io.StringIO(printed))}
    assert len(rows) == 4
    assert rows["1", "'=cy()"] == {
        **dict.fromkeys(["item", "region", "name", "seconds"], ""),
        "task": "1",
        "question": "label",
        "annotator": "'=cy()",
        "answer": "'=dog()",
        "consensus": "cat",
        "confidence": "0.6667",
        "status": "consensus",
        "agrees": "false",
        "time": "2026-03-01T12:00:00+00:00",
    }


def test_limits_apply_and_gold_is_nobodys_vote(votes, tmp_path):
    (gold := tmp_path / "gold.csv").write_text("task,label\n1,=dog()\n")
    found = rows_of(votes, "--gold", gold, "--min-votes", 2)
    assert {row["annotator"]: row["agrees"] for row in found} == {
        "ann": False,
        "bob": False,
        "=cy()": True,
    }
    assert [row["task"] for row in rows_of(votes, "--method", "mv", "--min-confidence", 0.9)] == [
        "2"
    ]


def test_json_and_parquet_have_the_same_rows(votes, tmp_path):
    for name in "votes.json", "votes.parquet":
        run("aggregate", votes, "--per-vote", "--output", tmp_path / name)
    assert json.loads((tmp_path / "votes.json").read_text()) == rows_of(votes)
    assert pq.read_table(tmp_path / "votes.parquet").to_pylist() == rows_of(votes)


def test_a_drawing_is_one_vote_and_a_hidden_question_has_no_consensus(tmp_path):
    place = {"start": 0, "end": 3, "text": "The", "labels": ["Place"]}
    span = {"id": "a", "from_name": "entity", "to_name": "text", "type": "labels", "value": place}
    results = [[*result, span] for result in every_kind.RESULTS[:2]] + every_kind.RESULTS[2:]
    annotations = [annotation(n, result) for n, result in enumerate(results, 1)]
    export, config = tmp_path / "export.json", tmp_path / "config.xml"
    export.write_text(json.dumps([{"id": 1, "data": every_kind.DATA, "annotations": annotations}]))
    config.write_text(every_kind.CONFIG)
    found = rows_of(export, "--label-config", config)
    third = {(row["question"], row["item"]): row for row in found if row["annotator"] == 3}
    assert [row["agrees"] for row in found if row["question"] == "entity"] == [True, True, False]
    assert third["entity", None]["consensus"].startswith("Place ")
    assert (third["fault", None]["consensus"], third["fault", None]["agrees"]) == (None, None)
    assert third["side", 1]["answer"] == "Back"


@pytest.mark.parametrize("other", [["--per-task"], ["--format", "coco"]])
def test_options_that_clash_are_refused(votes, other):
    assert "--per-vote" in run("aggregate", votes, "--per-vote", *other, ok=False).stderr


def test_export_names_the_annotators(live):
    project, _ = live.pets("cat cat dog")
    printed = live.run("export", "--project", project, "--per-vote", "--output", "-").stdout
    agrees = {row["name"]: row["agrees"] for row in csv.DictReader(io.StringIO(printed))}
    assert agrees == {f"annotator-{n}@example.com": str(n < 3).lower() for n in (1, 2, 3)}
