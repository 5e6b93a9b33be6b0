"""By default a finished task counts with the votes it has, and an unfinished one needs two."""

import csv
import json

import pytest

from ls_misc.settings import Job, Method
from ls_misc.studio.client import Studio
from ls_misc.workflows.sync.live import LiveSyncer
from tests.live import choice, run
from tests.questions.helpers import choices, ticks, view
from tests.workflows.label_stream import overlaps
from tests.workflows.test_withholding import prelabel, setup, sync, unfinished

TWO_QUESTIONS = view(choices("pet", "cat", "dog"), choices("mood", "calm", "wild"))


def exported(live, project, folder, *options):
    path = folder / "rows.csv"
    live.run("export", "--project", project, "--per-task", "--output", path, *options)
    return {int(row["task"]) for row in csv.DictReader(path.read_text("utf-8-sig").splitlines())}


def answered(live, project):
    """The questions that each task's prediction answers."""
    return {p["task"]: {e["from_name"] for e in p["result"]} for p in live.predictions(project)}


def test_a_project_without_overlap_is_synced_exported_reviewed_and_audited(live, tmp_path):
    project, (*tasks, _) = live.pets("cat", "- dog", "dog", "")
    said = live.run("sync", "--project", project).stdout
    assert f"ls-misc setup --project {project} --overlap 3" in said
    assert "--task-column" not in said
    assert live.labels(project) == dict(zip(tasks, ["cat", "dog", "dog"], strict=True))
    assert exported(live, project, tmp_path) == {*tasks}
    done = live.json("review", "--project", project, "--max-confidence", 1, "--audit", 3)
    assert {one["task"] for one in done["tasks"]} == {*done["audit"]["tasks"]} == {*tasks}
    live.run("report", "--project", project, "--output", tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["doubtful"]["total"], report["summary"]["audit"]["tasks"]) == (3, 3)


def test_under_an_overlap_share_only_the_unfinished_tasks_wait(live, tmp_path):
    project, tasks = live.pets(
        *["cat"] * 4,
        maximum_annotations=2,
        overlap_cohort_percentage=50,
        show_collab_predictions=False,
    )
    finished = {*tasks} - unfinished(live, project)
    assert sync(live, project)["too_few_votes"] == len(finished) == 2
    assert live.labels(project).keys() == exported(live, project, tmp_path) == finished


def test_an_explicit_minimum_holds_for_every_task(live, tmp_path):
    project, (lone, pair) = live.pets("cat", "dog dog")
    assert sync(live, project, "--min-votes", 2)["too_few_votes"] == 1
    assert live.labels(project).keys() == {pair}
    assert exported(live, project, tmp_path, "--min-votes", 2) == {pair}
    assert "another --min-votes" in sync(live, project)["warnings"][-1]
    assert live.labels(project).keys() == {lone, pair}


def test_a_finished_task_counts_when_its_other_annotation_is_no_vote(live):
    project, (excluded, accepted, short) = live.pets(
        "cat - dog", "dog dog", "cat", maximum_annotations=2, show_collab_predictions=False
    )
    sync(live, project)
    ours = next(p for p in live.predictions(project) if p["task"] == accepted)
    first, _ = live.api("GET", f"tasks/{accepted}/annotations/")
    live.annotate(accepted, 4, ours["result"], parent_prediction=ours["id"])
    live.api("DELETE", f"annotations/{first['id']}/")
    done = sync(live, project, "--exclude-annotator", live.annotator(3))
    assert done["left_out"] == {"excluded annotator": 1, "our own prediction, unchanged": 1}
    assert live.labels(project) == {excluded: "cat", accepted: "dog"}
    assert unfinished(live, project) == {short}


def test_a_lone_answer_counts_unless_others_left_its_question_empty(live):
    project = live.project(TWO_QUESTIONS)
    both, one = ticks(pet="cat", mood="calm"), ticks(pet="cat")
    votes = [[both], [both, one], [both]]
    alone, outvoted, reviewed = live.add_tasks(
        project,
        [
            {"data": {"text": "Pet"}, "annotations": list(map(live.annotation, (1, 2), results))}
            for results in votes
        ],
    )
    for reviewer in (3, 4):
        live.annotate(reviewed, reviewer, ticks(pet="dog"))
    sync(live, project, "--reviewer", live.annotator(3), "--reviewer", live.annotator(4))
    assert answered(live, project) == {
        alone: {"pet", "mood"},
        outvoted: {"pet"},
        reviewed: {"pet", "mood"},
    }


