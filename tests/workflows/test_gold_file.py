"""When a project's gold file is read, and for which questions."""

import pytest

from tests.live import choice

LINES = (
    '<View><Repeater on="$lines" indexFlag="{{idx}}">'
    '<Text name="line_{{idx}}" value="$lines[{{idx}}].text"/>'
    '<Choices name="ok_{{idx}}" toName="line_{{idx}}"><Choice value="yes"/><Choice value="no"/>'
    "</Choices></Repeater></View>"
)


@pytest.mark.parametrize("table", ["task,ok_0,ok_1\n{},yes,no\n", "task,ok_1\n{},no\n"])
def test_gold_answers_a_repeater_s_later_questions(live, tmp_path, table):
    project = live.project(LINES)
    result = [item for at in (0, 1) for item in choice("yes", f"ok_{at}", f"line_{at}")]
    votes = [live.annotation(number, result) for number in (1, 2)]
    lines = [{"text": "One"}, {"text": "Two"}]
    (task,) = live.add_tasks(project, [{"data": {"lines": lines}, "annotations": votes}])
    (gold := tmp_path / "gold.csv").write_text(table.format(task))
    live.run("sync", "--project", project, "--method", "mv", "--gold", gold)
    (prediction,) = live.predictions(project)
    answers = {item["from_name"]: item["value"]["choices"] for item in prediction["result"]}
    assert answers == {"ok_0": ["yes"], "ok_1": ["no"]}


def test_a_bad_gold_file_is_refused_before_any_task_is_read(live, faults, tmp_path):
    project, _ = live.pets("cat cat")
    (gold := tmp_path / "gold.csv").write_text("task\n")
    assert (
        "needs a header" in live.run("sync", "--project", project, "--gold", gold, ok=False).stderr
    )
    assert ("GET", "/api/tasks/") not in faults.sent
