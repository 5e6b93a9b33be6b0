"""An audit from its draw to its figure, on a real server."""

import json

import pytest

from ls_misc.settings import Job, Rules
from ls_misc.studio.client import Studio
from ls_misc.workflows.sync.live import LiveSyncer
from tests.live import OVERLAP_OF_2
from tests.workflows.test_review import listed, review

REVIEWER = 9
VOTES = ["cat cat cat", "dog dog dog", "bird bird bird", "cat cat dog"] * 6


@pytest.mark.parametrize("size", [0, -1, 301])
def test_a_size_that_no_tab_can_hold_is_refused(live, size):
    assert "from 1 to 300" in live.run("review", "--project", 1, "--audit", size, ok=False).stderr


def test_an_audit_is_drawn_judged_and_known_everywhere(live, faults, tmp_path):
    project, tasks = live.pets(*VOTES, "cat", "", **OVERLAP_OF_2)
    assert live.json("sync", "--project", project)["audit"] is None
    faults.sent.clear()
    planned = review(live, project, "--audit", 4, "--dry-run")
    assert (planned["audit"]["url"], faults.writes) == (None, [])
    doubts = [1 - prediction["score"] for prediction in live.predictions(project)]
    assert planned["expected_wrong"] == pytest.approx(sum(doubts), abs=0.01)

    small = review(live, project, "--audit", 4)["audit"]
    assert listed(live, small) == sorted(planned["audit"]["tasks"])
    grown = review(live, project, "--audit", 10)["audit"]
    sample = grown["tasks"]
    assert (sample[:4], listed(live, grown)) == (small["tasks"], sorted(sample))
    assert set(sample) < set(tasks[:24])
    assert all("dm/views" in path or path.endswith(f"/{project}/") for _, path in faults.writes)
    faults.sent.clear()
    for size in (10, 5):
        assert review(live, project, "--audit", size)["audit"] == {**grown, "tab": "unchanged"}
    assert faults.writes == []

    labels = live.labels(project)
    job = Job(project=project, rules=Rules(reviewers=[live.annotator(REVIEWER)]))
    with Studio(live.server) as studio:
        listener = LiveSyncer(studio, job)
        before = listener.run_if_changed(lambda: False)
        assert (before.audit.tasks, before.audit.reviewed) == (10, 0)
        # The draw follows the server's ids. Whatever it holds, unanimous tasks are overruled first.
        disputed = tasks[3:24:4]
        for at, task in enumerate(sorted(sample, key=disputed.__contains__)):
            other = "dog" if labels[task] == "bird" else "bird"
            live.annotate(task, REVIEWER, other if at < 5 else labels[task])
        after = listener.run_if_changed(lambda: False)
        assert listener.run_if_changed(lambda: False) is None
    (figure,) = after.audit.measured
    assert (figure.value, figure.tasks, after.warnings) == (0.5, 10, [])
    assert max(p["score"] for p in live.predictions(project) if p["task"] not in sample) < 0.85

    # Neither the state nor the reviewer's name is needed from here on.
    faults.sent.clear()
    for options in ((), ("--state-dir", tmp_path / "new")):
        again = live.json("sync", "--project", project, *options)
        assert again["audit"]["measured"][0]["value"] == 0.5
    assert faults.writes == []
    live.run("report", "--project", project, "--output", tmp_path / "report.html")
    assert "50% right (95% interval 19% to 81%)" in (tmp_path / "report.html").read_text()
    exported = live.json("export", "--project", project, "--output", tmp_path / "rows.jsonl")
    rows = list(map(json.loads, (tmp_path / "rows.jsonl").read_text().splitlines()))
    assert exported["audit"] == again["audit"]
    assert (exported["expected_wrong"]["answers"], exported["exported_wrong"]["answers"]) == (
        25,
        24,
    )
    doubt = sum(1 - row["confidence"] for row in rows)
    assert exported["exported_wrong"]["wrong_answers"] == pytest.approx(doubt, abs=0.02)

    live.api("DELETE", f"dm/views/{grown['url'].split('tab=')[1]}/")
    ended = live.json("sync", "--project", project)
    assert (ended["audit"], ended["statuses"]["ground-truth"]) == (None, 10)
