"""Syncing a project on a real server."""

import csv
import json

import pytest

from ls_misc.demo.project import load_votes
from ls_misc.files import read_votes
from ls_misc.settings import FileOptions, Rules
from ls_misc.studio.client import Studio
from tests.live import OVERLAP_OF_2, choice, run

VOTES = ("cat cat dog", "dog dog dog", "bird bird -", "cat - -", "")
VECTORS = '<View><Image name="map" value="$map"/><Vector name="road" toName="map"/></View>'


def sync(live, project, *options):
    return live.json("sync", "--project", project, "--method", "mv", *options)


def counts(summary):
    return [summary[key] for key in ("created", "updated", "removed", "unchanged")]


def test_each_task_with_enough_votes_gets_one_prediction(live):
    project, tasks = live.pets(*VOTES, **OVERLAP_OF_2)
    summary = sync(live, project)
    assert live.labels(project) == dict(zip(tasks, ["cat", "dog", "bird"], strict=False))
    assert [p["score"] for p in live.predictions(project)] == pytest.approx([2 / 3, 1, 1], abs=1e-3)
    assert counts(summary) == [3, 0, 0, 0]
    assert [summary[key] for key in ("tasks", "unlabelled_tasks", "too_few_votes")] == [5, 1, 1]


def test_an_unchanged_project_gets_no_writes(live, faults):
    project, _ = live.pets(*VOTES, **OVERLAP_OF_2)
    live.run("sync", "--project", project)
    faults.sent.clear()
    assert counts(live.json("sync", "--project", project)) == [0, 0, 0, 3]
    assert faults.writes == []


def test_a_dry_run_tells_the_plan_and_writes_nothing(live, faults):
    project, _ = live.pets(*VOTES, **OVERLAP_OF_2)
    output = live.run("sync", "--project", project, "--dry-run", "--min-votes", 1).stdout
    assert "(dry run, nothing written): 4 created, 0 updated" in output
    assert faults.writes == []


def test_changes_are_made_in_place_and_labels_go_first(live, faults):
    project, tasks = live.pets("cat cat", "cat cat dog", "bird bird", **OVERLAP_OF_2)
    sync(live, project)
    before = live.predictions(project)
    live.annotate(tasks[0], 3, "dog")
    live.annotate(tasks[1], 1, "dog")
    last_but_one = live.api("GET", f"tasks/{tasks[2]}/annotations/")[0]
    live.api("DELETE", f"annotations/{last_but_one['id']}/")
    faults.sent.clear()

    assert counts(sync(live, project)) == [0, 2, 1, 0]
    assert live.labels(project) == {tasks[0]: "cat", tasks[1]: "dog"}
    paths = [f"/api/predictions/{prediction['id']}/" for prediction in before]
    assert faults.writes == [("PATCH", paths[1]), ("DELETE", paths[2]), ("PATCH", paths[0])]


def test_the_last_stale_prediction_is_removed_too(live):
    project, _ = live.pets("cat", **OVERLAP_OF_2)
    sync(live, project, "--min-votes", 1)
    assert counts(sync(live, project)) == [0, 0, 1, 0]
    assert live.labels(project) == {}


def test_few_predictions_go_singly_and_many_in_bulk(live, faults):
    few, _ = live.pets("cat cat", "dog dog")
    many, _ = live.pets(*["cat cat"] * 30)
    sync(live, few)
    sync(live, many)
    single, bulk = "/api/predictions/", f"/api/projects/{many}/import/predictions"
    assert [path for _, path in faults.writes] == [single, single, bulk]
    assert len(live.labels(many)) == 30


def test_sync_and_clear_leave_everything_else_alone(live):
    project, tasks = live.pets(*VOTES, **OVERLAP_OF_2)
    body = {"task": tasks[0], "result": choice("bird"), "score": 0.1, "model_version": "other"}
    live.api("POST", "predictions/", body)
    live.api("PATCH", f"projects/{project}/", {"model_version": "other"})

    def everything_else():
        listed = live.api("GET", "tasks/", project=project, fields="all")["tasks"]
        settings = live.api("GET", f"projects/{project}/")
        return (
            [
                (t["data"], [(a["result"], a["updated_at"]) for a in t["annotations"]])
                for t in listed
            ],
            [(p["id"], p["updated_at"]) for p in live.predictions(project, "other")],
            [settings[key] for key in ("model_version", "show_collab_predictions")],
        )

    before = everything_else()
    sync(live, project)
    assert live.json("clear", "--project", project, "--dry-run")["removed"] == 3
    assert len(live.labels(project)) == 3
    assert "Removed 3 predictions" in live.run("clear", "--project", project).stdout
    assert live.labels(project) == {}
    assert everything_else() == before
    assert counts(sync(live, project)) == [3, 0, 0, 0]


def test_the_label_stream_is_not_prefilled(live):
    project, _ = live.pets("cat cat", maximum_annotations=3, show_collab_predictions=False)
    assert sync(live, project)["warnings"] == []
    assert len(live.labels(project)) == 1
    assert live.api("GET", f"projects/{project}/next/")["predictions"] == []


