"""The public Python API. A program written against it must keep working."""

import json
import pickle
import random
import re
import subprocess
import sys
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from pyarrow.parquet import read_table

import ls_misc
from tests.live import run
from tests.release import projects
from tests.release.stored import recorded

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = [(7, "a", 1), (7, "b", 1), (7, "c", 10), ("007", "a", 2), ("007", "b", 10), (8, "c", 2)]


def frame_of(rows):
    return pd.DataFrame(rows, columns=["task", "worker", "label"])


def test_ids_and_labels_come_back_as_given():
    result = ls_misc.aggregate(ROWS, "mv")
    assert result.labels == {7: 1, 8: 2, "007": 2}
    assert [task.status for task in result.tasks.values()] == ["consensus", "single-vote", "tie"]
    assert result.tasks[7].probabilities == pytest.approx({1: 2 / 3, 2: 0, 10: 1 / 3})


@pytest.mark.parametrize("method", ["auto", "ds-em", "tucker+ds-em", "lrtc+mmce-o"])
def test_row_order_does_not_matter(method):
    shuffled = random.Random(0).sample(ROWS, len(ROWS))
    assert ls_misc.aggregate(shuffled, method) == ls_misc.aggregate(ROWS, method)


def test_missing_and_repeated_votes_are_counted():
    rows = [(1, 1, "cat"), (1, 1, "dog"), (1, 2, None), (2, 1, np.nan), (2, 2, pd.NA)]
    result = ls_misc.aggregate(rows)
    assert result.labels == {1: "dog"}
    assert sorted(result.summary.left_out.values()) == [1, 3]


def test_a_scale_may_have_a_step_that_nobody_chose():
    labels = dict(enumerate(["low", "mid", "top"] * 10))
    rows = [(task, annotator, label) for task, label in labels.items() for annotator in range(4)]
    with pytest.raises(ls_misc.InputError, match="class-order"):
        ls_misc.aggregate(rows, "mmce-o")
    result = ls_misc.aggregate(rows, "mmce-o", class_order=["low", "mid", "high", "top"])
    assert result.labels == labels


def test_numbers_are_a_scale_unless_they_are_said_to_be_names():
    rows = [("t", "a", 1), ("t", "b", 4), ("t", "c", 7)]
    assert ls_misc.aggregate(rows, "mv").labels == {"t": 4}
    as_names = ls_misc.aggregate(rows, "mv", class_order=["none"]).tasks["t"]
    assert (as_names.label, list(as_names.probabilities)) == (1, [1, 4, 7])


@pytest.mark.parametrize(
    ("rows", "advice"),
    [
        ([], "no votes"),
        ([(1, 2)], "Vote 1 is not"),
        ([(1, 2, 3), (1, 3, ["cat"])], "make every label a list"),
        ([(1, 2, [1]), (1, 3, [[1]])], "Vote 2 is not"),
        ([(1, 2, ["cat", None])], "missing value"),
        ("votes.csv", "ls_misc.read"),
        ([{"task": 1, "annotator": 2, "label": 3}], "Vote 1 is not"),
        (pd.DataFrame(ROWS, columns=["task", "rater", "label"]), "frame.rename"),
        (frame_of(ROWS).assign(annotator=1), "one column each"),
        (frame_of(ROWS).assign(question=list("ababab")), "groupby"),
        ([(1, None, "cat")], "no annotator"),
        ([(1, 1, 1), (1, 2, "1")], "one type"),
    ],
)
def test_bad_votes_name_the_fix(rows, advice):
    with pytest.raises(ls_misc.InputError, match=advice):
        ls_misc.aggregate(rows)


def test_a_data_frame_gives_what_its_rows_give():
    result = ls_misc.aggregate(frame_of(ROWS).assign(note="x").iloc[:, ::-1], "mv")
    assert result == ls_misc.aggregate(ROWS, "mv")
    frame = result.to_frame(min_votes=2)
    assert frame[["task", "label"]].to_numpy().tolist() == [[7, 1], ["007", 2]]
    assert frame["label_classes"][0] == [1, 2, 10]
    assert frame["label_probabilities"][0] == pytest.approx([2 / 3, 0, 1 / 3])
    assert result.to_frame(min_votes=9).empty


def test_a_result_can_be_pickled():
    result = ls_misc.aggregate(ROWS)
    copy = pickle.loads(pickle.dumps(result))
    assert copy == result
    assert copy.to_frame().equals(result.to_frame())


