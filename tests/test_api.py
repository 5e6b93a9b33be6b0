"""The public Python API. A program written against it must keep working."""

import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ls_misc

ROWS = [(7, "a", 1), (7, "b", 1), (7, "c", 10), ("007", "a", 2), ("007", "b", 10), (8, "c", 2)]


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
        ([(1, 2, 3), (1, 3, ["cat"])], "Vote 2 is not"),
        ([{"task": 1, "annotator": 2, "label": 3}], "Vote 1 is not"),
        (pd.DataFrame(ROWS, columns=["task", "annotator", "label"]), "itertuples"),
        ([(1, None, "cat")], "no annotator"),
        ([(1, 1, 1), (1, 2, "1")], "one type"),
    ],
)
def test_bad_votes_name_the_fix(rows, advice):
    with pytest.raises(ls_misc.InputError, match=advice):
        ls_misc.aggregate(rows)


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
