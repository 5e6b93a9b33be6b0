"""The commands on a project in which each task has one annotator."""

import csv
import json

from ls_misc.demo import sample
from ls_misc.demo.project import load_sample
from ls_misc.studio.client import Studio
from tests.listener.process import Listener, eventually


def test_the_wrong_labels_are_found_reviewed_and_sent_back(live, tmp_path):
    tickets = sample.tickets()[:120]
    with Studio(live.server) as studio:
        project, truth = load_sample(studio, "Tickets", tickets)
    given = {
        task: vote
        for task, one in zip(truth, tickets, strict=True)
        for vote, _ in one.votes.values()
    }
    wrong = {task for task, label in given.items() if label != truth[task]}
    ours = "--project", project

    assert {check["status"] for check in live.json("setup", *ours)["checks"]} == {"ok"}
    synced = live.json("sync", *ours)
    assert synced["warnings"] == []
    expected = synced["expected_wrong"]
    assert expected["wrong_answers_low"] <= len(wrong) <= expected["wrong_answers_high"]
    assert live.labels(project) == given

    in_tab = live.json("review", *ours)["tasks"]
    assert in_tab[0]["suggested"] == truth[in_tab[0]["task"]]
    first = [doubt["task"] for doubt in in_tab[: len(wrong)]]
    assert len(wrong.intersection(first)) >= 0.8 * len(wrong) > 0

    live.run("report", *ours, "--output", tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    suspect = report["questions"][0]["disputed"]["rows"][0]
    assert suspect["suggestion"]["label"] == truth[suspect["task"]]
    assert report["tasks"][str(suspect["task"])]["url"].endswith(f"?task={suspect['task']}")

    live.run("export", *ours, "--output", tmp_path / "labels.csv")
    with (tmp_path / "labels.csv").open(newline="") as stream:
        assert {int(row["task"]): row["label"] for row in csv.DictReader(stream)} == given

    with Listener(tmp_path, live.env) as listener:
        listener.start(*ours)
        eventually(lambda: "may be wrong" in listener.request("GET", "/").text)

    raised = live.json("sync", *ours, "--target-confidence", 0.7)["more_votes"]["raised"]
    assert len(wrong.intersection(map(int, raised))) >= 0.8 * len(wrong)
    assert len(raised) < 2 * len(wrong)