def test_a_project_that_prefills_the_consensus_is_warned_and_not_changed(live):
    project, _ = live.pets("cat cat")
    sync(live, project)
    live.api("PATCH", f"projects/{project}/", {"model_version": "ls-misc"})
    assert "pre-fills the label stream" in sync(live, project)["warnings"][0]
    assert live.api("GET", f"projects/{project}/")["show_collab_predictions"] is True


def test_a_converted_prediction_never_votes_even_after_it_is_cleared(live):
    project, _ = live.pets("cat cat dog")
    sync(live, project)
    action = {"selectedItems": {"all": True, "excluded": []}, "model_version": "ls-misc"}
    live.api("POST", "dm/actions/", action, id="predictions_to_annotations", project=project)
    live.run("clear", "--project", project)
    summary = sync(live, project)
    assert (summary["annotations"], summary["votes"]) == (4, 3)


def test_annotators_can_be_left_out_by_id_or_email(live):
    project, (task,) = live.pets("cat cat cat dog dog")
    names = (live.annotator(1), "Annotator-2@example.com")
    sync(live, project, "--exclude-annotator", names[0], "--exclude-annotator", names[1])
    assert live.labels(project) == {task: "dog"}


def test_projects_of_one_annotator_each_are_pooled(live):
    target, tasks = live.pets("cat", "dog")
    second, _ = live.pets("- bird", "- dog", "- cat")
    third, _ = live.pets("- - bird")
    merge = ("--merge-project", second, "--merge-project", third, "--match-on", "text")
    summary = sync(live, target, *merge)
    assert live.labels(target) == {tasks[0]: "bird", tasks[1]: "dog"}
    assert live.labels(second) == {}
    assert any(str(second) in warning for warning in summary["warnings"])


def test_duplicates_in_one_project_share_a_prediction(live):
    project, votes = (
        live.project(),
        [("a", 1, "cat"), ("a", 2, "dog"), ("a", 3, "dog"), ("b", 1, "cat")],
    )
    records = [{"data": {"text": text}, "annotations": [live.annotation(*v)]} for text, *v in votes]
    tasks = live.add_tasks(project, records)
    summary = sync(live, project, "--match-on", "text")
    assert live.labels(project) == {**dict.fromkeys(tasks[:3], "dog"), tasks[3]: "cat"}
    assert (summary["tasks"], summary["votes"], summary["too_few_votes"]) == (2, 4, 0)
    assert sync(live, project, "--match-on", "text")["unchanged"] == 4


@pytest.mark.parametrize(
    ("votes", "options", "advice"),
    [
        ((), (), "no votes yet"),
        (("cat", "- dog"), ("--min-votes", 2), "--overlap 3"),
        (("cat cat",), ("--min-votes", 4), "Lower --min-votes"),
        (("cat dog",), ("--method", "tucker+ds-em", "--ranks", "80,400,50"), "--ranks"),
        (("cat dog",), ("--method", "magic"), "ds-em"),
        (("cat dog",), ("--merge-project", 999_999), "--match-on"),
    ],
)
def test_a_job_that_cannot_work_names_the_fix(live, votes, options, advice):
    project, _ = live.pets(*votes)
    assert advice in live.run("sync", "--project", project, *options, ok=False).stderr
    assert live.labels(project) == {}


def test_a_project_without_a_choice_says_what_it_has(live):
    error = live.run("sync", "--project", live.project(VECTORS), ok=False).stderr
    assert "road" in error
    assert "Choices" in error


def test_flags_win_over_the_environment(live):
    project, _ = live.pets("cat cat")
    wrong = {"LABEL_STUDIO_URL": "not a url", "LABEL_STUDIO_API_KEY": "wrong"}
    flags = ("--url", live.url, "--api-key", live.token)
    result = run("sync", "--project", project, "--json", *flags, env=wrong)
    assert json.loads(result.stdout)["created"] == 1
    assert "Reading project" in result.stderr


def test_the_web_set_through_the_tucker_loop(live, datasets, faults):
    votes = read_votes([datasets / "web" / "votes.csv"], Rules(), FileOptions())
    with Studio(live.server) as studio:
        project = load_votes(studio, "web", votes)
    options = ("--method", "tucker+ds-em", "--ranks", "8,40,5", "--min-votes", 1)
    live.run("sync", "--project", project, *options)

    listed = live.api("GET", "tasks/", project=project, page_size=5000, include="id,data")["tasks"]
    labels = live.labels(project)
    inferred = {task["data"]["task"]: labels[task["id"]] for task in listed}
    with (datasets / "web" / "gold.csv").open() as file:
        wrong = [inferred[row["task"]] != row["label"] for row in csv.DictReader(file)]
    assert len(labels) == 2665
    assert sum(wrong) / len(wrong) <= 0.07

    faults.sent.clear()
    assert live.json("sync", "--project", project, *options)["unchanged"] == 2665
    assert faults.writes == []
