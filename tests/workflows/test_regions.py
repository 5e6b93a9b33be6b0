"""Regions through the commands on a project."""

import pytest

from ls_misc.engine.regions import matching
from ls_misc.records.parse import parse_annotation
from ls_misc.settings import Job
from ls_misc.studio.client import Studio
from ls_misc.workflows.sync.run import Syncer
from tests.fake_studio import fake  # noqa: F401
from tests.questions.drawn import BOXES, box, on_image
from tests.questions.shapes.samples import SAMPLES

PETS = on_image(BOXES)


def drawn(server, *tasks, config=PETS, data=None, **settings):
    """A project with a task for each list of results, and its task ids."""
    project = server.project(config, **settings)
    bodies = [
        {
            "data": data or {"image": f"/{number}.png"},
            "annotations": [server.annotation(who, vote) for who, vote in enumerate(votes, 1)],
        }
        for number, votes in enumerate(tasks)
    ]
    return project, server.add_tasks(project, bodies)


def writes(summary):
    return summary["created"], summary["updated"], summary["removed"]


def team(x, n=3):
    return [[box(x + who / 3, 10 + who / 5), box(70, 60 - who / 4, "dog")] for who in range(n)]


def test_only_shapes_that_really_moved_are_rewritten(live):
    project, tasks = drawn(live, *(team(x) for x in range(0, 40, 5)))
    assert writes(live.json("sync", "--project", project)) == (8, 0, 0)
    assert writes(live.json("sync", "--project", project)) == (0, 0, 0)

    live.annotate(tasks[0], 4, team(0)[1])
    assert writes(live.json("sync", "--project", project)) == (0, 0, 0)
    assert writes(live.json("sync", "--project", project, "--full")) == (0, 0, 0)

    for old, vote in zip(live.api("GET", f"tasks/{tasks[1]}/annotations/"), team(9), strict=True):
        live.api("PATCH", f"annotations/{old['id']}/", {"result": vote})
    live.annotate(tasks[2], 8, [box(10.5, 10.2), team(0)[1][1]], ground_truth=True)
    before = live.predictions(project)
    live.run("sync", "--project", project)
    after = live.predictions(project)
    assert [old["task"] for old, new in zip(before, after, strict=True) if old != new] == tasks[1:3]
    assert after[1]["result"][0]["value"]["x"] > 7
    assert (after[2]["result"][0]["value"]["x"], after[2]["score"]) == (10.5, 1)


def test_a_disputed_drawing_gets_more_votes_and_is_reviewed_first(live):
    disputed = [[box(10, 10)], [box(50, 50)], [box(50, 10, "dog"), box(10, 10)]]
    agreed = (team(x) for x in range(6))
    project, tasks = drawn(live, disputed, [[]] * 3, team(9, 4), *agreed, maximum_annotations=3)
    live.run("sync", "--project", project)
    doubts = live.json("review", "--project", project)["tasks"]
    assert [doubt["task"] for doubt in doubts] == tasks[:1]
    summary = live.json("sync", "--project", project, "--target-confidence", 0.9)
    assert summary["more_votes"]["raised"] == {str(tasks[0]): 4}
    results = {one["task"]: one["result"] for one in live.predictions(project)}
    assert results[tasks[1]] == []


def test_the_drawings_of_several_projects_are_pooled(live):
    projects = [drawn(live, [vote])[0] for vote in team(20)]
    merge = ["--merge-project", projects[1], "--merge-project", projects[2], "--match-on", "image"]
    assert live.json("sync", "--project", projects[0], *merge)["annotators"] == 3
    (prediction,) = live.predictions(projects[0])
    assert [item["value"]["x"] for item in prediction["result"]] == [
        pytest.approx(20.3, abs=0.2),
        70,
    ]


def test_a_listener_matches_again_only_the_task_that_changed(fake, monkeypatch):  # noqa: F811
    project, tasks = drawn(fake, *(team(x) for x in range(20)))
    compared, meeting = [], matching.meeting
    monkeypatch.setattr(matching, "meeting", lambda *a: compared.append(len(a[0])) or meeting(*a))
    with Studio(fake.server) as studio:
        syncer = Syncer(studio, Job(project=project))
        syncer.run()
        everything = sum(compared)
        fake.annotate(tasks[3], 4, [box(3, 11)])
        syncer.run()
    assert 0 < sum(compared) - everything <= 7 < everything


@pytest.mark.parametrize("name", SAMPLES)
def test_the_editor_gives_each_merged_shape_back_as_ours(live, page, name):
    live.skip_if_older("lays out its editor differently")
    sample = SAMPLES[name]
    votes = [sample.result(nudge) for nudge in (0, 0, 1)]
    project, _ = drawn(live, votes, config=sample.config, data=sample.data)
    assert writes(live.json("sync", "--project", project)) == (1, 0, 0)
    pre_filled = {"model_version": "ls-misc", "show_collab_predictions": True}
    live.api("PATCH", f"projects/{project}/", {**pre_filled, "maximum_annotations": 4})

    page.goto(f"/projects/{project}/data?labeling=1")
    page.wait_for_selector(".lsf-outliner-item")
    page.wait_for_load_state("networkidle")
    with page.expect_response(
        lambda r: r.request.method == "POST" and "/annotations" in r.url
    ) as sent:
        page.get_by_role("button", name="submit").first.click()
    accepted = sent.value.json()

    (prediction,) = live.predictions(project)
    shape = sample.shape
    ours, theirs = (shape.read(found["result"][0], None) for found in (prediction, accepted))
    assert shape.show(theirs) == shape.show(ours)
    assert parse_annotation(accepted).unedited, (prediction["result"], accepted["result"])
    again = live.json("sync", "--project", project)
    assert (again["left_out"], writes(again)) == ({"our own prediction, unchanged": 1}, (0, 0, 0))