def test_lists_are_a_multiple_choice_and_a_tuple_is_one_label():
    first = [["a; b", 1], np.array([1]), {1, "a; b", "c"}]
    rows = [(0, who, ticks) for who, ticks in enumerate(first)]
    rows += [(1, 0, []), (1, 1, []), (1, 2, None)]
    result = ls_misc.aggregate(frame_of(rows), "mv")
    assert result.labels == {0: [1, "a; b"], 1: []}
    assert result.tasks[0].probabilities == pytest.approx({1: 1, "a; b": 2 / 3, "c": 1 / 3})
    assert result.tasks[1].votes == 2
    frame = result.to_frame()
    assert (frame["label"][0], frame["label_classes"][0]) == ([1, "a; b"], [1, "a; b", "c"])
    assert ls_misc.aggregate(rows[3:]).labels == {1: []}
    assert ls_misc.aggregate([(0, 0, (1, 2)), (0, 1, (1, 2))]).labels == {0: (1, 2)}


def test_numbers_are_measurements_when_asked():
    rows = [("t", "a", 10), ("t", "b", "11.5"), ("t", "c", np.float32(12.5)), ("t", "d", 13)]
    result = ls_misc.aggregate(rows, numbers=True)
    assert 11.5 < result.labels["t"] < 12.5
    assert result.to_frame()["label"].dtype == float
    for label in ("many", float("inf"), [1], True):
        with pytest.raises(ls_misc.InputError, match="not a number"):
            ls_misc.aggregate([*rows, ("t", "e", label)], numbers=True)


def test_gold_labels_win_and_score_the_annotators():
    rows = [(task, who, "cat") for task in range(3) for who in ("Gold", "b")]
    with pytest.warns(UserWarning, match="gold names 1 task with no vote: 9"):
        result = ls_misc.aggregate(rows, "mv", gold=pd.Series({0: "dog", 1: None, 9: "cat"}))
    assert result.labels == {0: "dog", 1: "cat", 2: "cat"}
    assert (result.tasks[0].status, result.tasks[0].votes) == ("ground-truth", 2)
    assert result.annotator_frame().set_index("annotator")["ground_truth_accuracy"]["Gold"] == 0
    assert ls_misc.aggregate(rows, gold={}) == ls_misc.aggregate(rows)
    for gold, advice in [
        ({"0": "cat"}, "same type"),
        (["cat"], "a dict"),
        (frame_of(rows), "a dict"),
        (pd.Series(["cat", "dog"], [0, 0]), "two different"),
    ]:
        with pytest.raises(ls_misc.InputError, match=advice):
            ls_misc.aggregate(rows, gold=gold)


def test_gold_labels_do_not_raise_agreement():
    draw = random.Random(0)
    rows = [(task, who, draw.choice("ab")) for task in range(30) for who in range(2)]
    gold = {task: label for task, who, label in rows if who == 0}
    plain, helped = (ls_misc.aggregate(rows, "mv", gold=g).agreement_frame() for g in (None, gold))
    assert helped.equals(plain)


def test_the_report_takes_ids_of_any_type(tmp_path):
    rows = [(UUID(int=1), np.int64(who), label) for who, label in enumerate("aab")]
    ls_misc.aggregate(rows, "mv").write_report(tmp_path / "report.json")
    assert list(json.loads((tmp_path / "report.json").read_bytes())["tasks"]) == [str(UUID(int=1))]


def test_empty_text_is_a_label_with_a_warning():
    with pytest.warns(UserWarning, match="make it None"):
        assert ls_misc.aggregate([(1, "a", ""), (1, "b", "")]).labels == {1: ""}


def test_warnings_are_the_commands_and_point_at_the_caller(tmp_path):
    rows = [("1", "a", "Cat"), ("1", "b", "cat")]
    frame_of(rows).to_csv(path := tmp_path / "votes.csv", index=False)
    printed = json.loads(run("aggregate", path, "-o", tmp_path / "out.csv", "--json").stdout)
    for call, votes in [(ls_misc.aggregate, rows), (ls_misc.read, path)]:
        with pytest.warns(UserWarning, match="Cat") as caught:
            call(votes)
        assert [str(warning.message) for warning in caught] == printed["warnings"]
        assert caught[0].filename == __file__