@pytest.mark.parametrize("first_is_finished", [True, False])
def test_a_lone_vote_is_kept_from_the_duplicate_that_waits_for_the_second(live, first_is_finished):
    project = live.project(show_collab_predictions=False)
    tasks = live.add_tasks(project, [{"data": {"text": "Pet"}}] * 2)
    done, waiting = tasks if first_is_finished else reversed(tasks)
    live.annotate(done, 1, "cat")
    assert sync(live, project, "--match-on", "text")["waiting"] == 1
    assert live.labels(project) == {done: "cat"}
    live.annotate(waiting, 2, "cat")
    sync(live, project, "--match-on", "text")
    assert live.labels(project) == {done: "cat", waiting: "cat"}


def test_a_pooled_vote_does_not_finish_a_task(live):
    project, (own, _) = live.pets("cat", "", show_collab_predictions=False)
    other, _ = live.pets("", "- dog")
    sync(live, project, "--merge-project", other, "--match-on", "text")
    assert live.labels(project) == {own: "cat"}


def test_a_listener_follows_a_task_that_a_skip_finishes(live):
    project, (task, _) = live.pets(
        "cat", "dog dog", maximum_annotations=2, skip_queue="IGNORE_SKIPPED"
    )
    with Studio(live.server) as studio:
        syncer = LiveSyncer(studio, Job(project=project, method=Method("mv")))
        syncer.run_if_changed(bool)
        skip = live.annotate(task, 2, [], was_cancelled=True)
        assert syncer.run_if_changed(bool).created == 1
        live.api("DELETE", f"annotations/{skip['id']}/")
        assert syncer.run_if_changed(bool).removed == 1


@pytest.mark.parametrize("prelabels", [True, False])
def test_a_lone_vote_goes_back_only_if_in_doubt_and_then_without_our_answer(live, prelabels):
    project, _ = live.pets("cat", "- dog", show_collab_predictions=prelabels)
    job = "sync", "--project", project, "--target-confidence"
    assert live.json(*job, 0.2)["more_votes"]["raised"] == {}
    assert len(live.labels(project)) == 2
    live.run(*job, 0.999)
    assert (overlaps(live, project), live.labels(project)) == ([2, 2], {})


def test_setup_takes_lone_answers_off_the_tasks_that_it_reopens(live):
    project, tasks = live.pets("cat", "- dog")
    prelabel(live, project, tasks)
    assert sync(live, project)["created"] == 2
    setup(live, project, "--overlap", 2)
    assert (unfinished(live, project), live.labels(project)) == ({*tasks}, {})


def test_a_confidence_limit_names_the_people_whose_lone_votes_it_drops(live, tmp_path):
    shared = ["cat cat dog", "dog dog cat", "bird bird cat", "cat cat cat"] * 6
    project, _ = live.pets(*shared, *["cat", "- - dog"] * 5)
    output = "--output", tmp_path / "rows.csv"
    said = live.run("export", "--project", project, "--min-confidence", 0.7, *output).stdout
    assert "Lone votes dropped: annotator-3@example.com loses 5 of 5 tasks (100%). " in said


@pytest.mark.parametrize(("options", "n_rows"), [((), 3), (("--min-votes", 2), None)])
def test_an_export_without_overlap_gives_a_row_for_each_task(tmp_path, options, n_rows):
    tasks = [
        {"id": n, "data": {"text": "Pet"}, "annotations": [{"completed_by": n, "result": result}]}
        for n, result in enumerate(map(choice, ["cat", "dog", "cat"]), 1)
    ]
    source, rows = tmp_path / "export.json", tmp_path / "rows.jsonl"
    source.write_text(json.dumps(tasks))
    run("aggregate", source, "--per-task", "--output", rows, *options, ok=bool(n_rows))
    assert (len(rows.read_text().splitlines()) if rows.exists() else None) == n_rows
