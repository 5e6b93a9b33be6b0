"""A project with one annotator for each task, whose texts show the wrong labels."""

import os
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing

import pytest

from benchmarks.common.simulate_texts import simulate_texts, votes_on
from ls_misc.decide import content_scores
from ls_misc.studio.client import Studio
from ls_misc.workflows.sync.refresh import read_in_full, refresh
from tests.fake_studio import fake_studio
from tests.live import choice
from tests.studio.test_idle_sync import HEAVY, LIST_MODULES

PETS = {"a": "cat", "b": "dog", "c": "bird"}
TEXTS, TRUTH = simulate_texts(170, clarity=0.5)
VOTES = votes_on(TRUTH, accuracy=[0.9, 0.9])
LABELLED = 150


@pytest.fixture
def project(live):
    """The project, its tasks and the wrong ones. The last tasks have no annotation yet."""
    project = live.project(show_collab_predictions=False)
    rows = [
        {
            "data": {"text": TEXTS[at], "private": f"hidden {TRUTH[at]}"},
            "annotations": [live.annotation(who + 1, PETS[label])] if at < LABELLED else [],
        }
        for at, who, label in VOTES
    ]
    tasks = live.add_tasks(project, rows)
    wrong = {tasks[at] for at, _, label in VOTES[:LABELLED] if label != TRUTH[at]}
    return project, tasks, wrong


def scores(live, project):
    return {one["task"]: one["score"] for one in live.predictions(project)}


def stored_tasks(folder):
    (path,) = folder.rglob("*.sqlite3")
    with closing(sqlite3.connect(path)) as db:
        return b"".join(zlib.decompress(row) for (row,) in db.execute("SELECT record FROM tasks"))


def test_a_sync_scores_lone_labels_by_their_text_and_then_stays_put(
    live, project, faults, tmp_path, monkeypatch
):
    project, tasks, wrong = project
    options = "--project", project, "--state-dir", tmp_path
    summary = live.json("sync", *options)
    assert summary["content"][0]["worth"] > 0.5
    assert live.labels(project) == {tasks[at]: PETS[y] for at, _, y in VOTES[:LABELLED]}
    before = scores(live, project)
    assert len(wrong.intersection(sorted(before, key=before.get)[: len(wrong)])) > 0.7 * len(wrong)
    assert TEXTS[0].encode() in stored_tasks(tmp_path)
    assert b"hidden" not in stored_tasks(tmp_path)

    script = f"{LIST_MODULES}; import ls_misc.__main__"
    command = [sys.executable, "-c", script, "sync", *map(str, options)]
    printed = subprocess.check_output(command, env=os.environ | live.env, text=True)
    assert f"0 created, 0 updated, 0 removed, {LABELLED} unchanged" in printed
    assert not set(printed.splitlines()[-1].split()) & {*HEAVY, "sklearn"}

    # A new vote is judged by the score that its task got ahead, and moves few others.
    monkeypatch.delattr(content_scores, "Features")
    mistaken = next(label for key, label in PETS.items() if key != TRUTH[LABELLED])
    live.annotate(tasks[LABELLED], 1, choice(mistaken))
    live.run("sync", *options)
    after = scores(live, project)
    assert after.pop(tasks[LABELLED]) < 0.5
    assert sum(after[task] != score for task, score in before.items()) < 0.1 * LABELLED

    live.run("sync", *options, "--content", "off")
    assert TEXTS[0].encode() not in stored_tasks(tmp_path)


def test_reading_the_text_forgets_nothing_that_only_the_state_knew():
    with fake_studio() as fake, Studio(fake.server) as studio:
        project, _ = fake.pets("cat dog")
        settings = studio.project(project)
        old = read_in_full(studio, settings, ())
        (task,) = old.tasks.values()
        edit = {"result": choice("bird"), "updated_by": fake.annotator(3)}
        fake.backend.skew += 60
        fake.api("PATCH", f"annotations/{task.annotations[0].id}/", edit)
        (task,) = refresh(studio, settings, ["text"], old).snapshot.tasks.values()
    assert task.data == {"text": "Pet 0"}
    assert "cat" in task.annotations[0].former


def test_second_votes_go_where_the_content_disputes_the_first(live, project):
    project, _, wrong = project
    summary = live.json("sync", "--project", project, "--target-confidence", 0.6, "--dry-run")
    raised = set(map(int, summary["more_votes"]["raised"]))
    assert len(raised & wrong) > 0.7 * max(len(wrong), len(raised))


def test_corrections_reach_the_predictions_and_the_export(live, project):
    project, tasks, wrong = project
    options = "--project", project, "--content", "correct"
    summary = live.json("sync", *options)
    labels = live.labels(project)
    assert sum(labels[tasks[at]] != PETS[TRUTH[at]] for at in range(LABELLED)) < len(wrong) / 2
    exported = live.run("export", *options, "--format", "csv", "-o", "-").stdout
    assert exported.count(",corrected,") == summary["statuses"]["corrected"] > 0
    refused = live.run("sync", "--project", project, "--content-field", "txet", ok=False)
    assert "No task has a text or a list of numbers in 'txet'" in refused.stderr
    assert live.labels(project) == labels