def test_reading_files_gives_the_commands_figures(tmp_path):
    export, config = tmp_path / "export.json", tmp_path / "config.xml"
    export.write_text(json.dumps(recorded("0.1.0/every-kind")["tasks"]))
    config.write_text(projects.CONFIG, encoding="utf-8")
    result = ls_misc.read([export], "mv", label_config=str(config))
    assert set(tmp_path.iterdir()) == {export, config}

    files = export, "--label-config", config, "--method", "mv"
    run("aggregate", *files, "--min-votes", 1, "-o", tmp_path / "out.parquet")
    result.to_frame().to_parquet(tmp_path / "frame.parquet")
    frame, file = (read_table(tmp_path / f"{name}.parquet") for name in ("frame", "out"))
    assert frame.to_pylist() == file.to_pylist()

    result.write_report(tmp_path / "ours.json")
    ours = json.loads((tmp_path / "ours.json").read_bytes())
    run("report", *files, "--output", tmp_path / "theirs.json")
    theirs = json.loads((tmp_path / "theirs.json").read_bytes())
    assert {**ours, "created_at": ""} == {**theirs, "created_at": ""}
    tone = next(question for question in theirs["questions"] if question["name"] == "tone")
    alpha = result.agreement_frame().set_index("question")["alpha"]["tone"]
    assert alpha == tone["agreement"]["alpha"]["value"]
    accuracy = result.annotator_frame().query("question == 'tone'")["accuracy"]
    assert accuracy.tolist() == [one["accuracy"]["value"] for one in tone["annotators"]]
    with pytest.raises(ls_misc.InputError, match="is an input"):
        result.write_report(export)


def test_reading_a_project_writes_nothing(live, tmp_path, monkeypatch):
    project, tasks = live.pets("cat cat dog", "dog dog dog")
    monkeypatch.setenv("LS_MISC_STATE_DIR", str(tmp_path / "state"))
    rules = ls_misc.Rules(exclude_annotators=["annotator-3@example.com"])
    result = ls_misc.read(project, "mv", url=live.url, api_key=live.token, rules=rules)
    assert (list(tmp_path.iterdir()), live.predictions(project)) == ([], [])
    assert result.to_frame()[["task", "pet", "text"]].to_numpy().tolist() == [
        [tasks[0], "cat", "Pet 0"],
        [tasks[1], "dog", "Pet 1"],
    ]
    assert set(result.annotator_frame()["annotator"]) == {live.annotator(1), live.annotator(2)}


@pytest.mark.parametrize(
    ("source", "options", "advice"),
    [
        ("no-such-file.csv", {}, "no-such-file.csv"),
        ([], {}, "list of paths"),
        (ROWS, {}, "ls_misc.aggregate"),
        (frame_of(ROWS), {}, "ls_misc.aggregate"),
        (3, {"sheet": "a"}, "A project takes no sheet"),
        ("3", {"url": "http://127.0.0.1"}, "as a number"),
        ("votes.csv", {"method": 3}, "a name such as"),
        ("votes.csv", {"task": "id"}, "task_column"),
        ("votes.csv", {"no_votes": "NA"}, "takes a list"),
    ],
)
def test_bad_sources_name_the_fix(source, options, advice):
    with pytest.raises(ls_misc.InputError, match=advice):
        ls_misc.read(source, **options)


def test_pandas_is_imported_only_for_a_frame(tmp_path):
    frame_of(ROWS).to_csv(tmp_path / "votes.csv", index=False)
    code = (
        f"import sys, ls_misc; ls_misc.aggregate({ROWS}).labels; "
        "ls_misc.read(sys.argv[1]).write_report(sys.argv[2]); print('pandas' in sys.modules)"
    )
    command = [sys.executable, "-c", code, tmp_path / "votes.csv", tmp_path / "report.html"]
    assert subprocess.check_output(command, text=True) == "False\n"


def test_rules_refuse_a_bare_string():
    with pytest.raises(ls_misc.InputError, match="takes a list"):
        ls_misc.Rules(questions="topic")


def test_your_own_completer_runs_in_the_loop():
    class Opposite:
        converged = True

        def complete(self, tensor, start=None):
            self.entries = tensor.to_dense()[:, :, ::-1]
            return self

        def block(self, annotators, tasks):
            return self.entries[annotators, tasks]

    loop = ls_misc.MiSC(ls_misc.Method("mv").build(), Opposite(), rounds=1)
    assert ls_misc.aggregate([(1, 1, "a"), (2, 1, "b")], loop).labels == {1: "b", 2: "a"}


def test_sync(live):
    project, (task,) = live.pets("cat cat dog dog dog")
    rules = ls_misc.Rules(exclude_annotators=[live.annotator(4), live.annotator(5)])
    summary = ls_misc.sync(project, "mv", url=live.url, api_key=live.token, rules=rules)
    assert summary.created == 1
    assert live.labels(project) == {task: "cat"}


def test_the_code_in_the_manual_runs():
    page = (Path(__file__).parent.parent / "docs" / "python.md").read_text(encoding="utf-8")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["result"].summary.votes == 4
    assert [name for name in ls_misc.__all__ if f"`{name}" not in page] == []
